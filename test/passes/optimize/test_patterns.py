"""Each pattern is rewritten to the ops named, and still gives Paddle's result."""

import math

import numpy as np
import paddle
import paddle.nn.functional as F
import pytest

from consistency.harness import trace
from consistency.table import Sample
from support import assert_same, normal, op_types, run_onnx, run_paddle, to_onnx

IMAGE, TOKENS, ROWS = normal(2, 4, 7, 6), normal(2, 5, 8), normal(3, 8)


def weight(*shape, seed=1):
    return paddle.assign(normal(*shape, seed=seed) / 2)


def conv(x, size=3, groups=1, seed=1, **options):
    return F.conv2d(x, weight(6, 4 // groups, size, size, seed=seed), weight(6), groups=groups, **options)


def deconv(x, groups=1):
    return F.conv2d_transpose(x, weight(4, 6 // groups, 3, 3), stride=2, groups=groups)


def norm(x, channels):
    mean, gain, bias = (weight(channels, seed=seed) for seed in range(3))
    return F.batch_norm(x, mean, paddle.abs(gain) + 0.5, gain, bias, training=False)


def per_channel(x, channels):
    return x * weight(1, channels, 1, 1) + weight(channels, 1, 1, seed=2)


def layer_norm(x):
    centred = x - x.mean(-1, keepdim=True)
    return centred / paddle.sqrt((centred**2).mean(-1, keepdim=True) + 1e-5) * weight(8) + weight(8, seed=2)


def attention(x):
    return F.softmax(paddle.matmul(x * 0.3, paddle.sin(x), transpose_y=True)) @ paddle.cos(x)


def flatten_by_hand(x):
    shape = paddle.shape(x)
    return x.reshape([shape[0] * shape[2] * shape[3], shape[1]])


def between_convs(x):
    return F.conv2d(F.relu(conv(x)) * 2 + 1, weight(2, 6, 3, 3), padding=1)


def scaled_heads(x):
    batch, length = paddle.shape(x)[0], paddle.shape(x)[1]
    return F.linear(x, weight(8, 8), weight(8)).reshape([batch, length, 2, 4]).transpose([0, 2, 1, 3]) / 3


def packed_heads(x):
    packed = x.reshape([0, 0, 2, 2, 2]).transpose([2, 0, 3, 1, 4])
    return F.softmax(packed[0] * packed[1] + packed[0])


def split_of_a_reshape(x):
    first, second = (part.flatten(2) for part in x.reshape([0, 2, 4]).cos().reshape([0, 2, 2, 2]).split(2, 1))
    return first + second


def mask_from_zeros(x):
    return paddle.where((paddle.zeros_like(x) + F.relu(weight(8))).astype(bool), x, 1.0)


PATTERNS = {
    "norm after conv": (lambda x: norm(conv(x, padding=1), 6), IMAGE, "Conv"),
    "norm before conv": (lambda x: conv(norm(x, 4)), IMAGE, "Conv"),
    "affine around grouped conv": (lambda x: per_channel(conv(per_channel(x, 4), groups=2), 6), IMAGE, "Conv"),
    "affine before padded conv": (lambda x: conv(x * 2 + 1, padding=1), IMAGE, "Add Conv"),
    "affine before same conv": (lambda x: conv(per_channel(x, 4), padding="SAME"), IMAGE, "Add Conv"),
    "norm after deconv": (lambda x: norm(deconv(x, groups=2), 6), IMAGE, "ConvTranspose"),
    "affine before deconv": (lambda x: deconv(per_channel(x, 4), groups=2), IMAGE, "Add ConvTranspose"),
    "padding before conv": (lambda x: conv(F.pad(x, [1, 0, 2, 1])), IMAGE, "Conv"),
    "parallel convs": (lambda x: conv(x, padding=1) + conv(x, size=1, seed=2), IMAGE, "Conv"),
    "affine around gemm": (lambda x: (1 - F.linear(x * weight(8) + 2, weight(8, 3), weight(3))) / 3, ROWS, "Gemm"),
    "scale after linear": (lambda x: F.linear(x, weight(8, 3), weight(3)) * 0.3, TOKENS, "MatMul Add"),
    "hardswish": (lambda x: x * F.relu6(x + 3) / 6, ROWS * 3, "HardSwish"),
    "gelu": (lambda x: 0.5 * x * (1 + paddle.erf(x / math.sqrt(2))), ROWS, "Gelu"),
    "tanh gelu": (lambda x: 0.5 * x * (1 + paddle.tanh(0.7978845608 * (x + 0.044715 * x**3))), ROWS, "Gelu"),
    "layer norm": (layer_norm, TOKENS, "LayerNormalization"),
    "rms norm": (lambda x: x * paddle.rsqrt((x * x).mean(-1, True) + 1e-6) * weight(8), TOKENS, "RMSNormalization"),
    "attention": (attention, IMAGE, "Sin Cos Attention"),
    "transposes": (lambda x: F.relu(x.transpose([0, 2, 3, 1]) + weight(4)).transpose([0, 3, 1, 2]), IMAGE, "Add Relu"),
    "shape arithmetic": (flatten_by_hand, IMAGE, "Reshape"),
    "cropping after conv": (lambda x: norm(conv(x, padding=2, stride=2)[:, :, 1:, 1:], 6), IMAGE, "Conv"),
    "shift between convs": (between_convs, IMAGE, "Conv Relu BatchNormalization Conv"),
    "linear layers": (lambda x: F.linear(F.linear(x, weight(8, 8), weight(8)), weight(8, 3), weight(3)), ROWS, "Gemm"),
    "scale after heads": (scaled_heads, TOKENS, "MatMul Add Reshape Transpose"),
    "packed heads": (packed_heads, TOKENS, "Reshape Transpose Split Mul Add Softmax"),
    "one minus": (lambda x: 1 - x.clip(0, 1).clip(0.25), ROWS, "Clip Sub"),
    "mask from zeros": (mask_from_zeros, ROWS, "Where"),
    "last of a stack": (lambda x: paddle.stack([x.sin(), x.cos()])[-1], ROWS, "Cos"),
    "flattened stack": (lambda x: paddle.stack([x, x.cos()], -2).flatten(-2), TOKENS, "Cos Concat"),
    "split of a reshape": (split_of_a_reshape, ROWS, "Reshape Cos Split Add"),
    "slices": (lambda x: x[:, 1:][:, :, :3][..., :], IMAGE, "Slice"),
}


@pytest.mark.parametrize(("function", "array", "ops"), PATTERNS.values(), ids=PATTERNS)
def test_pattern(function, array, ops, tmp_path):
    dynamic_axes = {2: [0], 3: [0, 1], 4: [0, 2, 3]}[array.ndim]
    feed = trace(Sample(function, array, dynamic=[dynamic_axes]), True, tmp_path)
    data, _ = to_onnx(tmp_path, opset=23)
    assert op_types(data) == ops.split()
    for sized in (feed, {"x0": np.repeat(array, 2, axis=dynamic_axes[-1])}):
        assert_same(run_onnx(data, sized, optimize=False), run_paddle(tmp_path, sized))
