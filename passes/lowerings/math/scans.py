"""Running sums, products and extremes along an axis."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from p2o.dialects.core.dtypes import DType
from p2o.passes.builder import Builder, Value
from p2o.passes.builder.control_flow import Trip
from p2o.passes.conversion.registry import declared, lowers
from p2o.passes.formulas.axes import flat, positions
from p2o.passes.lowerings._promotion import widened

Combine = Callable[[Value, Value], Value]


def _scan(
    onnx: Builder, x: Value, axis: int, combine: Combine, neutral: Any, exclusive: bool = False, reverse: bool = False
) -> Value:
    """Each step combines every element with one twice as far back as the last step did, so few steps are needed."""
    if x.rank == 0:
        return onnx.reshape(_scan(onnx, flat(onnx, x), 0, combine, neutral, exclusive), [])
    length = x.shape[x.axis(axis)]

    def earlier(values: Value, distance: int | Value) -> Value:
        source = positions(onnx, x, axis) + (distance if reverse else -distance)
        exists = source < length if reverse else source > -1
        return onnx.Where(exists, onnx.Gather(values, flat(onnx, onnx.Where(exists, source, 0)), axis=axis), neutral)

    def step(_: Value, values: Value, distance: Value) -> Trip:
        return Trip([combine(earlier(values, distance), values), distance * 2], distance * 2 < length)

    result = earlier(x, 1) if exclusive else x
    if not isinstance(length, int):
        return onnx.loop(step, [result, onnx.constant(1)])[0].assume(x.shape)
    for exponent in range(max(length - 1, 0).bit_length()):
        result = combine(earlier(result, 1 << exponent), result)
    return result


@lowers("cumsum")
def cumsum(onnx: Builder, x: Value, axis: Value, *, flatten: bool, exclusive: bool, reverse: bool) -> Value:
    x = onnx.cast(x, declared(onnx).dtype)
    if flatten or x.dims == ():
        sums = onnx.CumSum(flat(onnx, x), 0, exclusive=exclusive, reverse=reverse)
        return sums if flatten else onnx.reshape(sums, [])
    return onnx.CumSum(x, onnx.reshape(onnx.vector(axis), []), exclusive=exclusive, reverse=reverse)


@lowers("cumprod")
def cumprod(onnx: Builder, x: Value, *, dim: int, exclusive: bool, reverse: bool) -> Value:
    return x if x.rank == 0 else _scan(onnx, x, dim, onnx.Mul, 1, exclusive, reverse)


@lowers("logcumsumexp")
def logcumsumexp(onnx: Builder, x: Value, *, axis: int, flatten: bool, exclusive: bool, reverse: bool) -> Value:
    def log_add_exp(a: Value, b: Value) -> Value:
        return onnx.Max(a, b) + onnx.Log(onnx.Exp(-onnx.Abs(a - b)) + 1)

    wide = widened(onnx, flat(onnx, x) if flatten else x)
    lowest = np.finfo(wide.dtype.numpy).min  # Paddle's stand-in for the logarithm of zero.
    result = _scan(onnx, onnx.Max(wide, lowest), 0 if flatten else axis, log_add_exp, lowest, exclusive, reverse)
    return onnx.cast(result, x.dtype)


def _running_extreme(onnx: Builder, x: Value, axis: int, combine: Combine, dtype: DType) -> tuple[Value, Value]:
    """The extremes, and the last place where each was seen. NaN beats every number."""
    if x.rank == 0:
        return x, onnx.constant(0, dtype)
    extremes = _scan(onnx, x, axis, combine, x)
    is_extreme = onnx.Equal(x, extremes) | onnx.IsNaN(x) if x.dtype.is_float else onnx.Equal(x, extremes)
    places = onnx.Where(is_extreme, onnx.cast(positions(onnx, x, axis), dtype), 0)
    return extremes, _scan(onnx, places, axis, onnx.Max, 0)


@lowers("cummax")
def cummax(onnx: Builder, x: Value, *, axis: int, dtype: DType) -> tuple[Value, Value]:
    return _running_extreme(onnx, x, axis, onnx.Max, dtype)


@lowers("cummin")
def cummin(onnx: Builder, x: Value, *, axis: int, dtype: DType) -> tuple[Value, Value]:
    return _running_extreme(onnx, x, axis, onnx.Min, dtype)
