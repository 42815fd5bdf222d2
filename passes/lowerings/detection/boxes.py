"""Makes, encodes, decodes and clips boxes. Points and sizes are (x, y) pairs on the last axis."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from p2o.dialects.core.dtypes import DType
from p2o.passes.builder import Builder, Dim, Value
from p2o.passes.conversion.registry import lowers
from p2o.passes.formulas.rounding import round_half_away
from p2o.passes.lowerings.detection._boxes import corners, plus
from p2o.support.diagnostics import Refusal


def cells(onnx: Builder, height: Dim, width: Dim, dtype: DType) -> Value:
    """The (x, y) of each cell of a feature map: [height, width, 2]."""
    columns = onnx.unsqueeze(onnx.arange(width, dtype), 1) * [1, 0]
    return columns + onnx.unsqueeze(onnx.arange(height, dtype), 1, 2) * [0, 1]


def _center_and_size(onnx: Builder, boxes: Value, pixel: int) -> tuple[Value, Value]:
    low, high = corners(onnx, boxes)
    size = plus(high - low, pixel)
    return low + size * 0.5, size


def decode(onnx: Builder, priors: Value, deltas: Value, pixel: int, most_growth: float | None = None) -> list[Value]:
    """The corners of the priors, moved by shares of their size and grown by the exponential of the deltas."""
    (center, size), (shift, growth) = _center_and_size(onnx, priors, pixel), corners(onnx, deltas)
    center = shift * size + center
    half = onnx.Exp(growth if most_growth is None else onnx.Min(growth, most_growth)) * size * 0.5
    return [center - half, plus(center + half, -pixel)]


def image_sizes(onnx: Builder, rows: Value) -> Value:
    """From rows that start with a height and a width, to [images, 1, 2] of (x, y)."""
    return onnx.Gather(rows, [[1, 0]], axis=1)


@lowers("box_coder")
def box_coder(
    onnx: Builder,
    prior_box: Value,
    prior_box_var: Value | None,
    target_box: Value,
    *,
    code_type: str,
    box_normalized: bool,
    axis: int,
    variance: tuple[float, ...],
) -> Value:
    pixel = int(not box_normalized)
    if prior_box_var is None and variance:
        prior_box_var = onnx.constant([variance], target_box.dtype)
    if code_type == "encode_center_size":
        center, size = _center_and_size(onnx, prior_box, pixel)
        low, high = corners(onnx, onnx.unsqueeze(target_box, 1))
        shift, growth = ((high + low) * 0.5 - center) / size, onnx.Log(onnx.Abs(plus(high - low, pixel) / size))
        deltas = onnx.concat([shift, growth], 2)
        return deltas if prior_box_var is None else deltas / prior_box_var
    if code_type != "decode_center_size":
        raise Refusal(f"has the unknown code_type '{code_type}'")
    if prior_box_var is not None:
        target_box = target_box * onnx.unsqueeze(prior_box_var, axis)
    return onnx.concat(decode(onnx, onnx.unsqueeze(prior_box, axis), target_box, pixel), 2)


@lowers("box_clip", limits="one image, or boxes of shape [images, count, 4]")
def box_clip(onnx: Builder, input: Value, im_info: Value) -> Value:
    if input.rank != 3 and im_info.shape[0] != 1:
        raise Refusal("tells the images apart by a LoD, which ONNX tensors lack; give the boxes an axis for the image")
    last = round_half_away(onnx, onnx.Gather(im_info, [1, 0, 1, 0], axis=1) / onnx.Gather(im_info, [2], axis=1)) - 1
    return onnx.Max(onnx.Min(input, onnx.unsqueeze(last, *range(1, input.rank - 1))), 0)


@lowers("yolo_box")
def yolo_box(
    onnx: Builder,
    x: Value,
    img_size: Value,
    *,
    anchors: tuple[int, ...],
    class_num: int,
    conf_thresh: float,
    downsample_ratio: int,
    clip_bbox: bool,
    scale_x_y: float,
    iou_aware: bool,
    iou_aware_factor: float,
) -> tuple[Value, Value]:
    (images, _, height, width), count = x.shape, len(anchors) // 2
    if iou_aware:
        iou, x = onnx.split(x, 1, [count, count * (5 + class_num)])
    x = onnx.move_axis(onnx.reshape(x, [images, count, 5 + class_num, height, width]), 2, 4)
    shift, growth, objectness, classes = onnx.split(x, 4, [2, 2, 1, class_num])
    confidence = onnx.Sigmoid(objectness)
    if iou_aware:
        iou = onnx.Sigmoid(onnx.unsqueeze(iou, 4))
        confidence = onnx.Pow(confidence, onnx.scalar(1 - iou_aware_factor, x.dtype))
        confidence = confidence * onnx.Pow(iou, onnx.scalar(iou_aware_factor, x.dtype))
    shift = onnx.Sigmoid(shift)
    if scale_x_y != 1:
        shift = shift * scale_x_y - 0.5 * (scale_x_y - 1)
    image = onnx.unsqueeze(image_sizes(onnx, onnx.cast(img_size, x.dtype)), 1, 2)
    cell = image / onnx.cast(onnx.vector([width, height]), x.dtype)
    center = (shift + cells(onnx, height, width, x.dtype)) * cell
    half = onnx.Exp(growth) * (cell * (np.reshape(anchors, (count, 1, 1, 2)) / (2 * downsample_ratio)))
    low, high = center - half, center + half
    if clip_bbox:
        low, high = onnx.Max(low, 0), onnx.Min(high, image - 1)
    is_weak = confidence < conf_thresh
    boxes = onnx.Where(is_weak, 0, onnx.concat([low, high], 4))
    scores = onnx.Sigmoid(classes) * onnx.Where(is_weak, 0, confidence)
    total = count * height * width
    return onnx.reshape(boxes, [images, total, 4]), onnx.reshape(scores, [images, total, class_num])


def _prior_sizes(
    min_sizes: Sequence[float], max_sizes: Sequence[float], aspect_ratios: Sequence[float], flip: bool, max_second: bool
) -> list[tuple[float, float]]:
    ratios = [1.0]
    for ratio in aspect_ratios:
        if all(abs(ratio - other) >= 1e-6 for other in ratios):
            ratios += [ratio, float(np.float32(1 / ratio))] if flip else [ratio]
    sizes = []
    roots = np.sqrt(np.array(ratios, np.float32))  # Paddle computes the sizes in float32 for every type.
    for index, least in enumerate(min_sizes):
        own = list(zip((least * roots).tolist(), (least / roots).tolist()))
        if max_sizes:
            side = float(np.sqrt(np.float32(least * max_sizes[index])))
            own.insert(1 if max_second else len(own), (side, side))
        sizes += own
    return sizes


@lowers("prior_box")
def prior_box(
    onnx: Builder,
    input: Value,
    image: Value,
    *,
    min_sizes: tuple[float, ...],
    max_sizes: tuple[float, ...],
    aspect_ratios: tuple[float, ...],
    variances: tuple[float, ...],
    flip: bool,
    clip: bool,
    step_w: float,
    step_h: float,
    offset: float,
    min_max_aspect_ratios_order: bool,
) -> tuple[Value, Value]:
    (height, width), dtype = input.shape[2:], input.dtype
    extent = onnx.cast(onnx.vector([image.shape[3], image.shape[2]]), dtype)
    step = [step_w, step_h] if step_w and step_h else extent / onnx.cast(onnx.vector([width, height]), dtype)
    center = onnx.unsqueeze((cells(onnx, height, width, dtype) + offset) * step, 2)
    half = np.array(_prior_sizes(min_sizes, max_sizes, aspect_ratios, flip, min_max_aspect_ratios_order)) / 2
    boxes = onnx.concat([(center - half) / extent, (center + half) / extent], 3)
    return onnx.Clip(boxes, 0, 1) if clip else boxes, onnx.Expand(onnx.constant(variances, dtype), list(boxes.shape))
