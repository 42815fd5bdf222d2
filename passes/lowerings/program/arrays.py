"""Tensor arrays. One whose items are known while converting leaves no trace; any other is an ONNX sequence."""

from __future__ import annotations

import functools
from collections.abc import Callable
from weakref import WeakSet

from p2o.dialects.core.dtypes import INT32, INT64, DType
from p2o.passes.builder import Builder, Value
from p2o.passes.builder.builder import END
from p2o.passes.builder.control_flow import Trip
from p2o.passes.conversion.registry import declared, is_used, lowers
from p2o.passes.lowerings._checks import is_index, not_negative
from p2o.support.diagnostics import Refusal

_LONGEST_GAP = 1024
_UNWRITTEN = "read an item that was never written"
_GAPS: WeakSet[Value] = WeakSet()
"""The items that stand where a write past the end has left an array without values."""


def _items(array: Value) -> list[Value] | None:
    appended = []
    while (insert := array.made_by("SequenceInsert")) and insert.optional(2) is None:
        array = insert[0]
        appended.append(insert[1])
    start = array.made_by("SequenceConstruct", "SequenceEmpty")
    return None if start is None else [*start.operands, *reversed(appended)]


def without_gaps(onnx: Builder, array: Value) -> Value:
    """For a use that is not followed item by item while converting, and so could read a gap unnoticed."""
    if array.containers and any(item in _GAPS for item in _items(array) or ()):
        onnx.inexact("may read an item of an array that was never written; write the items in order")
    return array


def _array_of(onnx: Builder, items: list[Value], like: Value) -> Value:
    if items:
        return onnx.SequenceConstruct(*items)
    empty = onnx.SequenceEmpty(dtype=like.dtype.code)
    # Any shape is true of no items. A loop that fills the array checks this guess.
    return empty if like.dims is None else empty.assume(like.info.dims or ())


def _length(onnx: Builder, array: Value) -> Value:
    items = _items(array)
    return onnx.SequenceLength(array) if items is None else onnx.constant(len(items))


def _at(onnx: Builder, array: Value, index: Value) -> Value:
    items = _items(array)
    if items is not None and index.item is not None and -len(items) <= index.item < len(items):
        item = items[int(index.item)]
        onnx.guard(item not in _GAPS, _UNWRITTEN)
        return item
    for place, item in enumerate(items or ()):
        if item in _GAPS:
            onnx.guard(~onnx.Equal(onnx.Mod(onnx.scalar(index, INT64), _length(onnx, array)), place), _UNWRITTEN)
    return onnx.SequenceAt(array, onnx.scalar(index, INT64))


def _collect(onnx: Builder, count: Value, item: Callable[[Value], Value], like: Value) -> Value:
    """The array of `item(0)` to `item(count - 1)`."""
    if count.item is not None:
        return _array_of(onnx, [item(onnx.constant(index)) for index in range(count.item)], like)
    empty = _array_of(onnx, [], like)
    return onnx.loop(lambda index, array: Trip([onnx.SequenceInsert(array, item(index))]), [empty], trips=count)[0]


@lowers("create_array")
def create_array(onnx: Builder, *, dtype: DType | None) -> Value:
    """The attribute is often undefined; the result's type has what the first write settled on."""
    info = declared(onnx)
    return _array_of(onnx, [], Value(info.dtype, info.dims))


@lowers("create_array_like")
def create_array_like(onnx: Builder, array: Value, *, val: float) -> Value:
    def filled(index: Value) -> Value:
        return onnx.full(onnx.Shape(_at(onnx, array, index)), val, array.dtype)

    return _collect(onnx, _length(onnx, array), filled, array)


@lowers("array_length")
def array_length(onnx: Builder, array: Value) -> Value:
    return onnx.unsqueeze(_length(onnx, array), 0)


@lowers("array_read")
def array_read(onnx: Builder, array: Value, i: Value) -> Value:
    onnx.guard(not_negative(onnx, i), "got a negative index")
    return _at(onnx, array, i)


@lowers("array_write", limits="all items have one element type")
def array_write(onnx: Builder, array: Value, x: Value, i: Value) -> Value:
    """Writing past the end grows the array. The gap that this leaves can be followed only at a constant index."""
    items = _items(array)
    if items == [] and array.dtype is not x.dtype:
        array = _array_of(onnx, [], x)
    if array.dtype is not x.dtype:
        raise Refusal(f"puts {x.dtype} into an array of {array.dtype}; an ONNX sequence has one element type")
    if _is_length_of(array, i) or (items is not None and i.item == len(items)):
        return onnx.SequenceInsert(array, x)
    if items is not None and i.item is not None and 0 <= i.item <= len(items) + _LONGEST_GAP:
        gap = onnx.Identity(x) if x.tensor is None else onnx.from_tensor(x.tensor, "gap")
        _GAPS.add(gap)
        items += [gap] * (int(i.item) + 1 - len(items))
        items[int(i.item)] = x
        return _array_of(onnx, items, array)
    array, index = without_gaps(onnx, array), onnx.scalar(i, INT64)
    onnx.guard(is_index(onnx, index, _length(onnx, array) + 1), "got an index that is negative, or would leave a gap")
    missing = index + 1 - _length(onnx, array)
    (grown,) = onnx.loop(lambda _, shorter: Trip([onnx.SequenceInsert(shorter, x)]), [array], trips=missing)
    return onnx.SequenceInsert(onnx.SequenceErase(grown, index), x, index)


def _is_length_of(array: Value, index: Value) -> bool:
    length = index.builder.unshaped(index).made_by("SequenceLength")
    return length is not None and length[0] is array


@lowers("array_pop")
def array_pop(onnx: Builder, array: Value, *, index: int) -> tuple[Value, Value]:
    items = _items(array)
    if items is not None and -len(items) <= index < len(items):
        popped = items.pop(index)
        onnx.guard(popped not in _GAPS or not is_used(onnx, 1), _UNWRITTEN)
        return _array_of(onnx, items, array), popped
    return onnx.SequenceErase(array, index), onnx.SequenceAt(array, index)


@lowers("array_to_tensor")
def array_to_tensor(onnx: Builder, array: Value, *, axis: int, use_stack: bool) -> tuple[Value, Value | None]:
    def join(parts: Value, axis: int, new_axis: bool) -> Value:
        if items := _items(parts):
            return (onnx.stack if new_axis else onnx.concat)(items, axis)
        return onnx.ConcatFromSequence(parts, axis=axis, new_axis=new_axis)

    def size(index: Value) -> Value:
        return onnx.cast(onnx.Gather(onnx.Shape(_at(onnx, array, index)), [axis]), INT32)

    onnx.guard(not any(item in _GAPS for item in _items(array) or ()), _UNWRITTEN)
    if not is_used(onnx, 1):
        return join(array, axis, use_stack), None
    sizes = _collect(onnx, _length(onnx, array), size, Value(INT32, [1]))
    return join(array, axis, use_stack), join(sizes, 0, False)


@lowers("slice_array")
def slice_array(onnx: Builder, array: Value, starts: Value | list[Value], ends: Value | list[Value]) -> Value:
    start, end = onnx.items(starts)[0], onnx.items(ends)[0]
    kept = onnx.slice(onnx.arange(_length(onnx, array)), 0, start, END if end == 0 and start == -1 else end)
    return _collect(onnx, onnx.Size(kept), lambda index: _at(onnx, array, onnx.Gather(kept, index)), array)


@lowers("slice_array_dense")
def slice_array_dense(onnx: Builder, array: Value, starts: Value | list[Value]) -> Value:
    return _at(onnx, array, onnx.vector(starts))


@lowers("add_n_array")
def add_n_array(onnx: Builder, arrays: list[Value]) -> Value:
    """Adds item by item. An array that is shorter than others takes no part in their last items."""

    def add(first: Value, second: Value) -> Value:
        lengths = _length(onnx, first), _length(onnx, second)

        def item(index: Value) -> Value:
            def one(array: Value) -> Callable[[], list[Value]]:
                return lambda: [_at(onnx, array, index)]

            def with_first() -> list[Value]:
                return onnx.if_(index < lengths[1], lambda: [one(first)()[0] + one(second)()[0]], one(first))

            return onnx.if_(index < lengths[0], with_first, one(second))[0]

        return _collect(onnx, onnx.Max(*lengths), item, first)

    return functools.reduce(add, arrays)
