"""Non-maximum suppression. A group is one class of one image."""

from __future__ import annotations

import sys
from typing import Literal

from p2o.dialects.core.dtypes import INT32, INT64
from p2o.passes.builder import Builder, Dim, Value
from p2o.passes.builder.control_flow import Trip
from p2o.passes.conversion.registry import lowers
from p2o.passes.lowerings.detection._boxes import (
    DROPPED,
    POLYGON_WIDTHS,
    Rectangles,
    Suppression,
    at_most,
    both,
    corners,
    count,
    image_of_each,
    overlap,
    rectangles,
)
from p2o.support.diagnostics import Refusal


def _candidates(onnx: Builder, scores: Value, passes: Value, background: int, limit: int) -> list[Value]:
    """The best scores of each group of [images, classes, boxes], and their indices.

    Where the target likes that, there are only as many as the fullest group has. There is at least one, since runtimes
    fail on a TopK of none, or return what the previous run found.
    """
    if background >= 0:
        passes = passes & onnx.unsqueeze(~onnx.Equal(onnx.arange(passes.shape[1]), background), 1)
    most: Dim | Value = passes.shape[2]
    if onnx.target.prefers("data_dependent_sizes"):
        most = onnx.Min(onnx.vector([onnx.ReduceMax(onnx.vector([count(onnx, passes, 2), 1], INT32))]), [most])
    by_group = onnx.Flatten(onnx.Where(passes, scores, DROPPED), axis=2)
    return onnx.emit("TopK", by_group, at_most(onnx, most, limit), axis=1, outputs=2)


def _shared_box_candidates(onnx: Builder, scores: Value, threshold: float, background: int, limit: int) -> list[Value]:
    """Where all classes share an image's boxes. The indices count through the whole batch."""
    images, classes, boxes = scores.shape
    best, index = _candidates(onnx, scores, scores > threshold, background, limit)
    if images != 1:
        index = index + onnx.unsqueeze(onnx.arange(images * classes) / classes * boxes, 1)
    return [best, index]


def _box_list(onnx: Builder, boxes: Value, takes_polygons: bool = False) -> Value:
    if takes_polygons and boxes.shape[-1] in POLYGON_WIDTHS:
        return onnx.reshape(boxes, [-1, boxes.shape[-1]])
    if isinstance(boxes.shape[-1], int) and boxes.shape[-1] != 4:
        raise Refusal(f"has polygons of {boxes.shape[-1]} coordinates, not rectangles; cut before it with --strip-nms")
    return onnx.reshape(boxes, [-1, 4])


def _detections(
    onnx: Builder,
    boxes: Value,
    scores: Value,
    index: Value,
    groups: tuple[Dim, Dim],
    limit: int,
    order: Literal["score", "class, score", "class, index"],
) -> tuple[Value, Value, Value]:
    """The best of each image as rows of class, score and box; their indices; and how many each image has."""
    (images, classes), width = groups, scores.shape[1]
    scores, index = (onnx.reshape(x, [images, classes * width]) for x in (scores, index))
    most = at_most(onnx, classes * width, limit)
    best, position = onnx.emit("TopK", scores, most, axis=1, outputs=2)
    per_class = onnx.Max(onnx.vector([width]), 1)  # There may be no boxes, and nothing is divided by zero.
    if order != "score":
        key = position
        if order == "class, index":
            key = position / per_class * boxes.shape[0] + onnx.GatherElements(index, position, axis=1)
        ascending = onnx.emit("TopK", key, most, axis=1, largest=0, outputs=2)[1]
        best, position = (onnx.GatherElements(x, ascending, axis=1) for x in (best, position))
    is_kept = best > DROPPED
    label, score, index = (
        onnx.reshape(x, [-1, 1]) for x in (position / per_class, best, onnx.GatherElements(index, position, axis=1))
    )
    rows = onnx.concat([onnx.cast(label, score.dtype), score, onnx.Gather(boxes, onnx.squeeze(index, 1))], 1)
    # The selection comes last, so that no op has to work on an empty tensor.
    rows, index = (onnx.Compress(x, onnx.reshape(is_kept, [-1]), axis=0) for x in (rows, onnx.cast(index, INT32)))
    return rows, index.assume([rows.shape[0], 1]), count(onnx, is_kept, 1)


@lowers("multiclass_nms3")
def multiclass_nms3(
    onnx: Builder,
    bboxes: Value,
    scores: Value,
    rois_num: Value | None,
    *,
    score_threshold: float,
    nms_top_k: int,
    keep_top_k: int,
    nms_threshold: float,
    normalized: bool,
    nms_eta: float,
    background_label: int,
) -> tuple[Value, Value, Value]:
    classes, shares_boxes = scores.shape[1], scores.rank == 3
    boxes = _box_list(onnx, bboxes, takes_polygons=shares_boxes)
    if shares_boxes:
        images = scores.shape[0]
        best, index = _shared_box_candidates(onnx, scores, score_threshold, background_label, nms_top_k)
    else:  # Scores are [rois, classes], and each has a box of its own.
        owner = image_of_each(onnx, scores, rois_num)
        assert rois_num is not None
        images, by_class = rois_num.size, onnx.transpose(scores, [1, 0])
        passes = (by_class > score_threshold) & onnx.Equal(onnx.unsqueeze(onnx.arange(images), 1, 2), owner)
        best, roi = _candidates(onnx, by_class, passes, background_label, nms_top_k)
        index = roi * classes + onnx.unsqueeze(onnx.Mod(onnx.arange(images * classes), classes), 1)
    suppression = Suppression(nms_threshold, int(not normalized), nms_eta, keep_top_k)
    kept = suppression.apply(onnx, onnx.Gather(boxes, index), best)
    return _detections(
        onnx, boxes, kept, index, (images, classes), keep_top_k, "class, score" if shares_boxes else "class, index"
    )


@lowers("matrix_nms")
def matrix_nms(
    onnx: Builder,
    bboxes: Value,
    scores: Value,
    *,
    score_threshold: float,
    nms_top_k: int,
    keep_top_k: int,
    post_threshold: float,
    use_gaussian: bool,
    gaussian_sigma: float,
    background_label: int,
    normalized: bool,
) -> tuple[Value, Value, Value]:
    boxes, (images, classes, _), pixel = _box_list(onnx, bboxes), scores.shape, int(not normalized)
    best, index = _shared_box_candidates(onnx, scores, score_threshold, background_label, nms_top_k)

    def decay(candidates: Value) -> Value:
        """What is left of each score, for indices that are best first along the last axis."""
        own, last = rectangles(onnx, onnx.Gather(boxes, candidates), pixel), candidates.rank
        rows, columns = (Rectangles(*(onnx.unsqueeze(part, axis) for part in own)) for axis in (last, last - 1))
        ratio, rank = overlap(onnx, rows, columns, pixel), onnx.arange(candidates.shape[-1])
        is_better = rank < onnx.unsqueeze(rank, 1)
        # The comparisons leave NaN out, as Paddle's minimum and maximum do.
        worst = onnx.ReduceMax(onnx.Where(is_better & (ratio > 0), ratio, 0), [last], keepdims=0)
        worst = onnx.unsqueeze(worst, last - 1)
        left = onnx.Exp((worst * worst - ratio * ratio) * gaussian_sigma) if use_gaussian else (1 - ratio) / (1 - worst)
        return onnx.ReduceMin(onnx.Where(is_better & (left < 1), left, 1), [last], keepdims=0)

    def decay_group(group: Value) -> Trip:
        """A loop, so that each group's matrix is only as large as that group needs."""
        size = onnx.Gather(counts, group)
        least = decay(onnx.slice(onnx.Gather(index, group), 0, 0, size))
        padding = onnx.full(onnx.vector([best.shape[1]]) - size, 1, least.dtype)
        return Trip([], scanned=[onnx.concat([least, padding], 0)])

    is_in = best > DROPPED
    if onnx.target.prefers("data_dependent_sizes"):
        counts = onnx.cast(onnx.Max(count(onnx, is_in, 1), 1), INT64)  # Older runtimes can't reduce an empty matrix.
        decayed = onnx.reshape(onnx.loop(decay_group, [], trips=images * classes)[0], best.shape) * best
    else:
        decayed = decay(index) * best
    kept = onnx.Where(is_in & (decayed > post_threshold), decayed, DROPPED)
    return _detections(onnx, boxes, kept, index, (images, classes), keep_top_k, "score")


@lowers("nms")
def nms(onnx: Builder, x: Value, *, threshold: float) -> Value:
    """The boxes come best first. One without area overlaps nothing."""
    if threshold < 0:
        raise Refusal(f"has the negative threshold {threshold}; use one from 0 to 1")
    boxes = onnx.unsqueeze(x, 0) if isinstance(x.shape[1], int) else onnx.reshape(x, [1, x.shape[0], 4])
    low, high = corners(onnx, boxes)
    has_area = both(onnx, high > low)
    scores = onnx.Where(has_area, -onnx.arange(x.shape[0], x.dtype), DROPPED)
    kept = Suppression(threshold).apply(onnx, boxes, scores, shortest_side=sys.float_info.min)
    return onnx.Compress(onnx.arange(x.shape[0]), onnx.squeeze((kept > DROPPED) | ~has_area, 0), axis=0)
