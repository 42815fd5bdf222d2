import math

import numpy as np
import paddle
from paddle import _C_ops
from paddle.vision import ops

from consistency.table import FLOATS, Sample, row

BATCH = [0]


def boxes(draw, *shape, extent=20.0, side=12.0, least=2.0):
    low = draw(*shape, 2, low=0, high=extent)
    return np.concatenate([low, low + draw(*shape, 2, low=least, high=side)], -1)


def odd_boxes(draw, *shape):
    """On a coarse grid, so that many touch, have no area or are inside out."""
    return draw.exactly(draw.indices(5, *shape, 4) * 0.75)


def scores(draw, *shape):
    return draw(*shape, low=0, high=1)


def counts(*numbers):
    return np.array(numbers, "int32")


def multiclass(
    bboxes, scores, rois_num=None, threshold=0.3, top=-1, keep=-1, overlap=0.3, normalized=True, eta=1.0, background=-1
):
    return _C_ops.multiclass_nms3(bboxes, scores, rois_num, threshold, top, keep, overlap, normalized, eta, background)


@row("multiclass_nms3")
def multiclass_nms3(draw):
    def sample(bboxes, **attrs):
        return Sample(multiclass, bboxes, scores(draw, len(bboxes), 3, bboxes.shape[1]), **attrs)

    yield sample(boxes(draw, 1, 30))
    yield sample(boxes(draw, 3, 30), top=8, keep=11, background=1, normalized=False)
    yield sample(boxes(draw, 2, 30), threshold=2.0, keep=5)
    yield sample(boxes(draw, 2, 0), keep=5)
    yield sample(boxes(draw, 2, 40, extent=6), overlap=0.8, eta=0.9, keep=30)
    yield sample(odd_boxes(draw, 2, 40))
    yield sample(odd_boxes(draw, 2, 40), normalized=False, overlap=0.1, keep=25)
    yield sample(boxes(draw, 2, 30, extent=1, side=0.3, least=0.1), normalized=False)
    tied = draw.exactly(draw.indices(4, 2, 3, 30) / 4) * draw.exactly([[[1]], [[0]]])
    yield Sample(multiclass, boxes(draw, 2, 30), tied, top=9, keep=7)
    for keep in (-1, 6):
        per_class = boxes(draw, 25, 3), scores(draw, 25, 3), counts(10, 0, 15)
        yield Sample(multiclass, *per_class, top=7, keep=keep, background=0)


@row("matrix_nms")
def matrix_nms(draw):
    def sample(bboxes, threshold=0.3, top=-1, keep=-1, **attrs):
        attrs |= {"score_threshold": threshold, "post_threshold": 0.25, "nms_top_k": top, "keep_top_k": keep}
        return Sample(ops.matrix_nms, bboxes, scores(draw, len(bboxes), 3, 20), return_index=True, **attrs)

    yield sample(boxes(draw, 1, 20))
    yield sample(boxes(draw, 3, 20), top=8, keep=12, background_label=-1, normalized=False)
    yield sample(boxes(draw, 2, 20), use_gaussian=True, gaussian_sigma=1.5, background_label=2)
    yield sample(boxes(draw, 2, 20), threshold=2.0)
    yield sample(odd_boxes(draw, 2, 20))


@row("nms")
def nms(draw):
    yield Sample(ops.nms, boxes(draw, 30), iou_threshold=0.2)
    yield Sample(ops.nms, odd_boxes(draw, 60), iou_threshold=0.1)
    yield Sample(lambda b, s: ops.nms(b, 0.3, s), boxes(draw, 30), scores(draw, 30))


@row("yolo_box")
def yolo_box(draw):
    def sample(channels, **attrs):
        attrs |= {"anchors": [10, 13, 16, 30], "class_num": 3, "conf_thresh": 0.3, "downsample_ratio": 8}
        inputs = draw(2, 2 * channels, 3, 4, low=-2, high=2), np.array([[24, 32], [50, 41]], "int32")
        return Sample(ops.yolo_box, *inputs, dynamic=[[0, 2, 3], BATCH], **attrs)

    yield sample(8)
    yield sample(8, clip_bbox=False, scale_x_y=1.25)
    yield sample(9, iou_aware=True, iou_aware_factor=0.4)


@row("prior_box")
def prior_box(draw):
    inputs = draw(1, 2, 3, 4), draw(1, 3, 20, 30)
    sizes = {"min_sizes": [2.0, 4.5], "max_sizes": [5.0, 9.0], "aspect_ratios": [2.0, 1.0, 0.5, 3.0]}
    yield Sample(ops.prior_box, *inputs, min_sizes=[3.0])
    yield Sample(ops.prior_box, *inputs, flip=True, clip=True, **sizes)
    yield Sample(ops.prior_box, *inputs, steps=[6.0, 5.0], offset=0.25, min_max_aspect_ratios_order=True, **sizes)


@row("box_coder")
def box_coder(draw):
    def with_variance(variance):
        return lambda prior, target, **attrs: ops.box_coder(prior, variance, target, **attrs)

    prior, variance, decoding = boxes(draw, 5), draw(5, 4, low=0.1, high=0.3), {"code_type": "decode_center_size"}
    yield Sample(ops.box_coder, prior, variance, boxes(draw, 3), dynamic=[BATCH] * 3)
    yield Sample(with_variance([0.1, 0.1, 0.2, 0.2]), prior, boxes(draw, 3), box_normalized=False, dynamic=[BATCH] * 2)
    yield Sample(ops.box_coder, prior, variance, draw(2, 5, 4), dynamic=[BATCH] * 3, **decoding)
    yield Sample(
        ops.box_coder, prior, variance, draw(5, 2, 4), axis=1, box_normalized=False, dynamic=[BATCH] * 3, **decoding
    )
    if draw.dtype == "float32":  # On float64, Paddle reads the list of float32 as if it were float64.
        yield Sample(with_variance([0.1, 0.1, 0.2, 0.2]), prior, draw(2, 5, 4), dynamic=[BATCH] * 2, **decoding)


@row("box_clip")
def box_clip(draw):
    def with_lod(bboxes, im_info):
        """Paddle's kernel reads the boxes of each image from a LoD."""
        tensor = paddle.to_tensor(bboxes)
        tensor.get_tensor().set_recursive_sequence_lengths([[len(bboxes) // len(im_info)] * len(im_info)])
        return [_C_ops.box_clip(tensor, paddle.to_tensor(im_info)).numpy()]

    im_info = draw.exactly([[25, 21, 2], [12, 18, 0.8]])
    yield Sample(_C_ops.box_clip, boxes(draw, 2, 6) - 4, im_info, reference=with_lod, dynamic=[[0, 1], BATCH])
    yield Sample(_C_ops.box_clip, boxes(draw, 6) - 4, im_info[:1], reference=with_lod, dynamic=[BATCH, []])


@row("generate_proposals", tolerances={"float32": (1e-4, 1e-4)})
def generate_proposals(draw):
    def sample(sizes, **attrs):
        maps = scores(draw, len(sizes), 3, 4, 5), draw(len(sizes), 12, 4, 5, low=-1, high=1)
        anchors = boxes(draw, 4, 5, 3), draw(4, 5, 3, 4, low=0.5, high=1)
        return Sample(ops.generate_proposals, *maps, draw.exactly(sizes), *anchors, return_rois_num=True, **attrs)

    yield sample([[25, 30]], pre_nms_top_n=40, post_nms_top_n=10)
    yield sample([[25, 30], [2, 2], [12, 9]], min_size=3.0, pixel_offset=True, nms_thresh=0.2)
    yield sample([[25, 30], [9, 9]], pre_nms_top_n=0, post_nms_top_n=0, pixel_offset=True, nms_thresh=0.7, eta=0.9)
    yield sample([[25, 30], [20, 20]], post_nms_top_n=5, nms_thresh=0.0)


@row("distribute_fpn_proposals")
def distribute_fpn_proposals(draw):
    def distribute(rois, rois_num, **attrs):
        return ops.distribute_fpn_proposals(rois, 2, 5, 4, 16, rois_num=rois_num, **attrs)

    on_the_edge = draw.exactly([[0, 0, side, side] for side in (32, 0, 8, 16, 4, 64, -20)])
    yield Sample(distribute, boxes(draw, 20, side=50), counts(8, 0, 12))
    yield Sample(distribute, boxes(draw, 9), counts(9), pixel_offset=True)
    yield Sample(distribute, on_the_edge, counts(3, 4))


@row("collect_fpn_proposals")
def collect_fpn_proposals(draw):
    def collect(*tensors, most):
        return _C_ops.collect_fpn_proposals(list(tensors[:2]), list(tensors[2:4]), list(tensors[4:]), most)

    levels = boxes(draw, 7), boxes(draw, 5), scores(draw, 7, 1), scores(draw, 5, 1), counts(3, 4), counts(4, 1)
    for most in (8, 20):
        yield Sample(collect, *levels, most=most, dynamic=[BATCH] * 6)


def pooled(function, draw, rois, per_image, channels=3, **attrs):
    x = draw(len(per_image), channels, 9, 11)
    return Sample(function, x, rois, counts(*per_image), dynamic=[[0, 2, 3], BATCH, BATCH], **attrs)


@row("roi_align", dtypes=FLOATS)
def roi_align(draw):
    for aligned in (True, False):
        attrs = {"output_size": (2, 3), "spatial_scale": 0.5, "aligned": aligned}
        yield pooled(ops.roi_align, draw, boxes(draw, 7, least=0.1) - 4, (3, 0, 4), **attrs)
        yield pooled(ops.roi_align, draw, boxes(draw, 5) - 4, (5,), sampling_ratio=2, **attrs)
        yield pooled(ops.roi_align, draw, draw.exactly([[0, 0, 0, 0], [2, 3, 2, 9], [3, 3, 4, 4]]), (1, 2), **attrs)
    yield pooled(ops.roi_align, draw, boxes(draw, 0), (0, 0), output_size=2)


@row("roi_pool", dtypes=FLOATS)
def roi_pool(draw):
    yield pooled(ops.roi_pool, draw, boxes(draw, 7) - 4, (3, 0, 4), output_size=(2, 3), spatial_scale=0.5)
    yield pooled(ops.roi_pool, draw, odd_boxes(draw, 9) * 2, (9,), output_size=2)
    yield pooled(ops.roi_pool, draw, boxes(draw, 0), (0, 0), output_size=2)


@row("psroi_pool")
def psroi_pool(draw):
    yield pooled(ops.psroi_pool, draw, boxes(draw, 7) - 4, (3, 0, 4), 12, output_size=(2, 3), spatial_scale=0.5)
    yield pooled(ops.psroi_pool, draw, odd_boxes(draw, 9) * 2, (9,), 8, output_size=2)


@row("deformable_conv", tolerances={"float32": (1e-4, 1e-4)})
def deformable_conv(draw):
    def convolve(x, offset, weight, mask=None, **attrs):
        return ops.deform_conv2d(x, offset, weight, mask=mask, **attrs)

    spatial = [0, 2, 3]
    yield Sample(convolve, draw(1, 2, 5, 6), draw(1, 18, 3, 4), draw(3, 2, 3, 3), dynamic=[spatial, spatial, []])
    inputs = draw(2, 6, 7, 6), draw(2, 36, 4, 6), draw(6, 3, 3, 2), scores(draw, 2, 18, 4, 6)
    attrs = {"stride": (2, 1), "padding": (1, 1), "dilation": (1, 2), "groups": 2, "deformable_groups": 3}
    yield Sample(convolve, *inputs, dynamic=[spatial, spatial, [], spatial], **attrs)


def polygons(draw, count, corners, roughness):
    """Stars around scattered centres, clockwise or not. A rough one is not convex."""
    turns = (np.arange(corners) / corners + draw.rng.random((2, count, 1))) * draw.rng.choice([-1, 1], (2, count, 1))
    radii = draw.rng.uniform(4, 8, (2, count, 1)) * (1 - roughness * draw.rng.random((2, count, corners)))
    offsets = np.stack([radii * np.cos(turns * math.tau) * 1.5, radii * np.sin(turns * math.tau)], -1)
    return draw.exactly((offsets + draw.rng.uniform(500, 525, (2, count, 1, 2))).reshape(2, count, -1))


@row("polygon_nms", ops=["multiclass_nms3"], dtypes=FLOATS)
def polygon_nms(draw):
    def sample(corners, **attrs):
        return Sample(multiclass, corners, scores(draw, 2, 3, corners.shape[1]), dynamic=[[0, 1], [0, 2]], **attrs)

    upright = np.round(boxes(draw, 2, 30, extent=10))[..., [0, 1, 2, 1, 2, 3, 0, 3]]  # They share edges and corners.
    upright[:, 1], upright[:, 2] = upright[:, 0], 5
    yield sample(polygons(draw, 40, 4, 0), overlap=0.1, normalized=False)
    yield sample(polygons(draw, 30, 8, 0.7), overlap=0.2, top=20, keep=25)
    yield sample(upright, overlap=0.31)
    yield sample(upright, overlap=0.0)
