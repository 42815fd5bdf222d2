"""Einsum as transposes and matrix products, taking the operands from left to right."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import NamedTuple

from p2o.dialects.onnx.inference.shapes import broadcast
from p2o.dialects.onnx.inference.sizes import product
from p2o.passes.builder import Builder, Dim, Value
from p2o.passes.legalize.registry import decomposes

Label = str | int
"""A letter, or the place of an axis that `...` stands for, counted from the end."""


class _Term(NamedTuple):
    value: Value
    labels: list[Label]

    def arranged(self, onnx: Builder, labels: Sequence[Label]) -> Value:
        return onnx.transpose(self.value, map(self.labels.index, labels))

    def summed(self, onnx: Builder, needed: Collection[Label]) -> _Term:
        axes = [axis for axis, label in enumerate(self.labels) if label not in needed]
        kept = [label for label in self.labels if label in needed]
        return _Term(onnx.ReduceSum(self.value, axes, keepdims=0), kept) if axes else self


def _labels(text: str, rank: int) -> list[Label]:
    before, dots, after = text.partition("...")
    return [*before, *range(len(before + after) - rank if dots else 0, 0), *after]


def _diagonals(onnx: Builder, term: _Term) -> _Term:
    for label in dict.fromkeys(term.labels):
        while term.labels.count(label) > 1:
            pair = [axis for axis, other in enumerate(term.labels) if other == label][:2]
            others = [axis for axis in range(len(term.labels)) if axis not in pair]
            x = onnx.transpose(term.value, others + pair)
            side = x.shape[-1]
            flat = onnx.reshape(x, [*x.shape[:-2], side * side])
            diagonal = onnx.Gather(flat, onnx.arange(side) * onnx.scalar(side + 1), axis=-1)
            term = _Term(diagonal, [*(term.labels[axis] for axis in others), label])
    return term


def _contracted(onnx: Builder, a: _Term, b: _Term, needed: Collection[Label]) -> _Term:
    a, b = a.summed(onnx, {*needed, *b.labels}), b.summed(onnx, {*needed, *a.labels})
    batch = [label for label in a.labels if label in b.labels and label in needed]
    inner = [label for label in a.labels if label not in needed]
    rows, columns = ([label for label in x.labels if label not in y.labels] for x, y in ((a, b), (b, a)))
    left, right = a.arranged(onnx, batch + rows + inner), b.arranged(onnx, batch + columns + inner)
    start, count = len(batch), len(inner)
    outer = [*left.shape[start : left.rank - count], *right.shape[start : right.rank - count]]
    if (ends := left.shape[left.rank - count :]) != (others := right.shape[right.rank - count :]):
        whole = onnx.vector(ends) if broadcast(ends, others) == ends else _broadcast_sizes(onnx, ends, others)
        left, right = onnx.Expand(left, whole), onnx.Expand(right, whole)
    y = _as_matrices(onnx, left, start, count) @ onnx.move_axis(_as_matrices(onnx, right, start, count), -1, -2)
    return _Term(onnx.reshape(y, [*y.shape[:start], *outer]), batch + rows + columns)


def _broadcast_sizes(onnx: Builder, a: Sequence[Dim], b: Sequence[Dim]) -> Value:
    return onnx.Where(onnx.Equal(onnx.vector(a), 1), onnx.vector(b), onnx.vector(a))


def _as_matrices(onnx: Builder, x: Value, batch: int, inner: int) -> Value:
    middle = x.rank - inner
    return onnx.reshape(x, [*x.shape[:batch], product(x.shape[batch:middle]), product(x.shape[middle:])])


@decomposes("Einsum")
def einsum(onnx: Builder, *operands: Value, equation: str) -> Value:
    inputs, arrow, output = equation.replace(" ", "").partition("->")
    terms = [_Term(x, _labels(text, x.rank)) for x, text in zip(operands, inputs.split(","))]
    if not arrow:
        output = "..." + "".join(sorted(letter for letter in inputs if letter.isalpha() and inputs.count(letter) == 1))
    unnamed = len({label for term in terms for label in term.labels if isinstance(label, int)})
    wanted = _labels(output, len(output.replace("...", "")) + unnamed)
    result, *rest = (_diagonals(onnx, term) for term in terms)
    for index, term in enumerate(rest, 1):
        result = _contracted(onnx, result, term, {*wanted, *(label for t in rest[index:] for label in t.labels)})
    return result.summed(onnx, wanted).arranged(onnx, wanted)
