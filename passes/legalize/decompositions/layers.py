"""Normalisations, global pools, dropout and attention."""

from __future__ import annotations

import math
from typing import Any

from p2o.dialects.core.dtypes import BOOL, BY_CODE
from p2o.passes.builder import Builder, Value
from p2o.passes.formulas.axes import along
from p2o.passes.formulas.statistics import at_least_float32
from p2o.passes.legalize.registry import decomposes
from p2o.support.diagnostics import Refusal


def _standardized(onnx: Builder, x: Value, first_axis: int, epsilon: float) -> tuple[Value, Value, Value]:
    """With the mean and the deviation. ONNX Runtime and TensorRT fuse this spelling."""
    y, axes = at_least_float32(onnx, x), [-1] if first_axis == -1 else list(range(x.axis(first_axis), x.rank))
    mean = onnx.ReduceMean(y, axes)
    centered = y - mean
    deviation = onnx.Sqrt(onnx.ReduceMean(onnx.Pow(centered, onnx.scalar(2, y.dtype)), axes) + epsilon)
    return onnx.cast(centered / deviation, x.dtype), mean, deviation


@decomposes("LayerNormalization")
def layer_normalization(
    onnx: Builder, x: Value, scale: Value, bias: Value | None = None, *, axis: int, epsilon: float, stash_type: int
) -> list[Value]:
    y, mean, deviation = _standardized(onnx, x, axis, epsilon)
    statistics = [onnx.cast(value, BY_CODE[stash_type]) for value in (mean, 1 / deviation)]
    return [y * scale if bias is None else y * scale + bias, *statistics]


@decomposes("InstanceNormalization")
def instance_normalization(onnx: Builder, x: Value, scale: Value, bias: Value, *, epsilon: float) -> Value:
    return _standardized(onnx, x, 2, epsilon)[0] * along(onnx, scale, 1, x) + along(onnx, bias, 1, x)


@decomposes("BatchNormalization")
def batch_normalization(onnx: Builder, x: Value, *parameters: Value, epsilon: float, **attrs: Any) -> Value:
    if attrs["training_mode"]:
        raise Refusal("is in training mode")
    y = at_least_float32(onnx, x)
    scale, bias, mean, variance = (
        along(onnx, onnx.cast(value, y.dtype), min(x.rank - 1, 1), x) for value in parameters
    )
    return onnx.cast((y - mean) * (scale / onnx.Sqrt(variance + epsilon)) + bias, x.dtype)


@decomposes("GlobalAveragePool")
def global_average_pool(onnx: Builder, x: Value) -> Value:
    return onnx.ReduceMean(x, list(range(2, x.rank)))


@decomposes("GlobalMaxPool")
def global_max_pool(onnx: Builder, x: Value) -> Value:
    return onnx.ReduceMax(x, list(range(2, x.rank)))


@decomposes("GlobalLpPool")
def global_lp_pool(onnx: Builder, x: Value, *, p: int) -> Value:
    powers = onnx.Pow(onnx.Abs(x), onnx.scalar(p, x.dtype))
    return onnx.Pow(onnx.ReduceSum(powers, list(range(2, x.rank))), onnx.scalar(1 / p, x.dtype))


@decomposes("Dropout")
def dropout(
    onnx: Builder, x: Value, ratio: Value | None = None, training: Value | None = None, *, seed: int | None = None
) -> list[Value]:
    if training is not None and training.item is not False:
        raise Refusal("may be in training mode")
    return [x, onnx.full(onnx.Shape(x), True, BOOL)]


@decomposes("Attention")
def attention(
    onnx: Builder, q: Value, k: Value, v: Value, mask: Value | None = None, *cache: Any, **attrs: Any
) -> Value:
    is_windowed = max(attrs["left_window_size"], attrs["right_window_size"]) >= 0
    if cache or is_windowed or attrs["softcap"] or len(onnx.source.results) > 1 or q.rank != 4:
        raise Refusal("is more than plain attention")
    if q.shape[1] != k.shape[1]:
        heads = onnx.arange(q.shape[1]) / onnx.scalar(q.shape[1] // k.shape[1])
        k, v = onnx.Gather(k, heads, axis=1), onnx.Gather(v, heads, axis=1)
    scale = attrs["scale"] if "scale" in attrs else 1 / onnx.Sqrt(onnx.scalar(q.shape[3], q.dtype))
    scores = (q * scale) @ onnx.move_axis(k, 2, 3)
    if mask is not None:
        scores = onnx.Where(mask, scores, -math.inf) if mask.dtype is BOOL else scores + onnx.cast(mask, q.dtype)
    if attrs["is_causal"]:
        scores = onnx.Where(onnx.unsqueeze(onnx.arange(q.shape[2]), 1) < onnx.arange(k.shape[2]), -math.inf, scores)
    return onnx.Softmax(scores) @ v
