"""Shape rules of the common Paddle ops, for the verifier. Conversion doesn't use them: it infers on onnx ops.

A rule takes the op's operands, and as keywords the attributes that it needs. A tuple is a list, and an absent operand
is None. It returns the shape of the first result, or raises `Refusal` for operands that Paddle would refuse.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from p2o.dialects.onnx.inference.facts import Facts
from p2o.dialects.onnx.inference.shapes import Dims, broadcast, joined, matrix_product, position, replaced, transposed
from p2o.dialects.onnx.inference.sizes import Dim, differ, product, spelled
from p2o.dialects.paddle.families import ARITHMETIC, BITWISE, COMPARISONS, ELEMENTWISE, LOGICAL, REDUCTIONS
from p2o.support.diagnostics import Refusal

Rule = TypeVar("Rule", bound=Callable[..., Dims | None])
IntArray = Facts | list[Facts] | Sequence[int]
"""A list of integers, as an attribute, as one tensor, or as a tensor for each."""

SHAPE_RULES: dict[str, Callable[..., Dims | None]] = {}


def shape_of(*names: str) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        SHAPE_RULES.update(dict.fromkeys(names, rule))
        return rule

    return register


def ints(array: IntArray) -> tuple[int, ...] | None:
    """None unless it is constant."""
    if isinstance(array, Facts):
        return array.ints
    return None if isinstance(array, list) else tuple(array)


# Elementwise ops and reductions


@shape_of(*ELEMENTWISE, "assign", "bitwise_not", "cast", "dropout", "full_like", "logical_not", "prelu")
@shape_of("isfinite", "isinf", "isnan", "tril", "triu")
def _like_first(x: Facts, *_: object) -> Dims:
    return x.shape


@shape_of(*ARITHMETIC, *BITWISE, *COMPARISONS, *LOGICAL, "atan2", "copysign", "heaviside", "lerp", "where")
def _broadcast(*operands: Facts) -> Dims:
    return broadcast(*[value.shape for value in operands])


@shape_of("softmax", "log_softmax", "argsort", "cummax", "cummin", "gumbel_softmax", "put_along_axis")
def _along_an_axis(x: Facts, *_: object, axis: int) -> Dims:
    x.axis(axis)
    return x.shape


@shape_of("cumsum")
def _cumsum(x: Facts, axis: Facts, *, flatten: bool) -> Dims | None:
    if flatten:
        return None
    for item in axis.ints or ():
        x.axis(item)
    return x.shape


@shape_of("flip", "roll")
def _along_axes(x: Facts, *_: object, axis: Sequence[int]) -> Dims:
    for item in axis:
        x.axis(item)
    return x.shape


def _reduced(x: Facts, axes: Sequence[int] | None, keep: bool) -> Dims | None:
    if axes is None:
        return None
    gone = {x.axis(axis) for axis in axes} if axes else range(x.rank)
    return tuple(1 if axis in gone else dim for axis, dim in enumerate(x.shape) if keep or axis not in gone)


@shape_of(*REDUCTIONS)
def _reduce(
    x: Facts,
    axes: IntArray | None = None,
    *,
    axis: IntArray = (),
    keepdim: bool = False,
    keep_dim: bool = False,
    reduce_all: bool = False,
) -> Dims | None:
    return _reduced(x, () if reduce_all else ints(axis if axes is None else axes), keepdim or keep_dim)


@shape_of("argmax", "argmin")
def _arg_extreme(x: Facts, axis: Facts, *, keepdims: bool, flatten: bool) -> Dims | None:
    return None if flatten else _reduced(x, axis.ints, keepdims)


@shape_of("topk")
def _topk(x: Facts, k: Facts, *, axis: int) -> Dims | None:
    size = x.shape[x.axis(axis)] if x.rank else 1
    if k.item is not None and (k.item < 0 or (isinstance(size, int) and k.item > size)):
        raise Refusal(f"can't take the top {int(k.item)} along axis {axis} of {spelled(x.shape)}")
    return replaced(x.shape, axis, None if k.item is None else int(k.item)) if x.rank else ()


# Products


@shape_of("bmm", "matmul", "mv")
def _matmul(x: Facts, y: Facts, *, transpose_x: bool = False, transpose_y: bool = False) -> Dims:
    return matrix_product(
        transposed(x.shape) if transpose_x else x.shape, transposed(y.shape) if transpose_y else y.shape
    )


@shape_of("addmm", "baddbmm")
def _addmm(input: Facts, x: Facts, y: Facts) -> Dims:
    return broadcast(input.shape, matrix_product(x.shape, y.shape))


# Making and moving elements


@shape_of("full")
def _full(*, shape: tuple[int, ...]) -> Dims:
    if any(size < 0 for size in shape):
        raise Refusal(f"has a negative size in the shape {list(shape)}")
    return shape


@shape_of("full_int_array")
def _full_int_array(*, value: tuple[int, ...]) -> Dims:
    return (len(value),)


@shape_of("shape", "shape64")
def _shape(input: Facts) -> Dims | None:
    return (input.rank,) if input.rank else None


@shape_of("reshape")
def _reshape(x: Facts, shape: IntArray) -> Dims | None:
    if (target := ints(shape)) is None:
        return None
    if target.count(-1) > 1:
        raise Refusal(f"has -1 more than once in the shape {list(target)}; only one size can be inferred")
    if any(size < -1 for size in target):
        raise Refusal(f"has a negative size in the shape {list(target)}")
    if 0 in target[x.rank :]:  # It is then a size, and no copy of one.
        return None
    dims = [x.shape[axis] if size == 0 else size for axis, size in enumerate(target)]
    total, rest = x.size, product(dim for dim in dims if dim != -1)
    if not isinstance(total, int) or not isinstance(rest, int):
        return tuple(None if dim == -1 else dim for dim in dims)
    if total % rest if -1 in dims else total != rest:
        raise Refusal(f"can't reshape {spelled(x.shape)} to {list(target)}")
    return tuple(total // rest if dim == -1 else dim for dim in dims)


@shape_of("flatten")
def _flatten(x: Facts, *, start_axis: int, stop_axis: int) -> Dims:
    start, stop = x.axis(start_axis), x.axis(stop_axis)
    if start > stop:
        raise Refusal(f"starts at axis {start}, after it stops at axis {stop}")
    return *x.shape[:start], product(x.shape[start : stop + 1]), *x.shape[stop + 1 :]


@shape_of("squeeze")
def _squeeze(x: Facts, axis: IntArray) -> Dims | None:
    """Paddle leaves an axis whose size is not 1."""
    if (axes := ints(axis)) is None or not x.rank:
        return None
    named = {x.axis(item) for item in axes} if axes else range(x.rank)
    if not all(isinstance(x.shape[item], int) for item in named):
        return None
    return tuple(dim for item, dim in enumerate(x.shape) if item not in named or dim != 1)


@shape_of("unsqueeze")
def _unsqueeze(x: Facts, axis: IntArray) -> Dims | None:
    if (axes := ints(axis)) is None:
        return None
    dims = list(x.shape)
    for item in axes:
        dims.insert(position(item, len(dims) + 1), 1)
    return tuple(dims)


@shape_of("transpose")
def _transpose(x: Facts, *, perm: tuple[int, ...]) -> Dims:
    rank = len(perm)
    if sorted(axis + rank if axis < 0 else axis for axis in perm) != list(range(rank)):
        raise Refusal(f"needs a permutation of the axes for 'perm', not {list(perm)}")
    if x.rank != rank:
        raise Refusal(f"can't transpose a tensor of rank {x.rank} by {list(perm)}")
    return tuple(x.shape[axis] for axis in perm)


@shape_of("concat")
def _concat(x: list[Facts], axis: Facts) -> Dims | None:
    return None if axis.item is None else joined([item.shape for item in x], int(axis.item))


@shape_of("stack")
def _stack(x: list[Facts], *, axis: int) -> Dims:
    dims: list[Dim | None] = list(_add_n(x))
    dims.insert(position(axis, len(dims) + 1), len(x))
    return tuple(dims)


@shape_of("add_n")
def _add_n(inputs: list[Facts]) -> Dims:
    first = inputs[0].shape
    for item in inputs:
        if item.rank != len(first) or any(map(differ, item.shape, first)):
            raise Refusal(f"needs tensors of one shape, not {spelled(first)} and {spelled(item.shape)}")
    return first


@shape_of("split")
def _split(x: Facts, sections: IntArray, axis: Facts) -> None:
    if axis.item is not None:
        whole, sizes = x.shape[position(int(axis.item), x.rank)], ints(sections)
        if sizes and -1 not in sizes and differ(sum(sizes), whole):
            raise Refusal(f"has parts of the sizes {list(sizes)}, which don't add up to {whole}")


@shape_of("split_with_num")
def _split_with_num(x: Facts, axis: Facts, *, num: int) -> None:
    if axis.item is not None:
        whole = x.shape[position(int(axis.item), x.rank)]
        if isinstance(whole, int) and whole % num:
            raise Refusal(f"can't split a size of {whole} into {num} equal parts")


@shape_of("unbind", "unstack", "take_along_axis", "kthvalue", "mode", "norm", "index_add")
def _has_the_axis(x: Facts, *_: object, axis: int) -> None:
    x.axis(axis)


@shape_of("slice", "strided_slice")
def _slice(x: Facts, *bounds: IntArray, axes: tuple[int, ...], decrease_axis: tuple[int, ...] = ()) -> Dims | None:
    cut = {x.axis(axis) for axis in axes}
    for items in filter(None, map(ints, bounds)):
        if len(items) != len(axes):
            raise Refusal(f"has {len(items)} bounds for the {len(axes)} axes that it cuts")
    gone = {x.axis(axis) for axis in decrease_axis}
    return tuple(None if axis in cut else dim for axis, dim in enumerate(x.shape) if axis not in gone)


@shape_of("expand")
def _expand(x: Facts, shape: IntArray) -> Dims | None:
    if not (target := ints(shape)):
        return None
    own = (1,) * (len(target) - x.rank) + x.shape
    if len(own) > len(target) or any(
        size > 0 and differ(dim, 1) and differ(dim, size) for dim, size in zip(own, target)
    ):
        raise Refusal(f"can't expand {spelled(x.shape)} to {list(target)}")
    return tuple(size if size > 0 else None for size in target)


@shape_of("tile")
def _tile(x: Facts, repeat_times: IntArray) -> Dims | None:
    if (repeats := ints(repeat_times)) is None:
        return None
    if any(times < 0 for times in repeats):
        raise Refusal(f"can't repeat {list(repeats)} times")
    extra = len(repeats) - x.rank
    return tuple(dim * times for dim, times in zip((1,) * extra + x.shape, (1,) * -extra + repeats))


@shape_of("gather")
def _gather(x: Facts, index: Facts, axis: Facts) -> Dims | None:
    if axis.item is None:
        return None
    x.axis(int(axis.item))
    return replaced(x.shape, int(axis.item), *index.shape) if index.rank == 1 and x.rank else None


@shape_of("index_select")
def _index_select(x: Facts, index: Facts, *, axis: int) -> Dims:
    return replaced(x.shape, axis, index.shape[0] if index.rank else None)


@shape_of("gather_nd")
def _gather_nd(x: Facts, index: Facts) -> Dims | None:
    depth = index.shape[position(-1, index.rank)]
    if not isinstance(depth, int):
        return None
    if depth > x.rank:
        raise Refusal(f"has indices with {depth} coordinates, for {x.rank} axes")
    return *index.shape[:-1], *x.shape[depth:]


@shape_of("pad")
def _pad(x: Facts, _: Any, *, paddings: tuple[int, ...]) -> Dims:
    if len(paddings) != 2 * x.rank:
        raise Refusal(f"needs {2 * x.rank} items in 'paddings' for {x.rank} axes, not {len(paddings)}")
    return tuple(dim + before + after for dim, before, after in zip(x.shape, paddings[::2], paddings[1::2]))
