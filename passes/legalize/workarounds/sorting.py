"""A stable TopK, made of ones whose keys all differ."""

from __future__ import annotations

from p2o.dialects.core.dtypes import INT32, INT64
from p2o.passes.builder import Builder, Node, Value
from p2o.passes.legalize.registry import without
from p2o.passes.rewriting.rewriter import Replacement

_MOST_ITEMS = 1 << 15
"""A key holds two numbers below this. It is a power of two, by which MNN multiplies exactly."""


def _ascending(onnx: Builder, keys: Value, count: Value) -> Value:
    """The places of the least keys along the last axis."""
    return onnx.emit("TopK", -onnx.cast(keys, INT32), count, axis=keys.rank - 1, outputs=2)[1]


@without("ties", on=["TopK"])
def stable_order(onnx: Builder, node: Node) -> Replacement:
    """The values come out right whatever the order of equal ones, so only their indices are sorted again."""
    axis, count = node[0].axis(node.attrs["axis"]), node[1]
    x = onnx.move_axis(node[0], axis, -1)
    last, size = x.rank - 1, x.shape[-1]
    values, indices = onnx.emit("TopK", x, count, axis=last, largest=node.attrs["largest"], outputs=2)
    if node.outputs[1].is_used:
        if count.elements != (size,):
            indices = _with_first_of_last_run(onnx, x, values, indices, count)
        if count.item != 1:
            onnx.guard(count <= _MOST_ITEMS, f"sorts more than {_MOST_ITEMS} items, which its target can't do stably")
            indices = _runs_in_order(onnx, values, indices, count)
    return onnx.guarded([onnx.move_axis(y.assume(values.shape), -1, axis) for y in (values, indices)])


def _with_first_of_last_run(onnx: Builder, x: Value, values: Value, indices: Value, count: Value) -> Value:
    """Of the items that equal the last value, not all may be taken. It must be the first ones."""
    last, size = x.rank - 1, x.shape[-1]
    least = onnx.slice(values, last, count - 1, count).assume([*x.shape[:-1], 1])
    earliest = _ascending(onnx, onnx.Where(onnx.Equal(x, least), onnx.arange(size), onnx.scalar(size, INT64)), count)
    is_in_run = onnx.Equal(values, least)
    place_in_run = onnx.Max(onnx.CumSum(onnx.cast(is_in_run, INT64), last) - 1, 0)
    return onnx.Where(is_in_run, onnx.GatherElements(earliest, place_in_run, axis=last), indices)


def _runs_in_order(onnx: Builder, values: Value, indices: Value, count: Value) -> Value:
    """Sorts by the number of each run of equal values, and within it by the rank of the index."""
    last, places = values.rank - 1, onnx.arange(count)
    before = onnx.Gather(values, onnx.Max(places - 1, 0), axis=last)
    runs = onnx.CumSum(onnx.cast(~onnx.Equal(values, before), INT64), last)
    by_index = _ascending(onnx, indices, count)
    runs, indices = (onnx.GatherElements(y, by_index, axis=last) for y in (runs, indices))
    return onnx.GatherElements(indices, _ascending(onnx, runs * _MOST_ITEMS + places, count), axis=last)
