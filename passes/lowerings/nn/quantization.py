"""Quantisation. Paddle keeps the levels in floats, and its scale is the value of the highest level.

The `_linear` ops become QuantizeLinear and DequantizeLinear. The `fake_` ops, which as a rule round ties away from zero
where QuantizeLinear rounds them to even, do their rounding in floats. Weights are stored in bytes either way.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from p2o.dialects.core.dtypes import FLOAT32, INT8, UINT8, DType
from p2o.dialects.weights.evaluation import load
from p2o.passes.builder import Builder, Value
from p2o.passes.conversion.registry import lowers
from p2o.passes.formulas.axes import along
from p2o.support.diagnostics import Refusal

_TIES_TO_EVEN = 0
_ZERO_POINTS = {INT8: 0, UINT8: 128}
_JUST_BELOW_HALF = float(np.nextafter(np.float32(0.5), np.float32(0)))
_FLOAT8_FORMATS = {448: (3, -6), 57344: (2, -14)}
"""By the highest level: the bits of the fraction, and the lowest exponent."""


class _Range(NamedTuple):
    """A scale, and the running sums that it was averaged from. These are the last results of the fake ops."""

    scale: Value
    state: Value | None = None
    accum: Value | None = None


def _highest(bit_length: int) -> int:
    if not 2 <= bit_length <= 24:
        raise Refusal(f"has the bit length {bit_length}, which is not from 2 to 24")
    return (1 << bit_length - 1) - 1


def _spread(onnx: Builder, scale: Value, axis: int, x: Value) -> Value:
    """One scale for the tensor if the axis is negative, else one for each channel."""
    return onnx.scalar(scale) if axis < 0 else along(onnx, scale, axis, x)


def _nonzero(onnx: Builder, scale: Value) -> Value:
    return scale + (1 - onnx.cast(scale > 1e-30, scale.dtype)) * 1e-6


def _between(onnx: Builder, x: Value, low: Value | float, high: Value | float) -> Value:
    is_scalar = not isinstance(high, Value) or high.rank == 0
    return onnx.Clip(x, low, high) if is_scalar else onnx.Min(onnx.Max(x, low), high)


def _levels(onnx: Builder, x: Value, scale: Value, highest: int, round_type: int) -> Value:
    """In the order of Paddle's operations, since the last bit can decide the level."""
    gain = 1 / _nonzero(onnx, scale) * highest
    if round_type != _TIES_TO_EVEN:
        y = _between(onnx, x, -scale, scale) * gain
        return onnx.Sign(y) * onnx.Floor(onnx.Abs(y) + _JUST_BELOW_HALF)
    if highest not in _FLOAT8_FORMATS:
        return _between(onnx, onnx.Round(x * gain), -highest - 1, highest)
    fraction_bits, lowest_exponent = _FLOAT8_FORMATS[highest]
    y = _between(onnx, x * gain, -highest, highest)
    exponent = onnx.Max(onnx.Floor(onnx.Log(onnx.Abs(y)) / math.log(2)), lowest_exponent)
    spacing = onnx.Pow(onnx.scalar(2, y.dtype), exponent - fraction_bits)
    return onnx.Round(y / spacing) * spacing


def _abs_max(onnx: Builder, x: Value, axis: int = -1) -> Value:
    axes = [other for other in range(x.rank) if other != axis]
    largest = onnx.ReduceMax(onnx.Abs(x), axes, keepdims=0) if axes else onnx.Abs(x)
    # A weight's scale is computed now, or the recipe for its levels would grow too long to fold.
    return onnx.vector(largest if largest.const is None else onnx.constant(largest.const), x.dtype)


def _moving_range(onnx: Builder, x: Value, accum: Value | None, state: Value | None, rate: float) -> _Range:
    if accum is None or state is None:
        raise Refusal("is in training mode without its running sums; save the model after calling eval()")
    state, accum = state * rate + 1, accum * rate + _abs_max(onnx, x)
    return _Range(accum / state, state, accum)


def _operands(onnx: Builder, scale: Value, axis: int, highest: int, dtype: DType) -> tuple[Value, Value]:
    """ONNX's scale, which is the step between levels, and its zero point."""
    step, zero = (onnx.scalar(scale) if axis < 0 else onnx.vector(scale, FLOAT32)) / highest, _ZERO_POINTS[dtype]
    return step, onnx.full(step.shape, zero, dtype) if step.rank else onnx.scalar(zero, dtype)


def _as_bytes(onnx: Builder, levels: Value) -> Value | None:
    """None unless the levels are known to be whole numbers that fit."""
    if levels.tensor is None:
        source = cast[0] if (cast := levels.made_by("Cast")) else levels
        return source if source.dtype is INT8 else None
    array = load(levels.tensor)
    if not np.array_equal(array, INT8.cast(array)):
        return None
    signed = onnx.cast(levels, INT8)
    return onnx.cast(signed, UINT8) + _ZERO_POINTS[UINT8] if onnx.target.prefers("unsigned_weights") else signed


def _dequantize(onnx: Builder, x: Value, scale: Value, axis: int, highest: int) -> Value:
    if scale.dtype is FLOAT32 and (levels := _as_bytes(onnx, x)) is not None:
        operands = _operands(onnx, scale, axis, highest, levels.dtype)
        return onnx.DequantizeLinear(levels, *operands, axis=None if axis < 0 else axis)
    return onnx.cast(x, scale.dtype) * _spread(onnx, scale, axis, x) / highest


def _fake(onnx: Builder, x: Value, scale: Value, bit_length: int, round_type: int, axis: int = -1) -> Value:
    """The ops that have `dequantize` in their names go back from levels to values."""
    highest = _highest(bit_length)
    levels = _levels(onnx, x, _spread(onnx, scale, axis, x), highest, round_type)
    return _dequantize(onnx, levels, scale, axis, highest) if "dequantize" in onnx.source.name else levels


@lowers("fake_quantize_abs_max", "fake_quantize_dequantize_abs_max")
@lowers("fake_channel_wise_quantize_abs_max", "fake_channel_wise_quantize_dequantize_abs_max")
def fake_quantize_abs_max(
    onnx: Builder, x: Value, *, bit_length: int, round_type: int, quant_axis: int = -1, is_test: bool = False
) -> tuple[Value, Value]:
    if is_test:
        raise Refusal("has is_test set, so Paddle reads a scale that nothing has written; export it without is_test")
    scale = _abs_max(onnx, x, quant_axis)
    return _fake(onnx, x, scale, bit_length, round_type, quant_axis), scale


@lowers("fake_quantize_moving_average_abs_max", "fake_quantize_dequantize_moving_average_abs_max")
def fake_quantize_moving_average(
    onnx: Builder,
    x: Value,
    scale: Value,
    accum: Value | None = None,
    state: Value | None = None,
    *,
    moving_rate: float,
    bit_length: int,
    is_test: bool,
    round_type: int,
) -> tuple[Value | None, ...]:
    seen = _Range(scale, state, accum) if is_test else _moving_range(onnx, x, accum, state, moving_rate)
    return _fake(onnx, x, seen.scale, bit_length, round_type), *seen


@lowers("fake_quantize_range_abs_max", ignores=["window_size"], limits="not in training mode")
def fake_quantize_range(
    onnx: Builder, x: Value, scale: Value, step: Value | None = None, *, bit_length: int, is_test: bool, round_type: int
) -> tuple[Value, Value]:
    if not is_test:
        raise Refusal("is in training mode, where it remembers earlier runs; save the model after calling eval()")
    return _fake(onnx, x, scale, bit_length, round_type), scale


@lowers("moving_average_abs_max_scale")
def moving_average_abs_max_scale(
    onnx: Builder,
    x: Value,
    accum: Value | None = None,
    state: Value | None = None,
    *,
    moving_rate: float,
    is_test: bool,
) -> tuple[Value | None, ...]:
    return (x, None, state, accum) if is_test else (x, *_moving_range(onnx, x, accum, state, moving_rate))


@lowers("fake_dequantize_max_abs", "dequantize_abs_max")
def fake_dequantize_max_abs(onnx: Builder, x: Value, scale: Value, *, max_range: float) -> Value:
    return onnx.cast(x, scale.dtype) * onnx.scalar(scale) / max_range


@lowers("fake_channel_wise_dequantize_max_abs")
def fake_channel_wise_dequantize(
    onnx: Builder, x: Value, scales: list[Value], *, quant_bits: tuple[int, ...], quant_axis: int, x_num_col_dims: int
) -> Value:
    """A second scale is that of the input of the layer whose result `x` is."""
    y = x * along(onnx, scales[0], quant_axis if len(scales) == 1 else x_num_col_dims, x)
    for scale in scales[1:]:
        y = y * onnx.scalar(scale)
    return y / math.prod(map(_highest, quant_bits[: len(scales)]))


def _check_scale(scale: Value, axis: int) -> None:
    if scale.rank > 1 and (axis < 0 or scale.size not in scale.shape) and scale.size != 1:
        raise Refusal("has a scale for each group, which Paddle's kernel misreads; quantise per tensor or per channel")


# Paddle's kernels read neither the zero point nor these attributes.
@lowers("quantize_linear", ignores=["bit_length", "qmin"], limits="per tensor or per channel")
def quantize_linear(
    onnx: Builder,
    x: Value,
    scale: Value,
    zero_point: Value | None = None,
    accum: Value | None = None,
    state: Value | None = None,
    *,
    quant_axis: int,
    qmax: int,
    round_type: int,
    is_test: bool,
    only_observer: bool,
) -> tuple[Value | None, ...]:
    _check_scale(scale, quant_axis)
    if not is_test and quant_axis < 0:
        scale, state, accum = _moving_range(onnx, x, accum, state, 0.9)
    elif not is_test:
        scale = _abs_max(onnx, x, quant_axis)
    if only_observer:
        return x, state, accum, scale
    spread = _spread(onnx, scale, quant_axis, x)
    if round_type != _TIES_TO_EVEN or qmax > 127 or x.dtype is not FLOAT32 or x.tensor is not None:
        return _levels(onnx, x, onnx.cast(spread, x.dtype), qmax, round_type), state, accum, scale
    if qmax < 127:
        reach = _nonzero(onnx, spread)
        x = _between(onnx, x, reach * (-1 - 1 / qmax), reach)
    operands = _operands(onnx, _nonzero(onnx, scale), quant_axis, qmax, INT8)
    levels = onnx.QuantizeLinear(x, *operands, axis=None if quant_axis < 0 else quant_axis)
    return onnx.cast(levels, FLOAT32), state, accum, scale


@lowers(
    "dequantize_linear", ignores=["bit_length", "qmin", "round_type", "is_test"], limits="per tensor or per channel"
)
def dequantize_linear(
    onnx: Builder,
    x: Value,
    scale: Value,
    zero_point: Value | None = None,
    accum: Value | None = None,
    state: Value | None = None,
    *,
    quant_axis: int,
    qmax: int,
    only_observer: bool,
) -> tuple[Value | None, ...]:
    _check_scale(scale, quant_axis)
    return x if only_observer else _dequantize(onnx, x, scale, quant_axis, qmax), state, accum, scale
