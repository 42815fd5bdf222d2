"""Comparisons and choices. Each keeps NaN and infinity as the op itself would."""

from __future__ import annotations

import functools
from collections.abc import Callable

import numpy as np

from p2o.dialects.core.dtypes import BOOL, FLOAT32, FLOAT64, INT64
from p2o.passes.builder import Builder, Value
from p2o.passes.formulas.statistics import at_least_float32
from p2o.passes.legalize.magnitudes import HALF_WORD, halves
from p2o.passes.legalize.registry import decomposes
from p2o.support.diagnostics import Refusal


def _is_number(x: Value) -> Value:
    return (x > -1) | (x < 1)


def _and_ordered(condition: Value, a: Value, b: Value) -> Value:
    for x in (a, b):
        if x.dtype.is_float and (x.const is None or np.isnan(x.const).any()):
            condition = condition & ~x.builder.IsNaN(x)
    return condition


@decomposes("IsNaN")
def is_nan(onnx: Builder, x: Value) -> Value:
    return ~_is_number(x)


@decomposes("IsInf")
def is_inf(onnx: Builder, x: Value, *, detect_negative: int, detect_positive: int) -> Value:
    if not (detect_negative or detect_positive):
        return onnx.full(onnx.Shape(x), False, BOOL)
    x = at_least_float32(onnx, x)
    upright = onnx.Abs(x) if detect_negative and detect_positive else x if detect_positive else -x
    return upright > float(np.finfo(x.dtype.numpy).max)


@decomposes("Greater")
def greater(onnx: Builder, a: Value, b: Value) -> Value:
    """For int64, in opsets that compare only floats."""
    if a.dtype is not INT64:
        raise Refusal("compares")
    high, low = (onnx.cast(first - second, FLOAT64) for first, second in zip(halves(a), halves(b)))
    return high * HALF_WORD + low > 0


@decomposes("Less")
def less(onnx: Builder, a: Value, b: Value) -> Value:
    return b > a


@decomposes("GreaterOrEqual")
def greater_or_equal(onnx: Builder, a: Value, b: Value) -> Value:
    return _and_ordered(~(a < b), a, b)


@decomposes("LessOrEqual")
def less_or_equal(onnx: Builder, a: Value, b: Value) -> Value:
    return _and_ordered(~(a > b), a, b)


@decomposes("Equal")
def equal(onnx: Builder, a: Value, b: Value) -> Value:
    return ~onnx.Xor(a, b) if a.dtype is BOOL else _and_ordered(~((a < b) | (a > b)), a, b)


@decomposes("Not")
def logical_not(onnx: Builder, x: Value) -> Value:
    return onnx.cast(x, FLOAT32) < 0.5


@decomposes("Or")
def logical_or(onnx: Builder, a: Value, b: Value) -> Value:
    return ~(~a & ~b)


@decomposes("Xor")
def xor(onnx: Builder, a: Value, b: Value) -> Value:
    return (a | b) & ~(a & b)


@decomposes("Where")
def where(onnx: Builder, condition: Value, a: Value, b: Value) -> Value:
    if a.dtype is BOOL:
        return (condition & a) | (~condition & b)
    chosen = onnx.cast(condition, a.dtype)
    if a.dtype.is_float:  # Zero times NaN or infinity is NaN, but anything to the power of zero is one.
        return onnx.Pow(a, chosen) * onnx.Pow(b, 1 - chosen)
    return a * chosen + b * (1 - chosen)


def _extreme(onnx: Builder, beats: Callable[[Value, Value], Value], *operands: Value) -> Value:
    def better(a: Value, b: Value) -> Value:
        return onnx.Where(beats(a, b) | onnx.IsNaN(a) if a.dtype.is_float else beats(a, b), a, b)

    return functools.reduce(better, operands)


@decomposes("Max")
def maximum(onnx: Builder, *operands: Value) -> Value:
    return _extreme(onnx, onnx.Greater, *operands)


@decomposes("Min")
def minimum(onnx: Builder, *operands: Value) -> Value:
    return _extreme(onnx, onnx.Less, *operands)


@decomposes("Clip")
def clip(onnx: Builder, x: Value, low: Value | None = None, high: Value | None = None) -> Value:
    x = x if low is None else onnx.Max(x, low)
    return x if high is None else onnx.Min(x, high)


@decomposes("Sign")
def sign(onnx: Builder, x: Value) -> Value:
    return onnx.Where(x > 0, onnx.scalar(1, x.dtype), x if x.dtype.is_unsigned else onnx.Where(x < 0, -1, x))
