"""Early ops that reshape, slice, pad or pool."""

from __future__ import annotations

from p2o.dialects.core.dtypes import FLOAT32, INT64
from p2o.dialects.onnx.inference.movement import FAR
from p2o.passes.builder import Builder, Dim, Value
from p2o.passes.conversion.registry import lowers
from p2o.passes.lowerings._axes import Ints, items_of
from p2o.passes.lowerings.nn._layout import is_channels_last
from p2o.passes.lowerings.tensor.slicing import flip, slice_, strided_slice
from p2o.support.diagnostics import Refusal


@lowers("legacy.flatten", "legacy.flatten2")
def flatten(onnx: Builder, x: Value, *, axis: int) -> Value:
    return onnx.Flatten(x, axis=axis)


@lowers("legacy.drop_last_axis")
def drop_last_axis(onnx: Builder, x: Value) -> Value:
    onnx.guard(onnx.Equal(onnx.vector(x.shape[-1:]), 1), "got ids whose last axis has not the size 1")
    return onnx.squeeze(x, x.rank - 1)


@lowers("legacy.expand_as")
def expand_as(onnx: Builder, x: Value, target: Value) -> Value:
    """It tiles, so a size of the target need only be a multiple."""
    repeats = [1 if new == old else new // old for old, new in zip(x.shape, target.shape, strict=True)]
    return onnx.Tile(x, repeats)


@lowers("legacy.open_ends")
def open_ends(onnx: Builder, ends: Ints, steps: Ints) -> Value:
    """Before Paddle 3, a backward slice that ends at -1 goes through the first item."""
    pairs = zip(onnx.items(ends), onnx.items(steps), strict=True)

    def opened(end: Dim | Value, step: Dim | Value) -> Dim | Value:
        if isinstance(step, int) and step > 0:
            return end
        return onnx.Where(onnx.Equal(onnx.vector([end]), -1) & (onnx.vector([step]) < 0), -FAR, onnx.vector([end]))

    return onnx.vector([opened(*pair) for pair in pairs])


def _slice_of_paddle_1(onnx: Builder, x: Value, axis: int, start: Value, end: Value, step: Value) -> Value:
    """It steps forwards from the item after `end`, and reverses the result."""
    if step.item is None:
        raise Refusal("gets its strides at run time, and Paddle 1 reads negative ones otherwise than ONNX")
    before, after = (onnx.Where(onnx.Equal(bound, -1), limit, bound + 1) for bound, limit in ((end, 0), (start, FAR)))
    return flip(onnx, onnx.slice(x, axis, before, after, -step.item), axis=(axis,))


def _slice_of_paddle_2(onnx: Builder, x: Value, axis: int, start: Value, end: Value, step: Value) -> Value:
    """No end but -1 lets a backward slice reach the first item."""
    stops_short = (step < 0) & (end < -1) & (end < onnx.vector([-x.shape[axis]]))
    return strided_slice(onnx, x, start, onnx.Where(stops_short, 0, open_ends(onnx, end, step)), step, axes=(axis,))


@lowers("legacy.strided_slice")
def strided_slice_dropping(
    onnx: Builder,
    x: Value,
    starts: Ints,
    ends: Ints,
    strides: Ints,
    *,
    axes: tuple[int, ...],
    decrease_axis: tuple[int, ...],
    release: int,
) -> Value:
    """Each major release of Paddle reads a backward slice in its own way."""
    cuts = list(zip(axes, *(items_of(onnx, ints, len(axes)) for ints in (starts, ends, strides))))
    for axis, start, end, step in cuts:
        if axis in decrease_axis:
            continue
        if release >= 3 or (isinstance(step, int) and step > 0):
            x = strided_slice(onnx, x, *(onnx.vector([item]) for item in (start, end, step)), axes=(axis,))
        else:
            backwards = _slice_of_paddle_1 if release == 1 else _slice_of_paddle_2
            x = backwards(onnx, x, axis, *(onnx.vector([item]) for item in (start, end, step)))
    if picks := {axis: start for axis, start, _, _ in cuts if axis in decrease_axis}:
        places = onnx.vector(picks.values())
        x = slice_(onnx, x, places, places, axes=tuple(picks), decrease_axis=tuple(picks))
    return x


@lowers("legacy.pad2d")
def pad2d(onnx: Builder, x: Value, paddings: Value, *, mode: str, pad_value: float, data_format: str) -> Value:
    """The paddings are top, bottom, left and right."""
    if mode not in ("constant", "reflect", "edge"):
        raise Refusal(f"has the mode '{mode}', which is none of constant, reflect, edge")
    top, bottom, left, right = items_of(onnx, paddings, 4)
    is_last = is_channels_last(data_format)
    pads = onnx.vector([0, top, left, 0, 0, bottom, right, 0] if is_last else [0, 0, top, left, 0, 0, bottom, right])
    if mode == "constant":
        return onnx.Pad(x, pads, pad_value or None)
    onnx.guard(pads >= 0, "got a negative padding, with which ONNX would copy other pixels")
    return onnx.Pad(x, pads, mode=mode)


@lowers("legacy.pad_constant_like")
def pad_constant_like(onnx: Builder, x: Value, like: Value, *, pad_value: float) -> Value:
    missing = [new - old for old, new in zip(x.shape, like.shape, strict=True)]
    return onnx.Pad(x, onnx.vector([*[0] * x.rank, *missing]), pad_value or None).assume(like.shape)


@lowers("legacy.space_to_depth")
def space_to_depth(onnx: Builder, x: Value, *, blocksize: int) -> Value:
    """Darknet's `reorg`: it moves depth to space, and then reads the result in the shape that the name promises."""
    batch, channels, height, width = x.shape
    shape = [batch, channels * blocksize**2, height // blocksize, width // blocksize]
    return onnx.reshape(onnx.DepthToSpace(x, blocksize=blocksize), shape)


@lowers("legacy.scaled_sizes")
def scaled_sizes(onnx: Builder, x: Value, scale: Value, *, data_format: str) -> Value:
    """The sizes of a resized image, which Paddle multiplies in float32 and rounds down."""
    sizes = x.shape[1:-1] if is_channels_last(data_format) else x.shape[2:]
    first = onnx.Gather(onnx.vector(scale, FLOAT32), 0)
    return onnx.cast(onnx.vector(sizes, FLOAT32) * first, INT64).assume([len(sizes)])


@lowers("legacy.spp")
def pyramid_pool(onnx: Builder, x: Value, *, pyramid_height: int, pooling_type: str) -> Value:
    """Pools into 1 x 1, 2 x 2, 4 x 4, ... bins, and joins all of them."""
    sizes = [size for size in x.shape[2:] if isinstance(size, int)]
    if len(sizes) != 2:
        raise Refusal("needs a fixed height and width; give them with --input-shape")
    pool, levels = onnx.MaxPool if pooling_type == "max" else onnx.AveragePool, []
    for bins in (2**level for level in range(pyramid_height)):
        kernel = [-(-size // bins) for size in sizes]
        pads = [(window * bins - size + 1) // 2 for window, size in zip(kernel, sizes)]
        if any(pad >= window or (size + 2 * pad) // window != bins for pad, window, size in zip(pads, kernel, sizes)):
            raise Refusal(f"has {bins} bins for the sizes {sizes}, so that some hold nothing but padding")
        levels.append(onnx.Flatten(pool(x, kernel_shape=kernel, strides=kernel, pads=pads * 2), axis=1))
    return onnx.concat(levels, 1)
