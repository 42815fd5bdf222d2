"""Ops that take evenly spaced elements, forwards or backwards."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from p2o.dialects.core.dtypes import INT64
from p2o.dialects.onnx.inference.movement import FAR
from p2o.dialects.onnx.inference.sizes import never_negative
from p2o.passes.builder import Builder, Dim, Size, Value
from p2o.passes.builder.builder import END
from p2o.passes.conversion.registry import lowers
from p2o.passes.formulas.axes import flat
from p2o.passes.lowerings._axes import Ints, items_of


class _Cut(NamedTuple):
    axis: int
    start: Dim | Value
    end: Dim | Value
    step: Dim | Value = 1

    def keeps_all(self, x: Value) -> bool:
        size = FAR if x.dims is None else x.shape[self.axis]
        is_past = isinstance(self.end, int) and self.end >= (size if isinstance(size, int) else FAR)
        return self.start == 0 and self.step == 1 and (is_past or self.end == size)


def _cuts(onnx: Builder, axes: tuple[int, ...], *bounds: Ints) -> list[_Cut]:
    return [_Cut(*cut) for cut in zip(axes, *(items_of(onnx, ints, len(axes)) for ints in bounds), strict=True)]


def _cut(onnx: Builder, x: Value, cuts: Iterable[_Cut]) -> Value:
    cuts = [cut for cut in cuts if not cut.keeps_all(x)]
    if not cuts:
        return x
    axes, starts, ends, steps = map(onnx.vector, zip(*cuts))
    return onnx.Slice(x, starts, ends, axes, None if all(cut.step == 1 for cut in cuts) else steps)


@lowers("slice", ignores=["infer_flags"])
def slice_(
    onnx: Builder, x: Value, starts: Ints, ends: Ints, *, axes: tuple[int, ...], decrease_axis: tuple[int, ...]
) -> Value:
    """An axis that is dropped has one element, so its end says nothing; `x[i]` ends at 0 when `i` is -1."""
    cuts = _cuts(onnx, axes, starts, ends)
    picks = {cut.axis: cut.start for cut in cuts if cut.axis in decrease_axis}
    if len(picks) != 1 or len(cuts) != 1:
        fixed = {axis: start for axis, start in picks.items() if isinstance(start, int)}
        ranges = [cut for cut in cuts if cut.axis not in picks]
        x = _cut(onnx, x, [*ranges, *(_Cut(axis, start, start + 1 or END) for axis, start in fixed.items())])
        dropped = [axis for axis in decrease_axis if axis in fixed or axis not in picks]
        x = onnx.squeeze(x.assume([1 if i in dropped else None for i in range(x.rank)]) if dropped else x, *dropped)
        picks = {axis - sum(i < axis for i in dropped): start for axis, start in picks.items() if axis not in fixed}
    for axis in sorted(picks, reverse=True):
        x = onnx.Gather(x, onnx.scalar(picks[axis], INT64), axis=axis)
    return x


def _as_in_python(onnx: Builder, x: Value, cut: _Cut) -> _Cut:
    """Going backwards, ONNX moves a start before the first element onto it, and its runtime misreads a huge end."""
    axis, start, end, step = cut
    if not isinstance(step, Value) and never_negative(step):
        return cut
    if isinstance(end, int) and end >= FAR:
        end = FAR - 1
    elif isinstance(end, Value):
        end = onnx.Where(end < FAR, end, FAR - 1)
    size = x.shape[axis]
    if not isinstance(start, Value) and (start == -1 or never_negative(start + size)):
        return cut._replace(end=end)
    is_empty = (onnx.vector([start]) < onnx.vector([-size])) & (onnx.vector([step]) < 0)
    return cut._replace(end=onnx.Where(is_empty, 0, onnx.vector([end])))


@lowers("strided_slice")
def strided_slice(onnx: Builder, x: Value, starts: Ints, ends: Ints, strides: Ints, *, axes: tuple[int, ...]) -> Value:
    return _cut(onnx, x, [_as_in_python(onnx, x, cut) for cut in _cuts(onnx, axes, starts, ends, strides)])


@lowers("crop")
def crop(onnx: Builder, x: Value, shape: Ints, offsets: Ints) -> Value:
    """A size of -1 reaches the end."""
    sizes, starts = items_of(onnx, shape, x.rank) or [-1] * x.rank, items_of(onnx, offsets, x.rank) or [0] * x.rank
    counts = onnx.vector(sizes)
    fits = (onnx.vector(starts) >= 0) & (onnx.vector(starts) + counts <= onnx.Shape(x))
    onnx.guard(x.size == 0 or fits, "got a window that leaves the tensor")
    ends = onnx.Where(counts < 0, END, onnx.vector(starts) + counts)
    cropped = onnx.Slice(x, onnx.vector(starts), ends, list(range(x.rank)))
    return cropped.assume([None if isinstance(size, Value) or size == -1 else size for size in sizes])


@lowers("as_strided")
def as_strided(onnx: Builder, x: Value, *, dims: tuple[int, ...], stride: tuple[int, ...], offset: int) -> Value:
    """The offset is in bytes. Paddle's predictor keeps every tensor row by row."""
    places = onnx.constant(offset // x.dtype.itemsize)
    for size, step in zip(dims, stride, strict=True):
        places = onnx.unsqueeze(places, -1) + onnx.arange(size) * step
    return onnx.Gather(flat(onnx, x), places)


def _reversed(onnx: Builder, x: Value, axes: list[Dim | Value]) -> Value:
    if not axes or x.dims == ():
        return x
    backwards = [-1] * len(axes)
    flipped = onnx.Slice(x, backwards, [-END] * len(axes), axes, backwards)
    return flipped if x.dims is None else flipped.assume(x.dims)


@lowers("flip")
def flip(onnx: Builder, x: Value, *, axis: tuple[int, ...]) -> Value:
    return _reversed(onnx, x, list(axis))


@lowers("reverse")
def reverse(onnx: Builder, x: Value, axis: Ints) -> Value:
    return _reversed(onnx, x, onnx.items(axis))


def _roll_along(onnx: Builder, x: Value, axis: int, shift: Dim | Value) -> Value:
    size = x.shape[axis]
    if size in (0, 1) or shift == 0:
        return x
    modulus = onnx.Max(onnx.vector([size]), 1) if isinstance(size, Size) else size
    middle = onnx.Mod(-onnx.vector([shift]), modulus)
    return onnx.concat([onnx.slice(x, axis, middle), onnx.slice(x, axis, 0, middle)], axis).assume(x.shape)


@lowers("roll")
def roll(onnx: Builder, x: Value, shifts: Ints, *, axis: tuple[int, ...]) -> Value:
    rolled = x if axis else flat(onnx, x)
    for along, shift in zip(axis or (0,), items_of(onnx, shifts, len(axis) or 1), strict=True):
        rolled = _roll_along(onnx, rolled, along, shift)
    return onnx.reshape(rolled, x.shape)
