"""Brings the operands of an op to the element type that Paddle computes in."""

from __future__ import annotations

from p2o.dialects.core.dtypes import FLOAT32, INT32, DType
from p2o.passes.builder import Builder, Value


def common_dtype(*values: Value) -> DType:
    """The widest type of the most general kind."""
    return max((value.dtype for value in values), key=lambda dtype: (dtype.is_float, dtype.is_integer, dtype.bits))


def promoted(onnx: Builder, *values: Value) -> list[Value]:
    dtype = common_dtype(*values)
    return [onnx.cast(value, dtype) for value in values]


def floating(onnx: Builder, x: Value) -> Value:
    """A function of the real numbers takes integers as float32."""
    return x if x.dtype.is_float else onnx.cast(x, FLOAT32)


def widened(onnx: Builder, x: Value) -> Value:
    """In 32 bits or more, for a formula whose steps would overflow or round too much in a narrower type."""
    return x if x.dtype.bits >= 32 else onnx.cast(x, FLOAT32 if x.dtype.is_float else INT32)
