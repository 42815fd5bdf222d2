"""The names that values have in text."""

from __future__ import annotations

import re
from collections.abc import Sequence

from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Operation, OpResult, SSAValue

from p2o.dialects.core.locations import NODE_NAME, origin
from p2o.dialects.core.ssa import name_of
from p2o.dialects.onnx import ConstantOp, OnnxOp, StandardOp
from p2o.dialects.paddle import PaddleOp

_LONGEST_NAME = 60
_SERIAL = re.compile(r"_\d+$")


class ValueNames:
    """Names the values of one function, or of any other op that is printed by itself.

    A value keeps the name that it was read with. One that has none is named after its weight or its layer. Such a name
    gets a serial number after a dot, which passes keep; xDSL would drop one after an underscore.
    """

    def __init__(self, ops: Sequence[Operation]) -> None:
        self._names: dict[SSAValue, str] = {}
        self._taken: set[str] = set()
        self._serials: dict[str, int] = {}
        self._numbered = 0
        values = [value for op in ops for value in _defined_by(op)]
        for value in values:
            if hint := _hint(value):
                self._claim(value, hint, "_")
        for value in values:
            if value not in self._names and isinstance(value, OpResult) and (name := _made_up(value)):
                self._claim(value, name, ".")
        for op in ops:
            self._name_constant_operands(op)

    def _name_constant_operands(self, op: Operation) -> None:
        """`conv2d.b` is the operand B of `conv2d`."""
        if isinstance(op, StandardOp) and NODE_NAME in op.attributes and op.results[0] in self._names:
            for index, operand in enumerate(op.operands):
                if operand not in self._names and isinstance(operand.owner, ConstantOp):
                    self._claim(operand, f"{self._names[op.results[0]]}.{op.schema.input(index).name.lower()}", ".")

    def __getitem__(self, value: SSAValue) -> str:
        if value not in self._names:
            self._names[value] = str(self._numbered)
            self._numbered += 1
        return self._names[value]

    def _claim(self, value: SSAValue, wanted: str, separator: str) -> None:
        name = wanted
        while name in self._taken:
            serial = self._serials[wanted] = self._serials.get(wanted, 0) + 1
            name = f"{wanted}{separator}{serial}"
        self._taken.add(name)
        self._names[value] = name


def _defined_by(op: Operation) -> list[SSAValue]:
    return [*op.results, *(argument for region in op.regions for block in region.blocks for argument in block.args)]


def _identifier(text: str) -> str:
    name = re.sub(r"[^0-9A-Za-z_.]+", "_", text)[-_LONGEST_NAME:].strip("_.")
    return f"_{name}" if name[:1].isdigit() else name


def _weight_name(value: SSAValue) -> str:
    op = value.owner
    if not isinstance(op, Operation):
        return ""
    name = op.properties.get("name") if op.name == "paddle.parameter" else op.attributes.get("onnx.name")
    return _identifier(name.data) if isinstance(name, StringAttr) else ""


def _hint(value: SSAValue) -> str | None:
    """When xDSL hands a name on to a new value, it cuts `conv.w_0` to `conv.w`."""
    hint = name_of(value)
    return None if hint and hint != (weight := _weight_name(value)) and hint == _SERIAL.sub("", weight) else hint


def _made_up(value: OpResult) -> str:
    """`linear.matmul` for a matmul in the layer `Head/Linear_2`. What hand-written text only numbers stays so."""
    op = value.op
    if (weight := _weight_name(value)) or not isinstance(op, PaddleOp | OnnxOp):
        return weight
    if value.index and not value.first_use:
        return ""
    source = origin(op)
    if isinstance(node_name := op.attributes.get(NODE_NAME), StringAttr):
        layer = node_name.data.rpartition("/")[0] or node_name.data
    elif source.layer or (source.place is None and op.name != "onnx.Constant"):
        layer = source.layer or ""
    else:
        return ""
    layer = _SERIAL.sub("", _identifier(layer.rpartition("/")[2].lower()))
    kind = _identifier(re.sub(r"V\d+$", "", op.short_name).lower())
    parts = [layer] if kind.replace("_", "") in layer.replace("_", "") else [layer, kind]
    return ".".join(filter(None, [*parts, _result_name(value)]))


def _result_name(value: OpResult) -> str:
    op = value.op
    if value.index == 0:
        return ""
    names = op.schema.results if isinstance(op, PaddleOp) and op.schema and not op.schema.variadic_results else ()
    return names[value.index] if value.index < len(names) else f"out{value.index}"
