"""Ops that read the elements that a tensor of indices names."""

from __future__ import annotations

import numpy as np

from p2o.dialects.core.dtypes import BOOL, FLOAT32, INT64, DType
from p2o.dialects.onnx.inference.sizes import never_negative
from p2o.passes.builder import Builder, Value
from p2o.passes.builder.control_flow import Trip
from p2o.passes.conversion.registry import lowers
from p2o.passes.formulas.axes import flat, positions, resized
from p2o.passes.lowerings._axes import broadcast_to, on_axis
from p2o.passes.lowerings._checks import is_index, is_never_negative, not_negative
from p2o.passes.lowerings.tensor.slicing import flip


@lowers("gather")
def gather(onnx: Builder, x: Value, index: Value, axis: Value) -> Value:
    """A column of indices counts as a vector."""
    index = flat(onnx, index) if index.rank == 2 else index
    return on_axis(onnx, x, axis, lambda axis: [onnx.Gather(x, index, axis=axis)])[0]


@lowers("index_select")
def index_select(onnx: Builder, x: Value, index: Value, *, axis: int) -> Value:
    return onnx.Gather(x, flat(onnx, index), axis=axis)


@lowers("gather_nd")
def gather_nd(onnx: Builder, x: Value, index: Value) -> Value:
    *lead, depth = index.shape
    if depth == 0:
        return broadcast_to(onnx, x, [*lead, *x.shape])
    return onnx.GatherND(x, onnx.cast(index, INT64))


@lowers("take_along_axis")
def take_along_axis(onnx: Builder, x: Value, indices: Value, *, axis: int) -> Value:
    return onnx.GatherElements(x, indices, axis=axis)


@lowers("index_sample")
def index_sample(onnx: Builder, x: Value, index: Value) -> Value:
    onnx.guard(not_negative(onnx, index), "got a negative index")
    return onnx.GatherElements(x, index, axis=1)


@lowers("embedding", "embedding_with_scaled_gradient", ignores=["sparse"])
def embedding(onnx: Builder, ids: Value, weight: Value, *, padding_idx: int) -> Value:
    """The padding's row reads as zeros, whatever the weight holds."""
    ids = ids if ids.dtype.bits >= 32 else onnx.cast(ids, INT64)
    # Paddle stops below -1, where Gather would count from the end. Past the end, Gather stops by itself.
    places = ids if is_never_negative(onnx, ids) else onnx.Where(ids < -1, onnx.scalar(weight.shape[0], ids.dtype), ids)
    rows = onnx.Gather(weight, places)
    return rows if padding_idx == -1 else onnx.Where(onnx.unsqueeze(onnx.Equal(ids, padding_idx), -1), 0, rows)


@lowers("masked_select")
def masked_select(onnx: Builder, x: Value, mask: Value) -> Value:
    if x.shape != mask.shape:
        x = onnx.Expand(x, onnx.Shape(mask))
        mask = broadcast_to(onnx, mask, x.shape)
    return onnx.Compress(flat(onnx, x), flat(onnx, mask), axis=0)


@lowers("nonzero")
def nonzero(onnx: Builder, x: Value) -> Value:
    return onnx.transpose(onnx.NonZero(onnx.cast(x, BOOL)), [1, 0])


@lowers("repeat_interleave", ignores=["output_size"])
def repeat_interleave(onnx: Builder, x: Value, *, repeats: int, axis: int) -> Value:
    axis = x.axis(axis)
    copies = broadcast_to(onnx, onnx.unsqueeze(x, axis + 1), resized(x, axis, x.shape[axis], repeats))
    return onnx.reshape(copies, resized(x, axis, x.shape[axis] * repeats))


@lowers("repeat_interleave_with_tensor_index", ignores=["output_size"])
def repeat_interleave_with_tensor_index(onnx: Builder, x: Value, repeats: Value, *, axis: int) -> Value:
    onnx.guard(not_negative(onnx, repeats), "got a negative count")
    if (counts := repeats.ints) is not None:
        return onnx.Gather(x, np.repeat(np.arange(len(counts)), counts), axis=axis)
    repeats = flat(onnx, repeats)
    rows = onnx.Gather(onnx.NonZero(_below(onnx, repeats, onnx.ReduceMax(onnx.vector([repeats, 0])))), 0)
    return onnx.Gather(x, rows, axis=axis)


def _below(onnx: Builder, lengths: Value, width: Value) -> Value:
    """A new last axis on which the first `lengths` places are true."""
    return onnx.arange(width, lengths.dtype) < onnx.unsqueeze(lengths, -1)


def _width(onnx: Builder, given: Value, needed: Value) -> Value:
    """A negative width stands for the largest that is needed."""
    (width,) = onnx.items(given)
    if not isinstance(width, Value) and never_negative(width):
        return given
    given = onnx.scalar(given, INT64)
    return onnx.Where(given < 0, onnx.cast(onnx.ReduceMax(needed, keepdims=False), INT64), given)


@lowers("sequence_mask")
def sequence_mask(onnx: Builder, lengths: Value, max_len: Value, *, out_dtype: DType) -> Value:
    return onnx.cast(_below(onnx, lengths, _width(onnx, max_len, lengths)), out_dtype)


@lowers("one_hot")
def one_hot(onnx: Builder, x: Value, num_classes: Value) -> Value:
    (count,) = onnx.items(_width(onnx, num_classes, x + 1))
    onnx.guard(is_index(onnx, x, count), "got a label that is no class")
    return onnx.cast(onnx.Equal(onnx.unsqueeze(x, -1), onnx.arange(count, x.dtype)), FLOAT32)


@lowers("multiplex")
def multiplex(onnx: Builder, candidates: list[Value], index: Value) -> Value:
    """Row `i` comes from the candidate `index[i]`."""
    chosen = onnx.cast(flat(onnx, index), INT64)
    onnx.guard(is_index(onnx, chosen, len(candidates)), "got an index that names no candidate")
    return onnx.GatherND(onnx.stack(candidates, 0), onnx.stack([chosen, positions(onnx, chosen, 0)], 1))


@lowers("gather_tree")
def gather_tree(onnx: Builder, ids: Value, parents: Value) -> Value:
    """Follows each beam back from the last step."""
    steps = ids.shape[0]

    def step_back(trip: Value, beams: Value) -> Trip:
        token, parent = (onnx.GatherElements(onnx.Gather(x, -1 - trip), beams, axis=1) for x in (ids, parents))
        return Trip([parent], scanned=[token])

    last = broadcast_to(onnx, onnx.arange(ids.shape[2], parents.dtype), ids.shape[1:])
    _, backwards = onnx.loop(step_back, [last], trips=steps)
    return flip(onnx, onnx.reshape(backwards, ids.shape), axis=(0,))


@lowers("shard_index")
def shard_index(onnx: Builder, x: Value, *, index_num: int, nshards: int, shard_id: int, ignore_value: int) -> Value:
    onnx.guard(is_index(onnx, x, index_num), "got an index out of range")
    size = (index_num + nshards - 1) // nshards
    return onnx.Where(onnx.Equal(x / size, shard_id), x - shard_id * size, ignore_value)
