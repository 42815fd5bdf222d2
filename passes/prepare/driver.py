"""Gets a freshly imported program ready for conversion."""

from __future__ import annotations

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from p2o.dialects import functions
from p2o.passes.analysis.liveness import CONTROL_FLOW, find_live
from p2o.passes.prepare.mutation import ExplicitMutation
from p2o.passes.rewriting.dead_code import erase


class PreparePaddle(ModulePass):
    """Makes mutation explicit, then removes the paddle ops, results and loop state that no output depends on."""

    name = "prepare-paddle"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        ExplicitMutation().apply(ctx, op)  # First, because until then an op without users can matter.
        for function in functions.functions(op):
            _sweep(function.body.block, find_live(function.body.block))


def _sweep(block: Block, live: set[Operation | SSAValue]) -> None:
    for op in list(reversed(block.ops))[1:]:
        if op not in live:
            erase(op)
        elif op.name in CONTROL_FLOW:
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
