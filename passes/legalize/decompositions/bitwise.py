"""Bitwise logic, by integer arithmetic in which no step overflows."""

from __future__ import annotations

import numpy as np

from p2o.dialects.core.dtypes import INT32, INT64
from p2o.passes.builder import Builder, Value
from p2o.passes.legalize.registry import decomposes


def _signed(onnx: Builder, x: Value) -> Value:
    """The same bits, in a type that every runtime computes with."""
    return onnx.cast(x, INT32 if x.dtype.bits < 32 or x.dtype is INT32 else INT64)


def _common_bits(onnx: Builder, x: Value, y: Value, width: int) -> Value:
    """x & y, for signed numbers whose bits from `width` on all copy the sign."""
    width = min(width, x.dtype.bits - 1)
    weights = onnx.constant(1 << np.arange(width, dtype=np.int64), x.dtype)

    def bits(number: Value) -> Value:
        sign = onnx.cast(number < 0, x.dtype)
        digits = onnx.Mod((number - sign * -(1 << width)) / weights, 2)
        return onnx.concat([digits, sign], -1)

    both = bits(onnx.unsqueeze(x, -1)) * bits(onnx.unsqueeze(y, -1))
    # Not ReduceSum, which ONNX Runtime computes in floating point.
    return onnx.squeeze(both @ onnx.unsqueeze(onnx.vector([weights, -(1 << width)], x.dtype), 1), -1)


@decomposes("BitwiseAnd")
def bitwise_and(onnx: Builder, x: Value, y: Value) -> Value:
    return onnx.cast(_common_bits(onnx, _signed(onnx, x), _signed(onnx, y), x.dtype.bits), x.dtype)


@decomposes("BitwiseOr")
def bitwise_or(onnx: Builder, x: Value, y: Value) -> Value:
    a, b = _signed(onnx, x), _signed(onnx, y)
    return onnx.cast(a - _common_bits(onnx, a, b, x.dtype.bits) + b, x.dtype)


@decomposes("BitwiseXor")
def bitwise_xor(onnx: Builder, x: Value, y: Value) -> Value:
    a, b = _signed(onnx, x), _signed(onnx, y)
    both = _common_bits(onnx, a, b, x.dtype.bits)
    return onnx.cast((a - both) + (b - both), x.dtype)


@decomposes("BitwiseNot")
def bitwise_not(onnx: Builder, x: Value) -> Value:
    return onnx.cast(-1 - _signed(onnx, x), x.dtype)
