"""Where results may differ, because Paddle leaves them undefined or departs from its own documentation.

docs/exactness.md lists these. Each has an example, on which the converted model must do what the list says.
"""

from collections.abc import Callable
from math import inf, nan
from typing import NamedTuple

import numpy as np
import paddle
import paddle.nn.functional as F

from consistency.table import Sample


class Undefined(NamedTuple):
    case: str
    in_paddle: str
    in_onnx: str
    example: Sample
    holds: Callable
    """Of the converted model's first output on the example."""
    is_repeatable: bool = True
    """Whether Paddle's result on the example is always the same, so that it must be seen to differ."""


def floats(*values):
    return np.array(values, "float32")


def gives(*values):
    return lambda output: np.array_equal(output.ravel(), values, equal_nan=True)


def reshape_before_a_layer(x):
    return x.reshape([0, 0, 3]) @ paddle.ones([3, 3])


UNDEFINED = [
    Undefined(
        "Ties in `argsort` without `stable`, `topk`, `kthvalue`, `mode`, `median`, `matrix_nms` and proposals",
        "an order that changes with the size",
        "the earlier element first",
        Sample(paddle.argsort, np.zeros(40, "float32")),
        gives(*range(40)),
    ),
    Undefined(
        "`topk(sorted=False)`",
        "any order",
        "sorted",
        Sample(paddle.topk, floats(3, 1, 9, 4, 8, 7, 5), k=4, sorted=False),
        gives(9, 8, 7, 5),
    ),
    Undefined(
        "`empty`, `empty_like`",
        "whatever memory held",
        "zeros",
        Sample(paddle.empty_like, floats(1, 2)),
        gives(0, 0),
        is_repeatable=False,
    ),
    Undefined(
        "`amax` or `amin` of nothing",
        "whatever memory held",
        "an infinity",
        Sample(paddle.amax, np.zeros((0, 2), "float32"), axis=0),
        gives(-inf, -inf),
        is_repeatable=False,
    ),
    Undefined(
        "The id -1 in `embedding`; an index out of range in `index_put` or `x[indices]`",
        "reads or writes outside the tensor",
        "counts from the end, wraps around or stops",
        Sample(F.embedding, np.array([-1]), floats([1, 2], [3, 4]), dynamic=[[0], []]),
        gives(3, 4),
        is_repeatable=False,
    ),
    Undefined(
        "The inverse index of NaN in `unique`",
        "whatever memory held",
        "the place of that NaN",
        Sample(lambda x: paddle.unique(x, return_inverse=True)[1], floats(nan, 5, nan)),
        gives(1, 0, 2),
        is_repeatable=False,
    ),
    Undefined(
        "A leading NaN in `unique_consecutive`",
        "comes twice, once with the count 0",
        "comes once",
        Sample(paddle.unique_consecutive, floats(nan, 1)),
        gives(nan, 1),
    ),
    Undefined(
        "NaN in max pooling or `maxout`, or among the scores of NMS, `viterbi_decode` or a sorted sequence",
        "wins or loses, depending on its place",
        "wins or loses, depending on the runtime",
        Sample(F.maxout, floats(nan, 1, 1, nan).reshape(1, 4, 1, 1), groups=2, dynamic=[[0]]),
        lambda output: set(output[~np.isnan(output)]) <= {1},
        is_repeatable=False,
    ),
    Undefined(
        "NaN in `relu`, `softmax`, or the infinity norm; a row of -inf in `softmax`",
        "a number or NaN, depending on the length and the axis",
        "NaN",
        Sample(F.relu, floats(nan)),
        gives(nan),
    ),
    Undefined(
        "The neighbours of NaN or an infinity in a resize, a Fourier transform or joined convolutions",
        "not finite wherever the kernel multiplies by it, even with the weight 0",
        "not finite at least where its weight is not 0",
        Sample(F.interpolate, floats(1, nan, 1).reshape(1, 1, 3), size=[5], mode="linear", data_format="NCW"),
        lambda output: np.isnan(output.ravel()[1:4]).all(),
        is_repeatable=False,
    ),
    Undefined(
        "`softmax` of a logit more than 64 below the largest",
        "about 1e-28, or 0 with oneDNN",
        "the true value, which may be 0",
        Sample(F.softmax, floats(0, -200)),
        gives(1, 0),
    ),
    Undefined(
        "Large integers in `pow` and `matmul`",
        "rounded through floats",
        "the true value",
        Sample(paddle.matmul, np.array([[2**53 + 1]]), np.array([[1]])),
        gives(2**53 + 1),
        is_repeatable=False,
    ),
    Undefined(
        "`copysign` by NaN",
        "the NaN's sign bit",
        "positive",
        Sample(paddle.copysign, floats(2), -floats(nan)),
        gives(2),
    ),
    Undefined(
        "A 0 in the shape that an empty tensor is reshaped to, before a layer",
        "means 0, though it is documented to copy the size",
        "copies the size",
        Sample(reshape_before_a_layer, np.zeros((2, 0, 3), "float32"), dynamic=[[0, 1]]),
        lambda output: output.shape == (2, 0, 3),
    ),
    Undefined(
        "Random numbers without a fixed seed",
        "its own stream",
        "the runtime's stream, from the same distribution",
        Sample(paddle.bernoulli, np.full(4000, 0.25, "float32")),
        lambda output: 0.2 < output.mean() < 0.3,
    ),
]


def format_table():
    lines = [("Case", "Paddle", "The converted model"), ("---",) * 3, *(entry[:3] for entry in UNDEFINED)]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)
