"""The values that the attributes of Paddle ops may have. Paddle checks them only inside its kernels."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from p2o.dialects.core.constraints import require_at_least, require_one_of

_LAYOUTS = ("NCHW", "NHWC", "NCDHW", "NDHWC", "NCL", "NLC", "NCW", "NWC", "NC", "AnyLayout")
_NO_LAYOUT = ("", "ALL_LAYOUT", "UNDEFINED", "UNDEFINED(ANYLAYOUT)", "MKLDNNLAYOUT")
_POOLING = "SUM MEAN MAX MIN"
_CHOICES = {
    "code_type": "encode_center_size decode_center_size",
    "interp_method": "nearest linear bilinear bicubic trilinear",
    "message_op": "ADD MUL",
    "normalization": "forward backward ortho",
    "padding_algorithm": "EXPLICIT SAME VALID",
    "pooling_type": "avg max lp",
    "pooltype": _POOLING,
    "dropout.mode": "upscale_in_train downgrade_in_infer downscale_in_infer",
    "grid_sample.mode": "bilinear nearest",
    "grid_sample.padding_mode": "zeros border reflection",
    "kldiv_loss.reduction": "none sum mean batchmean",
    "median.mode": "avg min",
    "nanmedian.mode": "avg min",
    "nll_loss.reduction": "none sum mean",
    "pad3d.mode": "constant reflect replicate circular",
    "prelu.mode": "all channel element",
    "put_along_axis.reduce": "assign add mul multiply mean amax amin",
    "rnn.mode": "LSTM GRU RNN_TANH RNN_RELU",
    "send_u_recv.reduce_op": _POOLING,
    "send_ue_recv.reduce_op": _POOLING,
}
"""By the attribute's name, or where ops differ by the op's too."""

_SLIDING = ("conv", "pool", "fold")
_POSITIVE_IF_SLIDING = ("strides", "dilations", "groups", "deformable_groups", "kernel_sizes")
_POSITIVE = frozenset(
    """channel_shuffle.groups group_norm.groups maxout.groups pixel_shuffle.upscale_factor rnn.hidden_size
    pixel_unshuffle.downscale_factor rnn.num_layers shuffle_channel.group split_with_num.num frame.hop_length
    frame.frame_length stft.hop_length overlap_add.hop_length temporal_shift.seg_num lrn.n kthvalue.k
    roi_align.pooled_height roi_align.pooled_width roi_pool.pooled_height roi_pool.pooled_width
    shard_index.nshards yolo_box.class_num""".split()  # noqa: SIM905
)


def check_attribute_values(op_name: str, attrs: Mapping[str, Any]) -> None:
    """Raises `Refusal` for the first value that means nothing."""
    ignores_window = attrs.get("adaptive") or attrs.get("global_pooling")
    slides = any(word in op_name for word in _SLIDING) and not ignores_window
    for name, value in attrs.items():
        key = f"{op_name}.{name}"
        if name in ("data_format", "data_layout"):
            if value.upper() not in (*map(str.upper, _LAYOUTS), *_NO_LAYOUT):
                require_one_of(name, value, _LAYOUTS)
        elif value and isinstance(value, str) and (choices := _CHOICES.get(key) or _CHOICES.get(name)):
            require_one_of(name, value, choices.split())
        elif key in _POSITIVE or (slides and name in _POSITIVE_IF_SLIDING):
            require_at_least(name, value, 1)
