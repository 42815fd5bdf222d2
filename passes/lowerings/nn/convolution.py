"""Convolutions, and the ops that cut an image into patches and put it back together."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from p2o.dialects.onnx.inference.sizes import product
from p2o.passes.builder import Builder, Dim, Value
from p2o.passes.conversion.registry import lowers
from p2o.passes.formulas.windows import (
    Window,
    kernel_shape,
    onnx_pads,
    pad_spatial,
    patches,
    slide,
    window_attributes,
    with_overhangs,
)
from p2o.passes.lowerings.nn._layout import channels_first, in_layout
from p2o.support.diagnostics import Refusal

Ints = tuple[int, ...]


@lowers("conv2d", "conv3d", "depthwise_conv2d", "depthwise_conv2d_bias", "depthwise_conv3d_bias")
def conv(
    onnx: Builder,
    x: Value,
    weight: Value,
    bias: Value | None = None,
    *,
    strides: Ints,
    paddings: Ints,
    padding_algorithm: str,
    dilations: Ints,
    groups: int,
    data_format: str,
) -> Value:
    x = channels_first(onnx, x, data_format)
    windows = slide(x.shape[2:], weight.shape[2:], strides, paddings, padding_algorithm, dilations)
    x, windows = with_overhangs(onnx, x, windows)
    sizes = [window.places for window in windows]
    if any(isinstance(size, int) and size < 1 for size in sizes):
        raise Refusal(f"has a kernel that doesn't fit into its input of {list(x.shape[2:])}; use a larger input")
    if (attrs := window_attributes(windows)) is None:
        x = pad_spatial(onnx, x, windows)
        attrs = window_attributes([window._replace(before=0, after=0) for window in windows])
    y = onnx.Conv(x, weight, bias, dilations=[window.dilation for window in windows], group=groups, **attrs or {})
    return in_layout(onnx, y.assume([None, None, *sizes]), data_format)


@lowers("conv2d_transpose", "depthwise_conv2d_transpose", "conv3d_transpose")
def conv_transpose(
    onnx: Builder,
    x: Value,
    weight: Value,
    sizes: Value | list[Value] | None = None,
    *,
    strides: Ints,
    paddings: Ints,
    output_padding: Ints,
    padding_algorithm: str,
    dilations: Ints,
    groups: int,
    data_format: str,
    output_size: Ints = (),
) -> Value:
    x = channels_first(onnx, x, data_format)
    windows = slide(x.shape[2:], weight.shape[2:], strides, paddings, padding_algorithm, dilations)
    natural = [window.transposed_size for window in windows]
    wanted: Sequence[Dim | Value] = output_size if sizes is None else onnx.items(sizes)
    if wanted:
        surplus = onnx.vector(wanted) - onnx.vector(natural)
        onnx.guard((surplus >= 0) & (surplus < strides), "got an output_size that its input can't have come from")
    wanted = wanted or [size + extra for size, extra in zip(natural, output_padding or [0] * len(windows))]
    extras = [None if isinstance(size, Value) else size - least for size, least in zip(wanted, natural, strict=True)]
    attrs: dict[str, Any] = {
        "kernel_shape": kernel_shape(windows),
        "strides": strides,
        "dilations": [window.dilation for window in windows],
        "group": groups,
    }
    if all(w.has_fixed_padding and isinstance(e, int) and 0 <= e < w.stride for w, e in zip(windows, extras)):
        y = onnx.ConvTranspose(
            x, weight, pads=onnx_pads(windows), output_padding=extras if any(extras) else None, **attrs
        )
        return in_layout(onnx, y, data_format)
    # What attributes can't spell is cut from a result that is large enough for any case.
    y = onnx.ConvTranspose(x, weight, pads=[0, 0] * len(windows), **attrs)
    spare = [0 if extra == 0 else max(w.stride, w.dilation) - 1 for w, extra in zip(windows, extras)]
    y = pad_spatial(onnx, y, [window._replace(before=0, after=after) for window, after in zip(windows, spare)])
    starts = [window.before for window in windows]
    y = onnx.Slice(y, onnx.vector(starts), onnx.vector([s + n for s, n in zip(starts, wanted)]), list(range(2, x.rank)))
    return in_layout(onnx, y.assume([None, None, *(None if isinstance(n, Value) else n for n in wanted)]), data_format)


def _patch_windows(sizes: Sequence[Dim], kernel: Ints, strides: Ints, paddings: Ints, dilations: Ints) -> list[Window]:
    if len(paddings) != 4:
        raise Refusal(f"has {len(paddings)} paddings, where it needs top, left, bottom and right")
    top, left, bottom, right = paddings
    return slide(sizes, kernel, strides, (top, bottom, left, right), dilations=dilations)


@lowers("unfold")
def unfold(onnx: Builder, x: Value, *, kernel_sizes: Ints, strides: Ints, paddings: Ints, dilations: Ints) -> Value:
    batch, channels, *sizes = x.shape
    x, windows = with_overhangs(onnx, x, _patch_windows(sizes, kernel_sizes, strides, paddings, dilations))
    shape = [batch, channels * product(kernel_sizes), product(window.places for window in windows)]
    return onnx.reshape(patches(onnx, x, windows), shape)


@lowers("fold")
def fold(
    onnx: Builder, x: Value, *, output_sizes: Ints, kernel_sizes: Ints, strides: Ints, paddings: Ints, dilations: Ints
) -> Value:
    windows = _patch_windows(output_sizes, kernel_sizes, strides, paddings, dilations)
    pads = onnx_pads([window._replace(after=window.after + window.most_overhang) for window in windows])
    return onnx.Col2Im(x, output_sizes, kernel_sizes, strides=strides, pads=pads, dilations=dilations)
