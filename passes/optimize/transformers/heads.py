"""Grouped heads: several heads of queries share one head of keys and values, which models repeat for each."""

from __future__ import annotations

from p2o.passes.builder import Builder, Node, Value
from p2o.passes.optimize.transposes import permutation
from p2o.passes.rewriting.rule_set import RuleSet

RULES = RuleSet()

SWAP_HEADS = (0, 2, 1, 3)
"""From [batch, position, head, depth] to [batch, head, position, depth], or back."""


def _tiled(onnx: Builder, value: Value, axis: int) -> Value | None:
    """x, if `value` is x with a new axis after `axis`, tiled or expanded along it, and the two axes merged."""
    merging = value.made_by("Reshape")
    spreading = merging[0].made_by("Expand", "Tile") if merging else None
    if not spreading or spreading[0].dims is None or spreading[0].rank != 5:
        return None
    single, before, after = spreading[0], value.shape[:axis], value.shape[axis + 1 :]
    heads, times = spreading.output.shape[axis : axis + 2]
    if single.shape != (*before, heads, 1, *after) or spreading.output.shape != (*before, heads, times, *after):
        return None
    return onnx.squeeze(single, axis + 1) if value.shape[axis] == heads * times else None


def _gathered(value: Value, axis: int) -> Value | None:
    """x, if `value` gathers it along `axis` by indices such as 0, 0, 1, 1."""
    gather = value.made_by("Gather")
    if not gather or gather[1].rank != 1 or value.axis(gather.attrs["axis"]) != axis:
        return None
    heads, indices = gather[0].shape[axis], gather[1].ints
    if not indices or not isinstance(heads, int) or not heads or len(indices) % heads:
        return None
    return gather[0] if indices == tuple(i * heads // len(indices) for i in range(len(indices))) else None


def without_repeats(onnx: Builder, value: Value) -> Value:
    """A tensor of rank 4 with each head once, if `value` repeats each in a run along its axis 1. Else `value`."""
    inner, perm = value, [0, 1, 2, 3]
    while transpose := inner.made_by("Transpose"):
        inner, perm = transpose[0], [permutation(transpose)[axis] for axis in perm]
    if (single := _tiled(onnx, inner, perm[1])) is None and (single := _gathered(inner, perm[1])) is None:
        return value
    return onnx.transpose(single, perm) if isinstance(single.shape[perm[1]], int) else value


@RULES.on("MatMul", late=True)
def multiply_by_groups(onnx: Builder, node: Node) -> Value | None:
    """x @ repeat_heads(y) -> Reshape(Reshape(x) @ y), with the heads of a group as further rows of x

    The keys and values of a whole cache are then not copied for each token.
    """
    x, repeated = node[0], node[1]
    if repeated.tensor is not None or x.rank != 4 or repeated.rank != 4 or x.shape[1] != repeated.shape[1]:
        return None
    if (y := without_repeats(onnx, repeated)) is repeated:
        return None
    batch, heads, rows, depth = x.shape
    product = onnx.reshape(x, [batch, y.shape[1], heads // y.shape[1] * rows, depth]) @ y
    return onnx.reshape(product, [product.shape[0], heads, rows, product.shape[3]])
