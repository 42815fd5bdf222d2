"""Assignment to a slice: `x[1, 2:6:2] = value`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from p2o.dialects.core.dtypes import INT64
from p2o.dialects.onnx.inference.movement import FAR
from p2o.passes.builder import Builder, Dim, Value
from p2o.passes.conversion.registry import lowers
from p2o.passes.lowerings._axes import Ints, broadcast_to
from p2o.passes.lowerings.program.structure import literal_array
from p2o.support.diagnostics import Refusal

_LARGEST_TABLE = 1 << 14
"""The most items in a constant mask or list of positions."""
_LIMITS = "stops if a loop's counter that is used as an index is out of range"


class _Cut(NamedTuple):
    """A slice of one axis, with Python's meaning."""

    axis: int
    start: Dim | Value
    end: Dim | Value
    step: Dim | Value
    is_index: bool

    def fixed(self, x: Value) -> range | None:
        """The positions, if they are known while converting."""
        size, start, end, step = x.shape[self.axis], self.start, self.end, self.step
        if isinstance(size, int) and isinstance(start, int) and isinstance(end, int) and isinstance(step, int):
            return range(size)[start:end:step]
        return None

    def reaches_end(self, x: Value) -> bool:
        return self.end == x.shape[self.axis] or (isinstance(self.end, int) and self.end >= FAR)

    def is_contiguous(self, x: Value) -> bool:
        """Whether the axis is sure to be `[:start]`, `[start:end]` and `[end:]`, one after another."""
        start, end = self.start, self.end
        is_ordered = isinstance(start, int) and isinstance(end, int) and (0 <= start <= end or start <= end < 0)
        return self.step == 1 and (is_ordered or start == 0 or self.reaches_end(x))


@lowers("set_value", limits=_LIMITS)
def set_value(
    onnx: Builder,
    x: Value,
    starts: Ints,
    ends: Ints,
    steps: Ints,
    *,
    axes: tuple[int, ...],
    decrease_axes: tuple[int, ...],
    none_axes: tuple[int, ...],
    shape: tuple[int, ...],
    values: tuple[float, ...],
) -> Value:
    value = onnx.constant(literal_array(values, x.dtype).reshape(shape), x.dtype)
    return set_value_with_tensor(
        onnx, x, value, starts, ends, steps, axes=axes, decrease_axes=decrease_axes, none_axes=none_axes
    )


@lowers("set_value_with_tensor", limits=_LIMITS)
def set_value_with_tensor(
    onnx: Builder,
    x: Value,
    value: Value,
    starts: Ints,
    ends: Ints,
    steps: Ints,
    *,
    axes: tuple[int, ...],
    decrease_axes: tuple[int, ...],
    none_axes: tuple[int, ...],
) -> Value:
    dropped = {x.axis(axis) for axis in decrease_axes}
    cuts = []
    for axis, start, end, step in zip(map(x.axis, axes), *map(onnx.items, (starts, ends, steps))):
        if step == 0:
            raise Refusal("has a step of 0")
        cut = _Cut(axis, start, end, step, axis in dropped)
        if (fixed := cut.fixed(x)) is not None:
            if not fixed:
                return x
            if fixed.step == 1 or len(fixed) == 1:
                cut = cut._replace(start=fixed[0], end=fixed[-1] + 1, step=1)
        if not (cut.start == 0 and cut.step == 1 and cut.reaches_end(x)):
            cuts.append(cut)
    value = _aligned(onnx, onnx.cast(value, x.dtype), x.rank, dropped, none_axes)
    if (mask := _mask(x, cuts, value)) is not None:
        return onnx.Where(mask, value, x).assume(x.shape)
    return _assign(onnx, x, cuts, value)


def _aligned(onnx: Builder, value: Value, rank: int, dropped: set[int], none_axes: Sequence[int]) -> Value:
    """The value broadcasts to the slice as Python sees it. This gives it an axis for each of the tensor's instead."""
    seen: list[int | None] = []
    for axis in range(rank):
        seen += [None] * none_axes.count(axis)
        if axis not in dropped:
            seen.append(axis)
    seen += [None for axis in none_axes if axis >= rank]
    places = ([None] * value.rank + seen)[len(seen) :]
    if value.tensor is not None:
        return onnx.reshape(value, [value.shape[places.index(a)] if a in places else 1 for a in range(rank)])
    value = onnx.squeeze(value, *[axis for axis, place in enumerate(places) if place is None])
    return onnx.unsqueeze(value, *[axis for axis in range(rank) if axis not in places])


def _mask(x: Value, cuts: Sequence[_Cut], value: Value) -> np.ndarray | None:
    """A small constant that marks the slice, where one Where does better than taking the tensor apart."""
    ranges = {cut.axis: fixed for cut in cuts if (fixed := cut.fixed(x)) and value.shape[cut.axis] == 1}
    if not cuts or len(ranges) < len(cuts) or (len(cuts) == 1 and value.size != 1):
        return None
    shape = [int(size) if axis in ranges else 1 for axis, size in enumerate(x.shape)]
    if math.prod(shape) > _LARGEST_TABLE:
        return None
    mask = np.zeros(shape, bool)
    mask[np.ix_(*[ranges.get(axis, range(1)) for axis in range(x.rank)])] = True
    return mask


def _assign(onnx: Builder, x: Value, cuts: Sequence[_Cut], value: Value) -> Value:
    """Takes the first cut's window out of `x`, assigns to the window, and puts it back."""
    if not cuts:
        return broadcast_to(onnx, value, x.shape)
    cut, *others = cuts
    axis, size = cut.axis, x.shape[cut.axis]
    if cut.is_contiguous(x):
        window = _assign(onnx, onnx.slice(x, axis, cut.start, cut.end), others, value)
        head = [] if cut.start == 0 else [onnx.slice(x, axis, 0, cut.start)]
        tail = [] if cut.reaches_end(x) else [onnx.slice(x, axis, cut.end)]
        return onnx.concat([*head, window, *tail], axis).assume(x.shape)
    if (fixed := cut.fixed(x)) and int(size) <= _LARGEST_TABLE:
        window = _assign(onnx, onnx.Gather(x, list(fixed), axis=axis), others, value)
        sources = np.arange(int(size))
        sources[fixed] = int(size) + np.arange(len(fixed))
        return onnx.Gather(onnx.Concat(x, window, axis=axis), sources, axis=axis)
    positions = _positions(onnx, size, cut)
    return scatter_slices(onnx, x, axis, positions, _assign(onnx, onnx.Gather(x, positions, axis=axis), others, value))


def _positions(onnx: Builder, size: Dim, cut: _Cut) -> Value:
    start, end, step = cut.start, cut.end, cut.step
    # Paddle assigns nothing for an index of -1 that comes at run time, so only a counter can stand for itself.
    if cut.is_index and isinstance(start, Value) and (counter := _counter(onnx, start)) is not None:
        return onnx.vector(counter)
    every = onnx.arange(size)
    if isinstance(step, int) and step < 0:  # ONNX's Slice would take a start before the first item for the first.
        every, start, end, step = onnx.slice(every, 0, -1, -FAR, -1), -1 - start, -1 - end, -step
    return onnx.Slice(every, onnx.vector([start]), onnx.vector([end]), [0], None if step == 1 else onnx.vector([step]))


def _counter(onnx: Builder, index: Value) -> Value | None:
    if (cut := index.made_by("Slice")) and cut[0].size == 1:
        index = cut[0]
    index = onnx.unshaped(index)
    return index if index in onnx.counters else None


def scatter_slices(onnx: Builder, x: Value, axis: int, positions: Value, updates: Value, add: bool = False) -> Value:
    """Replaces, or adds to, the slices of `x` at a vector of positions along an axis."""
    positions = onnx.cast(positions, INT64)
    if axis == 0 and not add:  # ONNX Runtime's ScatterND adds from several threads at once, which loses repeats.
        return onnx.ScatterND(x, onnx.unsqueeze(positions, 1), updates)
    column = onnx.unshaped(positions) if positions.size == 1 else onnx.unsqueeze(positions, *range(1, x.rank - axis))
    indices = broadcast_to(onnx, column, updates.shape)
    return onnx.ScatterElements(x, indices, updates, axis=axis, reduction="add" if add else None)
