"""NaN, empty tensors, short axes and fixed seeds: inputs on which ONNX's namesake of an op differs from Paddle's."""

from math import inf, nan

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle import _C_ops

from consistency.table import FLOATS, Sample, row


def with_nans(draw, *shape):
    """Long rows, since kernels treat short ones differently, with NaN first, in the middle, last and nowhere."""
    x = draw.distinct(*shape, 4, 40)
    x[..., [0, 1, 2], [0, 17, 39]] = nan
    x[..., 3, [4, 5]] = inf, -inf
    return x


@row("extremes_with_nan", ops=["max", "min", "amax", "amin", "argmax", "argmin"], dtypes=FLOATS)
def extremes_with_nan(draw):
    def extremes(x):
        return [f(x, -1) for f in (paddle.max, paddle.min, paddle.amax, paddle.amin, paddle.argmax, paddle.argmin)]

    yield Sample(extremes, with_nans(draw))
    yield Sample(extremes, with_nans(draw, 1, 2))
    yield Sample(extremes, draw.exactly([[nan, nan], [nan, -inf], [inf, nan]]))


@row("unique_with_nan", ops=["unique"], dtypes=FLOATS)
def unique_with_nan(draw):
    for values in ([nan, 2, 1, 1, 3], [2, nan, 1, nan, 2], [nan]):
        yield Sample(paddle.unique, draw.exactly(values), return_index=True, return_counts=True)


@row("nan_stays", ops=["thresholded_relu", "clip_by_norm", "grid_sample", "solve"], dtypes=FLOATS[:1])
def nan_stays(draw):
    x = draw.exactly([nan, -1, 3])
    yield Sample(lambda x: [F.thresholded_relu(x), _C_ops.clip_by_norm(x, 1.0)], x)
    yield Sample(paddle.linalg.solve, draw.exactly([[2, 1], [nan, 3]]), draw(2, 1), dynamic=False)
    grid = draw.exactly([[[[nan, 0.3], [0.5, 2]]]])
    yield Sample(F.grid_sample, draw(1, 2, 3, 4), grid, padding_mode="border", dynamic=[[0, 2, 3], [0, 1, 2]])


@row("nearly_equal", ops=["equal", "not_equal", "equal_all"], dtypes=FLOATS)
def nearly_equal(draw):
    def comparisons(x, y):
        return [x == y, x != y, x == 0, x == 0.3, paddle.equal_all(x[:2], y[:2])]

    pairs = [(1e-20, 0), (0.1 + 0.2, 0.3), (2e-15, 0), (inf, inf), (inf, -inf), (nan, nan), (1, 1 + 2e-7)]
    yield Sample(comparisons, *draw.exactly(pairs).T.copy())


@row("statistics_of_nothing", ops=["mean", "p_norm"], dtypes=FLOATS)
def statistics_of_nothing(draw):
    def statistics(x):
        return [x.mean(0), x.mean(), x.var(0), *(_C_ops.p_norm(x, order, 0, 0, False, False) for order in (inf, -inf))]

    yield Sample(statistics, draw(0, 3))


@row("empty_shapes", ops=["reshape", "flatten", "channel_shuffle"], dtypes=FLOATS[:1])
def empty_shapes(draw):
    yield Sample(lambda x: [x.reshape([0, 0]), x.reshape([0, -1]).sum(1)], draw(2, 0))
    yield Sample(lambda x: [x.reshape([0, 0, 3]), x.reshape([0, -1])], draw(0, 2, 3), dynamic=[[0, 1]])
    yield Sample(
        lambda x: [x.flatten(2), x.flatten(1, 2), F.channel_shuffle(x, 2)], draw(0, 4, 3, 2), dynamic=[[0, 2, 3]]
    )


@row("overhanging_windows", ops=["conv2d", "unfold", "fold", "pool2d", "lp_pool2d"], dtypes=FLOATS[:1])
def overhanging_windows(draw):
    """Paddle gives one window where a strided one sticks out by less than its stride. Later ops use that size."""

    def layers(x, weight):
        pools = [F.max_pool2d(x, 3, 2), F.avg_pool2d(x, 4, 3, exclusive=False), F.lp_pool2d(x, 2, 3, 2)]
        results = [F.conv2d(x, weight, stride=2), *pools, *F.max_pool2d(x, 3, 3, return_mask=True), F.unfold(x, 3, 2)]
        return [[y, paddle.shape(y)] for y in results]

    for height, width in ((2, 6), (7, 2), (3, 5)):
        yield Sample(layers, draw(2, 2, height, width), draw(3, 2, 3, 3), dynamic=[[0, 2, 3], []])
    yield Sample(F.fold, draw(1, 9, 2), output_sizes=[2, 5], kernel_sizes=3, strides=2, dynamic=False)


@row("fixed_seeds", ops=["uniform", "gaussian", "dropout"], dtypes=FLOATS)
def fixed_seeds(draw):
    def numbers(x):
        return [
            [paddle.uniform([7, 100], draw.dtype, -2.0, 5.0, seed) for seed in (7, -7)],
            paddle.tensor.random.gaussian([701], 1.0, 3.0, seed=11, dtype=draw.dtype),
            _C_ops.dropout(x, None, 0.25, False, "upscale_in_train", 5, True),
        ]

    yield Sample(numbers, draw(3, 20), dynamic=False)


@row("integer_blends", ops=["bilinear_interp"], dtypes=["uint8"])
def integer_blends(draw):
    """On flat areas, the last bit of a blend decides the integer that it truncates to."""
    flat_areas = np.kron(draw(1, 2, 5, 7, high=256), np.ones((3, 3), "uint8"))
    for corners, mode in ((False, 0), (False, 1), (True, 0)):
        yield Sample(F.interpolate, flat_areas, size=[32, 40], mode="bilinear", align_corners=corners, align_mode=mode)


@row("array_gaps", ops=["array_write"], dtypes=FLOATS[:1])
def array_gaps(draw):
    def out_of_order(x):
        first, last = (paddle.full([1], index, "int64") for index in (0, 2))
        array = paddle.tensor.array_write(x, last)
        length = paddle.tensor.array_length(array)
        paddle.tensor.array_write(x * 2, first, array)
        return length, [paddle.tensor.array_read(array, index) for index in (first, last)]

    yield Sample(out_of_order, draw(2, 3))
