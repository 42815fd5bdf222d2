"""Attention masks: what is known of their values, and triangles that need not be stored."""

from __future__ import annotations

import math

import numpy as np

from p2o.dialects.core.dtypes import INT32, Array
from p2o.dialects.weights import byte_size
from p2o.dialects.weights.evaluation import RELABELINGS, load
from p2o.passes.builder import Builder, Node, Value
from p2o.passes.rewriting.rule_set import RuleSet

RULES = RuleSet()

_LOWEST = float(np.finfo(np.float32).min)
_MOVEMENTS = (*sorted(RELABELINGS), "Expand", "Gather", "Neg", "Slice", "Tile", "Transpose", "Trilu")
_TRIANGLE_BYTES = range(1 << 16, (1 << 25) + 1)
"""A smaller triangle costs little to store. A larger one would take too much memory to check."""


def _magnitude(value: Value, depth: int = 12) -> float:
    """A bound on the absolute values. It is infinite if nothing is known, or if there may be a NaN."""
    if value.const is not None:
        return float(
            np.nan_to_num(np.abs(value.const.astype(np.float64)), nan=math.inf, posinf=math.inf).max(initial=0)
        )
    if value.dtype.is_bool or value.dtype.is_integer:
        return 1.0 if value.dtype.is_bool else 2.0**value.dtype.bits
    if (node := value.producer) is None or not depth:
        return math.inf
    if node.name in _MOVEMENTS or (node.name == "Cast" and value.dtype.bits >= 32):
        return _magnitude(node[0], depth - 1)
    if node.name not in ("Add", "Mul", "Sub", "Where"):
        return math.inf
    a, b = (_magnitude(operand, depth // 2) for operand in node.operands[-2:])
    if node.name == "Where" or math.inf in (a, b):
        return max(a, b)
    return a * b if node.name == "Mul" else a + b


def as_softmax_reads_it(onnx: Builder, mask: Value) -> Value:
    """A float32 mask with which Attention gives what Softmax gives, in a row that is masked throughout.

    Attention gives zeros there. Softmax gives NaN for a row of -inf, and equal weights for a row of the lowest
    float, which ONNX Runtime's Attention takes for -inf. Padding on the left makes such rows.
    """
    magnitude, next_lowest = _magnitude(mask), np.nextafter(np.float32(_LOWEST), np.float32(0))
    if magnitude < -_LOWEST:
        return mask
    if magnitude == -_LOWEST:
        return onnx.Max(mask, next_lowest)
    largest = onnx.ReduceMax(mask, [-1])
    nan_if_all_masked = largest - largest
    return onnx.Where(onnx.Equal(mask, _LOWEST), next_lowest, mask) + nan_if_all_masked


def _last_diagonal(square: Array) -> int | None:
    """k, if the matrix has one value where column <= row + k and another elsewhere, and k is 0 or -1."""
    below, above = square[-1, 0], square[0, -1]
    diagonal = 0 if square[0, 0] == below else -1
    rows = (
        (row[: index + diagonal + 1] == below).all() and (row[index + diagonal + 1 :] == above).all()
        for index, row in enumerate(square)
    )
    return diagonal if below != above and all(rows) else None


@RULES.on("Slice", late=True)
def compute_triangle(onnx: Builder, node: Node) -> Value | None:
    """Slice(a large constant triangle) -> Where(Slice(columns) <= Slice(rows), below, above)

    A decoder stores its causal mask for the longest text, and cuts out what each step needs.
    """
    table, shape = node[0], node[0].static_shape
    if table.tensor is None or shape is None or len(shape) < 2 or byte_size(table.tensor) not in _TRIANGLE_BYTES:
        return None
    size, axes = shape[-1], None if node.optional(3) is None else node[3].ints
    if shape[-2] != size or table.size != size * size or not table.dtype.is_computable:
        return None
    if axes is None or min(map(table.axis, axes), default=0) < table.rank - 2:
        return None
    square = load(table.tensor).reshape(size, size)
    if (diagonal := _last_diagonal(square)) is None:
        return None

    def kept_numbers(axis: int, offset: int) -> Value:
        along = [size if index == axis else 1 for index in range(table.rank)]
        numbers = onnx.constant(np.arange(size).reshape(along) + offset, INT32)
        for place in (place for place, cut in enumerate(axes) if table.axis(cut) == axis):
            bounds = [None if bound is None else onnx.slice(bound, 0, place, place + 1) for bound in node.inputs[1:]]
            numbers = onnx.Slice(numbers, *bounds)
        return numbers

    is_below = kept_numbers(table.rank - 1, 0) <= kept_numbers(table.rank - 2, diagonal)
    if (square[-1, 0], square[0, -1]) == (1, 0):
        return onnx.cast(is_below, table.dtype)
    return onnx.Where(is_below, onnx.constant(square[-1, 0], table.dtype), onnx.constant(square[0, -1], table.dtype))
