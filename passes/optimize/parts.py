"""Splits and joins tensors with fewer reshapes around the parts."""

from __future__ import annotations

from p2o.passes.builder import Builder, Node, Value
from p2o.passes.optimize.reshapes import RESHAPES, only_reshapes, reshaped
from p2o.passes.rewriting.rule_set import RuleSet, only_use_of, user_names

RULES = RuleSet()

_LARGEST_STACK = 256
"""Each Gather looks at all the parts of its stack."""


def _as_gathered(onnx: Builder, part: Value, axis: int, indices: Value) -> Value:
    """A part whose size along `axis` is 1, with the axes of the one index in place of that axis."""
    if indices.rank == 0:
        return onnx.squeeze(part, axis)
    return onnx.unsqueeze(part, *range(axis + 1, axis + indices.rank))


@RULES.on("Gather")
def gather_from_one(onnx: Builder, node: Node) -> Value | None:
    """Gather(x, 0) -> Squeeze(x), along an axis that is known to have the size 1"""
    axis = node[0].axis(node.attrs["axis"])
    is_whole = node[1].item in (0, -1) and node[0].shape[axis] == 1
    return _as_gathered(onnx, node[0], axis, node[1]) if is_whole else None


@RULES.on("Gather")
def gather_from_stack(onnx: Builder, node: Node) -> Value | None:
    """Gather(stack(a, b, c), 2) -> c, for a constant index in range

    Decoders stack the results of all their layers and then pick the last. The others become dead code.
    """
    stack, index, axis = node[0].made_by("Concat"), node[1].item, node[0].axis(node.attrs["axis"])
    if not stack or index is None or len(stack.inputs) > _LARGEST_STACK or node[0].axis(stack.attrs["axis"]) != axis:
        return None
    if any(part.shape[axis] != 1 for part in stack.operands) or not -len(stack.inputs) <= index < len(stack.inputs):
        return None
    return _as_gathered(onnx, stack[index], axis, node[1])


@RULES.on("Reshape")
def flattened_stack(onnx: Builder, node: Node) -> Value | None:
    """Reshape(stack(a, b, axis)) -> Reshape(Concat(a, b, axis)), for parts that are known to have one shape

    The items are in the same order. Where the Reshape merges the new axis with the next, it goes too.
    """
    if not (stack := only_use_of(node[0], "Concat")) or not only_reshapes(node):
        return None
    axis, shape = node[0].axis(stack.attrs["axis"]), node[0].shape
    makers = [part.made_by("Unsqueeze") for part in stack.operands]
    parts = [maker[0] for maker in makers if maker and maker[0].dims == shape[:axis] + shape[axis + 1 :]]
    if len(parts) < len(makers) or axis + 1 == len(shape):
        return None
    return reshaped(onnx, onnx.concat(parts, axis), node.output, [node])


@RULES.on("Split")
def split_before_reshaping(onnx: Builder, node: Node) -> list[Value] | None:
    """Split(Reshape(x)) -> Reshape of each of Split(x), if the Reshape changes only axes behind the split one

    Each part must be reshaped again anyway, so that the two join.
    """
    whole, axis = only_use_of(node[0], "Reshape"), node[0].axis(node.attrs["axis"])
    if not whole or not only_reshapes(whole) or whole[0].shape[: axis + 1] != node[0].shape[: axis + 1]:
        return None
    if not all(user_names(part) <= set(RESHAPES) and isinstance(part.shape[axis], int) for part in node.outputs):
        return None
    parts = onnx.split(whole[0], axis, [part.shape[axis] for part in node.outputs])
    results = [reshaped(onnx, new, old, [whole]) for new, old in zip(parts, node.outputs)]
    found = [result for result in results if result is not None]
    return found if len(found) == len(results) else None


@RULES.on("Transpose")
def split_heads(onnx: Builder, node: Node) -> Value | None:
    """[batch, length, 3, heads, size] transposed to [3, batch, heads, length, size] -> a stack of a Split

    Attention then gathers the three parts, which `gather_from_stack` takes straight from the Split.
    """
    packing = only_use_of(node[0], "Reshape")
    if not packing or node.attrs.get("perm") != (2, 0, 3, 1, 4) or user_names(node.output) != {"Gather"}:
        return None
    batch, length, count, heads, size = node[0].shape
    if not (only_reshapes(packing) and isinstance(count, int) and isinstance(heads, int) and 1 < count <= 3):
        return None
    packed = reshaped(onnx, packing[0], Value(node[0].dtype, (batch, length, count * heads, size)), [packing])
    if packed is None:
        return None
    return onnx.stack(onnx.split(onnx.transpose(packed, [0, 2, 1, 3]), 1, [heads] * count), 0)
