"""Pooling by gathering, for windows that ONNX's pools can't describe: uneven ones, and those that lie outside."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from p2o.dialects.core.dtypes import FLOAT32, INT32, INT64
from p2o.dialects.onnx.inference.sizes import product
from p2o.passes.builder import Builder, Dim, Value
from p2o.passes.formulas.axes import along, gather_or_fill
from p2o.passes.formulas.windows import Window

_LOWEST = float(np.finfo(np.float32).min)
"""Paddle's maximum of an empty window, in every element type."""


class Bins(NamedTuple):
    """The windows along one axis."""

    indices: Value
    """A row for each window. Its unused places hold the size of the axis."""
    lengths: Value
    """What Paddle divides each window's sum by."""


def _indices(onnx: Builder, size: Value, starts: Value, ends: Value, longest: Dim | Value) -> Value:
    indices = onnx.unsqueeze(starts, 1) + onnx.arange(longest)
    return onnx.Where(indices < onnx.unsqueeze(ends, 1), indices, size)


def adaptive_bins(onnx: Builder, axis_size: Dim, bin_count: Dim | Value) -> Bins:
    size, count = onnx.scalar(axis_size, INT64), onnx.scalar(bin_count, INT64)
    scaled, rounding = onnx.arange(bin_count) * size, size + count - 1
    starts, ends = scaled / count, (scaled + rounding) / count
    return Bins(_indices(onnx, size, starts, ends, (rounding - 1) / count + 1), ends - starts)


def fractional_bins(onnx: Builder, axis_size: Dim, count: int, kernel: int, chance: Value) -> Bins:
    """Graham's pseudorandom windows, in float32 as Paddle has them. Without a kernel, each ends at the next."""
    size = onnx.scalar(axis_size, INT64)
    step = onnx.cast(size - kernel, FLOAT32) / max(count - 1 if kernel else count, 1)
    if not kernel:
        base = size / count
        chance *= onnx.Min(
            onnx.cast(base + 2, FLOAT32) / step - 1, onnx.cast(size + 1 - base, FLOAT32) / step - (count - 1)
        )
    edges = onnx.cast((chance + np.arange(count + 1)) * step, INT64) - onnx.cast(chance * step, INT64)
    starts = onnx.slice(edges, 0, 0, count)
    ends = onnx.Min(starts + kernel if kernel else onnx.slice(edges, 0, 1), size)
    return Bins(_indices(onnx, size, starts, ends, kernel or axis_size // count + 2), ends - starts)


def sliding_bins(onnx: Builder, window: Window, exclusive: bool = True) -> Bins:
    """Where padding counts, Paddle takes it to be as long after the axis as it is before."""
    size, before = onnx.scalar(window.size, INT64), onnx.scalar(window.before, INT64)
    padded_starts = onnx.arange(window.places) * window.stride - before
    padded_ends = padded_starts + window.kernel
    starts, ends = onnx.Max(padded_starts, 0), onnx.Min(padded_ends, size)
    lengths = ends - starts if exclusive else onnx.Min(padded_ends, size + before) - padded_starts
    return Bins(_indices(onnx, size, starts, ends, window.kernel), lengths)


def sum_bins(onnx: Builder, x: Value, bins: Sequence[Bins]) -> Value:
    for axis, along_axis in enumerate(bins, 2):
        x = onnx.ReduceSum(gather_or_fill(onnx, x, axis, along_axis.indices, 0), [axis + 1], keepdims=0)
    return x


def average_bins(onnx: Builder, x: Value, bins: Sequence[Bins]) -> Value:
    first, *others = (along(onnx, along_axis.lengths, axis, x) for axis, along_axis in enumerate(bins, 2))
    for lengths in others:
        first = first * lengths
    return sum_bins(onnx, x, bins) / onnx.cast(first, x.dtype)


def max_bins(onnx: Builder, x: Value, bins: Sequence[Bins]) -> tuple[Value, Value]:
    """The maxima, and their places in the flattened image. Going from the last axis, the first of a tie wins."""
    image = x.shape[2:]
    places = onnx.Expand(onnx.reshape(onnx.arange(product(image), INT32), image), onnx.vector(x.shape))
    for axis, along_axis in reversed(list(enumerate(bins, 2))):
        candidates = gather_or_fill(onnx, x, axis, along_axis.indices, _LOWEST)
        winners = onnx.ArgMax(candidates, axis=axis + 1, keepdims=1)
        places = onnx.GatherElements(gather_or_fill(onnx, places, axis, along_axis.indices, -1), winners, axis=axis + 1)
        x, places = onnx.ReduceMax(candidates, [axis + 1], keepdims=0), onnx.squeeze(places, axis + 1)
    return x, places
