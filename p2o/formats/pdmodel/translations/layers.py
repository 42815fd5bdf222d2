"""Normalisation, pooling, resizing, quantisation and losses."""

from __future__ import annotations

from p2o.dialects.core.dtypes import INT64
from p2o.formats.pdmodel.source import Results, Source, translates
from p2o.support.diagnostics import Refusal

_SPATIAL_RANKS = {"linear": 1, "nearest": 2, "bilinear": 2, "bicubic": 2, "trilinear": 3}


@translates("batch_norm", "sync_batch_norm")
def batch_norm(op: Source) -> Results:
    op.ignore("MomentumTensor")  # It only moves the running statistics.
    return op.by_table("batch_norm")


@translates("inplace_abn")
def activated_batch_norm(op: Source) -> Results:
    op.ignore("use_sync_bn")
    y, activation, alpha = batch_norm(op)["Y"], op.attr("activation", ""), op.attr("alpha", 0.1)
    match activation:
        case "" | "identity":
            return {"Y": y}
        case "leaky_relu":
            return {"Y": op.emit("leaky_relu", y, negative_slope=alpha)}
        case "elu":
            return {"Y": op.emit("elu", y, alpha=alpha)}
    raise Refusal(f"has the unknown activation '{activation}'")


@translates("data_norm")
def data_norm(op: Source) -> Results:
    op.ignore("epsilon", "summary_decay_rate", "sync_stats", "data_layout")
    if op.attr("slot_dim", -1) > 0:
        raise Refusal("treats empty slots apart (slot_dim), which p2o doesn't convert")
    count = op.input("BatchSize")
    mean = op.emit("divide", op.input("BatchSum"), count)
    scale = op.emit("sqrt", op.emit("divide", count, op.input("BatchSquareSum")))
    y = op.emit("multiply", op.emit("subtract", op.input("X"), mean), scale)
    if op.attr("enable_scale_and_shift", False):
        y = op.emit("add", op.emit("multiply", y, op.input("scale_w")), op.input("bias"))
    return {"Y": y, "Means": mean, "Scales": scale}


@translates("dropout_nd")
def dropout_nd(op: Source) -> Results:
    if op.attr("axis", ()) and not op.attr("is_test", False):
        raise Refusal("drops out along axes, as in training; call eval() before exporting the model")
    return op.by_table("dropout")


@translates("unpool", "unpool3d")
def unpool(op: Source) -> Results:
    op.ignore("unpooling_type")  # There is only one.
    return op.by_table()


@translates("deformable_conv_v1")
def deformable_conv_v1(op: Source) -> Results:
    return op.by_table("deformable_conv", mask=None)


@translates("spp")
def spatial_pyramid_pool(op: Source) -> Results:
    return op.as_legacy("X", pyramid_height=..., pooling_type=...)


@translates(*(f"{method}_interp" for method in _SPATIAL_RANKS))
def first_resize(op: Source) -> Results:
    """The first versions use a scale only for the result's size, and sample by the ratio of the sizes."""
    scale, successor = op.first("Scale", "@scale", default=0.0), f"{op.type}_v2"
    if op.has("SizeTensor") or op.has("OutSize") or (isinstance(scale, float) and scale <= 0):
        return op.by_table(successor, scale=(), scale_tensor=None)
    if isinstance(scale, float) and scale.is_integer():
        return op.by_table(successor, scale=(scale,) * _SPATIAL_RANKS[op.type.removesuffix("_interp")])
    layout = op.attr("data_layout", "NCHW")
    sizes = op.emit("legacy.scaled_sizes", op.input("X"), scale, data_format=layout, gives=INT64)
    return op.by_table(successor, scale=(), scale_tensor=None, out_size=sizes)


@translates("quantize_linear", "dequantize_linear")
def quantize_linear(op: Source) -> Results:
    """Paddle 3 added `qmin` and `qmax`. Before that they followed from `bit_length`."""
    if op.attr("is_test", True):
        op.ignore("moving_rate")
    elif abs(op.attr("moving_rate", 0.9) - 0.9) > 1e-6:
        raise Refusal("is in training mode, where it remembers earlier runs; save the model after calling eval()")
    if op.has("qmax"):
        return op.by_table()
    bits = op.attr("bit_length", 8)
    if not 2 <= bits <= 24:
        raise Refusal(f"has the bit length {bits}, which is not from 2 to 24")
    if bits != 8:
        op.changed_since = "the bit length is now ignored"
    return op.by_table(qmin=-(1 << bits - 1), qmax=(1 << bits - 1) - 1)


@translates("cross_entropy", "cross_entropy2")
def cross_entropy(op: Source) -> Results:
    """It takes probabilities, not logits."""
    return op.as_legacy("X Label", "Y", soft_label=False, ignore_index=-100)
