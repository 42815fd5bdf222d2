"""Ops that make a tensor from a shape and a few numbers."""

from __future__ import annotations

from p2o.dialects.core.dtypes import FLOAT32, FLOAT64, INT64, DType
from p2o.passes.builder import Builder, Dim, Value
from p2o.passes.conversion.registry import lowers
from p2o.passes.lowerings._axes import Ints, shape_vector
from p2o.passes.lowerings.program.structure import literal_array


def _number(onnx: Builder, value: Value, dtype: DType) -> Value:
    return onnx.scalar(value if value.item is None else literal_array(value.item, dtype), dtype)


@lowers("full_with_tensor")
def full_with_tensor(onnx: Builder, value: Value, shape: Ints, *, dtype: DType) -> Value:
    return onnx.full(shape_vector(onnx, shape), _number(onnx, value, dtype), dtype)


@lowers("full_like")
def full_like(onnx: Builder, x: Value, value: Value, *, dtype: DType | None) -> Value:
    dtype = dtype or x.dtype
    return onnx.full(onnx.Shape(x), _number(onnx, value, dtype), dtype)


@lowers("full_batch_size_like")
def full_batch_size_like(
    onnx: Builder,
    x: Value,
    *,
    shape: tuple[int, ...],
    dtype: DType,
    value: float,
    input_dim_idx: int,
    output_dim_idx: int,
) -> Value:
    sizes: list[Dim] = list(shape)
    sizes[output_dim_idx] = x.shape[input_dim_idx]
    return onnx.full(sizes, literal_array(value, dtype), dtype)


@lowers("empty")
def empty(onnx: Builder, shape: Ints, *, dtype: DType) -> Value:
    return onnx.full(shape_vector(onnx, shape), 0, dtype)


@lowers("empty_like")
def empty_like(onnx: Builder, x: Value, *, dtype: DType | None) -> Value:
    return onnx.full(onnx.Shape(x), 0, dtype or x.dtype)


def _whole(onnx: Builder, number: Value) -> Value | None:
    """The same number in int64, if it is seen to be whole."""
    if cast := number.made_by("Cast"):
        number = cast[0] if cast[0].dtype.is_integer else number
    is_whole = number.dtype.is_integer or (number.item is not None and float(number.item).is_integer())
    return onnx.scalar(number, INT64) if is_whole else None


def _running_sum(onnx: Builder, start: Value, step: Value, count: Value) -> Value:
    """Paddle adds one step after another, so its rounding errors pile up."""
    return onnx.CumSum(onnx.Where(onnx.Equal(onnx.arange(count), 0), start, step), 0)


@lowers("arange")
def arange(onnx: Builder, start: Value, end: Value, step: Value, *, dtype: DType) -> Value:
    bounds = [_number(onnx, bound, dtype) for bound in (start, end, step)]
    if dtype.is_integer:
        return onnx.Range(*bounds)
    # Counting in integers keeps track of the size, which is often that of an image.
    whole = [_whole(onnx, bound) for bound in (start, end, step)]
    if None not in whole:
        return onnx.cast(onnx.Range(*whole), dtype)
    start, end, step = (onnx.cast(bound, FLOAT64 if dtype is FLOAT64 else FLOAT32) for bound in bounds)
    onnx.guard(onnx.Abs(step) > 0, "got a step of 0")
    return onnx.cast(_running_sum(onnx, start, step, onnx.Ceil((end - start) / step)), dtype)


@lowers("range_v2")
def range_v2(onnx: Builder, start: Value, end: Value, step: Value, *, dtype: DType) -> Value:
    """Unlike `arange`, it includes the end."""
    start, end, step = (_number(onnx, bound, dtype) for bound in (start, end, step))
    return _running_sum(onnx, start, step, onnx.cast((end - start) / step, INT64) + 1)


def _evenly_spaced(onnx: Builder, start: Value, stop: Value, number: Value, dtype: DType) -> Value:
    """In float64. Paddle measures each half from its own end, so that both ends are exact."""
    first, last = _number(onnx, start, dtype), _number(onnx, stop, dtype)
    steps = onnx.cast(onnx.Max(onnx.scalar(number, INT64) - 1, 1), FLOAT64)
    step, index = onnx.cast(last - first, FLOAT64) / steps, onnx.arange(number, FLOAT64)
    from_first = onnx.cast(first, FLOAT64) + step * index
    return onnx.Where(index * 2 < steps, from_first, onnx.cast(last, FLOAT64) - step * (steps - index))


@lowers("linspace")
def linspace(onnx: Builder, start: Value, stop: Value, number: Value, *, dtype: DType) -> Value:
    return onnx.cast(_evenly_spaced(onnx, start, stop, number, dtype), dtype)


@lowers("logspace")
def logspace(onnx: Builder, start: Value, stop: Value, number: Value, base: Value, *, dtype: DType) -> Value:
    exponents = _evenly_spaced(onnx, start, stop, number, dtype)
    return onnx.cast(onnx.Pow(onnx.cast(_number(onnx, base, dtype), FLOAT64), exponents), dtype)
