"""The ops that fill, cut, pad and rearrange tensors."""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np

from p2o.dialects.core.dtypes import BOOL, INT64
from p2o.dialects.onnx.inference.sizes import product
from p2o.dialects.weights import to_tensor
from p2o.dialects.weights.evaluation import slice_range
from p2o.passes.builder import Builder, Dim, Value
from p2o.passes.formulas.axes import resized
from p2o.passes.legalize.registry import decomposes
from p2o.support.diagnostics import Refusal

_MOST_COPIES = 256


@decomposes("ConstantOfShape")
def constant_of_shape(onnx: Builder, shape: Value, *, value: Any = None) -> Value:
    fill = None if value is None else to_tensor(value)
    return onnx.Expand(onnx.scalar(0.0 if fill is None else onnx.from_tensor(fill)), shape)


@decomposes("Expand")
def expand(onnx: Builder, x: Value, shape: Value) -> Value:
    added = int(shape.shape[0]) - x.rank
    x, target = onnx.unsqueeze(x, *range(added)), onnx.vector([*[1] * -added, shape])
    is_single = onnx.cast(onnx.Equal(onnx.Shape(x), 1), INT64)
    return onnx.Tile(x, (target - 1) * is_single + 1) if x.rank else x


@decomposes("Tile")
def tile(onnx: Builder, x: Value, repeats: Value) -> Value:
    if repeats.ints is None or not all(0 < count <= _MOST_COPIES for count in repeats.ints):
        raise Refusal("makes many copies, or a number that is known only at run time")
    for axis, count in enumerate(repeats.ints):
        x = onnx.concat([x] * count, axis)
    return x


@decomposes("Range")
def arange(onnx: Builder, start: Value, limit: Value, delta: Value, **attrs: Any) -> Value:
    if start.item == 0 and delta.item == 1 and limit.dtype is INT64:
        return _indices(onnx, limit)
    if delta.dtype.is_float:
        count = onnx.cast(onnx.Ceil((limit - start) / delta), INT64)
    else:
        count = onnx.cast((limit - start + delta - onnx.Sign(delta)) / delta, INT64)
    return onnx.cast(_indices(onnx, count), start.dtype) * delta + start


def _indices(onnx: Builder, count: Value) -> Value:
    if count.item is not None:
        return onnx.constant(np.arange(count.item, dtype=np.int64))
    return onnx.squeeze(onnx.NonZero(onnx.full([onnx.Max(count, 0)], True, BOOL)), 0)


@decomposes("NonZero")
def non_zero(onnx: Builder, x: Value) -> Value:
    if x.dtype is BOOL:
        raise Refusal("finds what is true")
    return onnx.NonZero(onnx.cast(x, BOOL))


@decomposes("Size")
def size(onnx: Builder, x: Value) -> Value:
    return onnx.ReduceProd(onnx.Shape(x), keepdims=0)


@decomposes("Flatten")
def flatten(onnx: Builder, x: Value, *, axis: int) -> Value:
    sizes = [product(x.shape[:axis]), product(x.shape[axis:])]
    return onnx.Reshape(x, sizes, allowzero=True).assume(sizes)  # Without a -1, which fails on an empty batch.


@decomposes("Split")
def split(onnx: Builder, x: Value, sizes: Value | None = None, *, axis: int, num_outputs: int = 0) -> list[Value]:
    if sizes is None:
        most = onnx.vector([(x.shape[axis] + num_outputs - 1) // num_outputs])
        ends = [most * (index + 1) for index in range(num_outputs)]
    else:
        ends = list(itertools.accumulate(onnx.vector([item]) for item in onnx.items(sizes)))
    return [onnx.slice(x, axis, start, end) for start, end in itertools.pairwise([onnx.vector([0]), *ends])]


@decomposes("Slice")
def gather_slice(
    onnx: Builder, x: Value, starts: Value, ends: Value, axes: Value | None = None, steps: Value | None = None
) -> Value:
    firsts, lasts = onnx.items(starts), onnx.items(ends)
    cut = range(len(firsts)) if axes is None else axes.ints
    strides = (1,) * len(firsts) if steps is None else steps.ints
    if cut is None or strides is None:
        raise Refusal("gets its axes or steps at run time")
    for axis, start, end, step in zip(cut, firsts, lasts, strides):
        x = onnx.Gather(x, _kept(onnx, x.shape[axis], start, end, step), axis=axis)
    return x


def _kept(onnx: Builder, size: Dim, start: Dim | Value, end: Dim | Value, step: int) -> Value:
    if isinstance(size, int) and isinstance(start, int) and isinstance(end, int):
        return onnx.constant(np.array(slice_range(size, start, end, step), np.int64))
    length = onnx.scalar(size, INT64)
    last = length if step > 0 else length - 1

    def clamped(bound: Dim | Value, lowest: int) -> Value:
        place = onnx.scalar(bound, INT64)
        return onnx.Min(onnx.Max(place + length * onnx.cast(place < 0, INT64), lowest), last)

    return onnx.Range(clamped(start, 0), clamped(end, 0 if step > 0 else -1), step)


@decomposes("Pad")
def pad(
    onnx: Builder, x: Value, pads: Value, fill: Value | None = None, axes: Value | None = None, *, mode: str
) -> Value:
    if (padded := range(x.rank) if axes is None else axes.ints) is None:
        raise Refusal("gets its axes at run time")
    amounts = onnx.items(pads)
    for axis, before, after in zip(map(x.axis, padded), amounts, amounts[len(padded) :]):
        if mode != "constant" and not all(isinstance(n, int) and n >= 0 for n in (before, after)):
            before, after = onnx.scalar(before), onnx.scalar(after)  # What is cut off is not repeated.
            x = onnx.slice(x, axis, onnx.Max(-before, 0), onnx.scalar(x.shape[axis]) + onnx.Min(after, 0))
            before, after = onnx.Max(before, 0), onnx.Max(after, 0)
        if (before, after) != (0, 0):
            x = _pad_axis(onnx, x, axis, onnx.scalar(before), onnx.scalar(after), 0 if fill is None else fill, mode)
    return x


def _pad_axis(onnx: Builder, x: Value, axis: int, before: Value, after: Value, fill: Value | int, mode: str) -> Value:
    size = onnx.scalar(x.shape[axis])
    places = onnx.Range(-before, size + after, 1)
    if mode == "constant":
        x = onnx.Concat(x, onnx.full(resized(x, axis, 1), fill, x.dtype), axis=axis)
        places = onnx.Where((places < 0) | (places > size), size, places)
    elif mode == "edge":
        places = onnx.Min(onnx.Max(places, 0), size - 1)
    elif mode == "reflect":
        places = size - 1 - onnx.Abs(size - 1 - onnx.Mod(places, onnx.Max(size * 2 - 2, 1)))
    else:
        places = onnx.Mod(places, size)
    return onnx.Gather(x, places, axis=axis)


@decomposes("Trilu")
def trilu(onnx: Builder, x: Value, k: Value | None = None, *, upper: int) -> Value:
    rows, columns = onnx.unsqueeze(onnx.arange(x.shape[x.axis(-2)]), 1), onnx.arange(x.shape[-1])
    diagonal = rows if k is None else rows + onnx.scalar(k)
    return onnx.Where(columns < diagonal if upper else columns > diagonal, 0, x)


@decomposes("DepthToSpace")
def depth_to_space(onnx: Builder, x: Value, *, blocksize: int, mode: str) -> Value:
    (n, c, h, w), block = x.shape, blocksize
    depth = c // block**2
    parts, perm = (
        ([block, block, depth], [0, 3, 4, 1, 5, 2]) if mode == "DCR" else ([depth, block, block], [0, 1, 4, 2, 5, 3])
    )
    return onnx.reshape(onnx.transpose(onnx.reshape(x, [n, *parts, h, w]), perm), [n, depth, h * block, w * block])


@decomposes("SpaceToDepth")
def space_to_depth(onnx: Builder, x: Value, *, blocksize: int, mode: str) -> Value:
    (n, c, h, w), block = x.shape, blocksize
    blocks = onnx.reshape(x, [n, c, h // block, block, w // block, block])
    perm = [0, 3, 5, 1, 2, 4] if mode == "DCR" else [0, 1, 3, 5, 2, 4]
    return onnx.reshape(onnx.transpose(blocks, perm), [n, c * block**2, h // block, w // block])
