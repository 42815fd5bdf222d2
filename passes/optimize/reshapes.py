"""Shortens chains of ops that only change a tensor's shape or pick from it."""

from __future__ import annotations

from collections.abc import Collection

from p2o.dialects.onnx.inference.movement import FAR, slice_steps
from p2o.dialects.onnx.inference.shapes import REDUCTIONS
from p2o.dialects.onnx.inference.sizes import product
from p2o.passes.builder import Builder, Dim, Node, Size, Value
from p2o.passes.optimize.failures import cannot_fail, has_known_target, sizes_that_must_not_be_zero
from p2o.passes.rewriting.rule_set import RuleSet, only_use_of

RULES = RuleSet()

RESHAPES = ("Flatten", "Reshape", "Squeeze", "Unsqueeze")


def only_reshapes(node: Node) -> bool:
    """Whether an op gives its operand a known shape, and checks nothing but the count of items.

    A Squeeze of a dynamic axis checks that it is 1. A Transpose counts if it moves only axes of size 1.
    """
    match node.name:
        case "Reshape":
            return has_known_target(node)
        case "Transpose" if "perm" in node.attrs and node[0].dims is not None:
            order = [axis for axis in node.attrs["perm"] if node[0].shape[axis] != 1]
            return order == sorted(order)
    return node.name in RESHAPES and cannot_fail(node)


def _keeps_count(node: Node) -> bool:
    return node[0].dims is not None and node[0].size == node.output.size


def reshaped(onnx: Builder, x: Value, like: Value, replaced: Collection[Node] = ()) -> Value | None:
    """`x` in the shape of `like`, if one op with constant operands can do that.

    The op fails where the counts of items differ. On an empty tensor, it fails only where a `replaced` op does.
    """
    if x.dims == like.shape:
        return x
    if x.dims is not None:
        if len(x.dims) > like.rank and (axes := _extra_ones(x.dims, like.shape)):
            return onnx.squeeze(x, *axes)
        if len(x.dims) < like.rank and (axes := _extra_ones(like.shape, x.dims)):
            return onnx.unsqueeze(x, *axes)
    nonzero = [dim for node in replaced if node.name == "Reshape" for dim in sizes_that_must_not_be_zero(node)]
    target = _constant_target(x, like.shape, nonzero)
    return None if target is None else onnx.Reshape(x, target)


def _extra_ones(longer: tuple[Dim, ...], shorter: tuple[Dim, ...]) -> list[int] | None:
    """The axes of size 1 without which one shape is the other."""
    rest, axes = list(shorter), []
    for axis, dim in enumerate(longer):
        if rest[:1] == [dim]:
            del rest[0]
        else:
            axes.append(axis)
    return axes if all(longer[axis] == 1 for axis in axes) and not rest else None


def _constant_target(x: Value, dims: tuple[Dim, ...], nonzero: Collection[Dim]) -> list[int] | None:
    """Spells `dims` with numbers, 0 for a size that `x` has on that axis, and at most one -1 for the rest."""
    before = x.dims or ()
    target = [
        dim if isinstance(dim, int) and dim else 0 if before[axis : axis + 1] == (dim,) else -1
        for axis, dim in enumerate(dims)
    ]
    if -1 not in target:
        return target
    others = [dim for dim, spelled in zip(dims, target) if spelled != -1]
    may_be_zero = not all(dim in nonzero or x.builder.is_positive(dim) for dim in others)
    if target.count(-1) > 1 or x.dims is None or may_be_zero:
        return None
    return target if x.size // product(others) == dims[target.index(-1)] else None


@RULES.on(*RESHAPES, "Transpose")
def join_reshapes(onnx: Builder, node: Node) -> Value | None:
    """Reshape(Reshape(x, a), b) -> Reshape(x, b), and likewise for Flatten, Squeeze and Unsqueeze

    One of the two must be known to keep the count of items, since the joined op checks it only once.
    """
    inner = node[0].producer
    if inner is None or not only_reshapes(inner) or not only_reshapes(node):
        return None
    if not (_keeps_count(inner) or _keeps_count(node)):
        return None
    if (joined := reshaped(onnx, inner[0], node.output, (inner, node))) is not None:
        return joined
    if node.name == "Reshape" and _keeps_count(inner) and not _may_copy_a_size(node):
        return onnx.Reshape(inner[0], node[1], **node.attrs)
    return None


def _may_copy_a_size(reshape: Node) -> bool:
    """A 0 in the target, also one that turns up at run time, stands for a size of the operand."""
    sizes = [item for item in reshape[1].elements or () if item is not None and item != -1]
    return not reshape.attrs["allowzero"] and not all(map(reshape.output.builder.is_positive, sizes))


@RULES.on("Reshape")
def constant_shape(onnx: Builder, node: Node) -> Value | None:
    """Reshape(x, computed sizes) -> Reshape(x, [0, 4, -1]), if a constant target is right for every size, 0 included"""
    if node[1].tensor is not None or not has_known_target(node):
        return None
    return reshaped(onnx, node[0], node.output, [node])


@RULES.on("Range")
def range_of_scalars(onnx: Builder, node: Node) -> Value | None:
    """Range([start], [limit], [step]) -> Range(start, limit, step)

    Runtimes take vectors of one item too, but ONNX's checker rejects them once it can tell.
    """
    is_lax = any(bound.dims == (1,) for bound in node.operands)
    return onnx.Range(*map(onnx.scalar, node.operands), **node.attrs) if is_lax else None


@RULES.on("Expand")
def constant_expansion(onnx: Builder, node: Node) -> Value | None:
    """Expand(x of shape [n, 1], [n, 4]) -> Expand(x, [1, 4]), since a size that x has already can be given as 1"""
    if node[1].tensor is not None or not (wanted := node[1].elements):
        return None
    own = ((1,) * len(wanted) + node[0].shape)[-len(wanted) :]
    sizes = [1 if isinstance(size, Size) and size == dim else size for size, dim in zip(wanted, own)]
    return onnx.Expand(node[0], sizes) if all(isinstance(size, int) for size in sizes) else None


@RULES.on("Squeeze")
def slice_of_one(onnx: Builder, node: Node) -> Value | None:
    """Squeeze(x[i : i + 1]) -> Gather(x, i), along one axis. Both fail where x has no item `i`."""
    inner, squeezed = only_use_of(node[0], "Slice"), node.optional(1)
    if inner is None or squeezed is None or squeezed.item is None:
        return None
    match slice_steps(inner):
        case [(axis, int(start), int(end), 1)] if axis == node[0].axis(squeezed.item):
            size = inner[0].shape[axis]
            if isinstance(size, int):
                takes_one = -size <= start < size and node[0].shape[axis] == 1
            else:
                takes_one = end >= FAR if start == -1 else end == start + 1
            return onnx.Gather(inner[0], start, axis=axis) if takes_one else None
    return None


@RULES.on("Squeeze", "Unsqueeze")
def reduction_keeps_dims(onnx: Builder, node: Node) -> Value | None:
    """Squeeze(Reduce(x, axes, keepdims=1), axes) -> Reduce(x, axes, keepdims=0), and the reverse for Unsqueeze"""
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
    """x[a:b][:, c:d] -> x[a:b, c:d], for constant bounds on different axes"""
    if not (inner := only_use_of(node[0], "Slice")):
        return None
    first, second = slice_steps(inner), slice_steps(node)
    if not first or not second or {cut[0] for cut in first} & {cut[0] for cut in second}:
        return None
    if not all(isinstance(number, int) for cut in first + second for number in cut):
        return None
    axes, starts, ends, steps = map(list, zip(*sorted(first + second)))
    return onnx.Slice(inner[0], starts, ends, axes, None if set(steps) == {1} else steps)


@RULES.on("Squeeze")
def padding_in_a_higher_rank(onnx: Builder, node: Node) -> Value | None:
    """Squeeze(Pad(Unsqueeze(x, axes)), axes) -> Pad(x), if those axes aren't padded

    Paddle pads images and sequences as volumes.
    """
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
