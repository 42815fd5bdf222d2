"""Pools and their inverse.

Nothing here sets ONNX's `ceil_mode`, whose last window differs from Paddle's, and between ONNX's checker and its
runtimes. Rounding up is the same as more padding at the end.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

from p2o.dialects.core.dtypes import FLOAT32, INT32, INT64
from p2o.dialects.onnx.inference.sizes import function_of, product
from p2o.passes.builder import Builder, Dim, Value
from p2o.passes.conversion.registry import constant_ints, is_used, lowers
from p2o.passes.formulas.windows import Window, slide, window_attributes
from p2o.passes.lowerings._checks import at_least
from p2o.passes.lowerings.nn._bins import adaptive_bins, average_bins, fractional_bins, max_bins, sliding_bins, sum_bins
from p2o.passes.lowerings.nn._layout import channels_first, in_layout, is_channels_last
from p2o.support.diagnostics import Refusal

Ints = tuple[int, ...]


def _rounded(window: Window, ceil_mode: bool) -> Window:
    """Pads the end so that rounding down gives Paddle's count of windows, unless a dynamic axis turns out short."""
    padded = window._replace(after=window.after + window.stride - 1) if ceil_mode else window
    if not isinstance(slack := padded.slack, int):
        return padded
    unused = slack % window.stride if slack >= 0 else -padded.most_overhang
    return window._replace(after=max(padded.after - unused, window.after))


def _with_overhangs(
    onnx: Builder, windows: Sequence[Window], pool: Callable[[Sequence[Window]], Sequence[Value]]
) -> tuple[Value, ...]:
    """A dynamic axis that is a little shorter than the kernel has one window in Paddle, and none in ONNX.

    So the end is padded for that case. On a longer axis this may add a window, which is cut off.
    """
    results = pool([window._replace(after=window.after + window.most_overhang) for window in windows])
    return _cut_to_paddles_count(onnx, results, windows)


def _cut_to_paddles_count(onnx: Builder, results: Sequence[Value], windows: Sequence[Window]) -> tuple[Value, ...]:
    short = {axis: window for axis, window in enumerate(windows, 2) if window.most_overhang}
    if not short:
        return tuple(results)
    ends = onnx.vector([window.paddle_places(onnx) for window in short.values()])
    sizes = [function_of("pooled", *window) if window.most_overhang else None for window in windows]
    return tuple(onnx.Slice(y, [0] * len(short), ends, list(short)).assume([None, None, *sizes]) for y in results)


def _can_round_up(windows: Sequence[Window]) -> bool:
    """Whether `ceil_mode` can stand for the padding of `_with_overhangs`. ncnn and MNN can't average over that."""

    def fits(window: Window) -> bool:
        if isinstance(window.slack, int):
            return window.slack >= 0 and window.slack % window.stride == 0
        return window.stride == 1 or int(window.kernel) >= window.stride

    is_unpadded = all(window.before == window.after == 0 for window in windows)
    return is_unpadded and all(map(fits, windows)) and any(window.most_overhang for window in windows)


def _pool_attributes(windows: Sequence[Window]) -> dict[str, Any] | None:
    """None unless every window is sure to touch the image, as ONNX Runtime demands."""
    attrs = window_attributes(windows)
    if attrs and all(0 <= pad < kernel for pad, kernel in zip(attrs.get("pads", ()), attrs["kernel_shape"] * 2)):
        return attrs
    return None


def _even_windows(sizes: Sequence[Dim], counts: Sequence[Dim | Value]) -> list[Window] | None:
    """The windows of an adaptive pool, if they are of one length and evenly spaced."""
    windows = []
    for size, count in zip(sizes, counts, strict=True):
        if isinstance(count, int) and count < 1:
            raise Refusal(f"has the output size {count}; give a positive one")
        if size == count:
            windows.append(Window(size, 1, 1, 1, 0, 0))
        elif isinstance(size, int) and isinstance(count, int) and size >= count and size % count <= 1:
            windows.append(Window(size, size // count + size % count, size // count, 1, 0, 0))
        else:
            return None
    return windows


def _average(onnx: Builder, x: Value, windows: Sequence[Window], exclusive: bool) -> Value:
    if attrs := _pool_attributes(windows):
        if exclusive or all(window.before == 0 for window in windows):
            return onnx.AveragePool(x, **attrs)
        if all(window.has_fixed_padding and window.after <= window.before for window in windows):
            return onnx.AveragePool(x, count_include_pad=1, **attrs)
    return average_bins(onnx, x, [sliding_bins(onnx, window, exclusive) for window in windows])


def _maximum(onnx: Builder, x: Value, windows: Sequence[Window]) -> Value:
    if attrs := _pool_attributes(windows):
        return onnx.MaxPool(x, **attrs)
    return max_bins(onnx, x, [sliding_bins(onnx, window) for window in windows])[0]


def _adaptive_average(onnx: Builder, x: Value, counts: Sequence[Dim | Value]) -> Value:
    if all(count == 1 for count in counts):
        return onnx.GlobalAveragePool(x)
    if windows := _even_windows(x.shape[2:], counts):
        return _average(onnx, x, windows, exclusive=True)
    return average_bins(onnx, x, [adaptive_bins(onnx, *axis) for axis in zip(x.shape[2:], counts)])


@lowers("pool2d", "pool3d", limits="a constant kernel size, unless adaptive")
def pool(
    onnx: Builder,
    x: Value,
    kernel: Value | list[Value] | None = None,
    *,
    strides: Ints,
    paddings: Ints,
    ceil_mode: bool,
    exclusive: bool,
    data_format: str,
    pooling_type: str,
    global_pooling: bool,
    adaptive: bool,
    padding_algorithm: str,
    kernel_size: Ints = (),
) -> Value:
    if pooling_type not in ("avg", "max"):
        raise Refusal(f"has the pooling type '{pooling_type}', which is neither avg nor max")
    if adaptive and pooling_type == "max":
        raise Refusal("is an adaptive maximum, for which Paddle's kernel doesn't adapt; use F.adaptive_max_pool2d")
    x = channels_first(onnx, x, data_format)
    if adaptive:
        counts = x.shape[2:] if global_pooling else kernel_size if kernel is None else onnx.items(kernel)
        y = _adaptive_average(onnx, x, counts)
    elif global_pooling:
        y = onnx.GlobalAveragePool(x) if pooling_type == "avg" else onnx.GlobalMaxPool(x)
    else:
        kernel_size = kernel_size if kernel is None else constant_ints(kernel, "kernel_size")
        windows = [
            _rounded(w, ceil_mode) for w in slide(x.shape[2:], kernel_size, strides, paddings, padding_algorithm)
        ]
        reduce = functools.partial(_average, exclusive=exclusive) if pooling_type == "avg" else _maximum
        if pooling_type == "avg" and _can_round_up(windows) and (attrs := _pool_attributes(windows)):
            [y] = _cut_to_paddles_count(onnx, [onnx.AveragePool(x, ceil_mode=1, **attrs)], windows)
        else:
            [y] = _with_overhangs(onnx, windows, lambda padded: [reduce(onnx, x, padded)])
    return in_layout(onnx, y, data_format)


@lowers("lp_pool2d", ignores=["exclusive", "pooling_type"], limits="neither global nor adaptive")
def lp_pool2d(
    onnx: Builder,
    x: Value,
    *,
    kernel_size: Ints,
    strides: Ints,
    paddings: Ints,
    ceil_mode: bool,
    data_format: str,
    global_pooling: bool,
    adaptive: bool,
    padding_algorithm: str,
    norm_type: float,
) -> Value:
    if global_pooling or adaptive or norm_type == 0:
        raise Refusal("is global, adaptive or of norm 0, which F.lp_pool2d never is; use that function")
    x = channels_first(onnx, x, data_format)
    windows = [_rounded(w, ceil_mode) for w in slide(x.shape[2:], kernel_size, strides, paddings, padding_algorithm)]
    [y] = _with_overhangs(onnx, windows, lambda padded: [_lp_norm(onnx, x, padded, norm_type)])
    return in_layout(onnx, y, data_format)


def _lp_norm(onnx: Builder, x: Value, windows: Sequence[Window], order: float) -> Value:
    """Unlike ONNX's LpPool, Paddle takes no absolute values."""
    if order == math.inf:
        return _maximum(onnx, x, windows)
    powers = onnx.Pow(x, onnx.scalar(order, x.dtype))
    if attrs := _pool_attributes(windows):
        sums = onnx.AveragePool(powers, count_include_pad=1, **attrs) * product(window.kernel for window in windows)
    else:
        sums = sum_bins(onnx, powers, [sliding_bins(onnx, window) for window in windows])
    return onnx.Pow(sums, onnx.scalar(1 / order, x.dtype))


@lowers("max_pool2d_with_index", "max_pool3d_with_index")
def max_pool_with_index(
    onnx: Builder,
    x: Value,
    *,
    kernel_size: Ints,
    strides: Ints,
    paddings: Ints,
    global_pooling: bool,
    adaptive: bool,
    ceil_mode: bool,
) -> tuple[Value, ...]:
    image = x.shape[2:]
    if adaptive or global_pooling:
        counts = [1] * len(image) if not adaptive else image if global_pooling else kernel_size
        if all(count == 1 for count in counts) and not is_used(onnx, 1):
            return (onnx.GlobalMaxPool(x),)
        if (windows := _even_windows(image, counts)) is None:
            return max_bins(onnx, x, [adaptive_bins(onnx, *axis) for axis in zip(image, counts)])
    else:
        windows = [_rounded(window, ceil_mode) for window in slide(image, kernel_size, strides, paddings[: len(image)])]
    return _with_overhangs(onnx, windows, functools.partial(_maximum_with_index, onnx, x))


def _maximum_with_index(onnx: Builder, x: Value, windows: Sequence[Window]) -> tuple[Value, ...]:
    if not is_used(onnx, 1):
        return (_maximum(onnx, x, windows),)
    if (attrs := _pool_attributes(windows)) is None:
        return max_bins(onnx, x, [sliding_bins(onnx, window) for window in windows])
    # ONNX counts through the whole batch, and Paddle within each image.
    y, places = onnx.emit("MaxPool", x, outputs=2, **attrs)
    return y, onnx.cast(onnx.Mod(places, product(x.shape[2:])), INT32)


@lowers("fractional_max_pool2d", "fractional_max_pool3d", ignores=["return_mask"])
def fractional_max_pool(
    onnx: Builder, x: Value, *, output_size: Ints, kernel_size: Ints, random_u: float
) -> tuple[Value, Value]:
    for size, count, kernel in zip(x.shape[2:], output_size, kernel_size):
        onnx.guard(x.size == 0 or at_least(onnx, size, count + max(kernel - 1, 0)), "got too small an input")
    chance = onnx.constant(random_u, FLOAT32) if random_u else onnx.RandomUniform(shape=[1], dtype=FLOAT32)
    return max_bins(
        onnx, x, [fractional_bins(onnx, *axis, chance) for axis in zip(x.shape[2:], output_size, kernel_size)]
    )


@lowers("unpool", "unpool3d")
def unpool(
    onnx: Builder,
    x: Value,
    indices: Value,
    sizes: Value | list[Value] | None = None,
    *,
    ksize: Ints,
    strides: Ints,
    data_format: str,
    padding: Ints = (),
    paddings: Ints = (),
    output_size: Ints = (),
) -> Value:
    if is_channels_last(data_format):
        raise Refusal(f"has the layout {data_format}, which Paddle's kernel doesn't honour; put the channels first")
    batch, channels, *pooled = x.shape
    image: Sequence[Dim | Value] = output_size if sizes is None else onnx.items(sizes)
    if not image or any(isinstance(size, int) and size < 1 for size in image):
        windows = slide(pooled, ksize, strides, padding or paddings)
        image = [window.transposed_size for window in windows]
    image = image[-len(pooled) :]
    flat = [batch, channels, product(pooled)]
    zeros = onnx.full([batch, channels, math.prod(image[1:], start=image[0])], 0, x.dtype)
    y = onnx.ScatterElements(zeros, onnx.reshape(onnx.cast(indices, INT64), flat), onnx.reshape(x, flat), axis=2)
    return onnx.reshape(y, [batch, channels, *image])
