"""Convolutions and pools over gathered patches. ONNX Runtime has no other exact way for float64."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

from p2o.dialects.core.dtypes import INT64
from p2o.dialects.onnx.inference.sizes import product
from p2o.passes.builder import Builder, Dim, Value
from p2o.passes.formulas.axes import scale_and_shift
from p2o.passes.formulas.windows import Window, gather_taps, onnx_pads, pad_spatial, patches, slide
from p2o.passes.legalize.registry import decomposes
from p2o.support.diagnostics import Refusal

_MOST_TAPS = 169


def _windows(x: Value, kernel: Sequence[Dim], attrs: dict[str, Any]) -> list[Window]:
    rank = len(kernel)
    pads, dilations = attrs.get("pads", (0, 0) * rank), attrs.get("dilations", (1,) * rank)
    algorithm = {"NOTSET": "EXPLICIT", "VALID": "VALID", "SAME_UPPER": "SAME"}.get(attrs["auto_pad"])
    if algorithm is None or (algorithm == "SAME" and max(dilations) > 1) or attrs.get("ceil_mode"):
        raise Refusal("leaves its padding to the runtime")
    paddings = [pad for pair in zip(pads[:rank], pads[rank:]) for pad in pair]
    return slide(x.shape[2:], kernel, attrs.get("strides", (1,) * rank), paddings, algorithm, dilations)


def _weighed(onnx: Builder, taps: Value, weight: Value, bias: Value | None) -> Value:
    """`weight` has a matrix for each group, with a row for each output channel."""
    groups, rows, columns = weight.shape
    batch, image = taps.shape[0], taps.shape[taps.rank // 2 + 1 :]
    y = weight @ onnx.Reshape(taps, [batch, groups, columns, product(image)], allowzero=1)
    return scale_and_shift(onnx, onnx.reshape(y, [batch, groups * rows, *image]), 1, None, bias)


@decomposes("Conv")
def conv(onnx: Builder, x: Value, weight: Value, bias: Value | None = None, *, group: int, **attrs: Any) -> Value:
    matrices = onnx.reshape(weight, [group, weight.shape[0] // group, product(weight.shape[1:])])
    return _weighed(onnx, patches(onnx, x, _windows(x, weight.shape[2:], attrs)), matrices, bias)


def _sources(onnx: Builder, window: Window, extra: int) -> Value:
    """For each tap and each item of the result, the item of the input that reaches it, or else the input's size."""
    size = onnx.scalar(window.size, INT64)
    starts = onnx.arange(window.transposed_size + extra) + window.before - window.offsets(onnx)
    sources = starts / window.stride
    return onnx.Where(onnx.Equal(sources * window.stride, starts) & (starts > -1) & (sources < size), sources, size)


@decomposes("ConvTranspose")
def conv_transpose(
    onnx: Builder, x: Value, weight: Value, bias: Value | None = None, *, group: int, **attrs: Any
) -> Value:
    if attrs["auto_pad"].startswith("SAME") or "output_shape" in attrs:
        raise Refusal("leaves its padding to the runtime")
    inputs, outputs, *kernel = weight.shape
    windows, extras = _windows(x, kernel, attrs), attrs.get("output_padding", (0,) * len(kernel))
    padded = pad_spatial(onnx, x, [window._replace(before=0, after=1) for window in windows])
    taps = gather_taps(onnx, padded, [_sources(onnx, *axis) for axis in zip(windows, extras)])
    matrices = onnx.move_axis(onnx.reshape(weight, [group, inputs // group, outputs, product(kernel)]), 2, 1)
    return _weighed(onnx, taps, onnx.reshape(matrices, [group, outputs, -1]), bias)


@decomposes("AveragePool")
def average_pool(
    onnx: Builder, x: Value, *, kernel_shape: Sequence[int], count_include_pad: int, **attrs: Any
) -> Value:
    windows = _windows(x, kernel_shape, attrs)

    def sums(image: Value) -> Value:
        return onnx.ReduceSum(patches(onnx, image, windows), list(range(2, x.rank)), keepdims=0)

    return sums(x) / (product(kernel_shape) if count_include_pad else sums(onnx.full([1, 1, *x.shape[2:]], 1, x.dtype)))


@decomposes("MaxPool")
def max_pool(onnx: Builder, x: Value, *, kernel_shape: Sequence[int], storage_order: int, **attrs: Any) -> list[Value]:
    """One tap of the window after another, so that no tensor has more axes than `x`."""
    if storage_order or not x.dtype.is_float or product(kernel_shape) > _MOST_TAPS:
        raise Refusal("has no decomposition of this kind")
    windows = _windows(x, kernel_shape, attrs)
    pads = onnx_pads(windows)
    pads = [0, 0, *pads[: len(windows)], 0, 0, *pads[len(windows) :]]

    def taps(image: Value, fill: float) -> Iterator[Value]:
        padded = onnx.Pad(image, pads, fill) if any(pad != 0 for pad in pads) else image
        for tap in itertools.product(*map(range, kernel_shape)):
            starts = [offset * window.dilation for offset, window in zip(tap, windows)]
            ends = [start + (window.places - 1) * window.stride + 1 for start, window in zip(starts, windows)]
            yield onnx.Slice(padded, starts, ends, list(range(2, x.rank)), [window.stride for window in windows])

    if len(onnx.source.results) < 2 or not onnx.source.results[1].first_use:
        return [functools.reduce(onnx.Max, taps(x, -math.inf))]
    (best, index), *others = zip(taps(x, -math.inf), taps(onnx.reshape(onnx.arange(x.size), x.shape), 0))
    for items, places in others:
        best, index = onnx.Max(best, items), onnx.Where(items > best, places, index)
    return [best, index]
