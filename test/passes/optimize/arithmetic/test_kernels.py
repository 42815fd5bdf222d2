from functools import partial

import numpy as np

from p2o.passes.optimize.arithmetic import kernels
from support.rules import Match, Miss, op, rule_tests, weight


def doubled_columns(x):
    return op.Gather(x, op.Range(0, op.Gather(op.Shape(x), 3) * 2, 1) / 2, axis=-1)


def swap(x):
    return op.Transpose(x, perm=[0, 2, 1])


def fed_back(x, index, classes=(0, 1, 2, 3), rows=None):
    one_hot = op.cast(op.Equal(op.Unsqueeze(index, [-1]), np.int32(classes)), "float32")
    return op.Concat(x, one_hot, axis=1) @ (weight(7, 5) if rows is None else rows) + weight(5)


def warp(x, grid, **attrs):
    return op.GridSample(x, op.Transpose(grid, perm=[0, 2, 3, 1]), **attrs)


Warp = partial(Match, level=2, x="n,3,h,w", grid="n,2,h,w")
CLASSES = np.int32([0, 3, 2, -1, 4, -7, 100])
INFINITE_LAST_ROW = np.float32([[1] * 5] * 6 + [[np.inf] * 5])
FAR_GRID = np.float32([-1e6, -1.2, -1, 0.3, 1, 1.2, 1e6, -0.9]).reshape(1, 2, 2, 2)

CASES = {
    kernels.gather_whole_rows: [
        Match(doubled_columns, x="n,16,h,w"),
        Match(lambda x: op.Gather(x, [3, -1, 0, 0, 2], axis=3), x="n,4,4,6", leaves="Transpose Gather Transpose"),
        Miss(lambda x: op.Gather(x, [3, 90, 0, 7], axis=3), x="n,4,4,100"),
        Miss(lambda x, i: op.Gather(x, op.Mod(i, 3), axis=3), x="2,16,3,3", i="int64:k"),
        Miss(doubled_columns, x="n,3,h,w"),
    ],
    kernels.bias_as_row: [
        Match(lambda x: x @ weight(3, 4096) + weight(4096), x="n,t,3", leaves="Pad MatMul"),
        Miss(lambda x: x @ weight(3, 64) + weight(64), x="n,t,3"),
        Miss(lambda x: x @ weight(3, 4096) + weight(2, 4096), x="n,2,3"),
    ],
    kernels.column_as_row: [
        Match(lambda x: op.Tanh(x) @ weight(16, 1), x="n,t,16"),
        Match(lambda x: op.Tanh(x) @ weight(16, 1), x="n,3,16"),
        Miss(lambda x: op.Tanh(x) @ weight(16, 2), x="n,t,16"),
        Miss(lambda x: op.Tanh(x) @ weight(2, 16, 1), x="2,t,16"),
    ],
    kernels.project_pixels_by_convolution: [
        Match(
            lambda x: swap(swap(op.Reshape(x, [0, 3, 20])) @ weight(3, 6) + weight(6)),
            x="n,3,4,5",
            leaves="Conv Reshape",
        ),
        Match(lambda x: swap(swap(op.Reshape(x, [0, 3, 20])) @ weight(3, 6)), x="n,3,4,5"),
        Miss(lambda x: swap(swap(op.Reshape(x, [0, 12, 5])) @ weight(12, 6)), x="n,3,4,5"),
        Miss(lambda x: swap(swap(op.Reshape(x, [0, 3, 20])) @ weight(3, 6) + weight(20, 6)), x="n,3,4,5"),
    ],
    kernels.look_up_one_hot: [
        Match(fed_back, x="7,3", index=CLASSES, leaves="Clip Gather Gemm"),
        Match(fed_back, x="n,3", index="int32:n"),
        Miss(lambda x, index: fed_back(x, index, classes=(1, 2, 3, 4)), x="7,3", index=CLASSES),
        Miss(lambda x, index: fed_back(x, index, rows=INFINITE_LAST_ROW), x="7,3", index=CLASSES),
    ],
    kernels.sample_by_gathering: [
        Warp(warp),
        Warp(partial(warp, align_corners=1)),
        Warp(warp, x="1,1,2,2", grid=FAR_GRID),
        Miss(partial(warp, padding_mode="border"), level=2, x="n,3,h,w", grid="n,2,h,w"),
        Miss(warp, level=2, x="n,3,h,w", grid="n,2,2,2"),
    ],
}
test_rule = rule_tests(CASES)
