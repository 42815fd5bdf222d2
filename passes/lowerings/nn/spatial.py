"""Ops that move the pixels of images: sampling, padding and shuffling."""

from __future__ import annotations

import math
from collections.abc import Sequence

from p2o.dialects.core.dtypes import FLOAT32, INT64
from p2o.dialects.onnx.inference.sizes import never_negative
from p2o.passes.builder import Builder, Dim, Value
from p2o.passes.conversion.registry import lowers
from p2o.passes.formulas.resampling import clamp
from p2o.passes.formulas.rounding import round_half_away
from p2o.passes.lowerings._checks import may_hold_nan
from p2o.passes.lowerings.nn._layout import channels_first, in_layout, is_channels_last
from p2o.support.diagnostics import Refusal

_PAD_MODES = {"constant": "constant", "reflect": "reflect", "replicate": "edge", "circular": "wrap"}


@lowers("grid_sample")
def grid_sample(
    onnx: Builder, x: Value, grid: Value, *, mode: str, padding_mode: str, align_corners: bool, ties: str = "even"
) -> Value:
    if mode not in ("bilinear", "nearest") or padding_mode not in ("zeros", "border", "reflection"):
        raise Refusal(f"has the mode '{mode}' with the padding '{padding_mode}', which Paddle doesn't define")
    # ONNX rounds ties to even, and before it reflects; Paddle rounds after.
    if mode == "nearest" and (ties == "away" or padding_mode == "reflection"):
        sizes = onnx.cast(onnx.vector(x.shape[:1:-1]), grid.dtype)
        pixels = _pixel_coordinates(onnx, grid, sizes, padding_mode, align_corners)
        centres = ((round_half_away(onnx, pixels) if ties == "away" else onnx.Round(pixels)) * 2 + 1) / sizes - 1
        y = onnx.GridSample(x, centres, mode=mode, padding_mode="zeros", align_corners=False)
    else:
        onnx_mode = mode.removeprefix("bi")
        y = onnx.GridSample(x, grid, mode=onnx_mode, padding_mode=padding_mode, align_corners=align_corners)
    if padding_mode == "zeros" or not may_hold_nan(grid):
        return y
    # Runtimes move a coordinate that is NaN onto the border.
    is_nan = onnx.IsNaN(onnx.ReduceSum(onnx.Abs(grid), [grid.rank - 1], keepdims=False))
    return y + onnx.unsqueeze(onnx.Where(is_nan, onnx.scalar(math.nan, y.dtype), 0), 1)


def _pixel_coordinates(onnx: Builder, grid: Value, sizes: Value, padding_mode: str, align_corners: bool) -> Value:
    """A grid's points in pixels, after the padding has moved those that lie outside."""
    span, margin = (sizes - 1, 0.0) if align_corners else (sizes, 0.5)
    pixels = (grid + 1) * (span * 0.5) - margin
    if padding_mode == "reflection":
        period, distance = onnx.Max(span * 2, 1), onnx.Abs(pixels + margin)
        phase = distance - onnx.Floor(distance / period) * period
        pixels = onnx.Min(phase, period - phase) - margin
    return pixels if padding_mode == "zeros" else clamp(onnx, pixels, sizes - 1)


@lowers("affine_grid")
def affine_grid(onnx: Builder, theta: Value, output_shape: Value | list[Value], *, align_corners: bool) -> Value:
    # Paddle takes the size of the batch from theta.
    rank = theta.shape[1] if isinstance(theta.shape[1], int) else len(onnx.items(output_shape)) - 2
    sizes = onnx.items(onnx.vector(output_shape).assume([rank + 2]))
    if align_corners and 1 in sizes[2:]:
        raise Refusal("aligns the corners of an axis of one pixel, for which Paddle gives NaN; unset align_corners")
    return onnx.AffineGrid(theta, onnx.vector([theta.shape[0], *sizes[1:]]), align_corners=align_corners)


def _pad(onnx: Builder, x: Value, pairs: Sequence[Dim | Value], mode: str, fill: Value) -> Value:
    """`pairs` has what goes before and after the first axis, then the second, and so on."""
    if len(pairs) != 2 * x.rank:
        raise Refusal(f"has {len(pairs)} paddings for a tensor of rank {x.rank}")
    if all(pad == 0 for pad in pairs):
        return x
    pads = onnx.vector([*pairs[::2], *pairs[1::2]])
    if mode == "constant":
        return onnx.Pad(x, pads, None if fill.item == 0 else fill)
    if all(not isinstance(pad, Value) and never_negative(pad) for pad in pairs):
        return onnx.Pad(x, pads, mode=mode)
    # A negative padding crops, which ONNX does before it copies pixels and Paddle after.
    growth = onnx.Max(pads, 0)
    return onnx.Pad(onnx.Pad(x, growth, mode=mode), pads - growth)


@lowers("pad")
def pad(onnx: Builder, x: Value, pad_value: Value, *, paddings: tuple[int, ...]) -> Value:
    return _pad(onnx, x, paddings, "constant", onnx.scalar(pad_value, x.dtype))


@lowers("pad3d")
def pad3d(
    onnx: Builder, x: Value, paddings: Value | list[Value], *, mode: str, pad_value: float, data_format: str
) -> Value:
    if mode not in _PAD_MODES:
        raise Refusal(f"has the mode '{mode}', which is none of {', '.join(_PAD_MODES)}")
    left, right, top, bottom, front, back = onnx.items(onnx.vector(paddings).assume([6]))
    image = [front, back, top, bottom, left, right]
    pairs = [0, 0, *image, 0, 0] if is_channels_last(data_format) else [0, 0, 0, 0, *image]
    return _pad(onnx, x, pairs, _PAD_MODES[mode], onnx.scalar(pad_value, x.dtype))


@lowers("pixel_shuffle")
def pixel_shuffle(onnx: Builder, x: Value, *, upscale_factor: int, data_format: str) -> Value:
    y = onnx.DepthToSpace(channels_first(onnx, x, data_format), blocksize=upscale_factor, mode="CRD")
    return in_layout(onnx, y, data_format)


@lowers("pixel_unshuffle")
def pixel_unshuffle(onnx: Builder, x: Value, *, downscale_factor: int, data_format: str) -> Value:
    x, r = channels_first(onnx, x, data_format), downscale_factor
    n, c, h, w = x.shape
    blocks = onnx.transpose(onnx.reshape(x, [n, c, h // r, r, w // r, r]), [0, 1, 3, 5, 2, 4])
    return in_layout(onnx, onnx.reshape(blocks, [n, c * r * r, h // r, w // r]), data_format)


@lowers("channel_shuffle")
def channel_shuffle(onnx: Builder, x: Value, *, groups: int, data_format: str) -> Value:
    shape, axis = x.shape, x.rank - 1 if is_channels_last(data_format) else 1
    grouped = onnx.reshape(x, [*shape[:axis], groups, shape[axis] // groups, *shape[axis + 1 :]])
    return onnx.reshape(onnx.move_axis(grouped, axis, axis + 1), shape)


@lowers("shuffle_channel")
def shuffle_channel(onnx: Builder, x: Value, *, group: int) -> Value:
    return channel_shuffle(onnx, x, groups=group, data_format="NCHW")


@lowers("temporal_shift")
def temporal_shift(onnx: Builder, x: Value, *, seg_num: int, shift_ratio: float, data_format: str) -> Value:
    """The first channels come from the frame before, the next ones from the frame after, and the rest stay."""
    axis = 4 if is_channels_last(data_format) else 2
    clips = onnx.reshape(x, [x.shape[0] // seg_num, seg_num, *x.shape[1:]])
    padded = onnx.Pad(clips, [0, 1, 0, 0, 0] * 2)
    channels = onnx.vector([clips.shape[axis]], FLOAT32)
    first, second = (onnx.cast(channels * share, INT64) for share in (shift_ratio, 2 * shift_ratio))
    parts = [
        onnx.Slice(padded, [frame, start], [frame + seg_num, end], [1, axis])
        for frame, start, end in ((0, 0, first), (2, first, second), (1, second, clips.shape[axis]))
    ]
    return onnx.reshape(onnx.concat(parts, axis).assume(clips.shape), x.shape)
