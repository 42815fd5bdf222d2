"""QuantizeLinear and DequantizeLinear as arithmetic."""

from __future__ import annotations

from typing import Any

import numpy as np

from p2o.dialects.core.dtypes import BY_CODE, FLOAT32, UINT8, DType
from p2o.passes.builder import Builder, Node, Value
from p2o.passes.formulas.axes import along
from p2o.passes.legalize.registry import decomposes, older_form
from p2o.support.diagnostics import Refusal


def _spread(onnx: Builder, parameter: Value, x: Value, dtype: DType, attrs: dict[str, Any]) -> Value:
    """A scale or zero point, per tensor, per axis or per block, in a shape that broadcasts with `x`."""
    parameter, axis = onnx.cast(parameter, dtype), attrs["axis"]
    if attrs["block_size"]:
        return onnx.Gather(parameter, onnx.arange(x.shape[axis]) / attrs["block_size"], axis=x.axis(axis))
    return onnx.scalar(parameter) if parameter.size == 1 else along(onnx, parameter, axis, x)


def _is_zero(zero_point: Value) -> bool:
    return zero_point.const is not None and not zero_point.const.any()


@decomposes("QuantizeLinear")
def quantize_linear(onnx: Builder, x: Value, scale: Value, zero_point: Value | None = None, **attrs: Any) -> Value:
    dtype = BY_CODE.get(attrs["output_dtype"], UINT8) if zero_point is None else zero_point.dtype
    if not (dtype.is_integer and dtype.is_computable):
        raise Refusal(f"quantises to {dtype}, which only QuantizeLinear can")
    precision = BY_CODE.get(attrs["precision"], scale.dtype)
    y = onnx.Round(onnx.cast(onnx.cast(x, precision) / _spread(onnx, scale, x, precision, attrs), FLOAT32))
    if zero_point is not None and not _is_zero(zero_point):
        y = y + _spread(onnx, zero_point, x, FLOAT32, attrs)
    limits = np.iinfo(dtype.numpy)
    return onnx.cast(onnx.Clip(y, limits.min, limits.max), dtype)


@decomposes("DequantizeLinear")
def dequantize_linear(onnx: Builder, x: Value, scale: Value, zero_point: Value | None = None, **attrs: Any) -> Value:
    y = onnx.cast(x, FLOAT32)
    if zero_point is not None and not _is_zero(zero_point):
        y = y - _spread(onnx, zero_point, x, FLOAT32, attrs)
    return onnx.cast(y * _spread(onnx, scale, x, FLOAT32, attrs), BY_CODE.get(attrs["output_dtype"], scale.dtype))


@older_form("QuantizeLinear", "DequantizeLinear", before=13)
def per_tensor_only(onnx: Builder, node: Node) -> None:
    if node[1].rank:
        raise Refusal("has a scale for each channel")
