"""Triangles and diagonals of matrices."""

from __future__ import annotations

from p2o.dialects.core.dtypes import INT64, DType
from p2o.passes.builder import Builder, Dim, Value
from p2o.passes.conversion.registry import lowers
from p2o.passes.formulas.axes import flat, resized
from p2o.passes.lowerings._checks import is_never_negative


def _offsets(onnx: Builder, rows: Dim | Value, columns: Dim | Value) -> Value:
    """For each place in a matrix, how far it lies above the main diagonal."""
    return onnx.arange(columns) - onnx.unsqueeze(onnx.arange(rows), 1)


@lowers("tril")
def tril(onnx: Builder, x: Value, *, diagonal: int) -> Value:
    return onnx.Trilu(x, diagonal or None, upper=False)


@lowers("triu")
def triu(onnx: Builder, x: Value, *, diagonal: int) -> Value:
    return onnx.Trilu(x, diagonal or None, upper=True)


@lowers("tril_indices")
def tril_indices(onnx: Builder, *, rows: int, cols: int, offset: int, dtype: DType) -> Value:
    return onnx.cast(onnx.NonZero(_offsets(onnx, rows, cols) <= offset), dtype)


@lowers("triu_indices")
def triu_indices(onnx: Builder, *, row: int, col: int, offset: int, dtype: DType) -> Value:
    return onnx.cast(onnx.NonZero(_offsets(onnx, row, col) >= offset), dtype)


@lowers("eye")
def eye(onnx: Builder, num_rows: Value, num_columns: Value, *, dtype: DType) -> Value:
    columns = num_rows if num_columns.item == -1 else num_columns
    if num_columns.item is None and not is_never_negative(onnx, num_columns):
        given = onnx.scalar(num_columns, INT64)
        columns = onnx.Where(onnx.Equal(given, -1), onnx.scalar(num_rows, INT64), given)
    return onnx.cast(onnx.Equal(_offsets(onnx, num_rows, columns), 0), dtype)


def _on_diagonal(onnx: Builder, x: Value, offset: int, elsewhere: Value) -> Value:
    """Square matrices, in the last two axes, that hold the last axis of `x`."""
    size = x.shape[-1] + abs(offset)
    if offset:
        x = onnx.concat([x, onnx.full(resized(x, -1, abs(offset)), 0, x.dtype)], -1)
    spread = onnx.unsqueeze(x, -1 if offset > 0 else -2)
    return onnx.Where(onnx.Equal(_offsets(onnx, size, size), offset), spread, elsewhere)


@lowers("diag_embed")
def diag_embed(onnx: Builder, x: Value, *, offset: int, dim1: int, dim2: int) -> Value:
    matrices = _on_diagonal(onnx, x, offset, onnx.constant(0, x.dtype))
    perm = list(range(x.rank - 1))
    for place, axis in sorted([(matrices.axis(dim1), x.rank - 1), (matrices.axis(dim2), x.rank)]):
        perm.insert(place, axis)
    return onnx.transpose(matrices, perm)


@lowers("diagonal")
def diagonal(onnx: Builder, x: Value, *, offset: int, axis1: int, axis2: int) -> Value:
    pair = x.axis(axis1), x.axis(axis2)
    matrices = onnx.transpose(x, [*(axis for axis in range(x.rank) if axis not in pair), *pair])
    *lead, rows, columns = matrices.shape
    top, left = max(-offset, 0), max(offset, 0)
    count = onnx.Min(onnx.scalar(rows - top), onnx.scalar(columns - left))
    places = onnx.arange(count) * (columns + 1) + (top * columns + left)
    return onnx.Gather(onnx.reshape(matrices, [*lead, rows * columns]), places, axis=-1)


@lowers("diag")
def diag(onnx: Builder, x: Value, *, offset: int, padding_value: float) -> Value:
    if x.rank == 2:
        return diagonal(onnx, x, offset=offset, axis1=0, axis2=1)
    return _on_diagonal(onnx, flat(onnx, x), offset, onnx.constant(padding_value, x.dtype))
