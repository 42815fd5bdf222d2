"""Workarounds that change an op's axes, indices or other operands, and keep the op."""

from __future__ import annotations

import functools
import itertools

import numpy as np

from p2o.dialects.core.dtypes import BOOL, INT32, INT64
from p2o.passes.builder import Builder, Dim, Node, Value
from p2o.passes.formulas.axes import along, flat, resized
from p2o.passes.legalize.decompositions.indexing import element_places
from p2o.passes.legalize.older_forms._spelling import ints, respell, with_attributes
from p2o.passes.legalize.older_forms.movement import reshape_that_copies
from p2o.passes.legalize.older_forms.reductions import last_index, top_k_of_largest
from p2o.passes.legalize.registry import without
from p2o.passes.legalize.traits import traits_of
from p2o.passes.legalize.traits.general import AXES_OPERAND, BROADCASTING, INDEXING, WITH_AXIS, axes_of
from p2o.passes.rewriting.rewriter import Replacement

_MOST_SLICES = 512

without("allowzero=1", on=["Reshape"])(reshape_that_copies)
without("select_last_index=1", on=["ArgMax", "ArgMin"])(last_index)
without("largest=0", on=["TopK"])(top_k_of_largest)


def with_operand(onnx: Builder, node: Node, index: int, operand: object) -> list[Value]:
    return respell(onnx, node, node.name, *node.inputs[:index], operand, *node.inputs[index + 1 :], **node.attrs)


@without("negative_axis", on=[*WITH_AXIS, *AXES_OPERAND])
def axes_from_front(onnx: Builder, node: Node) -> Replacement:
    rank = node.output.rank if node.name in ("OneHot", "Unsqueeze") else node[0].rank
    axes = [axis + rank if axis < 0 else axis for axis in axes_of(node)]
    if "axis" in node.attrs:
        return with_attributes(onnx, node, axis=axes[0])
    return with_operand(onnx, node, AXES_OPERAND[node.name], axes[0] if node.name == "CumSum" else axes)


@without("negative_indices", on=[*INDEXING, "OneHot"])
def indices_from_front(onnx: Builder, node: Node) -> Replacement:
    place = 0 if node.name == "OneHot" else 1
    indices = onnx.cast(node[place], INT64)
    if node.name == "OneHot":
        sizes = onnx.scalar(node[1], INT64)
    elif "axis" in node.attrs:
        sizes = onnx.scalar(node[0].shape[node.attrs["axis"]])
    else:
        first = node.attrs.get("batch_dims", 0)
        sizes = onnx.vector(node[0].shape[first : first + int(indices.shape[-1])])
    return with_operand(onnx, node, place, onnx.Where(indices < 0, indices + sizes, indices))


@without("int32_indices", on=INDEXING)
def int64_indices(onnx: Builder, node: Node) -> Replacement:
    return with_operand(onnx, node, 1, onnx.cast(node[1], INT64))


@without("indices=scalar", "indices=matrix", "scalar_result", on=["Gather"])
def vector_of_indices(onnx: Builder, node: Node) -> Replacement:
    if node[1].rank == 1:
        return None
    return onnx.reshape(onnx.Gather(node[0], onnx.reshape(node[1], [-1]), **node.attrs), node.output.shape)


@without("indices=vector", on=["Gather"])
def gather_by_slices(onnx: Builder, node: Node) -> Replacement:
    """A slice for each run of consecutive indices."""
    x, axis = node[0], node[0].axis(node.attrs["axis"])
    if not node[1].ints or not isinstance(size := x.shape[axis], int):
        return None
    pairs = enumerate(index % size for index in node[1].ints)
    runs = [[index for _, index in run] for _, run in itertools.groupby(pairs, lambda pair: pair[1] - pair[0])]
    if len(runs) > _MOST_SLICES:
        return None
    return onnx.concat([onnx.slice(x, axis, run[0], run[-1] + 1) for run in runs], axis)


@without("from_end", on=["Slice"])
def bounds_from_front(onnx: Builder, node: Node) -> Replacement:
    x, starts, ends = node[0], onnx.items(node[1]), onnx.items(node[2])
    axes = range(len(starts)) if node.optional(3) is None else ints(node[3])
    steps = (1,) * len(starts) if node.optional(4) is None else ints(node[4])
    if min(steps) < 0:
        return None

    def from_front(bound: Dim | Value, axis: int) -> Dim | Value:
        if isinstance(bound, int) and bound >= 0:
            return bound
        place, size = onnx.vector([bound]), onnx.vector([x.shape[axis]])
        return onnx.Where(place < 0, onnx.Max(place + size, 0), place)

    bounds = [onnx.vector(map(from_front, side, axes)) for side in (starts, ends)]
    return respell(onnx, node, "Slice", x, *bounds, *node.inputs[3:])


@without("lower_rank", on=BROADCASTING)
def equal_ranks(onnx: Builder, node: Node) -> Replacement:
    operands = [onnx.unsqueeze(value, *range(node.output.rank - value.rank)) for value in node.operands]
    return respell(onnx, node, node.name, *operands, **node.attrs)


@without(
    "broadcast", "one_number", "first_number", "first_broadcast", "all_broadcast", "uneven_residual", on=BROADCASTING
)
def equal_shapes(onnx: Builder, node: Node) -> Replacement:
    shape, (first, *others) = node.output.shape, node.operands
    if node.output.static_shape is not None:
        sizes = onnx.vector(shape)
    else:
        whole = [value for value in node.operands if value.shape == shape]
        sizes = onnx.Shape(whole[0] if whole else functools.reduce(onnx.Expand, map(onnx.Shape, others), first))
    operands = [value if value.shape == shape else onnx.Expand(value, sizes).assume(shape) for value in node.operands]
    return respell(onnx, node, node.name, *operands, **node.attrs)


@without("from_batch", on=["Div"])
def times_reciprocal(onnx: Builder, node: Node) -> Replacement:
    return node[0] * onnx.Reciprocal(node[1])


@without("one_weight", on=["MatMul"])
def times_the_weight(onnx: Builder, node: Node) -> Value:
    return onnx.reshape(node[0] * onnx.reshape(node[1], []), node.output.shape)


@without("inputs=constant", on=["Concat"])
def constants_added_to_padding(onnx: Builder, node: Node) -> Replacement:
    """For a constant before or after the rest, such as a transformer's class token."""
    axis, parts = node[0].axis(node.attrs["axis"]), node.operands
    places = [place for place, part in enumerate(parts) if part.tensor is None]
    if node.output.static_shape is None or not node.output.dtype.is_float or not places:
        return None
    before, middle, after = parts[: places[0]], parts[places[0] : places[-1] + 1], parts[places[-1] + 1 :]
    if len(middle) > len(places):
        return None
    x, pads = onnx.concat(middle, axis), [0] * (2 * node.output.rank)
    pads[axis], pads[axis + x.rank] = (sum(int(part.shape[axis]) for part in side) for side in (before, after))
    zeros = onnx.constant(np.zeros(x.static_shape or ()), x.dtype)
    return onnx.Pad(x, pads) + onnx.concat([*before, zeros, *after], axis)


@without("adds_axes", on=["Expand"])
def expand_of_full_rank(onnx: Builder, node: Node) -> Replacement:
    return with_operand(onnx, node, 0, onnx.unsqueeze(node[0], *range(node.output.rank - node[0].rank)))


@without("float32", "axes=constant", "axis=last", on=["ReduceSum"])
def sum_by_mean(onnx: Builder, node: Node) -> Replacement:
    if not node[0].static_shape or not node[0].size:
        return None
    return onnx.ReduceMean(*node.inputs, **node.attrs) * (node[0].size // node.output.size)


@without("idle_rounding", on=["Resize"])
def rounding_down(onnx: Builder, node: Node) -> Replacement:
    """Only the nearest mode rounds, but pnnx looks at the attribute in every mode."""
    return with_attributes(onnx, node, nearest_mode="floor")


@without("B=absent", on=["LayerNormalization"])
def bias_of_zeros(onnx: Builder, node: Node) -> Replacement:
    return with_operand(onnx, node, 2, onnx.full(node[1].shape, 0, node[1].dtype))


@without("transB=0", on=["Gemm"])
def transposed_weight(onnx: Builder, node: Node) -> Replacement:
    weight = onnx.transpose(node[1], [1, 0])
    return respell(onnx, node, "Gemm", node[0], weight, *node.inputs[2:], **node.attrs | {"transB": 1})


@without("to=bool", on=["Cast"])
def is_not_zero(onnx: Builder, node: Node) -> Value:
    return node[0] if node[0].dtype is BOOL else ~onnx.Equal(node[0], 0)


@without("to=int64", on=["Cast"])
def cast_like_int64(onnx: Builder, node: Node) -> Value:
    """tract takes what is cast to int64 for a size, which it can't return."""
    return onnx.CastLike(node[0], onnx.constant([0], INT64), like=node.outputs)


@without("wraps", "drops_high_word", on=["Cast"])
def wrapped_first(onnx: Builder, node: Node) -> Replacement:
    """An integer that a narrower type can't hold keeps its low bits, where some runtimes clamp it."""
    dtype = node.output.dtype
    x, lowest = node[0], 0 if dtype.is_unsigned else -(1 << dtype.bits - 1)
    x = x if x.dtype.bits >= 32 else onnx.cast(x, INT32)
    return onnx.Cast(onnx.Mod(x - lowest, 1 << dtype.bits) + lowest, to=dtype)


@without("B=computed", on=["Conv", "ConvTranspose"])
def bias_afterwards(onnx: Builder, node: Node) -> Value:
    (y,) = respell(onnx, node, node.name, node[0], node[1], **node.attrs)
    return y + along(onnx, node[2], 1, y)


@without("meets_threshold", on=["NonMaxSuppression"])
def next_threshold(onnx: Builder, node: Node) -> Replacement:
    """For a runtime that also suppresses a box whose overlap equals the threshold."""
    if node.optional(3) is None or node[3].const is None:
        return None
    return with_operand(onnx, node, 3, np.nextafter(node[3].const, np.float32(1)))


@without("reduction=add", on=["ScatterElements"])
def sum_of_matches(onnx: Builder, node: Node) -> Replacement:
    """Every update is offered to every place along the axis, and counts where its index says."""
    (x, indices, updates), axis = node.operands, node[0].axis(node.attrs["axis"])
    if "partial" in traits_of(node):
        return None
    size = onnx.scalar(x.shape[axis], INT64)
    indices = onnx.cast(indices, INT64)
    places = onnx.unsqueeze(onnx.arange(x.shape[axis]), *range(1, x.rank - axis + 1))
    matches = onnx.Equal(onnx.unsqueeze(onnx.Where(indices < 0, indices + size, indices), axis), places)
    return x + onnx.ReduceSum(onnx.Where(matches, onnx.unsqueeze(updates, axis), 0), [axis + 1], keepdims=0)


@without("partial", on=["ScatterElements"])
def scatter_into_flat(onnx: Builder, node: Node) -> Replacement:
    x, indices, updates = node.operands
    places = flat(onnx, element_places(onnx, x, indices, node.attrs["axis"]))
    items = onnx.ScatterElements(flat(onnx, x), places, flat(onnx, updates), reduction=node.attrs["reduction"])
    return onnx.reshape(items, x.shape)


@without("outnumbering", on=["ScatterElements"])
def scatter_into_longer(onnx: Builder, node: Node) -> Replacement:
    """OpenCV takes no more updates than there are places, so the updates themselves are appended as spare places."""
    (x, indices, updates), axis = node.operands, node[0].axis(node.attrs["axis"])
    if "partial" in traits_of(node):
        return scatter_into_flat(onnx, node)
    size = onnx.scalar(x.shape[axis], indices.dtype)
    indices = onnx.Where(indices < 0, indices + size, indices)
    longer = onnx.ScatterElements(onnx.concat([x, updates], axis), indices, updates, **node.attrs)
    return onnx.slice(longer, axis, 0, x.shape[axis])


@without("omits_state", on=["GRU", "LSTM", "RNN"])
def with_final_state(onnx: Builder, node: Node) -> Replacement:
    return onnx.emit(node.name, *node.inputs, outputs=3 if node.name == "LSTM" else 2, **node.attrs)


@without("initial_h=absent", on=["GRU", "LSTM", "RNN"])
def from_zeros(onnx: Builder, node: Node) -> Replacement:
    """OpenCV keeps the zeros that it made for the first run's batch."""
    if node.attrs["layout"]:
        return None
    x, recurrence = node[0], node[2]
    zeros = onnx.full([recurrence.shape[0], x.shape[1], recurrence.shape[2]], 0, x.dtype)
    cell = [zeros if node.optional(6) is None else node[6], node.optional(7)] if node.name == "LSTM" else []
    return respell(onnx, node, node.name, *map(node.optional, range(5)), zeros, *cell, **node.attrs)


@without("selected", on=["ReduceSum"])
def sum_with_a_zero(onnx: Builder, node: Node) -> Replacement:
    """One more item, which is 0, along the axis that may be empty."""
    x = node[0]
    summed = set(map(x.axis, axes_of(node))) if node.optional(1) is not None else set(range(x.rank))
    dynamic = {axis for axis, size in enumerate(x.shape) if not isinstance(size, int)}
    if node.attrs["noop_with_empty_axes"] or not dynamic <= summed or len(dynamic) != 1:
        return None
    (axis,) = dynamic
    return with_operand(onnx, node, 0, onnx.concat([x, onnx.full(resized(x, axis, 1), 0, x.dtype)], axis))
