"""Ops that find, tell apart and count values."""

from __future__ import annotations

import math

from p2o.dialects.core.dtypes import FLOAT32, FLOAT64, INT32, INT64, DType
from p2o.passes.builder import Builder, Value
from p2o.passes.builder.control_flow import Trip
from p2o.passes.conversion.registry import lowers
from p2o.passes.formulas.axes import flat
from p2o.passes.lowerings._checks import may_hold_nan, not_negative
from p2o.passes.lowerings._promotion import promoted
from p2o.passes.lowerings.math.reductions import any_true
from p2o.passes.lowerings.tensor.scattering import scatter_along

_LONGEST_SCANNED = 32
"""Up to this length, comparing with every element beats a binary search."""


@lowers("unique", ignores=["return_index", "return_inverse", "return_counts"])
def unique(
    onnx: Builder, x: Value, *, axis: tuple[int, ...], dtype: DType, is_sorted: bool, orders_nan: bool = True
) -> tuple[Value, ...]:
    takes_slices = bool(axis) and x.rank > 1
    if may_hold_nan(x) and (takes_slices or not orders_nan):
        onnx.guard(~onnx.IsNaN(x), "got NaN, which has no place in its order")
    if takes_slices:
        values, *indices = onnx.emit("Unique", x, axis=axis[0], sorted=is_sorted, outputs=4)
    elif may_hold_nan(x) and orders_nan:
        values, *indices = _unique_with_nans(onnx, flat(onnx, x), is_sorted)
    else:
        values, *indices = onnx.emit("Unique", x if x.rank else flat(onnx, x), sorted=is_sorted, outputs=4)
    return values, *(onnx.cast(index, dtype) for index in indices)


def _unique_with_nans(onnx: Builder, x: Value, is_sorted: bool) -> list[Value]:
    """Every NaN is a value of its own, after the numbers. Paddle gives each the index 0 and the count 0."""
    is_nan, places = onnx.IsNaN(x), onnx.arange(x.shape[0])
    of_numbers, of_nans = onnx.Compress(places, ~is_nan, axis=0), onnx.Compress(places, is_nan, axis=0)
    values, first, inverse, counts = onnx.emit("Unique", onnx.Gather(x, of_numbers), sorted=is_sorted, outputs=4)
    zeros, slots = of_nans * 0, onnx.arange(of_nans.shape[0]) + values.shape[0]
    return [
        onnx.concat([values, onnx.Gather(x, of_nans)], 0),
        onnx.concat([onnx.Gather(of_numbers, first), zeros], 0),
        scatter_along(onnx, places, onnx.concat([of_numbers, of_nans], 0), onnx.concat([inverse, slots], 0), 0),
        onnx.concat([counts, zeros], 0),
    ]


@lowers("unique_consecutive", ignores=["return_inverse", "return_counts"])
def unique_consecutive(onnx: Builder, x: Value, *, axis: tuple[int, ...], dtype: DType) -> tuple[Value, ...]:
    x, along = (x, x.axis(axis[0])) if axis and x.rank else (flat(onnx, x), 0)
    index = onnx.arange(x.shape[along])
    differs = ~onnx.Equal(x, onnx.Gather(x, index - 1, axis=along))
    if others := [i for i in range(x.rank) if i != along]:
        differs = any_true(onnx, differs, axis=others)
    is_first = differs | onnx.Equal(index, 0)
    starts = onnx.Compress(index, is_first, axis=0)
    counts = onnx.slice(onnx.vector([starts, x.shape[along]]), 0, 1).assume(starts.shape) - starts
    inverse = onnx.CumSum(onnx.cast(is_first, INT64), 0) - 1
    return onnx.Gather(x, starts, axis=along), onnx.cast(inverse, dtype), onnx.cast(counts, dtype)


@lowers("searchsorted")
def searchsorted(onnx: Builder, sequence: Value, values: Value, *, out_int32: bool, right: bool) -> Value:
    """Paddle puts NaN and both infinities at the end."""
    sequence, values = promoted(onnx, sequence, values)
    length, precedes = sequence.shape[-1], onnx.LessOrEqual if right else onnx.Less

    def halve(_: Value, low: Value, high: Value, span: Value) -> Trip:
        middle = (low + high) / 2
        probe = onnx.Min(middle, length - 1)
        met = onnx.Gather(sequence, probe) if sequence.rank == 1 else onnx.GatherElements(sequence, probe, axis=-1)
        goes_up = precedes(met, values) & (low < high)
        return Trip([onnx.Where(goes_up, middle + 1, low), onnx.Where(goes_up, high, middle), span / 2], span > 1)

    if isinstance(length, int) and 0 < length <= _LONGEST_SCANNED:
        before = precedes(sequence if sequence.rank == 1 else onnx.unsqueeze(sequence, -2), onnx.unsqueeze(values, -1))
        places = onnx.ReduceSum(onnx.cast(before, INT64), [values.rank], keepdims=False)
    else:
        span = onnx.scalar(length)
        bounds = [onnx.full(values.shape, bound, INT64) for bound in (0, length)]
        places = onnx.loop(halve, [*bounds, span], condition=span > 0)[0]
    if values.dtype.is_float:
        places = onnx.Where(onnx.Abs(values) < math.inf, places, length)
    return onnx.cast(places, INT32 if out_int32 else INT64)


def _tally(onnx: Builder, bins: Value, weights: Value, count: int | Value) -> Value:
    return scatter_along(onnx, onnx.full([count], 0, weights.dtype), bins, weights, 0, "add")


@lowers("bincount")
def bincount(onnx: Builder, x: Value, weights: Value | None, minlength: Value) -> Value:
    onnx.guard(not_negative(onnx, x), "got a negative number to count")
    onnx.guard(not_negative(onnx, minlength), "got a negative minlength")
    if weights is None:
        weights = onnx.full(x.shape, 1, INT64)
    elif weights.dtype is not FLOAT32:
        weights = onnx.cast(weights, FLOAT64)
    return _tally(onnx, x, weights, onnx.ReduceMax(onnx.vector([x + 1, minlength])))


@lowers("histogram")
def histogram(
    onnx: Builder, x: Value, weight: Value | None, *, bins: int, min: float, max: float, density: bool
) -> Value:
    """Equal bounds stand for the range of the data."""
    x = flat(onnx, x)
    low, high = onnx.constant(min, x.dtype), onnx.constant(max, x.dtype)
    if low.item == high.item:
        if may_hold_nan(x):
            onnx.guard(onnx.Abs(x) < math.inf, "got a number that is not finite, and no range")
        low, high = onnx.ReduceMin(x), onnx.ReduceMax(x)
        margin = onnx.cast(onnx.Equal(low, high), x.dtype)
        low, high = low - margin, high + margin
    is_inside, wide = (x >= low) & (x <= high), x.dtype if x.dtype.is_float else INT64
    scaled = onnx.cast(onnx.Where(is_inside, x, low) - low, wide) * bins / onnx.cast(high - low, wide)
    if weight is None:
        weights = onnx.cast(is_inside, FLOAT32 if density else INT64)
    else:
        weights = onnx.Where(is_inside, onnx.cast(flat(onnx, weight), FLOAT32), 0)
    counts = _tally(onnx, onnx.Min(onnx.cast(scaled, INT64), bins - 1), weights, bins)
    return counts * (bins / onnx.cast(high - low, FLOAT32) / onnx.ReduceSum(counts)) if density else counts
