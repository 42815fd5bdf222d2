"""Resizing. It becomes Resize wherever that is sure to pick Paddle's sizes and pixels, and gathers elsewhere."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from p2o.dialects.core.dtypes import FLOAT32, FLOAT64, INT64, DType
from p2o.dialects.onnx.inference.sizes import exact_quotient, never_negative
from p2o.passes.builder import Builder, Dim, Size, Value
from p2o.passes.conversion.registry import lowers
from p2o.passes.formulas.axes import along
from p2o.passes.formulas.resampling import antialias, interpolate, pick, taps
from p2o.passes.lowerings.nn._layout import channels_first, in_layout
from p2o.support.diagnostics import Refusal

_MODES = {"nearest": "nearest", "linear": "linear", "bilinear": "linear", "trilinear": "linear", "bicubic": "cubic"}
_LONGEST_AXIS = 1 << 16
"""Rounding is compared up to here when an axis is dynamic."""


class _Axis(NamedTuple):
    size: Dim
    resized: Dim | Value
    scale: float | Value | None
    """If there is one, coordinates follow from it and not from the ratio of the sizes."""
    lone_pixel_is_first: bool
    """Whether a result of one pixel is read at the edge, and not in the middle."""

    @property
    def never_shrinks(self) -> bool:
        if isinstance(self.scale, float):
            return self.scale >= 1
        return not isinstance(self.resized, Value) and never_negative(self.resized - self.size)

    @property
    def may_read_the_edge(self) -> bool:
        if not self.lone_pixel_is_first:
            return False
        if isinstance(self.resized, int):
            return self.resized == 1
        return not (isinstance(self.scale, float) and self.scale >= 2)


@lowers("nearest_interp", "linear_interp", "bilinear_interp", "bicubic_interp", "trilinear_interp")
@lowers("interp_antialias", limits="floats")
def interp(
    onnx: Builder,
    x: Value,
    out_size: Value | None = None,
    size_tensor: list[Value] | None = None,
    scale_tensor: Value | None = None,
    *,
    data_format: str,
    out_d: int,
    out_h: int,
    out_w: int,
    scale: tuple[float, ...],
    interp_method: str,
    align_corners: bool,
    align_mode: int,
    scale_dtype: DType = FLOAT64,
    lone_pixel_is_first: bool = False,
    blends_integers: bool = False,
) -> Value:
    """A size is multiplied by its scale in `scale_dtype`. In two dimensions, a lone pixel is always the first."""
    if (mode := _MODES.get(interp_method)) is None:
        raise Refusal(f"has the method '{interp_method}', which is none of {', '.join(_MODES)}")
    x = channels_first(onnx, x, data_format)
    image = x.shape[2:]
    scales = [None] * len(image) if size_tensor else _scales(onnx, scale_tensor, scale, len(image))
    sizes = _sizes(onnx, image, size_tensor or out_size, scales, scale_dtype) or (out_d, out_h, out_w)[-len(image) :]
    if len(sizes) != len(image) or any(isinstance(size, int) and size < 1 for size in sizes):
        raise Refusal("needs a positive size or scale for each spatial axis")
    lone_pixel_is_first |= len(image) == 2
    axes = [
        _Axis(*axis, lone_pixel_is_first)
        for axis in zip(image, sizes, [None] * len(image) if align_corners else scales)
    ]
    if all(axis.resized == axis.size for axis in axes):
        return in_layout(onnx, x, data_format)
    if mode == "linear" and len(axes) == 1 and not (x.dtype.is_float or blends_integers):
        onnx.inexact("resizes a row of integers, for which Paddle 3.3 truncates the weights to 0; interpolate floats")

    if onnx.source.name == "paddle.interp_antialias":
        y = _antialiased(onnx, x, axes, mode, align_corners)
    else:
        centred = mode == "cubic" or (mode == "linear" and align_mode == 0)
        alignment = "align_corners" if align_corners else "half_pixel" if centred else "asymmetric"
        y = _resample(onnx, x, axes, mode, alignment)
        y = y.assume([*x.shape[:2], *(None if isinstance(size, Value) else size for size in sizes)])
    return in_layout(onnx, onnx.cast(y, x.dtype), data_format)


def _resample(onnx: Builder, x: Value, axes: Sequence[_Axis], mode: str, alignment: str) -> Value:
    if mode == "linear" and not x.dtype.is_float:
        return _blend_corners(onnx, onnx.cast(x, FLOAT32), _coordinates(onnx, axes, alignment))
    if mode == "cubic" and not x.dtype.is_float:
        raise Refusal("is a cubic interpolation of integers, for which Paddle has no kernel; interpolate floats")
    y = _resize(onnx, x, axes, mode, alignment)
    return _gather(onnx, x, axes, mode, alignment) if y is None else y


def _sizes(
    onnx: Builder,
    image: Sequence[Dim],
    given: Value | list[Value] | None,
    scales: Sequence[float | Value | None],
    scale_dtype: DType,
) -> Sequence[Dim | Value]:
    """Empty if neither operands nor scales give them."""
    if given is not None:
        return onnx.items(given)
    return [_scaled(onnx, size, factor, scale_dtype) for size, factor in zip(image, scales) if factor is not None]


def _scales(
    onnx: Builder, tensor: Value | None, attribute: Sequence[float], rank: int
) -> Sequence[float | Value | None]:
    scales = attribute
    if tensor is not None and tensor.const is not None:
        scales = tensor.const.reshape(-1).tolist()
    elif tensor is not None:
        tensor = onnx.cast(tensor, FLOAT64)
        if tensor.size == 1:
            return [onnx.scalar(tensor)] * rank
        spread = onnx.Expand(onnx.vector(tensor, FLOAT64), [rank]).assume([rank])
        return [onnx.Gather(spread, axis) for axis in range(rank)]
    if not scales or min(scales) <= 0:
        return [None] * rank
    return [float(factor) for factor in (list(scales) * rank)[:rank]]


def _is_short_fraction(scale: float) -> bool:
    """Whether its product with a size is exact in float32."""
    return (scale * 64).is_integer()


def _scaled(onnx: Builder, size: Dim, scale: float | Value, dtype: DType) -> Dim | Value:
    if isinstance(scale, float) and isinstance(size, int):
        return int(dtype.cast(size) * dtype.cast(scale))
    if isinstance(scale, float) and _is_short_fraction(scale):
        numerator, denominator = scale.as_integer_ratio()
        return size * numerator // denominator
    return onnx.cast(onnx.vector([size], dtype) * onnx.scalar(scale, dtype), INT64)


def _resize(onnx: Builder, x: Value, axes: Sequence[_Axis], mode: str, alignment: str) -> Value | None:
    # ONNX Runtime moves a Resize in front of a Transpose, and then has no cubic kernel that shrinks.
    if mode == "cubic" and not all(axis.never_shrinks for axis in axes):
        return None
    # Where Paddle reads a lone pixel at the edge, a cubic does so half a pixel beyond where any ONNX mode does.
    if alignment == "half_pixel" and any(axis.may_read_the_edge for axis in axes):
        if mode == "cubic":
            return None
        alignment = "pytorch_half_pixel"
    attrs: dict[str, Any] = {"mode": mode, "coordinate_transformation_mode": alignment}
    if mode == "nearest":
        if alignment == "align_corners" or not all(map(_picks_the_same_pixels, axes)):
            return None
        attrs["nearest_mode"] = "floor"
    if None not in (scales := list(map(_onnx_scale, axes))):
        return onnx.Resize(x, None, onnx.constant([1, 1, *scales], FLOAT32), **attrs)
    if all(axis.scale is None for axis in axes):
        return onnx.Resize(x, None, None, onnx.vector([*x.shape[:2], *(axis.resized for axis in axes)]), **attrs)
    return None


def _onnx_scale(axis: _Axis) -> float | None:
    """A scale that gives Paddle's size, whether it is multiplied in float32 or in float64."""
    size, resized, scale, _ = axis
    if isinstance(resized, Value) or isinstance(scale, Value):
        return None
    if scale is None:
        sixty_fourths = exact_quotient(resized * 64, size)
        return sixty_fourths / 64 if isinstance(sixty_fourths, int) else None
    if isinstance(size, Size):
        return scale if _is_short_fraction(scale) and resized == size * int(scale * 64) // 64 else None
    nearest = np.float32(scale)
    for candidate in (nearest, np.nextafter(nearest, np.float32(np.inf))):
        if int(size * float(candidate)) == int(np.float32(size) * candidate) == resized:
            return float(candidate)
    return None


def _picks_the_same_pixels(axis: _Axis) -> bool:
    """Paddle multiplies by the inverse of the scale, which can round to the other side of a pixel's edge."""
    size, resized, given, _ = axis
    scale = _onnx_scale(axis)
    if scale is None and given is None and isinstance(size, int) and isinstance(resized, int):
        scale = resized / size
    if scale is None:
        return False
    positions = np.arange(min(resized, _LONGEST_AXIS) if isinstance(resized, int) else _LONGEST_AXIS, dtype=np.float32)
    inverse = np.float32(1 / (given if isinstance(given, float) else scale))
    return np.array_equal(np.floor(positions * inverse), np.floor(positions / np.float32(scale)))


def _is_unchanged(onnx: Builder, axes: Sequence[_Axis]) -> Value:
    """Paddle copies an image whose size stays, whatever the scale."""
    same = [onnx.Equal(onnx.scalar(axis.size, INT64), onnx.scalar(axis.resized, INT64)) for axis in axes]
    return functools.reduce(onnx.And, same)


def _ratio(onnx: Builder, axis: _Axis, align_corners: bool, unchanged: Value) -> Value:
    """How far apart in the input the pixels of the result lie. Paddle computes it in float32."""
    size, resized = onnx.scalar(axis.size, FLOAT32), onnx.scalar(axis.resized, FLOAT32)
    if align_corners:
        return (size - 1) / onnx.Max(resized - 1, 1)
    if axis.scale is None:
        return size / resized
    return onnx.Where(unchanged, 1, onnx.cast(1 / onnx.scalar(axis.scale, FLOAT64), FLOAT32))


def _coordinates(onnx: Builder, axes: Sequence[_Axis], alignment: str) -> list[Value]:
    """For each axis, where in the input the pixels of the result lie."""
    unchanged, found = _is_unchanged(onnx, axes), []
    for axis in axes:
        ratio = _ratio(onnx, axis, alignment == "align_corners", unchanged)
        positions = onnx.Range(0, onnx.scalar(axis.resized, FLOAT32), 1)
        if alignment == "half_pixel" and axis.may_read_the_edge:
            ratio = onnx.Where((onnx.scalar(axis.resized, FLOAT32) > 1) | unchanged, ratio, 0)
        found.append((positions + 0.5) * ratio - 0.5 if alignment == "half_pixel" else positions * ratio)
    return found


def _blend_corners(onnx: Builder, x: Value, coordinates: Sequence[Value]) -> Value:
    """Linear interpolation with Paddle's order of operations, since the last bit decides what a blend truncates to."""
    corners = [x]
    for axis, along_axis in enumerate(coordinates, 2):
        ends = [
            (whole, along(onnx, weight, axis, x)) for whole, weight in taps(onnx, onnx.Max(along_axis, 0), "linear")
        ]
        if len(coordinates) == 2:  # Paddle's sum goes down the columns of an image, and along the rows of a volume.
            corners = [pick(onnx, corner, axis, whole) * weight for whole, weight in ends for corner in corners]
        else:
            corners = [pick(onnx, corner, axis, whole) * weight for corner in corners for whole, weight in ends]
    return functools.reduce(onnx.Add, corners)


def _gather(onnx: Builder, x: Value, axes: Sequence[_Axis], mode: str, alignment: str) -> Value:
    for index, (axis, coordinates) in enumerate(zip(axes, _coordinates(onnx, axes, alignment)), 2):
        if mode != "nearest":
            x = interpolate(onnx, x, index, coordinates, mode)
        elif axis.scale is None:  # The ratio of the sizes leads to no pixel beyond the last.
            nearest = coordinates + 0.5 if alignment == "align_corners" else coordinates
            x = onnx.Gather(x, onnx.cast(nearest, INT64), axis=index)
        else:
            x = pick(onnx, x, index, coordinates)
    return x


def _antialiased(onnx: Builder, x: Value, axes: Sequence[_Axis], mode: str, align_corners: bool) -> Value:
    if not x.dtype.is_float or mode == "nearest":
        raise Refusal("antialiases integers or the nearest pixels; interpolate floats, linearly or cubically")
    unchanged = _is_unchanged(onnx, axes)
    for index, axis in enumerate(axes, 2):
        ratio = _ratio(onnx, axis, align_corners, unchanged)
        if align_corners:
            ratio = onnx.Where(onnx.scalar(axis.resized, FLOAT32) > 1, ratio, 0)
        x = antialias(onnx, x, index, (onnx.arange(axis.resized, FLOAT32) + 0.5) * ratio - 0.5, ratio, mode)
    return x
