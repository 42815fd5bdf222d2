from p2o.passes.optimize import layers
from support.rules import Match, Miss, op, rule_tests, weight

END = 2**63 - 1
IMAGE = "n,4,h,w"


def conv(x, kernel=(3, 3), pads=None, bias=True, group=1, **attrs):
    pads = [size // 2 for size in kernel] * 2 if pads is None else pads
    return op.Conv(x, weight(6, 4 // group, *kernel), weight(6) if bias else None, pads=pads, group=group, **attrs)


def gemm(x, inputs, outputs, bias=True, **attrs):
    return op.Gemm(x, weight(inputs, outputs), weight(outputs) if bias else None, **attrs)


def cropped(x, starts, axes=(2, 3), end=END, step=1):
    return op.Slice(x, starts, [end] * len(starts), axes, [step] * len(starts))


ROWS = [{}, {"h": 1, "w": 1}, {"h": 2, "w": 3}, {"n": 0}]

CASES = {
    layers.explicit_kernel: [
        Match(lambda x: conv(x, (3, 2)), x=IMAGE, leaves="Conv"),
        Match(lambda x: op.ConvTranspose(x, weight(4, 2, 2, 3)), x=IMAGE, leaves="ConvTranspose"),
        Miss(lambda x: conv(x, kernel_shape=[3, 3]), x=IMAGE),
        Miss(lambda x, w: op.Conv(x, w), x="1,4,6,6", w="2,4,k,k", sizes=[{"k": 2}]),
    ],
    layers.join_parallel_convolutions: [
        Match(lambda x: conv(x) + conv(x, (1, 1)), x=IMAGE, leaves="Conv"),
        Match(lambda x: conv(x, (1, 3), bias=False, group=2) + conv(x, (5, 3), group=2), x=IMAGE, leaves="Conv"),
        Match(lambda x: conv(x, bias=False) + conv(x, (2, 1), [0, 0, 1, 0], bias=False), x=IMAGE, leaves="Conv"),
        Miss(
            lambda x: op.Conv(x, weight(99, 99, 3), pads=[0, 3]) + op.Conv(x, weight(99, 99, 1), pads=[1, 0]),
            x="1,99,4",
        ),
        Miss(lambda x: conv(x, (1, 3)) + conv(x, (3, 1)), x=IMAGE),
        Miss(lambda x: conv(x) + conv(op.Relu(x)), x=IMAGE),
        Miss(lambda x: conv(x) + conv(x, group=2), x=IMAGE),
        Miss(lambda x: conv(x) + conv(x, pads=[2, 0, 0, 2]), x=IMAGE),
        Miss(lambda x: conv(x, pads=[2] * 4, dilations=[2, 2]) + conv(x, (1, 1)), x=IMAGE),
        Miss(lambda x: conv(x, strides=[3, 3]) + conv(x, strides=[2, 2]), x="n,4,4,4"),
        Miss(lambda x, w: conv(x) + op.Conv(x, w), x="n,4,5,5", w="6,4,1,1"),
    ],
    layers.fold_padding: [
        Match(lambda x: conv(op.Pad(x, [0, 0, 1, 0, 0, 0, 2, 3])), x=IMAGE, leaves="Conv"),
        Match(lambda x: op.Conv(op.Pad(x, [0, 0, 2, 0, 0, 1], 0.0), weight(6, 4, 3)), x="n,4,w", leaves="Conv"),
        Miss(lambda x: conv(op.Pad(x, [0, 0, 1, 0, 0, 0, 2, 3], 1.0)), x=IMAGE),
        Miss(lambda x: conv(op.Pad(x, [0, 0, 1, 0, 0, 0, 2, 3], mode="edge")), x=IMAGE),
        Miss(lambda x: conv(op.Pad(x, [0, 0, -1, 0, 0, 0, 2, 3])), x=IMAGE),
        Miss(lambda x: conv(op.Pad(x, [0, 0, 1, 0, 0, 1, 2, 3])), x="n,3,h,w"),
        Miss(lambda x: conv(op.Pad(x, [0, 1, 1, 0, 0, 0, 2, 3])), x="n,3,h,w"),
        Miss(lambda x: op.Conv(op.Pad(x, [0, 0, 2, 0, 0, 1]), weight(6, 4, 3), auto_pad="SAME_UPPER"), x="n,4,w"),
    ],
    layers.fold_cropping: [
        Match(lambda x: cropped(conv(x, (2, 2)), [1, 1]), x=IMAGE, sizes=ROWS, leaves="Conv"),
        Match(lambda x: cropped(conv(x, pads=[0, 3, 0, 1], strides=[1, 2]), [1], [-1]), x="n,4,h,7", leaves="Conv"),
        Match(lambda x: cropped(conv(x), [1], [2]), x="n,4,2,w", leaves="Conv"),
        Miss(lambda x: cropped(conv(x), [1, 1]), x=IMAGE, sizes=ROWS),
        Miss(lambda x: cropped(conv(x, (2, 2), dilations=[2, 2]), [1, 1]), x=IMAGE, sizes=ROWS),
        Miss(lambda x: cropped(op.Relu(conv(x)), [1, 1]), x="n,4,6,6"),
        Miss(lambda x: cropped(conv(x), [2, 0]), x="n,4,6,6"),
        Miss(lambda x: cropped(conv(x), [1, 1], end=4), x="n,4,6,6"),
        Miss(lambda x: cropped(conv(x), [1, 1], step=2), x="n,4,6,6"),
        Miss(lambda x: cropped(conv(x), [-1, 1]), x="n,4,6,6"),
        Miss(lambda x: cropped(conv(x), [1], [1]), x="n,4,6,6"),
    ],
    layers.join_linear_layers: [
        Match(lambda x: gemm(gemm(x, 4, 2), 2, 4), x="n,4", leaves="Gemm"),
        Match(lambda x: gemm(gemm(x, 4, 8), 8, 3, bias=False), x="n,4", leaves="Gemm"),
        Miss(lambda x: gemm(gemm(x, 4, 4, bias=False), 4, 4), x="n,4"),
        Miss(lambda x: gemm(gemm(x, 5, 2), 2, 4), x="n,5"),
        Miss(lambda x: gemm(gemm(x, 4, 4, transB=1), 4, 4), x="n,4"),
        Miss(lambda x: gemm(gemm(x, 4, 4), 4, 4, alpha=2.0), x="n,4"),
        Miss(lambda x: gemm(op.Gemm(x, weight(4, 4), weight(1)), 4, 4), x="n,4"),
        Miss(lambda x, w: op.Gemm(gemm(x, 4, 4), w), x="n,4", w="4,4"),
    ],
}

test_rule = rule_tests(CASES)
