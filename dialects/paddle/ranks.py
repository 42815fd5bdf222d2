"""The ranks that Paddle ops take."""

from __future__ import annotations


def _each(names: str, words: str) -> dict[str, str]:
    return dict.fromkeys(names.split(), words)


RANKS = {
    **_each("cholesky det diagonal inverse matrix_power slogdet trace tril triu", "2+"),
    **_each("if while", "one"),
    **_each("cross dot", "1+ 1+"),
    **_each("bmm", "3 3"),
    **_each("mv", "2 1"),
    **_each("embedding", "_ 2"),
    **_each("conv2d conv2d_transpose depthwise_conv2d depthwise_conv2d_transpose", "4 4"),
    **_each("conv3d conv3d_transpose", "5 5"),
    **_each("fold linear_interp rnn", "3"),
    **_each("bicubic_interp bilinear_interp channel_shuffle fractional_max_pool2d lp_pool2d lrn", "4"),
    **_each("max_pool2d_with_index pixel_shuffle pixel_unshuffle pool2d temporal_shift unfold", "4"),
    **_each("fractional_max_pool3d max_pool3d_with_index pad3d pool3d trilinear_interp", "5"),
    **_each("nearest_interp", "3+"),
    **_each("grid_sample", "4+ 4+"),
    **_each("psroi_pool roi_align roi_pool yolo_box", "4 2"),
    **_each("flash_attn", "4 4 4"),
    **_each("index_sample", "2 2"),
    **_each("index_select", "1+ 1-"),
}
"""In the words of `require_ranks`."""
