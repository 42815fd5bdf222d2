"""Axes that arrive as operands, and idioms along an axis."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from p2o.passes.builder import Builder, Dim, Value
from p2o.support.diagnostics import Refusal

Ints = Value | list[Value]
"""An operand that Paddle takes either as an integer vector or as a tuple of scalars."""


def items_of(onnx: Builder, ints: Ints, count: int) -> list[Dim | Value]:
    """The items of an operand that is bound to have `count` of them, whatever its type says."""
    is_unsized = isinstance(ints, Value) and ints.static_shape is None
    return onnx.items(onnx.reshape(onnx.vector(ints), [count]) if is_unsized else ints)


def shape_vector(onnx: Builder, shape: Sequence[Dim | Value] | Value) -> Value:
    """An operand that gives the shape of the result, and so its rank."""
    vector = onnx.vector(shape)
    if vector.static_shape is None and not onnx.leave_rank_open():
        onnx.inexact("has a shape of dynamic length, but later ops need the rank; give the shape a fixed length")
    return vector


def on_axis(onnx: Builder, x: Value, axis: Value, build: Callable[[int], Sequence[Value]]) -> list[Value]:
    """`build(axis)`. An axis of `x` that is given at run time chooses among a branch for each axis that fits."""
    if axis.item is not None:
        return list(build(int(axis.item)))

    def fits(candidate: int) -> bool:
        try:
            onnx.region((), lambda: build(candidate))[0].drop_all_references()
        except Refusal:
            return False
        return True

    def choose(first: int, *others: int) -> Sequence[Value]:
        if not others:
            return build(first)
        return onnx.if_(onnx.Equal(chosen, first), lambda: build(first), lambda: choose(*others))

    given, rank = onnx.vector(axis), max(x.rank, 1)
    onnx.guard((given >= -rank) & (given < rank), "got an axis that its tensor lacks")
    chosen = onnx.Mod(given, rank)
    return list(choose(*([candidate for candidate in range(x.rank) if fits(candidate)] or [0])))


def broadcast_to(onnx: Builder, x: Value, shape: Sequence[Dim | Value]) -> Value:
    """Sizes that `x` has already are spelled as 1, so that the operand is a constant more often."""
    before = (None,) * (len(shape) - x.rank) + x.shape
    target = [1 if old == new else new for old, new in zip(before, shape, strict=True)]
    if len(shape) == x.rank and all(size == 1 for size in target):
        return x
    return onnx.Expand(x, target).assume([None if isinstance(size, Value) else size for size in shape])
