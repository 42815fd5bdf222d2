"""Does the work of a layer that upsamples, or that follows an upsampling, at the low resolution.

Weights are [K, C, rows, columns] for a Conv and [C, K, rows, columns] for a ConvTranspose, from C to K channels.
"""

from __future__ import annotations

import functools
import itertools
import math

import numpy as np

from p2o.dialects.core.dtypes import FLOAT32
from p2o.dialects.onnx.inference.shapes import UNARY
from p2o.dialects.onnx.inference.sizes import as_atom
from p2o.passes.builder import Builder, Dim, Node, Value
from p2o.passes.optimize.arithmetic._convolutions import Convolution, read_convolution
from p2o.passes.rewriting.rule_set import RuleSet, only_use_of

RULES = RuleSet()

_ACTIVATIONS = (*sorted(UNARY - {"Cast"}), "Clip")
_MOST_SUBPIXEL_CHANNELS = 32
"""The second of two joined layers multiplies by zeros too, which pays only while it has few results."""
_FEWEST_CHANNELS = 16
"""With fewer upsampled channels, spreading the result takes longer than the multiplications that it saves."""
_LARGEST_FACTOR = 16
_MOST_ADDED_WEIGHTS = 1 << 14
"""What one rewrite may add to the file at -O1."""


def _tiling(node: Node | None) -> Convolution | None:
    """A ConvTranspose that turns each pixel into a square of its own."""
    layer = read_convolution(node)
    if layer is None or layer.group != 1 or any(layer.pads) or layer.dilations != (1, 1):
        return None
    size = layer.kernel[0]
    return layer if size > 1 and layer.kernel == layer.strides == (size, size) else None


def _repeated(onnx: Builder, bias: Value | None, times: int) -> Value | None:
    return None if bias is None else onnx.concat([bias] * times, 0)


@RULES.on("ConvTranspose", when="split_convolutions", late=True)
def join_transposed_convolutions(onnx: Builder, node: Node) -> Value | None:
    """ConvTranspose(f(ConvTranspose(x))) -> spread(Conv1x1(f(Conv1x1(x))))

    Each kernel must equal its stride, so that a pixel of the result depends on one pixel of x. The subpixels then
    travel as channels, and are spread out once.
    """
    activation = only_use_of(node[0], *_ACTIVATIONS)
    first = _tiling(only_use_of(activation[0] if activation else node[0], "ConvTranspose"))
    if first is None or (second := _tiling(node)) is None:
        return None
    s, t, middle = first.kernel[0], second.kernel[0], first.outputs
    results = (s * t) ** 2 * second.outputs
    if results > _MOST_SUBPIXEL_CHANNELS or results * s * s * middle > _MOST_ADDED_WEIGHTS:
        return None

    # The channels are (a, b, m): the row and column in the first layer's square, and its channel.
    widening = onnx.reshape(onnx.transpose(first.weight, [2, 3, 1, 0]), [s * s * middle, first.inputs, 1, 1])
    y = onnx.Conv(first.x, widening, _repeated(onnx, first.bias, s * s))
    if activation:
        y = onnx.emit(activation.name, y, *activation.inputs[1:], **activation.attrs)[0]

    # The result (k, a, p, b, q), with (p, q) in the second layer's square, reads only the channels (a, b, m).
    same_square = np.eye(s * s, dtype=np.float32).reshape(s, 1, s, 1, s * s, 1)
    taps = onnx.reshape(onnx.transpose(second.weight, [1, 2, 3, 0]), [second.outputs, 1, t, 1, t, 1, middle])
    narrowing = onnx.reshape(taps * same_square, [results, s * s * middle, 1, 1])
    bias = None if second.bias is None else onnx.Gather(second.bias, np.arange(results) // (s * t) ** 2)
    # DepthToSpace would do, but OpenCV 4 takes it only with fixed sizes.
    spreading = np.tile(np.eye((s * t) ** 2, dtype=np.float32).reshape(-1, 1, s * t, s * t), (second.outputs, 1, 1, 1))
    return onnx.ConvTranspose(onnx.Conv(y, narrowing, bias), spreading, group=second.outputs, strides=[s * t] * 2)


def read_upsampling(value: Value) -> tuple[Value, int]:
    """The image whose pixels `value` repeats in squares, and their side. Anything else is itself, with the side 1."""
    resize = value.made_by("Resize")
    if resize is None or resize[0].dims is None or resize[0].rank != 4 or "axes" in resize.attrs:
        return value, 1
    modes = [resize.attrs[name] for name in ("mode", "coordinate_transformation_mode", "nearest_mode")]
    if modes != ["nearest", "asymmetric", "floor"]:
        return value, 1
    x, scales = resize[0], resize.optional(2)
    for factor in range(2, _LARGEST_FACTOR + 1):
        if scales is not None and scales.size != 0:
            fits = scales.const is not None and scales.const.tolist() == [1, 1, factor, factor]
        else:
            fits = value.dims == (*x.shape[:2], x.shape[2] * factor, x.shape[3] * factor)
        if fits:
            return x, factor
    return value, 1


def _upsample(onnx: Builder, x: Value, factor: int) -> Value:
    if factor == 1:
        return x
    scales = onnx.constant([1, 1, factor, factor], FLOAT32)
    return onnx.Resize(
        x, None, scales, mode="nearest", coordinate_transformation_mode="asymmetric", nearest_mode="floor"
    )


def _by_phases(onnx: Builder, x: Value, weight: Value, bias: Value | None) -> Value:
    """A 3x3 window on a doubled image sees only 2x2 pixels of x, in one of four phases: 4 products in place of 9."""
    outputs, inputs = map(int, weight.shape[:2])
    # Along each axis, phase 0 has the taps (w0 + w1, w2), and phase 1 has (w0, w1 + w2).
    sums = np.array([[[1, 1, 0], [0, 0, 1]], [[1, 0, 0], [0, 1, 1]]], np.float32)
    mixing = np.einsum("pit,qju->pqtuij", sums, sums).reshape(4, 9, 4)
    phases = onnx.reshape(onnx.reshape(weight, [outputs, 1, inputs, 9]) @ mixing, [outputs * 4, inputs, 2, 2])
    interleaving = np.tile(np.eye(4, dtype=np.float32).reshape(4, 1, 2, 2), (outputs, 1, 1, 1))
    y = onnx.Conv(x, phases, pads=[1] * 4)
    return onnx.ConvTranspose(y, interleaving, bias, group=outputs, strides=[2, 2], pads=[1] * 4)


def _by_taps(onnx: Builder, x: Value, factor: int, weight: Value, bias: Value | None) -> Value:
    """Multiplies by each of the 9 taps once, and adds the product to the square of results that it reaches."""
    outputs, inputs = map(int, weight.shape[:2])
    taps = onnx.reshape(onnx.transpose(weight, [0, 2, 3, 1]), [outputs * 9, inputs, 1, 1])
    reach = np.array([np.pad(np.ones(factor, np.float32), (2 - tap, tap)) for tap in range(3)])
    squares = np.einsum("ti,uj->tuij", reach, reach).reshape(9, 1, factor + 2, factor + 2)
    spreading = np.tile(squares, (outputs, 1, 1, 1))
    return onnx.ConvTranspose(onnx.Conv(x, taps), spreading, bias, group=outputs, strides=[factor] * 2, pads=[1] * 4)


def convolve_upsampled(onnx: Builder, x: Value, factor: int, weight: Value, bias: Value | None) -> Value:
    """A centred 1x1 or 3x3 convolution of `x` upsampled by `factor`, without the upsampled image."""
    size = int(weight.shape[2])
    if size == 1 or factor == 1:
        return _upsample(onnx, onnx.Conv(x, weight, bias, pads=[size // 2] * 4), factor)
    return _by_phases(onnx, x, weight, bias) if factor == 2 else _by_taps(onnx, x, factor, weight, bias)


def _added_weights(layer: Convolution, factor: int, channels: int) -> int:
    if layer.kernel == (1, 1) or factor == 1:
        return 0
    return layer.outputs * (7 * channels + 16 if factor == 2 else 9 * (factor + 2) ** 2)


def _is_never_one(size: Dim) -> bool:
    if isinstance(size, int):
        return size != 1
    parts = atom.broadcast_of if (atom := as_atom(size)) else ()
    return math.gcd(*size.terms.values()) > 1 or any(map(_is_never_one, parts))


def _adds_like_concat(parts: list[Value]) -> bool:
    """Whether adding the parts' results fails where their Concat does. Add would broadcast a size of 1."""
    columns = ({part.shape[axis] for part in parts} for axis in (0, 2, 3))
    return all(len(sizes) == 1 or all(map(_is_never_one, sizes)) for sizes in columns)


def _is_worth_moving(layer: Convolution, channels: int) -> bool:
    """A 1x1 layer's result is upsampled in place of the part, so it must not be the wider of the two."""
    return channels >= _FEWEST_CHANNELS and (layer.kernel != (1, 1) or layer.outputs <= channels)


def _groups(layer: Convolution) -> dict[int, list[tuple[Value, range]]]:
    """The parts of the layer's input with their channels, by the factor at which each is best convolved."""
    stack = layer.x.made_by("Concat")
    parts = stack.operands if stack and layer.x.axis(stack.attrs["axis"]) == 1 else [layer.x]
    factors = [read_upsampling(part)[1] for part in parts]
    if max(factors) == 1 or not _adds_like_concat(parts):
        return {}
    ends = list(itertools.accumulate(int(part.shape[1]) for part in parts))
    groups: dict[int, list[tuple[Value, range]]] = {}
    for part, factor, start, end in zip(parts, factors, [0, *ends], ends):
        # Spreading the taps costs the same for any factor, so coarser parts join finer ones.
        shared = min((other for other in factors if other > 2 and factor % other == 0), default=factor)
        groups.setdefault(shared if _is_worth_moving(layer, end - start) else 1, []).append((part, range(start, end)))
    return groups


def _at_factor(onnx: Builder, part: Value, factor: int) -> Value:
    """The image that gives `part` when it is upsampled by `factor`."""
    x, own_factor = read_upsampling(part)
    return part if factor == 1 else _upsample(onnx, x, own_factor // factor)


def _split(onnx: Builder, node: Node, most_added_weights: float) -> Value | None:
    layer = read_convolution(node) if node[0].made_by("Concat", "Resize") else None
    if layer is None or not (layer.is_centred(1) or layer.is_centred(3)):
        return None
    groups = _groups(layer)
    channels = {factor: [channel for _, span in parts for channel in span] for factor, parts in groups.items()}
    added = sum(_added_weights(layer, factor, len(own)) for factor, own in channels.items())
    if set(groups) <= {1} or added > most_added_weights:
        return None
    terms: list[Value] = []
    for factor, parts in sorted(groups.items(), reverse=True):
        x = onnx.concat([_at_factor(onnx, part, factor) for part, _ in parts], 1)
        weight = onnx.Gather(layer.weight, channels[factor], axis=1)
        terms.append(convolve_upsampled(onnx, x, factor, weight, layer.bias if factor == min(groups) else None))
    return functools.reduce(onnx.Add, terms)


@RULES.on("Conv", when="split_convolutions", writes=["ConvTranspose"], late=True)
def convolve_before_upsampling(onnx: Builder, node: Node) -> Value | None:
    """Conv(Concat(Resize(a), b)) -> spread(Conv(a)) + Conv(b), and likewise Conv(Resize(a))

    The window is 1x1 or 3x3, and each Resize repeats pixels a whole number of times. An infinity reaches the same
    results as before, but may become NaN.
    """
    return _split(onnx, node, _MOST_ADDED_WEIGHTS)


@RULES.on("Conv", when="split_convolutions", writes=["ConvTranspose"], level=2, unless_narrowed=True, late=True)
def convolve_wide_layer_before_upsampling(onnx: Builder, node: Node) -> Value | None:
    """Conv(Concat(Resize(a), b)) -> spread(Conv(a)) + Conv(b), however many weights that adds"""
    return _split(onnx, node, float("inf"))
