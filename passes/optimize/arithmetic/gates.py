"""Folds a squeeze-and-excitation gate, and the layer that widens its input, into the convolution after them."""

from __future__ import annotations

from p2o.passes.builder import Builder, Node, Value
from p2o.passes.builder.control_flow import Trip
from p2o.passes.optimize.arithmetic import trades
from p2o.passes.optimize.arithmetic._convolutions import Convolution, read_convolution
from p2o.passes.optimize.arithmetic.upsampling import convolve_upsampled, read_upsampling
from p2o.passes.rewriting.rule_set import RuleSet, either_order, only_reader_of, only_use_of

RULES = RuleSet()

_LEAST_WIDENING = 4
"""A convolution with computed weights is slower than one with constant weights, so it must be far smaller."""


def _gated_widening(value: Value) -> tuple[Convolution, Value] | None:
    """The layer and the gate, if `value` is `Conv1x1(x) * gate` with no bias, and a gate for each image and channel."""
    product = only_use_of(value, "Mul")
    for wide, gate in either_order(product) if product else ():
        layer = read_convolution(wide.made_by("Conv"))
        if layer is None or not layer.is_centred(1) or layer.bias is not None:
            continue
        if layer.outputs >= _LEAST_WIDENING * layer.inputs and gate.dims == (*wide.shape[:2], 1, 1):
            return layer, gate
    return None


def _convolve_each(onnx: Builder, x: Value, weights: Value) -> Value:
    """A centred 3x3 convolution with other weights for each image."""
    if x.shape[0] == 1:
        return onnx.Conv(x, onnx.squeeze(weights, 0), pads=[1] * 4)

    def convolve(index: Value) -> Trip:
        image = onnx.Gather(x, onnx.unsqueeze(index, 0))
        return Trip([], scanned=[onnx.Conv(image, onnx.Gather(weights, index), pads=[1] * 4)])

    [stacked] = onnx.loop(convolve, [], trips=x.shape[0])
    # With no trips the result has no sizes of its own, so they are all given.
    shape = [x.shape[0], weights.shape[1], *x.shape[2:]]
    return onnx.Reshape(stacked, onnx.vector(shape), allowzero=1)


def _gated_weights(onnx: Builder, layer: Convolution, widening: Convolution, gate: Value) -> Value:
    """The weight from channel j to k, for image n, is the sum over c of W[k, c] * gate[n, c] * A[c, j]."""
    batch, wide, narrow = gate.shape[0], widening.outputs, widening.inputs
    columns = onnx.transpose(onnx.reshape(widening.weight, [wide, narrow]), [1, 0])
    gated = onnx.reshape(gate, [batch, 1, 1, wide]) * columns
    weights = gated @ onnx.reshape(layer.weight, [layer.outputs, wide, 9])
    return onnx.reshape(weights, [batch, layer.outputs, narrow, 3, 3])


@RULES.on(
    "Conv",
    when=("matrix_products", "split_convolutions"),
    writes=["ConvTranspose", "Loop"],
    level=2,
    unless_narrowed=True,
    late=True,
)
def fold_gate(onnx: Builder, node: Node) -> Value | None:
    """Conv3x3(Conv1x1(x) * gate + Resize(y)) -> Conv3x3(x, weights for each image) + spread(Conv(y))

    This is a level of a feature pyramid. The 1x1 layer widens x, and has no bias, which the padding would cut off.
    """
    addition = only_use_of(node[0], "Add")
    layer = read_convolution(node) if addition else None
    if not addition or layer is None or not layer.is_centred(3):
        return None
    for lateral, upsampled in either_order(addition):
        coarse, factor = read_upsampling(upsampled)
        if factor == 1 or upsampled.shape[1] != layer.inputs or not (gated := _gated_widening(lateral)):
            continue
        widening, gate = gated
        x = widening.x
        if x.shape[2:] != upsampled.shape[2:]:  # The Add would broadcast a map that is one pixel high or wide.
            x = onnx.Expand(x, onnx.Shape(coarse, start=2) * factor)
        result = _convolve_each(onnx, x, _gated_weights(onnx, layer, widening, gate))
        result += convolve_upsampled(onnx, coarse, factor, layer.weight, layer.bias)
        trades.record(node, "gate")
        return result
    return None


@RULES.on("GlobalAveragePool", late=True)
def pool_before_convolving(onnx: Builder, node: Node) -> Value | None:
    """GlobalAveragePool(Conv1x1(x)) -> Conv1x1(GlobalAveragePool(x)), if nothing else reads the convolution"""
    layer = read_convolution(only_reader_of(node[0], "Conv"))
    if layer is None or not layer.is_centred(1):
        return None
    return onnx.Conv(onnx.GlobalAveragePool(layer.x), layer.weight, layer.bias)
