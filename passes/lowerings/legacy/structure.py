"""Ops that the reader of legacy files adds, for what it can't settle until ranks and sizes are known."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from p2o.passes.builder import Builder, Value
from p2o.passes.builder.control_flow import Trip
from p2o.passes.conversion.registry import lowers
from p2o.passes.lowerings.tensor.slicing import flip
from p2o.support.diagnostics import Refusal

_NO_LOD = "and this model, which tells them apart by LoD, takes one a run"


@lowers("legacy.refused")
def refused(onnx: Builder, *operands: Value, reason: str) -> Value:
    raise Refusal(reason)


@lowers("legacy.at_least_1d")
def at_least_1d(onnx: Builder, x: Value) -> Value:
    return x if x.dims else onnx.reshape(x, [-1])


@lowers("legacy.align")
def align(onnx: Builder, x: Value, y: Value, *, axis: int) -> tuple[Value, Value]:
    """Shapes the operand of lower rank so that it broadcasts with its first axis at `axis` of the other."""

    def placed(small: Value, rank: int) -> Value:
        trailing = rank - axis - small.rank
        if trailing >= 0:
            return onnx.unsqueeze(small, *range(small.rank, small.rank + trailing))
        if any(size != 1 for size in small.shape[trailing:]):
            raise Refusal(f"has the axis {axis}, from which its smaller operand doesn't fit into the other")
        return onnx.reshape(small, small.shape[:trailing])

    if x.shape == y.shape or 0 in (x.rank, y.rank):
        return x, y
    if axis < 0:
        raise Refusal(f"has the axis {axis}, where only -1 may be negative")
    return (placed(x, y.rank), y) if x.rank < y.rank else (x, placed(y, x.rank))


@lowers("legacy.only_item")
def only_item(onnx: Builder, x: Value) -> Value:
    onnx.guard(onnx.Equal(onnx.vector(x.shape[:1]), 1), f"got several pictures or sequences, {_NO_LOD}")
    # A slice, since a reshape would fail before the guard has given its reason.
    return x if x.shape[0] == 1 else onnx.slice(x, 0, 0, 1).assume([1, *x.shape[1:]])


@lowers("legacy.one_sequence")
def one_sequence(onnx: Builder, x: Value, boundaries: Value) -> Value:
    onnx.guard(onnx.Equal(onnx.Size(boundaries), 2), f"got several sequences, {_NO_LOD}")
    return x


@lowers("legacy.recurrent")
def recurrent(
    onnx: Builder, *operands: Value, sequences: int, reverse: bool, regions: Sequence[Callable[..., list[Value]]]
) -> tuple[Value, ...]:
    """The operands are sequences, then initial states. The cell takes a step of each, and gives states, then steps."""
    inputs, initial = operands[:sequences], operands[sequences:]

    def step(index: Value, *states: Value) -> Trip:
        made = regions[0](*(onnx.Gather(x, -1 - index if reverse else index) for x in inputs), *states)
        return Trip(made[: len(states)], scanned=made[len(states) :])

    steps = inputs[0].shape[0]
    outputs = onnx.loop(step, initial, trips=steps)[len(initial) :]
    outputs = [y if y.dims is None else y.assume([steps, *y.shape[1:]]) for y in outputs]
    return tuple(flip(onnx, y, axis=(0,)) if reverse else y for y in outputs)
