"""Forms the standard RotaryEmbedding op."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable

import numpy as np

from p2o.dialects.core.dtypes import FLOAT32
from p2o.dialects.onnx.inference.movement import slice_steps
from p2o.dialects.onnx.inference.shapes import UNARY
from p2o.dialects.weights import Stored, Tensor, byte_size
from p2o.dialects.weights.evaluation import RELABELINGS, load
from p2o.passes.builder import Builder, Node, Value
from p2o.passes.optimize.transformers.attention import expanded_like, has_joined_heads, join_heads, split_heads
from p2o.passes.optimize.transformers.heads import SWAP_HEADS
from p2o.passes.rewriting.rule_set import RuleSet, either_order, only_use_of

RULES = RuleSet()

_LARGEST_TABLE = 1 << 26
"""In bytes. A larger one would take too much memory to check."""


def _half_of(value: Value) -> tuple[Value, int] | None:
    """x, and 0 or 1, if `value` is the first or the second half of x's last axis."""
    node = value.made_by("Slice", "Split")
    if node is None or not isinstance(half := value.shape[-1], int) or half == 0:
        return None
    if node[0].shape != (*value.shape[:-1], 2 * half):
        return None
    if node.name == "Split":
        return (node[0], list(node.outputs).index(value)) if len(node.outputs) == 2 else None
    match slice_steps(node):
        case [(_, 0, _, 1)]:
            return node[0], 0
        case [(_, int(start), _, 1)] if abs(start) == half:
            return node[0], 1
    return None


def _negated(value: Value) -> Value | None:
    node = only_use_of(value, "Mul", "Neg")
    return node[0] if node and (node.name == "Neg" or node[1].item == -1) else None


def _is_rotated(value: Value, x: Value) -> bool:
    """Whether `value` is Concat(-second half of x, first half of x)."""
    stack = only_use_of(value, "Concat")
    if not stack or len(stack.inputs) != 2 or value.axis(stack.attrs["axis"]) != value.rank - 1:
        return False
    second = _negated(stack[0])
    return second is not None and (_half_of(second), _half_of(stack[1])) == ((x, 1), (x, 0))


def _table_repeats(table: Tensor) -> bool:
    if byte_size(table) > _LARGEST_TABLE:
        return False
    first, second = np.split(load(table), 2, axis=-1)
    return np.array_equal(first, second)


# Each layer asks about the same two tables.
_stored_table_repeats: Callable[..., bool] = functools.lru_cache(maxsize=4)(_table_repeats)


def _source_of_rows(value: Value) -> Value | None:
    """The operand from whose rows the rows of `value` are picked or computed, item by item in the same way."""
    node = value.producer
    if node is None or not node.operands or node[0].dims is None or node[0].shape[-1:] != value.shape[-1:]:
        return None
    x, last = node[0], node[0].rank - 1
    match node.name:
        case "Gather":
            keeps_rows = x.axis(node.attrs["axis"]) != last
        case "GatherND":
            keeps_rows = node[1].shape[-1] + node.attrs["batch_dims"] in range(x.rank)
        case "Slice":
            keeps_rows = (cuts := slice_steps(node)) is not None and all(axis != last for axis, *_ in cuts)
        case "Transpose":
            keeps_rows = node.attrs.get("perm", ())[-1:] == (last,)
        case "Mul":
            keeps_rows = node[1].size == 1
        case _:
            keeps_rows = node.name in UNARY or node.name in RELABELINGS or node.name == "Expand"
    return x if keeps_rows else None


def _has_equal_halves(value: Value) -> bool:
    """The op takes one angle for each pair of items, so the model's table must hold each angle twice."""
    while (source := _source_of_rows(value)) is not None:
        value = source
    if stack := value.made_by("Concat"):
        return len(stack.inputs) == 2 and stack[0] is stack[1] and value.axis(stack.attrs["axis"]) == value.rank - 1
    check = _stored_table_repeats if isinstance(value.tensor, Stored) else _table_repeats
    return value.tensor is not None and check(value.tensor)


def _head_axis(x: Value, cos: Value, sin: Value) -> int | None:
    """1 or 2: the axis of x, of a known size, that the angles don't vary along."""
    shapes = [(1,) * (4 - angles.rank) + angles.shape for angles in (cos, sin)]
    if x.rank != 4 or any(len(shape) != 4 or shape[3] != x.shape[3] for shape in shapes):
        return None
    axes = [axis for axis in (1, 2) if shapes[0][axis] == shapes[1][axis] == 1 and isinstance(x.shape[axis], int)]
    return max(axes, key=lambda axis: int(x.shape[axis]), default=None)


def _rotate(onnx: Builder, x: Value, cos: Value, sin: Value, head_axis: int) -> Value:
    half, position_axis = x.shape[3] // 2, 3 - head_axis
    tables = [onnx.squeeze(onnx.unsqueeze(t, *range(4 - t.rank)), head_axis) for t in (cos, sin)]
    # Mul broadcasts any size of 1, and RotaryEmbedding none. Usually only a model's first layer needs to expand x.
    for table in tables:
        x = expanded_like(onnx, expanded_like(onnx, x, 0, table, 0), position_axis, table, 1)
    tables = [onnx.slice(table, 2, 0, half) for table in tables]
    tables = [expanded_like(onnx, expanded_like(onnx, table, 0, x, 0), 1, x, position_axis) for table in tables]
    y = x if head_axis == 1 else onnx.transpose(x, SWAP_HEADS)
    if has_joined_heads(y):
        y = split_heads(onnx, onnx.RotaryEmbedding(join_heads(onnx, y), *tables, num_heads=int(y.shape[1])), y.shape[1])
    else:
        y = onnx.RotaryEmbedding(y, *tables)
    return y if head_axis == 1 else onnx.transpose(y, SWAP_HEADS)


@RULES.on("Add", from_opset=23, writes=["RotaryEmbedding"], late=True)
def rotary_embedding(onnx: Builder, node: Node) -> Value | None:
    """x * cos + Concat(-x[..., half:], x[..., :half]) * sin -> RotaryEmbedding(x, cos[..., :half], sin[..., :half])

    Both halves of each table must be seen to be equal. The model's own lookup of the positions stays, with its checks.
    """
    for first, second in either_order(node):
        plain, turned = only_use_of(first, "Mul"), only_use_of(second, "Mul")
        if not plain or not turned or node.output.dtype is not FLOAT32:
            return None
        for (x, cos), (rotated, sin) in itertools.product(either_order(plain), either_order(turned)):
            head_axis = _head_axis(x, cos, sin) if _is_rotated(rotated, x) else None
            if head_axis is not None and _has_equal_halves(cos) and _has_equal_halves(sin):
                return _rotate(onnx, x, cos, sin, head_axis)
    return None
