"""Zeroes negligible weights. Many CPUs take a slow path for each product that is, or involves, a subnormal number.

A float32 weight is negligible if it is below 1e-30, and also below 1e-20 of the largest weight of its tensor. A layer's
result then moves by less than 1e-20 * max|w| * sum|x|, where one rounding may move it by 6e-8 of that.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping

import numpy as np
from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue
from xdsl.passes import ModulePass

from p2o.dialects.core.dtypes import BOOL, FLOAT32, FLOAT64, Array
from p2o.dialects.onnx import ConstantOp
from p2o.dialects.weights import Dense, Derived, Stored, Tensor, byte_size, tensor_attr
from p2o.dialects.weights.evaluation import load, slabs

_TINY = {FLOAT32: 1e-30, FLOAT64: 1e-300}
"""About 1e8 times the smallest normal number, so that a weight's products with small activations are normal too."""
_NEGLIGIBLE_SHARE = 1e-20
_HUGE = 1e15
_LEAST_FACTOR = 1e-10
"""A batch norm or scale that is folded into a weight is seldom smaller."""

_Operands = Mapping[str, Collection[int]]
_WEIGHTS: _Operands = {
    **dict.fromkeys(["onnx.Conv", "onnx.ConvTranspose", "onnx.GRU", "onnx.LSTM", "onnx.RNN"], (1, 2)),
    **dict.fromkeys(["onnx.Einsum", "onnx.Gemm", "onnx.MatMul"], (0, 1)),
    "onnx.DeformConv": (1, 3),
}
_FACTORS: _Operands = {**_WEIGHTS, "onnx.BatchNormalization": (1,), "onnx.Mul": (0, 1)}
_DIVISORS: _Operands = {"onnx.Div": (1,)}


class FlushSubnormals(ModulePass):
    """Zeroes the weights of convolutions and matrix products that are too small to count, and slow CPUs down."""

    name = "flush-subnormals"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        constants = [inner for inner in op.walk() if isinstance(inner, ConstantOp) and inner.tensor.dtype in _TINY]
        affected = [c for c in constants if _is_weight(c.results[0]) and _has_tiny(c.tensor)]
        if not affected or any(map(_magnifies, constants)):
            return
        for constant in affected:
            tensor = constant.tensor
            bound = min(_TINY[tensor.dtype], _NEGLIGIBLE_SHARE * largest(tensor))
            constant.properties["value"] = tensor_attr(_zeroed_below(bound, tensor))


def largest(tensor: Tensor) -> float:
    """The largest finite magnitude."""
    return max((_largest_finite(slab) for slab in slabs(tensor)), default=0.0)


def _largest_finite(array: Array) -> float:
    magnitudes = np.abs(array)
    found = magnitudes.max(initial=0)
    return float(found if np.isfinite(found) else magnitudes.max(initial=0, where=np.isfinite(magnitudes)))


def _roles(value: SSAValue, operands: _Operands) -> list[bool]:
    """For each use of a value, whether it is one of `operands`."""
    return [use.index in operands.get(use.operation.name, ()) for use in value.uses]


def _is_weight(value: SSAValue) -> bool:
    """Elsewhere a tiny number may keep a logarithm or a division from zero."""
    return all(_roles(value, _WEIGHTS))


def _magnifies(constant: ConstantOp) -> bool:
    """Whether it multiplies by so much that the model may scale a tiny result up again."""
    value, tensor = constant.results[0], constant.tensor
    if any(_roles(value, _DIVISORS)) and np.abs(load(tensor)).min(initial=1) < 1 / _HUGE:
        return True
    return any(_roles(value, _FACTORS)) and largest(tensor) > _HUGE


def _has_tiny(tensor: Tensor) -> bool:
    limit = _TINY[tensor.dtype]
    if isinstance(tensor, Derived) and not _is_made_of_small(tensor, limit / _LEAST_FACTOR):
        return False
    return _has_less_than(limit, tensor)


def _is_made_of_small(tensor: Tensor | None, limit: float) -> bool:
    """Looking at a derived weight's sources is far cheaper than computing it."""
    if isinstance(tensor, Derived):
        return any(_is_made_of_small(operand, limit) for operand in tensor.operands)
    if tensor is None or tensor.dtype not in _TINY:
        return False
    return _has_less_than(limit if isinstance(tensor, Stored) else _LEAST_FACTOR, tensor)


def _has_less_than(limit: float, tensor: Tensor) -> bool:
    """Whether a magnitude is below `limit`, but not zero. Every weight of every model passes through here."""
    signed, unsigned = (np.dtype(f"{kind}{tensor.dtype.bits}") for kind in ("int", "uint"))
    bound = int(tensor.dtype.cast(limit).view(unsigned))
    parts = tensor.file.chunks(tensor.offset, byte_size(tensor)) if isinstance(tensor, Stored) else slabs(tensor)
    for part in parts:
        bits = part.reshape(-1).view(unsigned)
        # As unsigned integers, the least is the positive number nearest zero. As signed ones, it is the negative one.
        nearest = int(bits.min(initial=bound)), int(bits.view(signed).min(initial=0)) - np.iinfo(signed).min
        if min(nearest) < bound:
            magnitudes = bits & unsigned.type(np.iinfo(signed).max)
            if np.count_nonzero(magnitudes < bound) > np.count_nonzero(magnitudes == 0):
                return True
    return False


def _zeroed_below(bound: float, tensor: Tensor) -> Tensor:
    dtype, shape = tensor.dtype, tensor.shape
    zero, limit = (Dense(dtype, (), dtype.cast(number)) for number in (0, bound))
    is_negligible = Derived(BOOL, shape, "Less", (Derived(dtype, shape, "Abs", (tensor,), {}), limit), {})
    zeroed = Derived(dtype, shape, "Where", (is_negligible, zero, tensor), {})
    return Dense(dtype, shape, load(zeroed)) if isinstance(tensor, Dense) else zeroed
