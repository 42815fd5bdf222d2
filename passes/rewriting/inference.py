"""Gives each SSA value of a function its `Value`, and keeps them so that the next walk infers only what changed."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from xdsl.dialects.builtin import StringAttr
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Block, Operation, SSAValue

from p2o.dialects import functions, onnx
from p2o.dialects.core.dtypes import FLOAT32
from p2o.dialects.core.locations import describe
from p2o.dialects.core.ssa import operands_of, set_type
from p2o.dialects.core.types import type_info
from p2o.dialects.onnx.inference import infer
from p2o.dialects.onnx.inference.sizes import unknown
from p2o.passes.builder import Builder, Node, Size, Value
from p2o.passes.builder.emitter import WEIGHT_NAME
from p2o.support.diagnostics import P2OError, Refusal


class _Inferred(NamedTuple):
    """A node, and what inference read of its op besides the node's inputs."""

    node: Node
    properties: dict[str, Attribute]
    types: list[Attribute]

    def holds_for(self, op: Operation, inputs: list[Value | None]) -> bool:
        is_same_op = self.properties == op.properties and self.types == [result.type for result in op.results]
        return self.node.inputs == inputs and is_same_op


class _Findings(NamedTuple):
    """What one walk over a function found."""

    ports: Attribute | None
    values: dict[SSAValue, Value]
    nodes: dict[Operation, _Inferred]


class Inference:
    """Binds values in `builder`, op by op. What the last walk found holds unless the op or its operands changed."""

    def __init__(self, function: FuncOp, builder: Builder) -> None:
        self.function, self.builder = function, builder
        self._found = _Findings(function.arg_attrs, builder.values, {})
        self._earlier: _Findings = vars(function).get("_findings") or _Findings(None, {}, {})

    def save(self) -> None:
        """Leaves the findings on the function, for the next walk of this pass or of a later one."""
        vars(self.function)["_findings"] = self._found

    def bind_inputs(self) -> None:
        arguments = self.function.args
        if self._earlier.ports is self.function.arg_attrs and all(map(self._is_unchanged, arguments)):
            self.bind_arguments(self.function.body.block)
        else:
            bind_inputs(self.builder, self.function, arguments)

    def bind_arguments(self, block: Block) -> None:
        for argument in block.args:
            value = self._earlier.values[argument] if self._is_unchanged(argument) else _declared(argument.type)
            self.builder.remember_sizes(self.builder.bind(value, argument))

    def _is_unchanged(self, argument: SSAValue) -> bool:
        earlier = self._earlier.values.get(argument)
        return earlier is not None and earlier.info == type_info(argument.type)

    def bind_constant(self, op: onnx.ConstantOp) -> None:
        result = op.results[0]
        if result not in self.builder.values:
            tensor, name, value = op.tensor, op.attributes.get(WEIGHT_NAME), self._earlier.values.get(result)
            if value is None or value.tensor is not tensor:
                value = Value(tensor.dtype, tensor.shape)
            value.tensor, value.name = tensor, name.data if isinstance(name, StringAttr) else None
            self.builder.bind(value, result)

    def node(self, op: Operation) -> Node:
        """The op with its operands' values, which must be bound already. Binds its results, and refines their types."""
        inputs = [self.builder.values.get(operand) for operand in operands_of(op)]
        while inputs and inputs[-1] is None:
            inputs.pop()
        for value in inputs:
            if value is not None and value.tensor is not None:
                value.shared = not value.has_one_use
        known = self._earlier.nodes.get(op)
        if known is None or not known.holds_for(op, inputs):
            known = _Inferred(self._infer(op, inputs), dict(op.properties), [result.type for result in op.results])
        self._found.nodes[op], node = known, known.node
        for value, result in zip(node.outputs, op.results):
            value.producer = node
            if type_info(result.type) is not None:
                self.builder.bind(value, result)
        return node

    def _infer(self, op: Operation, inputs: list[Value | None]) -> Node:
        infos = [type_info(result.type) for result in op.results]
        while infos and infos[-1] is None:
            infos.pop()
        name, attrs = (op.short_name, op.attrs()) if isinstance(op, onnx.OnnxOp) else (op.name, {})
        node = Node(name, inputs, attrs, len(infos))
        node.op = op
        try:
            inferred = infer(node, op.schema, Value) if isinstance(op, onnx.StandardOp) and infos else None
        except Refusal as refusal:
            raise P2OError(describe(op, str(refusal))) from None
        outputs = []
        for index, (result, info) in enumerate(zip(op.results, infos)):
            value = _declared(result.type) if inferred is None else inferred[index]
            if info is not None and inferred is not None:
                refine(value, result)
            # Keeping the earlier object, where it says the same, spares its users a new inference.
            earlier = self._earlier.values.get(result)
            outputs.append(earlier if earlier is not None and _say_the_same(earlier, value) else value)
        node.outputs = outputs
        return node


def _say_the_same(a: Value, b: Value) -> bool:
    return (a.dtype, a.dims, a.containers, a.elements) == (b.dtype, b.dims, b.containers, b.elements)


def bind_inputs(builder: Builder, function: FuncOp, arguments: Sequence[SSAValue]) -> list[Value]:
    """Values for a function's arguments. Axes that have the same name have the same size."""
    named: dict[str, Size] = {}
    values = []
    for argument, port in zip(arguments, functions.inputs(function)):
        info = type_info(argument.type)
        assert info is not None
        dims = info.dims and [
            named.setdefault(port.axis_names.get(axis, f"{len(named)}\0"), unknown(of_input=True))
            if dim is None
            else dim
            for axis, dim in enumerate(info.dims)
        ]
        values.append(builder.bind(Value(info.dtype, dims, info.containers), argument))
        builder.remember_sizes(values[-1])
    return values


def _declared(type: Attribute) -> Value:
    info = type_info(type)
    return Value(*info) if info else Value(FLOAT32, None)


def refine(value: Value, result: SSAValue) -> None:
    """Lets inference and the result's type each fill the other's gaps."""
    info = type_info(result.type)
    assert info is not None
    if value.info != info:
        if info.dims is not None and (value.dims is None or len(value.dims) == len(info.dims)):
            known = value.dims or [unknown() for _ in info.dims]
            value.dims = tuple(
                dim if own is None or isinstance(dim, int) else own for dim, own in zip(known, info.dims)
            )
        value.dtype, value.containers = info.dtype, info.containers
        set_type(result, value.type)
