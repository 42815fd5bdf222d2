"""Searches for a few ops that still fail."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue

from p2o.dialects.onnx import ConstantOp
from p2o.passes.analysis.dataflow import Dataflow, free_values, is_constant, is_plain
from p2o.runtime.inputs import Feed

_FEW = 5

Ops = Sequence[Operation]
Test = Callable[[Ops], bool]


class Reduction(NamedTuple):
    module: ModuleOp
    """Its weights are inline."""
    symptom: str
    inputs: Feed | None = None
    expected: Feed | None = None
    """The original's outputs. Only wrong results need these and inputs."""


def is_literal(value: SSAValue) -> bool:
    return is_constant(value) or isinstance(value.owner, ConstantOp)


def completed(ops: Ops) -> Ops:
    """With the ops that make their constants, and whatever else can't be an input."""
    top = ops[0]
    while not isinstance(parent := top.parent_op(), FuncOp | None):
        top = parent
    order = {op: index for index, op in enumerate((parent or top).walk())}
    flow, kept = Dataflow(ops[-1].parent_block() or top.regions[0].block), set(ops)
    while True:
        fixed = [value for value in free_values(list(kept)) if is_literal(value) or not flow.can_cut(value)]
        makers = {value.owner for value in fixed if isinstance(value.owner, Operation)}
        writers = (op for op in flow.needed(fixed, lambda _: True) if order[op] < order[ops[-1]])
        if not (more := {*makers, *writers} - kept):
            return sorted(kept, key=order.__getitem__)
        kept |= more


def shrink_anywhere(ops: Ops, fails: Test) -> Ops:
    """Also goes into the loops and branches that are left."""
    bodies: list[Ops] = [ops]
    while body := next((body for body in bodies if body and fails(completed(body))), None):
        ops = shrink(_shortest_prefix(body, fails), fails)
        bodies = [list(region.block.ops)[:-1] for op in ops for region in op.regions]
    return ops


def _shortest_prefix(ops: Ops, fails: Test) -> Ops:
    passing, failing = 0, len(ops)
    while failing - passing > 1:
        middle = (passing + failing) // 2
        passing, failing = (passing, middle) if fails(completed(ops[:middle])) else (middle, failing)
    return ops[:failing]


def shrink(ops: Ops, fails: Test, complete: Callable[[Ops], Ops] = completed) -> Ops:
    """Keeps the last of `ops`, and as few as it can of those before it."""
    count = 1
    while not fails(kept := complete(ops[-count:])) and count < len(ops):
        count *= 2
    step = len(kept) // 2
    while step:
        for chunk in [set(kept[start : min(start + step, len(kept) - 1)]) for start in range(0, len(kept) - 1, step)]:
            fewer = complete([op for op in kept if op not in chunk])
            if len(fewer) < len(kept) and fails(fewer):
                kept = fewer
        step //= 2
    for constant in [op for op in kept[:-1] if op.results and is_literal(op.results[0]) and is_plain(op.results[0])]:
        if len(kept) > _FEW and fails(fewer := [op for op in kept if op is not constant]):
            kept = fewer
    return kept
