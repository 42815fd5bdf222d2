"""Putting patches back together into an image."""

from __future__ import annotations

import math

import numpy as np

from p2o.passes.builder import Builder, Value
from p2o.passes.formulas.axes import gather_or_fill
from p2o.passes.legalize.registry import decomposes
from p2o.support.diagnostics import Refusal

Ints = tuple[int, ...]


@decomposes("Col2Im")
def col2im(
    onnx: Builder,
    x: Value,
    image_shape: Value,
    block_shape: Value,
    *,
    dilations: Ints = (),
    pads: Ints = (),
    strides: Ints = (),
) -> Value:
    """Axis by axis, each pixel sums what the taps of the kernel have for it."""
    if (image := image_shape.ints) is None or (kernel := block_shape.ints) is None:
        raise Refusal("gets its shapes at run time, which only Col2Im allows")
    rank = len(image)
    dilations, pads, strides = dilations or (1,) * rank, pads or (0, 0) * rank, strides or (1,) * rank
    counts, sources = [], []
    for size, length, dilation, before, after, stride in zip(image, kernel, dilations, pads, pads[rank:], strides):
        count, tap = (size + before + after - (length - 1) * dilation - 1) // stride + 1, np.arange(length)
        patch, miss = np.divmod(np.arange(size)[:, None] + before - tap * dilation, stride)
        counts.append(count)
        sources.append(np.where((miss == 0) & (patch >= 0) & (patch < count), tap * count + patch, length * count))
    leading = x.shape[0], x.shape[1] // math.prod(kernel)
    paired = [0, 1, *(2 + axis + offset for axis in range(rank) for offset in (0, rank))]
    y = onnx.transpose(onnx.reshape(x, [*leading, *kernel, *counts]), paired)
    y = onnx.reshape(y, [*leading, *(length * count for length, count in zip(kernel, counts))])
    for axis, indices in enumerate(sources, 2):
        y = onnx.ReduceSum(gather_or_fill(onnx, y, axis, onnx.constant(indices), 0), [axis + 1], keepdims=0)
    return y
