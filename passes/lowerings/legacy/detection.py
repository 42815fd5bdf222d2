"""The anchors and box ops of detectors from Paddle 1."""

from __future__ import annotations

import itertools
import math

import numpy as np

from p2o.passes.builder import Builder, Value
from p2o.passes.conversion.registry import lowers
from p2o.passes.lowerings._axes import broadcast_to
from p2o.passes.lowerings.detection._boxes import corners, plus
from p2o.passes.lowerings.detection.boxes import cells, decode
from p2o.passes.lowerings.detection.proposals import generate_proposals

Floats = tuple[float, ...]


def _with_variances(onnx: Builder, boxes: Value, variances: Floats) -> tuple[Value, Value]:
    return boxes, broadcast_to(onnx, onnx.constant(variances, boxes.dtype), boxes.shape)


@lowers("legacy.anchor_generator")
def anchor_generator(
    onnx: Builder,
    x: Value,
    *,
    anchor_sizes: Floats,
    aspect_ratios: Floats,
    variances: Floats,
    stride: Floats,
    offset: float,
) -> tuple[Value, Value]:
    """Each anchor is a cell's area in one ratio, rounded to whole pixels, and then scaled to one size."""
    step, sides = np.array(stride), []
    for ratio, size in itertools.product(aspect_ratios, anchor_sizes):
        width = math.floor(math.sqrt(math.prod(stride) / ratio) + 0.5)
        sides.append(size / step * [width, math.floor(np.float32(width) * np.float32(ratio) + 0.5)])
    reach, middle = (np.array(sides) - 1) / 2, offset * (step - 1)
    origins = onnx.unsqueeze(cells(onnx, x.shape[2], x.shape[3], x.dtype) * step, 2)
    anchors = onnx.concat([origins, origins], 3) + np.concatenate([middle - reach, middle + reach], 1)
    return _with_variances(onnx, anchors, variances)


@lowers("legacy.density_prior_box")
def density_prior_box(
    onnx: Builder,
    x: Value,
    image: Value,
    *,
    variances: Floats,
    fixed_sizes: Floats,
    fixed_ratios: Floats,
    densities: tuple[int, ...],
    clip: bool,
    flatten_to_2d: bool,
    step_w: float,
    step_h: float,
    offset: float,
) -> tuple[Value, Value]:
    """Each size and ratio is repeated on a grid of density x density places in a cell, whole pixels apart."""
    priors = [
        (density, column + 0.5, row + 0.5, size * math.sqrt(ratio) / 2, size / math.sqrt(ratio) / 2)
        for (size, density), ratio in itertools.product(zip(fixed_sizes, densities, strict=True), fixed_ratios)
        for row, column in itertools.product(range(density), repeat=2)
    ]
    density, place, reach = np.split(np.array(priors), [1, 3], axis=1)
    extent, counts = (onnx.vector(value.shape[:1:-1], x.dtype) for value in (image, x))
    step = onnx.constant([step_w, step_h], x.dtype) if step_w and step_h else extent / counts
    span = onnx.Floor(onnx.ReduceSum(step) * 0.5)
    centers = onnx.unsqueeze((cells(onnx, x.shape[2], x.shape[3], x.dtype) + offset) * step, 2)
    centers = centers + (onnx.Floor(span / density) * place - span * 0.5)
    boxes = onnx.concat([onnx.Max((centers - reach) / extent, 0), onnx.Min((centers + reach) / extent, 1)], 3)
    boxes = onnx.Clip(boxes, 0, 1) if clip else boxes
    return _with_variances(onnx, onnx.reshape(boxes, [-1, 4]) if flatten_to_2d else boxes, variances)


@lowers("legacy.generate_proposals")
def first_generate_proposals(
    onnx: Builder,
    scores: Value,
    deltas: Value,
    im_info: Value,
    anchors: Value,
    variances: Value,
    *,
    pre_nms_top_n: int,
    post_nms_top_n: int,
    nms_thresh: float,
    min_size: float,
    eta: float,
) -> tuple[Value, Value, Value]:
    """A row of `im_info` is a picture's height, its width, and the factor that it was resized by."""
    operands = scores, deltas, im_info, anchors, variances, onnx.Gather(im_info, [[2]], axis=1)
    return generate_proposals(
        onnx,
        *operands,
        pre_nms_top_n=pre_nms_top_n,
        post_nms_top_n=post_nms_top_n,
        nms_thresh=nms_thresh,
        min_size=min_size,
        eta=eta,
        pixel_offset=True,
    )


@lowers("legacy.or_minus_one")
def or_minus_one(onnx: Builder, rows: Value) -> Value:
    """Early ops give `[[-1]]` in place of no rows."""
    is_empty = onnx.vector(rows.shape[:1]) < 1
    return onnx.if_(is_empty, lambda: [onnx.constant([[-1]], rows.dtype)], lambda: [rows])[0]


@lowers("legacy.box_decoder_and_assign")
def box_decoder_and_assign(
    onnx: Builder, priors: Value, variances: Value, deltas: Value, scores: Value, *, box_clip: float
) -> tuple[Value, Value]:
    """Decodes a box for each class, and picks that of the best class other than the background."""
    count, classes = scores.shape
    deltas = onnx.reshape(deltas, [count, classes, 4]) * onnx.slice(onnx.vector(variances, deltas.dtype), 0, 0, 4)
    priors = onnx.unsqueeze(priors, 1)
    boxes = onnx.concat(decode(onnx, priors, deltas, 1, box_clip), 2)
    # The prior stands in for the background, with a score that any other must beat.
    choices = onnx.concat([priors, onnx.slice(boxes, 1, 1)], 1)
    best = onnx.ArgMax(onnx.Pad(onnx.slice(scores, 1, 1), [0, 1, 0, 0], -1), axis=1)
    chosen = onnx.GatherElements(choices, broadcast_to(onnx, onnx.unsqueeze(best, 2), [count, 1, 4]), axis=1)
    return onnx.reshape(boxes, [count, classes * 4]), onnx.squeeze(chosen, 1)


@lowers("legacy.iou_similarity")
def iou_similarity(onnx: Builder, x: Value, y: Value, *, box_normalized: bool) -> Value:
    pixel = int(not box_normalized)

    def area(sides: Value) -> Value:
        return onnx.ReduceProd(sides, [-1], keepdims=0)

    (low, high), (other_low, other_high) = corners(onnx, onnx.unsqueeze(x, 1)), corners(onnx, y)
    shared = area(onnx.Max(plus(onnx.Min(high, other_high) - onnx.Max(low, other_low), pixel), 0))
    return shared / (area(plus(high - low, pixel)) + area(plus(other_high - other_low, pixel)) - shared + 1e-10)


@lowers("legacy.polygon_box_transform")
def polygon_box_transform(onnx: Builder, x: Value) -> Value:
    """EAST's geometry: the channels are pairs of x and y distances from a cell, whose side is 4 pixels."""
    _, channels, height, width = x.shape
    return onnx.Tile(onnx.move_axis(cells(onnx, height, width, x.dtype) * 4, 2, 0), [channels // 2, 1, 1]) - x
