"""Ops that reduce axes to one element."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable, Sequence

from p2o.dialects.core.dtypes import BFLOAT16, BOOL, FLOAT16, FLOAT32, INT32, DType
from p2o.dialects.onnx.inference.sizes import product
from p2o.passes.builder import Builder, Dim, Size, Value
from p2o.passes.conversion.registry import declared, lowers
from p2o.passes.formulas.axes import flat
from p2o.passes.lowerings._axes import Ints, on_axis
from p2o.passes.lowerings._checks import at_least, has_elements, may_hold_nan
from p2o.passes.lowerings._promotion import floating, widened

Reduction = Callable[[Builder, Value, Sequence[int], bool], Value]
"""Of a tensor, the axes and whether to keep them."""


def reduce(onnx: Builder, op: str, x: Value, axes: Sequence[int] = (), keepdim: bool = False) -> Value:
    """ONNX's `Reduce<op>`. No axes means all of them."""
    if x.dims == ():
        x, keepdim = flat(onnx, x), False
    if x.dims is not None:
        axes = sorted({x.axis(axis) for axis in axes})
    return onnx.emit(f"Reduce{op}", x, list(axes) or None, keepdims=keepdim)[0]


def _plain(op: str) -> Reduction:
    return lambda onnx, x, axes, keepdim: reduce(onnx, op, x, axes, keepdim)


def _reduce_given(onnx: Builder, reduction: Reduction, x: Value, axes: Ints, keepdim: bool) -> Value:
    """The axes are an operand. Those that come at run time are reduced one by one."""
    items = onnx.items(axes)
    fixed = [item for item in items if isinstance(item, int)]
    if len(fixed) == len(items) or x.dims == ():
        return reduction(onnx, x, fixed, keepdim)

    def along(x: Value, axis: int) -> list[Value]:
        return [reduction(onnx, x, [axis], True)]

    for first, second in itertools.combinations(items, 2):
        onnx.guard(onnx.Mod(onnx.vector([first]) - onnx.vector([second]), x.rank) > 0, "got the same axis twice")
    for item in items:
        [x] = on_axis(onnx, x, onnx.scalar(item), functools.partial(along, x))
    return x if keepdim else onnx.Squeeze(x, items).assume([None] * (x.rank - len(items)))


def _sizes(x: Value, axes: Sequence[int]) -> Sequence[Dim]:
    """Of the axes that are reduced."""
    return [x.shape[axis] for axis in sorted({*map(x.axis, axes)})] if axes and x.rank else x.shape


def _count(onnx: Builder, x: Value, axes: Sequence[int]) -> Dim | Value:
    """How many elements are reduced to one."""
    if x.dims is not None:
        return product(_sizes(x, axes))
    return onnx.ReduceProd(onnx.Gather(onnx.Shape(x), list(axes)), keepdims=False) if axes else onnx.Size(x)


def reduces_something(onnx: Builder, x: Value, axes: Sequence[int]) -> Value | bool:
    """Whether at least one element goes into each of the result's."""
    return at_least(onnx, _count(onnx, x, axes), 1) if x.dims is None else has_elements(onnx, _sizes(x, axes))


def _mean(onnx: Builder, x: Value, axes: Sequence[int], keepdim: bool) -> Value:
    """The mean of nothing is NaN in Paddle, and undefined in ONNX."""
    if x.dims is not None and all(map(onnx.is_positive, _sizes(x, axes))):
        return reduce(onnx, "Mean", x, axes, keepdim)
    total = reduce(onnx, "Sum", widened(onnx, x), axes, keepdim)
    return onnx.cast(total / onnx.scalar(_count(onnx, x, axes), total.dtype), x.dtype)


def extreme(onnx: Builder, op: str, x: Value, axes: Sequence[int], keepdim: bool) -> Value:
    """The "Max" or "Min", which is NaN if any element is. ONNX doesn't say, and its runtimes mostly drop NaN."""
    found = reduce(onnx, op, x, axes, keepdim)
    if not may_hold_nan(x):
        return found
    total = reduce(onnx, "Sum", onnx.Abs(x), axes, keepdim)  # Without Abs, opposite infinities would give NaN.
    return onnx.Where(onnx.IsNaN(total), total, found)


def _extreme_of_something(op: str) -> Reduction:
    def reduction(onnx: Builder, x: Value, axes: Sequence[int], keepdim: bool) -> Value:
        onnx.guard(reduces_something(onnx, x, axes), "got an empty axis to reduce")
        return extreme(onnx, op, x, axes, keepdim)

    return reduction


@lowers("sum")
def total(onnx: Builder, x: Value, axis: Ints, *, dtype: DType | None, keepdim: bool) -> Value:
    """The terms are converted to `dtype`, except for 16-bit floats, whose sum is."""
    dtype = dtype or declared(onnx).dtype
    converts_last = x.dtype in (FLOAT16, BFLOAT16) and dtype is not x.dtype
    return onnx.cast(
        _reduce_given(onnx, _plain("Sum"), onnx.cast(x, FLOAT32 if converts_last else dtype), axis, keepdim), dtype
    )


@lowers("nansum")
def nansum(onnx: Builder, x: Value, *, axis: Sequence[int], dtype: DType | None, keepdim: bool) -> Value:
    x = onnx.Where(onnx.IsNaN(x), 0, x) if x.dtype.is_float else x
    return reduce(onnx, "Sum", onnx.cast(x, dtype or declared(onnx).dtype), axis, keepdim)


@lowers("mean")
def mean(onnx: Builder, x: Value, axis: Ints, *, keepdim: bool) -> Value:
    return onnx.cast(_reduce_given(onnx, _mean, floating(onnx, x), axis, keepdim), x.dtype)


@lowers("mean_all")
def mean_all(onnx: Builder, x: Value) -> Value:
    return _mean(onnx, x, (), False)


@lowers("prod")
def prod(onnx: Builder, x: Value, axis: Ints, *, keepdim: bool, reduce_all: bool) -> Value:
    return _reduce_given(onnx, _plain("Prod"), x, [] if reduce_all else axis, keepdim)


@lowers("max")
def largest(onnx: Builder, x: Value, axis: Ints, *, keepdim: bool) -> Value:
    return _reduce_given(onnx, _extreme_of_something("Max"), x, axis, keepdim)


@lowers("min")
def smallest(onnx: Builder, x: Value, axis: Ints, *, keepdim: bool) -> Value:
    return _reduce_given(onnx, _extreme_of_something("Min"), x, axis, keepdim)


@lowers("amax")
def amax(onnx: Builder, x: Value, *, axis: Sequence[int], keepdim: bool) -> Value:
    return extreme(onnx, "Max", x, axis, keepdim)


@lowers("amin")
def amin(onnx: Builder, x: Value, *, axis: Sequence[int], keepdim: bool) -> Value:
    return extreme(onnx, "Min", x, axis, keepdim)


@lowers("all")
def all_true(onnx: Builder, x: Value, *, axis: Sequence[int] = (), keepdim: bool = False) -> Value:
    return reduce(onnx, "Min", onnx.cast(onnx.cast(x, BOOL), INT32), axis, keepdim) > 0


@lowers("any")
def any_true(onnx: Builder, x: Value, *, axis: Sequence[int] = (), keepdim: bool = False) -> Value:
    return reduce(onnx, "Max", onnx.cast(onnx.cast(x, BOOL), INT32), axis, keepdim) > 0


@lowers("logsumexp")
def logsumexp(onnx: Builder, x: Value, *, axis: Sequence[int], keepdim: bool, reduce_all: bool) -> Value:
    """ONNX Runtime's ReduceLogSumExp underflows if the first element is -inf, as it is under a mask."""
    axis = () if reduce_all else axis
    peak = reduce(onnx, "Max", x, axis, keepdim=True)
    rest = onnx.Log(reduce(onnx, "Sum", onnx.Exp(x - peak), axis, keepdim))
    return rest + onnx.reshape(peak, rest.shape)


@lowers("reduce_as")
def reduce_as(onnx: Builder, x: Value, target: Value) -> Value:
    """Sums over the axes along which `target` would be broadcast to `x`. If there are none, the type stays."""
    if x.shape == target.shape:
        return x
    x, extra = onnx.cast(x, declared(onnx).dtype), x.rank - target.rank
    for axis, size in enumerate((1,) * extra + target.shape):
        if size == 1:
            x = reduce(onnx, "Sum", x, [axis], keepdim=True)
        elif isinstance(size, Size) and size != x.shape[axis]:
            groups = onnx.Where(onnx.Equal(onnx.vector([size]), 1), [x.shape[axis]], 1)
            x = reduce(onnx, "Sum", onnx.reshape(x, [*x.shape[:axis], groups, size, *x.shape[axis + 1 :]]), [axis])
    return onnx.squeeze(x, *range(extra))


@lowers("var", "variance", ignores=["unbiased"])
def variance(onnx: Builder, x: Value, *, axis: Sequence[int], keepdim: bool, correction: float = 0) -> Value:
    deviation = x - reduce(onnx, "Mean", x, axis, keepdim=True)
    freedom = onnx.scalar(_count(onnx, x, axis), x.dtype) - correction
    factor = onnx.Where(freedom < 0, 0, 1 / freedom)
    factor = onnx.Where(onnx.scalar(reduces_something(onnx, x, axis)), factor, math.nan)
    return reduce(onnx, "SumSquare", deviation, axis, keepdim) * factor


@lowers("std", ignores=["unbiased"])
def std(onnx: Builder, x: Value, *, axis: Sequence[int], keepdim: bool, correction: float) -> Value:
    return onnx.Sqrt(variance(onnx, x, axis=axis, keepdim=keepdim, correction=correction))
