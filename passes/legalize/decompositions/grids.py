"""Sampling grids, and sampling an image on one."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterator

from p2o.dialects.core.dtypes import INT64
from p2o.dialects.onnx.inference.sizes import product
from p2o.passes.builder import Builder, Dim, Value
from p2o.passes.formulas.axes import along
from p2o.passes.formulas.resampling import clamp, taps
from p2o.passes.formulas.statistics import at_least_float32
from p2o.passes.legalize.registry import decomposes


@decomposes("AffineGrid")
def affine_grid(onnx: Builder, theta: Value, size: Value, *, align_corners: int) -> Value:
    """A sum of the columns of theta, each spread along one axis of the image. The first goes with the last axis."""
    image = onnx.items(size)[2:]
    columns = onnx.unsqueeze(at_least_float32(onnx, theta), *range(1, len(image) + 1))
    grid = onnx.Gather(columns, len(image), axis=-1)
    for column, count in enumerate(reversed(image)):
        doubled, length = onnx.arange(count, grid.dtype) * 2, onnx.scalar(count, grid.dtype)
        positions = doubled / onnx.Max(length - 1, 1) - 1 if align_corners else (doubled + 1) / length - 1
        grid = grid + onnx.Gather(columns, column, axis=-1) * along(onnx, positions, -2 - column, grid)
    return onnx.cast(grid, theta.dtype)


def _reflected(onnx: Builder, coordinates: Value, size: Value, align_corners: int) -> Value:
    """The mirrors stand at the centres of the outer pixels, or else at their edges."""
    margin, period = (0, onnx.Max(size - 1, 1) * 2) if align_corners else (0.5, size * 2)
    distance = onnx.Abs(coordinates + margin)
    phase = distance - onnx.Floor(distance / period) * period
    return onnx.Min(phase, period - phase) - margin


def _axis_taps(
    onnx: Builder, grid: Value, length: Dim, mode: str, padding_mode: str, align_corners: int
) -> Iterator[tuple[Value, Value | None]]:
    """Indices and their weights. With zero padding, the indices are into an axis that has a zero at each end."""
    size = onnx.scalar(length, grid.dtype)
    coordinates = (grid + 1) * (size - 1) / 2 if align_corners else ((grid + 1) * size - 1) / 2
    if padding_mode == "reflection" and mode != "cubic":
        coordinates = _reflected(onnx, coordinates, size, align_corners)
    for whole, weights in [(onnx.Round(coordinates), None)] if mode == "nearest" else taps(onnx, coordinates, mode):
        if padding_mode == "reflection" and mode == "cubic":
            whole = _reflected(onnx, whole, size, align_corners)
        whole = clamp(onnx, whole + 1, size + 1) if padding_mode == "zeros" else clamp(onnx, whole, size - 1)
        # A NaN must not become an index.
        yield onnx.cast(onnx.Where(whole > 0, whole, 0), INT64), weights


@decomposes("GridSample")
def grid_sample(onnx: Builder, x: Value, grid: Value, *, mode: str, padding_mode: str, align_corners: int) -> Value:
    batch, channels, *image = x.shape
    pixels, grid = onnx.move_axis(at_least_float32(onnx, x), 1, -1), at_least_float32(onnx, grid)
    if padding_mode == "zeros":
        pixels = onnx.Pad(pixels, [0, *[1] * len(image), 0] * 2)
    padded = pixels.shape[1:-1]
    pixels = onnx.reshape(pixels, [batch * product(padded), channels])

    per_axis = []
    for axis, length in enumerate(image):
        coordinates = onnx.Gather(grid, len(image) - 1 - axis, axis=-1)
        per_axis.append(list(_axis_taps(onnx, coordinates, length, mode, padding_mode, align_corners)))
    images, terms = along(onnx, onnx.arange(batch), 0, coordinates), []
    for corner in itertools.product(*per_axis):
        places = images
        for length, (indices, _) in zip(padded, corner):
            places = places * length + indices
        term = onnx.Gather(pixels, places, axis=0)
        if factors := [weights for _, weights in corner if weights is not None]:
            term = term * onnx.unsqueeze(onnx.cast(functools.reduce(onnx.Mul, factors), term.dtype), places.rank)
        terms.append(term)
    return onnx.cast(onnx.move_axis(functools.reduce(onnx.Add, terms), -1, 1), x.dtype)
