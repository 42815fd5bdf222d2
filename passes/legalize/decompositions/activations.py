"""Activation functions."""

from __future__ import annotations

import math

from p2o.dialects.core.dtypes import FLOAT64
from p2o.passes.builder import Builder, Value
from p2o.passes.formulas.statistics import at_least_float32
from p2o.passes.legalize.registry import decomposes


@decomposes("Relu")
def relu(onnx: Builder, x: Value) -> Value:
    return onnx.Max(x, 0)


@decomposes("HardSigmoid")
def hard_sigmoid(onnx: Builder, x: Value, *, alpha: float, beta: float) -> Value:
    return onnx.Clip(x * alpha + beta, 0, 1)


@decomposes("HardSwish")
def hard_swish(onnx: Builder, x: Value) -> Value:
    if x.dtype is FLOAT64:  # An attribute would round 1/6 to float32.
        return x * onnx.Clip(x + 3, 0, 6) / 6
    return x * onnx.HardSigmoid(x, alpha=1 / 6, beta=0.5)


@decomposes("Gelu")
def gelu(onnx: Builder, x: Value, *, approximate: str) -> Value:
    # ONNX Runtime fuses these two spellings.
    if approximate == "tanh":
        return x * 0.5 * (onnx.Tanh((x + onnx.Pow(x, onnx.scalar(3, x.dtype)) * 0.044715) * math.sqrt(2 / math.pi)) + 1)
    return x * (onnx.Erf(x / math.sqrt(2)) + 1) * 0.5


@decomposes("Sigmoid")
def sigmoid(onnx: Builder, x: Value) -> Value:
    return 1 / (onnx.Exp(-x) + 1)


@decomposes("Swish")
def swish(onnx: Builder, x: Value, *, alpha: float) -> Value:
    return x * onnx.Sigmoid(x if alpha == 1 else x * alpha)


@decomposes("Softplus")
def softplus(onnx: Builder, x: Value) -> Value:
    return onnx.Relu(x) + onnx.Log1p(onnx.Exp(-onnx.Abs(x)))


@decomposes("Mish")
def mish(onnx: Builder, x: Value) -> Value:
    return x * onnx.Tanh(onnx.Softplus(x))


@decomposes("Softsign")
def softsign(onnx: Builder, x: Value) -> Value:
    return x / (onnx.Abs(x) + 1)


def _negative_part(onnx: Builder, x: Value) -> Value:
    return -onnx.Relu(-x)


@decomposes("PRelu")
def prelu(onnx: Builder, x: Value, slope: Value) -> Value:
    return onnx.Relu(x) - onnx.Relu(-x) * slope


@decomposes("LeakyRelu")
def leaky_relu(onnx: Builder, x: Value, *, alpha: float) -> Value:
    return onnx.Max(x, x * alpha) if 0 < alpha <= 1 else prelu(onnx, x, onnx.scalar(alpha, x.dtype))


@decomposes("Elu")
def elu(onnx: Builder, x: Value, *, alpha: float) -> Value:
    return onnx.Relu(x) + (onnx.Exp(_negative_part(onnx, x)) - 1) * alpha


@decomposes("Selu")
def selu(onnx: Builder, x: Value, *, alpha: float, gamma: float) -> Value:
    return onnx.Elu(x, alpha=alpha) * gamma


@decomposes("Celu")
def celu(onnx: Builder, x: Value, *, alpha: float) -> Value:
    return onnx.Relu(x) + (onnx.Exp(_negative_part(onnx, x) / alpha) - 1) * alpha


@decomposes("ThresholdedRelu")
def thresholded_relu(onnx: Builder, x: Value, *, alpha: float) -> Value:
    return onnx.Where(x > alpha, x, 0)


@decomposes("Shrink")
def shrink(onnx: Builder, x: Value, *, bias: float, lambd: float) -> Value:
    return onnx.Where(x < -lambd, x + bias, onnx.Where(x > lambd, x - bias, 0))


def _below_maximum(onnx: Builder, x: Value, axis: int) -> Value:
    x = at_least_float32(onnx, x)
    return x - onnx.ReduceMax(x, [axis])


@decomposes("Softmax")
def softmax(onnx: Builder, x: Value, *, axis: int) -> Value:
    powers = onnx.Exp(_below_maximum(onnx, x, axis))
    return onnx.cast(powers / onnx.ReduceSum(powers, [axis]), x.dtype)


@decomposes("LogSoftmax")
def log_softmax(onnx: Builder, x: Value, *, axis: int) -> Value:
    shifted = _below_maximum(onnx, x, axis)
    return onnx.cast(shifted - onnx.Log(onnx.ReduceSum(onnx.Exp(shifted), [axis])), x.dtype)
