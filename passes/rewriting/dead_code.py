"""Erases the ops, of either dialect, that have no effect and whose results nothing uses."""

from __future__ import annotations

from collections.abc import Iterable

from xdsl.ir import Block, Operation, OpResult

from p2o.dialects.core.ssa import operands_of
from p2o.dialects.onnx import OnnxOp
from p2o.dialects.paddle import PaddleOp


def erase(op: Operation) -> None:
    """Whatever still uses its results must go too."""
    assert op.parent is not None
    op.parent.detach_op(op).drop_all_references()


def erase_if_dead(ops: Iterable[Operation]) -> None:
    """Erases the dead ops among `ops`, and then those that only they used."""
    pending = list(ops)
    while pending:
        op = pending.pop()
        if op.parent and op.results and not any([result.first_use for result in op.results]) and _is_pure(op):
            inner = op.walk() if op.regions else (op,)
            pending += [value.op for user in inner for value in operands_of(user) if isinstance(value, OpResult)]
            erase(op)


def erase_dead_ops(root: Operation | Block) -> None:
    erase_if_dead([op for op in root.walk() if op.results and not op.results[0].first_use])


def _is_pure(op: Operation) -> bool:
    """A paddle op may write in place, also in its regions, and nothing is known of a custom one."""
    if isinstance(op, PaddleOp):
        return op.schema is not None and not op.schema.mutates and not op.regions
    return isinstance(op, OnnxOp)
