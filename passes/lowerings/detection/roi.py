"""Ops that read a feature map at places that are computed: pools over boxes, and deformable convolution."""

from __future__ import annotations

import math

import numpy as np

from p2o.passes.builder import Builder, Dim, Value
from p2o.passes.builder.control_flow import Trip
from p2o.passes.conversion.registry import lowers
from p2o.passes.formulas.rounding import round_half_away
from p2o.passes.lowerings.detection._boxes import both, corners, image_of_each


@lowers("deformable_conv", ignores=["im2col_step"])
def deformable_conv(
    onnx: Builder,
    x: Value,
    offset: Value,
    filter: Value,
    mask: Value | None,
    *,
    strides: tuple[int, ...],
    paddings: tuple[int, ...],
    dilations: tuple[int, ...],
    deformable_groups: int,
    groups: int,
) -> Value:
    window = {"strides": strides, "pads": paddings[:2] * 2, "dilations": dilations}
    return onnx.DeformConv(x, filter, offset, None, mask, group=groups, offset_group=deformable_groups, **window)


@lowers("roi_align", limits="needs boxes_num")
def roi_align(
    onnx: Builder,
    x: Value,
    boxes: Value,
    boxes_num: Value | None,
    *,
    pooled_height: int,
    pooled_width: int,
    spatial_scale: float,
    sampling_ratio: int,
    aligned: bool,
) -> Value:
    pooled = onnx.RoiAlign(
        x,
        boxes,
        image_of_each(onnx, boxes, boxes_num),
        output_height=pooled_height,
        output_width=pooled_width,
        spatial_scale=spatial_scale,
        sampling_ratio=max(sampling_ratio, 0),
        coordinate_transformation_mode="half_pixel" if aligned else "output_half_pixel",
    )
    if not aligned or sampling_ratio > 0:
        return pooled
    # A box without area has no samples, and their mean is NaN in Paddle.
    low, high = corners(onnx, boxes)
    return pooled + onnx.unsqueeze(onnx.Where(both(onnx, high > low), onnx.scalar(0, x.dtype), math.nan), 1, 2, 3)


@lowers("roi_pool", limits="needs boxes_num")
def roi_pool(
    onnx: Builder,
    x: Value,
    boxes: Value,
    boxes_num: Value | None,
    *,
    pooled_height: int,
    pooled_width: int,
    spatial_scale: float,
) -> Value:
    image = onnx.unsqueeze(onnx.cast(image_of_each(onnx, boxes, boxes_num), boxes.dtype), 1)
    pooled_shape = pooled_height, pooled_width
    pooled = onnx.MaxRoiPool(x, onnx.concat([image, boxes], 1), pooled_shape=pooled_shape, spatial_scale=spatial_scale)
    return pooled.assume([boxes.shape[0], x.shape[1], *pooled_shape])


def _bin_weights(onnx: Builder, start: Value, length: Value, bins: int, size: Dim) -> Value:
    """Along one axis, the share that each cell has in the mean of each bin of each box: [boxes, bins, size]."""
    start, step = onnx.unsqueeze(start, 1, 2), onnx.unsqueeze(length / bins, 1, 2)
    index, cells = np.arange(bins)[:, None], onnx.arange(size, start.dtype)
    is_inside = (cells >= onnx.Floor(step * index + start)) & (cells < onnx.Ceil(step * (index + 1) + start))
    inside = onnx.cast(is_inside, start.dtype)
    return inside / onnx.Max(onnx.ReduceSum(inside, [2]), 1)


@lowers("psroi_pool", limits="needs boxes_num")
def psroi_pool(
    onnx: Builder,
    x: Value,
    boxes: Value,
    boxes_num: Value | None,
    *,
    pooled_height: int,
    pooled_width: int,
    output_channels: int,
    spatial_scale: float,
) -> Value:
    """Each bin is the mean over channels of its own."""
    (images, _, height, width), pooled = x.shape, (output_channels, pooled_height, pooled_width)
    maps, image = onnx.reshape(x, [images, *pooled, height, width]), image_of_each(onnx, boxes, boxes_num)
    low, high = corners(onnx, onnx.Add(round_half_away(onnx, boxes), [0, 0, 1, 1]) * spatial_scale)
    sides = onnx.Max(high - low, 0.1)
    columns, rows = (
        _bin_weights(onnx, onnx.Gather(low, axis, axis=1), onnx.Gather(sides, axis, axis=1), bins, size)
        for axis, (bins, size) in enumerate([(pooled_width, width), (pooled_height, height)])
    )
    rows, columns = onnx.unsqueeze(rows, 2, 3), onnx.unsqueeze(columns, 3)

    def pool_box(box: Value) -> Trip:
        own = onnx.Gather(maps, onnx.Gather(image, box))
        return Trip([], scanned=[onnx.Gather(rows, box) @ own @ onnx.Gather(columns, box)])

    return onnx.reshape(onnx.loop(pool_box, [], trips=boxes.shape[0])[0], [boxes.shape[0], *pooled])
