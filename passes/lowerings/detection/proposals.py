"""The region proposals of two-stage detectors."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from p2o.dialects.core.dtypes import INT32
from p2o.passes.builder import Builder, Value
from p2o.passes.conversion.registry import lowers
from p2o.passes.lowerings.detection._boxes import (
    DROPPED,
    Suppression,
    at_most,
    both,
    count,
    image_of_each,
    plus,
    rectangles,
)
from p2o.passes.lowerings.detection.boxes import decode, image_sizes

_MOST_GROWTH = math.log(1000 / 16)


@lowers("generate_proposals")
def generate_proposals(
    onnx: Builder,
    scores: Value,
    bbox_deltas: Value,
    im_shape: Value,
    anchors: Value,
    variances: Value,
    im_scale: Value | None = None,
    *,
    pre_nms_top_n: int,
    post_nms_top_n: int,
    nms_thresh: float,
    min_size: float,
    eta: float,
    pixel_offset: bool,
) -> tuple[Value, Value, Value]:
    pixel, min_size = int(pixel_offset), max(min_size, 1)
    scores = onnx.Flatten(onnx.move_axis(scores, 1, 3), axis=1)
    images, total = scores.shape
    scores, index = onnx.emit("TopK", scores, at_most(onnx, total, pre_nms_top_n or -1), axis=1, outputs=2)
    deltas = onnx.reshape(onnx.move_axis(bbox_deltas, 1, 3), [images * total, 4])
    deltas = onnx.Gather(deltas, index if images == 1 else index + onnx.unsqueeze(onnx.arange(images) * total, 1))
    anchors, variances = (onnx.Gather(onnx.reshape(x, [-1, 4]), index) for x in (anchors, variances))

    image = image_sizes(onnx, im_shape)
    decoded = decode(onnx, anchors, deltas * variances, pixel, _MOST_GROWTH)
    low, high = (onnx.Max(onnx.Min(corner, plus(image, -pixel)), 0) for corner in decoded)
    boxes = onnx.concat([low, high], 2)
    # The op's first version measures boxes in the picture as it was before resizing.
    sides = high - low if im_scale is None else (high - low) / im_scale
    scores = onnx.Where(both(onnx, plus(sides, pixel) >= min_size), scores, DROPPED)
    if nms_thresh > 0:
        shortest_side = min_size - pixel if im_scale is None else 0
        scores = Suppression(nms_thresh, pixel, eta, post_nms_top_n or -1).apply(onnx, boxes, scores, shortest_side)

    # An image without proposals gets one of all zeros.
    is_kept = scores > DROPPED
    is_kept = onnx.concat([is_kept, onnx.unsqueeze(count(onnx, is_kept, 1) < 1, 1)], 1)
    rows = onnx.Pad(onnx.concat([boxes, onnx.unsqueeze(scores, 2)], 2), [0, 0, 0, 0, 1, 0])
    rois, probabilities = onnx.split(
        onnx.Compress(onnx.Flatten(rows, axis=2), onnx.reshape(is_kept, [-1]), axis=0), 1, [4, 1]
    )
    return rois, probabilities, count(onnx, is_kept, 1)


def _images_by_rois(onnx: Builder, rois: Value, rois_num: Value | None) -> Value:
    """Whether each roi is of each image."""
    owner = image_of_each(onnx, rois, rois_num)
    assert rois_num is not None
    return onnx.Equal(onnx.unsqueeze(onnx.arange(rois_num.size), 1), owner)


@lowers("distribute_fpn_proposals", limits="needs rois_num")
def distribute_fpn_proposals(
    onnx: Builder,
    fpn_rois: Value,
    rois_num: Value | None,
    *,
    min_level: int,
    max_level: int,
    refer_level: int,
    refer_scale: int,
    pixel_offset: bool,
) -> tuple[list[Value], list[Value], Value]:
    levels = np.arange(min_level, max_level + 1)
    scale = onnx.Sqrt(rectangles(onnx, fpn_rois, int(pixel_offset)).area) / refer_scale + 1e-6
    # Comparing with powers of two spares the logarithm, which may round to the wrong side of one.
    level = count(onnx, scale >= 2.0 ** (levels[1:, None] - refer_level), 0)
    is_on_level = onnx.Equal(level, np.arange(len(levels))[:, None])
    masks = [onnx.Gather(is_on_level, index) for index in range(len(levels))]
    is_of_image = _images_by_rois(onnx, fpn_rois, rois_num)

    members = onnx.cast(is_on_level, INT32)
    places = onnx.reshape(onnx.CumSum(onnx.reshape(members, [-1]), 0, exclusive=1), members.shape)
    return (
        [onnx.Compress(fpn_rois, mask, axis=0) for mask in masks],
        [count(onnx, is_of_image & mask, 1) for mask in masks],
        onnx.unsqueeze(onnx.ReduceSum(places * members, [0], keepdims=0), 1),
    )


@lowers("collect_fpn_proposals", limits="needs rois_num")
def collect_fpn_proposals(
    onnx: Builder,
    multi_level_rois: list[Value],
    multi_level_scores: list[Value],
    multi_level_rois_num: list[Value] | None,
    *,
    post_nms_topn: int,
) -> tuple[Value, Value]:
    """The best of the whole batch, listed image after image."""
    counts: Sequence[Value | None] = [None] if multi_level_rois_num is None else multi_level_rois_num
    is_of_image = onnx.concat([_images_by_rois(onnx, *level) for level in zip(multi_level_rois, counts)], 1)
    scores = onnx.reshape(onnx.concat(multi_level_scores, 0), [-1])
    best = onnx.emit("TopK", scores, at_most(onnx, scores.shape[0], post_nms_topn), axis=0, outputs=2)[1]
    is_of_image = onnx.Gather(is_of_image, best, axis=1)
    for_each_image = onnx.reshape(onnx.Expand(best, list(is_of_image.shape)), [-1])
    ordered = onnx.Compress(for_each_image, onnx.reshape(is_of_image, [-1]), axis=0)
    return onnx.Gather(onnx.concat(multi_level_rois, 0), ordered), count(onnx, is_of_image, 1)
