"""The walk of the optimiser, which turns down a rewrite that would lose a known rank."""

from __future__ import annotations

from collections.abc import Sequence

from p2o.passes.builder import Node, Value
from p2o.passes.rewriting.rewriter import Replacement, Rewriter, results_of
from p2o.support.diagnostics import Refusal


class SafeRewriter(Rewriter):
    """A rule that raises `Refusal`, as asking for an unknown rank does, leaves the op to the next rule."""

    def replacement(self, node: Node) -> Replacement:
        for rule in self.rules.get(node.name, ()):
            try:
                replacement = rule(self.onnx, node)
            except Refusal:
                continue
            # The rules on loops and branches have already edited their regions.
            if replacement is not None and (node.op.regions or self._is_safe(node, results_of(replacement))):
                return replacement
        return None

    def _is_safe(self, node: Node, results: Sequence[Value | None]) -> bool:
        return not any(new is not None and _loses_rank(node, old, new) for old, new in zip(node.outputs, results))


def _loses_rank(node: Node, old: Value, new: Value) -> bool:
    """Only a value that is made in the same block can take over the type of the one that it replaces."""
    is_made_beside = new.producer is not None and new.producer.op.parent is node.op.parent
    return new.dims is None and old.dims is not None and not is_made_beside
