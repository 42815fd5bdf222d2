"""Older forms of the ops that shape, cut and pad tensors."""

from __future__ import annotations

from p2o.dialects.core.dtypes import INT64
from p2o.passes.builder import Builder, Node, Value
from p2o.passes.builder.builder import END
from p2o.passes.legalize.older_forms._spelling import from_front, ints, number, respell
from p2o.passes.legalize.registry import older_form
from p2o.passes.rewriting.rewriter import Replacement
from p2o.support.diagnostics import Refusal


def _reshaped_at_run_time(onnx: Builder, node: Node) -> Value:
    """A Squeeze or Unsqueeze whose axes are not constant. Each axis of the result takes a size by its place."""
    x, count = node[0], int(node[1].size)
    rank = x.rank + count * (node.name == "Unsqueeze")
    axes, places = onnx.reshape(onnx.Mod(node[1], rank), [count, 1]), onnx.arange(rank)
    is_named = onnx.ReduceSum(onnx.cast(onnx.Equal(axes, places), INT64), [0], keepdims=0)
    own = places - onnx.ReduceSum(onnx.cast(axes < places, INT64), [0], keepdims=0)
    if node.name == "Unsqueeze":
        sizes = onnx.Gather(onnx.vector([1, *x.shape]), (own + 1) * (1 - is_named))
    else:
        is_source = onnx.cast(onnx.Equal(onnx.unsqueeze(onnx.arange(rank - count), 1), own), INT64)
        sizes = onnx.ReduceSum(is_source * (1 - is_named) * onnx.Shape(x), [1], keepdims=0)
    return onnx.Reshape(x, sizes, allowzero=True)


@older_form("Squeeze", "Unsqueeze", before=13)
def axes_as_attribute(onnx: Builder, node: Node) -> Replacement:
    if node.optional(1) is not None and node[1].ints is None:
        return _reshaped_at_run_time(onnx, node)
    x, axes = node[0], None if node.optional(1) is None else ints(node[1])
    if axes == ():
        return x
    spelled = axes and sorted(from_front(x, axes, len(axes) * (node.name == "Unsqueeze")))
    return respell(onnx, node, f"{node.name}V11", x, axes=spelled)


@older_form("Shape", before=15)
def whole_shape(onnx: Builder, node: Node) -> Replacement:
    start, end = node.attrs["start"], node.attrs.get("end", END)
    return None if (start, end) == (0, END) else onnx.slice(onnx.Shape(node[0]), 0, start, end)


@older_form("Reshape", before=14)
def reshape_that_copies(onnx: Builder, node: Node) -> Replacement:
    """A 0 always meant the operand's own size, so the operand is made empty on the axes where the result is."""
    if not node.attrs["allowzero"]:
        return None
    x, target = node[0], onnx.items(node[1])
    own = [*(x.dims or ()), *[None] * len(target)]
    doubtful = [not (isinstance(size, int) and size) and size != dim for size, dim in zip(target, own)]
    if any(doubtful) and not (isinstance(x.dims and x.size, int) and x.dims is not None and x.size):
        x = onnx.Reshape(x, [-1] + [1] * (len(target) - 1))
        if not all(isinstance(size, int) and size for size in target[1:]):
            x = onnx.Tile(x, [1, _one_unless_zero(onnx, onnx.slice(node[1], 0, 1))])
    return respell(onnx, node, "Reshape", x, node[1])


def _one_unless_zero(onnx: Builder, sizes: Value) -> Value:
    return onnx.cast(~onnx.Equal(sizes, 0), sizes.dtype)


@older_form("Split", before=13)
def split_with_attribute(onnx: Builder, node: Node) -> Replacement:
    if node.optional(1) is None:
        return split_with_sizes(onnx, node)
    (axis,) = from_front(node[0], (node.attrs["axis"],))
    return respell(onnx, node, "SplitV11", node[0], axis=axis, split=ints(node[1]))


@older_form("Split", before=18)
def split_with_sizes(onnx: Builder, node: Node) -> Replacement:
    if node.optional(1) is not None:
        return None
    x, axis, others = node[0], node.attrs["axis"], node.count - 1
    most = (x.shape[axis] + others) // node.count
    return onnx.split(x, axis, [most] * others + [x.shape[axis] - most * others])


@older_form("Slice", before=10)
def slice_with_attributes(onnx: Builder, node: Node) -> Replacement:
    if node.optional(4) is not None and set(ints(node[4])) != {1}:
        raise Refusal("has steps")
    axes = None if node.optional(3) is None else from_front(node[0], ints(node[3]))
    return respell(onnx, node, "SliceV1", node[0], starts=ints(node[1]), ends=ints(node[2]), axes=axes)


@older_form("Slice", before=11)
def slice_of_static_axes(onnx: Builder, node: Node) -> Replacement:
    """Given constant bounds, ONNX infers that a dynamic axis keeps its size, and ONNX Runtime then fails."""
    x, starts = node[0], node[1].ints
    axes = tuple(range(len(starts or ()))) if node.optional(3) is None else node[3].ints or ()
    if starts and node[2].ints and x.dims and not all(isinstance(x.shape[axis], int) for axis in axes):
        raise Refusal("cuts a dynamic axis")
    if min(axes, default=0) >= 0:
        return None
    return respell(onnx, node, "Slice", *node.inputs[:3], list(map(x.axis, axes)), node.optional(4))


@older_form("Pad", before=11)
def pad_with_attributes(onnx: Builder, node: Node) -> Replacement:
    if node.optional(3) is not None or node.attrs["mode"] == "wrap":
        return pad_every_axis(onnx, node)
    fill = 0.0 if node.optional(2) is None else number(node[2])
    return respell(onnx, node, "PadV2", node[0], pads=ints(node[1]), value=fill, mode=node.attrs["mode"])


@older_form("Pad", before=18)
def pad_every_axis(onnx: Builder, node: Node) -> Replacement:
    pad_without_wrapping(onnx, node)
    if node.optional(3) is None:
        return None
    x, axes = node[0], list(map(node[0].axis, ints(node[3])))
    count = len(axes)
    places = [side + axes.index(axis) if axis in axes else 2 * count for side in (0, count) for axis in range(x.rank)]
    return respell(onnx, node, "Pad", x, onnx.Gather(onnx.vector([node[1], 0]), places), node.optional(2), **node.attrs)


@older_form("Pad", before=19)
def pad_without_wrapping(onnx: Builder, node: Node) -> None:
    if node.attrs["mode"] == "wrap":
        raise Refusal("wraps around")


@older_form("OneHot", before=11)
def one_hot_from_front(onnx: Builder, node: Node) -> None:
    if node[0].ints is None or min(node[0].ints, default=0) < 0:
        raise Refusal("may count classes from the end")


@older_form("OneHot", before=29)
def one_hot_of_int64(onnx: Builder, node: Node) -> Replacement:
    """ONNX Runtime has kernels for only some combinations of types."""
    if node[0].dtype is node[1].dtype is INT64:
        return None
    return respell(onnx, node, "OneHot", onnx.cast(node[0], INT64), onnx.cast(node[1], INT64), node[2], **node.attrs)


@older_form("ScatterElements", before=9)
def no_scatter(onnx: Builder, node: Node) -> None:
    raise Refusal("scatters")


@older_form("ScatterElements", before=11)
def scatter(onnx: Builder, node: Node) -> Replacement:
    if node.attrs["reduction"] != "none":
        raise Refusal("reduces")
    return respell(onnx, node, "ScatterV9", *node.inputs, axis=node[0].axis(node.attrs["axis"]))


@older_form("ScatterElements", "ScatterND", before=18)
def scatter_without_extremes(onnx: Builder, node: Node) -> None:
    if node.attrs["reduction"] in ("max", "min"):
        raise Refusal("keeps extremes")
