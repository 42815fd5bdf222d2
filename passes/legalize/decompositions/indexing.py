"""Gathers and scatters, by way of places in the flattened tensor."""

from __future__ import annotations

import math
from collections.abc import Sequence

from p2o.dialects.core.dtypes import BOOL, INT64
from p2o.dialects.onnx.inference.sizes import product
from p2o.passes.builder import Builder, Dim, Value
from p2o.passes.builder.control_flow import Trip
from p2o.passes.formulas.axes import flat, positions
from p2o.passes.legalize.registry import decomposes
from p2o.support.diagnostics import Refusal


def _from_front(onnx: Builder, indices: Value, sizes: Value) -> Value:
    indices = onnx.cast(indices, INT64)
    return indices + sizes * onnx.cast(indices < 0, INT64)


def _flat_places(onnx: Builder, coordinates: Sequence[Value], sizes: Sequence[Dim]) -> Value:
    places = coordinates[0]
    for coordinate, size in zip(coordinates[1:], sizes[1:]):
        places = places * onnx.scalar(size) + coordinate
    return places


def element_places(onnx: Builder, x: Value, indices: Value, axis: int) -> Value:
    own = _from_front(onnx, indices, onnx.scalar(x.shape[axis]))
    return _flat_places(
        onnx, [own if i == x.axis(axis) else positions(onnx, indices, i) for i in range(x.rank)], x.shape
    )


def _rows(onnx: Builder, x: Value, indices: Value, batch_dims: int = 0) -> tuple[Value, Value]:
    """`x` with the axes that the indices address as one, and the index of each row in that."""
    depth = batch_dims + int(indices.shape[-1])
    indices = _from_front(onnx, indices, onnx.vector(x.shape[batch_dims:depth]))
    own = [onnx.Gather(indices, i, axis=-1) for i in range(depth - batch_dims)]
    places = _flat_places(onnx, [*(positions(onnx, own[0], i) for i in range(batch_dims)), *own], x.shape)
    return onnx.reshape(x, [product(x.shape[:depth]), *x.shape[depth:]]), places


@decomposes("GatherElements")
def gather_elements(onnx: Builder, x: Value, indices: Value, *, axis: int) -> Value:
    return onnx.Gather(flat(onnx, x), element_places(onnx, x, indices, axis))


@decomposes("GatherND")
def gather_nd(onnx: Builder, x: Value, indices: Value, *, batch_dims: int) -> Value:
    return onnx.Gather(*_rows(onnx, x, indices, batch_dims))


@decomposes("ScatterND")
def scatter_nd(onnx: Builder, x: Value, indices: Value, updates: Value, *, reduction: str) -> Value:
    rows, places = _rows(onnx, x, indices)
    updates = onnx.reshape(updates, [places.size, *rows.shape[1:]])
    places = onnx.Expand(onnx.reshape(places, [places.size, *[1] * (rows.rank - 1)]), onnx.Shape(updates))
    return onnx.reshape(onnx.ScatterElements(rows, places, updates, reduction=reduction), x.shape)


def _sorted_by(onnx: Builder, keys: Value, *vectors: Value, largest: bool = True) -> list[Value]:
    order = onnx.emit("TopK", keys, onnx.Shape(keys), largest=largest, outputs=2)[1]
    return [onnx.Gather(vector, order) for vector in vectors]


def _gathered_in_runs(onnx: Builder, op: str, places: Value, updates: Value) -> Value:
    """Combines each update with the later ones for its place. Each trip doubles how far it has got."""
    count = onnx.scalar(places.shape[0], INT64)
    own, bordered = onnx.arange(places.shape[0]), onnx.vector([places, -1])

    def double(_: Value, reach: Value, totals: Value) -> Trip:
        ahead = onnx.Min(own + reach, count)
        combined = onnx.emit(op, totals, onnx.Gather(totals, onnx.Min(ahead, count - 1)))[0]
        totals = onnx.Where(onnx.Equal(onnx.Gather(bordered, ahead), places), combined, totals)
        return Trip([reach * 2, totals.assume(updates.shape)], reach * 2 < count)

    return onnx.loop(double, [onnx.constant(1), updates])[1]


@decomposes("ScatterElements")
def scatter_reducing(onnx: Builder, x: Value, indices: Value, updates: Value, *, axis: int, reduction: str) -> Value:
    """Arranges the updates so that the first for each place is the one that counts."""
    if reduction == "none" or x.dtype is BOOL:
        raise Refusal("scatters")
    places, updates, items = flat(onnx, element_places(onnx, x, indices, axis)), flat(onnx, updates), flat(onnx, x)
    if reduction in ("add", "mul"):
        places, updates = _sorted_by(onnx, places, places, updates)
        updates = _gathered_in_runs(onnx, reduction.title(), places, updates)
    else:
        keys = updates
        if updates.dtype.is_float:
            keys = onnx.Where(onnx.IsNaN(updates), math.inf if reduction == "max" else -math.inf, updates)
        places, updates = _sorted_by(onnx, keys, places, updates, largest=reduction == "max")
    places, firsts = onnx.emit("Unique", places, outputs=2)
    (reduced,) = onnx.emit(reduction.title(), onnx.Gather(items, places), onnx.Gather(updates, firsts))
    return onnx.reshape(onnx.ScatterElements(items, places, reduced), x.shape)


@decomposes("OneHot")
def one_hot(onnx: Builder, indices: Value, depth: Value, values: Value, *, axis: int) -> Value:
    axis, count = axis % (indices.rank + 1), onnx.scalar(depth, INT64)
    classes = onnx.unsqueeze(onnx.arange(count), *range(1, indices.rank + 1 - axis))
    is_hot = onnx.Equal(onnx.unsqueeze(_from_front(onnx, indices, count), axis), classes)
    return onnx.Gather(values, onnx.cast(is_hot, INT64))


@decomposes("Compress")
def compress(onnx: Builder, x: Value, condition: Value, *, axis: int | None = None) -> Value:
    return onnx.Gather(flat(onnx, x) if axis is None else x, onnx.squeeze(onnx.NonZero(condition), 0), axis=axis)
