"""Merges ops that compute the same thing, and removes those that nothing uses."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Block
from xdsl.passes import ModulePass

from p2o.dialects import functions
from p2o.dialects.core.ssa import operands_of
from p2o.dialects.onnx import RANDOM_OPS, ConstantOp, StandardOp
from p2o.dialects.weights import Dense, identity
from p2o.passes.builder import Node
from p2o.passes.optimize.constants import cost_of
from p2o.passes.rewriting.rewriter import Replacement, Rewriter, Rules, erase_dead_ops


@dataclass(frozen=True)
class MergeCommonOps(ModulePass):
    """Merges onnx ops that compute the same thing (common subexpression elimination)."""

    name = "merge-common-ops"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in functions.functions(op):
            MergingRewriter(function).run()


@dataclass(frozen=True)
class RemoveDeadOps(ModulePass):
    """Removes the onnx ops that no output depends on."""

    name = "remove-dead-ops"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        erase_dead_ops(op)


class MergingRewriter(Rewriter):
    """After the rules, looks for an equal op in scope."""

    def __init__(self, function: FuncOp, rules: Rules | None = None) -> None:
        super().__init__(function, rules)
        self._seen: list[dict[object, Node]] = []

    def visit_block(self, block: Block) -> None:
        self._seen.append({})
        super().visit_block(block)
        self._seen.pop()

    def visit_constant(self, op: ConstantOp) -> None:
        super().visit_constant(op)
        if op.parent is self.onnx.entry and isinstance(op.tensor, Dense) and op.tensor.array.size <= 16:
            own = self.onnx.values[op.results[0]]
            first = self.onnx.pool.setdefault(identity(op.tensor), own)
            if first is not own:
                op.results[0].replace_all_uses_with(self.onnx.ssa(first))

    def replacement(self, node: Node) -> Replacement:
        if (replacement := super().replacement(node)) is not None:
            return replacement
        if not isinstance(node.op, StandardOp) or node.op.regions or node.op.schema.name in RANDOM_OPS:
            return None
        key = _key(node)
        for seen in self._seen:
            # A rule may have erased the earlier op, or changed its operands.
            if not (earlier := seen.get(key)) or not earlier.op.parent or earlier.op is node.op or _key(earlier) != key:
                continue
            # Sizes that were just recomputed in fewer ops must not go back to the longer way.
            if node.output._elements is None or cost_of(earlier.output) <= cost_of(node.output):
                return earlier.outputs
        self._seen[-1][key] = node
        return None


def _key(node: Node) -> object:
    result = node.output
    if result._elements is not None and None not in result._elements:
        return result.dtype, result.dims, result._elements
    present = tuple([value.ssa is not None for value in node.outputs])
    return node.name, operands_of(node.op), repr(node.attrs), present
