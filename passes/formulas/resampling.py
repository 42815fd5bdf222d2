"""Interpolation by gathering, for the cases that ONNX's Resize and GridSample can't or may not serve."""

from __future__ import annotations

import functools

from p2o.dialects.core.dtypes import INT64
from p2o.passes.builder import Builder, Value
from p2o.passes.formulas.axes import along
from p2o.passes.formulas.statistics import at_least_float32


def _near(distance: Value, a: float) -> Value:
    """The cubic's weight at a distance below 1."""
    return (distance * (a + 2) - (a + 3)) * distance * distance + 1


def _far(distance: Value, a: float) -> Value:
    """The cubic's weight at a distance from 1 to 2."""
    return ((distance * a - 5 * a) * distance + 8 * a) * distance - 4 * a


def taps(onnx: Builder, coordinates: Value, mode: str, a: float = -0.75) -> list[tuple[Value, Value]]:
    """The whole coordinates around these, each with its weight. `a` is the coefficient of the cubic."""
    low = onnx.Floor(coordinates)
    t = coordinates - low
    if mode == "linear":
        return [(low, 1 - t), (low + 1, t)]
    weights = _far(t + 1, a), _near(t, a), _near(1 - t, a), _far(2 - t, a)
    return list(zip((low - 1, low, low + 1, low + 2), weights))


def clamp(onnx: Builder, coordinates: Value, last: Value) -> Value:
    return onnx.Min(onnx.Max(coordinates, 0), last)


def pick(onnx: Builder, x: Value, axis: int, coordinates: Value) -> Value:
    """The items at whole coordinates. Beyond its ends, the axis repeats its first and last items."""
    last = onnx.scalar(x.shape[axis] - 1, coordinates.dtype)
    return onnx.Gather(x, onnx.cast(clamp(onnx, coordinates, last), INT64), axis=axis)


def interpolate(onnx: Builder, x: Value, axis: int, coordinates: Value, mode: str, a: float = -0.75) -> Value:
    """Linear or cubic interpolation of one axis. The result is float32 or float64."""
    x = at_least_float32(onnx, x)
    terms = [
        pick(onnx, x, axis, whole) * along(onnx, onnx.cast(weights, x.dtype), axis, x)
        for whole, weights in taps(onnx, coordinates, mode, a)
    ]
    return functools.reduce(onnx.Add, terms)


def antialias(onnx: Builder, x: Value, axis: int, centres: Value, ratio: Value, mode: str) -> Value:
    """Like `interpolate`, with a filter that widens by the `ratio` that the axis shrinks by, as Pillow's does."""
    x = onnx.move_axis(at_least_float32(onnx, x), axis, -1)
    offsets = onnx.unsqueeze(onnx.arange(x.shape[-1], centres.dtype), 1) - centres
    distance = onnx.cast(onnx.Abs(offsets) / onnx.Max(ratio, 1), x.dtype)
    if mode == "linear":
        weights = onnx.Relu(1 - distance)
    else:
        weights = onnx.Where(distance < 1, _near(distance, -0.5), _far(onnx.Min(distance, 2), -0.5))
    return onnx.move_axis(x @ (weights / onnx.ReduceSum(weights, [0])), -1, axis)
