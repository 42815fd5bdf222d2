"""Rounds a layer's weights to int8 so that their errors cancel on the inputs that calibration saw."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from p2o.dialects.core.dtypes import Array
from p2o.passes.precision.ranges import Channels

_HIGHEST = 126
"""A level may end up one further out than the weight."""
_HIGHEST_BIAS = 1 << 30
_DAMPING = 0.01
_SHARE_OF_TAP = 0.05
"""Neighbouring pixels are taken to be equal, but for noise of this share of their variance."""


class Rounded(NamedTuple):
    levels: Array
    steps: Array
    """One for each output."""
    bias: Array
    """Corrected for the mean of the error."""


def round_filters(filters: Array, bias: Array, seen: Channels, input_step: float) -> Rounded:
    """`filters` is [outputs, taps, inputs of a group]. `seen` describes the inputs of all groups."""
    outputs, taps, inputs = filters.shape
    groups = len(seen.mean) // inputs
    reach = _reach(filters, is_depthwise=groups == outputs > 1 and inputs == 1)
    steps = np.maximum(reach / _HIGHEST, np.abs(bias) / (input_step * _HIGHEST_BIAS))
    steps = np.maximum(steps, max(steps.max() * 1e-9, 1e-20)).astype(np.float32)
    exact = filters / steps[:, None, None]
    levels: Array
    if groups == 1:
        variance = np.tile(seen.variance, taps)
        directions = np.tile(seen.directions, taps)
        unexplained = (variance - np.square(directions).sum(0)).clip(min=0)
        noise = unexplained + _DAMPING * variance.mean() + (_SHARE_OF_TAP * variance if taps > 1 else 0) + 1e-30
        levels = _round_in_turn(exact.reshape(outputs, -1), directions, noise).reshape(exact.shape)
    else:
        kernels = exact.transpose(0, 2, 1).reshape(-1, taps)
        levels = _round_in_turn(kernels, np.ones((1, taps)), np.full(taps, _SHARE_OF_TAP))
        levels = levels.reshape(outputs, inputs, taps).transpose(0, 2, 1)
    means = np.repeat(seen.mean.reshape(groups, inputs), outputs // groups, axis=0)
    drift = ((levels - exact).sum(1) * means).sum(1) * steps
    return Rounded(levels.astype(np.int8), steps, bias - drift)


def _reach(filters: Array, is_depthwise: bool) -> Array:
    """The magnitude that each filter's highest level stands for.

    Without VNNI, x86 adds the products of two neighbouring weights in 16 bits, and saturates. That can't happen while
    the two levels sum to at most 128, which costs far less precision than 7 bits for every weight would.
    """
    rows = filters.reshape(len(filters), -1)
    largest: Array = np.abs(rows).max(1)
    if is_depthwise:  # Its kernel multiplies in wider integers.
        return largest
    pairs: Array = np.abs(rows[:, 1:] + rows[:, :-1]).max(1, initial=0)
    largest = np.maximum(largest, pairs)
    return largest


def _round_in_turn(rows: Array, directions: Array, noise: Array) -> Array:
    """Rounds one column at a time, up or down so as to undo the error of those before it.

    This minimises `|directions @ e|^2 + sum(noise * e^2)` for each row's error `e`, as GPTQ does for a covariance of
    that form. Only the error along the few directions is carried, so the cost is linear in the number of weights.
    """
    order = np.argsort(-(np.square(directions).sum(0) + noise), kind="stable")
    # Backwards: how much of a carried error each column should take on, given what the later ones can still undo.
    shares, left = np.empty(directions.T.shape, np.float32), np.eye(len(directions))
    for column in order[::-1]:
        direction = directions[:, column]
        pull = left @ direction
        shares[column] = share = pull / (noise[column] + direction @ pull)
        left -= np.outer(share, pull)
    columns, along = rows.T.astype(np.float32, order="C"), directions.T.astype(np.float32)
    carried = np.zeros((len(directions), len(rows)), np.float32)
    for column in order:
        levels = np.rint(columns[column] - (shares[column] @ carried).clip(-0.5, 0.5))
        carried += along[column][:, None] * (levels - columns[column])
        columns[column] = levels
    return columns.T
