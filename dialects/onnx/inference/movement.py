"""Shape rules of the ops that make, move and select elements."""

from __future__ import annotations

import math

from p2o.dialects.onnx.inference.facts import AnyNode, Facts
from p2o.dialects.onnx.inference.shapes import Dims, broadcast, common, joined, length, position, replaced, shape_of
from p2o.dialects.onnx.inference.sizes import (
    Dim,
    Size,
    exact_quotient,
    function_of,
    never_negative,
    product,
    spelled,
    unknown,
)
from p2o.dialects.weights.evaluation import slice_range
from p2o.support.diagnostics import Refusal

FAR = (1 << 31) - 1
"""A slice bound at least this far from zero lies outside any tensor."""


def _sizes_in(vector: Facts) -> Dims | None:
    """The items of a shape operand. One that may be negative is unknown."""
    items = vector.elements
    if items is None:
        return vector.ints
    return tuple(None if isinstance(item, Size) and not _is_size(item, vector) else item for item in items)


def _is_size(item: Dim, near: Facts) -> bool:
    return never_negative(item) or (isinstance(item, Size) and near.is_size_of_an_axis(item))


@shape_of("Shape")
def _shape(node: AnyNode) -> Dims:
    dims = node[0].dims
    return (None if dims is None else len(dims[node.attrs["start"] : node.attrs.get("end")]),)


@shape_of("Size", "SequenceLength")
def _scalar(node: AnyNode) -> Dims:
    return ()


@shape_of("Reshape")
def _reshape(node: AnyNode) -> Dims | None:
    x, target = node[0], _sizes_in(node[1])
    if target is None:
        return None
    copies = not node.attrs["allowzero"]
    dims = [(None if x.dims is None else x.dims[i]) if dim == 0 and copies else dim for i, dim in enumerate(target)]
    missing = [i for i, dim in enumerate(dims) if dim is None or dim == -1]
    for axis in missing:
        dims[axis] = None
    if x.dims is not None and len(missing) <= 1:
        rest, total = product(dim for dim in dims if dim is not None), x.size
        if missing and rest != 0:
            dims[missing[0]] = exact = exact_quotient(total, rest)
            if exact is None and isinstance(total, Size):
                dims[missing[0]] = total // rest
        known = product(dim for dim in dims if dim is not None)
        if isinstance(total, int) and isinstance(known, int) and total != known and (total or not missing):
            raise Refusal(f"can't reshape {spelled(x.dims)} to {spelled(target)}")
    if any(isinstance(dim, int) and dim < 0 for dim in dims):
        raise Refusal(f"has a negative size in the shape {spelled(target)}")
    return tuple(dims)


@shape_of("Flatten")
def _flatten(node: AnyNode) -> Dims:
    dims, axis = node[0].dims, node.attrs["axis"]
    return (None, None) if dims is None else (product(dims[:axis]), product(dims[axis:]))


@shape_of("Squeeze")
def _squeeze(node: AnyNode) -> Dims | None:
    x = node[0]
    if node.optional(1) is None:
        return x.static_shape and tuple(dim for dim in x.static_shape if dim != 1)
    if (axes := node[1].ints) is None:
        return None if (count := length(node[1])) is None else (None,) * (x.rank - count)
    gone = {x.axis(axis) for axis in axes}
    return tuple(dim for axis, dim in enumerate(x.shape) if axis not in gone)


@shape_of("Unsqueeze")
def _unsqueeze(node: AnyNode) -> Dims | None:
    if (axes := node[1].ints) is None:
        return None if (count := length(node[1])) is None else (None,) * (node[0].rank + count)
    dims = list(node[0].shape)
    for axis in sorted(position(axis, len(dims) + len(axes)) for axis in axes):
        dims.insert(axis, 1)
    return tuple(dims)


@shape_of("Transpose")
def _transpose(node: AnyNode) -> Dims:
    x, perm = node[0], node.attrs.get("perm")
    if perm is not None and x.dims is None:
        return (None,) * len(perm)
    if perm is not None and sorted(perm) != list(range(x.rank)):
        raise Refusal(f"can't transpose a tensor of rank {x.rank} by {list(perm)}")
    return x.shape[::-1] if perm is None else tuple(x.shape[axis] for axis in perm)


@shape_of("Concat")
def _concat(node: AnyNode) -> Dims | None:
    shapes = [value.dims for value in node.operands if value.dims is not None]
    if not shapes:
        return None
    dims = joined(shapes, node.attrs["axis"])
    return dims if len(shapes) == len(node.inputs) else replaced(dims, node.attrs["axis"], None)


@shape_of("Split")
def _split(node: AnyNode) -> list[Dims | None]:
    x, axis = node[0], node.attrs["axis"]
    whole, sizes = x.shape[position(axis, x.rank)], None
    if node.optional(1) is not None:
        sizes = _sizes_in(node[1])
    else:
        most = (whole + node.count - 1) // node.count
        sizes = (*[most] * (node.count - 1), whole - most * (node.count - 1))
    return [replaced(x.shape, axis, size) for size in sizes or [None] * node.count]


def slice_steps(node: AnyNode) -> list[tuple[int, Dim | None, Dim | None, Dim | None]] | None:
    """A Slice's axis, start, end and step for each axis that it cuts."""
    starts, ends = node[1].elements, node[2].elements
    if starts is None or ends is None:
        return None
    axes = range(len(starts)) if node.optional(3) is None else node[3].ints
    steps = (1,) * len(starts) if node.optional(4) is None else node[4].elements
    if axes is None or steps is None:
        return None
    return list(zip(map(node[0].axis, axes), starts, ends, steps, strict=True))


def _sliced(size: Dim, start: Dim | None, end: Dim | None, step: Dim | None) -> Dim | None:
    if start is None or end is None or not isinstance(step, int):
        return None
    if isinstance(size, int) and isinstance(start, int) and isinstance(end, int):
        return len(slice_range(size, start, end, step))
    far = isinstance(end, int) and abs(end) >= FAR and (end > 0) == (step > 0)
    if start == (0 if step > 0 else -1) and (far or (step > 0 and end == size)):
        return (size + abs(step) - 1) // abs(step)
    if step == 1 and all(map(never_negative, (start, end - start, size - end))):
        return end - start
    return function_of("slice#", size, start, end, step)


@shape_of("Slice")
def _slice(node: AnyNode) -> Dims:
    dims: list[Dim | None] = list(node[0].shape)
    cuts = slice_steps(node)
    if cuts is None:
        axes = None if node.optional(3) is None else node[3].ints
        cuts = [(axis, None, None, None) for axis in axes or range(len(dims))]
    for axis, start, end, step in cuts:
        dims[axis] = _sliced(node[0].shape[axis], start, end, step)
    return tuple(dims)


@shape_of("Gather")
def _gather(node: AnyNode) -> Dims:
    return replaced(node[0].shape, node.attrs["axis"], *node[1].shape)


@shape_of("GatherElements")
def _gather_elements(node: AnyNode) -> Dims:
    return node[1].shape


@shape_of("GatherND")
def _gather_nd(node: AnyNode) -> Dims | None:
    *lead, depth = node[1].shape
    return (*lead, *node[0].shape[node.attrs["batch_dims"] + depth :]) if isinstance(depth, int) else None


@shape_of("Expand")
def _expand(node: AnyNode) -> Dims | None:
    target = node[1].elements
    return None if target is None else broadcast(node[0].shape, [unknown() if dim is None else dim for dim in target])


@shape_of("Tile")
def _tile(node: AnyNode) -> Dims:
    repeats = node[1].elements or (None,) * node[0].rank
    return tuple(None if times is None else dim * times for dim, times in zip(node[0].shape, repeats, strict=True))


@shape_of("ConstantOfShape")
def _constant_of_shape(node: AnyNode) -> Dims | None:
    if any(isinstance(dim, int) and dim < 0 for dim in node[0].elements or ()):
        raise Refusal("has a negative size in its shape")
    return node[0].elements


@shape_of("RandomNormal", "RandomUniform")
def _random(node: AnyNode) -> Dims:
    return tuple(node.attrs["shape"])


@shape_of("Multinomial")
def _multinomial(node: AnyNode) -> Dims:
    return node[0].shape[0], node.attrs["sample_size"]


@shape_of("Range")
def _range(node: AnyNode) -> Dims:
    start, end, step = (value.item for value in node.operands)
    if None not in (start, end, step) and step and math.isfinite(count := (end - start) / step):
        return (max(-((start - end) // step) if isinstance(step, int) else math.ceil(count), 0),)
    (first,), (last,) = (value.elements or (None,) for value in node.operands[:2])
    if first is not None and last is not None and step is not None and step > 0 and _is_size(last - first, node[0]):
        return ((last - first + step - 1) // step,)
    return (None,)


@shape_of("Pad")
def _pad(node: AnyNode) -> Dims:
    x, pads = node[0], node[1].elements
    axes = range(x.rank) if node.optional(3) is None else node[3].ints
    if axes is None:
        return (None,) * x.rank
    pads = pads or (None,) * 2 * len(axes)
    dims: list[Dim | None] = list(x.shape)
    for axis, before, after in zip(axes, pads[: len(axes)], pads[len(axes) :], strict=True):
        dims[axis] = None if before is None or after is None else x.shape[axis] + before + after
    return tuple(dims)


@shape_of("TopK")
def _top_k(node: AnyNode) -> list[Dims | None]:
    k = (node[1].elements or (None,))[0]
    return [replaced(node[0].shape, node.attrs["axis"], unknown() if k is None else k)] * 2


@shape_of("OneHot")
def _one_hot(node: AnyNode) -> Dims:
    dims: list[Dim | None] = list(node[0].shape)
    dims.insert(position(node.attrs["axis"], len(dims) + 1), (node[1].elements or (None,))[0])
    return tuple(dims)


@shape_of("NonZero")
def _non_zero(node: AnyNode) -> Dims:
    return (node[0].dims and node[0].rank) or None, None


@shape_of("Compress")
def _compress(node: AnyNode) -> Dims:
    return replaced(node[0].shape, node.attrs["axis"], None) if "axis" in node.attrs else (None,)


@shape_of("Unique")
def _unique(node: AnyNode) -> list[Dims | None]:
    x, count, axis = node[0], unknown(), node.attrs.get("axis")
    if axis is None:
        return [(count,), (count,), (x.size,), (count,)]
    return [replaced(x.shape, axis, count), (count,), (x.shape[axis],), (count,)]


@shape_of("NonMaxSuppression")
def _non_max_suppression(node: AnyNode) -> Dims:
    return None, 3


@shape_of("SequenceConstruct", "SequenceErase", "SequenceInsert", "SequenceAt")
def _sequence_items(node: AnyNode) -> Dims | None:
    sources = node.operands[: {"SequenceConstruct": None, "SequenceInsert": 2}.get(node.name, 1)]
    dims = common(value.dims for value in [v for v in sources if not v.is_empty_list] or sources)
    # Items may differ in a dynamic size, so no name can stand for it.
    return dims and tuple(dim if isinstance(dim, int) else None for dim in dims)


@shape_of("SplitToSequence")
def _split_to_sequence(node: AnyNode) -> Dims:
    dims = [dim if isinstance(dim, int) else None for dim in node[0].shape]
    if node.optional(1) is not None:
        return replaced(dims, node.attrs["axis"], None)
    return replaced(dims, node.attrs["axis"], 1) if node.attrs["keepdims"] else replaced(dims, node.attrs["axis"])


@shape_of("ConcatFromSequence")
def _concat_from_sequence(node: AnyNode) -> Dims:
    dims = [dim if isinstance(dim, int) else None for dim in node[0].shape]
    if not node.attrs["new_axis"]:
        return replaced(dims, node.attrs["axis"], None)
    dims.insert(position(node.attrs["axis"], len(dims) + 1), None)
    return tuple(dims)
