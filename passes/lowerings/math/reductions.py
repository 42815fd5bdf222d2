"""Ops that reduce axes to one element."""

from __future__ import annotations

import functools
from collections.abc import Sequence

from p2o.dialects.core.dtypes import BFLOAT16, BOOL, FLOAT16, FLOAT32, INT32, DType
from p2o.dialects.onnx.inference.sizes import product
from p2o.passes.builder import Builder, Dim, Size, Value
from p2o.passes.conversion.registry import declared, lowers
from p2o.passes.formulas.axes import flat
from p2o.passes.lowerings._axes import Ints, on_axis
from p2o.passes.lowerings._promotion import floating, widened

_NO_NAN = "without NaN"


def reduce(onnx: Builder, op: str, x: Value, axes: Sequence[int] = (), keepdim: bool = False) -> Value:
    """ONNX's `Reduce<op>`. No axes means all of them."""
    if x.dims == ():
        x, keepdim = flat(onnx, x), False
    if x.dims is not None:
        axes = sorted({x.axis(axis) for axis in axes})
    return onnx.emit(f"Reduce{op}", x, list(axes) or None, keepdims=keepdim)[0]


def _reduce_given(onnx: Builder, op: str, x: Value, axes: Ints, keepdim: bool) -> Value:
    """The axes are an operand. Those that come at run time are reduced one by one."""
    items = onnx.items(axes)
    fixed = [item for item in items if isinstance(item, int)]
    if len(fixed) == len(items) or x.dims == ():
        return _mean(onnx, x, fixed, keepdim) if op == "Mean" else reduce(onnx, op, x, fixed, keepdim)

    def along(x: Value, axis: int) -> list[Value]:
        return [reduce(onnx, op, x, [axis], keepdim=True)]

    for item in items:
        [x] = on_axis(onnx, x, onnx.scalar(item), functools.partial(along, x))
    return x if keepdim else onnx.Squeeze(x, items).assume([None] * (x.rank - len(items)))


def _count(x: Value, axes: Sequence[int]) -> Dim:
    """How many elements are reduced to one."""
    return product(x.shape[axis] for axis in {*map(x.axis, axes)}) if axes and x.rank else x.size


def _mean(onnx: Builder, x: Value, axes: Sequence[int], keepdim: bool) -> Value:
    """The mean of nothing is NaN in Paddle, and undefined in ONNX."""
    count = None if x.dims is None else _count(x, axes)
    if count == 0 or (isinstance(count, Size) and count.depends_on_data):
        return onnx.cast(reduce(onnx, "Sum", widened(onnx, x), axes, keepdim) / count, x.dtype)
    return reduce(onnx, "Mean", x, axes, keepdim)


@lowers("sum")
def total(onnx: Builder, x: Value, axis: Ints, *, dtype: DType | None, keepdim: bool) -> Value:
    """The terms are converted to `dtype`, except for 16-bit floats, whose sum is."""
    dtype = dtype or declared(onnx).dtype
    converts_last = x.dtype in (FLOAT16, BFLOAT16) and dtype is not x.dtype
    return onnx.cast(
        _reduce_given(onnx, "Sum", onnx.cast(x, FLOAT32 if converts_last else dtype), axis, keepdim), dtype
    )


@lowers("nansum")
def nansum(onnx: Builder, x: Value, *, axis: Sequence[int], dtype: DType | None, keepdim: bool) -> Value:
    x = onnx.Where(onnx.IsNaN(x), 0, x) if x.dtype.is_float else x
    return reduce(onnx, "Sum", onnx.cast(x, dtype or declared(onnx).dtype), axis, keepdim)


@lowers("mean", limits="not over an input's dynamic axis that is empty")
def mean(onnx: Builder, x: Value, axis: Ints, *, keepdim: bool) -> Value:
    return onnx.cast(_reduce_given(onnx, "Mean", floating(onnx, x), axis, keepdim), x.dtype)


@lowers("mean_all")
def mean_all(onnx: Builder, x: Value) -> Value:
    return _mean(onnx, x, (), False)


@lowers("prod")
def prod(onnx: Builder, x: Value, axis: Ints, *, keepdim: bool, reduce_all: bool) -> Value:
    return _reduce_given(onnx, "Prod", x, [] if reduce_all else axis, keepdim)


@lowers("max", limits=_NO_NAN)
def largest(onnx: Builder, x: Value, axis: Ints, *, keepdim: bool) -> Value:
    return _reduce_given(onnx, "Max", x, axis, keepdim)


@lowers("min", limits=_NO_NAN)
def smallest(onnx: Builder, x: Value, axis: Ints, *, keepdim: bool) -> Value:
    return _reduce_given(onnx, "Min", x, axis, keepdim)


@lowers("amax", limits=_NO_NAN)
def amax(onnx: Builder, x: Value, *, axis: Sequence[int], keepdim: bool) -> Value:
    return reduce(onnx, "Max", x, axis, keepdim)


@lowers("amin", limits=_NO_NAN)
def amin(onnx: Builder, x: Value, *, axis: Sequence[int], keepdim: bool) -> Value:
    return reduce(onnx, "Min", x, axis, keepdim)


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
    freedom = onnx.scalar(_count(x, axis), x.dtype) - correction
    return reduce(onnx, "SumSquare", deviation, axis, keepdim) * onnx.Where(freedom < 0, 0, 1 / freedom)


@lowers("std", ignores=["unbiased"])
def std(onnx: Builder, x: Value, *, axis: Sequence[int], keepdim: bool, correction: float) -> Value:
    return onnx.Sqrt(variance(onnx, x, axis=axis, keepdim=keepdim, correction=correction))
