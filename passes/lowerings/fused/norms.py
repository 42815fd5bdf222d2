"""Layer and RMS normalisation, fused with the bias and residual before it and the quantisation after."""

from __future__ import annotations

from p2o.passes.builder import Builder, Value
from p2o.passes.conversion.registry import declared, is_used, lowers
from p2o.passes.formulas.statistics import at_least_float32, moments, root_mean_square
from p2o.passes.lowerings.fused._steps import dropped, normalized, plus, quantized
from p2o.passes.lowerings.nn.normalization import layer_normalized, rms_normalized


def _per_row(onnx: Builder, statistic: Value, x: Value, axis: int, result: int) -> Value:
    """Some ops give a statistic as one vector, and others keep the axes before `axis`."""
    is_flat = len(declared(onnx, result).dims or ()) == 1
    return onnx.reshape(statistic, [-1] if is_flat else x.shape[: x.axis(axis)])


def _inverse_rms(onnx: Builder, x: Value, axis: int, epsilon: float, result: int) -> Value | None:
    if not is_used(onnx, result):
        return None
    return _per_row(onnx, 1 / root_mean_square(onnx, at_least_float32(onnx, x), axis, epsilon), x, axis, result)


def _mean_and_inverse_deviation(onnx: Builder, x: Value, axis: int, epsilon: float, result: int) -> list[Value]:
    """For this result and the next."""
    if not (is_used(onnx, result) or is_used(onnx, result + 1)):
        return []
    mean, variance = moments(onnx, x, range(x.axis(axis), x.rank))
    return [_per_row(onnx, statistic, x, axis, result) for statistic in (mean, 1 / onnx.Sqrt(variance + epsilon))]


@lowers("fused_rms_norm_quant", limits="no float8")
def rms_norm_quant(
    onnx: Builder,
    x: Value,
    bias: Value | None,
    residual: Value | None,
    norm_weight: Value,
    norm_bias: Value | None,
    *,
    epsilon: float,
    begin_norm_axis: int,
    quant_scale: float,
    quant_round_type: int,
    quant_max_bound: float,
    quant_min_bound: float,
) -> tuple[Value | None, ...]:
    """The bias counts only beside a residual."""
    total = x if residual is None else plus(onnx, x + residual, _as_rows(onnx, bias, x, begin_norm_axis))
    y = rms_normalized(onnx, total, norm_weight, begin_norm_axis, epsilon)
    y = plus(onnx, y, _as_rows(onnx, norm_bias, x, begin_norm_axis))
    y = quantized(onnx, y, quant_scale, quant_round_type, quant_max_bound, quant_min_bound)
    return y, total, _inverse_rms(onnx, total, begin_norm_axis, epsilon, 2)


def _as_rows(onnx: Builder, vector: Value | None, x: Value, axis: int) -> Value | None:
    return None if vector is None else onnx.reshape(vector, x.shape[x.axis(axis) :])


@lowers("fused_rms_norm_ext", "fast_rms_norm")
def rms_norm(onnx: Builder, x: Value, scale: Value, *, epsilon: float) -> tuple[Value, Value | None]:
    """The result has the type of the scale."""
    y = rms_normalized(onnx, x, scale, -1, epsilon)
    return onnx.cast(y, scale.dtype), _inverse_rms(onnx, x, -1, epsilon, 1)


@lowers("fused_bias_residual_layernorm", limits="no float8")
def bias_residual_layer_norm(
    onnx: Builder,
    x: Value,
    bias: Value | None,
    residual: Value | None,
    norm_weight: Value | None,
    norm_bias: Value | None,
    *,
    epsilon: float,
    residual_alpha: float,
    begin_norm_axis: int,
    quant_scale: float,
    quant_round_type: int,
    quant_max_bound: float,
    quant_min_bound: float,
) -> tuple[Value, ...]:
    """Without weights it only adds. With them, the bias counts only beside a residual."""
    only_adds = norm_weight is None and norm_bias is None
    total = x if residual is None else x + (residual if residual_alpha == 1 else residual * residual_alpha)
    if only_adds or residual is not None:
        total = plus(onnx, total, _as_rows(onnx, bias, x, begin_norm_axis))
    if only_adds:
        return total, total
    y = layer_normalized(onnx, total, norm_weight, norm_bias, begin_norm_axis, epsilon)
    y = quantized(onnx, y, quant_scale, quant_round_type, quant_max_bound, quant_min_bound)
    return y, total, *_mean_and_inverse_deviation(onnx, total, begin_norm_axis, epsilon, 2)


@lowers("fast_ln")
def layer_norm(onnx: Builder, x: Value, scale: Value, bias: Value, *, epsilon: float) -> tuple[Value, ...]:
    """The result has the type of the scale."""
    y = onnx.cast(normalized(onnx, x, scale, bias, epsilon), scale.dtype)
    return y, *_mean_and_inverse_deviation(onnx, x, -1, epsilon, 1)


@lowers("skip_layernorm")
def skip_layer_norm(
    onnx: Builder, x: Value, y: Value, scale: Value, bias: Value, *, epsilon: float, begin_norm_axis: int
) -> Value:
    return layer_normalized(onnx, x + y, scale, bias, begin_norm_axis, epsilon)


@lowers("fused_bias_dropout_residual_layer_norm", ignores=["dropout_seed"])
def bias_dropout_residual_layer_norm(
    onnx: Builder,
    x: Value,
    residual: Value,
    bias: Value | None,
    ln_scale: Value | None,
    ln_bias: Value | None,
    *,
    dropout_rate: float,
    is_test: bool,
    dropout_fix_seed: bool,
    dropout_implementation: str,
    ln_epsilon: float,
) -> tuple[Value, Value]:
    x = plus(onnx, x, bias)
    total = residual + dropped(
        onnx, x, dropout_rate, dropout_implementation, is_test=is_test, is_seeded=dropout_fix_seed
    )
    return normalized(onnx, total, ln_scale, ln_bias, ln_epsilon), total
