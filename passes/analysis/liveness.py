"""Which ops and values of a paddle function its outputs and effects depend on."""

from __future__ import annotations

from xdsl.ir import Block, BlockArgument, Operation, OpResult, SSAValue

from p2o.dialects.core.ssa import operands_of
from p2o.dialects.functions import terminator
from p2o.dialects.paddle import PaddleOp

CONTROL_FLOW = frozenset(["paddle.if", "paddle.while", "paddle.pylayer"])


def find_live(body: Block) -> set[Operation | SSAValue]:
    """For a body whose mutation is explicit. A loop's state is live only if a live result or the condition needs it."""
    live: set[Operation | SSAValue] = set()
    pending: list[Operation | SSAValue] = [op for op in body.walk() if _has_effects(op)]
    while pending:
        if (item := pending.pop()) in live:
            continue
        live.add(item)
        if isinstance(item, Operation):
            pending += _needs(item)
            if item.parent is not body and (parent := item.parent_op()):
                pending.append(parent)
        elif isinstance(item, OpResult):
            pending.append(item.op)
            if item.op.name in CONTROL_FLOW:
                pending += _sources(item)
        elif isinstance(item, BlockArgument) and (loop := item.block.parent_op()) and loop.name == "paddle.while":
            pending.append(loop.results[item.index])
    return live


def _has_effects(op: Operation) -> bool:
    """Nothing is known about other dialects' ops and custom ops, so they count as having some."""
    if not isinstance(op, PaddleOp):
        return True
    is_custom = op.schema is None and not op.short_name.startswith("legacy.")
    return is_custom or op.short_name in ("assert", "share_var")


def _needs(op: Operation) -> list[SSAValue]:
    """What it takes to run an op, whichever of its results are wanted."""
    if op.name == "paddle.while":
        return [op.operands[0], terminator(op.regions[0].block).operands[0]]
    if op.regions and op.name not in CONTROL_FLOW:
        return [operand for inner in op.walk() for operand in inner.operands]
    return list(operands_of(op))


def _sources(result: OpResult) -> list[SSAValue]:
    op = result.op
    yields = [terminator(region.block) for region in op.regions]
    if op.name != "paddle.while":
        return [end.operands[result.index] for end in yields]
    # A loop and its yield both take the condition first.
    return [source.operands[1 + result.index] for source in (*yields, op)]
