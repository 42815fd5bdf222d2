"""What each version of each ONNX op takes and gives, from the generated table."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from xdsl.ir import Attribute

from p2o.dialects.core import attributes
from p2o.dialects.core.dtypes import BY_CODE, DType
from p2o.dialects.core.schema_table import read_table
from p2o.dialects.core.types import TypeInfo, make_type
from p2o.dialects.weights import tensor_attr

MIN_OPSET = 7
MAX_OPSET = 28  # The newest that ONNX Runtime loads.
DEFAULT_OPSET = 17

_ROWS = read_table(Path(__file__).with_name("ops.tsv"))
VERSIONS: dict[str, list[int]] = {}
"""The opsets in which each op changed, oldest first."""
for _key in _ROWS:
    _name, _since = _key.split()
    VERSIONS.setdefault(_name, []).append(int(_since))
NEWEST_OPSET = max(versions[-1] for versions in VERSIONS.values())

# Where the order matters to readers of the text, it is onnx-mlir's.
_REGION_ORDER = ("then_branch", "else_branch", "body")


def _int_attr(value: int | DType) -> Attribute:
    return attributes.si64_attr(value.code if isinstance(value, DType) else value)


_MAKERS: dict[str, Callable[[Any], Attribute]] = {
    "int": _int_attr,
    "float": attributes.f32_attr,
    "string": attributes.str_attr,
    "ints": attributes.ints_attr,
    "floats": attributes.array_of(attributes.f32_attr),
    "strings": attributes.array_of(attributes.str_attr),
    "tensor": tensor_attr,
    "type_proto": lambda info: make_type(*info),
    "element_type": lambda to: (to if isinstance(to, DType) else BY_CODE[to]).mlir,
}


def make_attribute(kind: str, value: Any) -> Attribute:
    """An attribute of one of ONNX's kinds, spelled as onnx-mlir spells it."""
    return _MAKERS[kind](value)


class Formal(NamedTuple):
    """An input or output of an op."""

    name: str
    variable: str
    """Formals with the same variable have the same type."""
    optional: bool
    variadic: bool
    mixed: bool
    """Whether the items of a variadic formal may differ in type."""

    def __str__(self) -> str:
        return self.name + ("?" if self.optional else "..." if self.variadic else "")


def _formal(name: str, variable: str) -> Formal:
    return Formal(name.rstrip("?*"), variable, name.endswith("?"), name.endswith("*"), name.endswith("**"))


def type_key(info: TypeInfo) -> str:
    """How `Schema.types` spells a type: `float32`, `seq:int64`."""
    return ":".join((*info.containers, info.dtype.name)) if info.containers else info.dtype.name


class Schema:
    def __init__(self, name: str, since: int, row: dict[str, Any]) -> None:
        self.name = name
        self.since = since
        self.deprecated: bool = row.get("deprecated", False)
        self.inputs = [_formal(*formal) for formal in row["inputs"]]
        self.outputs = [_formal(*formal) for formal in row["outputs"]]
        self.types = {variable: frozenset(allowed.split()) for variable, allowed in row["types"].items()}
        kinds: dict[str, str] = {attr: kind.rstrip("?") for attr, (kind, *_) in row["attributes"].items()}
        self.regions = [attr for attr in _REGION_ORDER if kinds.get(attr) == "graph"]
        self.kinds = {attr: kind for attr, kind in kinds.items() if kind != "graph"}
        if name == "Cast":
            self.kinds["to"] = "element_type"
        definitions = {attr: row["attributes"][attr] for attr in self.kinds}
        self.required = [attr for attr, (kind, *default) in definitions.items() if not default and kind[-1] != "?"]
        self.defaults = {attr: self.make(attr, default[0]) for attr, (_, *default) in definitions.items() if default}

    def input(self, index: int) -> Formal:
        return self.inputs[min(index, len(self.inputs) - 1)]

    def output(self, index: int) -> Formal:
        return self.outputs[min(index, len(self.outputs) - 1)]

    def make(self, attr: str, value: Any) -> Attribute:
        return value if isinstance(value, Attribute) else make_attribute(self.kinds[attr], value)


@cache
def _schema(name: str, since: int) -> Schema:
    return Schema(name, since, json.loads(_ROWS[f"{name} {since}"]))


@cache
def schema_at(name: str, opset: int) -> Schema | None:
    """The form that the op has in `opset`, or None if it lacks the op."""
    since = max((version for version in VERSIONS.get(name, ()) if version <= opset), default=None)
    return None if since is None else _schema(name, since)


@cache
def schema(name: str) -> Schema | None:
    """A bare name means the newest form; `ClipV6` is the form that opset 6 has."""
    if name in VERSIONS:
        return _schema(name, VERSIONS[name][-1])
    versioned = re.fullmatch(r"(\w+)V(\d{1,2})", name)
    return schema_at(versioned[1], int(versioned[2])) if versioned else None
