"""The statistics that normalisation layers divide by."""

from __future__ import annotations

from collections.abc import Iterable

from p2o.dialects.core.dtypes import FLOAT32, FLOAT64
from p2o.dialects.onnx.inference.sizes import product
from p2o.passes.builder import Builder, Value
from p2o.passes.formulas.axes import scale_and_shift
from p2o.support.diagnostics import Refusal


def at_least_float32(onnx: Builder, x: Value) -> Value:
    return x if x.dtype is FLOAT64 else onnx.cast(x, FLOAT32)


def moments(onnx: Builder, x: Value, axes: Iterable[int], keepdims: bool = False) -> tuple[Value, Value]:
    """The mean and the biased variance, in float32 or float64."""
    x, axes = at_least_float32(onnx, x), list(axes)
    mean = onnx.ReduceMean(x, axes, keepdims=1)
    centred = x - mean
    return mean if keepdims else onnx.squeeze(mean, *axes), onnx.ReduceMean(centred * centred, axes, keepdims=keepdims)


def root_mean_square(onnx: Builder, x: Value, axis: int, epsilon: float) -> Value:
    """Over `axis` and all after it. ONNX Runtime fuses this spelling."""
    squares = onnx.Pow(x, onnx.scalar(2, x.dtype))
    return onnx.Sqrt(onnx.ReduceMean(squares, list(range(x.axis(axis) - x.rank, 0)), keepdims=1) + epsilon)


def in_groups(onnx: Builder, x: Value, groups: int) -> Value:
    """A row for each group of channels in each image."""
    if groups < 1 or (isinstance(x.shape[1], int) and x.shape[1] % groups):
        raise Refusal(f"has {groups} groups, which don't divide its channels")
    return onnx.reshape(x, [x.shape[0], groups, x.shape[1] // groups * product(x.shape[2:])])


def normalize_groups(
    onnx: Builder, x: Value, scale: Value | None, bias: Value | None, groups: int, epsilon: float
) -> Value:
    y = in_groups(onnx, x, groups)
    if x.dtype is FLOAT64:  # An attribute would round epsilon to float32.
        mean, variance = moments(onnx, y, [2], keepdims=True)
        y = (y - mean) / onnx.Sqrt(variance + epsilon)
    else:
        y = onnx.InstanceNormalization(y, [1] * groups, [0] * groups, epsilon=epsilon)
    return scale_and_shift(onnx, onnx.reshape(y, x.shape), 1, scale, bias)
