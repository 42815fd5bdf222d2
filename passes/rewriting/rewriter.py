"""Applies rules to the ONNX ops of a function, in one forward walk that also infers their types."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence

from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Block, Operation, OpResult, SSAValue

from p2o.dialects import functions, onnx
from p2o.dialects.core.dtypes import FLOAT32
from p2o.dialects.core.locations import NODE_NAME, describe
from p2o.dialects.core.ssa import operands_of, set_type
from p2o.dialects.core.types import type_info
from p2o.dialects.onnx.inference import infer
from p2o.dialects.onnx.inference.sizes import unknown
from p2o.passes.builder import Builder, Node, Size, Value
from p2o.passes.builder.emitter import WEIGHT_NAME
from p2o.passes.targets import target_of
from p2o.support.diagnostics import P2OError, Refusal

Replacement = Value | Sequence[Value | None] | None
Rule = Callable[[Builder, Node], Replacement]
"""Builds what replaces the node's results, or returns None. What it builds is visited next, so rules compose."""
Rules = Mapping[str, Sequence[Rule]]

_MOST_REWRITES_OF_ONE_OP = 2000


def erase_if_dead(ops: Iterable[Operation]) -> None:
    """Erases the ONNX ops among `ops` that nothing uses, and then those that only they used."""
    pending = list(ops)
    while pending:
        op = pending.pop()
        if op.parent and op.results and isinstance(op, onnx.OnnxOp) and not any([r.first_use for r in op.results]):
            inner = op.walk() if op.regions else (op,)
            pending += [value.op for user in inner for value in operands_of(user) if isinstance(value, OpResult)]
            op.parent.detach_op(op)
            op.drop_all_references()


def erase_dead_ops(root: Operation | Block) -> None:
    erase_if_dead([op for op in root.walk() if op.results and not op.results[0].first_use])


def set_operands(node: Node, *inputs: Value | None) -> None:
    """Changes the first operands of an op in place. The new ones must be constants or come before it."""
    builder, old = node.output.builder, node.op.operands
    producers = [value.op for value in old if isinstance(value, OpResult)]
    node.op.operands = [*map(builder.ssa, inputs), *old[len(inputs) :]]
    node.inputs = [*inputs, *node.inputs[len(inputs) :]]
    erase_if_dead(producers)


def rewrite(module: ModuleOp, rules: Rules) -> None:
    for function in functions.functions(module):
        Rewriter(function, rules).run()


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


class Rewriter:
    """Subclasses may override `replacement` to choose rules in another way, and `refused` to report."""

    def __init__(self, function: FuncOp, rules: Rules | None = None) -> None:
        self.function = function
        self.rules = rules or {}
        self.onnx = Builder(function.body.block, target_of(function))
        self.changed = False

    def run(self) -> None:
        bind_inputs(self.onnx, self.function, self.function.args)
        self.visit_block(self.function.body.block)
        erase_dead_ops(self.function)
        functions.update_type(self.function)
        if self.changed and (module := self.function.parent_op()):
            module.attributes.pop(functions.VERBATIM, None)

    def replacement(self, node: Node) -> Replacement:
        for rule in self.rules.get(node.name, ()):
            if (replacement := rule(self.onnx, node)) is not None:
                return replacement
        return None

    def refused(self, node: Node, refusal: Refusal) -> None:
        """A rule raised `Refusal`. The op stays as it is."""

    def visit_block(self, block: Block) -> None:
        op, frontier, rewrites = block.first_op, None, 0
        while op is not None:
            following = op.next_op
            if op is frontier or frontier is None:
                frontier, rewrites = following, 0
            if (first_new := self._visit(op)) and (rewrites := rewrites + 1) > _MOST_REWRITES_OF_ONE_OP:
                raise P2OError(describe(first_new, "is rewritten without end; two rules undo each other"))
            op = first_new or following

    def _visit(self, op: Operation) -> Operation | None:
        """Returns the first new op, if `op` was replaced by new ones."""
        builder = self.onnx
        if isinstance(op, onnx.ConstantOp):
            self.visit_constant(op)
            return None
        for region in op.regions:
            with builder.scope():
                for argument in region.block.args:
                    builder.remember_sizes(builder.bind(_declared(argument.type), argument))
                self.visit_block(region.block)
        node = self._node(op)
        if node.name == "Shape":  # The model's own choice of where to read a size is the next one's too.
            builder.remember_sizes(node[0])
        if isinstance(op, onnx.OnnxOp) and node.outputs:
            assert op.parent is not None
            previous = op.prev_op
            builder.source, builder.location, builder.node_name = op, op.location, op.attributes.get(NODE_NAME)
            with builder.scope():
                builder.block, builder.before = op.parent, op
                try:
                    replacement = self.replacement(node)
                except Refusal as refusal:
                    replacement = None
                    self.refused(node, refusal)
            if replacement is not None:
                return self._replace(node, [replacement] if isinstance(replacement, Value) else replacement, previous)
            if op.prev_op is not previous:
                erase_if_dead(ops_between(previous, op))
        for value in node.outputs:
            builder.remember_sizes(value)
        return None

    def visit_constant(self, op: onnx.ConstantOp) -> None:
        result = op.results[0]
        if result not in self.onnx.values:
            tensor, name = op.tensor, op.attributes.get(WEIGHT_NAME)
            value = self.onnx.bind(Value(tensor.dtype, tensor.shape), result)
            value.tensor, value.name = tensor, name.data if isinstance(name, StringAttr) else None

    def _node(self, op: Operation) -> Node:
        builder = self.onnx
        inputs = [builder.values.get(operand) for operand in operands_of(op)]
        while inputs and inputs[-1] is None:
            inputs.pop()
        for value in inputs:
            if value is not None and value.tensor is not None:
                value.shared = not value.has_one_use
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
            if info is not None:
                if inferred is not None:
                    _refine(value, result)
                builder.bind(value, result)
            value.producer = node
            outputs.append(value)
        node.outputs = outputs
        return node

    def _replace(self, node: Node, values: Sequence[Value | None], previous: Operation | None) -> Operation | None:
        op, self.changed = node.op, True
        pairs = [(old, self.onnx.ssa(new)) for old, new in zip(op.results, values) if new is not None and old.first_use]
        new_ops = ops_between(previous, op)
        for old, new in pairs:
            if isinstance(new, OpResult) and new.op in new_ops and self.onnx.values[new].tensor is None:
                _refine(self.onnx.values[new], old)
                set_type(new, old.type)
            old.replace_all_uses_with(new)
        erase_if_dead([*new_ops, op])
        return next((new for new in new_ops if new.parent), None)


def ops_between(previous: Operation | None, op: Operation) -> list[Operation]:
    ops = []
    while (before := op.prev_op) is not previous and before is not None:
        ops.append(op := before)
    return ops[::-1]


def _declared(type: Attribute) -> Value:
    info = type_info(type)
    return Value(*info) if info else Value(FLOAT32, None)


def _refine(value: Value, result: SSAValue) -> None:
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
