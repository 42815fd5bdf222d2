"""Edits a copy of a PIR document, so that Paddle shows what it computes inside a model."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from p2o.formats.pir.encoding import Json

_OUTPUT_TAGS = ("1.fetch", "0.shadow_output")


def walk(holder: Json) -> Iterator[Json]:
    """Every op of a program or of an op's regions."""
    for region in holder.get("regions", ()):
        for block in region["blocks"]:
            for op in block["ops"]:
                yield op
                yield from walk(op)


def _results(op: Json) -> list[Json]:
    return op["O"] if isinstance(op["O"], list) else [op["O"]]


def _attribute(name: str, tag: str, value: Any) -> Json:
    return {"N": name, "AT": {"#": tag, "D": value}}


def _op(tag: str, operands: Sequence[int], result: int, type: Json, *attributes: Json) -> Json:
    flags = [
        _attribute(name, "0.a_array", [{"#": "0.a_bool", "D": value}])
        for name, value in (("persistable", tag == "1.fetch"), ("stop_gradient", True))
    ]
    inputs = [{"%": operand} for operand in operands]
    return {"#": tag, "A": list(attributes), "I": inputs, "O": [{"%": result, "TT": type}], "OA": flags}


def _renumbered(op: Json, numbers: Mapping[int, int]) -> Json:
    """A copy of `op` that uses other values."""
    copy = dict(op)
    if "I" in op:
        copy["I"] = [{"%": numbers.get(operand["%"], operand["%"])} for operand in op["I"]]
    if "regions" in op:
        copy["regions"] = [_with_ops(r, [_renumbered(inner, numbers) for inner in _ops(r)]) for r in op["regions"]]
    return copy


def _ops(region: Json) -> list[Json]:
    ops: list[Json] = region["blocks"][0]["ops"]
    return ops


def _with_ops(region: Json, ops: list[Json]) -> Json:
    return {**region, "blocks": [{**region["blocks"][0], "ops": ops}]}


class PirEditor:
    """Values are known by their numbers in the file. Each method returns a new document."""

    def __init__(self, document: Json) -> None:
        self._document = document
        (self._region,) = document["program"]["regions"]
        self._ops = [op for op in _ops(self._region) if op["#"] not in _OUTPUT_TAGS]
        fetches = (op for op in _ops(self._region) if op["#"] == "1.fetch")
        self._fetched = {op["O"][0]["%"]: op["I"][0]["%"] for op in fetches}
        self._types = {result["%"]: result["TT"] for op in walk(document["program"]) for result in _results(op)}
        self._unused_numbers = itertools.count(max(self._types, default=0) + 1)

    def returning(self, outputs: Sequence[int], values: Sequence[int], fed: Mapping[int, tuple[str, str]]) -> Json:
        """`outputs`, then `values` as their ops left them. Each of `fed` becomes an input of this name and dtype."""
        inputs = {value: next(self._unused_numbers) for value in fed}
        ops = [self._input(inputs[value], self._types[value], *fed[value]) for value in fed]
        copies = {value: next(self._unused_numbers) for value in values}
        renumbering = {alias: inputs.get(value, value) for alias, value in self._fetched.items()} | inputs
        for op in self._ops:
            ops.append(_renumbered(op, renumbering))
            for value in (result["%"] for result in _results(op) if result["%"] in copies):
                ops.append(_op("1.assign", [value], copies[value], self._types[value]))
        finals = [(inputs.get(value, value), self._types[value]) for value in outputs]
        return self._finish(ops, [*finals, *((copies[value], self._types[value]) for value in values)])

    def entering(self, position: int, region: int, outputs: Sequence[int]) -> Json:
        """Ends with one pass through a region of the op that is the `position`-th with regions."""
        op = [op for op in self._ops if op.get("regions")][position]
        (block,) = op["regions"][region]["blocks"]
        carried = {argument["#"]: operand["%"] for argument, operand in zip(block["args"], op["I"][1:])}
        index = next(index for index, other in enumerate(self._ops) if other is op)
        weights = [later for later in self._ops[index:] if later["#"] == "p"]  # The weight file must still fit.
        body = [_renumbered(inner, carried) for inner in block["ops"] if inner["#"] != "2.yield"]
        return self._finish([*weights, *self._ops[:index], *body], [(value, self._types[value]) for value in outputs])

    def _input(self, number: int, type: Json, name: str, dtype: str) -> Json:
        attributes = [
            _attribute("name", "0.a_str", name),
            _attribute("shape", "1.a_intarray", type["D"][1]),
            _attribute("dtype", "1.a_dtype", dtype),
            _attribute("place", "1.a_place", [0, 0, ""]),
        ]
        return _op("1.data", [], number, type, *attributes)

    def _finish(self, ops: list[Json], outputs: Sequence[tuple[int, Json]]) -> Json:
        for column, (value, type) in enumerate(outputs):
            attributes = _attribute("name", "0.a_str", f"p2o_value_{column}"), _attribute("col", "0.a_i32", column)
            ops.append(_op("1.fetch", [value], next(self._unused_numbers), type, *attributes))
        return {**self._document, "program": {"regions": [_with_ops(self._region, ops)]}}
