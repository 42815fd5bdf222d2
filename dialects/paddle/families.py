"""Groups of Paddle ops whose types follow the same rules. In-place ops go by the name of their plain twin."""

from __future__ import annotations


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


ARITHMETIC = _names("add subtract multiply divide floor_divide remainder elementwise_pow maximum minimum fmax fmin")
BITWISE = _names("bitwise_and bitwise_or bitwise_xor bitwise_left_shift bitwise_right_shift")
COMPARISONS = _names("equal not_equal less_than less_equal greater_than greater_equal")
LOGICAL = _names("logical_and logical_or logical_xor")
CONVOLUTIONS = _names(
    """conv2d conv3d depthwise_conv2d depthwise_conv2d_bias depthwise_conv3d_bias conv2d_transpose conv3d_transpose
    depthwise_conv2d_transpose"""
)
ELEMENTWISE = _names(
    """abs acos acosh asin asinh atan atanh ceil celu clip cos cosh digamma elu erf erfinv exp expm1 floor gelu
    hardshrink hardsigmoid hardswish hardtanh leaky_relu lgamma log log10 log1p log2 logit logsigmoid mish pow
    reciprocal relu relu6 round rsqrt scale selu sigmoid sign silu sin sinh softplus softshrink softsign sqrt square
    stanh swish tan tanh tanh_shrink thresholded_relu trunc"""
)
"""Of one tensor."""
_LAYERS = _names(
    """batch_norm bicubic_interp bilinear_interp bmm cumsum dropout group_norm instance_norm layer_norm log_softmax
    matmul mean nearest_interp pool2d pool3d prelu prod softmax"""
)
REDUCTIONS = _names("all amax amin any frobenius_norm logsumexp max mean min nansum prod std sum var")
FLOAT_FUNCTIONS = ELEMENTWISE | CONVOLUTIONS | _LAYERS
"""Their first result has the type of their first operand, if that is a float."""
MOVING = _names(
    """amax amin assign concat expand expand_as flatten flip gather gather_nd index_select max min pad pad3d reshape
    roll scatter slice squeeze stack strided_slice take_along_axis tile topk transpose tril triu unsqueeze"""
)
"""Their first result holds elements of their first operand."""
