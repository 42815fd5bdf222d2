"""The names that a function's nodes and values have in the ONNX file."""

from __future__ import annotations

from xdsl.dialects.builtin import StringAttr
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue

from p2o.dialects import functions
from p2o.dialects.core.locations import NODE_NAME
from p2o.dialects.core.ssa import operands_of
from p2o.dialects.core.types import is_none
from p2o.dialects.onnx import ConstantOp, OnnxOp, StandardOp


class UniqueNames:
    def __init__(self) -> None:
        self._counts: dict[str, int] = {}

    def claim(self, wanted: str) -> str:
        name = wanted
        while name in self._counts:
            self._counts[wanted] += 1
            name = f"{wanted}_{self._counts[wanted]}"
        self._counts[name] = 0
        return name


def _text(op: Operation, attribute: str) -> str:
    found = op.attributes.get(attribute)
    return found.data if isinstance(found, StringAttr) else ""


class Names:
    """Inputs and outputs keep their names, weights theirs, and the rest are named after their layers."""

    def __init__(self, function: FuncOp) -> None:
        self.unique_nodes, self.unique_values = UniqueNames(), UniqueNames()
        self.nodes: dict[Operation, str] = {}
        self.values: dict[SSAValue, str] = {}
        self.outputs: list[str] = []
        """An output whose name is not its value's needs an Identity."""
        claim, body = self.unique_values.claim, function.body.block
        for argument, port in zip(body.args, functions.inputs(function)):
            self.values[argument] = claim(port.name)
        for value, port in zip(functions.returned(function), functions.outputs(function)):
            is_same = self.values.get(value) == port.name and port.name not in self.outputs
            self.outputs.append(port.name if is_same else claim(port.name))
            if not isinstance(value.owner, ConstantOp):
                self.values.setdefault(value, self.outputs[-1])
        ops = list(body.walk())
        for op in ops:
            for operand in operands_of(op):
                self._name_constant(operand)
            if isinstance(op, OnnxOp) and op.results and not isinstance(op, ConstantOp):
                self._name(op)
        for op in ops:
            if isinstance(op, ConstantOp):
                self._name_constant(op.results[0])

    def _name_constant(self, value: SSAValue) -> None:
        """They are named in the order of their uses, so that where they stand in the text doesn't matter."""
        if value not in self.values and isinstance(value.owner, ConstantOp):
            self.values[value] = self.unique_values.claim(_text(value.owner, "onnx.name") or "const")

    def _name(self, op: OnnxOp) -> None:
        claim = self.unique_values.claim
        op_type = op.schema.name if isinstance(op, StandardOp) else op.short_name
        node = self.nodes[op] = self.unique_nodes.claim(_text(op, NODE_NAME) or op_type)
        for index, result in enumerate(op.results):
            if result not in self.values:
                self.values[result] = "" if is_none(result.type) else claim(f"{node}_out{index or ''}")
        for region in op.regions:
            for index, argument in enumerate(region.block.args):
                self.values[argument] = claim(f"{node}_arg{index}")
