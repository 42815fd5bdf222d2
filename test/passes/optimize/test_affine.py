import numpy as np

from p2o.passes.optimize import affine
from support.rules import Match, Miss, op, rule_tests, weight

IMAGE = "n,4,6,5"
NEAR_250 = (250 + np.random.default_rng(0).standard_normal((3, 64)) / 10).astype("float32")


def conv(x, groups=1, size=3, bias=True, **attrs):
    return op.Conv(x, weight(6, 4 // groups, size, size), weight(6) if bias else None, group=groups, **attrs)


def deconv(x, groups=1):
    return op.ConvTranspose(x, weight(4, 6 // groups, 3, 3), group=groups, strides=[2, 2])


def norm(x, channels):
    return op.BatchNormalization(x, weight(channels), weight(channels), weight(channels), abs(weight(channels)) + 0.5)


def per_channel(x, channels):
    return x * (abs(weight(1, channels, 1, 1)) + 0.5) + weight(channels, 1, 1)


def linear(x, inputs=4, outputs=6):
    return x @ weight(inputs, outputs) + weight(outputs)


def heads(x):
    return op.Transpose(op.Reshape(x, [0, 0, 2, 3]), perm=[0, 2, 1, 3])


def between(f, after=lambda x: op.MaxPool(x, kernel_shape=[2, 2])):
    return lambda x: after(f(op.Relu(conv(x))))


CASES = {
    affine.fold_into_producer: [
        Match(lambda x: norm(conv(x, pads=[1, 1, 1, 1]), 6), x=IMAGE, leaves="Conv"),
        Match(lambda x: per_channel(conv(x, groups=2, bias=False), 6), x=IMAGE, leaves="Conv"),
        Match(lambda x: norm(deconv(x, groups=2), 6), x=IMAGE, leaves="ConvTranspose"),
        Match(lambda x: (weight(6) - op.Gemm(x, weight(6, 4), weight(1), transB=1)) / 3.0, x="n,4", leaves="Gemm"),
        Match(lambda x: op.Gemm(x, weight(4, 4)) * weight(4) - weight(4), x="n,4", leaves="Gemm"),
        Match(lambda x: (x @ weight(4, 4)) * weight(4), x="n,m,4", leaves="MatMul"),
        Miss(lambda x: (y := conv(x), norm(y, 6)), x=IMAGE),
        Miss(lambda x: conv(x) * weight(6), x="n,4,8,8"),
        Miss(lambda x: conv(x) * weight(1, 1, 6, 1, 1), x=IMAGE),
        Miss(lambda x: op.Gemm(x, weight(4, 1)) * weight(3), x="n,4"),
        Miss(lambda x, w: op.Gemm(x, w) + 1.0, x="2,4", w="4,m"),
        Miss(lambda x: 2.0 / op.Gemm(x, weight(4, 6)), x="n,4"),
        Miss(lambda x: op.Gemm(x, weight(4, 6), weight(6), beta=2.0) + weight(6), x="n,4"),
        Miss(lambda x: op.Gemm(x, weight(4, 6), weight(3, 6)) * weight(6), x="3,4"),
        Miss(lambda x: (x @ weight(2, 4, 4)) * weight(4), x="2,m,4"),
        Miss(lambda x: norm(x @ weight(4, 4), 4), x="n,4,4"),
        Miss(lambda x: op.Gemm(x, weight(4, 6) * 10) * 3e38, x=np.full((1, 4), 1e-30, "float32")),
        Miss(lambda x: op.Gemm(x, weight(4, 6)) + 12582912.0 - 12582912.0, x="n,4"),
        Miss(lambda x: (x @ weight(4, 6, dtype="float16")) * np.float16(3), x="float16:n,4", tolerance=1e-2),
    ],
    affine.fold_into_linear: [
        Match(lambda x: weight(6) - linear(x) * weight(6), x="n,m,4", leaves="MatMul Add"),
        Match(lambda x: linear(x) + weight(6), x="n,m,4", leaves="MatMul Add"),
        Miss(lambda x: linear(x) * weight(6, 1), x="n,6,4"),
        Miss(lambda x: (y := linear(x), y * weight(6)), x="n,m,4"),
        Miss(lambda x, w: (x @ w + weight(6)) * weight(6), x="n,m,4", w="4,6"),
    ],
    affine.fold_into_distant_linear: [
        Match(lambda x: heads(linear(x)) / 3.0, x="n,m,4", leaves="MatMul Add Reshape Transpose"),
        Match(lambda x, k: heads(x @ weight(4, 6)) @ k * 0.3, x="n,m,4", k="3,2"),
        Match(lambda x: heads(weight(6) + x @ weight(4, 6)) * 3.0, x="n,m,4", leaves="MatMul Add Reshape Transpose"),
        Miss(lambda x: heads(op.Relu(linear(x))) * -3.0, x="n,m,4"),
        Miss(lambda x, b: heads(x @ weight(4, 6) + b) * 3.0, x="n,m,4", b="6"),
        Miss(lambda x: (y := heads(linear(x)), y * 3.0), x="n,m,4"),
        Miss(lambda x: heads(linear(x)) * [[[[[3.0]]]]], x="n,m,4"),
        Miss(lambda x: (heads(linear(x)) * 1e-30, heads(linear(x)) / 1e30), x="n,m,4"),
    ],
    affine.fold_input_scale: [
        Match(lambda x: conv(x * weight(4, 1, 1), groups=2, pads=[1, 1, 1, 1]), x=IMAGE, leaves="Conv"),
        Match(lambda x: deconv(x * weight(4, 1, 1), groups=2), x=IMAGE, leaves="ConvTranspose"),
        Match(lambda x: op.Gemm(x / weight(4), weight(4, 4), transB=1), x="n,4", leaves="Gemm", tolerance=1e-4),
        Match(lambda x: (y := x * weight(4)) @ weight(4, 4) + y @ weight(4, 4), x="n,m,4", leaves="MatMul MatMul Add"),
        Miss(lambda x: conv(x * weight(4)), x="n,4,4,4"),
        Miss(lambda x: op.Gemm(x * weight(4), weight(4, 4), transA=1), x="4,4"),
        Miss(lambda x: (y := x * weight(4), y @ weight(4, 4)), x="n,4"),
    ],
    affine.fold_scale_before_shift: [
        Match(lambda x: conv(per_channel(x, 4), pads=[0, 0, 0, 1]), x=IMAGE, leaves="Add Conv"),
        Match(lambda x: conv(x / 3.0 - 1.0, auto_pad="SAME_UPPER"), x=IMAGE, leaves="Add Conv"),
        Match(lambda x: deconv(per_channel(x, 4), groups=2), x=IMAGE, leaves="Add ConvTranspose"),
        Match(lambda x: (x * 3.0 + weight(4)) @ weight(4, 4), x="n,m,4", leaves="Add MatMul"),
        Miss(lambda x: conv(x * [[[0.0]], [[1.0]], [[2.0]], [[3.0]]] + 1.0, pads=[1, 1, 1, 1]), x=IMAGE),
        Miss(lambda x: conv(1.0 - x * 3.0, pads=[1, 1, 1, 1]), x=IMAGE),
    ],
    affine.fold_input_shift: [
        Match(lambda x: conv(per_channel(x, 4), groups=2), x=IMAGE, leaves="Conv"),
        Match(lambda x: conv(norm(x, 4), size=1, bias=False, auto_pad="SAME_LOWER"), x=IMAGE, leaves="Conv"),
        Match(lambda x: linear(x + weight(4), 4, 4) * 2.0, x="n,4", leaves="Gemm"),
        Match(lambda x: op.Gemm(weight(4) - x, weight(4, 4), transB=1), x="n,4", leaves="Gemm"),
        Miss(lambda x: conv(x + 1.0, pads=[0, 0, 0, 1]), x=IMAGE),
        Miss(lambda x: conv(x + 1.0, auto_pad="SAME_UPPER"), x=IMAGE),
        Miss(lambda x: linear((x - 250.0) / 0.1, 64), x=NEAR_250),
        Miss(lambda x: op.Conv((x - 250.0) / 0.1, weight(3, 1, 64)), x=NEAR_250[:, None]),
        Miss(lambda x: op.Gemm(x - 250.0, weight(64, 3) / 1000), x=NEAR_250, tolerance=1e-8),
        Miss(lambda x: linear((x - 1.0) / 0.0004, 64), x=NEAR_250 / 250),
        Miss(lambda x: op.Gemm(x - 1.0, weight(64, 3)) * 2500.0, x=NEAR_250 / 250),
    ],
    affine.shift_between_convolutions: [
        Match(between(lambda x: per_channel(x, 6)), x=IMAGE, leaves="Conv Relu BatchNormalization MaxPool"),
        Match(between(lambda x: x - 2.0), x=IMAGE, leaves="Conv Relu BatchNormalization MaxPool"),
        Miss(between(lambda x: x + 2.0, after=op.GlobalAveragePool), x="n,4,3,3"),
        Miss(between(lambda x: 2.0 - x), x=IMAGE),
        Miss(between(lambda x: x + weight(6)), x="n,4,8,8"),
        Miss(between(lambda x: x + 2.0, after=op.Exp), x=IMAGE),
        Miss(lambda x: op.MaxPool(x + 2.0, kernel_shape=[2, 2]), x=IMAGE),
    ],
}

test_rule = rule_tests(CASES)
