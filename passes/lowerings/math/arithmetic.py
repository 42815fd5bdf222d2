"""Elementwise arithmetic on two or more operands, and casts."""

from __future__ import annotations

import functools
import math

from p2o.dialects.core.dtypes import BOOL, INT64, DType
from p2o.passes.builder import Builder, Value
from p2o.passes.conversion.registry import declared, lowers
from p2o.passes.lowerings._checks import is_never_negative
from p2o.passes.lowerings._promotion import floating, promoted, widened
from p2o.passes.lowerings.math.unary import trunc

_NO_BOUND = 2**31 - 128
"""For a bound that is not given, `paddle.clip` writes at least this, which is the largest int32 in float32."""


@lowers("cast")
def cast(onnx: Builder, x: Value, *, dtype: DType) -> Value:
    return onnx.cast(x, dtype)


@lowers("add")
def add(onnx: Builder, x: Value, y: Value) -> Value:
    return onnx.Add(*promoted(onnx, x, y))


@lowers("add_n")
def add_n(onnx: Builder, inputs: list[Value]) -> Value:
    return functools.reduce(onnx.Add, promoted(onnx, *inputs))


@lowers("subtract")
def subtract(onnx: Builder, x: Value, y: Value) -> Value:
    return onnx.Sub(*promoted(onnx, x, y))


@lowers("multiply")
def multiply(onnx: Builder, x: Value, y: Value) -> Value:
    x, y = promoted(onnx, x, y)
    return x & y if x.dtype is BOOL else x * y


@lowers("divide")
def divide(onnx: Builder, x: Value, y: Value) -> Value:
    dtype = declared(onnx).dtype
    return onnx.cast(x, dtype) / onnx.cast(y, dtype)


@lowers("trunc_divide")
def trunc_divide(onnx: Builder, x: Value, y: Value) -> Value:
    return trunc(onnx, onnx.Div(*promoted(onnx, x, y)))


def _truncated_remainder(onnx: Builder, x: Value, y: Value) -> tuple[Value, Value]:
    """The remainder with the sign of `x`, and where that is not the sign of `y`."""
    rest = onnx.Mod(x, y, fmod=1)
    return rest, rest * onnx.Sign(y) < 0


@lowers("floor_divide")
def floor_divide(onnx: Builder, x: Value, y: Value) -> Value:
    x, y = promoted(onnx, x, y)
    if x.dtype.is_float:
        # Floor(x / y) is one too large where the quotient rounds up to a whole number, as 1 / 0.1 does.
        a, b = widened(onnx, x), widened(onnx, y)
        rest, overshoots = _truncated_remainder(onnx, a, b)
        quotient = onnx.Floor((a - rest) / b + 0.5) - onnx.cast(overshoots, a.dtype)
        return onnx.cast(onnx.Where(onnx.Equal(b, 0), a / b, quotient), x.dtype)
    if is_never_negative(onnx, x) and is_never_negative(onnx, y):
        return x / y
    a, b = onnx.cast(x, INT64), onnx.cast(y, INT64)  # The multiple of `y` below `x` may not fit their type.
    return onnx.cast((a - onnx.Mod(a, b)) / b, x.dtype)


@lowers("remainder")
def remainder(onnx: Builder, x: Value, y: Value) -> Value:
    x, y = promoted(onnx, x, y)
    if not x.dtype.is_float:
        return onnx.Mod(x, y)
    rest, overshoots = _truncated_remainder(onnx, x, y)
    return onnx.Where(overshoots, rest + y, rest)


@lowers("elementwise_pow")
def elementwise_pow(onnx: Builder, x: Value, y: Value) -> Value:
    return onnx.Pow(*promoted(onnx, x, y))


@lowers("pow")
def power(onnx: Builder, x: Value, *, y: float) -> Value:
    return x if y == 1 else onnx.Pow(x, onnx.constant(y, x.dtype))


@lowers("scale")
def scale(onnx: Builder, x: Value, factor: Value, *, bias: float, bias_after_scale: bool) -> Value:
    """Both numbers are first converted to the type of `x`, so an integer scaled by 0.5 is zero."""
    factor, offset = onnx.scalar(factor, x.dtype), onnx.constant(bias, x.dtype)
    multiplied, added = (onnx.And, onnx.Or) if x.dtype is BOOL else (onnx.Mul, onnx.Add)
    steps = [(multiplied, factor, 1), (added, offset, 0)]
    for step, operand, neutral in steps if bias_after_scale else reversed(steps):
        x = x if operand.item == neutral else step(x, operand)
    return x


@lowers("clip")
def clip(onnx: Builder, x: Value, low: Value, high: Value) -> Value:
    is_open = any(bound.item is not None and abs(bound.item) >= _NO_BOUND for bound in (low, high))
    is_ordered = is_open or (low.item is not None and low.item <= 0 and is_never_negative(onnx, high))
    low, high = onnx.scalar(low, x.dtype), onnx.scalar(high, x.dtype)
    if x.size != 0:
        onnx.guard(is_ordered or low <= high, "got a minimum above its maximum")
    return onnx.Clip(x, low, high)


@lowers("maximum")
def maximum(onnx: Builder, x: Value, y: Value) -> Value:
    return onnx.Max(*promoted(onnx, x, y))


@lowers("minimum")
def minimum(onnx: Builder, x: Value, y: Value) -> Value:
    return onnx.Min(*promoted(onnx, x, y))


@lowers("fmax")
def fmax(onnx: Builder, x: Value, y: Value) -> Value:
    x, y = promoted(onnx, x, y)
    return onnx.Where((x > y) | onnx.IsNaN(y), x, y) if x.dtype.is_float else onnx.Max(x, y)


@lowers("fmin")
def fmin(onnx: Builder, x: Value, y: Value) -> Value:
    x, y = promoted(onnx, x, y)
    return onnx.Where((x < y) | onnx.IsNaN(y), x, y) if x.dtype.is_float else onnx.Min(x, y)


@lowers("lerp")
def lerp(onnx: Builder, x: Value, y: Value, weight: Value) -> Value:
    return x + onnx.cast(weight, x.dtype) * (y - x)


@lowers("heaviside")
def heaviside(onnx: Builder, x: Value, y: Value, *, higher_rank_first: bool = False) -> Value:
    x, y = promoted(onnx, y, x) if higher_rank_first and x.rank < y.rank else promoted(onnx, x, y)
    return onnx.Where(onnx.Equal(x, 0), y, onnx.cast(x > 0, x.dtype))


def _sign_of(onnx: Builder, x: Value) -> Value:
    """1 or -1. The reciprocal tells -0 from 0."""
    return onnx.Where(x + 1 / x < 0, onnx.constant(-1, x.dtype), 1)


@lowers("copysign")
def copysign(onnx: Builder, x: Value, y: Value) -> Value:
    x, y = promoted(onnx, x, y)
    return onnx.Abs(x) * onnx.cast(_sign_of(onnx, floating(onnx, y)), x.dtype)


def angle_of(onnx: Builder, y: Value, x: Value) -> Value:
    """C's atan2. Where both are zero or both infinite, the quotient would be NaN."""
    height, width = onnx.Abs(y), onnx.Abs(x)
    acute = onnx.Atan(onnx.Where(onnx.Equal(height, width), onnx.Sign(height), height / width))
    return onnx.Where(_sign_of(onnx, x) < 0, math.pi - acute, acute) * _sign_of(onnx, y)


@lowers("atan2")
def atan2(onnx: Builder, y: Value, x: Value) -> Value:
    dtype = declared(onnx).dtype
    return angle_of(onnx, onnx.cast(y, dtype), onnx.cast(x, dtype))
