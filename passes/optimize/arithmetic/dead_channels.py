"""Removes the channels that training has switched off, by a bound that needs no samples."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from p2o.dialects.core.dtypes import FLOAT32, Array
from p2o.dialects.weights.evaluation import load
from p2o.passes.builder import Builder, Node, Value
from p2o.passes.optimize.arithmetic import trades
from p2o.passes.optimize.arithmetic._convolutions import CHANNEL_BLOCK, Convolution, read_convolution
from p2o.passes.rewriting.rule_set import RuleSet, only_use_of

RULES = RuleSet()

_NEGLIGIBLE = 1e-7
"""About one rounding of a float32."""
_LARGEST_WEIGHT = 1 << 20
_LONGEST_CHAIN = 6


class _Bound(NamedTuple):
    """For each channel: |value - rest| <= gain * max|x| + edge, where x is the input of the first layer."""

    rest: Array
    gain: Array
    edge: Array
    """What zero padding changes near the border."""


def _read(value: Value | None) -> Array:
    return np.zeros(1) if value is None or value.tensor is None else load(value.tensor).astype(np.float64)


def _is_channelwise(node: Node) -> bool:
    if node.name == "Conv":
        layer = read_convolution(node)
        return layer is not None and layer.group == layer.inputs == layer.outputs
    return all(value.tensor is not None for value in node.operands[1:]) and not node.attrs.get("training_mode")


def _chain(value: Value) -> tuple[Convolution, list[Node]] | None:
    """The dense convolution that `value` comes from, and the ops after it, none of which mixes channels."""
    steps: list[Node] = []
    while len(steps) <= _LONGEST_CHAIN and (
        node := only_use_of(value, "BatchNormalization", "Conv", "HardSwish", "Relu")
    ):
        if node.name == "Conv" and node.attrs["group"] == 1:
            layer = read_convolution(node)
            return (layer, steps[::-1]) if layer and layer.weight.size <= _LARGEST_WEIGHT else None
        if not _is_channelwise(node):
            return None
        steps.append(node)
        value = node[0]
    return None


def _after(step: Node, bound: _Bound) -> _Bound:
    rest, gain, edge = bound
    if step.name == "Relu":
        return _Bound(np.maximum(rest, 0), gain, edge)
    if step.name == "HardSwish":  # Its slope is at most 1.5.
        return _Bound(rest * np.clip(rest / 6 + 0.5, 0, 1), gain * 1.5, edge * 1.5)
    if step.name == "BatchNormalization":
        weight, bias, mean, variance = map(_read, step.operands[1:])
        scale = weight / np.sqrt(variance + step.attrs["epsilon"])
        return _Bound((rest - mean) * scale + bias, gain * abs(scale), edge * abs(scale))
    filters = _read(step[1]).reshape(len(rest), -1)
    norms = abs(filters).sum(1)
    return _Bound(rest * filters.sum(1) + _read(step.optional(2)), gain * norms, (edge + abs(rest)) * norms)


def _bound(first: Convolution, steps: list[Node]) -> _Bound:
    gain = abs(_read(first.weight)).sum((1, 2, 3))
    bound = _Bound(np.zeros_like(gain) + _read(first.bias), gain, np.zeros_like(gain))
    for step in steps:
        bound = _after(step, bound)
    return bound


def _live_channels(bound: _Bound, columns: Array, bias: Array) -> list[int]:
    """Whole blocks of channels. One is dead if it is negligible in every result of the last layer."""
    reach = abs(columns) * (bound.gain + bound.edge)
    scales = np.maximum((abs(columns) * bound.gain).max(1), abs(bias + columns @ bound.rest))
    shares = (reach / np.maximum(scales, np.finfo(np.float64).tiny)[:, None]).max(0)
    if not np.isfinite(shares).all() or not np.isfinite(scales).all():
        return list(range(len(shares)))
    blocks = max(math.ceil((shares >= _NEGLIGIBLE).sum() / CHANNEL_BLOCK), 1)
    return sorted(np.argsort(-shares, kind="stable")[: blocks * CHANNEL_BLOCK].tolist())


def _narrowed(onnx: Builder, first: Convolution, steps: list[Node], live: list[int]) -> Value:
    def kept(values: list[Value | None]) -> list[Value | None]:
        return [None if value is None else onnx.Gather(value, live) for value in values]

    weight, bias = kept([first.weight, first.bias])
    y = onnx.Conv(first.x, weight, bias, strides=first.strides, dilations=first.dilations, pads=first.pads)
    for step in steps:
        attrs = step.attrs | {"group": len(live)} if step.name == "Conv" else step.attrs
        y = onnx.emit(step.name, y, *kept(list(step.inputs[1:])), **attrs)[0]
    return y


@RULES.on("Conv", level=2, late=True)
def remove_dead_channels(onnx: Builder, node: Node) -> Value | None:
    """Conv1x1(f(Conv(x))) -> the same with fewer channels in between, where f keeps the channels apart

    A removed channel's value at x = 0 joins the last bias. For any x, what is lost of a result is under
    1e-7 * max(1, max|x|) times that result's scale: the gain of its strongest channel, or its value at x = 0.
    """
    last = read_convolution(node)
    if last is None or not last.is_centred(1) or last.weight.size > _LARGEST_WEIGHT or not (chain := _chain(last.x)):
        return None
    columns, bias = _read(last.weight)[:, :, 0, 0], _read(last.bias)
    with np.errstate(all="ignore"):
        bound = _bound(*chain)
        live = _live_channels(bound, columns, bias)
    if len(live) == last.inputs:
        return None
    dead = np.setdiff1d(np.arange(last.inputs), live)
    bias = bias + columns[:, dead] @ bound.rest[dead]
    trades.record(node, "dead_channels", len(dead))
    weight = onnx.Gather(last.weight, live, axis=1)
    return onnx.Conv(_narrowed(onnx, *chain, live), weight, onnx.constant(bias, FLOAT32))
