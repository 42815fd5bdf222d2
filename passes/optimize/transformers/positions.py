"""Moves a selection of positions above a head, which is a matrix product and the ops on each row after it."""

from __future__ import annotations

from collections.abc import Callable

from p2o.dialects.onnx.inference.movement import slice_steps
from p2o.dialects.onnx.inference.shapes import UNARY
from p2o.dialects.onnx.inference.sizes import Dim, Size, product
from p2o.passes.builder import Builder, Node, Value
from p2o.passes.rewriting.rule_set import RuleSet, only_use_of

RULES = RuleSet()

_ARITHMETIC = ("Add", "Div", "Mul", "Sub")
_ALONG_AN_AXIS = ("LayerNormalization", "LogSoftmax", "RMSNormalization", "Softmax")
_ROW_OPS = (*_ARITHMETIC, *_ALONG_AN_AXIS, *sorted(UNARY), "MatMul")
_LONGEST_HEAD = 16


def _is_weight(value: Value) -> bool:
    """A head that shares its table with the embedding transposes it."""
    transpose = value.made_by("Transpose")
    return (transpose[0] if transpose else value).tensor is not None


def _treats_rows_apart(node: Node) -> bool:
    """Whether each row of the result follows from that row of the first operand, and from weights."""
    x, weights = node[0], node.operands[1:]
    if len(node.outputs) > 1 or not all(map(_is_weight, weights)) or not x.dtype.is_float:
        return False
    if node.name == "MatMul":
        return weights[0].rank == 2
    if node.name in _ALONG_AN_AXIS:
        return x.axis(node.attrs["axis"]) == x.rank - 1 and all(weight.rank == 1 for weight in weights)
    return x.dims == node.output.dims


def _head(value: Value) -> list[Node]:
    """The ops that end in `value`, treat rows apart, and start with a matrix product."""
    steps: list[Node] = []
    while len(steps) < _LONGEST_HEAD and (node := only_use_of(value, *_ROW_OPS)) and _treats_rows_apart(node):
        steps.append(node)
        value = node[0]
    while steps and steps[-1].name != "MatMul":
        steps.pop()
    return steps[::-1]


def _is_fewer(kept: tuple[Dim, ...], whole: tuple[Dim, ...]) -> bool:
    """An estimate, which takes a size that is not known to be larger than 1."""
    (kept_known, kept_unknown), (known, unknown) = (
        (product(size for size in sizes if isinstance(size, int)), sum(isinstance(size, Size) for size in sizes))
        for sizes in (kept, whole)
    )
    return kept_known <= known and kept_unknown <= unknown and (kept_known, kept_unknown) != (known, unknown)


def _selection(onnx: Builder, node: Node) -> Callable[[Value], Value] | None:
    """What the op does, if it keeps fewer rows than it gets, and keeps them whole."""
    x, last = node[0], node[0].rank - 1
    if node.name == "Slice":
        keeps_rows = (cuts := slice_steps(node)) is not None and all(axis != last for axis, *_ in cuts)
    else:
        if node.name == "Gather":
            indexed: Dim = x.axis(node.attrs["axis"]) + 1
        else:
            indexed = node.attrs["batch_dims"] + node[1].shape[-1]
        keeps_rows = indexed in range(x.rank) and _is_fewer(node.output.shape[:-1], x.shape[:-1])
    return (lambda value: onnx.emit(node.name, value, *node.inputs[1:], **node.attrs)[0]) if keeps_rows else None


@RULES.on("Gather", "GatherND", "Slice", late=True)
def select_before_head(onnx: Builder, node: Node) -> Value | None:
    """select(f(x @ w)) -> f(select(x) @ w), where select keeps some whole rows and f treats the rows apart

    A generator keeps the scores of the last position, and a detector the boxes of its best anchors. The selection
    still fails on the same indices.
    """
    if not (steps := _head(node[0])) or (select := _selection(onnx, node)) is None:
        return None
    x = steps[0][0]
    y = select(x)
    for step in steps:
        weights = step.operands[1:]
        if step.name in _ARITHMETIC and weights[0].size not in (1, *weights[0].shape[-1:]):  # It differs by row.
            rows = onnx.vector([onnx.Shape(x, end=-1), step.output.shape[-1]])
            weights = [select(onnx.Expand(weights[0], rows))]
        elif step.name in _ARITHMETIC:
            weights = [onnx.reshape(weights[0], weights[0].shape[-1:])]
        attrs = step.attrs | {"axis": -1} if step.name in _ALONG_AN_AXIS else step.attrs
        y = onnx.emit(step.name, y, *weights, **attrs)[0]
    return y


@RULES.on("Split", late=True)
def head_on_each_part(onnx: Builder, node: Node) -> list[Value] | None:
    """Split(f(Concat(a, b) @ w)) -> f(a @ w), f(b @ w), where the Split undoes the Concat and f treats rows apart

    Deformable attention joins the levels of a feature pyramid for one projection, and then samples each alone.
    """
    steps = _head(node[0])
    stack = steps[0][0].made_by("Concat") if steps else None
    if not stack or any(step.name in _ARITHMETIC and step[1].rank > 1 for step in steps):
        return None
    axis = node[0].axis(node.attrs["axis"])
    if axis == node[0].rank - 1 or axis != node[0].axis(stack.attrs["axis"]):
        return None
    if [part.shape[:-1] for part in stack.operands] != [part.shape[:-1] for part in node.outputs]:
        return None
    parts = stack.operands
    for step in steps:
        parts = [onnx.emit(step.name, part, *step.inputs[1:], **step.attrs)[0] for part in parts]
    return parts
