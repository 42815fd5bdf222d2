"""Arithmetic, and the functions that ONNX Runtime has only in float32."""

from __future__ import annotations

import functools
import math
from typing import Any

from p2o.dialects.core.dtypes import FLOAT32, FLOAT64, INT64
from p2o.passes.builder import Builder, Value
from p2o.passes.formulas.statistics import at_least_float32
from p2o.passes.legalize.registry import decomposes
from p2o.support.diagnostics import Refusal

_MOST_FACTORS = 8


@decomposes("Identity")
def identity(onnx: Builder, x: Value) -> Value:
    return x


@decomposes("CastLike")
def cast_like(onnx: Builder, x: Value, model: Value, **attrs: Any) -> Value:
    return onnx.Cast(x, to=model.dtype, **attrs)


@decomposes("Neg")
def negate(onnx: Builder, x: Value) -> Value:
    return x * -1


@decomposes("Abs")
def absolute(onnx: Builder, x: Value) -> Value:
    return x if x.dtype.is_unsigned else onnx.Max(x, -x)


@decomposes("Ceil")
def ceil(onnx: Builder, x: Value) -> Value:
    return -onnx.Floor(-x)


@decomposes("Reciprocal")
def reciprocal(onnx: Builder, x: Value) -> Value:
    return 1 / x


@decomposes("Sum")
def total(onnx: Builder, *operands: Value) -> Value:
    return functools.reduce(onnx.Add, operands)


@decomposes("Mean")
def mean(onnx: Builder, *operands: Value) -> Value:
    return total(onnx, *operands) / len(operands)


@decomposes("Round")
def round_to_even(onnx: Builder, x: Value) -> Value:
    below = onnx.Floor(x)
    rest, is_odd = x - below, below > onnx.Floor(below * 0.5) * 2
    return below + onnx.cast((rest > 0.5) | (is_odd & ~(rest < 0.5)), x.dtype)


@decomposes("Mod")
def mod(onnx: Builder, a: Value, b: Value, *, fmod: int) -> Value:
    if a.dtype.is_float:
        raise Refusal("would round the quotient")
    rest = a - a / b * b
    if fmod or a.dtype.is_unsigned:
        return rest
    return rest + b * onnx.cast(((rest < 0) & (b > 0)) | ((rest > 0) & (b < 0)), a.dtype)


@decomposes("Pow")
def power(onnx: Builder, x: Value, exponent: Value) -> Value:
    """By squaring. Other powers of integers are taken in float64, as the kernels of ONNX Runtime and of Paddle do."""
    count = exponent.item if exponent.dims is not None and exponent.rank <= len(x.dims or ()) else None
    if x.dtype.is_float:
        if count is None or count not in range(-_MOST_FACTORS, _MOST_FACTORS + 1) or count == 0:
            raise Refusal("has a formula only for small whole exponents")
        return _by_squaring(x, int(count)) if count > 0 else 1 / _by_squaring(x, -int(count))
    if not isinstance(count, int) or count < 1:
        return onnx.cast(onnx.Pow(onnx.cast(x, FLOAT64), onnx.cast(exponent, FLOAT64)), x.dtype)
    return _by_squaring(x, count)


def _by_squaring(x: Value, count: int) -> Value:
    result = x
    for bit in f"{count:b}"[1:]:
        result = result * result * x if bit == "1" else result * result
    return result


@decomposes("Log1p")
def log1p(onnx: Builder, x: Value) -> Value:
    """The second factor makes up for what rounding 1 + x has lost."""
    y = at_least_float32(onnx, x)
    rounded = y + 1
    exact = onnx.Where(onnx.Equal(rounded, 1), y, onnx.Log(rounded) * (y / (rounded - 1)))
    return onnx.cast(onnx.Where(y > 1, onnx.Log(rounded), exact), x.dtype)


@decomposes("Expm1")
def expm1(onnx: Builder, x: Value) -> Value:
    y = at_least_float32(onnx, x)
    power = onnx.Exp(y)
    exact = onnx.Where(onnx.Equal(power, 1), y, (power - 1) * (y / onnx.Log(power)))
    return onnx.cast(onnx.Where(onnx.Abs(y) > 0.5, power - 1, exact), x.dtype)


@decomposes("Tan")
def tan(onnx: Builder, x: Value) -> Value:
    return onnx.Sin(x) / onnx.Cos(x)


@decomposes("Cosh")
def cosh(onnx: Builder, x: Value) -> Value:
    root = onnx.Exp(onnx.Abs(x) * 0.5)  # Its square overflows only when the result does.
    return root * 0.5 * root + 0.5 / root / root


@decomposes("Sinh")
def sinh(onnx: Builder, x: Value) -> Value:
    return onnx.Tanh(x) * onnx.Cosh(x)


def _log_of_hypotenuse(onnx: Builder, x: Value, near: Value) -> Value:
    """asinh or acosh: `near`, or log(2x) where x squared may overflow."""
    return onnx.Where(x > 1e9, onnx.Log(x) + math.log(2), near)


@decomposes("Asinh")
def asinh(onnx: Builder, x: Value) -> Value:
    y = onnx.Abs(at_least_float32(onnx, x))
    near = onnx.Log1p(y + y * y / (onnx.Sqrt(y * y + 1) + 1))
    return onnx.cast(_log_of_hypotenuse(onnx, y, near), x.dtype) * onnx.Sign(x)


@decomposes("Acosh")
def acosh(onnx: Builder, x: Value) -> Value:
    y = at_least_float32(onnx, x)
    near = onnx.Log1p(y - 1 + onnx.Sqrt(y - 1) * onnx.Sqrt(y + 1))
    return onnx.cast(_log_of_hypotenuse(onnx, y, near), x.dtype)


@decomposes("Atanh")
def atanh(onnx: Builder, x: Value) -> Value:
    return (onnx.Log1p(x) - onnx.Log1p(-x)) * 0.5


def _only_float64(x: Value) -> None:
    if x.dtype is not FLOAT64:
        raise Refusal("has a formula only for float64")


@decomposes("Atan")
def atan(onnx: Builder, x: Value) -> Value:
    """What float32's answer misses is so small an angle that it equals its tangent."""
    _only_float64(x)
    x = onnx.Clip(x, -1e300, 1e300)
    guess = onnx.cast(onnx.Atan(onnx.cast(x, FLOAT32)), FLOAT64)
    sine, cosine = onnx.Sin(guess), onnx.Cos(guess)
    return guess + (x * cosine - sine) / (cosine + x * sine)


@decomposes("Asin")
def asin(onnx: Builder, x: Value) -> Value:
    return onnx.Atan(x / onnx.Sqrt((1 - x) * (1 + x)))


@decomposes("Acos")
def acos(onnx: Builder, x: Value) -> Value:
    return onnx.Atan(onnx.Sqrt((1 - x) / (1 + x))) * 2


_ERF_STEPS = 32
"""Entries of the table for each unit. Beyond 6, erf is 1 to the last bit."""
_ERF_TERMS = 8


@decomposes("Erf")
def erf(onnx: Builder, x: Value) -> Value:
    """Taylor's series around the nearest entry of a table, to the precision of float64."""
    _only_float64(x)
    y = onnx.Min(onnx.Abs(x), 6)
    row = onnx.Floor(onnx.Where(y > 0, y, 0) * _ERF_STEPS + 0.5)
    offset, index = y - row / _ERF_STEPS, onnx.cast(row, INT64)
    columns = zip(*(_erf_coefficients(step / _ERF_STEPS) for step in range(6 * _ERF_STEPS + 1)))
    terms = [onnx.Gather(onnx.constant(column, FLOAT64), index) for column in columns]
    return functools.reduce(lambda higher, term: higher * offset + term, terms[::-1]) * onnx.Sign(x)


def _erf_coefficients(x: float) -> list[float]:
    terms = [math.erf(x), 2 / math.sqrt(math.pi) * math.exp(-x * x)]
    for n in range(_ERF_TERMS - 2):  # From erf'' = -2x erf'.
        terms.append(-2 * (x * (n + 1) * terms[-1] + n * terms[-2]) / ((n + 1) * (n + 2)))
    return terms
