"""Normalisation layers."""

from __future__ import annotations

import math
from collections.abc import Sequence

from p2o.dialects.core.dtypes import FLOAT64
from p2o.passes.builder import Builder, Dim, Value
from p2o.passes.conversion.registry import is_used, lowers
from p2o.passes.formulas.axes import scale_and_shift
from p2o.passes.formulas.statistics import at_least_float32, in_groups, moments, normalize_groups, root_mean_square
from p2o.passes.lowerings.nn._layout import channels_first, in_layout


def _or_filled(onnx: Builder, parameter: Value | None, fill: int, shape: Sequence[Dim], x: Value) -> Value:
    """A scale or bias of this shape, in the type of `x`."""
    return onnx.full(shape, fill, x.dtype) if parameter is None else onnx.reshape(onnx.cast(parameter, x.dtype), shape)


def _like_parameters(onnx: Builder, x: Value, *parameters: Value | None) -> Value:
    """Mixed precision keeps the parameters in float32, and computes in that."""
    return at_least_float32(onnx, x) if any(p is not None and p.dtype is not x.dtype for p in parameters) else x


@lowers("batch_norm", "sync_batch_norm")
def batch_norm(
    onnx: Builder,
    x: Value,
    mean: Value,
    variance: Value,
    scale: Value | None = None,
    bias: Value | None = None,
    *,
    is_test: bool,
    momentum: float,
    epsilon: float,
    data_format: str,
    use_global_stats: bool,
    trainable_statistics: bool,
) -> tuple[Value, ...]:
    y = _like_parameters(onnx, channels_first(onnx, x, data_format), mean)
    statistics: tuple[Value, ...] = mean, variance
    if not use_global_stats and (trainable_statistics or not is_test):
        batch = [onnx.cast(moment, mean.dtype) for moment in moments(onnx, y, [0, *range(2, y.rank)])]
        running = [old * momentum + new * (1 - momentum) for old, new in zip(statistics, batch)]
        mean, variance = batch
        statistics = *running, mean, 1 / onnx.Sqrt(variance + epsilon)
    scale, bias = _or_filled(onnx, scale, 1, mean.shape, y), _or_filled(onnx, bias, 0, mean.shape, y)
    y = onnx.BatchNormalization(y, scale, bias, mean, variance, epsilon=epsilon)
    return in_layout(onnx, onnx.cast(y, x.dtype), data_format), *statistics


def layer_normalized(
    onnx: Builder, x: Value, scale: Value | None, bias: Value | None, axis: int, epsilon: float
) -> Value:
    """Over `axis` and all after it."""
    y, shape = _like_parameters(onnx, x, scale, bias), x.shape[x.axis(axis) :]
    scale, bias = _or_filled(onnx, scale, 1, shape, y), None if bias is None else _or_filled(onnx, bias, 0, shape, y)
    return onnx.cast(onnx.LayerNormalization(y, scale, bias, axis=-len(shape), epsilon=epsilon), x.dtype)


@lowers("layer_norm")
def layer_norm(
    onnx: Builder,
    x: Value,
    scale: Value | None = None,
    bias: Value | None = None,
    *,
    epsilon: float,
    begin_norm_axis: int,
) -> tuple[Value, ...]:
    y = layer_normalized(onnx, x, scale, bias, begin_norm_axis, epsilon)
    if not (is_used(onnx, 1) or is_used(onnx, 2)):
        return (y,)
    return y, *moments(onnx, x, range(x.axis(begin_norm_axis), x.rank))


@lowers("group_norm")
def group_norm(
    onnx: Builder,
    x: Value,
    scale: Value | None = None,
    bias: Value | None = None,
    *,
    epsilon: float,
    groups: int,
    data_format: str,
) -> tuple[Value, ...]:
    """ONNX's GroupNormalization would be shorter, but its definition loses a small variance beside a large mean."""
    x = channels_first(onnx, x, data_format)
    y = in_layout(onnx, normalize_groups(onnx, x, scale, bias, groups, epsilon), data_format)
    return (y, *moments(onnx, in_groups(onnx, x, groups), [2])) if is_used(onnx, 1) or is_used(onnx, 2) else (y,)


@lowers("instance_norm")
def instance_norm(
    onnx: Builder, x: Value, scale: Value | None = None, bias: Value | None = None, *, epsilon: float
) -> tuple[Value, ...]:
    y, channels = _like_parameters(onnx, x if x.rank > 2 else onnx.unsqueeze(x, 2), scale, bias), x.shape[1:2]
    scale, bias = _or_filled(onnx, scale, 1, channels, y), _or_filled(onnx, bias, 0, channels, y)
    out = onnx.cast(onnx.reshape(onnx.InstanceNormalization(y, scale, bias, epsilon=epsilon), x.shape), x.dtype)
    if not (is_used(onnx, 1) or is_used(onnx, 2)):
        return (out,)
    mean, variance = (onnx.reshape(moment, [-1]) for moment in moments(onnx, y, range(2, y.rank)))
    return out, mean, 1 / onnx.Sqrt(variance + epsilon)


def rms_normalized(onnx: Builder, x: Value, scale: Value | None, axis: int, epsilon: float) -> Value:
    """Over `axis` and all after it."""
    y, axis = _like_parameters(onnx, x, scale), x.axis(axis)
    scale = _or_filled(onnx, scale, 1, x.shape[axis:], y)
    if x.dtype is FLOAT64:  # RMSNormalization computes in float32.
        return x / root_mean_square(onnx, x, axis, epsilon) * scale
    return onnx.cast(onnx.RMSNormalization(y, scale, axis=axis - x.rank, epsilon=epsilon), x.dtype)


@lowers("rms_norm")
def rms_norm(
    onnx: Builder, x: Value, scale: Value | None = None, *, epsilon: float, normalized_shape: tuple[int, ...] = ()
) -> tuple[Value, ...]:
    axis = x.axis(-max(len(normalized_shape), 1))
    y = rms_normalized(onnx, x, scale, axis, epsilon)
    if not is_used(onnx, 1):
        return (y,)
    return y, onnx.reshape(1 / root_mean_square(onnx, at_least_float32(onnx, x), axis, epsilon), x.shape[:axis])


@lowers("lrn")
def lrn(onnx: Builder, x: Value, *, n: int, k: float, alpha: float, beta: float, data_format: str) -> Value:
    if alpha == 0 or beta == 0:  # ONNX Runtime rejects these.
        return x / math.pow(k, beta)
    y = onnx.LRN(channels_first(onnx, x, data_format), size=n, bias=k, alpha=alpha * n, beta=beta)
    return in_layout(onnx, y, data_format)


@lowers("spectral_norm")
def spectral_norm(onnx: Builder, weight: Value, u: Value, v: Value, *, dim: int, power_iters: int, eps: float) -> Value:
    def unit(vector: Value) -> Value:
        return vector / (onnx.Sqrt(onnx.ReduceSum(vector * vector, keepdims=0)) + eps)

    matrix = onnx.reshape(onnx.move_axis(weight, dim, 0), [weight.shape[dim], -1])
    row, column = onnx.reshape(u, [1, -1]), onnx.reshape(v, [-1, 1])
    for _ in range(power_iters):
        column = unit(onnx.reshape(row @ matrix, [-1, 1]))
        row = unit(onnx.reshape(matrix @ column, [1, -1]))
    return weight / onnx.scalar(row @ (matrix @ column))


@lowers("affine_channel")
def affine_channel(onnx: Builder, x: Value, scale: Value, bias: Value, *, data_layout: str) -> Value:
    return scale_and_shift(onnx, x, 1 if data_layout == "NCHW" else -1, scale, bias)
