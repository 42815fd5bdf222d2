"""Workarounds for arithmetic whose last bits a runtime gets wrong, where they matter."""

from __future__ import annotations

import functools

from p2o.dialects.core.dtypes import FLOAT32
from p2o.passes.builder import Builder, Node, Value
from p2o.passes.formulas.rounding import barrier, less_product
from p2o.passes.legalize.registry import without
from p2o.passes.rewriting.rewriter import Replacement

_LOW_BITS = 1 << 12
_LARGEST_QUOTIENT = 1 << 22


@without("truncated", on=["Div"])
def corrected_quotient(onnx: Builder, node: Node) -> Replacement:
    """Many runtimes multiply by the reciprocal. One step from the exact remainder gives the rounded quotient."""
    a, b = node.operands
    if a.dtype is not FLOAT32:
        return None
    inverse = onnx.Reciprocal(b)
    quotient = a * inverse
    step = less_product(onnx, a, quotient, b) * inverse
    if not onnx.target.has("Where"):
        return quotient + step
    return onnx.Where(onnx.Abs(step) < onnx.Abs(quotient), quotient + step, quotient)  # It is NaN after an overflow.


@without("float32", on=["Mod"])
def exact_remainder(onnx: Builder, node: Node) -> Value:
    """C's fmod, where runtimes subtract a rounded product. The quotient may be off by one, which the rest shows."""
    dividend, divisor = map(onnx.Abs, node.operands)
    quotient = onnx.Floor(dividend * onnx.Reciprocal(divisor))
    onnx.guard(~((quotient > _LARGEST_QUOTIENT) & (divisor > 0)), "got a quotient too large for an exact remainder")
    rest = less_product(onnx, dividend, quotient, divisor)
    rest = onnx.Where(rest < 0, rest + divisor, onnx.Where(rest < divisor, rest, rest - divisor))
    return onnx.guarded([rest * onnx.Sign(node[0])])[0]


@without("inverted", on=["Sqrt"])
def root_with_signed_zero(onnx: Builder, node: Node) -> Value:
    x = node[0]
    return onnx.Abs(onnx.Sqrt(x)) * onnx.Where(onnx.Equal(x, 0), onnx.Sign(onnx.Reciprocal(x)), 1)


@without("long", on=["Mul"])
def corrected_product(onnx: Builder, node: Node) -> Value:
    """A product that went through float32 is off by far less than 2048, and the factors' low bits give its own."""
    a, b = node.operands
    product = a * b
    low = onnx.Mod(a, _LOW_BITS) * onnx.Mod(b, _LOW_BITS)
    return product + (onnx.Mod(low - onnx.Mod(product, _LOW_BITS) + _LOW_BITS // 2, _LOW_BITS) - _LOW_BITS // 2)


@without("long", on=["Div"])
def corrected_integer_quotient(onnx: Builder, node: Node) -> Value:
    """After a quotient that went through float32, the remainder is small enough to be divided exactly."""
    a, b = node.operands
    quotient = a / b
    # OpenVINO would fuse the ops on both sides with the Div, and take them through float32 too.
    quotient = quotient + barrier(onnx, barrier(onnx, a - quotient * b) / b)
    rest = a - quotient * b
    is_too_far = ((rest < 0) & (a > 0)) | ((rest > 0) & (a < 0))
    return quotient - onnx.cast(is_too_far, a.dtype) * onnx.Sign(a) * onnx.Sign(b)


@without("long", on=["Max", "Min"])
def by_comparison(onnx: Builder, node: Node) -> Value:
    return functools.reduce(lambda a, b: onnx.Where(a < b, *((b, a) if node.name == "Max" else (a, b))), node.operands)
