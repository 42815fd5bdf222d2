"""Merges ops that compute the same thing, and removes those that nothing uses."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Block
from xdsl.passes import ModulePass

from p2o.dialects import functions
from p2o.dialects.core.ssa import operands_of
from p2o.dialects.onnx import RANDOM_OPS, ConstantOp, StandardOp
from p2o.dialects.weights import Dense, identity
from p2o.passes.builder import Node, Value
from p2o.passes.optimize.constants import cost_of
from p2o.passes.optimize.safe_rewriter import SafeRewriter
from p2o.passes.rewriting.dead_code import erase_dead_ops
from p2o.passes.rewriting.rewriter import Replacement, Rules

_LARGEST_MERGED_CONSTANT = 16
"""Larger ones are left to the merging of duplicate weights."""


class MergeCommonOps(ModulePass):
    """Merges onnx ops that compute the same thing (common subexpression elimination)."""

    name = "merge-common-ops"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in functions.functions(op):
            MergingRewriter(function).run()


class RemoveDeadOps(ModulePass):
    """Removes the onnx ops that no output depends on."""

    name = "remove-dead-ops"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        erase_dead_ops(op)


class MergingRewriter(SafeRewriter):
    """After the rules, looks for an equal op in scope. That one has run already, so no failure is lost or added."""

    def __init__(self, function: FuncOp, rules: Rules | None = None) -> None:
        super().__init__(function, rules)
        self._seen: list[dict[object, list[Node]]] = []

    def visit_block(self, block: Block) -> None:
        self._seen.append({})
        super().visit_block(block)
        self._seen.pop()

    def visit_constant(self, op: ConstantOp) -> None:
        super().visit_constant(op)
        tensor = op.tensor
        if op.parent is self.onnx.entry and isinstance(tensor, Dense) and tensor.array.size <= _LARGEST_MERGED_CONSTANT:
            own = self.onnx.values[op.results[0]]
            first = self.onnx.pool.setdefault(identity(tensor), own)
            if first is not own:
                op.results[0].replace_all_uses_with(self.onnx.ssa(first))

    def replacement(self, node: Node) -> Replacement:
        replacement = super().replacement(node)
        return self._earlier_results(node) if replacement is None else replacement

    def _earlier_results(self, node: Node) -> Sequence[Value] | None:
        if not isinstance(node.op, StandardOp) or node.op.regions or node.op.schema.name in RANDOM_OPS:
            return None
        key = _key(node)
        for seen in self._seen:
            for earlier in seen.get(key, ()):
                if _may_stand_for(earlier, node, key):
                    return earlier.outputs
        self._seen[-1][key] = [*(other for other in self._seen[-1].get(key, ()) if other.op.parent), node]
        return None


def _may_stand_for(earlier: Node, node: Node, key: object) -> bool:
    # A rule may have erased the earlier op, or changed its operands.
    if earlier.op.parent is None or earlier.op is node.op or _key(earlier) != key:
        return False
    if _holds_known_sizes(node):  # Sizes that were just recomputed in fewer ops must not go back to the longer way.
        return cost_of(earlier.output) <= cost_of(node.output)
    has_same_results = [value.is_alive for value in earlier.outputs] == [value.is_alive for value in node.outputs]
    return has_same_results and repr(earlier.attrs) == repr(node.attrs)  # Unlike `==`, `repr` tells -0.0 from 0.0.


def _holds_known_sizes(node: Node) -> bool:
    items = node.output.elements
    return items is not None and None not in items and len(node.outputs) == 1


def _key(node: Node) -> object:
    """Equal ops have equal keys."""
    if _holds_known_sizes(node):
        return node.output.dtype, node.output.dims, node.output.elements
    return node.name, operands_of(node.op)
