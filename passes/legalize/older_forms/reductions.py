"""Older forms of the ops that work along axes."""

from __future__ import annotations

from p2o.dialects.onnx.inference.shapes import REDUCTIONS
from p2o.passes.builder import Builder, Node, Value
from p2o.passes.builder.builder import END
from p2o.passes.legalize.older_forms._spelling import from_front, ints, respell, with_attributes
from p2o.passes.legalize.registry import older_form
from p2o.passes.rewriting.rewriter import Replacement
from p2o.support.diagnostics import Refusal

_REPEATABLE = ("ReduceMax", "ReduceMean", "ReduceMin", "ReduceProd", "ReduceSum")


@older_form("ArgMax", "ArgMin", "Compress", "Concat", "Flatten", "Gather", before=11)
def axis_from_front(onnx: Builder, node: Node) -> Replacement:
    axis = node.attrs.get("axis", 0)
    return with_attributes(onnx, node, axis=axis + node[0].rank) if axis < 0 else None


@older_form("ReduceSum", before=13)
@older_form(*sorted(REDUCTIONS - {"ReduceSum"}), before=18)
def reduction(onnx: Builder, node: Node) -> Replacement:
    x, keepdims = node[0], node.attrs["keepdims"]
    axes = () if node.optional(1) is None else node[1].ints
    if axes is None:
        return _reduce_axis_by_axis(onnx, node)
    if not axes and node.attrs["noop_with_empty_axes"]:
        return x if node.name in _REPEATABLE else onnx.emit(node.name, onnx.unsqueeze(x, 0), [0], keepdims=0)
    older = node.name + ("V11" if node.name == "ReduceSum" else "V13")
    return respell(onnx, node, older, x, axes=from_front(x, axes) or None, keepdims=keepdims)


def _reduce_axis_by_axis(onnx: Builder, node: Node) -> Value:
    """For axes that are given at run time."""
    y, rank = node[0], node[0].rank
    if (
        node.name not in _REPEATABLE
        or not isinstance(node[1].size, int)
        or not (y.dtype.is_float or node.name != "ReduceMean")
    ):
        raise Refusal("gets its axes at run time")
    axes = onnx.Mod(node[1], rank)
    for axis in range(rank):
        is_reduced = onnx.ReduceMax(onnx.Equal(axes, axis), keepdims=0)
        y = _reduce_if(onnx, node.name, y, axis, is_reduced)
    return y if node.attrs["keepdims"] else onnx.Squeeze(y, axes)


def _reduce_if(onnx: Builder, name: str, x: Value, axis: int, condition: Value) -> Value:
    return onnx.if_(condition, lambda: onnx.emit(name, x, [axis]), lambda: [x])[0]


@older_form("ArgMax", "ArgMin", before=12)
def last_index(onnx: Builder, node: Node) -> Replacement:
    if not node.attrs["select_last_index"]:
        return None
    x, axis = node[0], node.attrs["axis"]
    (from_end,) = onnx.emit(node.name, onnx.slice(x, axis, -1, -END, -1), axis=axis, keepdims=node.attrs["keepdims"])
    return onnx.scalar(x.shape[axis] - 1) - from_end


@older_form("Hardmax", "LogSoftmax", "Softmax", before=13)
def softmax(onnx: Builder, node: Node) -> Replacement:
    """It took all the axes from `axis` on as one."""
    x, axis = node[0], node.attrs["axis"]
    if axis == -1 or all(dim == 1 for dim in x.shape[axis:][1:]):
        return respell(onnx, node, f"{node.name}V11", x, axis=from_front(x, (axis,))[0])
    return onnx.move_axis(onnx.emit(node.name, onnx.move_axis(x, axis, -1))[0], -1, axis)


@older_form("TopK", before=10)
def top_k_with_attribute(onnx: Builder, node: Node) -> Replacement:
    if not node.attrs["largest"]:
        return top_k_of_largest(onnx, node)
    return respell(onnx, node, "TopKV1", node[0], k=ints(node[1])[0], axis=node[0].axis(node.attrs["axis"]))


@older_form("TopK", before=11)
def top_k_of_largest(onnx: Builder, node: Node) -> Replacement:
    if node.attrs["largest"]:
        is_old = node.attrs["sorted"] and node.attrs["axis"] >= -1
        return None if is_old else with_attributes(onnx, node, sorted=1, axis=node[0].axis(node.attrs["axis"]))
    values, indices = onnx.emit("TopK", -node[0], node[1], axis=node.attrs["axis"], outputs=2)
    return [-values, indices]
