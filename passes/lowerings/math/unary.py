"""Elementwise functions of one operand."""

from __future__ import annotations

import math

from p2o.dialects.core.dtypes import BOOL
from p2o.passes.builder import Builder, Value
from p2o.passes.conversion.registry import lowers
from p2o.passes.formulas.rounding import round_half_away
from p2o.passes.lowerings._promotion import floating, widened


def _lower_to_namesake(name: str) -> None:
    @lowers(name)
    def function(onnx: Builder, x: Value) -> Value:
        return onnx.emit(name.capitalize(), floating(onnx, x))[0]


for _name in ("sin", "cos", "tan", "sinh", "cosh", "tanh"):
    _lower_to_namesake(_name)
    _lower_to_namesake(f"a{_name}")
for _name in ("erf", "exp", "expm1", "log", "log1p", "reciprocal", "sigmoid", "softsign", "sqrt"):
    _lower_to_namesake(_name)


@lowers("abs")
def absolute(onnx: Builder, x: Value) -> Value:
    return onnx.Abs(x)


@lowers("sign")
def sign(onnx: Builder, x: Value) -> Value:
    return onnx.Sign(x)


@lowers("square")
def square(onnx: Builder, x: Value) -> Value:
    return x * x


@lowers("rsqrt")
def rsqrt(onnx: Builder, x: Value) -> Value:
    return onnx.Reciprocal(onnx.Sqrt(floating(onnx, x)))


def _logarithm(onnx: Builder, x: Value, base: int) -> Value:
    """Exact for the powers of the base, since models take the floor of it."""
    x = floating(onnx, x)
    wide = widened(onnx, x)
    quotient = onnx.Log(wide) / math.log(base)
    whole = onnx.Floor(quotient + 0.5)
    return onnx.cast(
        onnx.Where(onnx.Equal(onnx.Pow(onnx.constant(base, wide.dtype), whole), wide), whole, quotient), x.dtype
    )


@lowers("log2")
def log2(onnx: Builder, x: Value) -> Value:
    return _logarithm(onnx, x, 2)


@lowers("log10")
def log10(onnx: Builder, x: Value) -> Value:
    return _logarithm(onnx, x, 10)


@lowers("logit")
def logit(onnx: Builder, x: Value, *, eps: float) -> Value:
    x = onnx.Clip(x, eps, 1 - eps) if eps else x
    return onnx.Log(x / (1 - x))


@lowers("floor")
def floor(onnx: Builder, x: Value) -> Value:
    return onnx.Floor(x) if x.dtype.is_float else x


@lowers("ceil")
def ceil(onnx: Builder, x: Value) -> Value:
    return onnx.Ceil(x) if x.dtype.is_float else x


@lowers("trunc")
def trunc(onnx: Builder, x: Value) -> Value:
    return onnx.Floor(onnx.Abs(x)) * onnx.Sign(x) if x.dtype.is_float else x


@lowers("round", "rint")
def round_(onnx: Builder, x: Value, *, decimals: int = 0, ties: str = "even") -> Value:
    def whole(number: Value) -> Value:
        return round_half_away(onnx, number) if ties == "away" else onnx.Round(number)

    if not x.dtype.is_float:
        return x
    if decimals == 0:
        return whole(x)
    wide, unit = widened(onnx, x), 10.0 ** abs(decimals)
    return onnx.cast(whole(wide * unit) / unit if decimals > 0 else whole(wide / unit) * unit, x.dtype)


@lowers("isnan")
def isnan(onnx: Builder, x: Value) -> Value:
    return onnx.IsNaN(x) if x.dtype.is_float else onnx.full(onnx.Shape(x), False, BOOL)


@lowers("isinf")
def isinf(onnx: Builder, x: Value) -> Value:
    return onnx.IsInf(x) if x.dtype.is_float else onnx.full(onnx.Shape(x), False, BOOL)


@lowers("isfinite")
def isfinite(onnx: Builder, x: Value) -> Value:
    return onnx.Abs(x) < math.inf if x.dtype.is_float else onnx.full(onnx.Shape(x), True, BOOL)
