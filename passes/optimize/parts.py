"""Splits and joins tensors with fewer reshapes around the parts."""

from __future__ import annotations

from p2o.passes.builder import Builder, Node, Value
from p2o.passes.optimize.reshapes import RESHAPES, reshaped
from p2o.passes.rewriting.rule_set import RuleSet, only_use_of, user_names

RULES = RuleSet()


@RULES.on("Gather")
def gather_from_one(onnx: Builder, node: Node) -> Value | None:
    axis = node.attrs["axis"]
    is_whole = node[1].item in (0, -1) and node[0].shape[axis] == 1
    return reshaped(onnx, node[0], node.output) if is_whole else None


@RULES.on("Gather")
def gather_from_stack(onnx: Builder, node: Node) -> Value | None:
    """Decoders stack the results of all their layers and then pick the last, so the others need not be computed."""
    stack, index, axis = node[0].made_by("Concat"), node[1].item, node[0].axis(node.attrs["axis"])
    if not stack or index is None or node[0].axis(stack.attrs["axis"]) != axis:
        return None
    if any(part.shape[axis] != 1 for part in stack.operands) or not -len(stack.inputs) <= index < len(stack.inputs):
        return None
    return reshaped(onnx, stack[index], node.output)


@RULES.on("Reshape")
def flattened_stack(onnx: Builder, node: Node) -> Value | None:
    """Stacking, and merging the new axis with the next, is concatenating."""
    stack = only_use_of(node[0], "Concat")
    makers = [part.made_by("Unsqueeze") for part in stack.operands] if stack else [None]
    if not stack or None in makers:
        return None
    axis, shape = node[0].axis(stack.attrs["axis"]), node[0].shape
    parts = [maker[0] for maker in makers if maker and maker[0].dims == shape[:axis] + shape[axis + 1 :]]
    if len(parts) < len(makers) or axis + 1 == len(shape):
        return None
    return reshaped(onnx, onnx.concat(parts, axis), node.output)


@RULES.on("Split")
def split_before_reshaping(onnx: Builder, node: Node) -> list[Value] | None:
    """Where each part is reshaped again, a reshape of the whole that spares the split axis is needless."""
    whole, axis = only_use_of(node[0], "Reshape"), node[0].axis(node.attrs["axis"])
    if not whole or whole[0].shape[: axis + 1] != node[0].shape[: axis + 1]:
        return None
    if not all(user_names(part) <= set(RESHAPES) and isinstance(part.shape[axis], int) for part in node.outputs):
        return None
    parts = onnx.split(whole[0], axis, [part.shape[axis] for part in node.outputs])
    results = [result for new, old in zip(parts, node.outputs) if (result := reshaped(onnx, new, old)) is not None]
    return results if len(results) == node.count else None


@RULES.on("Transpose")
def split_heads(onnx: Builder, node: Node) -> Value | None:
    """Attention transposes `[batch, length, 3, heads, size]` to `[3, batch, heads, length, size]`, and gathers thrice.

    One Split of `[batch, 3 * heads, length, size]` gives the same three tensors.
    """
    packing = only_use_of(node[0], "Reshape")
    if not packing or node.attrs.get("perm") != (2, 0, 3, 1, 4) or user_names(node.output) != {"Gather"}:
        return None
    batch, length, count, heads, size = node[0].shape
    if not (isinstance(count, int) and isinstance(heads, int) and 1 < count <= 3):
        return None
    packed = reshaped(onnx, packing[0], Value(node[0].dtype, (batch, length, count * heads, size)))
    if packed is None:
        return None
    return onnx.stack(onnx.split(onnx.transpose(packed, [0, 2, 1, 3]), 1, [heads] * count), 0)
