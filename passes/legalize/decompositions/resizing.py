"""Resize as gathers."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from p2o.dialects.core.dtypes import FLOAT32, INT64
from p2o.passes.builder import Builder, Dim, Value
from p2o.passes.formulas.resampling import interpolate, pick
from p2o.passes.legalize.registry import decomposes
from p2o.support.diagnostics import Refusal


def _changed_axes(
    onnx: Builder, x: Value, axes: tuple[int, ...], scales: Value | None, sizes: Value | None
) -> Iterator[tuple[int, Dim | Value, Value]]:
    """Each axis that may change, with its new size and its scale."""
    if sizes is not None and sizes.size != 0:
        for axis, resized in zip(axes, onnx.items(sizes.assume([len(axes)]))):
            if resized != x.shape[axis]:
                yield axis, resized, onnx.scalar(resized, FLOAT32) / onnx.scalar(x.shape[axis], FLOAT32)
    elif scales is not None:
        for index, axis in enumerate(axes):
            if (scale := onnx.Gather(scales, index)).item != 1:
                yield axis, onnx.cast(onnx.scalar(x.shape[axis], FLOAT32) * scale, INT64), scale


def _coordinates(onnx: Builder, alignment: str, old: Dim, new: Dim | Value, scale: Value) -> Value:
    """Where in the input each item of the result lies."""
    positions, size, resized = onnx.arange(new, FLOAT32), onnx.scalar(old, FLOAT32), onnx.scalar(new, FLOAT32)
    match alignment:
        case "asymmetric":
            return positions / scale
        case "align_corners":
            return positions * (size - 1) / onnx.Max(resized - 1, 1)
        case "half_pixel":
            return (positions + 0.5) / scale - 0.5
        case "pytorch_half_pixel":
            return ((positions + 0.5) / scale - 0.5) * onnx.Min(resized - 1, 1)
        case "half_pixel_symmetric":
            return (size - resized / scale) / 2 + (positions + 0.5) / scale - 0.5
    raise Refusal(f"has the coordinate transformation '{alignment}', which only Resize has")


def _nearest(onnx: Builder, coordinates: Value, rounding: str) -> Value:
    offset = {"round_prefer_floor": -0.5, "round_prefer_ceil": 0.5}.get(rounding)
    coordinates = coordinates if offset is None else coordinates + offset
    return onnx.Ceil(coordinates) if rounding in ("ceil", "round_prefer_floor") else onnx.Floor(coordinates)


@decomposes("Resize")
def resize(
    onnx: Builder,
    x: Value,
    roi: Value | None = None,
    scales: Value | None = None,
    sizes: Value | None = None,
    **attrs: Any,
) -> Value:
    mode, y = attrs["mode"], x
    if attrs.get("antialias") or attrs.get("keep_aspect_ratio_policy", "stretch") != "stretch":
        raise Refusal("antialiases or keeps the aspect ratio, which only Resize does")
    if mode == "cubic" and attrs["exclude_outside"]:
        raise Refusal("leaves out what lies outside the image, which only Resize does")
    axes = tuple(map(x.axis, attrs.get("axes", range(x.rank))))
    for axis, resized, scale in _changed_axes(onnx, x, axes, scales, sizes):
        coordinates = _coordinates(onnx, attrs["coordinate_transformation_mode"], x.shape[axis], resized, scale)
        if mode == "nearest":
            y = pick(onnx, y, axis, _nearest(onnx, coordinates, attrs["nearest_mode"]))
        else:
            y = interpolate(onnx, y, axis, coordinates, mode, attrs["cubic_coeff_a"])
    return onnx.cast(y, x.dtype)
