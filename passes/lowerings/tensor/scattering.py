"""Ops that write or add elements where a tensor of indices says.

All go through ScatterElements, which ONNX Runtime runs in order. Its ScatterND lets threads race for a repeated index.
"""

from __future__ import annotations

from p2o.dialects.core.dtypes import INT64
from p2o.dialects.onnx.inference.sizes import product
from p2o.passes.builder import Builder, Dim, Value
from p2o.passes.conversion.registry import lowers
from p2o.passes.formulas.axes import flat, resized
from p2o.passes.lowerings._axes import Ints, broadcast_to
from p2o.passes.lowerings._checks import not_negative
from p2o.support.diagnostics import Refusal

_REDUCTIONS = {"assign": "none", "add": "add", "mean": "add", "mul": "mul", "multiply": "mul"}
_REDUCTIONS |= {"amax": "max", "amin": "min"}


def scatter_along(onnx: Builder, x: Value, indices: Value, values: Value, axis: int, reduction: str = "none") -> Value:
    return onnx.ScatterElements(x, indices, values, axis=axis, reduction=reduction)


def _for_each_element(onnx: Builder, rows: Value, updates: Value) -> Value:
    """From an index for each row of `updates`, one for each of its elements."""
    return broadcast_to(onnx, onnx.unsqueeze(rows, *range(1, updates.rank)), updates.shape)


def _counts(onnx: Builder, x: Value, indices: Value, axis: int, include_self: bool) -> Value:
    """The divisor of a mean, for each element of `x`."""
    own, ones = onnx.full(x.shape, int(include_self), INT64), onnx.full(indices.shape, 1, INT64)
    return onnx.cast(onnx.Max(scatter_along(onnx, own, indices, ones, axis, "add"), 1), x.dtype)


@lowers("put_along_axis")
def put_along_axis(
    onnx: Builder, x: Value, indices: Value, values: Value, *, axis: int, reduce: str, include_self: bool
) -> Value:
    if reduce not in _REDUCTIONS:
        raise Refusal(f"has the unknown reduction '{reduce}'")
    if values.shape != indices.shape:  # The values may be more than are needed.
        values = onnx.Slice(values, [0] * values.rank, onnx.Shape(indices)).assume(indices.shape)
    reduction = _REDUCTIONS[reduce]
    if not include_self and reduction != "none":
        neutral = {"add": 0, "mul": 1}.get(reduction)
        x = scatter_along(
            onnx, x, indices, values if neutral is None else onnx.full(indices.shape, neutral, x.dtype), axis
        )
    result = scatter_along(onnx, x, indices, values, axis, reduction)
    if reduce != "mean":
        return result
    counts = _counts(onnx, x, indices, axis, include_self)
    return (result if x.dtype.is_float else result - onnx.Mod(result, counts)) / counts


@lowers("scatter")
def scatter(onnx: Builder, x: Value, index: Value, updates: Value, *, overwrite: bool) -> Value:
    """Without `overwrite`, a row becomes the sum of its updates."""
    rows = flat(onnx, index)
    if updates.rank < x.rank:
        updates = onnx.unsqueeze(updates, 0)
    elif updates.shape[0] != rows.size:
        updates = onnx.slice(updates, 0, 0, rows.size).assume(resized(updates, 0, rows.size))
    indices, reduce = _for_each_element(onnx, rows, updates), "assign" if overwrite else "add"
    return put_along_axis(onnx, x, indices, updates, axis=0, reduce=reduce, include_self=False)


@lowers("scatter_nd_add")
def scatter_nd_add(onnx: Builder, x: Value, index: Value, updates: Value) -> Value:
    depth = index.rank - 1 + x.rank - updates.rank
    count, sizes, rest = product(index.shape[:-1]), x.shape[:depth], x.shape[depth:]
    rows = onnx.reshape(onnx.cast(index, INT64), [count, depth])
    if depth == 1:
        rows = flat(onnx, rows)
    elif depth:
        limits = onnx.vector(sizes)
        onnx.guard((rows < limits) & (rows >= -limits), "got an index out of range")
        strides = [product(sizes[axis + 1 :]) for axis in range(depth)]
        rows = onnx.ReduceSum(onnx.Mod(rows, sizes) * strides, [1], keepdims=False)
    else:
        rows = onnx.full([count], 0, INT64)
    table, updates = onnx.reshape(x, [product(sizes), *rest]), onnx.reshape(updates, [count, *rest])
    return onnx.reshape(scatter_along(onnx, table, _for_each_element(onnx, rows, updates), updates, 0, "add"), x.shape)


def _pooled(onnx: Builder, x: Value, rows: Value, count: Dim | Value, pooling: str) -> Value:
    """`count` rows, each pooled from those of `x` that name it. One that none names is zero."""
    reduce = {"SUM": "add", "MEAN": "add", "MAX": "amax", "MIN": "amin"}.get(pooling, pooling)
    zeros, indices = onnx.full([count, *x.shape[1:]], 0, x.dtype), _for_each_element(onnx, flat(onnx, rows), x)
    pooled = put_along_axis(onnx, zeros, indices, x, axis=0, reduce=reduce, include_self=reduce == "add")
    # Unlike in put_along_axis, the mean of integers rounds towards zero.
    return pooled / _counts(onnx, zeros, indices, 0, False) if pooling == "MEAN" else pooled


@lowers("segment_pool")
def segment_pool(onnx: Builder, x: Value, segment_ids: Value, *, pooltype: str) -> Value:
    earlier = onnx.slice(onnx.vector([0, segment_ids], segment_ids.dtype), 0, 0, -1)
    onnx.guard(earlier <= segment_ids, "got segment ids that are negative or out of order")
    return _pooled(onnx, x, segment_ids, onnx.ReduceMax(onnx.vector([segment_ids + 1, 0])), pooltype)


def _nodes(onnx: Builder, ends: Value) -> Value:
    """One end of each edge of a graph."""
    onnx.guard(not_negative(onnx, ends), "got a negative node index")
    return flat(onnx, ends)


def _message(onnx: Builder, x: Value, y: Value, op: str) -> Value:
    """Both have a row for each edge of a graph, and the rows broadcast against each other."""
    x, y = onnx.unsqueeze(x, *range(1, 1 + y.rank - x.rank)), onnx.unsqueeze(y, *range(1, 1 + x.rank - y.rank))
    return x + y if op == "ADD" else x * y


@lowers("send_uv")
def send_uv(onnx: Builder, x: Value, y: Value, sources: Value, targets: Value, *, message_op: str) -> Value:
    return _message(onnx, onnx.Gather(x, _nodes(onnx, sources)), onnx.Gather(y, _nodes(onnx, targets)), message_op)


def _node_count(onnx: Builder, x: Value, given: Ints) -> Value:
    count = onnx.vector(given)
    if count.item is not None:
        return count if count.item > 0 else onnx.vector(x.shape[:1])
    return onnx.Where(count > 0, count, x.shape[:1])


@lowers("send_u_recv")
def send_u_recv(onnx: Builder, x: Value, sources: Value, targets: Value, count: Ints, *, reduce_op: str) -> Value:
    messages = onnx.Gather(x, _nodes(onnx, sources))
    return _pooled(onnx, messages, _nodes(onnx, targets), _node_count(onnx, x, count), reduce_op)


@lowers("send_ue_recv")
def send_ue_recv(
    onnx: Builder, x: Value, y: Value, sources: Value, targets: Value, count: Ints, *, message_op: str, reduce_op: str
) -> Value:
    messages = _message(onnx, onnx.Gather(x, _nodes(onnx, sources)), y, message_op)
    return _pooled(onnx, messages, _nodes(onnx, targets), _node_count(onnx, x, count), reduce_op)
