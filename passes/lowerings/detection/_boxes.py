"""What the detection ops share: boxes, their overlap, and greedy suppression.

Candidates are held in dense [groups, count] tensors, where the score `DROPPED` marks those that are out.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from p2o.dialects.core.dtypes import FLOAT32, INT32, INT64
from p2o.passes.builder import Builder, Dim, Value
from p2o.passes.builder.control_flow import Trip
from p2o.passes.lowerings.detection._polygons import Polygons, guard_simple, polygon_overlap
from p2o.support.diagnostics import Refusal

DROPPED = -math.inf
POLYGON_WIDTHS = (8, 16, 24, 32)
_LONGEST_SIDE = 1e18
"""The sum of two areas is finite in float32 below this."""


def corners(onnx: Builder, boxes: Value) -> list[Value]:
    """The (x, y) of the top left and of the bottom right corners."""
    if isinstance(boxes.shape[-1], int) and boxes.shape[-1] != 4:
        raise Refusal(f"has boxes of {boxes.shape[-1]} coordinates; only rectangles, of 4, are converted")
    return onnx.split(boxes, -1, [2, 2])


def plus(x: Value, number: float) -> Value:
    return x + number if number else x


def both(onnx: Builder, pair: Value) -> Value:
    """Whether a condition holds for x and for y, which are on the last axis."""
    return onnx.Gather(pair, 0, axis=-1) & onnx.Gather(pair, 1, axis=-1)


def count(onnx: Builder, mask: Value, axis: int | None = None) -> Value:
    """How many are true, as int32."""
    return onnx.ReduceSum(onnx.cast(mask, INT32), None if axis is None else [axis], keepdims=0)


def at_most(onnx: Builder, size: Dim | Value, limit: int) -> Value:
    """A vector of one, as TopK takes it. A negative limit is none."""
    if isinstance(size, int):
        return onnx.vector([size if limit < 0 else min(size, limit)])
    vector = onnx.vector([size])
    return vector if limit < 0 else onnx.Min(vector, [limit])


def image_of_each(onnx: Builder, boxes: Value, boxes_per_image: Value | None) -> Value:
    """For boxes that are listed image after image, the index of the image that each belongs to."""
    if boxes_per_image is None:
        raise Refusal("tells the images apart by a LoD, which ONNX tensors lack; pass the number of boxes per image")
    if boxes_per_image.shape == (1,):
        return onnx.full([boxes.shape[0]], 0, INT64)
    ends = onnx.CumSum(onnx.vector(boxes_per_image), 0)
    return onnx.cast(count(onnx, onnx.unsqueeze(onnx.arange(boxes.shape[0]), 1) >= ends, 1), INT64)


class Rectangles(NamedTuple):
    left: Value
    top: Value
    right: Value
    bottom: Value
    area: Value


def rectangles(onnx: Builder, boxes: Value, pixel: int) -> Rectangles:
    """`pixel` is 1 where a box includes its last row and column. One that is inside out has no area."""
    left, top, right, bottom = (onnx.Gather(boxes, index, axis=-1) for index in range(4))
    area = plus(right - left, pixel) * plus(bottom - top, pixel)
    return Rectangles(left, top, right, bottom, onnx.Where((right < left) | (bottom < top), 0, area))


def overlap(onnx: Builder, a: Rectangles, b: Rectangles, pixel: int) -> Value:
    """Intersection over union. As in Paddle, it is NaN for boxes that touch and have no area."""
    apart = (b.left > a.right) | (b.right < a.left) | (b.top > a.bottom) | (b.bottom < a.top)
    width = plus(onnx.Min(a.right, b.right) - onnx.Max(a.left, b.left), pixel)
    height = plus(onnx.Min(a.bottom, b.bottom) - onnx.Max(a.top, b.top), pixel)
    shared = width * height
    return onnx.Where(apart, 0, shared / (a.area + b.area - shared))


class Suppression(NamedTuple):
    """Greedy suppression, of boxes [groups, count, coordinates] whose scores descend within each group."""

    threshold: float
    pixel: int = 0
    eta: float = 1.0
    """Shrinks the threshold after each box that is kept, while it is above a half."""
    limit: int = -1
    """How many each group keeps at most, unless negative."""

    def apply(self, onnx: Builder, boxes: Value, scores: Value, shortest_side: float = 0) -> Value:
        """The scores, with the suppressed ones dropped. `shortest_side` is what the caller guarantees."""
        if boxes.shape[-1] in POLYGON_WIDTHS:
            return self._looped(onnx, boxes, scores)
        adapts = self.eta < 1 and self.threshold > 0.5
        if adapts or boxes.dtype is not FLOAT32 or not 0 <= self.threshold <= 1 or (self.pixel and not self.threshold):
            return self._looped(onnx, boxes, scores)
        # ONNX's op agrees with Paddle except on boxes that are empty, inside out or infinite, and on boxes so thin
        # that the added pixel alone makes them overlap. The loop, which is slower, runs only if there is one.
        too_short = 1 / self.threshold - 1 if self.pixel else 0
        if shortest_side > too_short:
            return self._native(onnx, boxes, scores)
        low, high = corners(onnx, boxes)
        sides = high - low
        is_in = scores > DROPPED
        is_odd = ~both(onnx, (sides > too_short) & (sides < _LONGEST_SIDE)) & is_in
        if not (onnx.target.has("If") and onnx.target.has("Loop")):
            # An empty or thin box is treated differently only where it meets another one.
            is_broken = ~both(onnx, (sides >= 0) & (sides < _LONGEST_SIDE)) & is_in
            is_safe = (count(onnx, is_odd, 1) < 2) & (count(onnx, is_broken, 1) < 1)
            onnx.guard(is_safe, "got boxes that are inside out or nearly empty, which only a Loop can compare")
            return self._native(onnx, boxes, scores)
        return onnx.if_(
            count(onnx, is_odd) > 0,
            lambda: [self._looped(onnx, boxes, scores)],
            lambda: [self._native(onnx, boxes, scores)],
        )[0]

    def _trips(self, scores: Value) -> Any:
        return scores.shape[1] if self.limit < 0 else self.limit

    def _native(self, onnx: Builder, boxes: Value, scores: Value) -> Value:
        """The op gets ranks for scores, since runtimes differ on ties and on negative scores.

        Each group's first box always takes part, since some runtimes can't go on from an empty selection.
        """
        boxes, one_class = onnx.Add(boxes, [0, 0, 1, 1]) if self.pixel else boxes, onnx.unsqueeze(scores, 1)
        positions = onnx.arange(scores.shape[1], scores.dtype)
        takes_part = onnx.cast((one_class > DROPPED) | (positions < 1), scores.dtype)
        ranks = takes_part * (onnx.scalar(scores.shape[1], scores.dtype) - positions)
        kept = onnx.NonMaxSuppression(boxes, ranks, [self._trips(scores)], [self.threshold], [0.5])
        nothing = onnx.full(one_class.shape, DROPPED, scores.dtype)
        return onnx.squeeze(onnx.ScatterND(nothing, kept, onnx.GatherND(one_class, kept)), 1).assume(scores.shape)

    def _overlaps(self, onnx: Builder, boxes: Value, scores: Value) -> Callable[[Value], Value]:
        """From the index of one box in each group to its overlap with all of that group."""
        if boxes.shape[-1] in POLYGON_WIDTHS:
            polygons = Polygons.of(onnx, boxes)
            guard_simple(onnx, polygons, scores > DROPPED)
            return lambda best: polygon_overlap(onnx, polygons, best)
        every = rectangles(onnx, boxes, self.pixel)

        def overlap_with(best: Value) -> Value:
            chosen = Rectangles(*(onnx.GatherElements(part, best, axis=1) for part in every))
            return overlap(onnx, every, chosen, self.pixel)

        return overlap_with

    def _looped(self, onnx: Builder, boxes: Value, scores: Value) -> Value:
        """Each trip keeps the best box that is left in every group."""
        overlap_with, positions = self._overlaps(onnx, boxes, scores), onnx.arange(scores.shape[1])

        def keep_one(_: Value, kept: Value, worst: Value, threshold: Value) -> Trip:
            is_left = worst <= threshold
            best = onnx.ArgMax(onnx.cast(is_left, INT32), axis=1)
            is_best = is_left & onnx.Equal(positions, best)
            ratio = overlap_with(best)
            worst = onnx.Where(is_best | ~(ratio <= threshold), math.inf, onnx.Max(worst, ratio))
            if self.eta < 1:
                threshold = onnx.Where(threshold > 0.5, threshold * self.eta, threshold)
            return Trip([kept | is_best, worst, threshold], count(onnx, worst <= threshold) > 0)

        is_in = scores > DROPPED
        # The worst overlap of each box with those that are kept.
        worst = onnx.Where(is_in, onnx.scalar(-math.inf, scores.dtype), math.inf)
        state = [onnx.full(scores.shape, False, is_in.dtype), worst, onnx.scalar(self.threshold, scores.dtype)]
        kept = onnx.loop(keep_one, state, trips=self._trips(scores), condition=count(onnx, is_in) > 0)[0]
        return onnx.Where(kept, scores, DROPPED).assume(scores.shape)
