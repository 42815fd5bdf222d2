"""Estimates the time of layers in float and in int8, from the sizes that they had on the samples.

The rates are in nanoseconds, from ONNX Runtime's profiles on one core with VNNI. Only their ratios matter. Timing each
choice instead would make the result depend on the machine that converts, and on what else it was doing.
"""

from __future__ import annotations

import math
from collections.abc import Mapping

from p2o.passes.precision.layers import Layer
from p2o.passes.precision.ranges import Mode

CONVERSION = 0.55
"""For each element that passes between float and int8, with the change of layout that goes with it."""
_MULTIPLY_ADD = 0.011
_INT8_MULTIPLY_ADD = 0.0022
_QUANTIZING = 0.15
_DEPTHWISE_SAVING = 0.2
_DEPTHWISE_TAP = 0.018
_FINDING_A_RANGE = 0.05
_CACHED_SUMS, _UNCACHED_SUMS = 1 << 17, 0.35
"""A static product writes its integer sums to a buffer first, which costs time once they outgrow the cache."""
_WEIGHT_SAVING = 0.03
"""For three bytes that need not be stored and read."""
_ELEMENTWISE_SAVING = {
    "Add": 0.12,
    "BatchNormalization": -0.07,
    "Concat": -0.1,
    "HardSwish": -0.26,
    "MaxPool": 0.2,
    "Mul": 0.1,
    "Resize": 0.5,
}
"""For each element of the first input."""
_CHANNEL_GATE = 0.13
_CHANNEL_NORM = 0.17

Sizes = Mapping[str, float]
"""By name, how many elements each activation has in an average sample."""


def float_time(layer: Layer, sizes: Sizes) -> float:
    """Of the arithmetic alone, which is most of a model's time."""
    return _multiply_adds(layer, sizes) * (_DEPTHWISE_TAP if _is_depthwise(layer) else _MULTIPLY_ADD)


def saving(layer: Layer, mode: Mode, sizes: Sizes) -> float:
    """The time that int8 saves in the layer itself, which may be negative."""
    if layer.weight is None:
        return _elementwise_saving(layer, mode) * sizes[layer.inputs[0].name]
    saved = _WEIGHT_SAVING * math.prod(layer.weight.tensor.shape)
    if layer.kind == "Table":
        return saved
    inputs, multiply_adds = sizes[layer.inputs[0].name], _multiply_adds(layer, sizes)
    outputs = multiply_adds / _fan_in(layer)
    if _is_depthwise(layer):
        return saved + _DEPTHWISE_SAVING * outputs
    saved += (_MULTIPLY_ADD - _INT8_MULTIPLY_ADD) * multiply_adds
    if layer.kind == "Product":  # It has no neighbours in int8.
        extra = _FINDING_A_RANGE * inputs if mode == "dynamic" else _UNCACHED_SUMS * max(outputs - _CACHED_SUMS, 0)
        return saved - _QUANTIZING * inputs - extra
    has_fast_kernel = layer.weight.inputs % 4 == 0 and layer.op.attrs()["group"] == 1
    return saved if has_fast_kernel else saved - CONVERSION * multiply_adds / layer.weight.outputs


def _elementwise_saving(layer: Layer, mode: Mode) -> float:
    """A batch norm after a HardSwish is free in int8, unless that has a range for each channel."""
    if layer.kind == "BatchNormalization" and getattr(layer.inputs[0].value.owner, "name", "") == "onnx.HardSwish":
        return _CHANNEL_NORM + _ELEMENTWISE_SAVING[layer.kind]
    saved = _ELEMENTWISE_SAVING.get(layer.kind, 0)
    if mode == "channels":
        has_norm = any(use.operation.name == "onnx.BatchNormalization" for use in layer.op.results[0].uses)
        saved -= _CHANNEL_GATE + (_CHANNEL_NORM if has_norm else 0)
    return saved


def _is_depthwise(layer: Layer) -> bool:
    return layer.kind == "Conv" and layer.weight is not None and layer.op.attrs()["group"] == layer.weight.outputs > 1


def _fan_in(layer: Layer) -> int:
    assert layer.weight is not None
    return math.prod(layer.weight.tensor.shape) // layer.weight.outputs


def _multiply_adds(layer: Layer, sizes: Sizes) -> float:
    if layer.weight is None or not layer.inputs:
        return 0
    attrs = layer.op.attrs()
    positions = sizes[layer.inputs[0].name] / (layer.weight.inputs * attrs.get("group", 1))
    return float(positions / math.prod(attrs.get("strides", ())) * math.prod(layer.weight.tensor.shape))
