"""Folds `x * scale + shift`, with constants for each channel, into the layer before or after it.

That changes the order of operations, so it is done only in float32 and float64, with constants of moderate size.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from p2o.dialects.core.dtypes import FLOAT32, Array
from p2o.dialects.onnx import ConstantOp
from p2o.dialects.weights.evaluation import load
from p2o.passes.builder import Builder, Node, Value
from p2o.passes.rewriting.rewriter import set_operands
from p2o.passes.rewriting.rule_set import (
    RuleSet,
    either_order,
    follows_convolution,
    may_reassociate,
    only_reader_of,
    only_use_of,
    user_names,
)

RULES = RuleSet()

_AFFINE_OPS = ("Add", "BatchNormalization", "Div", "Mul", "Sub")
_LAYERS = ("Conv", "ConvTranspose", "Gemm", "MatMul")
_WINDOWED = {"AveragePool", "Conv", "GlobalAveragePool", "MaxPool"}
_LARGEST_CONSTANT = 2**20
"""A larger scale could make a weight overflow, and adding a larger shift is a way to round."""
_SMALLEST_DIVISOR = 1e-6
_LARGEST_INPUT_SHIFT = 16
_LARGEST_SHIFT_RESPONSE = 64
_LARGEST_SHIFTED_WEIGHT = 1 << 22
"""In items. To move a shift through a weight, the weight is read into memory."""
_MOST_OPS_TO_LINEAR = 8


class Affine(NamedTuple):
    """`x * scale + shift`, with float64 vectors that have an item for each channel, or None for no change."""

    x: Value
    scale: Array | None = None
    shift: Array | None = None


def _per_channel(constant: Value, like: Value, axis: int) -> Array | None:
    """The constant as a vector along `axis`, if that is all that it varies along."""
    array, channels = constant.const, like.shape[axis]
    if array is None or not isinstance(channels, int) or not channels or array.ndim > like.rank:
        return None
    shape = (1,) * (like.rank - array.ndim) + array.shape
    if array.size != shape[axis] or array.size not in (1, channels):
        return None
    return array.reshape(-1).astype(np.float64).repeat(channels // array.size)


def _operand(node: Node) -> Value | None:
    """The one operand that is not a constant."""
    variables = [value for value in node.operands if value.tensor is None]
    return variables[0] if len(variables) == 1 and may_reassociate(variables[0]) else None


def read_affine(node: Node | None, axis: int) -> Affine | None:
    if node is None or node.name not in _AFFINE_OPS or (x := _operand(node)) is None or x.rank < 2:
        return None
    with np.errstate(all="ignore"):
        affine = _read_batch_norm(node, x, axis) if node.name == "BatchNormalization" else _read_binary(node, x, axis)
    is_moderate = affine and all(part is None or np.abs(part).max() <= _LARGEST_CONSTANT for part in affine[1:])
    return affine if is_moderate else None


def _read_batch_norm(node: Node, x: Value, axis: int) -> Affine | None:
    parts = [value.const.astype(np.float64) for value in node.operands[1:] if value.const is not None]
    if len(parts) < 4 or x.axis(axis) != 1 or node.attrs["training_mode"]:
        return None
    gain, bias, mean, variance = parts
    scale = gain / np.sqrt(variance + node.attrs["epsilon"])
    return Affine(x, scale, bias - mean * scale)


def _read_binary(node: Node, x: Value, axis: int) -> Affine | None:
    comes_first = x is node[0]
    vector = _per_channel(node[1 if comes_first else 0], x, axis)
    if vector is None:
        return None
    match node.name:
        case "Add":
            return Affine(x, shift=vector)
        case "Sub":
            return Affine(x, shift=-vector) if comes_first else Affine(x, -np.ones_like(vector), vector)
        case "Mul":
            return Affine(x, vector)
    return Affine(x, 1 / vector) if comes_first else None


def _channel_axis(layer: Node) -> int:
    return -1 if layer.name in ("Gemm", "MatMul") else 1


def _is_plain(layer: Node) -> bool:
    if layer.name == "Gemm":
        return (layer.attrs["alpha"], layer.attrs["beta"], layer.attrs["transA"]) == (1, 1, 0)
    return layer.name != "MatMul" or layer[1].rank == 2


def _scaled_weight(onnx: Builder, layer: Node, scale: Array, *, of_input: bool) -> Value | None:
    """The weight with each input or output channel scaled, if that can be a constant."""
    weight, shape = layer[1], layer[1].static_shape
    if weight.tensor is None or shape is None:
        return None
    # A weight's first axis runs over all channels of one side; its second over one group's channels of the other.
    input_comes_first = layer.name != "Conv" and not layer.attrs.get("transB")
    if of_input == input_comes_first:
        factors = scale.reshape(-1, 1)
    else:
        groups = layer.attrs.get("group", 1)
        factors = scale.reshape(groups, -1).repeat(shape[0] // groups if groups > 1 else 1, axis=0)
    if (scale == scale[0]).all():
        factors = factors[:1, :1]
    scaled = weight * onnx.constant(factors.reshape(*factors.shape, *[1] * (len(shape) - 2)), weight.dtype)
    return None if scaled.tensor is None else scaled


def _bias(layer: Node) -> Array | None:
    """Zeros if the layer has none, and None if it has one that can't be changed."""
    if layer.optional(2) is not None:
        if layer.name == "Gemm":
            return _per_channel(layer[2], layer.output, -1)
        return None if layer[2].const is None else layer[2].const.astype(np.float64)
    channels = layer.output.shape[_channel_axis(layer)]
    return np.zeros(channels) if isinstance(channels, int) else None


@RULES.on(*_AFFINE_OPS)
def fold_into_producer(onnx: Builder, node: Node) -> Value | None:
    """Conv(x, w, b) * scale + shift -> Conv(x, w * scale, b * scale + shift), and likewise for the other layers

    Nothing else may use the layer's result. No digits are lost, since the layer had rounded its sum already.
    """
    x = _operand(node)
    layer = None if x is None else only_reader_of(x, *_LAYERS)
    if layer is None or not _is_plain(layer) or not (affine := read_affine(node, _channel_axis(layer))):
        return None
    bias, weight = _bias(layer), layer.optional(1)
    if bias is None or (layer.name == "MatMul" and affine.shift is not None):
        return None
    if affine.scale is not None:
        bias, weight = bias * affine.scale, _scaled_weight(onnx, layer, affine.scale, of_input=False)
    if weight is None:
        return None
    if affine.shift is not None or layer.optional(2) is not None:
        bias = bias if affine.shift is None else bias + affine.shift
        set_operands(layer, layer[0], weight, onnx.constant(bias, weight.dtype))
    else:
        set_operands(layer, layer[0], weight)
    return layer.output


@RULES.on("Add", "Div", "Mul", "Sub")
def fold_into_linear(onnx: Builder, node: Node) -> Value | None:
    """(x @ w + b) * scale + shift -> x @ (w * scale) + (b * scale + shift)

    A MatMul of a higher rank can't be a Gemm, so it has its bias in an Add of its own.
    """
    x = _operand(node)
    addition = None if x is None else only_use_of(x, "Add")
    if not (first := read_affine(addition, -1)) or not (layer := only_use_of(first.x, "MatMul")):
        return None
    if not _is_plain(layer) or not (second := read_affine(node, -1)) or first.shift is None:
        return None
    bias = first.shift
    if second.scale is not None:
        if (weight := _scaled_weight(onnx, layer, second.scale, of_input=False)) is None:
            return None
        set_operands(layer, layer[0], weight)
        bias = bias * second.scale
    return first.x + onnx.constant(bias if second.shift is None else bias + second.shift, first.x.dtype)


def _linear_behind(value: Value) -> list[tuple[Node, Value, Value]]:
    """The product with a weight, and the addition of its bias, that `value` is proportional to.

    Each comes with its variable operand and its constant one.
    """
    for _ in range(_MOST_OPS_TO_LINEAR):
        biases = []
        if addition := only_reader_of(value, "Add"):
            biases = [(addition, x, bias) for x, bias in either_order(addition) if bias.tensor is not None]
        product = only_reader_of(biases[0][1] if biases else value, "MatMul")
        if product and product[1].tensor is not None:
            return [(product, product[0], product[1]), *biases]
        if not (through := only_reader_of(value, "MatMul", "Reshape", "Squeeze", "Transpose", "Unsqueeze")):
            break
        value = through[0]
    return []


@RULES.on("Div", "Mul")
def fold_into_distant_linear(onnx: Builder, node: Node) -> Value | None:
    """f(x @ w + b) * number -> f(x @ (w * number) + b * number), where `f` only moves items or multiplies matrices

    Attention scales its queries or its scores some reshapes after their layer. Nothing else may use what is between.
    """
    x, number = node[0], node[1].item
    if number is None or not _SMALLEST_DIVISOR < abs(number) < _LARGEST_CONSTANT:
        return None
    layers = _linear_behind(x) if node[1].rank <= x.rank and may_reassociate(x) else []
    weights = [onnx.emit(node.name, weight, number)[0] for *_, weight in layers]
    if not layers or any(weight.tensor is None for weight in weights):
        return None
    for (layer, operand, _), weight in zip(layers, weights):
        set_operands(layer, operand, weight)
    return x


def _sees_padding(layer: Node) -> bool:
    if layer.name == "Conv":
        has_window = any(size != 1 for size in layer[1].shape[2:])
        return any(layer.attrs.get("pads", ())) or (layer.attrs["auto_pad"].startswith("SAME") and has_window)
    return layer.name != "Gemm"  # ConvTranspose pads between its inputs, and MatMul has no bias to take a shift.


def _affine_before(layer: Node) -> Affine | None:
    """What makes a layer's operand, if only layers use that, so that each can take it in."""
    x = layer[0]
    if not x.made_by(*_AFFINE_OPS) or layer[1].tensor is None or not _is_plain(layer):
        return None
    return read_affine(x.producer, _channel_axis(layer)) if user_names(x) <= {*_LAYERS, "Shape"} else None


def _on_scaled_input(onnx: Builder, layer: Node, x: Value, scale: Array | None, bias: Value | None) -> Value | None:
    weight = layer[1] if scale is None else _scaled_weight(onnx, layer, scale, of_input=True)
    return None if weight is None else onnx.emit(layer.name, x, weight, bias, **layer.attrs)[0]


@RULES.on(*_LAYERS)
def fold_input_scale(onnx: Builder, layer: Node) -> Value | None:
    """Conv(x * scale, w) -> Conv(x, w * scale), and likewise for the other layers. Zeros of padding stay zeros."""
    affine = _affine_before(layer)
    if not affine or affine.shift is not None:
        return None
    return _on_scaled_input(onnx, layer, affine.x, affine.scale, layer.optional(2))


@RULES.on(*_LAYERS)
def fold_scale_before_shift(onnx: Builder, layer: Node) -> Value | None:
    """Conv(x * scale + shift, w, pads) -> Conv(x + shift / scale, w * scale, pads), unless the scale is nearly 0

    Zeros of padding would stand for another value without the shift, so only the scale can go.
    """
    if not _sees_padding(layer) or not (outer := _affine_before(layer)):
        return None
    inner = read_affine(only_use_of(outer.x, "Mul", "Div"), _channel_axis(layer))
    if outer.scale is not None or outer.shift is None or not inner or inner.scale is None:
        return None
    if np.abs(inner.scale).min() < _SMALLEST_DIVISOR:
        return None
    shifted = inner.x + _along_channels(onnx, outer.shift / inner.scale, inner.x, _channel_axis(layer))
    return _on_scaled_input(onnx, layer, shifted, inner.scale, layer.optional(2))


@RULES.on("Conv", "Gemm")
def fold_input_shift(onnx: Builder, layer: Node) -> Value | None:
    """Conv(x * scale + shift, w, b) -> Conv(x, w * scale, b + w @ shift), without padding, and likewise for Gemm

    If x is close to `-shift`, as in `(x - 250) / 0.1`, the new layer takes a small difference of two large sums. Its
    error is then that of a sum of size `|w| @ |shift|`, so that must be small, as must the shift.
    """
    affine = None if _sees_padding(layer) else _affine_before(layer)
    if not affine or affine.shift is None or np.abs(affine.shift).max() > _LARGEST_INPUT_SHIFT:
        return None
    if layer[1].size > _LARGEST_SHIFTED_WEIGHT or (bias := _bias(layer)) is None:
        return None
    # A convolution's result already carries an error of the size that this adds. An input may be exact.
    if not follows_convolution(affine.x) and _is_scaled_next(layer.output):
        return None
    terms = _weighted(layer, affine.shift)
    if not np.abs(terms).sum(1).max() <= _LARGEST_SHIFT_RESPONSE:
        return None
    shifted_bias = onnx.constant(bias + terms.sum(1, np.float64), affine.x.dtype)
    return _on_scaled_input(onnx, layer, affine.x, affine.scale, shifted_bias)


def _is_scaled_next(value: Value) -> bool:
    """Whether a bias, scale or batch norm follows. It must fold first, or it could magnify the error afterwards."""
    user = value.ssa.get_user_of_unique_use() if value.ssa else None
    if user is None or user.name.removeprefix("onnx.") not in _AFFINE_OPS:
        return False
    return all(operand is value.ssa or isinstance(operand.owner, ConstantOp) for operand in user.operands)


def _weighted(layer: Node, vector: Array) -> Array:
    """For each output channel, the terms that a Conv or Gemm adds up if each pixel of its input is `vector`."""
    assert layer[1].tensor is not None
    weight, groups = load(layer[1].tensor), layer.attrs.get("group", 1)
    if layer.name == "Gemm" and not layer.attrs["transB"]:
        weight = weight.T
    outputs, inputs = weight.shape[:2]
    by_group = weight.reshape(groups, outputs // groups, inputs, -1)
    terms: Array = by_group * vector.astype(weight.dtype).reshape(groups, 1, inputs, 1)
    return terms.reshape(outputs, -1)


def _along_channels(onnx: Builder, vector: Array, like: Value, axis: int) -> Value:
    if (vector == vector[0]).all():
        return onnx.constant(vector[0], like.dtype)
    return onnx.constant(vector.reshape(-1, *[1] * (like.rank - 1 - like.axis(axis))), like.dtype)


@RULES.on("Add", "Sub", when="blocked_layout")
def shift_between_convolutions(onnx: Builder, node: Node) -> Value | None:
    """x * scale + shift -> BatchNormalization(x), on an image between a convolution and a window

    A batch norm does both in one pass, and runtimes keep it in the convolutions' blocked memory layout.
    """
    y = node.output
    if y.dtype is not FLOAT32 or y.rank != 4 or y.shape[2:] == (1, 1) or not (affine := read_affine(node, 1)):
        return None
    if not user_names(y) & _WINDOWED or not follows_convolution(affine.x) or affine.scale is not None:
        return None
    inner = read_affine(only_use_of(affine.x, "Div", "Mul"), 1)
    x, ones = (inner or affine).x, np.ones(y.shape[1:2])
    # With the default epsilon, this variance divides by one.
    vectors = inner.scale if inner else ones, affine.shift, ones * 0, ones - 1e-5
    return onnx.BatchNormalization(x, *(onnx.constant(vector, FLOAT32) for vector in vectors))
