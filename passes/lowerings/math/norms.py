"""Norms of vectors and matrices, and scaling by them."""

from __future__ import annotations

import math
from collections.abc import Sequence

from p2o.dialects.core.dtypes import BOOL, FLOAT32
from p2o.passes.builder import Builder, Value
from p2o.passes.conversion.registry import constant_ints, lowers
from p2o.passes.lowerings._axes import Ints
from p2o.passes.lowerings.math.reductions import extreme, reduce, reduces_something


def _norm(onnx: Builder, x: Value, order: float, axes: Sequence[int] = (), keepdim: bool = False) -> Value:
    if order in (1, 2):
        return reduce(onnx, f"L{order:.0f}", x, axes, keepdim)
    if order == 0:
        return reduce(onnx, "Sum", onnx.cast(onnx.cast(x, BOOL), x.dtype), axes, keepdim)
    if math.isinf(order):
        norm = extreme(onnx, "Max" if order > 0 else "Min", onnx.Abs(x), axes, keepdim)
    else:
        powers = onnx.Pow(onnx.Abs(x), onnx.constant(order, x.dtype))
        norm = onnx.Pow(reduce(onnx, "Sum", powers, axes, keepdim), onnx.constant(FLOAT32.cast(1 / order), x.dtype))
    is_filled = 0 < order < math.inf or reduces_something(onnx, x, axes)  # Every norm of nothing is 0.
    return norm if is_filled is True else onnx.Where(onnx.scalar(is_filled), norm, 0)


@lowers("p_norm", ignores=["epsilon"])
def p_norm(onnx: Builder, x: Value, *, porder: float, axis: int, keepdim: bool, asvector: bool) -> Value:
    return _norm(onnx, x, porder, [] if asvector else [axis], keepdim)


@lowers("frobenius_norm")
def frobenius_norm(onnx: Builder, x: Value, axis: Ints, *, keep_dim: bool, reduce_all: bool) -> Value:
    return _norm(onnx, x, 2, () if reduce_all else constant_ints(axis, "axis"), keep_dim)


@lowers("l1_norm")
def l1_norm(onnx: Builder, x: Value) -> Value:
    return _norm(onnx, x, 1)


@lowers("squared_l2_norm")
def squared_l2_norm(onnx: Builder, x: Value) -> Value:
    return onnx.reshape(reduce(onnx, "SumSquare", x), [1])


@lowers("dist")
def dist(onnx: Builder, x: Value, y: Value, *, p: float) -> Value:
    return _norm(onnx, x - y, p)


@lowers("norm", ignores=["is_test"])
def normalize(onnx: Builder, x: Value, *, axis: int, epsilon: float) -> tuple[Value, Value]:
    length = onnx.Sqrt(reduce(onnx, "SumSquare", x, [axis], keepdim=True) + epsilon)
    return x / length, length


@lowers("clip_by_norm")
def clip_by_norm(onnx: Builder, x: Value, *, max_norm: float) -> Value:
    norm = _norm(onnx, x, 2)
    return x * onnx.Where(norm <= max_norm, 1, max_norm / norm)


@lowers("renorm")
def renorm(onnx: Builder, x: Value, *, p: float, axis: int, max_norm: float) -> Value:
    others = [other for other in range(x.rank) if other != x.axis(axis)]
    norm = _norm(onnx, x, p, others, keepdim=True) if others else onnx.Abs(x)
    return x * onnx.Where(norm > max_norm, max_norm / norm, 1)
