import numpy as np

from p2o.passes.optimize.arithmetic import upsampling
from support.layers import conv, upsample
from support.rules import Match, Miss, op, rule_tests, weight


def deconv(x, inputs, outputs, size, stride=None, bias=True):
    kernel = weight(inputs, outputs, size, size)
    return op.ConvTranspose(x, kernel, weight(outputs) if bias else None, strides=[stride or size] * 2)


def pyramid(x, *factors, channels=16, size=3, **attrs):
    """A convolution of x's channels, each part of which is upsampled from a resolution of its own."""
    largest = max(factors)
    levels = [conv(upsample(x, largest // factor), 2, channels, 3, group=2) for factor in factors]
    stack = op.Concat(*(upsample(op.Relu(level), factor) for level, factor in zip(levels, factors)), axis=1)
    return conv(stack, channels * len(factors), 3, size, **attrs)


def with_an_infinity(*shape):
    image = weight(*shape)
    image[0, 1, 2, 1] = np.inf
    return image


def is_finite(x):
    return op.Less(op.Abs(x), np.float32(np.inf))


def resized_to_double(x):
    sizes = op.Shape(x) * np.int64([1, 1, 2, 2])
    return op.Resize(x, None, None, sizes, coordinate_transformation_mode="asymmetric", nearest_mode="floor")


def skip(x, y):
    return conv(op.Concat(upsample(x, 2), y, axis=1), 32, 3, 3)


SKIP = {"x": "n,16,h,w", "y": "n,16,i,j", "sizes": [{"h": 2, "w": 3, "i": 4, "j": 6}]}

CASES = {
    upsampling.join_transposed_convolutions: [
        Match(
            lambda x: deconv(op.Relu(deconv(x, 3, 5, 2)), 5, 2, 2), x="n,3,h,w", leaves="Conv Relu Conv ConvTranspose"
        ),
        Match(lambda x: deconv(op.Clip(deconv(x, 3, 4, 2, bias=False), 0.0, 1.0), 4, 1, 2, bias=False), x="n,3,h,w"),
        Match(lambda x: deconv(deconv(x, 3, 4, 2), 4, 1, 2), x="n,3,h,w", leaves="Conv Conv ConvTranspose"),
        Miss(lambda x: deconv(op.Relu(deconv(x, 3, 4, 3, stride=2)), 4, 1, 2), x="n,3,h,w"),
        Miss(lambda x: deconv(op.Relu(deconv(x, 3, 4, 2)), 4, 8, 2), x="n,3,h,w"),
        Miss(lambda x: deconv(op.Softmax(deconv(x, 3, 4, 2), axis=1), 4, 1, 2), x="n,3,h,w"),
    ],
    upsampling.convolve_before_upsampling: [
        Match(lambda x: conv(upsample(x, 2), 16, 3, 3), x="n,16,h,w", leaves="Conv ConvTranspose"),
        Match(lambda x: conv(upsample(x, 3), 16, 3, 3, bias=False), x="n,16,h,w", leaves="Conv ConvTranspose"),
        Match(lambda x: conv(upsample(x, 2), 16, 3), x="n,16,h,w", leaves="Conv Resize"),
        Match(lambda x: conv(resized_to_double(x), 16, 3, 3), x="n,16,h,w"),
        Match(lambda x: pyramid(x, 8, 4, 2, 1), x="n,2,h,w"),
        Match(lambda x: pyramid(x, 1, 6, 2, 3, 2), x="n,2,h,w"),
        Match(lambda x: pyramid(x, 2, 1, size=1), x="n,2,h,w"),
        Match(lambda x: is_finite(conv(upsample(x, 2), 16, 3, 3)), x=with_an_infinity(1, 16, 5, 4)),
        Match(lambda x: is_finite(conv(upsample(x, 4), 16, 3, 3)), x=with_an_infinity(1, 16, 5, 4)),
        Miss(lambda x: conv(upsample(x, 2, mode="linear"), 16, 3, 3), x="n,16,h,w"),
        Miss(lambda x: conv(upsample(x, 2, nearest_mode="ceil"), 16, 3, 3), x="n,16,h,w"),
        Match(lambda x, y: skip(x, y + upsample(op.Relu(x), 2)), **SKIP),
        Miss(skip, **SKIP, stops=[{"h": 2, "w": 3, "i": 1, "j": 6}]),
        Miss(lambda x: conv(upsample(x, 2.1), 16, 3, 3), x="1,16,4,4"),
        Miss(lambda x: conv(upsample(x, 2), 16, 3, 3, pads=[0, 0, 2, 2]), x="n,16,h,w"),
        Miss(lambda x: conv(upsample(x, 2), 16, 3, 3, strides=[2, 2]), x="n,16,h,w"),
        Miss(lambda x: conv(op.Concat(upsample(x, 2), upsample(op.Neg(x), 2), axis=2), 16, 3, 3), x="n,16,h,w"),
        Miss(lambda x: conv(upsample(x, 2), 64, 64, 3), x="1,64,3,4"),
        Miss(lambda x: conv(upsample(x, 2), 16, 32), x="n,16,h,w"),
    ],
    upsampling.convolve_wide_layer_before_upsampling: [
        Match(lambda x: conv(upsample(x, 2), 64, 64, 3), x="1,64,3,4", level=2, leaves="Conv ConvTranspose"),
        Miss(lambda x: conv(upsample(x, 2), 64, 64, 3, group=2), x="1,64,3,4", level=2),
    ],
}
test_rule = rule_tests(CASES)
