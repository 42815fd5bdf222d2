"""Shortens chains of ops that only change a tensor's shape or pick from it."""

from __future__ import annotations

from p2o.dialects.onnx.inference.movement import slice_steps
from p2o.dialects.onnx.inference.shapes import REDUCTIONS
from p2o.passes.builder import Builder, Node, Size, Value
from p2o.passes.builder.builder import constant_target
from p2o.passes.rewriting.rule_set import RuleSet, only_use_of

RULES = RuleSet()

RESHAPES = ("Flatten", "Reshape", "Squeeze", "Unsqueeze")


def only_reshapes(node: Node) -> bool:
    """True also of a Transpose that moves only axes of size 1."""
    if node.name != "Transpose" or "perm" not in node.attrs or node[0].dims is None:
        return node.name in RESHAPES
    order = [axis for axis in node.attrs["perm"] if node[0].shape[axis] != 1]
    return order == sorted(order)


def reshaped(onnx: Builder, x: Value, like: Value) -> Value | None:
    """`x` in the shape of `like`, if one op with constant operands can do that."""
    if x.dims == like.shape:
        return x
    if x.dims is not None and [dim for dim in x.dims if dim != 1] == [dim for dim in like.shape if dim != 1]:
        small, large = sorted((x.shape, like.shape), key=len)
        rest, axes = list(small), []
        for axis, dim in enumerate(large):
            if rest and rest[0] == dim:
                del rest[0]
            else:
                axes.append(axis)
        if not rest and all(large[axis] == 1 for axis in axes):
            return (onnx.squeeze if large is x.dims else onnx.unsqueeze)(x, *axes)
    target = constant_target(x, like.shape)
    return None if target is None else onnx.Reshape(x, target)


@RULES.on(*RESHAPES, "Transpose")
def join_reshapes(onnx: Builder, node: Node) -> Value | None:
    inner = node[0].producer
    if inner is None or not only_reshapes(node) or not only_reshapes(inner):
        return None
    if (joined := reshaped(onnx, inner[0], node.output)) is not None:
        return joined
    sizes = node[1].elements if node.name == "Reshape" else None
    if sizes is not None and (node.attrs["allowzero"] or all(size not in (0, None) for size in sizes)):
        return onnx.Reshape(inner[0], node[1], **node.attrs)
    return None


@RULES.on("Reshape")
def constant_shape(onnx: Builder, node: Node) -> Value | None:
    if node[1].tensor is not None:
        return None
    sizes = node[1].elements
    # A size that nothing is known of may be 0 or -1, so it may stand for anything that the others leave.
    return None if sizes is None or sizes.count(None) > 1 else reshaped(onnx, node[0], node.output)


@RULES.on("Range")
def range_of_scalars(onnx: Builder, node: Node) -> Value | None:
    """Runtimes take vectors of one item too, but ONNX's checker rejects them once it can tell."""
    is_lax = any(bound.dims == (1,) for bound in node.operands)
    return onnx.Range(*map(onnx.scalar, node.operands), **node.attrs) if is_lax else None


@RULES.on("Expand")
def constant_expansion(onnx: Builder, node: Node) -> Value | None:
    """A size that the operand has already can be given as 1."""
    if node[1].tensor is not None or node[1].elements is None:
        return None
    own = ((1,) * len(node[1].elements) + node[0].shape)[-len(node[1].elements) :]
    sizes = [1 if isinstance(size, Size) and size == dim else size for size, dim in zip(node[1].elements, own)]
    return onnx.Expand(node[0], sizes) if all(isinstance(size, int) for size in sizes) else None


@RULES.on("Squeeze")
def slice_of_one(onnx: Builder, node: Node) -> Value | None:
    """Slice and Squeeze on one axis are a Gather of one index."""
    inner, axes = only_use_of(node[0], "Slice"), node.optional(1)
    match slice_steps(inner) if inner and axes is not None and axes.item is not None else None:
        case [(axis, int(start), _, 1)] if inner and axis == node[0].axis(node[1].item):
            size = inner[0].shape[axis]
            if node[0].shape[axis] == 1 and (isinstance(size, Size) or -size <= start < size):
                return onnx.Gather(inner[0], start, axis=axis)
    return None


@RULES.on("Squeeze", "Unsqueeze")
def reduction_keeps_dims(onnx: Builder, node: Node) -> Value | None:
    inner = only_use_of(node[0], *REDUCTIONS)
    if inner is None or inner.attrs["keepdims"] != (node.name == "Squeeze"):
        return None
    reduced, moved = (None if op.optional(1) is None else op[1].ints for op in (inner, node))
    x = inner[0]
    if not reduced or not moved or x.rank != max(node[0].rank, node.output.rank):
        return None
    if set(map(x.axis, reduced)) != set(map(x.axis, moved)):
        return None
    return onnx.emit(inner.name, x, inner[1], keepdims=node.name == "Unsqueeze")[0]


@RULES.on("Slice")
def join_slices(onnx: Builder, node: Node) -> Value | None:
    """Constant slices of different axes are one slice."""
    inner = only_use_of(node[0], "Slice")
    first, second = (slice_steps(inner), slice_steps(node)) if inner else (None, None)
    if not inner or not first or not second or {cut[0] for cut in first} & {cut[0] for cut in second}:
        return None
    if not all(isinstance(number, int) for cut in first + second for number in cut):
        return None
    axes, starts, ends, steps = map(list, zip(*sorted(first + second)))
    return onnx.Slice(inner[0], starts, ends, axes, None if set(steps) == {1} else steps)


@RULES.on("Squeeze")
def padding_in_a_higher_rank(onnx: Builder, node: Node) -> Value | None:
    """Paddle pads images and sequences as volumes."""
    pad = only_use_of(node[0], "Pad")
    raised = pad and pad.optional(3) is None and pad[0].made_by("Unsqueeze")
    if not pad or not raised or node.optional(1) is None or (pads := pad[1].elements) is None or None in pads:
        return None
    rank = node[0].rank
    added, removed = ({axis % rank for axis in op[1].ints or ()} for op in (raised, node))
    if not added or added != removed or any(pads[axis] != 0 or pads[rank + axis] != 0 for axis in added):
        return None
    kept = [amount for index, amount in enumerate(pads) if index % rank not in added]
    return onnx.Pad(raised[0], kept, pad.optional(2), **pad.attrs)
