"""Imports a PIR program into the paddle dialect, op for op."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import ReturnOp
from xdsl.ir import Attribute, Block, Region, SSAValue

from p2o.dialects.core.attributes import str_attr, to_attribute
from p2o.dialects.core.locations import UNKNOWN, layer_location
from p2o.dialects.core.types import NONE, TypeInfo, make_type, type_info
from p2o.dialects.functions import Port, make_module
from p2o.dialects.paddle import op_class
from p2o.dialects.verification import verify
from p2o.dialects.weights import Stored, tensor_attr
from p2o.formats.files.parts import Part
from p2o.formats.limits import DEEPEST_NESTING, MOST_JSON_VALUES, MOST_OPS
from p2o.formats.pir.encoding import Json, decode_attribute, decode_integer, decode_text, decode_type
from p2o.formats.releases import current_name, release_attributes
from p2o.support.diagnostics import Diagnostic, P2OError

NEWEST_VERSION = 4

_RENAMED = {"0.combine": "combine", "0.split": "tuple_split", "0.slice": "tuple_slice"}
_PREFIXES = {"0": "builtin.", "1": "", "2": "", "3": "custom_op.", "4": "dist."}
_WITHOUT_MEANING = frozenset(["struct_name", "place", "op_role", "op_dist_attr", "op_callstack", "stop_gradient"])
_TRAINING_OP = re.compile(
    r"1\.\w+_grad_?"
    r"|1\.(fused_|merged_|lars_)?(adadelta|adagrad|[nr]?adam|adamax|adamw|a?sgd|lamb|momentum|rmsprop|rprop)_"
)
_DAMAGED = "the file is damaged, so export the model again"

WeightIndex = Callable[[Mapping[str, TypeInfo]], Mapping[str, Stored]]


def parse_json(program: Part) -> Any:
    """In UTF-8, UTF-16 or UTF-32, with or without a byte order mark."""
    text = program.read()
    if sum(map(text.count, (b",", b"[", b"{"))) > MOST_JSON_VALUES:
        advice = "if it holds large constants, make them parameters or buffers, and export the model again"
        raise program.error(f"the program has more than the limit of {MOST_JSON_VALUES:,} JSON values; {advice}")
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        rest = error.doc[error.pos : error.pos + 20].strip()
        cause = f"{error.msg.removesuffix(' at').lower()}, at {rest!r}"
        if error.msg.startswith("Unterminated") or (error.msg != "Extra data" and re.fullmatch(r"[\w.+-]{0,6}", rest)):
            cause = "it ends too early, so the file is truncated"
        message = f"this is not valid JSON: {cause}; download or export the model again"
        raise P2OError(Diagnostic(message, program.name, error.lineno, error.colno)) from None
    except UnicodeDecodeError as error:
        raise program.error(
            f"this is not valid JSON: byte {error.start} is not {error.encoding}; save it as UTF-8"
        ) from None
    except (RecursionError, ValueError):
        raise program.error("this JSON is nested too deeply, or has a number too long, to be a program") from None


def _checked_version(document: Any) -> int:
    header = document.get("base_code") if isinstance(document, dict) else None
    if not isinstance(header, dict) or header.get("magic") != "pir":
        raise P2OError("this is JSON, but not a Paddle program; give the .json file that paddle.jit.save wrote")
    version = decode_integer(header["version"])
    if version > NEWEST_VERSION:
        advice = "upgrade p2o, or export the model with Paddle 3.3"
        raise P2OError(f"the file has version {version}, newer than the {NEWEST_VERSION} that p2o reads; {advice}")
    if version < 1:
        raise P2OError(f"the file has version {version}, which no Paddle release writes; export it with Paddle 3")
    return version


def _check_is_inference(ops: list[Json]) -> None:
    if found := sorted(filter(_TRAINING_OP.fullmatch, {op["#"] for op in ops})):
        raise P2OError(
            f"this is a training program: it has the op {found[0][2:]}; export the forward pass alone, with "
            "paddle.jit.save after model.eval(), or with paddle.static.save_inference_model"
        )


def _only_block(region: Json) -> Json:
    (block,) = region["blocks"]
    if block.get("kwargs"):
        raise P2OError("the program has a block with keyword arguments; save it again with paddle.jit.save")
    result: Json = block
    return result


def _walk(block: Json, depth: int = 0) -> Iterator[Json]:
    if depth > DEEPEST_NESTING:
        raise P2OError(f"the program's loops and branches are nested deeper than the limit of {DEEPEST_NESTING}")
    for op in block["ops"]:
        yield op
        for region in op.get("regions", ()):
            yield from _walk(_only_block(region), depth + 1)


def _attributes(op: Json, key: str = "A") -> dict[str, Any]:
    return {item["N"]: decode_attribute(item["AT"]) for item in op.get(key, ()) if item["N"] != "op_dist_attr"}


def _weight(op: Json) -> tuple[str, Json] | None:
    """The name and result of an op that stands for a stored tensor."""
    if op["#"] == "p" and op.get("OA", [True])[0]:
        return decode_text(op["A"][3]), op["O"]
    if op["#"] == "1.data" and any(_attributes(op, "OA").get("persistable", ())):
        return decode_text(_attributes(op)["name"]), op["O"][0]
    return None


class Importer:
    def __init__(self, find_weights: WeightIndex) -> None:
        self.values: dict[int, SSAValue] = {}
        """By their ids in the file."""
        self._find_weights = find_weights
        self._weights: Mapping[str, Stored] = {}
        self._body = Block()
        self._none = op_class("none").create(result_types=[NONE], location=UNKNOWN)
        self._inputs: list[Port] = []
        self._outputs: list[tuple[int, Port, SSAValue]] = []
        self._output_tag = "1.fetch"
        self._current: Any = None

    def run(self, document: Json, entry_point: str) -> ModuleOp:
        try:
            return self._import(document, entry_point)
        except (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
            where = f"the op {self._current!r:.60}" if self._current else "the program"
            cause = f"it lacks or doesn't know {error}" if isinstance(error, KeyError) else error
            raise P2OError(f"{where} is malformed ({cause!s:.200}); {_DAMAGED}") from None

    def _import(self, document: Json, entry_point: str) -> ModuleOp:
        self._version = _checked_version(document)
        (region,) = document["program"]["regions"]
        block = _only_block(region)
        ops = list(_walk(block))
        if len(ops) > MOST_OPS:
            raise P2OError(f"the program has {len(ops)} ops, and the limit is {MOST_OPS}")
        _check_is_inference(ops)
        if all(op["#"] != "1.fetch" for op in block["ops"]):
            self._output_tag = "0.shadow_output"
        self._weights = self._find_weights(
            {name: _tensor_info(result) for name, result in filter(None, map(_weight, ops))}
        )
        self._import_inputs(block)
        self._import_ops(block, self._body)
        self._current = None
        if not self._outputs:
            raise P2OError("the program has no outputs; save it with paddle.jit.save")
        self._outputs.sort(key=lambda output: output[0])
        self._body.add_op(ReturnOp(*(value for _, _, value in self._outputs)))
        if self._none.results[0].first_use and self._body.first_op:
            self._body.insert_op_before(self._none, self._body.first_op)
        module = make_module(entry_point, self._body, self._inputs, [port for _, port, _ in self._outputs])
        verify(module)
        return module

    def _import_inputs(self, block: Json) -> None:
        feeds = [op for op in block["ops"] if op["#"] in ("1.data", "1.feed") and not _weight(op)]
        for op in sorted(feeds, key=lambda op: _attributes(op).get("col", 0)):
            name, (result,) = decode_text(_attributes(op)["name"]), op["O"]
            if any(port.name == name for port in self._inputs):
                raise P2OError(f"the program has two inputs named '{name}'; give each InputSpec its own name")
            argument = self._body.insert_arg(decode_type(result["TT"]), len(self._inputs))
            argument.name_hint = name if name.isascii() and name.isidentifier() else None
            self._inputs.append(Port(name))
            self._define(result["%"], argument)

    def _import_ops(self, source: Json, block: Block) -> None:
        for op in source["ops"]:
            tag = self._current = op["#"]
            if weight := _weight(op):
                self._import_weight(*weight, block)
            elif tag == "p":  # It is not saved, so it has no value. A recurrent layer's dropout state is one.
                self._define(op["O"]["%"], self._none.results[0])
            elif tag == self._output_tag and block is self._body:
                self._import_output(op)
            elif tag == "0.shadow_output":  # Beside fetches, it only names a value.
                continue
            elif tag == "0.set_parameter" and _attributes(op)["parameter_name"] not in self._weights:
                continue  # Translated programs store statistics that nothing reads.
            elif tag not in ("1.data", "1.feed") or block is not self._body:
                self._import_op(op, block)

    def _import_weight(self, name: str, result: Json, block: Block) -> None:
        stored = self._weights[name]
        op = op_class("parameter").create(
            result_types=[make_type(stored.dtype, stored.shape)],
            properties={"name": str_attr(name), "value": tensor_attr(stored)},
            location=UNKNOWN,
        )
        block.add_op(op)
        self._define(result["%"], op.results[0])

    def _import_output(self, op: Json) -> None:
        attrs, value = _attributes(op), self._use(op["I"][0]["%"])
        name = decode_text(attrs["name" if op["#"] == "1.fetch" else "output_name"])
        self._outputs.append((decode_integer(attrs.get("col", 0)), Port(name), value))
        for result in op["O"]:
            self._define(result["%"], value)

    def _import_op(self, source: Json, block: Block) -> None:
        dialect, _, name = decode_text(source["#"]).partition(".")
        name = _RENAMED.get(source["#"]) or _PREFIXES.get(dialect, f"{dialect}.") + name
        made = op_class(current_name(name, self._version))
        attrs = _attributes(source) | release_attributes(made.short_name, self._version)
        kinds = made.schema.attributes if made.schema else None
        properties: dict[str, Attribute] = {}
        extras: dict[str, Attribute] = {}
        for key, value in attrs.items():
            if kinds and key in kinds:
                # Older versions hold some numbers in narrower types, so the schema decides the width.
                properties[key] = kinds[key].make(value) if kinds[key].accepts(value) else to_attribute(value)
            elif key not in _WITHOUT_MEANING:
                (properties if kinds is None else extras)[decode_text(key)] = to_attribute(value)
        op = made.create(
            operands=[self._use(operand["%"]) for operand in source["I"]],
            result_types=[decode_type(result["TT"]) for result in source["O"]],
            properties=properties,
            attributes=extras,
            location=layer_location(attrs.get("struct_name", "")),
            regions=[self._import_region(region) for region in source.get("regions", ())],
        )
        block.add_op(op)
        for result, value in zip(source["O"], op.results):
            self._define(result["%"], value)

    def _import_region(self, region: Json) -> Region:
        source = _only_block(region)
        block = Block(arg_types=[decode_type(argument["TT"]) for argument in source["args"]])
        for argument, value in zip(source["args"], block.args):
            self._define(argument["#"], value)
        self._import_ops(source, block)
        if block.last_op is None or block.last_op.name != "paddle.yield":  # A branch without results has none.
            block.add_op(op_class("yield").create(location=UNKNOWN))
        return Region(block)

    def _define(self, number: int, value: SSAValue) -> None:
        if decode_integer(number) in self.values:
            raise P2OError(f"the value %{number} is defined twice; {_DAMAGED}")
        if number:
            self.values[number] = value

    def _use(self, number: int) -> SSAValue:
        if number == 0:
            return self._none.results[0]
        if number not in self.values:
            raise P2OError(f"the op '{self._current}' uses the value %{number}, which is not defined; {_DAMAGED}")
        return self.values[number]


def _tensor_info(result: Json) -> TypeInfo:
    info = type_info(decode_type(result["TT"]))
    if info is None or info.containers:
        raise P2OError("the program has a weight that is not a dense tensor")
    return info
