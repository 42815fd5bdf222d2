"""Normalisation by the statistics of groups, and by the root mean square."""

from __future__ import annotations

from p2o.dialects.core.dtypes import BY_CODE
from p2o.passes.builder import Builder, Value
from p2o.passes.formulas.statistics import at_least_float32, normalize_groups, root_mean_square
from p2o.passes.legalize.registry import decomposes


@decomposes("GroupNormalization")
def group_normalization(
    onnx: Builder, x: Value, scale: Value, bias: Value, *, epsilon: float, num_groups: int, stash_type: int
) -> Value:
    return onnx.cast(normalize_groups(onnx, at_least_float32(onnx, x), scale, bias, num_groups, epsilon), x.dtype)


@decomposes("RMSNormalization")
def rms_normalization(onnx: Builder, x: Value, scale: Value, *, axis: int, epsilon: float, stash_type: int) -> Value:
    y = onnx.cast(x, BY_CODE[stash_type])
    return onnx.cast(y / root_mean_square(onnx, y, axis, epsilon), scale.dtype) * scale
