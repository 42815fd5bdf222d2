"""Edits a copy of a PIR document, so that Paddle shows and replaces what it computes inside a model."""

from __future__ import annotations

import itertools
import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from p2o.dialects.core.dtypes import Array
from p2o.formats.pir.encoding import Json
from p2o.runtime.reference import History

_INDEX = {"#": "0.t_dtensor", "D": [{"#": "0.t_i64"}, [1], "NCHW", [], 0]}
_DTYPES = {
    **{"0.t_bool": "bool", "0.t_ui8": "uint8", "0.t_i8": "int8", "0.t_i32": "int32", "0.t_i64": "int64"},
    **{"0.t_f16": "float16", "0.t_bf16": "bfloat16", "0.t_f32": "float32", "0.t_f64": "float64"},
}


def walk(holder: Json) -> Iterator[Json]:
    """Every op of a program or of an op's regions."""
    for region in holder.get("regions", ()):
        for op in ops_of(region):
            yield op
            yield from walk(op)


def ops_of(region: Json) -> list[Json]:
    ops: list[Json] = region["blocks"][0]["ops"]
    return ops


def results_of(op: Json) -> list[Json]:
    return op["O"] if isinstance(op["O"], list) else [op["O"]]


def _with_ops(region: Json, ops: list[Json]) -> Json:
    return {**region, "blocks": [{**region["blocks"][0], "ops": ops}]}


def _attributes(op: Json) -> dict[str, Any]:
    return {item["N"]: item["AT"].get("D") for item in op.get("A", ())}


def _attribute(name: str, tag: str, value: Any) -> Json:
    return {"N": name, "AT": {"#": tag, "D": value}}


def _dtype(type: Json) -> Json:
    return _attribute("dtype", "1.a_dtype", _DTYPES[type["D"][0]["#"]])


def _array_of(type: Json) -> Json:
    return {"#": "1.t_dense_tensor_array", "D": type["D"][:3]}


def _integer_list(name: str, items: Sequence[int]) -> Json:
    return _attribute(name, "0.a_array", [{"#": "0.a_i64", "D": item} for item in items])


def _with_shape(type: Json, shape: Sequence[int]) -> Json:
    return {**type, "D": [type["D"][0], list(shape), *type["D"][2:]]}


def read_histories(results: Sequence[Any]) -> list[History]:
    """From the outputs that `PirEditor.watch` added."""
    histories, remaining = [], iter(results)
    for result in remaining:
        if isinstance(result, list):
            histories.append([padded[:-1].reshape(shape[:-1]) for shape, padded in zip(result, next(remaining))])
        else:
            histories.append([result])
    return histories


_VECTOR = _with_shape(_INDEX, [-1])
_ANY_PLACE = _attribute("place", "1.a_place", [0, 0, ""])


class PirEditor:
    """Makes one edited program. Values are known by their numbers in the file.

    In loops and branches, a value goes through two tensor arrays of the outermost block: its shapes and its elements.
    """

    def __init__(self, document: Json) -> None:
        self._document = document
        (self._region,) = document["program"]["regions"]
        ops = list(walk(document["program"]))
        arguments = (argument for op in ops for r in op.get("regions", ()) for argument in r["blocks"][0]["args"])
        self._types = {result["%"]: result["TT"] for op in ops for result in results_of(op)}
        self._types |= {argument["#"]: argument["TT"] for argument in arguments}
        self._unused_numbers = itertools.count(max(self._types, default=0) + 1)
        tag = "1.fetch" if any(op["#"] == "1.fetch" for op in ops) else "0.shadow_output"
        outputs = sorted((op for op in ops if op["#"] == tag), key=lambda op: _attributes(op).get("col", 0))
        self._fetched = [op["I"][0]["%"] for op in outputs]
        self._renumbered = {result["%"]: op["I"][0]["%"] for op in outputs for result in op["O"]}
        self._outermost = set(map(id, ops_of(self._region)))
        self._start: list[Json] = []
        self._before: dict[int, list[Json]] = {}
        self._after: dict[int, list[Json]] = {}
        """Both are by the identity of an op of the document."""
        self.feed: dict[str, Array] = {}
        """The inputs that the edits add."""

    def watch(self, op: Json, value: int) -> None:
        """Adds outputs for `read_histories`: `value` as each run of `op` makes it or finds it."""
        is_result = any(result["%"] == value for result in results_of(op))
        place = (self._after if is_result else self._before).setdefault(id(op), [])
        value, type = self._renumbered.get(value, value), self._types[value]
        if id(op) in self._outermost:
            self._fetched.append(self._add(place, "assign", [value], type))
            return
        for vector in (self._add(place, "shape64", [value], _VECTOR), self._reshaped(place, value, [-1])):
            self._fetched.append(array := self._new_array(self._types[vector]))
            self._append(place, array, self._padded(place, vector))

    def substitute(self, op: Json, value: int, history: Sequence[Array]) -> None:
        """Overwrites a result of `op` with one array after another. Once they are used up, the result stays."""
        type, place = self._types[value], self._after.setdefault(id(op), [])
        if id(op) in self._outermost:
            self._add(place, "assign_out_", [self._input(type, history[0]), value], type)
            return
        step, last = self._full(self._start, 0, _INDEX), self._full(self._start, len(history), _INDEX)
        index = self._add(place, "minimum", [step, last], _INDEX)
        self._add(place, "increment_", [step], _INDEX, _attribute("value", "0.a_f32", 1.0))
        shapes, elements = [np.array(a.shape, np.int64) for a in history], [a.ravel() for a in history]
        chosen = []
        for own, given in (
            (self._add(place, "shape64", [value], _VECTOR), shapes),
            (self._reshaped(place, value, [-1]), elements),
        ):
            array, vector = self._new_array(self._types[own]), self._types[own]
            for item in given:
                self._append(self._start, array, self._input(vector, np.pad(item, (0, 1))))
            self._add(place, "array_write_", [array, self._padded(place, own), last], self._types[array])
            chosen.append(self._unpadded(place, self._add(place, "array_read", [array, index], vector)))
        self._add(place, "assign_out_", [self._add(place, "reshape", chosen[::-1], type), value], type)

    def whole(self) -> bytes:
        """The program, which returns the model's outputs and then what is watched."""
        return self._finish(ops_of(self._region), self._fetched)

    def part(self, ops: Sequence[Json], operands: Mapping[int, Array], results: Sequence[int]) -> bytes:
        """A program of `ops` alone."""
        self._renumbered |= {value: self._input(self._types[value], array) for value, array in operands.items()}
        return self._finish(ops, results)

    def _finish(self, ops: Sequence[Json], outputs: Sequence[int]) -> bytes:
        body = [*self._start, *self._edited(ops)]
        for column, value in enumerate(outputs):
            attributes = _attribute("name", "0.a_str", f"p2o_value_{column}"), _attribute("col", "0.a_i32", column)
            self._add(body, "fetch", [self._renumbered.get(value, value)], self._types[value], *attributes)
        text = json.dumps({**self._document, "program": {"regions": [_with_ops(self._region, body)]}})
        return text.replace('"VD": "NaN"', '"VD": "NAN"').encode()  # Paddle can't read its own spelling.

    def _edited(self, ops: Sequence[Json]) -> list[Json]:
        edited: list[Json] = []
        for op in (op for op in ops if op["#"] not in ("1.fetch", "0.shadow_output")):
            copy = dict(op)
            if "I" in op:
                copy["I"] = [{"%": self._renumbered.get(operand["%"], operand["%"])} for operand in op["I"]]
            if "regions" in op:
                copy["regions"] = [_with_ops(region, self._edited(ops_of(region))) for region in op["regions"]]
            edited += self._before.get(id(op), [])
            edited += self._dequantized(copy) if op["#"].removesuffix("_") == "1.dequantize_linear" else [copy]
            edited += self._after.get(id(op), [])
        return edited

    def _dequantized(self, op: Json) -> list[Json]:
        """`x * scale / qmax`, which is what the eager op computes. In a saved program, Paddle's kernel quantises."""
        attributes, type, ops = _attributes(op), op["O"][0]["TT"], list[Json]()
        x, scale = (operand["%"] for operand in op["I"][:2])
        y = self._add(ops, "cast", [x], type, _dtype(type))
        if not attributes.get("only_observer"):
            shape = [-1 if axis == attributes["quant_axis"] else 1 for axis in range(len(type["D"][1]))]
            scale = self._reshaped(ops, self._add(ops, "cast", [scale], type, _dtype(type)), shape)
            highest = self._full(ops, attributes.get("qmax") or (1 << attributes["bit_length"] - 1) - 1, type, [])
            self._add(ops, "divide", [self._add(ops, "multiply", [y, scale], type), highest], type)
        ops[-1]["O"] = op["O"][:1]
        return ops

    def _new_array(self, type: Json) -> int:
        return self._add(self._start, "create_array", [], _array_of(type), _dtype(type))

    def _append(self, place: list[Json], array: int, value: int) -> None:
        end = self._add(place, "array_length", [array], _INDEX)
        self._add(place, "array_write_", [array, value, end], self._types[array])

    def _reshaped(self, place: list[Json], value: int, shape: Sequence[int]) -> int:
        type = _with_shape(self._types[value], shape)
        return self._add(place, "reshape", [value, self._integers(place, shape)], type)

    def _padded(self, place: list[Json], vector: int) -> int:
        """With a zero at its end, since a tensor array can't hold an empty tensor."""
        type = self._types[vector]
        pair = [vector, self._full(place, 0, _with_shape(type, [1]))]
        pack = self._add(place, "combine", pair, {"#": "0.t_vec", "D": [self._types[item] for item in pair]}, dialect=0)
        return self._add(place, "concat", [pack, self._full(place, 0, _INDEX)], type)

    def _unpadded(self, place: list[Json], vector: int) -> int:
        lists = {"axes": [0], "infer_flags": [1], "decrease_axis": []}
        attributes = (_integer_list(name, items) for name, items in lists.items())
        bounds = self._integers(place, [0]), self._integers(place, [-1])
        return self._add(place, "slice", [vector, *bounds], self._types[vector], *attributes)

    def _integers(self, place: list[Json], items: Sequence[int]) -> int:
        return self._add(
            place, "full_int_array", [], _VECTOR, _integer_list("value", items), _dtype(_VECTOR), _ANY_PLACE
        )

    def _input(self, type: Json, array: Array) -> int:
        self.feed[name := f"p2o_given_{len(self.feed)}"] = array
        shape, dtype = (
            _attribute("shape", "1.a_intarray", type["D"][1]),
            _attribute("dtype", "1.a_dtype", array.dtype.name),
        )
        return self._add(self._start, "data", [], type, _attribute("name", "0.a_str", name), shape, dtype, _ANY_PLACE)

    def _full(self, place: list[Json], value: float, type: Json, shape: Sequence[int] = (1,)) -> int:
        attributes = _attribute("shape", "1.a_intarray", list(shape)), _attribute("value", "0.a_f64", float(value))
        return self._add(place, "full", [], type, *attributes, _dtype(type), _ANY_PLACE)

    def _add(
        self, place: list[Json], name: str, operands: Sequence[int], type: Json, *attributes: Json, dialect: int = 1
    ) -> int:
        """Appends an op to `place`, and returns its result."""
        self._types[result := next(self._unused_numbers)] = type
        flags = [
            _attribute(flag, "0.a_array", [{"#": "0.a_bool", "D": value}])
            for flag, value in (("persistable", name == "fetch"), ("stop_gradient", True))
        ]
        inputs = [{"%": operand} for operand in operands]
        place.append(
            {
                "#": f"{dialect}.{name}",
                "A": list(attributes),
                "I": inputs,
                "O": [{"%": result, "TT": type}],
                "OA": flags,
            }
        )
        return result
