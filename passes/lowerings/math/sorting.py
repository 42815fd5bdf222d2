"""Ops that order the elements along an axis. Equal elements keep their order, and NaN is the largest."""

from __future__ import annotations

import math

import numpy as np

from p2o.dialects.core.dtypes import BFLOAT16, BOOL, INT32, INT64, DType
from p2o.dialects.onnx.inference.sizes import product
from p2o.passes.builder import Builder, Dim, Value
from p2o.passes.conversion.registry import lowers
from p2o.passes.formulas.axes import flat, resized
from p2o.passes.lowerings._axes import on_axis
from p2o.passes.lowerings._checks import may_hold_nan
from p2o.passes.lowerings.tensor.scattering import scatter_along

_LARGEST_BFLOAT16 = float.fromhex("0x1.FEp127")
_RANK_OF_MAPS = 4
"""Maps of class scores are large, so there it pays to look for NaN first, and replace it only if there is any."""


def _place_of_extreme(onnx: Builder, op: str, x: Value, axis: int, keepdims: bool) -> Value:
    """`op` is ArgMax or ArgMin. Paddle passes over NaN, which ONNX's runtimes may pick."""

    def among_numbers() -> list[Value]:
        numbers = onnx.Where(onnx.IsNaN(x), -math.inf if op == "ArgMax" else math.inf, x)
        return onnx.emit(op, numbers, axis=axis, keepdims=keepdims)

    def plain() -> list[Value]:
        return onnx.emit(op, x, axis=axis, keepdims=keepdims)

    if not may_hold_nan(x):
        return plain()[0]
    if x.dims is None or x.rank < _RANK_OF_MAPS or not onnx.target.is_onnx_runtime:
        return among_numbers()[0]
    [index] = onnx.if_(onnx.IsNaN(onnx.ReduceSum(x, keepdims=False)), among_numbers, plain)
    onnx.index_limits[index] = x.shape[axis]
    return index


def _arg_extreme(onnx: Builder, op: str, x: Value, axis: Value, keepdims: bool, flatten: bool) -> Value:
    if flatten or x.dims == ():
        index = _place_of_extreme(onnx, op, flat(onnx, x), 0, keepdims)
        return onnx.reshape(index, [1] * (x.rank if flatten else 1)) if keepdims else index
    return on_axis(onnx, x, axis, lambda axis: [_place_of_extreme(onnx, op, x, axis, keepdims)])[0]


@lowers("argmax")
def argmax(onnx: Builder, x: Value, axis: Value, *, keepdims: bool, flatten: bool, dtype: DType | None) -> Value:
    return onnx.cast(_arg_extreme(onnx, "ArgMax", x, axis, keepdims, flatten), dtype or INT64)


@lowers("argmin")
def argmin(onnx: Builder, x: Value, axis: Value, *, keepdims: bool, flatten: bool, dtype: DType | None) -> Value:
    return onnx.cast(_arg_extreme(onnx, "ArgMin", x, axis, keepdims, flatten), dtype or INT64)


def _element_at(onnx: Builder, x: Value, index: Value, axis: int, keepdim: bool) -> tuple[Value, ...]:
    """The elements of `x` and their indices, given one index along `axis`."""
    results = onnx.GatherElements(x, index, axis=axis), index
    return results if keepdim else tuple(onnx.squeeze(result, axis) for result in results)


def _extreme_with_index(onnx: Builder, op: str, x: Value, axis: int, keepdim: bool, flatten: bool) -> tuple[Value, ...]:
    if flatten or x.rank == 0:
        results = _extreme_with_index(onnx, op, flat(onnx, x), 0, False, False)
        return tuple(onnx.reshape(result, [1] * x.rank if keepdim else []) for result in results)
    index = onnx.emit(op, x, axis=axis)[0]
    if may_hold_nan(x):  # Unlike in argmax, the first NaN wins.
        is_nan = onnx.cast(onnx.IsNaN(x), INT32)
        index = onnx.Where(onnx.ReduceMax(is_nan, [axis]) > 0, onnx.ArgMax(is_nan, axis=axis), index)
    return _element_at(onnx, x, index, axis, keepdim)


@lowers("max_with_index")
def max_with_index(onnx: Builder, x: Value, *, dim: float, keepdim: bool, flatten: bool) -> tuple[Value, ...]:
    return _extreme_with_index(onnx, "ArgMax", x, int(dim), keepdim, flatten)


@lowers("min_with_index")
def min_with_index(onnx: Builder, x: Value, *, dim: float, keepdim: bool, flatten: bool) -> tuple[Value, ...]:
    return _extreme_with_index(onnx, "ArgMin", x, int(dim), keepdim, flatten)


def _order(onnx: Builder, x: Value, count: Dim | Value, axis: int, descending: bool = False) -> Value:
    """The indices of the first `count` elements in sorted order. ONNX doesn't say where NaN goes, so it is replaced."""
    if count == 0 or (isinstance(count, Value) and count.item == 0):  # ONNX's checker wants a positive count.
        return onnx.full(resized(x, axis, 0), 0, INT64)
    if x.dtype.is_float:
        largest = _LARGEST_BFLOAT16 if x.dtype is BFLOAT16 else np.finfo(x.dtype.numpy).max
        x = onnx.Where(onnx.IsNaN(x), math.inf, onnx.Min(x, largest))
    return onnx.emit("TopK", x, onnx.vector([count]), axis=axis, largest=descending, outputs=2)[1]


def _first(onnx: Builder, x: Value, count: Dim | Value | None, axis: int, descending: bool) -> tuple[Value, ...]:
    if x.dims == ():
        return x, onnx.constant(0)
    indices = _order(onnx, x, x.shape[axis] if count is None else count, axis, descending)
    return _element_at(onnx, x, indices, axis, keepdim=True)


@lowers("topk", ignores=["sorted"])
def topk(onnx: Builder, x: Value, k: Value, *, axis: int, largest: bool) -> tuple[Value, ...]:
    return _first(onnx, x, k, axis, largest)


@lowers("argsort", ignores=["stable"])
def argsort(onnx: Builder, x: Value, *, axis: int, descending: bool) -> tuple[Value, ...]:
    return _first(onnx, x, None, axis, descending)


@lowers("kthvalue")
def kthvalue(onnx: Builder, x: Value, *, k: int, axis: int, keepdim: bool) -> tuple[Value, ...]:
    if x.rank == 0:
        return x, onnx.constant(0)
    return _element_at(onnx, x, onnx.slice(_order(onnx, x, k, axis), axis, k - 1), axis, keepdim)


def _count(onnx: Builder, mask: Value, axis: int) -> Value:
    return onnx.ReduceSum(onnx.cast(mask, INT64), [axis])


@lowers("mode")
def mode(onnx: Builder, x: Value, *, axis: int, keepdim: bool) -> tuple[Value, ...]:
    """The smallest of the most frequent elements, and where it stands last."""
    if x.rank == 0:
        return x, onnx.constant(0)
    values, indices = argsort(onnx, x, axis=axis, descending=False)
    previous = onnx.Gather(values, onnx.Max(onnx.arange(x.shape[axis]) - 1, 0), axis=axis)
    runs = onnx.CumSum(onnx.cast(~onnx.Equal(values, previous), INT64), axis)
    zeros = onnx.full(resized(x, axis, x.shape[axis] + 1), 0, INT64)
    lengths = scatter_along(onnx, zeros, runs, onnx.full(x.shape, 1, INT64), axis, "add")
    end = _count(onnx, runs <= onnx.ArgMax(lengths, axis=axis), axis) - 1
    return _element_at(onnx, x, onnx.GatherElements(indices, end, axis=axis), axis, keepdim)


def _median(
    onnx: Builder, x: Value, axis: tuple[int, ...], keepdim: bool, mode: str, skips_nan: bool
) -> tuple[Value, ...]:
    """For the mode "min" the lower of two middle elements, else their mean and both indices."""
    axes = [x.axis(item) for item in axis] if axis and x.rank else list(range(x.rank))
    kept = [i for i in range(x.rank) if i not in axes]
    shape = [1 if i in axes else size for i, size in enumerate(x.shape) if keepdim or i in kept]
    count = product(x.shape[i] for i in axes)
    if count == 0:
        return onnx.full(shape, math.nan, x.dtype), onnx.full([*shape, 2] if mode == "avg" else shape, 0, INT64)
    rows = onnx.reshape(onnx.transpose(x, kept + axes), [*(x.shape[i] for i in kept), count])
    is_nan = onnx.IsNaN(rows) if x.dtype.is_float else onnx.full(rows.shape, False, BOOL)
    nans, order = _count(onnx, is_nan, -1), _order(onnx, rows, count, -1)
    last = onnx.Max(count - 1 - nans, 0)
    middle = onnx.GatherElements(order, (last + ([0, 1] if mode == "avg" else 0)) / 2, axis=-1)
    if skips_nan:
        middle = onnx.Where(onnx.Equal(nans, count), -1, middle)
    else:
        middle = onnx.Where(nans > 0, onnx.GatherElements(order, onnx.Min(count - nans, count - 1), axis=-1), middle)
    values = onnx.GatherElements(rows, middle, axis=-1)
    if mode != "avg":
        return onnx.reshape(values, shape), onnx.reshape(middle, shape)
    lower, upper = onnx.split(values, -1, [1, 1])
    mean = onnx.Where(onnx.Equal(lower, upper), lower, (lower + upper) / 2)
    return onnx.reshape(mean, shape), onnx.reshape(middle, [*shape, 2])


@lowers("median")
def median(onnx: Builder, x: Value, *, axis: tuple[int, ...], keepdim: bool, mode: str) -> tuple[Value, ...]:
    return _median(onnx, x, axis, keepdim, mode, skips_nan=False)


@lowers("nanmedian")
def nanmedian(onnx: Builder, x: Value, *, axis: tuple[int, ...], keepdim: bool, mode: str) -> tuple[Value, ...]:
    return _median(onnx, x, axis, keepdim, mode, skips_nan=True)
