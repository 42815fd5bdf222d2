"""Flushes subnormal weights to zero. Many CPUs take a slow path for each product that has one."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from p2o.dialects.core.dtypes import BOOL, FLOAT32, FLOAT64
from p2o.dialects.onnx import ConstantOp
from p2o.dialects.weights import Dense, Derived, Stored, Tensor, byte_size, tensor_attr
from p2o.dialects.weights.evaluation import load


@dataclass(frozen=True)
class FlushSubnormals(ModulePass):
    """Sets subnormal float32 and float64 weights (below about 1e-38 in float32) to zero."""

    name = "flush-subnormals"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for constant in op.walk():
            if isinstance(constant, ConstantOp) and _has_subnormals(constant.tensor):
                constant.properties["value"] = tensor_attr(_flushed(constant.tensor))


def _has_subnormals(tensor: Tensor) -> bool:
    # A lone tiny number is a guard against zero, not a weight.
    if tensor.dtype not in (FLOAT32, FLOAT64) or byte_size(tensor) <= tensor.dtype.itemsize:
        return False
    if isinstance(tensor, Stored):
        parts = map(tensor.dtype.decode, tensor.file.chunks(tensor.offset, byte_size(tensor)))
    else:
        parts = map(load, [tensor])
    smallest = np.finfo(tensor.dtype.numpy).smallest_normal
    return any(((np.abs(part) < smallest) & (part != 0)).any() for part in parts)


def _flushed(tensor: Tensor) -> Tensor:
    dtype, shape = tensor.dtype, tensor.shape
    zero, smallest = (Dense(dtype, (), dtype.cast(number)) for number in (0, np.finfo(dtype.numpy).smallest_normal))
    is_tiny = Derived(BOOL, shape, "Less", (Derived(dtype, shape, "Abs", (tensor,), {}), smallest), {})
    flushed = Derived(dtype, shape, "Where", (is_tiny, zero, tensor), {})
    return Dense(dtype, shape, load(flushed)) if isinstance(tensor, Dense) else flushed
