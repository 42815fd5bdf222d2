"""Applies rules to the ONNX ops of a function, in one forward walk that also infers their types."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Block, Operation, OpResult

from p2o.dialects import functions, onnx
from p2o.dialects.core.locations import NODE_NAME, describe
from p2o.dialects.core.ssa import set_type
from p2o.passes.builder import Builder, Node, Value
from p2o.passes.rewriting.dead_code import erase_dead_ops, erase_if_dead
from p2o.passes.rewriting.inference import Inference, refine
from p2o.passes.rewriting.inference import bind_inputs as bind_inputs
from p2o.passes.targets import target_of
from p2o.support.diagnostics import P2OError, Refusal

Replacement = Value | Sequence[Value | None] | None
Rule = Callable[[Builder, Node], Replacement]
"""Builds what replaces the node's results, or returns None. What it builds is visited next, so rules compose."""
Rules = Mapping[str, Sequence[Rule]]

_MOST_REWRITES_OF_ONE_OP = 2000


def set_operands(node: Node, *inputs: Value | None) -> None:
    """Changes the first operands of an op in place, keeping its result. They must be constants or come before it."""
    builder, old = node.output.builder, node.op.operands
    producers = [value.op for value in old if isinstance(value, OpResult)]
    node.op.operands = [*map(builder.ssa, inputs), *old[len(inputs) :]]
    node.inputs = [*inputs, *node.inputs[len(inputs) :]]
    erase_if_dead(producers)


def rewrite(module: ModuleOp, rules: Rules) -> None:
    for function in functions.functions(module):
        Rewriter(function, rules).run()


class Rewriter:
    """Subclasses may override `replacement` to choose rules in another way, and `refused` to report."""

    def __init__(self, function: FuncOp, rules: Rules | None = None) -> None:
        self.function = function
        self.rules = rules or {}
        self.onnx = Builder(function.body.block, target_of(function))
        self.inference = Inference(function, self.onnx)
        self.changed = False

    def run(self) -> None:
        self.inference.bind_inputs()
        self.visit_block(self.function.body.block)
        self.inference.save()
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

    def visit_constant(self, op: onnx.ConstantOp) -> None:
        self.inference.bind_constant(op)

    def _node(self, op: Operation) -> Node:
        return self.inference.node(op)

    def _visit(self, op: Operation) -> Operation | None:
        """Returns the first new op, if `op` was replaced by new ones."""
        builder = self.onnx
        if type(op) is onnx.ConstantOp:  # `isinstance` is slow on abstract classes.
            self.visit_constant(op)
            return None
        for region in op.regions:
            with builder.scope():
                self.inference.bind_arguments(region.block)
                self.visit_block(region.block)
        node = self._node(op)
        if node.name == "Shape":  # Later reads of these sizes should go to the tensor that the model chose.
            builder.remember_sizes(node[0])
        if isinstance(op, onnx.OnnxOp) and node.outputs:
            previous = op.prev_op
            if (replacement := self._try_rules(node)) is not None:
                return self._replace(node, results_of(replacement), previous)
            if op.prev_op is not previous:
                erase_if_dead(ops_between(previous, op))
        for value in node.outputs:
            builder.remember_sizes(value)
        return None

    def _try_rules(self, node: Node) -> Replacement:
        builder, op = self.onnx, node.op
        assert op.parent is not None
        builder.source, builder.location, builder.node_name = op, op.location, op.attributes.get(NODE_NAME)
        with builder.scope():
            builder.block, builder.before = op.parent, op
            try:
                return self.replacement(node)
            except Refusal as refusal:
                self.refused(node, refusal)
                return None

    def _replace(self, node: Node, values: Sequence[Value | None], previous: Operation | None) -> Operation | None:
        op, self.changed = node.op, True
        pairs = [(old, self.onnx.ssa(new)) for old, new in zip(op.results, values) if new is not None and old.first_use]
        new_ops = ops_between(previous, op)
        for old, new in pairs:
            # The old type may tell more, as an output's declared rank does. In a branch, it holds only there.
            if isinstance(new, OpResult) and new.op.parent is op.parent and self.onnx.values[new].tensor is None:
                refine(self.onnx.values[new], old)
                set_type(new, old.type)
            old.replace_all_uses_with(new)
        erase_if_dead([*new_ops, op])
        return next((new for new in new_ops if new.parent), None)


def results_of(replacement: Value | Sequence[Value | None]) -> Sequence[Value | None]:
    return [replacement] if isinstance(replacement, Value) else replacement


def ops_between(previous: Operation | None, op: Operation) -> list[Operation]:
    ops = []
    while (before := op.prev_op) is not previous and before is not None:
        ops.append(op := before)
    return ops[::-1]
