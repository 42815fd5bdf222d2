"""Ops that read a shape, or give the same elements another one."""

from __future__ import annotations

from collections.abc import Sequence

from p2o.dialects.core.dtypes import INT32
from p2o.dialects.core.types import type_info
from p2o.dialects.onnx.inference.sizes import product
from p2o.passes.builder import Builder, Dim, Size, Value
from p2o.passes.conversion.registry import lowers
from p2o.passes.lowerings._axes import Ints, broadcast_to, shape_vector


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


@lowers("reshape", "legacy_reshape", limits="a literal 0 copies a dynamic size even if the tensor is empty")
def reshape(onnx: Builder, x: Value, shape: Ints) -> Value:
    """A 0 copies the size of `x`, unless `x` is empty."""
    if x.dims is None or (isinstance(shape, Value) and shape.static_shape is None):
        return onnx.Reshape(x, shape_vector(onnx, shape))
    sizes = onnx.items(shape)
    if x.size != 0:
        sizes = [x.shape[axis] if size == 0 and axis < x.rank else size for axis, size in enumerate(sizes)]
    elif 0 in sizes and -1 in sizes:  # The -1 is worked out as if the zeros weren't there.
        given = product(size for size in sizes if size not in (0, -1) and not isinstance(size, Value))
        sizes[sizes.index(-1)] = product(size for size in x.shape if size != 0) // given
    if not any(isinstance(size, Value) for size in sizes):
        return onnx.reshape(x, sizes)
    target = onnx.vector(shape)
    if not any(size == 0 or (isinstance(size, Size) and size.depends_on_data) for size in x.shape):
        return onnx.Reshape(x, target)
    copied = onnx.vector([*x.shape, *[0] * len(sizes)][: len(sizes)])
    return onnx.Reshape(
        x, onnx.Where(onnx.Equal(target, 0) & (onnx.Size(x) > 0), copied, target), allowzero=True
    ).assume([None if isinstance(size, Value) or size == -1 else size for size in sizes])


@lowers("flatten")
def flatten(onnx: Builder, x: Value, *, start_axis: int, stop_axis: int) -> Value:
    start, stop = x.axis(start_axis), x.axis(stop_axis) + 1
    sizes = [*x.shape[:start], product(x.shape[start:stop]), *x.shape[stop:]]
    if len(sizes) == 2 < x.rank:
        return onnx.Flatten(x, axis=start or stop)
    return onnx.reshape(x, sizes)


@lowers("squeeze", limits="a named axis of dynamic size must be 1 at run time")
def squeeze(onnx: Builder, x: Value, axis: Ints) -> Value:
    """Paddle leaves alone an axis whose size is not 1."""
    items = onnx.items(axis)
    axes = [item for item in items if isinstance(item, int)]
    if len(axes) < len(items):
        return onnx.Squeeze(x, onnx.vector(items))
    if not axes and x.static_shape is None:
        onnx.warn("drops any dynamic axis that is 1 at run time, but later ops count on it; name the axes to drop")
        squeezed = onnx.Squeeze(x)
        return squeezed if x.dims is None else squeezed.assume([size for size in x.dims if size != 1])
    if x.dims is None:
        return onnx.squeeze(x, *axes)
    # The rank that the rest of the model expects follows from the sizes that Paddle knew when it traced the op.
    info = type_info(onnx.source.operands[0].type)
    traced = info.dims if info and info.dims and len(info.dims) == x.rank else (None,) * x.rank
    sizes = [size if isinstance(size, int) else other for size, other in zip(x.shape, traced)]
    named = {x.axis(item) for item in axes} or range(x.rank)
    return onnx.squeeze(x, *[i for i, size in enumerate(sizes) if i in named and size in (1, None)])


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
    """Paddle keeps a size for -1, as ONNX does for 1."""
    target = [onnx.Abs(size) if isinstance(size, Value) else size for size in sizes]
    if x.dims is None or len(sizes) < x.rank:
        return onnx.Expand(x, [1 if size == -1 else size for size in target])
    before = (1,) * (len(sizes) - x.rank) + x.shape
    return broadcast_to(onnx, x, [old if new == -1 else new for old, new in zip(before, target)])


@lowers("expand")
def expand(onnx: Builder, x: Value, shape: Ints) -> Value:
    if isinstance(shape, Value) and None in (shape.elements or [None]):
        return onnx.Expand(x, onnx.Abs(shape_vector(onnx, shape)))
    return _expand(onnx, x, onnx.items(shape))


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
