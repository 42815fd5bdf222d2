"""The ops of detectors from Paddle 1."""

import numpy as np
from graph import case

VARIANCES = [0.1, 0.1, 0.2, 0.2]


def boxes(g, *shape):
    corner = g.draw((*shape, 2), low=0, high=20)
    return np.concatenate([corner, corner + g.draw((*shape, 2), low=2, high=14)], -1)


def distinct(g, *shape):
    return (g.rng.permutation(np.prod(shape)).reshape(shape) / np.prod(shape)).astype("float32")


@case()
def anchors(g):
    x, picture = g.input(1, 2, (2, 3), (3, 2)), g.input(1, 1, (21, 30), (33, 20))
    sizes = {"anchor_sizes": [16.0, 40.0], "aspect_ratios": [0.5, 1.0, 2.0], "stride": [8.0, 12.0], "offset": 0.25}
    yield g.op("anchor_generator", "Anchors Variances", Input=x, variances=VARIANCES, **sizes)
    priors = {"Input": x, "Image": picture, "fixed_sizes": [6.0, 14.0], "fixed_ratios": [1.0, 2.0], "densities": [3, 1]}
    yield g.op("density_prior_box", "Boxes Variances", variances=VARIANCES, clip=False, **priors)
    yield g.op("density_prior_box", "Boxes", variances=VARIANCES, step_w=9.0, step_h=12.0, flatten_to_2d=True, **priors)


@case()
def first_suppression(g):
    """The first op finds nothing in the second sample."""
    found, scores = g.given(boxes(g, 2, 9), boxes(g, 1, 9)), g.given(distinct(g, 2, 3, 9), distinct(g, 1, 3, 9) / 9)
    options = {"score_threshold": 0.3, "nms_top_k": 6, "keep_top_k": 5, "normalized": False}
    yield g.op("multiclass_nms", BBoxes=found, Scores=scores, **options)
    options["score_threshold"] = 0.01
    yield g.op("multiclass_nms2", "Out Index:int32", BBoxes=found, Scores=scores, **options)


@case()
def two_stages(g):
    """Faster R-CNN, whose boxes belong to a picture by their LoD."""
    features, info = (
        g.given(g.draw((1, 2, 4, 5)), shape=[-1, 2, 4, 5]),
        g.given([[32, 40, 2]], [[30, 36, 0.5]], "float32"),
    )
    sizes = {"anchor_sizes": [8.0, 16.0], "aspect_ratios": [1.0], "stride": [8.0, 8.0], "variances": [1.0] * 4}
    anchors, variances = g.op("anchor_generator", "Anchors Variances", Input=features, **sizes)
    operands = {"Scores": g.given(distinct(g, 1, 2, 4, 5)), "BboxDeltas": g.input(1, 8, 4, 5, low=-0.5, high=0.5)}
    limits = {"pre_nms_topN": 30, "post_nms_topN": 8, "nms_thresh": 0.5, "min_size": 5.0, "eta": 1.0}
    rois, chances = g.op(
        "generate_proposals",
        "RpnRois RpnRoiProbs",
        ImInfo=info,
        Anchors=anchors,
        Variances=variances,
        **operands,
        **limits,
    )
    pooling = {"X": features, "ROIs": rois, "pooled_height": 2, "pooled_width": 2, "spatial_scale": 0.125}
    yield (
        rois,
        g.op("roi_align", **pooling),
        g.op("roi_pool", **pooling),
        g.op("box_clip", "Output", Input=rois, ImInfo=info),
    )
    levels = {"min_level": 2, "max_level": 3, "refer_level": 3, "refer_scale": 14}
    yield g.op("distribute_fpn_proposals", "MultiFpnRois*2 RestoreIndex:int32", FpnRois=rois, **levels)
    yield g.op("collect_fpn_proposals", "FpnRois", MultiLevelRois=[rois], MultiLevelScores=[chances], post_nms_topN=3)
    per_class = {"BBoxes": g.given(boxes(g, 6, 3), lod=1), "Scores": g.given(distinct(g, 6, 3), lod=1)}
    yield g.op("multiclass_nms", score_threshold=0.2, nms_top_k=-1, keep_top_k=4, normalized=False, **per_class)


@case()
def box_arithmetic(g):
    priors = g.given(boxes(g, 4), boxes(g, 2))
    yield [g.op("iou_similarity", X=priors, Y=g.given(boxes(g, 3)), box_normalized=flag) for flag in (False, True)]
    operands = {"TargetBox": g.input((4, 2), 12), "BoxScore": g.input((4, 2), 3, low=0)}
    variances = g.weight(values=np.array([0.1, 0.2, 0.3, 0.4], "float32"))
    yield g.op(
        "box_decoder_and_assign",
        "DecodeBox OutputAssignBox",
        PriorBox=priors,
        PriorBoxVar=variances,
        box_clip=0.3,
        **operands,
    )
    yield g.op("polygon_box_transform", "Output", Input=g.input((1, 2), 4, 2, 3))
