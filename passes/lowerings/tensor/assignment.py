"""Copies, fills, and assignment through indices and masks."""

from __future__ import annotations

import functools

import numpy as np

from p2o.dialects.core.dtypes import BOOL, INT64
from p2o.dialects.onnx.inference.shapes import broadcast
from p2o.dialects.onnx.inference.sizes import product
from p2o.passes.builder import Builder, Value
from p2o.passes.conversion.registry import Complex, lowers
from p2o.passes.formulas.axes import flat
from p2o.passes.lowerings._axes import broadcast_to
from p2o.passes.lowerings.tensor.set_value import scatter_slices
from p2o.support.diagnostics import Refusal

_COPIES = ("assign", "assign_out", "share_data", "memcpy", "memcpy_d2h", "memcpy_h2d")


@lowers(*_COPIES, "assign_array", ignores=["dst_place_type"])
@lowers(*_COPIES, ignores=["dst_place_type"], complex=True)
def assign(onnx: Builder, x: Value | Complex, output: Value | None = None) -> Value | Complex:
    return x


@lowers("increment")
def increment(onnx: Builder, x: Value, *, value: float) -> Value:
    return x + onnx.constant(value, x.dtype)


@lowers("fill")
def fill(onnx: Builder, x: Value, value: Value) -> Value:
    return onnx.full(onnx.Shape(x), value, x.dtype)


@lowers("masked_fill")
def masked_fill(onnx: Builder, x: Value, mask: Value, value: Value) -> Value:
    value = onnx.scalar(value, x.dtype) if value.dims and value.size == 1 else onnx.cast(value, x.dtype)
    return onnx.Where(onnx.cast(mask, BOOL), value, x)


@lowers("index_add")
def index_add(onnx: Builder, x: Value, index: Value, add_value: Value, *, axis: int) -> Value:
    return scatter_slices(onnx, x, x.axis(axis), onnx.vector(index), add_value, add=True)


@lowers("index_put")
def index_put(onnx: Builder, x: Value, indices: list[Value], value: Value, *, accumulate: bool) -> Value:
    if not indices:
        return x
    value = onnx.cast(value, x.dtype)
    if len(indices) == 1 and indices[0].dtype is BOOL:
        (mask,), rest = indices, x.rank - indices[0].rank
        if all(size == 1 for size in value.shape[: max(value.rank - rest, 0)]):  # Each chosen item gets the same.
            value = _with_rank_at_most(onnx, value, rest)
            mask = onnx.unsqueeze(mask, *range(mask.rank, x.rank))
            return onnx.Where(mask, x + value if accumulate else value, x).assume(x.shape)
    columns = [column for index in indices for column in _columns(onnx, index)]
    indexed, rest_shape = x.shape[: len(columns)], x.shape[len(columns) :]
    shape = broadcast(*[column.shape for column in columns])
    if len(columns) > 1 and not all(isinstance(size, int) for size in shape):
        functools.reduce(onnx.Add, columns)  # Its shape is where the broadcast sizes can be read.
    updates = broadcast_to(onnx, _with_rank_at_most(onnx, value, len(shape + rest_shape)), shape + rest_shape)
    if not accumulate:
        return onnx.ScatterND(x, onnx.stack([broadcast_to(onnx, column, shape) for column in columns], -1), updates)
    flat = columns[0]
    if len(columns) > 1:
        terms = [onnx.Mod(c, size) * product(indexed[i + 1 :]) for i, (c, size) in enumerate(zip(columns, indexed))]
        flat = functools.reduce(onnx.Add, terms)
    rows, updates = onnx.reshape(x, [product(indexed), *rest_shape]), onnx.reshape(updates, [flat.size, *rest_shape])
    return onnx.reshape(scatter_slices(onnx, rows, 0, onnx.vector(flat), updates, add=True), x.shape)


def _columns(onnx: Builder, index: Value) -> list[Value]:
    """An index's positions along each axis that it covers: a mask covers as many as it has."""
    if index.dtype is not BOOL:
        return [onnx.cast(index, INT64)]
    found = onnx.NonZero(index)
    return [onnx.Gather(found, axis, axis=0) for axis in range(index.rank)]


def _with_rank_at_most(onnx: Builder, value: Value, rank: int) -> Value:
    return onnx.squeeze(value, *range(value.rank - rank))


@lowers("fill_diagonal")
def fill_diagonal(onnx: Builder, x: Value, *, value: float, offset: int, wrap: bool) -> Value:
    filler = onnx.constant(value, x.dtype)
    if x.rank < 2:
        raise Refusal("needs a tensor of rank 2 or more")
    if x.rank == 2:
        rows, width = onnx.unsqueeze(onnx.arange(x.shape[0]), 1), x.shape[1]
        # Without wrapping, the diagonal ends with the square. With it, it starts again after a row's pause.
        column = onnx.Mod(rows, width + 1) if wrap else rows
        return onnx.Where(onnx.Equal(column + offset, onnx.arange(width)) & (column < width), filler, x)
    width = x.shape[1]
    stride = sum(product(x.shape[axis + 1 :]) for axis in range(x.rank))
    steps = onnx.Range(0, onnx.scalar(x.size if wrap else width * width, INT64), onnx.scalar(stride, INT64))
    shifted = onnx.Mod(steps, width) + offset
    places = onnx.Compress(steps + offset, (shifted >= 0) & (shifted < width), axis=0)
    filled = scatter_slices(onnx, onnx.reshape(x, [x.size]), 0, places, broadcast_to(onnx, filler, places.shape))
    return onnx.reshape(filled, x.shape)


@lowers("fill_diagonal_tensor")
def fill_diagonal_tensor(onnx: Builder, x: Value, y: Value, *, offset: int, dim1: int, dim2: int) -> Value:
    """`y` has the other axes of `x`, and then the diagonal's. For a matrix it may be a row."""
    first, second = x.axis(dim1), x.axis(dim2)
    order = [first, second, *(axis for axis in range(x.rank) if axis not in (first, second))]
    moved = onnx.transpose(x, order)
    places = onnx.Add(onnx.unsqueeze(onnx.arange(y.shape[-1]), 1), [max(-offset, 0), max(offset, 0)])
    updates = broadcast_to(
        onnx, onnx.move_axis(y, -1, 0) if x.rank > 2 else flat(onnx, y), (y.shape[-1], *moved.shape[2:])
    )
    return onnx.transpose(onnx.ScatterND(moved, places, updates), np.argsort(order).tolist())
