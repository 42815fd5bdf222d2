"""Gets a freshly imported program ready for conversion."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, BlockArgument, Operation, OpResult, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from p2o.dialects import functions
from p2o.dialects.core.ssa import operands_of
from p2o.dialects.paddle import PaddleOp
from p2o.passes.prepare.mutation import ExplicitMutation

_CONTROL_FLOW = frozenset(["paddle.if", "paddle.while", "paddle.pylayer"])


@dataclass(frozen=True)
class PreparePaddle(ModulePass):
    """Makes mutation explicit, then removes the paddle ops, results and loop state that no output depends on."""

    name = "prepare-paddle"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        ExplicitMutation().apply(ctx, op)  # First, because until then an op without users can matter.
        for function in functions.functions(op):
            _sweep(function.body.block, _find_live(function.body.block))


def _must_stay(op: Operation) -> bool:
    """Nothing is known about the effects of other dialects' ops and of custom ops, and `share_var` is all effect."""
    return not isinstance(op, PaddleOp) or op.schema is None or op.short_name == "share_var"


def _find_live(body: Block) -> set[Operation | SSAValue]:
    live: set[Operation | SSAValue] = set()
    pending: list[Operation | SSAValue] = [op for op in body.walk() if _must_stay(op)]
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
            if item.op.name in _CONTROL_FLOW:
                pending += _sources(item)
        elif isinstance(item, BlockArgument) and (loop := item.block.parent_op()) and loop.name == "paddle.while":
            pending.append(loop.results[item.index])
    return live


def _needs(op: Operation) -> list[SSAValue]:
    """What it takes to run an op, whichever of its results are wanted."""
    if op.name == "paddle.while":
        return [op.operands[0], functions.terminator(op.regions[0].block).operands[0]]
    if op.regions and op.name not in _CONTROL_FLOW:
        return [operand for inner in op.walk() for operand in inner.operands]
    return list(operands_of(op))


def _sources(result: OpResult) -> list[SSAValue]:
    op, is_loop = result.op, result.op.name == "paddle.while"
    givers = [functions.terminator(region.block) for region in op.regions] + [op] * is_loop
    return [giver.operands[result.index + is_loop] for giver in givers]


def _sweep(block: Block, live: set[Operation | SSAValue]) -> None:
    for op in list(reversed(block.ops))[1:]:
        if op not in live:
            block.detach_op(op).drop_all_references()
        elif op.name in _CONTROL_FLOW:
            _sweep_control_flow(op, live)


def _sweep_control_flow(op: Operation, live: set[Operation | SSAValue]) -> None:
    is_loop = op.name == "paddle.while"
    kept = [result.index for result in op.results if result in live]
    slots = [0, *(index + 1 for index in kept)] if is_loop else kept
    for block in (region.block for region in op.regions):
        last = functions.terminator(block)
        last.operands = [last.operands[slot] for slot in slots]
        _sweep(block, live)
        for argument in reversed(block.args):
            if op.results[argument.index] not in live:
                block.erase_arg(argument)
    if len(kept) < len(op.results):
        made = op.create(
            operands=[op.operands[slot] for slot in slots] if is_loop else op.operands,
            result_types=[op.results[index].type for index in kept],
            properties=op.properties,
            attributes=op.attributes,
            location=op.location,
            regions=[op.detach_region(0) for _ in op.regions],
        )
        results = dict(zip(kept, made.results))
        Rewriter.replace_op(op, made, [results.get(index) for index in range(len(op.results))])
