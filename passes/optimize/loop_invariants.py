"""Moves work that is the same on every trip out of loops."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation
from xdsl.passes import ModulePass

from p2o.dialects.core.types import type_info
from p2o.dialects.onnx import RANDOM_OPS, ConstantOp, NoValueOp, StandardOp

# These can fail on some data, and a loop that makes no trip may be what guards them.
_PARTIAL = ("Gather", "Scatter", "Arg", "Sequence", "ConcatFrom", "Optional", "TopK", "Squeeze", "ReduceM")


@dataclass(frozen=True)
class HoistLoopInvariants(ModulePass):
    """Moves the onnx ops that are the same on every trip out of their loops."""

    name = "hoist-loop-invariants"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        hoist_invariants(op)


def hoist_invariants(root: Operation) -> bool:
    """Returns whether anything moved."""
    moved = False
    loops = [op for op in root.walk() if op.name == "onnx.Loop"]
    for loop in reversed(loops):  # Inner loops come first, so that what leaves them can go on.
        body = loop.regions[0].block
        assert loop.parent is not None
        for op in body.ops:
            if _is_safe_to_run(op) and all(_block_of(operand.owner) is not body for operand in op.operands):
                loop.parent.insert_op_before(body.detach_op(op), loop)
                moved = True
    return moved


def _block_of(owner: Operation | Block) -> Block | None:
    return owner if isinstance(owner, Block) else owner.parent


def _is_safe_to_run(op: Operation) -> bool:
    if not isinstance(op, StandardOp):
        return isinstance(op, ConstantOp | NoValueOp)
    name, first = op.schema.name, type_info(op.operands[0].type) if op.operands else None
    if op.regions or name in RANDOM_OPS or first is None:
        return False
    constant_arguments = all(isinstance(operand.owner, ConstantOp | NoValueOp) for operand in op.operands[1:])
    if name.startswith(_PARTIAL):
        return constant_arguments and not first.containers and first.dims is not None and None not in first.dims
    return constant_arguments or name not in ("Div", "Mod") or first.dtype.is_float
