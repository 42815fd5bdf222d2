"""Chooses the 256 values that each quantised activation can take."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from xdsl.ir import Operation

from p2o.dialects.core.dtypes import Array
from p2o.passes.precision.layers import Activation, Layer, clip_bounds, is_gate
from p2o.passes.precision.ranges import Channels, Mode

TOP = 255
SWISH_KNEE = 3.0
_IGNORED_BEYOND = {"onnx.Gelu": (-6.0, math.inf), "onnx.HardSwish": (-SWISH_KNEE, math.inf), "onnx.Sigmoid": (-16, 16)}
_SHARE_THEIR_INPUT_GRID = ("Clip", "MaxPool", "Relu", "Resize")

_MARGIN = 1.1
"""A channel's own range rests on few values, so other inputs will pass it."""
_LEAST_GAIN = 1 / 64
_EVEN_ENOUGH = 0.5
_STRENGTHS = {"Conv": 0.9, "Product": 0.6}
"""What equalising gives the activations it takes from the weights that mix their channels, so it goes only part way."""
_MOST_STRETCH = 1.35


class Grid(NamedTuple):
    """In channel `c`, the level `q` stands for `gains[c] * step * (q - zero)`."""

    step: float
    zero: int
    gains: Array | None = None

    def level_of(self, number: float) -> int | None:
        """The level, in range or not, that is exactly this number in every channel."""
        steps = number / self.step
        is_exact = number == 0 or (self.gains is None and abs(steps - round(steps)) < 1e-3)
        return self.zero + round(steps) if is_exact else None


def plan_grids(modes: Mapping[Layer, Mode], seen: Mapping[str, Channels], symmetric: bool) -> dict[Activation, Grid]:
    """`modes` has the layers that are quantised, in the model's order."""
    users: dict[Activation, list[Layer]] = {x: [] for layer in modes for x in layer.activations}
    for layer in modes:
        for x in layer.inputs:
            users[x].append(layer)
    spans = {x: _useful_span(x, seen[x.name]) for x in users}
    gains = _equalizing_gains(modes, users, spans)
    grids: dict[Activation, Grid] = {}
    for layer in modes:
        for x in layer.activations:
            if x is layer.result and (inherited := _inherited(layer, grids[layer.inputs[0]], gains[x])):
                grids[x] = inherited
            elif x not in grids:
                marks = [mark for user in users[x] if (mark := _mark(user))]
                grids[x] = _fit(*spans[x], gains[x], marks[0] if marks else 0, symmetric)
    return grids


def uniform_scale_and_shift(layer: Layer) -> tuple[float, float] | None:
    """Of a batch norm that treats all channels alike, and keeps their order."""
    scale, shift = layer.scale_and_shift()
    is_uniform = np.allclose(scale, scale[0], 1e-6, 0) and np.allclose(shift, shift[0], 1e-6, 0)
    return (float(scale[0]), float(shift[0])) if is_uniform and scale[0] > 0 else None


def relabeled(layer: Layer, grid: Grid, result_gains: Array | None) -> Grid | None:
    """The grid on which a batch norm's input levels already are its result, if there is one."""
    if grid.gains is not None or result_gains is not None or (uniform := uniform_scale_and_shift(layer)) is None:
        return None
    scale, shift = uniform
    zero = grid.level_of(-shift / scale)
    return Grid(grid.step * scale, zero) if zero is not None and 0 <= zero <= TOP else None


def _inherited(layer: Layer, grid: Grid, result_gains: Array | None) -> Grid | None:
    if layer.kind == "BatchNormalization":
        return relabeled(layer, grid, result_gains)
    return grid if layer.kind in _SHARE_THEIR_INPUT_GRID else None


def _mark(layer: Layer) -> float | None:
    """The number that the layer needs to be a level of its input, to run faster."""
    if layer.kind == "BatchNormalization" and (uniform := uniform_scale_and_shift(layer)):
        return -uniform[1] / uniform[0]
    return -SWISH_KNEE if layer.kind == "HardSwish" else None


def _noticed_by(op: Operation) -> tuple[float, float]:
    """The op gives the same for any number beyond these as for the bound."""
    return clip_bounds(op) or _IGNORED_BEYOND.get(op.name, (-math.inf, math.inf))


def _useful_span(x: Activation, seen: Channels) -> tuple[Array, Array]:
    """For each channel, the lowest and highest values that any user tells apart. They include zero."""
    noticed = [_noticed_by(use.operation) for use in x.value.uses if use.operation.name != "onnx.Shape"]
    floor, ceiling = min((low for low, _ in noticed), default=0), max((high for _, high in noticed), default=0)
    return seen.low.clip(floor, ceiling).clip(max=0), seen.high.clip(floor, ceiling).clip(min=0)


def _tied(layer: Layer) -> list[Activation]:
    """Those of its activations whose channels must have the same gains, since it can't rescale them."""
    if layer.kind == "Mul":
        return [x for x in layer.activations if not is_gate(x.value)]
    return [] if layer.kind in ("BatchNormalization", "Concat", "Conv") else layer.activations


def _ungained(layer: Layer, mode: Mode) -> list[Activation]:
    """Those of its activations that can have no gains."""
    if layer.kind == "Mul":
        return [x for x in layer.inputs if is_gate(x.value)]
    needs_one_range = layer.kind in ("Clip", "Concat") or (layer.kind == "HardSwish" and mode == "static")
    return layer.activations if needs_one_range else []


def _equalizing_gains(
    modes: Mapping[Layer, Mode],
    users: Mapping[Activation, list[Layer]],
    spans: Mapping[Activation, tuple[Array, Array]],
) -> dict[Activation, Array | None]:
    """Gains that let a channel of small values use as many levels as one of large values. Weights absorb them."""
    families: dict[Activation, tuple[Activation, ...]] = {x: (x,) for x in users}
    for layer in modes:
        family = tuple(dict.fromkeys(member for x in _tied(layer) for member in families[x]))
        families |= dict.fromkeys(family, family)
    ungained = {x for layer, mode in modes.items() for x in _ungained(layer, mode)}
    for layer in modes:  # A batch norm that can be free should be.
        if layer.kind == "BatchNormalization" and layer.inputs[0] in ungained and uniform_scale_and_shift(layer):
            ungained.update(layer.activations)
    gains: dict[Activation, Array | None] = {}
    for family in dict.fromkeys(families.values()):
        widths = [high - low for low, high in map(spans.__getitem__, family)]
        shares = np.max([width / (width.max() or 1) for width in widths], axis=0).clip(min=_LEAST_GAIN)
        mixers = [user for x in family for user in users[x] if user.weight and user.weight.inputs > 1]
        strength = min((_STRENGTHS[user.kind] for user in mixers), default=1)
        is_worthwhile = ungained.isdisjoint(family) and np.quantile(shares, 0.1) < _EVEN_ENOUGH
        gains |= dict.fromkeys(family, shares**strength if is_worthwhile else None)
    return gains


def _fit(lows: Array, highs: Array, gains: Array | None, mark: float, symmetric: bool) -> Grid:
    """The finest grid that covers the values, or a slightly coarser one that has `mark` as a level."""
    if gains is not None:
        lows, highs = lows * _MARGIN / gains, highs * _MARGIN / gains
    low, high = float(lows.min()), float(highs.max())
    if symmetric:
        return Grid(max(-low, high, 1e-12) / (TOP // 2), 0, gains)
    step = max(high - low, 1e-12) / (TOP - 1)  # One level is spare, for rounding the zero point.
    if mark and gains is None:
        steps = abs(mark) // ((max(high, mark) - min(low, mark)) / (TOP - 1))
        if steps and abs(mark) / steps <= _MOST_STRETCH * step:
            low, step = min(low, mark), abs(mark) / steps
    return Grid(step, math.ceil(-low / step - 1e-6), gains)
