"""Gathers the statistics of each channel of a tensor, sample by sample."""

from __future__ import annotations

import math

import numpy as np

from p2o.dialects.core.dtypes import Array
from p2o.passes.precision.ranges import Channels

_ROWS_KEPT = 1024
_DIRECTIONS = 16
_POWER_ITERATIONS = 3


class Observer:
    """Extremes and means are of all values. Variances and directions are of some positions, drawn at random."""

    def __init__(self, axis: int, samples: int, finds_directions: bool) -> None:
        self.axis, self.finds_directions = axis, finds_directions
        self.rows_per_sample = math.ceil(_ROWS_KEPT / samples)
        self.random = np.random.default_rng(0)
        self.summaries: list[Array] = []
        self.rows: list[Array] = []
        self.elements = 0
        """Over all samples."""

    def add(self, tensor: Array) -> None:
        if tensor.size:
            columns = np.moveaxis(tensor, self.axis, 0).reshape(tensor.shape[self.axis], -1)
            self.summaries.append(np.stack([columns.min(1), columns.max(1), columns.sum(1)]))
            self.rows.append(columns[:, self.random.integers(columns.shape[1], size=self.rows_per_sample)].T)
            self.elements += tensor.size

    def channels(self) -> Channels | None:
        """None if there were no values, or some that no grid can hold."""
        if len({summary.shape for summary in self.summaries}) != 1 or not np.isfinite(self.summaries).all():
            return None
        lows, highs, sums = np.array(self.summaries, float).transpose(1, 0, 2)
        rows = np.concatenate(self.rows, dtype=float)
        rows -= rows.mean(0)
        directions = self._principal_directions(rows) if self.finds_directions else rows[:0]
        mean = sums.sum(0) * rows.shape[1] / self.elements
        return Channels(lows.min(0), highs.max(0), mean, np.square(rows).mean(0), directions)

    def _principal_directions(self, rows: Array) -> Array:
        """By subspace iteration. The channels are standardised first, so that no later scaling of them matters."""
        deviations = rows.std(0).clip(min=1e-30)
        standard = rows / (deviations * math.sqrt(len(rows)))
        basis = self.random.standard_normal((len(rows), min(_DIRECTIONS, rows.shape[1])))
        for _ in range(_POWER_ITERATIONS):
            basis, _ = np.linalg.qr(standard @ (standard.T @ basis))
        directions: Array = basis.T @ standard * deviations
        return directions
