"""Comparisons, selection, and logic on truth values and on bits."""

from __future__ import annotations

import numpy as np

from p2o.dialects.core.dtypes import BOOL, FLOAT16, FLOAT64, INT64
from p2o.passes.builder import Builder, Value
from p2o.passes.conversion.registry import lowers
from p2o.passes.formulas.axes import flat
from p2o.passes.lowerings._promotion import promoted, widened
from p2o.passes.lowerings.math.reductions import all_true

_TOLERANCE = 1e-15
"""Paddle takes floats that are closer than this for equal."""


def _lower_comparison(name: str, op: str) -> None:
    @lowers(name)
    def compare(onnx: Builder, x: Value, y: Value) -> Value:
        return onnx.emit(op, *promoted(onnx, x, y))[0]


def _lower_connective(name: str) -> None:
    op = name.capitalize()

    @lowers(f"logical_{name}")
    def logical(onnx: Builder, *operands: Value) -> Value:
        return onnx.emit(op, *[onnx.cast(x, BOOL) for x in operands])[0]

    @lowers(f"bitwise_{name}")
    def bitwise(onnx: Builder, *operands: Value) -> Value:
        alike = promoted(onnx, *operands)
        return onnx.emit(op if alike[0].dtype is BOOL else f"Bitwise{op}", *alike)[0]


_lower_comparison("less_than", "Less")
_lower_comparison("less_equal", "LessOrEqual")
_lower_comparison("greater_than", "Greater")
_lower_comparison("greater_equal", "GreaterOrEqual")
for _name in ("and", "or", "xor", "not"):
    _lower_connective(_name)


def _is_coarse(x: Value, tolerance: float) -> bool:
    """Whether it is a constant, each of whose numbers is further than `tolerance` from the next of its type."""
    return x.const is not None and bool((np.abs(x.const) * float(np.finfo(x.const.dtype).eps) > 4 * tolerance).all())


def _is_whole(x: Value) -> bool:
    if x.const is not None:
        return bool((x.const == np.floor(x.const)).all())
    cast = x.made_by("Cast")
    return x.made_by("Ceil", "Floor", "Round", "Sign") is not None or (cast is not None and not cast[0].dtype.is_float)


@lowers("equal")
def equal(onnx: Builder, x: Value, y: Value, *, tolerance: float = _TOLERANCE) -> Value:
    x, y = promoted(onnx, x, y)
    if not x.dtype.is_float or x.dtype is FLOAT16 or (_is_whole(x) and _is_whole(y)):
        return onnx.Equal(x, y)
    x, y = widened(onnx, x), widened(onnx, y)
    if _is_coarse(x, tolerance) or _is_coarse(y, tolerance):
        return onnx.Equal(x, y)
    # Not `< tolerance`, which would hold for nothing once --fp16 has rounded the tolerance to zero.
    is_near = onnx.Abs(x - y) <= float(np.nextafter(x.dtype.cast(tolerance), x.dtype.cast(0)))
    is_finite = any(side.const is not None and np.isfinite(side.const).all() for side in (x, y))
    return is_near if is_finite else is_near | onnx.Equal(x, y)


@lowers("not_equal")
def not_equal(onnx: Builder, x: Value, y: Value, *, tolerance: float = _TOLERANCE) -> Value:
    return ~equal(onnx, x, y, tolerance=tolerance)


@lowers("where")
def where(onnx: Builder, condition: Value, x: Value, y: Value) -> Value:
    return onnx.Where(onnx.cast(condition, BOOL), *promoted(onnx, x, y))


@lowers("equal_all")
def equal_all(onnx: Builder, x: Value, y: Value, *, tolerance: float = _TOLERANCE) -> Value:
    """Tensors of different shapes are unequal, and are cut to one length so that comparing them doesn't fail."""
    if x.rank != y.rank:
        return onnx.constant(False)
    if x.shape == y.shape:
        return all_true(onnx, equal(onnx, x, y, tolerance=tolerance))
    first, second = onnx.slice(flat(onnx, x), 0, 0, y.size), onnx.slice(flat(onnx, y), 0, 0, x.size)
    has_same_shape = all_true(onnx, onnx.Equal(onnx.Shape(x), onnx.Shape(y)))
    return has_same_shape & all_true(onnx, equal(onnx, first, second, tolerance=tolerance))


@lowers("isclose")
def isclose(onnx: Builder, x: Value, y: Value, rtol: Value, atol: Value, *, equal_nan: bool) -> Value:
    x, y = (widened(onnx, value) if value.dtype.is_float else onnx.cast(value, FLOAT64) for value in (x, y))
    tolerance = onnx.Abs(y) * onnx.scalar(rtol, y.dtype) + onnx.scalar(atol, y.dtype)
    close = onnx.Equal(x, y) | (onnx.Abs(x - y) <= tolerance)
    return close | (onnx.IsNaN(x) & onnx.IsNaN(y)) if equal_nan else close


@lowers("allclose")
def allclose(onnx: Builder, x: Value, y: Value, rtol: Value, atol: Value, *, equal_nan: bool) -> Value:
    return all_true(onnx, isclose(onnx, x, y, rtol, atol, equal_nan=equal_nan))


def _power_of_two(onnx: Builder, exponent: Value, limit: int) -> Value:
    """As int64, and 0 unless 0 <= exponent < limit. A table, because runtimes compute Pow in floating point."""
    powers = np.append(1 << np.arange(limit, dtype=np.int64), 0)
    return onnx.Gather(powers, onnx.Where((exponent > -1) & (exponent < limit), exponent, limit))


@lowers("bitwise_left_shift", ignores=["is_arithmetic"])
def left_shift(onnx: Builder, x: Value, y: Value) -> Value:
    return onnx.cast(onnx.cast(x, INT64) * _power_of_two(onnx, onnx.cast(y, INT64), x.dtype.bits), x.dtype)


@lowers("bitwise_right_shift")
def right_shift(onnx: Builder, x: Value, y: Value, *, is_arithmetic: bool) -> Value:
    """ONNX's BitShift has no signed types before opset 28, and leaves long shifts undefined."""
    number, places, bits = onnx.cast(x, INT64), onnx.cast(y, INT64), x.dtype.bits
    power, sign = _power_of_two(onnx, places, min(bits, 63)), -onnx.cast(number < 0, INT64)
    divisor = onnx.Max(power, 1)
    shifted = onnx.Where(power > 0, (number - onnx.Mod(number, divisor)) / divisor, sign)
    if not is_arithmetic:  # Clears the copies of the sign bit.
        shifted -= sign * _power_of_two(onnx, bits - places, bits)
        shifted = onnx.Where((places > -1) & (places < bits), shifted, 0)
    return onnx.cast(shifted, x.dtype)
