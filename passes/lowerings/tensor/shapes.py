"""Ops that read a shape, or give the same elements another one."""

from __future__ import annotations

from collections.abc import Sequence

from p2o.dialects.core.dtypes import INT32
from p2o.dialects.core.types import type_info
from p2o.dialects.onnx.inference.sizes import product
from p2o.passes.analysis.uses import feeds_only_simple_ops
from p2o.passes.builder import Builder, Dim, Size, Value
from p2o.passes.conversion.registry import lowers
from p2o.passes.lowerings._axes import Ints, broadcast_to, shape_vector

_NOT_ONE = "got an axis to drop whose size is not 1, which Paddle would keep"
_ONE = "got a size of 1 on a dynamic axis that later ops count on, which Paddle would drop"
_SHRINKS = "got a size that an axis can't expand to"


@lowers("shape64")
def shape64(onnx: Builder, x: Value) -> Value:
    return onnx.Shape(x)


@lowers("shape")
def shape(onnx: Builder, x: Value) -> Value:
    return onnx.cast(onnx.Shape(x), INT32)


@lowers("numel")
def numel(onnx: Builder, x: Value) -> Value:
    return onnx.Size(x)


@lowers("is_empty")
def is_empty(onnx: Builder, x: Value) -> Value:
    return onnx.Equal(onnx.Size(x), 0)


@lowers("shape_broadcast")
def shape_broadcast(onnx: Builder, x: Value, y: Value) -> Value:
    first, second = onnx.items(x), onnx.items(y)
    extra = len(second) - len(first)
    ones: list[Dim | Value] = [1]

    def larger(a: Dim | Value, b: Dim | Value) -> Dim | Value:
        if b in (1, a):
            return a
        if a == 1 or isinstance(b, int):
            return b
        return a if isinstance(a, int) else onnx.Where(onnx.Equal(onnx.vector([a]), 1), [b], [a])

    return onnx.vector(map(larger, ones * extra + first, ones * -extra + second), x.dtype)


@lowers("reshape", "legacy_reshape")
def reshape(onnx: Builder, x: Value, shape: Ints) -> Value:
    """A 0 copies the size of `x`, unless `x` is empty."""
    if x.dims is None or (isinstance(shape, Value) and shape.static_shape is None):
        return onnx.Reshape(x, shape_vector(onnx, shape))
    given = onnx.items(shape)
    if x.size == 0:
        sizes = _sizes_of_empty(onnx, x, given)
    else:
        sizes = [x.shape[axis] if size == 0 and axis < x.rank else size for axis, size in enumerate(given)]
    if any(isinstance(size, Value) for size in given):
        return _reshape_to_computed(onnx, x, onnx.vector(shape), sizes)
    # Layers need to know their sizes, so before them a 0 always copies, as Paddle documents it.
    if x.size != 0 and _zeros_may_differ(onnx, x, given) and feeds_only_simple_ops(onnx.source.results[0]):
        target = onnx.Where(onnx.Size(x) > 0, onnx.vector(sizes), onnx.vector(_sizes_of_empty(onnx, x, given)))
        return onnx.Reshape(x, target, allowzero=True).assume([_fixed(size) for size in given])
    return onnx.reshape(x, sizes)


def _fixed(size: Dim | Value) -> Dim | None:
    return None if isinstance(size, Value) or size in (0, -1) else size


def _zeros_may_differ(onnx: Builder, x: Value, given: Sequence[Dim | Value]) -> bool:
    """Whether `x` may be empty while a size that a 0 would copy is not zero."""
    copied = {size for size, new in zip(x.shape, given) if new == 0}
    emptiable = {size for size in x.shape if not onnx.is_positive(size)}
    return any(size != other for size in copied for other in emptiable)


def _sizes_of_empty(onnx: Builder, x: Value, given: Sequence[Dim | Value]) -> list[Dim | Value]:
    """The zeros stay, and a -1 beside them is worked out as if neither shape had any."""
    if 0 not in given or -1 not in given:
        return list(given)
    divisor = product(size for size in map(_fixed, given) if size is not None)
    if x.static_shape is None:
        rest: Dim | Value = onnx.ReduceProd(onnx.Max(onnx.Shape(x), 1)) / divisor
    else:
        rest = product(size for size in x.shape if size != 0) // divisor
    return [rest if size == -1 else size for size in given]


def _reshape_to_computed(onnx: Builder, x: Value, target: Value, sizes: Sequence[Dim | Value]) -> Value:
    is_often_empty = any(size == 0 or (isinstance(size, Size) and size.depends_on_data) for size in x.shape)
    may_show = not all(map(onnx.is_positive, x.shape)) and feeds_only_simple_ops(onnx.source.results[0])
    if not is_often_empty and not (may_show and -1 not in sizes):
        return onnx.Reshape(x, target)
    copied = onnx.vector([*x.shape, *[0] * len(sizes)][: len(sizes)])
    reshaped = onnx.Reshape(x, onnx.Where(onnx.Equal(target, 0) & (onnx.Size(x) > 0), copied, target), allowzero=True)
    return reshaped.assume([None if isinstance(size, Value) or size == -1 else size for size in sizes])


@lowers("flatten")
def flatten(onnx: Builder, x: Value, *, start_axis: int, stop_axis: int) -> Value:
    start, stop = x.axis(start_axis), x.axis(stop_axis) + 1
    sizes = [*x.shape[:start], product(x.shape[start:stop]), *x.shape[stop:]]
    if len(sizes) == 2 and x.rank > 2:
        return onnx.Flatten(x, axis=start or stop)
    return onnx.reshape(x, sizes)


@lowers("squeeze")
def squeeze(onnx: Builder, x: Value, axis: Ints) -> Value:
    """Paddle leaves alone an axis whose size is not 1, so the rank can depend on a dynamic size."""
    items = onnx.items(axis)
    axes = [item for item in items if isinstance(item, int)]
    if len(axes) < len(items):
        onnx.guard(onnx.Equal(onnx.Gather(onnx.Shape(x), onnx.vector(items)), 1), _NOT_ONE)
        return onnx.Squeeze(x, onnx.vector(items))
    if not axes:
        return _squeeze_all(onnx, x)
    if x.dims is None:
        onnx.guard(onnx.Equal(onnx.Gather(onnx.Shape(x), axes), 1), _NOT_ONE)
        return onnx.squeeze(x, *axes)
    # The rank that the rest of the model expects follows from the sizes that Paddle knew when it traced the op.
    info = type_info(onnx.source.operands[0].type)
    traced = info.dims if info and info.dims and len(info.dims) == x.rank else (None,) * x.rank
    named = sorted({x.axis(item) for item in axes}) if x.rank else []
    dropped = [i for i in named if x.shape[i] == 1 or (isinstance(x.shape[i], Size) and traced[i] in (1, None))]
    onnx.guard(onnx.Equal(onnx.vector([x.shape[i] for i in dropped]), 1), _NOT_ONE)
    onnx.guard(~onnx.Equal(onnx.vector([x.shape[i] for i in named if i not in dropped]), 1), _ONE)
    if not onnx.target.checks_indices:  # A run goes on after a failed guard, and must end in outputs that can be NaN.
        for i in dropped:
            x = x if x.shape[i] == 1 else onnx.slice(x, i, 0, 1)
    return onnx.squeeze(x, *dropped)


def _squeeze_all(onnx: Builder, x: Value) -> Value:
    if x.static_shape is None and (x.dims is None or onnx.leave_rank_open()):
        return onnx.Squeeze(x)
    onnx.guard(~onnx.Equal(onnx.vector([size for size in x.shape if size != 1]), 1), _ONE)
    return onnx.squeeze(x, *[axis for axis, size in enumerate(x.shape) if size == 1])


@lowers("unsqueeze")
def unsqueeze(onnx: Builder, x: Value, axis: Ints) -> Value:
    """Paddle inserts one axis after another; ONNX counts them all in the result."""
    items = onnx.items(axis)
    axes = [item for item in items if isinstance(item, int)]
    if x.dims is None or len(axes) < len(items):
        for item in items:
            x = onnx.Unsqueeze(x, [item])
        return x
    is_new = [False] * x.rank
    for item in axes:
        is_new.insert(range(len(is_new) + 1)[item], True)
    return onnx.unsqueeze(x, *[i for i, new in enumerate(is_new) if new])


@lowers("transpose")
def transpose(onnx: Builder, x: Value, *, perm: tuple[int, ...]) -> Value:
    return onnx.transpose(x, [axis + len(perm) if axis < 0 else axis for axis in perm])


def _expand(onnx: Builder, x: Value, sizes: Sequence[Dim | Value]) -> Value:
    """Paddle keeps a size for -1, as ONNX does for 1. For 1, Paddle needs the size to be 1."""
    target = [onnx.Abs(size) if isinstance(size, Value) else size for size in sizes]
    if x.dims is None or len(sizes) < x.rank:
        return onnx.Expand(x, [1 if size == -1 else size for size in target])
    before = (1,) * (len(sizes) - x.rank) + x.shape
    doubtful = [(old, new) for old, new in zip(before, sizes) if old not in (1, new) and _may_be_one(new)]
    if doubtful:
        olds, news = map(onnx.vector, zip(*doubtful))
        onnx.guard(onnx.Equal(olds, 1) | ~onnx.Equal(news, 1), _SHRINKS)
    return broadcast_to(onnx, x, [old if new == -1 else new for old, new in zip(before, target)])


def _may_be_one(size: Dim | Value) -> bool:
    return size == 1 or not isinstance(size, int)


@lowers("expand")
def expand(onnx: Builder, x: Value, shape: Ints) -> Value:
    if not isinstance(shape, Value) or None not in (shape.elements or [None]):
        return _expand(onnx, x, onnx.items(shape))
    sizes = shape_vector(onnx, shape)
    expanded = onnx.Expand(x, onnx.Abs(sizes))
    if x.dims is None or x.size != 1:
        onnx.guard(onnx.Equal(sizes, -1) | onnx.Equal(sizes, onnx.Shape(expanded)), _SHRINKS)
    return expanded


@lowers("expand_as")
def expand_as(onnx: Builder, x: Value, y: Value | None, *, target_shape: tuple[int, ...]) -> Value:
    return _expand(onnx, x, target_shape if y is None else y.shape)


@lowers("broadcast_tensors")
def broadcast_tensors(onnx: Builder, tensors: list[Value]) -> list[Value]:
    widest = tensors[0]
    for other in tensors[1:]:
        widest = onnx.Expand(widest, onnx.Shape(other))
    return [widest, *(broadcast_to(onnx, x, widest.shape) for x in tensors[1:])]


@lowers("meshgrid")
def meshgrid(onnx: Builder, vectors: list[Value]) -> list[Value]:
    sizes = [x.size for x in vectors]
    columns = [onnx.unsqueeze(x, *range(x.rank, len(sizes) - axis)) for axis, x in enumerate(vectors)]
    return [broadcast_to(onnx, column, sizes) for column in columns]


@lowers("tile")
def tile(onnx: Builder, x: Value, repeat_times: Ints) -> Value:
    repeats = onnx.items(repeat_times)
    x = onnx.unsqueeze(x, *range(len(repeats) - x.rank))
    if all(times == 1 for times in repeats):
        return x
    return onnx.Tile(x, [*[1] * (x.rank - len(repeats)), *repeats])
