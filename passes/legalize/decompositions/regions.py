"""Ops that read a feature map at places that are computed: RoiAlign, MaxRoiPool and DeformConv."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from p2o.dialects.core.dtypes import INT64
from p2o.passes.builder import Builder, Dim, Node, Value
from p2o.passes.builder.control_flow import Trip
from p2o.passes.formulas.rounding import round_half_away
from p2o.passes.legalize.registry import decomposes, older_form
from p2o.support.diagnostics import Refusal


def _averaging(onnx: Builder, start: Value, side: Value, bins: int, ratio: int, size: Dim) -> tuple[Value, Value]:
    """Along one axis of a box: the cells that it reaches, and the weight of each in each bin, [bins, cells]."""
    step, extent = side / bins, onnx.scalar(size, start.dtype)
    samples = onnx.scalar(ratio, start.dtype) if ratio > 0 else onnx.Max(onnx.Ceil(step), 0)
    places = start + step * ((onnx.arange(samples, start.dtype) + 0.5) / samples + np.arange(bins)[:, None])
    shares = onnx.cast((places >= -1) & (places <= extent), start.dtype) / samples

    def inside(place: Value) -> Value:
        return onnx.Min(onnx.Max(place, 0), extent - 1)

    first, last = inside(onnx.Floor(onnx.Min(start, start + side))), inside(onnx.Ceil(onnx.Max(start, start + side)))
    cells = first + onnx.arange(last - first + 1, start.dtype)
    nearness = onnx.Max(1 - onnx.Abs(onnx.unsqueeze(inside(places), 2) - cells), 0)
    return onnx.cast(cells, INT64), onnx.ReduceSum(nearness * onnx.unsqueeze(shares, 2), [1], keepdims=0)


@decomposes("RoiAlign")
def roi_align(
    onnx: Builder,
    x: Value,
    rois: Value,
    images: Value,
    *,
    coordinate_transformation_mode: str,
    mode: str,
    output_height: int,
    output_width: int,
    sampling_ratio: int,
    spatial_scale: float,
) -> Value:
    """The mean of bilinear samples is separable: a matrix for the rows of a box, and one for its columns."""
    if mode != "avg":
        raise Refusal(f"has no exact decomposition in the mode '{mode}'")
    is_centered = coordinate_transformation_mode == "half_pixel"
    starts, ends = onnx.split(rois * spatial_scale - 0.5 * is_centered, 1, [2, 2])
    sides = ends - starts if is_centered else onnx.Max(ends - starts, 1)

    def pool_box(box: Value) -> Trip:
        start, side, image = (onnx.Gather(each, box) for each in (starts, sides, images))
        (columns, across), (rows, down) = (
            _averaging(onnx, onnx.Gather(start, axis), onnx.Gather(side, axis), bins, sampling_ratio, x.shape[3 - axis])
            for axis, bins in enumerate([output_width, output_height])
        )
        first, last = (onnx.vector([image, onnx.Gather(rows, [i]), onnx.Gather(columns, [i])]) for i in (0, -1))
        patch = onnx.Slice(x, first, last + 1, [0, 2, 3])
        return Trip([], scanned=[down @ patch @ onnx.transpose(across, [1, 0])])

    pooled = onnx.loop(pool_box, [], trips=rois.shape[0])[0]
    return onnx.reshape(pooled, [rois.shape[0], x.shape[1], output_height, output_width])


@older_form("RoiAlign", before=16)
def roi_align_without_half_pixel(onnx: Builder, node: Node) -> Value:
    """The older op widens a box to one cell, so boxes that are thinner are pooled again, one by one."""
    (x, rois, images), attrs = node.operands, dict(node.attrs)
    if attrs.pop("coordinate_transformation_mode") != "half_pixel":
        return onnx.emit("RoiAlignV10", x, rois, images, like=node.outputs, **attrs)[0]
    shifted = rois * attrs["spatial_scale"] - 0.5
    unscaled: dict[str, Any] = attrs | {"spatial_scale": 1.0}
    [pooled] = onnx.emit("RoiAlignV10", x, shifted, images, like=node.outputs, **unscaled)
    starts, ends = onnx.split(shifted, 1, [2, 2])
    thin = onnx.Compress(onnx.arange(rois.shape[0]), onnx.ReduceMin(ends - starts, [1], keepdims=0) < 1, axis=0)
    redone = roi_align(onnx, x, onnx.Gather(rois, thin), onnx.Gather(images, thin), **node.attrs)
    return onnx.ScatterND(pooled, onnx.unsqueeze(thin, 1), redone)


@decomposes("MaxRoiPool")
def max_roi_pool(onnx: Builder, x: Value, rois: Value, *, pooled_shape: tuple[int, ...], spatial_scale: float) -> Value:
    """A box's maxima along the rows, and then along the columns. A bin that lies outside the image holds 0."""
    images, boxes = onnx.split(rois, 1, [1, 4])
    starts, ends = onnx.split(round_half_away(onnx, boxes * spatial_scale), 1, [2, 2])
    steps = onnx.Max(ends - starts + 1, 1) / list(pooled_shape[::-1])

    def pool_box(box: Value) -> Trip:
        maps = onnx.Gather(x, onnx.scalar(onnx.Gather(images, box), INT64))
        is_filled = onnx.constant(True)
        for axis, bins in enumerate(pooled_shape):
            start, step = (onnx.Gather(onnx.Gather(each, box), 1 - axis) for each in (starts, steps))
            index, cells = np.arange(bins)[:, None], onnx.arange(x.shape[2 + axis], x.dtype) - start
            is_inside = (cells >= onnx.Floor(step * index)) & (cells < onnx.Ceil(step * (index + 1)))
            lines = onnx.unsqueeze(onnx.transpose(maps, [0, 2, 1]), 2)
            maps = onnx.ReduceMax(onnx.Where(is_inside, lines, -math.inf), [3], keepdims=0)
            is_filled = onnx.unsqueeze(is_filled, axis) & (
                onnx.ReduceSum(onnx.cast(is_inside, x.dtype), [1], keepdims=0) > 0
            )
        return Trip([], scanned=[onnx.Where(is_filled, maps, 0)])

    return onnx.reshape(onnx.loop(pool_box, [], trips=rois.shape[0])[0], [rois.shape[0], x.shape[1], *pooled_shape])


def _neighbours(onnx: Builder, places: Value, size: Dim) -> tuple[Value, Value]:
    """The cell before each place, counted from a border of one cell, and the share of the cell after it."""
    places = onnx.Where((places > -1) & (places < onnx.scalar(size, places.dtype)), places, -1)
    before = onnx.Floor(places)
    return onnx.cast(before, INT64) + 1, places - before


@decomposes("DeformConv")
def deform_conv(
    onnx: Builder,
    x: Value,
    weight: Value,
    offset: Value,
    bias: Value | None = None,
    mask: Value | None = None,
    *,
    group: int,
    offset_group: int,
    **window: Any,
) -> Value:
    """Gathers the four cells around each tap, with all their channels at once, and ends in a matrix product."""
    if x.rank != 4:
        raise Refusal("is decomposed only for two spatial axes")
    (images, _, height, width), (filters, depth, *kernel), sizes = x.shape, weight.shape, offset.shape[2:]
    taps, points, channels = kernel[0] * kernel[1], sizes[0] * sizes[1], depth * group // offset_group

    def by_tap(maps: Value) -> Value:
        """To [images, height, width, taps, offset groups]."""
        return onnx.transpose(onnx.reshape(maps, [images, offset_group, taps, *sizes]), [0, 3, 4, 2, 1])

    def along(axis: int) -> tuple[Value, Value]:
        stride, dilation = (window.get(name, (1, 1))[axis] for name in ("strides", "dilations"))
        tap = onnx.arange(taps)
        tap = onnx.Mod(tap, kernel[1]) if axis else tap / kernel[1]
        origin = onnx.arange(sizes[axis]) * stride - window.get("pads", (0, 0))[axis]
        regular = onnx.unsqueeze(origin, *range(1, 4 - axis)) + onnx.unsqueeze(tap * dilation, 1)
        places = by_tap(onnx.slice(offset, 1, axis, step=2)) + onnx.cast(regular, x.dtype)
        return _neighbours(onnx, places, x.shape[2 + axis])

    (row, down), (column, across) = along(0), along(1)
    bordered = onnx.transpose(onnx.Pad(x, [0, 0, 1, 1] * 2), [0, 2, 3, 1])
    table = onnx.reshape(bordered, [images * (height + 2) * (width + 2) * offset_group, channels])
    row = row + onnx.unsqueeze(onnx.arange(images) * (height + 2), 1, 2, 3, 4)
    first = (row * (width + 2) + column) * offset_group + np.arange(offset_group)
    corners = onnx.vector([0, 1, width + 2, width + 3]) * offset_group
    down, across = (onnx.reshape(share, [-1, 1, 1]) for share in (down, across))
    shares = (down * [-1, -1, 1, 1] + [1, 1, 0, 0]) * (across * [-1, 1, -1, 1] + [1, 0, 1, 0])
    if mask is not None:
        shares = shares * onnx.reshape(by_tap(mask), [-1, 1, 1])
    samples = shares @ onnx.Gather(table, onnx.reshape(first, [-1, 1]) + corners)

    samples = onnx.move_axis(onnx.reshape(samples, [images * points, taps, group, depth]), 2, 0)
    matrices = onnx.transpose(onnx.reshape(weight, [group, filters // group, depth, taps]), [0, 3, 2, 1])
    samples = onnx.reshape(samples, [group, images * points, taps * depth])
    y = samples @ onnx.reshape(matrices, [group, taps * depth, filters // group])
    y = onnx.transpose(onnx.reshape(y, [group, images, points, filters // group]), [1, 0, 3, 2])
    y = onnx.reshape(y, [images, filters, *sizes])
    return y if bias is None else y + onnx.unsqueeze(bias, 1, 2)
