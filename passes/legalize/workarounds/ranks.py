"""Workarounds that reshape an op's operands to a few axes, of which the first is a batch of 1, and its results back.

ncnn needs that of every tensor, and other runtimes are only right at such ranks. Each operand is reshaped from where
it was last computed, so the shapes between two such ops vanish.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence

from p2o.dialects.onnx.inference.shapes import REDUCTIONS
from p2o.dialects.onnx.inference.sizes import product
from p2o.passes.builder import Builder, Dim, Node, Value
from p2o.passes.legalize.registry import without
from p2o.passes.legalize.traits.general import BROADCASTING, ELEMENTWISE, axes_of
from p2o.passes.rewriting.rewriter import Replacement

_ODD_RANKS = (
    "unbatched",
    "low_rank",
    "high_rank",
    "beyond_rank_6",
    "rank=0",
    "rank=1",
    "rank=2",
    "rank=5",
    "rank=6",
    "scalar_result",
    "vector_result",
)
_ODD_AXES = ("along_batch", "axis=first", "axis=second", "rank=3")
_RESHAPING = ("Flatten", "Reshape", "Squeeze", "SqueezeV11", "Unsqueeze", "UnsqueezeV11")
_HIGHEST_RANK = 5


def viewed(onnx: Builder, x: Value, shape: Sequence[Dim]) -> Value:
    while reshaping := x.made_by(*_RESHAPING):
        x = reshaping[0]
    return onnx.reshape(x, shape)


def _four_axes(sizes: Sequence[Dim]) -> list[Dim]:
    return [*[1] * max(4 - len(sizes), 1), *sizes]


@without(*_ODD_RANKS, *_ODD_AXES, "several_axes", on=["Flatten", "Reshape", "Squeeze", "Unsqueeze"])
def one_reshape(onnx: Builder, node: Node) -> Replacement:
    if node.output.static_shape is None or (node.name == "Reshape" and not node[0].made_by(*_RESHAPING)):
        return None
    return viewed(onnx, node[0], node.output.shape)


@without(*_ODD_RANKS, "rank=3", on=[*BROADCASTING, *ELEMENTWISE])
def merged_axes(onnx: Builder, node: Node) -> Replacement:
    """Neighbouring axes become one if each operand has them all or broadcasts over them all."""
    shape = node.output.shape
    data = node.operands if node.name in BROADCASTING else node.operands[:1]
    shapes = [(1,) * (len(shape) - value.rank) + value.shape for value in data]
    if any(own not in (1, size) for sizes in shapes for own, size in zip(sizes, shape)):
        return None
    axes = [axis for axis, size in enumerate(shape) if size != 1]
    runs = [list(run) for _, run in itertools.groupby(axes, lambda axis: [sizes[axis] == 1 for sizes in shapes])]
    operands = [
        viewed(onnx, value, _four_axes([product(sizes[axis] for axis in run) for run in runs]))
        for value, sizes in zip(data, shapes)
    ]
    return onnx.reshape(onnx.emit(node.name, *operands, *node.inputs[len(data) :], **node.attrs)[0], shape)


def _around(onnx: Builder, x: Value, first: int, last: int) -> tuple[Value, int]:
    """`x` with the axes from `first` to `last` as one, and which axis that is."""
    before, own, after = (product(sizes) for sizes in (x.shape[:first], x.shape[first : last + 1], x.shape[last + 1 :]))
    return (viewed(onnx, x, [1, 1, before, own]), 3) if after == 1 else (viewed(onnx, x, [1, before, own, after]), 2)


def _restored(onnx: Builder, node: Node, results: Sequence[Value]) -> Replacement:
    if any(value.static_shape is None for value in node.outputs) and node.output.shape != node[0].shape:
        return None
    return [onnx.reshape(result, old.shape) for result, old in zip(results, node.outputs)]


@without(*_ODD_RANKS, *_ODD_AXES, on=["ArgMax", "ArgMin", "Concat", "Gather", "LogSoftmax", "Softmax", "Split", "TopK"])
def axis_attribute_inside(onnx: Builder, node: Node) -> Replacement:
    axis = node[0].axis(node.attrs["axis"])
    data = node.operands if node.name == "Concat" else node.operands[:1]
    views = [_around(onnx, value, axis, axis) for value in data]
    rest = [onnx.reshape(node[1], [-1])] if node.name == "Gather" else node.inputs[len(data) :]
    attrs = node.attrs_with(axis=views[0][1], **{"keepdims": 1} if "keepdims" in node.attrs else {})
    return _restored(onnx, node, onnx.emit(node.name, *(view for view, _ in views), *rest, outputs=node.count, **attrs))


@without(*_ODD_RANKS, *_ODD_AXES, "keepdims=0", "several_axes", "axes=absent", on=REDUCTIONS)
def reduction_inside(onnx: Builder, node: Node) -> Replacement:
    x = node[0]
    if node.attrs["noop_with_empty_axes"] or (node.optional(1) is not None and node[1].ints is None):
        return None
    gone = sorted(map(x.axis, axes_of(node))) or list(range(x.rank))
    if gone and gone[-1] - gone[0] >= len(gone):
        x = onnx.transpose(x, [*(axis for axis in range(x.rank) if axis not in gone), *gone])
        gone = list(range(x.rank - len(gone), x.rank))
    view, axis = _around(onnx, x, min(gone, default=0), max(gone, default=0))
    return onnx.reshape(onnx.emit(node.name, view, [axis])[0], node.output.shape)


@without(*_ODD_RANKS, *_ODD_AXES, "several_axes", on=["Slice"])
def slices_inside(onnx: Builder, node: Node) -> Replacement:
    x, starts, ends = node[0], onnx.items(node[1]), onnx.items(node[2])
    steps = (1,) * len(starts) if node.optional(4) is None else node[4].ints
    if steps is None or node.output.static_shape is None or x.static_shape is None:
        return None
    for axis, start, end, step in zip(map(x.axis, axes_of(node) or range(len(starts))), starts, ends, steps):
        view, inner = _around(onnx, x, axis, axis)
        sizes = [*x.shape[:axis], node.output.shape[axis], *x.shape[axis + 1 :]]
        x = onnx.reshape(onnx.slice(view, inner, start, end, step), sizes)
    return x


@without(*_ODD_RANKS, *_ODD_AXES, on=["LayerNormalization"])
def normalization_of_rows(onnx: Builder, node: Node) -> Replacement:
    x, axis = node[0], node[0].axis(node.attrs["axis"])
    if node.count > 1 or any(value.size != product(x.shape[axis:]) for value in node.operands[1:]):
        return None
    rows = viewed(onnx, x, [1, product(x.shape[:axis]), product(x.shape[axis:])])
    parameters = [onnx.reshape(value, [-1]) for value in node.operands[1:]]
    return onnx.reshape(onnx.LayerNormalization(rows, *parameters, **node.attrs | {"axis": 2}), x.shape)


@without(*_ODD_RANKS, "along_batch", on=["Transpose"])
def transposition_inside(onnx: Builder, node: Node) -> Replacement:
    x, perm = node[0], node.attrs.get("perm", range(node[0].rank)[::-1])
    kept = [axis for axis in range(x.rank) if x.shape[axis] != 1]
    order = [kept.index(axis) for axis in perm if axis in kept]
    runs = [[axis for _, axis in run] for _, run in itertools.groupby(enumerate(order), lambda pair: pair[1] - pair[0])]
    held = sorted(runs)

    def size(groups: Sequence[Sequence[int]]) -> Dim:
        return product(x.shape[kept[axis]] for group in groups for axis in group)

    y = x
    if len(runs) < _HIGHEST_RANK:
        y = onnx.transpose(
            viewed(onnx, x, [1, *(size([run]) for run in held)]), [0, *(held.index(r) + 1 for r in runs)]
        )
        return viewed(onnx, y, node.output.shape)
    for place, run in enumerate(runs):  # Each step moves one run of axes forward.
        if (now := held.index(run)) > place:
            parts = held[:place], held[place:now], [run], held[now + 1 :]
            y = onnx.transpose(viewed(onnx, y, [1, *map(size, parts)]), [0, 1, 3, 2, 4])
            held.insert(place, held.pop(now))
    return viewed(onnx, y, node.output.shape)


@without(*_ODD_RANKS, "second_rank=1", "second_rank=2", "broadcast", on=["MatMul"])
def batched_product(onnx: Builder, node: Node) -> Replacement:
    a, b = node.operands
    if b.rank <= 2:
        rows = viewed(onnx, a, [1, product(a.shape[:-1]), a.shape[-1]])
        matrix = viewed(onnx, b, [*([1] if b.tensor is None else []), b.shape[0], product(b.shape[1:])])
        return onnx.reshape(rows @ matrix, node.output.shape)
    a = onnx.unsqueeze(a, 0) if a.rank == 1 else a
    batch = node.output.shape[: max(a.rank, b.rank) - 2]

    def stacked(x: Value) -> Value:
        x = x if product(x.shape[:-2]) == product(batch) else onnx.Expand(x, [*batch, *x.shape[-2:]])
        return viewed(onnx, x, [1, product(batch), *x.shape[-2:]])

    return onnx.reshape(stacked(a) @ stacked(b), node.output.shape)


@without("rank=3", on=["AveragePool", "Conv", "ConvTranspose", "MaxPool"])
def window_of_one_row(onnx: Builder, node: Node) -> Replacement:
    attrs = dict(node.attrs)
    for name, neutral in [("kernel_shape", 1), ("strides", 1), ("dilations", 1), ("output_padding", 0)]:
        if name in attrs:
            attrs[name] = [neutral, *attrs[name]]
    if "pads" in attrs:
        attrs["pads"] = [0, attrs["pads"][0], 0, attrs["pads"][1]]
    operands = [*(onnx.unsqueeze(value, 2) for value in node.operands[:2]), *node.operands[2:]]
    return [onnx.squeeze(result, 2) for result in onnx.emit(node.name, *operands, outputs=node.count, **attrs)]
