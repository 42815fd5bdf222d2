"""Reductions and products."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from p2o.dialects.core.dtypes import FLOAT64, INT64
from p2o.dialects.onnx.inference.sizes import product
from p2o.passes.builder import Builder, Value
from p2o.passes.builder.control_flow import Trip
from p2o.passes.formulas.statistics import at_least_float32
from p2o.passes.legalize.magnitudes import HALF_WORD, halves, is_small
from p2o.passes.legalize.registry import decomposes
from p2o.support.diagnostics import Refusal


def _axes(x: Value, axes: Value | None, noop_with_empty_axes: int) -> list[int]:
    given = () if axes is None else axes.ints
    if given is None:
        raise Refusal("gets its axes at run time")
    return sorted(map(x.axis, given)) if given or noop_with_empty_axes else list(range(x.rank))


@decomposes("ReduceSum", avoids=False)
def reduce_sum(onnx: Builder, x: Value, axes: Value | None = None, **attrs: Any) -> Value:
    """ONNX Runtime adds int64 up in float64, which holds the sum of each half."""
    if x.dtype is not INT64 or is_small(x):
        raise Refusal("sums")
    high, low = (onnx.ReduceSum(half, axes, **attrs) for half in halves(x))
    return high * HALF_WORD + low


@decomposes("ReduceProd")
def reduce_prod(
    onnx: Builder, x: Value, axes: Value | None = None, *, keepdims: int, noop_with_empty_axes: int
) -> Value:
    gone = _axes(x, axes, noop_with_empty_axes)
    kept = [axis for axis in range(x.rank) if axis not in gone]
    count, rest = product(x.shape[axis] for axis in gone), [x.shape[axis] for axis in kept]
    factors = onnx.reshape(onnx.transpose(x, gone + kept), [count, *rest])
    if isinstance(count, int) and count:
        y = _product_by_halving(onnx, factors, count)
    else:
        (y,) = onnx.loop(lambda i, y: Trip([y * onnx.Gather(factors, i)]), [onnx.full(rest, 1, x.dtype)], trips=count)
    return onnx.unsqueeze(y, *gone) if keepdims else y


def _product_by_halving(onnx: Builder, factors: Value, count: int) -> Value:
    if count == 1:
        return onnx.squeeze(factors, 0)
    first, second, *odd = onnx.split(factors, 0, [count // 2] * 2 + [1] * (count % 2))
    return _product_by_halving(onnx, onnx.concat([first * second, *odd], 0), (count + 1) // 2)


@decomposes("ReduceMax", avoids=False)
def reduce_max(onnx: Builder, x: Value, axes: Value | None = None, **attrs: Any) -> Value:
    """The largest high half, and the largest low half that goes with it. Float64 holds each."""
    if x.dtype is not INT64:
        raise Refusal("compares")
    high, low = (onnx.cast(half, FLOAT64) for half in halves(x))
    is_beaten = high < onnx.ReduceMax(high, axes, noop_with_empty_axes=attrs["noop_with_empty_axes"])
    parts = [onnx.ReduceMax(half, axes, **attrs) for half in (high, onnx.Where(is_beaten, -2.0 * HALF_WORD, low))]
    return onnx.cast(parts[0], INT64) * HALF_WORD + onnx.cast(parts[1], INT64)


@decomposes("ReduceMin")
def reduce_min(onnx: Builder, x: Value, axes: Value | None = None, **attrs: Any) -> Value:
    if x.dtype is INT64:  # This reverses the order, and never overflows.
        return -1 - onnx.ReduceMax(-1 - x, axes, **attrs)
    if not x.dtype.is_float:
        raise Refusal("can't negate every integer")
    return -onnx.ReduceMax(-x, axes, **attrs)


@decomposes("ReduceMean")
def reduce_mean(onnx: Builder, x: Value, axes: Value | None = None, **attrs: Any) -> Value:
    count = product(x.shape[axis] for axis in _axes(x, axes, attrs["noop_with_empty_axes"]))
    y = at_least_float32(onnx, x) if x.dtype.is_float else x
    return onnx.cast(onnx.ReduceSum(y, axes, **attrs) / onnx.scalar(count, y.dtype), x.dtype)


def _around_sum(name: str, before: Callable[[Builder, Value], Value], after: str | None = None) -> None:
    @decomposes(name)
    def reduce(onnx: Builder, x: Value, axes: Value | None = None, **attrs: Any) -> Value:
        y = onnx.ReduceSum(before(onnx, at_least_float32(onnx, x) if x.dtype.is_float else x), axes, **attrs)
        return onnx.cast(onnx.emit(after, y)[0] if after else y, x.dtype)


_around_sum("ReduceL1", lambda onnx, x: onnx.Abs(x))
_around_sum("ReduceL2", lambda onnx, x: x * x, "Sqrt")
_around_sum("ReduceLogSum", lambda onnx, x: x, "Log")
_around_sum("ReduceSumSquare", lambda onnx, x: x * x)


@decomposes("ReduceLogSumExp")
def reduce_log_sum_exp(onnx: Builder, x: Value, axes: Value | None = None, **attrs: Any) -> Value:
    top = onnx.ReduceMax(x, axes, **attrs | {"keepdims": 1})
    top = onnx.Where(onnx.IsInf(top), 0, top)
    return onnx.ReduceLogSum(onnx.Exp(x - top), axes, **attrs) + onnx.ReduceMax(top, axes, **attrs)


@decomposes("CumSum")
def cumsum(onnx: Builder, x: Value, axis: Value, *, exclusive: int, reverse: int) -> Value:
    """Each step doubles how far back an item has been summed."""
    if x.dtype.is_float or axis.item is None:
        raise Refusal("would add floats up in another order")
    along, y = x.axis(axis.item), x
    length = int(x.shape[along])
    for reach in (1 << step for step in range(max(length - 1, 0).bit_length())):
        head, tail = onnx.split(y, along, [length - reach, reach] if reverse else [reach, length - reach])
        if reverse:
            y = onnx.Concat(head + onnx.slice(y, along, reach), tail, axis=along)
        else:
            y = onnx.Concat(head, tail + onnx.slice(y, along, 0, length - reach), axis=along)
    return y - x if exclusive else y


@decomposes("Gemm")
def gemm(
    onnx: Builder, a: Value, b: Value, c: Value | None = None, *, alpha: float, beta: float, transA: int, transB: int
) -> Value:
    y = (onnx.move_axis(a, -1, -2) if transA and a.rank > 1 else a) @ onnx.transpose(b, [transB, 1 - transB])
    y = y if alpha == 1 else y * alpha
    return y if c is None or beta == 0 else y + (c if beta == 1 else c * beta)


def _ordering_floats(onnx: Builder, x: Value, axis: int) -> Value:
    """Floats that are largest exactly where the int64 `x` is, for runtimes that search only floats."""
    if x.dtype is not INT64:
        raise Refusal("searches")
    high, low = (onnx.cast(half, FLOAT64) for half in halves(x))
    return onnx.Where(high < onnx.ReduceMax(high, [axis]), -2.0 * HALF_WORD, low)


@decomposes("ArgMax", avoids=False)
def arg_max(onnx: Builder, x: Value, **attrs: Any) -> Value:
    return onnx.ArgMax(_ordering_floats(onnx, x, attrs["axis"]), **attrs)


@decomposes("ArgMin", avoids=False)
def arg_min(onnx: Builder, x: Value, **attrs: Any) -> Value:
    """`-1 - x` reverses the order, and never overflows."""
    return onnx.ArgMax(_ordering_floats(onnx, -1 - x if x.dtype is INT64 else x, attrs["axis"]), **attrs)
