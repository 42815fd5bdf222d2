"""Folds constants and shape arithmetic.

A tensor of which only the shape is read is not computed at all where its sizes follow from those of others.
"""

from __future__ import annotations

import numpy as np

from p2o.dialects.core.dtypes import INT64, Array
from p2o.dialects.weights.evaluation import evaluate
from p2o.passes.builder import Builder, Dim, Node, Size, Value
from p2o.passes.optimize.failures import is_size
from p2o.passes.rewriting.rule_set import RuleSet

RULES = RuleSet()

_MOST_COUNTED_OPS = 64


@RULES.on()
def fold(onnx: Builder, node: Node) -> Value | None:
    """Op(constants) -> a constant, and likewise a result that is empty or holds only known sizes

    An op that would fail on its constants stays, and so does one whose result would make the file much larger.
    """
    return None if node.op.regions else onnx.fold(node)


@RULES.on("Split")
def fold_split(onnx: Builder, node: Node) -> list[Value] | None:
    """Split(constant) -> constants, if the size of each part is known"""
    if node[0].tensor is None or any(part.static_shape is None for part in node.outputs):
        return None
    axis = node.attrs["axis"]
    parts = onnx.split(node[0], axis, [part.shape[axis] for part in node.outputs])
    return parts if all(part.tensor is not None for part in parts) else None


@RULES.on("Shape")
def read_sizes_early(onnx: Builder, node: Node) -> Value | None:
    """Shape(f(x)) -> Shape(x), if x has the same sizes side by side

    Reading a size from an input, or outside a loop, lets reads merge and what was only measured go.
    """
    sizes = node.output.elements or ()
    first, size = next(((index, size) for index, size in enumerate(sizes) if isinstance(size, Size)), (0, None))
    if size is None or not (source := onnx.source_of(size)):
        return None
    value, start = source[0], source[1] - first
    end = start + len(sizes)
    if value is node[0] or start < 0 or value.shape[start:end] != sizes:
        return None
    return onnx.Shape(value, start=start, end=None if end == value.rank else end)


def cost_of(value: Value) -> int:
    """How many ops compute a vector of sizes."""
    seen, pending = set[Node](), [value]
    while pending:
        node = pending.pop().producer
        if node and node not in seen and node.outputs[0].elements is not None and len(seen) < _MOST_COUNTED_OPS:
            seen.add(node)
            pending += node.operands
    return len(seen)


@RULES.on("Cast", "Concat", "Gather", "Reshape", "Slice", "Unsqueeze")
def recompute_sizes(onnx: Builder, node: Node) -> Value | None:
    """Concat(Unsqueeze(Gather(Shape(x), 0)), Unsqueeze(Gather(Shape(x), 1))) -> Shape(x, end=2), and the like

    A vector whose items are all known as sizes is built afresh, where that takes fewer ops.
    """
    old = node.output
    if old.elements is None or None in old.elements or old.rank != 1 or (cost := cost_of(old)) <= 1:
        return None
    new = onnx.vector(old.elements, old.dtype)
    return new if cost_of(new) < cost else None


@RULES.on("Reshape")
def rearrange_sizes(onnx: Builder, node: Node) -> Value | None:
    """Reshape(Transpose(Slice(Reshape(sizes, [-1, 2]))), [-1]) -> the same sizes in their new order

    PyTorch reorders the amounts of a Pad so. Inference follows sizes only through vectors, and would lose them.
    """
    if node[0].dims is None or node[0].rank < 2 or node.output.elements is None or node.output.rank != 1:
        return None
    steps = [node]
    while steps[0][0].elements is None and (maker := steps[0][0].made_by("Reshape", "Slice", "Transpose")):
        steps.insert(0, maker)
    sizes = steps[0][0].elements
    if sizes is None or None in sizes:
        return None
    places: Array | None = np.arange(len(sizes))
    for step in steps:
        shape, constants = (
            step.output.static_shape,
            [None if value is None else value.const for value in step.inputs[1:]],
        )
        if shape is None or any(value.const is None for value in step.operands[1:]):
            return None
        places = evaluate(step.name, [places, *constants], step.attrs, INT64, shape)
    return None if places is None else onnx.vector([sizes[place] for place in places], node.output.dtype)


def _known_items(node: Node, *operands: Value) -> list[tuple[Dim, ...]] | None:
    """For each item of the result, the operands' items, if all are known as numbers or sizes."""
    count = node.output.size if node.output.static_shape is not None else None
    if not isinstance(count, int) or any(value.elements is None or None in value.elements for value in operands):
        return None
    columns = [[item for item in value.elements or () if item is not None] for value in operands]
    return list(zip(*(column * count if len(column) == 1 else column for column in columns)))


def _is_at_most(a: Dim, b: Dim, near: Value) -> bool:
    return is_size(b - a, near) or (is_size(-a, near) and is_size(b, near))


def _compare(name: str, a: Dim, b: Dim, near: Value) -> bool | None:
    """The outcome of a comparison, if it is the same for all sizes."""
    is_ruled_out = {
        -1: _is_at_most(b, a, near),
        0: _is_at_most(a + 1, b, near) or _is_at_most(b + 1, a, near),
        1: _is_at_most(a, b, near),
    }
    outcomes = {sign in _SIGNS[name] for sign in (-1, 0, 1) if not is_ruled_out[sign]}
    return outcomes.pop() if len(outcomes) == 1 else None


_SIGNS = {"Equal": {0}, "Greater": {1}, "GreaterOrEqual": {0, 1}, "Less": {-1}, "LessOrEqual": {-1, 0}}
"""The signs of `a - b` for which a comparison holds."""


@RULES.on(*_SIGNS)
def compare_sizes(onnx: Builder, node: Node) -> Value | None:
    """Equal(Shape(x), -1) -> false, and any other comparison that holds for all sizes or for none, 0 included

    PyTorch writes `expand(shape)` as `Expand(x, Where(Equal(shape, -1), 1, shape))`.
    """
    if (pairs := _known_items(node, node[0], node[1])) is None:
        return None
    outcomes = [_compare(node.name, a, b, node[0]) for a, b in pairs]
    return None if None in outcomes else onnx.constant(np.array(outcomes, bool).reshape(node.output.static_shape))


@RULES.on("Where")
def choose_sizes(onnx: Builder, node: Node) -> Value | None:
    """Where([true, false], [a, b], [c, d]) -> [a, d], if the items are known as numbers or sizes"""
    mask, pairs = node[0].const, _known_items(node, node[1], node[2])
    if mask is None or pairs is None or node.output.rank != 1:
        return None
    picks = np.broadcast_to(mask, len(pairs)).tolist()
    return onnx.vector([a if pick else b for pick, (a, b) in zip(picks, pairs)], node.output.dtype)
