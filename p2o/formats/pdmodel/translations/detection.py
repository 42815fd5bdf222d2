"""Anchors, proposals, regions and suppression. Where they tell pictures apart by LoD, there is one picture a run."""

from __future__ import annotations

from p2o.dialects.core.dtypes import INT32
from p2o.dialects.core.types import make_type
from p2o.formats.pdmodel.emitter import dtype_of
from p2o.formats.pdmodel.source import Results, Source, translates


@translates("anchor_generator")
def anchor_generator(op: Source) -> Results:
    required = dict.fromkeys(["anchor_sizes", "aspect_ratios", "variances"], ...)
    return op.as_legacy("Input", "Anchors Variances", stride=(16.0, 16.0), offset=0.5, **required)


@translates("density_prior_box")
def density_prior_box(op: Source) -> Results:
    defaults = {"clip": True, "flatten_to_2d": False, "step_w": 0.0, "step_h": 0.0, "offset": 0.5}
    required = dict.fromkeys(["variances", "fixed_sizes", "fixed_ratios", "densities"], ...)
    return op.as_legacy("Input Image", "Boxes Variances", **defaults, **required)


@translates("box_decoder_and_assign")
def box_decoder_and_assign(op: Source) -> Results:
    return op.as_legacy("PriorBox PriorBoxVar TargetBox BoxScore", "DecodeBox OutputAssignBox", box_clip=4.135)


@translates("iou_similarity")
def iou_similarity(op: Source) -> Results:
    return op.as_legacy("X Y", box_normalized=True)


@translates("polygon_box_transform")
def polygon_box_transform(op: Source) -> Results:
    return op.as_legacy("Input", "Output")


@translates("box_clip")
def box_clip(op: Source) -> Results:
    return op.by_table(im_info=op.only_item("ImInfo")) if op.reads_lod else op.by_table()


@translates("multiclass_nms", "multiclass_nms2", "multiclass_nms3")
def multiclass_nms(op: Source) -> Results:
    scores = op.input("Scores")
    if len(op.declared("Scores").dims) != 2:
        results = op.by_table("multiclass_nms3", scores=op.makes_sequences("Scores"))
    else:
        results = op.by_table("multiclass_nms3", rois_num=op.optional("RoisNum") or op.size(scores, 0))
    if "Index" not in op.outputs:
        results["Out"] = op.emit("legacy.or_minus_one", results["Out"])
    return results


@translates("generate_proposals", "generate_proposals_v2")
def generate_proposals(op: Source) -> Results:
    scores = op.makes_sequences("Scores")
    if op.type == "generate_proposals_v2":
        return op.by_table(scores=scores)
    operands = [scores, *map(op.input, ("BboxDeltas", "ImInfo", "Anchors", "Variances"))]
    op.rename(pre_nms_topN="pre_nms_top_n", post_nms_topN="post_nms_top_n")
    attrs = {name: op.attr(name) for name in ("pre_nms_top_n", "post_nms_top_n", "nms_thresh", "min_size", "eta")}
    types = [make_type(dtype, None) for dtype in (dtype_of(scores), dtype_of(scores), INT32)]
    results = op.create("legacy.generate_proposals", operands, types, attrs).results
    return dict(zip(("RpnRois", "RpnRoiProbs", "RpnRoisNum"), results))


@translates("roi_align", "roi_pool", "psroi_pool")
def roi_pooling(op: Source) -> Results:
    if op.reads_lod:
        return op.by_table(x=op.only_item("X"), boxes_num=op.size(op.input("ROIs"), 0))
    if offsets := op.optional("RoisLod"):
        return op.by_table(boxes_num=op.emit("subtract", op.slice(offsets, 0, 1), op.slice(offsets, 0, 0, -1)))
    return op.by_table()


@translates("distribute_fpn_proposals")
def distribute_fpn_proposals(op: Source) -> Results:
    return op.by_table(rois_num=op.size(op.input("FpnRois"), 0)) if op.reads_lod else op.by_table()


@translates("collect_fpn_proposals")
def collect_fpn_proposals(op: Source) -> Results:
    if not op.reads_lod:
        return op.by_table()
    return op.by_table(multi_level_rois_num=[op.size(rois, 0) for rois in op.inputs("MultiLevelRois")])
