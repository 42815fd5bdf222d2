"""Weights, tuples and literal tensors."""

from __future__ import annotations

from typing import Any

import numpy as np
from xdsl.ir import Attribute

from p2o.dialects.core.dtypes import DType
from p2o.dialects.weights import to_tensor
from p2o.passes.builder import Builder, Value
from p2o.passes.conversion.registry import lowers


@lowers("none")
def none(onnx: Builder) -> None:
    return None


@lowers("parameter")
def parameter(onnx: Builder, *, name: str, value: Attribute) -> Value:
    tensor = to_tensor(value)
    assert tensor is not None
    return onnx.from_tensor(tensor, name)


@lowers("combine")
def combine(onnx: Builder, *items: Value) -> list[Value]:
    return list(items)


@lowers("tuple_split")
def tuple_split(onnx: Builder, items: list[Value]) -> tuple[Value, ...]:
    return tuple(items)


@lowers("tuple_slice")
def tuple_slice(onnx: Builder, items: list[Value], *, index: int) -> Value:
    return items[index]


def literal_array(values: Any, dtype: DType) -> Any:
    """Paddle saves integers as float64, so the largest int64 comes back as 2**63, which is one too many."""
    array = np.asarray(values)
    if dtype.is_integer and array.dtype.kind == "f":
        return np.where(
            array >= 2.0**63,
            np.iinfo(np.int64).max,
            np.where(array < 2.0**63, array, 0).clip(-(2.0**63)).astype(np.int64),
        )
    return array


@lowers("full")
def full(onnx: Builder, *, shape: tuple[int, ...], value: float, dtype: DType) -> Value:
    fill = onnx.constant(literal_array(value, dtype), dtype)
    return onnx.reshape(fill, shape) if shape in ((), (1,)) else onnx.full(shape, fill, dtype)


@lowers("full_int_array")
def full_int_array(onnx: Builder, *, value: tuple[int, ...], dtype: DType) -> Value:
    return onnx.constant(value, dtype)


@lowers("assign_value")
def assign_value(
    onnx: Builder, output: Value | None = None, *, shape: tuple[int, ...], dtype: DType, values: tuple[float, ...]
) -> Value:
    return onnx.constant(literal_array(values, dtype).reshape(shape), dtype)
