"""Moves work that is the same on every trip out of loops."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.ir import Block, Operation, OpResult, SSAValue

from p2o.dialects.core.types import is_none
from p2o.dialects.onnx import RANDOM_OPS, ConstantOp, StandardOp
from p2o.passes.builder import Builder, Node, Value
from p2o.passes.optimize.failures import cannot_fail
from p2o.passes.rewriting.rule_set import RuleSet, is_all

RULES = RuleSet()


@RULES.on("Loop")
def hoist_invariants(onnx: Builder, node: Node) -> Sequence[Value] | None:
    """Loop { f(outer values) } -> f(outer values), Loop { }

    The loop's condition may be all that keeps `f` from operands that it can't take. So either `f` is proved never to
    fail, or the loop is known to make a trip.
    """
    body, makes_a_trip, has_moved = node.op.regions[0].block, _makes_a_trip(node), False
    for op in body.ops:
        is_invariant = all(is_none(operand.type) or _block_of(operand) is not body for operand in op.operands)
        if is_invariant and _may_move(onnx, op, makes_a_trip):
            op.operands = [onnx.ssa(None) if is_none(operand.type) else operand for operand in op.operands]
            onnx.insert(body.detach_op(op))
            has_moved = True
    return node.outputs if has_moved else None


def _makes_a_trip(loop: Node) -> bool:
    trips, condition = loop.optional(0), loop.optional(1)
    return (trips is None or (trips.item or 0) > 0) and (condition is None or is_all(condition, True))


def _block_of(value: SSAValue) -> Block | Operation | None:
    return value.op.parent if isinstance(value, OpResult) else value.owner


def _may_move(onnx: Builder, op: Operation, would_run: bool) -> bool:
    if not isinstance(op, StandardOp):
        return isinstance(op, ConstantOp)
    if op.regions or op.schema.name in RANDOM_OPS:
        return False
    result = onnx.values.get(op.results[0])
    return would_run or (result is not None and result.producer is not None and cannot_fail(result.producer))
