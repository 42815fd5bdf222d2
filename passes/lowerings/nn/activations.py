"""Activation functions."""

from __future__ import annotations

import math

from p2o.dialects.core.attributes import to_python
from p2o.passes.builder import Builder, Value
from p2o.passes.conversion.registry import lowers
from p2o.passes.formulas.axes import positions, resized

# Above this, softplus differs from its argument by less than float32 can show.
_SOFTPLUS_IS_LINEAR = 15
# Paddle's CPU kernels raise every logit to at most this far below the largest.
_LOWEST_LOGIT = -64


@lowers("relu")
def relu(onnx: Builder, x: Value) -> Value:
    return onnx.Relu(x)


@lowers("relu6")
def relu6(onnx: Builder, x: Value) -> Value:
    return onnx.Clip(x, 0, 6)


@lowers("hardtanh")
def hardtanh(onnx: Builder, x: Value, *, t_min: float, t_max: float) -> Value:
    return onnx.Clip(x, t_min, t_max)


@lowers("leaky_relu")
def leaky_relu(onnx: Builder, x: Value, *, negative_slope: float) -> Value:
    if x.dtype.bits > 32:  # ONNX's attributes are float32.
        return onnx.Where(x < 0, x * negative_slope, x)
    return onnx.LeakyRelu(x, alpha=negative_slope)


@lowers("prelu")
def prelu(onnx: Builder, x: Value, alpha: Value, *, data_format: str, mode: str) -> Value:
    if mode == "element":
        return onnx.PRelu(x, onnx.reshape(alpha, x.shape[1:]))
    if mode == "all":
        return onnx.PRelu(x, onnx.reshape(alpha, [1] * min(x.rank, 1)))
    trailing = x.rank - 2 if data_format.startswith("NC") else 0
    return onnx.PRelu(x, onnx.reshape(alpha, [-1, *[1] * trailing]))


@lowers("rrelu")
def rrelu(onnx: Builder, x: Value, *, lower: float, upper: float, is_test: bool) -> Value:
    if is_test:
        return leaky_relu(onnx, x, negative_slope=(lower + upper) / 2)
    return onnx.Where(x < 0, x * onnx.RandomUniformLike(x, low=lower, high=upper), x)


@lowers("thresholded_relu")
def thresholded_relu(onnx: Builder, x: Value, *, threshold: float, value: float) -> Value:
    """A product, as in Paddle. ONNX's ThresholdedRelu would turn NaN into 0."""
    kept = x * onnx.cast(x > threshold, x.dtype)
    return kept + onnx.cast(x <= threshold, x.dtype) * value if value else kept


@lowers("elu")
def elu(onnx: Builder, x: Value, *, alpha: float) -> Value:
    return onnx.Elu(x, alpha=alpha)


@lowers("celu")
def celu(onnx: Builder, x: Value, *, alpha: float) -> Value:
    return onnx.Celu(x, alpha=alpha)


@lowers("selu")
def selu(onnx: Builder, x: Value, *, scale: float, alpha: float) -> Value:
    return onnx.Selu(x, alpha=alpha, gamma=scale)


@lowers("gelu")
def gelu(onnx: Builder, x: Value, *, approximate: bool) -> Value:
    return onnx.Gelu(x, approximate="tanh" if approximate else "none")


@lowers("hardsigmoid")
def hardsigmoid(onnx: Builder, x: Value, *, slope: float, offset: float) -> Value:
    return onnx.HardSigmoid(x, alpha=slope, beta=offset)


@lowers("hardswish")
def hardswish(onnx: Builder, x: Value) -> Value:
    return onnx.HardSwish(x)


@lowers("silu", "swish")
def silu(onnx: Builder, x: Value) -> Value:
    return x * onnx.Sigmoid(x)


@lowers("swiglu")
def swiglu(onnx: Builder, x: Value, y: Value | None) -> Value:
    if y is None:
        x, y = onnx.split(x, -1, [x.shape[-1] // 2] * 2)
    return silu(onnx, x) * y


@lowers("softplus")
def softplus(onnx: Builder, x: Value, *, beta: float, threshold: float) -> Value:
    scaled = x if beta == 1 else x * beta
    smooth = onnx.Softplus(scaled) if beta == 1 else onnx.Softplus(scaled) / beta
    if threshold >= _SOFTPLUS_IS_LINEAR and x.dtype.bits <= 32:
        return smooth
    return onnx.Where(scaled > threshold, x, smooth)


@lowers("mish", ignores=["lambda"])
def mish(onnx: Builder, x: Value) -> Value:
    threshold = to_python(onnx.source.properties["lambda"])  # No Python parameter can have this name.
    return x * onnx.Tanh(softplus(onnx, x, beta=1, threshold=threshold))


@lowers("logsigmoid")
def logsigmoid(onnx: Builder, x: Value) -> Value:
    return -onnx.Softplus(-x)


@lowers("stanh")
def stanh(onnx: Builder, x: Value, *, scale_a: float, scale_b: float) -> Value:
    return onnx.Tanh(x * scale_a) * scale_b


@lowers("tanh_shrink")
def tanh_shrink(onnx: Builder, x: Value) -> Value:
    return x - onnx.Tanh(x)


@lowers("hardshrink")
def hardshrink(onnx: Builder, x: Value, *, threshold: float, keeps_threshold: bool = True) -> Value:
    return x * onnx.cast(onnx.Abs(x) >= threshold if keeps_threshold else onnx.Abs(x) > threshold, x.dtype)


@lowers("softshrink")
def softshrink(onnx: Builder, x: Value, *, threshold: float) -> Value:
    return x - onnx.Clip(x, -threshold, threshold)


@lowers("maxout")
def maxout(onnx: Builder, x: Value, *, groups: int, axis: int) -> Value:
    grouped = onnx.reshape(x, resized(x, axis, x.shape[axis] // groups, groups))
    return onnx.ReduceMax(grouped, [x.axis(axis) + 1], keepdims=False)


@lowers("softmax")
def softmax(onnx: Builder, x: Value, *, axis: int) -> Value:
    return onnx.constant(1, x.dtype) if x.dims == () else onnx.Softmax(x, axis=axis)


@lowers("log_softmax")
def log_softmax(onnx: Builder, x: Value, *, axis: int) -> Value:
    if x.dims == ():
        return onnx.constant(0, x.dtype)
    return onnx.LogSoftmax(onnx.Max(x - onnx.ReduceMax(x, [axis]), _LOWEST_LOGIT), axis=axis)


@lowers("fused_softmax_mask")
def masked_softmax(onnx: Builder, x: Value, mask: Value) -> Value:
    return onnx.Softmax(x + onnx.cast(mask, x.dtype), axis=-1)


@lowers("fused_softmax_mask_upper_triangle")
def causal_softmax(onnx: Builder, x: Value) -> Value:
    return onnx.Softmax(onnx.Where(positions(onnx, x, -1) > positions(onnx, x, -2), -math.inf, x), axis=-1)
