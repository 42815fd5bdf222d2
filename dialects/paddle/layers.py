"""Shape rules of Paddle's convolutions, pools, norms and other layers. `shapes.py` says how a rule is written."""

from __future__ import annotations

from collections.abc import Sequence

from p2o.dialects.onnx.inference.facts import Facts
from p2o.dialects.onnx.inference.shapes import Dims, position
from p2o.dialects.onnx.inference.sizes import Dim, differ, product, spelled
from p2o.dialects.paddle.shapes import IntArray, ints, shape_of
from p2o.support.diagnostics import Refusal


def _is_channels_last(data_format: str) -> bool:
    return data_format.upper() in ("NLC", "NWC", "NHWC", "NDHWC")


def _channels(x: Facts, data_format: str) -> Dim:
    return x.shape[position(-1 if _is_channels_last(data_format) else 1, x.rank)]


def _image(x: Facts, channels: Dim | None, sizes: Sequence[Dim | None], data_format: str) -> Dims:
    return (x.shape[0], *sizes, channels) if _is_channels_last(data_format) else (x.shape[0], channels, *sizes)


def _require_lengths(count: int, paddings: Sequence[int], **lists: Sequence[int]) -> None:
    """`paddings` has an item for each spatial axis, or for each of its ends."""
    for name, items in lists.items():
        if len(items) != count:
            raise Refusal(f"needs {count} items in '{name}' for {count} spatial axes, not {len(items)}")
    if len(paddings) not in (count, 2 * count):
        raise Refusal(f"needs {count} or {2 * count} items in 'paddings' for {count} spatial axes, not {len(paddings)}")


def _check_convolution(x: Facts, filter: Facts, taken: Dim, groups: int, data_format: str) -> None:
    channels = _channels(x, data_format)
    if differ(channels, taken):
        raise Refusal(
            f"gets {channels} channels, in an input of shape {spelled(x.shape)}, but its filter takes {taken}"
        )
    if isinstance(filter.shape[0], int) and filter.shape[0] % groups:
        raise Refusal(f"needs a filter with a first size that {groups} divides, not {filter.shape[0]}")


@shape_of("conv2d", "conv3d", "depthwise_conv2d")
def _conv(
    x: Facts,
    filter: Facts,
    *,
    strides: tuple[int, ...],
    paddings: tuple[int, ...],
    dilations: tuple[int, ...],
    groups: int,
    padding_algorithm: str,
    data_format: str,
) -> Dims:
    count = x.rank - 2
    _require_lengths(count, paddings, strides=strides, dilations=dilations)
    _check_convolution(x, filter, filter.shape[1] * groups, groups, data_format)
    if padding_algorithm != "EXPLICIT":
        return _image(x, filter.shape[0], [None] * count, data_format)
    sizes = x.shape[1:-1] if _is_channels_last(data_format) else x.shape[2:]
    before, after = (paddings, paddings) if len(paddings) == count else (paddings[::2], paddings[1::2])
    slacks = [
        size + first + last - (kernel - 1) * dilation - 1
        for size, first, last, kernel, dilation in zip(sizes, before, after, filter.shape[2:], dilations)
    ]
    counts = [
        slack // stride + 1 if isinstance(slack, int) and slack >= 0 else None for slack, stride in zip(slacks, strides)
    ]
    return _image(x, filter.shape[0], counts, data_format)


@shape_of("conv2d_transpose", "conv3d_transpose", "depthwise_conv2d_transpose")
def _conv_transpose(
    x: Facts,
    filter: Facts,
    *_: object,
    strides: tuple[int, ...],
    paddings: tuple[int, ...],
    dilations: tuple[int, ...],
    groups: int,
    data_format: str,
) -> Dims:
    count = x.rank - 2
    _require_lengths(count, paddings, strides=strides, dilations=dilations)
    _check_convolution(x, filter, filter.shape[0], groups, data_format)
    return _image(x, filter.shape[1] * groups, [None] * count, data_format)


@shape_of("pool2d", "pool3d")
def _pool(
    x: Facts,
    window: IntArray | None = None,
    *,
    kernel_size: IntArray = (),
    strides: tuple[int, ...],
    paddings: tuple[int, ...],
    global_pooling: bool,
    data_format: str,
) -> Dims:
    count, kernel = x.rank - 2, ints(kernel_size if window is None else window)
    if kernel is not None and not global_pooling:
        _require_lengths(count, paddings, strides=strides, kernel_size=kernel)
    return _image(x, _channels(x, data_format), [None] * count, data_format)


@shape_of("linear_interp", "bilinear_interp", "bicubic_interp", "nearest_interp", "trilinear_interp")
def _interpolate(x: Facts, *_: object, data_format: str) -> Dims:
    return _image(x, _channels(x, data_format), [None] * (x.rank - 2), data_format)


def _require_sizes(size: Dim, vectors: Sequence[Facts | None]) -> None:
    for vector in vectors:
        if vector is not None and differ(vector.size, size):
            raise Refusal(f"normalises {size} channels, but has a weight of shape {spelled(vector.shape)}")


@shape_of("batch_norm", "instance_norm", "group_norm")
def _norm(x: Facts, *weights: Facts | None, data_format: str = "NCHW", groups: int = 1) -> Dims:
    channels = _channels(x, data_format)
    _require_sizes(channels, weights)
    if isinstance(channels, int) and channels % groups:
        raise Refusal(f"needs a number of channels that {groups} divides, not {channels}")
    return x.shape


@shape_of("layer_norm")
def _layer_norm(x: Facts, *weights: Facts | None, begin_norm_axis: int) -> Dims:
    _require_sizes(product(x.shape[x.axis(begin_norm_axis) :]), weights)
    return x.shape


@shape_of("embedding")
def _embedding(x: Facts, weight: Facts) -> Dims:
    return *x.shape, weight.shape[1]


@shape_of("pixel_shuffle")
def _pixel_shuffle(x: Facts, *, upscale_factor: int, data_format: str) -> Dims:
    channels, block = _channels(x, data_format), upscale_factor**2
    if isinstance(channels, int) and channels % block:
        raise Refusal(f"needs a number of channels that {block} divides, not {channels}")
    return _image(x, channels // block, [None, None], data_format)
