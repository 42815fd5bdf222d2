"""Random results are compared as distributions: ours must be as close to Paddle's as a second draw would be."""

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle import _C_ops

from consistency.raw_ops import raw_op
from consistency.table import FLOATS, Sample, eagerly, row, unary_samples

_DRAWS = 20000
_LARGEST_GAP = 0.04
"""Two samples of one distribution lie further apart once in 1e13 times (Kolmogorov and Smirnov)."""


def _same_distribution(got, want):
    assert [(a.dtype, a.shape) for a in got] == [(a.dtype, a.shape) for a in want]
    for pair in zip(got, want):
        ours, theirs = (np.sort(array.astype("float32"), axis=None) for array in pair)
        points = np.concatenate([ours, theirs]) + 1e-5  # Equal outcomes may differ in rounding.
        assert np.abs(ours.searchsorted(points) - theirs.searchsorted(points)).max() < _LARGEST_GAP * ours.size


def _random(function, *inputs, **keywords):
    return Sample(function, *inputs, compare=_same_distribution, **keywords)


def _repeated(draw, values):
    return draw.exactly([values] * _DRAWS)


@row("uniform", ops=["uniform", "uniform_inplace"], dtypes=FLOATS)
def uniform(draw):
    def numbers(x, low):
        fixed = paddle.uniform([_DRAWS], draw.dtype, -2.0, 5.0)
        return [
            fixed,
            paddle.uniform(paddle.shape(x), draw.dtype, low, 3.0),
            _C_ops.uniform_inplace(x, 1, 2, 0, 0, 0, 1),
        ]

    yield _random(numbers, draw(_DRAWS), draw.exactly(1, "float32"))
    yield _random(lambda: paddle.rand([_DRAWS], draw.dtype) - paddle.rand([_DRAWS], draw.dtype))  # Not one draw, twice.
    yield Sample(lambda: [paddle.rand(shape, draw.dtype) for shape in ([], [0, 2])], compare="shape")


@row("gaussian", ops=["gaussian", "gaussian_inplace"], dtypes=FLOATS)
def gaussian(draw):
    def numbers(x):
        return [
            paddle.tensor.random.gaussian([_DRAWS], 1.0, 3.0, dtype=draw.dtype),
            paddle.randn(paddle.shape(x), draw.dtype),
            _C_ops.gaussian_inplace(x, -1, 0.5, 0),
        ]

    yield _random(numbers, draw(_DRAWS))


@row("exponential")
def exponential(draw):
    yield _random(lambda x: _C_ops.exponential_(x + 1, 2.0), draw(_DRAWS))


@row("poisson")
def poisson(draw):
    yield _random(paddle.poisson, _repeated(draw, [0, 0.7, 12]))


@row("standard_gamma")
def standard_gamma(draw):
    yield _random(lambda x: paddle.standard_gamma(x).unbind(1), _repeated(draw, [0.3, 4]), dynamic=[[0]])


@row("dirichlet")
def dirichlet(draw):
    yield _random(lambda x: _C_ops.dirichlet(x)[:, 0], _repeated(draw, [0.5, 4, 1]))


@row("binomial")
def binomial(draw):
    yield _random(paddle.binomial, _repeated(draw, [3, 10]), _repeated(draw, [0.9, 0.4]))


@row("randint")
def randint(draw):
    def numbers(x):
        return [paddle.randint(-3, 4, shape, draw.dtype) for shape in ([_DRAWS], paddle.shape(x))]

    yield _random(numbers, draw(_DRAWS))


@row("randperm")
def randperm(draw):
    def is_shuffled(got, want):
        assert got[0].dtype == want[0].dtype and sorted(got[0]) == sorted(want[0]) != list(got[0])

    yield Sample(lambda: paddle.randperm(50, draw.dtype), compare=is_shuffled)


@row("bernoulli")
def bernoulli(draw):
    yield _random(lambda x: paddle.bernoulli(x).unbind(1), _repeated(draw, [0, 0.3, 1]), dynamic=[[0]])


@row("multinomial")
def multinomial(draw):
    def classes(x, count):
        drawn = [paddle.multinomial(x, n, replacement) for n in (2, count) for replacement in (False, True)]
        return [[matrix[:, 0], matrix[:, 1], matrix[:, 0] - matrix[:, 1]] for matrix in drawn]

    yield _random(classes, _repeated(draw, [1, 0, 6, 3]), draw.exactly(2, "int64"))
    yield _random(paddle.multinomial, draw.exactly([0.2, 0, 0.7]), num_samples=_DRAWS, replacement=True)


@row("top_p_sampling", dtypes=FLOATS[:1])
def top_p_sampling(draw):
    """Paddle has only a GPU kernel for it, so the reference draws from the two likeliest classes."""

    def traced(x, ps):
        like = [x[:, :1], x.argmax(1, True)] * 2
        return raw_op("top_p_sampling", x, ps, None, None, like=like, seed=-1, k=0, mode="truncated")[:2]

    def composite(x, ps):
        classes = paddle.multinomial(x * (x > 0.25).astype(x.dtype))
        return x.take_along_axis(classes, 1), classes

    yield _random(traced, _repeated(draw, [0.15, 0.5, 0.05, 0.3]), _repeated(draw, [0.7]), reference=eagerly(composite))


@row("gumbel_softmax")
def gumbel_softmax(draw):
    def shares(x):
        return [F.gumbel_softmax(x, 0.5)[:, 0], F.gumbel_softmax(x.T, hard=True, axis=0)[2]]

    yield _random(shares, _repeated(draw, [0.5, -1, 1]))
    yield Sample(F.gumbel_softmax, draw())


@row("dropout")
def dropout(draw):
    def both_modes(x, p, training):
        return [F.dropout(x, p, training=training, mode=mode) for mode in ("upscale_in_train", "downscale_in_infer")]

    yield from unary_samples(F.dropout, draw, training=False)
    yield Sample(both_modes, draw(2, 3), p=0.25, training=False)
    yield Sample(both_modes, draw(2, 3), draw.exactly([0.25], "float32"), training=False, dynamic=False)
    yield Sample(both_modes, draw(3), p=1.0, training=True)
    yield _random(both_modes, _repeated(draw, 3), p=0.25, training=True)
