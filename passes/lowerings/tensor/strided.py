"""Ops that address a tensor's memory by sizes, strides and an offset. Paddle's predictor keeps tensors row by row."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

from p2o.dialects.core.dtypes import INT64
from p2o.passes.builder import Builder, Value
from p2o.passes.conversion.registry import lowers
from p2o.passes.formulas.axes import flat
from p2o.passes.lowerings._axes import broadcast_to
from p2o.passes.lowerings.program.structure import literal_array
from p2o.support.diagnostics import Refusal


@lowers("view_shape")
def view_shape(onnx: Builder, x: Value, *, dims: tuple[int, ...]) -> Value:
    return onnx.reshape(x, dims)


def _places(
    onnx: Builder,
    x: Value,
    indices: list[Value],
    dims: Sequence[int],
    strides: Sequence[int],
    index_dims: Sequence[int],
    index_strides: Sequence[int],
    offset: int,
) -> Value:
    """Positions in the flattened `x`, in the shape `dims`. The offset and the indices' strides count bytes.

    `index_dims` has the size of each indexed axis and then, between two -1, the shape in which to read the indices.
    """
    width, count = x.dtype.bits // 8 or 1, len(indices)
    if any(step % width for step in (offset, *index_strides[:count])):
        raise Refusal(f"has an offset or stride that is not a whole number of {x.dtype} items")
    if index_dims[count : count + 1] != (-1,):
        raise Refusal("has 'index_dims' without the shape of its indices; index with x[...] instead")
    shape = list(itertools.takewhile(lambda size: size != -1, index_dims[count + 1 :]))
    places = onnx.constant(offset // width, INT64)
    for index, size, stride in zip(indices, index_dims, index_strides):
        places += onnx.Mod(onnx.reshape(index, shape), size) * (stride // width)
    for axis, (size, stride) in enumerate(zip(dims, strides, strict=True)):
        if stride:
            places += onnx.unsqueeze(onnx.arange(size) * stride, *range(1, len(dims) - axis))
    return broadcast_to(onnx, places, dims)


@lowers("index_elementwise_get", ignores=["accumulate", "is_combined"])
def index_elementwise_get(
    onnx: Builder,
    x: Value,
    indices: list[Value],
    *,
    input_dims: tuple[int, ...],
    input_strides: tuple[int, ...],
    index_dims: tuple[int, ...],
    index_stride: tuple[int, ...],
    slice_offset: int,
) -> Value:
    places = _places(onnx, x, indices, input_dims, input_strides, index_dims, index_stride, slice_offset)
    return onnx.Gather(flat(onnx, x), places)


@lowers("index_elementwise_put", "index_elementwise_put_with_tensor")
def index_elementwise_put(
    onnx: Builder,
    x: Value,
    indices: list[Value],
    values: Value | None = None,
    *,
    value: float = 0,
    input_dims: tuple[int, ...],
    input_strides: tuple[int, ...],
    index_dims: tuple[int, ...],
    index_strides: tuple[int, ...],
    slice_offset: int,
) -> Value:
    places = _places(onnx, x, indices, input_dims, input_strides, index_dims, index_strides, slice_offset)
    values = onnx.constant(literal_array(value, x.dtype), x.dtype) if values is None else values
    updates = broadcast_to(onnx, values, input_dims)
    return onnx.reshape(onnx.ScatterElements(flat(onnx, x), flat(onnx, places), flat(onnx, updates)), x.shape)
