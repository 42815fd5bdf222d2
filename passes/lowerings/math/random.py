"""Random ops. They draw from Paddle's distributions. With a fixed seed, Paddle's own numbers become a constant."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from p2o.dialects.core.dtypes import BOOL, FLOAT32, FLOAT64, INT32, INT64, UINT8, DType
from p2o.passes.builder import Builder, Dim, Value
from p2o.passes.builder.control_flow import Trip
from p2o.passes.conversion.registry import lowers
from p2o.passes.formulas.axes import positions
from p2o.passes.formulas.statistics import at_least_float32
from p2o.passes.lowerings._axes import shape_vector
from p2o.passes.lowerings._checks import is_probability, not_negative
from p2o.passes.lowerings.math import _seeded
from p2o.passes.lowerings.math.reductions import any_true
from p2o.passes.lowerings.math.sorting import argsort
from p2o.support.diagnostics import Refusal

Shape = Sequence[Dim | Value] | Value

_TINY = float(np.finfo(np.float32).tiny)


_MOST_SEEDED = 1 << 24
"""The most numbers that a fixed seed may add to the model."""


def _draw(onnx: Builder, op: str, shape: Shape, dtype: DType, **attrs: Any) -> Value:
    """Numbers in float64 for that type, and else in float32."""
    dtype, sizes = FLOAT64 if dtype is FLOAT64 else FLOAT32, shape_vector(onnx, shape)
    if sizes.ints:
        return onnx.emit(op, shape=sizes.ints, dtype=dtype, **attrs)[0]
    return onnx.emit(f"{op}Like", onnx.full(sizes, 0, dtype), **attrs)[0]


def _standard(onnx: Builder, shape: Shape, dtype: DType, seed: int | None, *, normal: bool) -> Value:
    """Standard normal or unit uniform numbers. The seed 0 means none, and None one that comes at run time."""
    sizes = onnx.vector(shape).ints
    if seed and sizes is not None and math.prod(sizes) <= _MOST_SEEDED:
        numbers = _seeded.draw(seed, math.prod(sizes), FLOAT64 if dtype is FLOAT64 else FLOAT32, normal=normal)
        return onnx.constant(numbers.reshape(sizes))
    if seed != 0:
        onnx.inexact(
            "has a fixed seed, whose numbers can be repeated only if it is a constant and the shape is static and "
            f"holds at most {_MOST_SEEDED}; drop the seed, fix the shape with --input-shape"
        )
    return _draw(onnx, "RandomNormal" if normal else "RandomUniform", shape, dtype)


def _unit(onnx: Builder, shape: Shape, dtype: DType, seed: int | None = 0) -> Value:
    return _standard(onnx, shape, dtype, seed, normal=False)


def _waiting_times(onnx: Builder, shape: Shape, dtype: DType) -> Value:
    """Exponential with mean 1, and never zero or infinite."""
    return -onnx.Log(_draw(onnx, "RandomUniform", shape, dtype, low=_TINY))


@lowers("uniform")
def uniform(onnx: Builder, shape: Shape, low: Value, high: Value, *, dtype: DType, seed: int) -> Value:
    if not seed and dtype is not FLOAT64 and low.item is not None and high.item is not None:
        return onnx.cast(_draw(onnx, "RandomUniform", shape, dtype, low=low.item, high=high.item), dtype)
    unit = _unit(onnx, shape, dtype, seed)
    low, high = onnx.scalar(low, unit.dtype), onnx.scalar(high, unit.dtype)
    return onnx.cast(unit * (high - low) + low, dtype)


@lowers("uniform_inplace", ignores=["diag_num", "diag_step", "diag_val"])
def uniform_inplace(onnx: Builder, x: Value, *, min: float, max: float, seed: int) -> Value:
    return uniform(onnx, onnx.Shape(x), onnx.constant(min), onnx.constant(max), dtype=x.dtype, seed=seed)


@lowers("gaussian")
def gaussian(onnx: Builder, shape: Shape, *, mean: float, std: float, seed: int, dtype: DType) -> Value:
    if seed:
        return onnx.cast(_standard(onnx, shape, dtype, seed, normal=True) * std + mean, dtype)
    return onnx.cast(_draw(onnx, "RandomNormal", shape, dtype, mean=mean, scale=std), dtype)


@lowers("gaussian_inplace")
def gaussian_inplace(onnx: Builder, x: Value, *, mean: float, std: float, seed: int) -> Value:
    return gaussian(onnx, onnx.Shape(x), mean=mean, std=std, seed=seed, dtype=x.dtype)


def _until_accepted(onnx: Builder, shape: Shape, dtype: DType, propose: Callable[[], tuple[Value, Value]]) -> Value:
    """Rejection sampling. `propose` draws numbers, and says which of them to accept."""

    def attempt(_: Value, numbers: Value, is_missing: Value) -> Trip:
        proposed, is_accepted = propose()
        still_missing = is_missing & ~is_accepted
        return Trip([onnx.Where(is_missing, proposed, numbers), still_missing], any_true(onnx, still_missing))

    return onnx.loop(attempt, [onnx.full(shape, 0, dtype), onnx.full(shape, True, BOOL)])[0]


@lowers("standard_gamma")
def standard_gamma(onnx: Builder, x: Value) -> Value:
    """Marsaglia and Tsang's method for the shape `x + 1`, which a uniform number then scales down."""
    alpha = onnx.cast(x, FLOAT64)
    d = alpha + 2 / 3

    def propose() -> tuple[Value, Value]:
        z = _draw(onnx, "RandomNormal", x.shape, FLOAT64)
        v = onnx.Pow(z / onnx.Sqrt(d * 9) + 1, 3)
        is_rejected = (v <= 0) | (_waiting_times(onnx, x.shape, FLOAT64) < d * (v - 1 - onnx.Log(v)) - z * z / 2)
        return d * v, ~(is_rejected & (alpha > 0))

    scale = onnx.Pow(_unit(onnx, x.shape, FLOAT64), 1 / alpha)
    return onnx.cast(_until_accepted(onnx, x.shape, FLOAT64, propose) * scale, x.dtype)


@lowers("dirichlet")
def dirichlet(onnx: Builder, alpha: Value) -> Value:
    gammas = standard_gamma(onnx, onnx.cast(alpha, FLOAT64))
    return onnx.cast(gammas / onnx.ReduceSum(gammas, [alpha.rank - 1]), alpha.dtype)


@lowers("binomial", limits="takes time in proportion to the largest count")
def binomial(onnx: Builder, count: Value, probability: Value) -> Value:
    def toss(trip: Value, successes: Value) -> Trip:
        is_success = _unit(onnx, count.shape, FLOAT64) < onnx.cast(probability, FLOAT64)
        return Trip([successes + onnx.cast(is_success & (trip < tosses), INT64)])

    tosses = onnx.cast(count, INT64)
    return onnx.loop(toss, [onnx.full(count.shape, 0, INT64)], trips=onnx.ReduceMax(onnx.vector([tosses, 0])))[0]


@lowers("exponential")
def exponential(onnx: Builder, x: Value, *, lam: float) -> Value:
    return onnx.cast(_waiting_times(onnx, onnx.Shape(x), x.dtype) / lam, x.dtype)


@lowers("poisson", limits="takes time in proportion to the largest rate")
def poisson(onnx: Builder, rate: Value) -> Value:
    """Counts the arrivals until the time `rate` is used up."""

    def arrive(_: Value, count: Value, left: Value) -> Trip:
        left = left - _waiting_times(onnx, rate.shape, FLOAT64)
        arrived = (left > 0) & (left < math.inf)
        return Trip([count + onnx.cast(arrived, INT64), left], any_true(onnx, arrived))

    return onnx.cast(onnx.loop(arrive, [onnx.full(rate.shape, 0, INT64), onnx.cast(rate, FLOAT64)])[0], rate.dtype)


@lowers("randint")
def randint(onnx: Builder, shape: Shape, *, low: int, high: int, dtype: DType) -> Value:
    return onnx.cast(onnx.cast(_unit(onnx, shape, FLOAT64) * float(high - low), INT64) + low, dtype)


@lowers("randperm")
def randperm(onnx: Builder, *, n: int, dtype: DType) -> Value:
    return onnx.cast(onnx.emit("TopK", _unit(onnx, [n], FLOAT64), [n], outputs=2)[1], dtype)


@lowers("bernoulli")
def bernoulli(onnx: Builder, x: Value) -> Value:
    onnx.guard(is_probability(x), "got a probability outside [0, 1]")
    unit = _unit(onnx, onnx.Shape(x), x.dtype)
    return onnx.cast(unit < onnx.cast(x, unit.dtype), x.dtype)


def _choose(onnx: Builder, weights: Value, count: Dim | Value) -> Value:
    """`count` classes for each row, with replacement. Each takes one draw, which is looked up in the running totals."""
    totals = onnx.CumSum(at_least_float32(onnx, weights), weights.rank - 1)
    whole = onnx.slice(totals, -1, -1)
    onnx.guard(whole > 0, "got probabilities whose sum is not positive")
    # The targets lie in (0, whole], so a class of weight zero is never the first to reach one.
    targets = (1 - _unit(onnx, [*weights.shape[:-1], count], totals.dtype)) * whole
    is_short = onnx.unsqueeze(totals, -2) < onnx.unsqueeze(targets, -1)
    return onnx.cast(onnx.ReduceSum(onnx.cast(is_short, INT32), [weights.rank], keepdims=False), INT64)


@lowers("multinomial")
def multinomial(onnx: Builder, x: Value, num_samples: Value, *, replacement: bool) -> Value:
    (count,) = onnx.items(num_samples)
    onnx.guard(not_negative(onnx, x), "got a negative probability")
    if count == 1 or (replacement and not isinstance(count, int)):
        return _choose(onnx, x, count)
    classes = onnx.ReduceSum(onnx.cast(x > 0, INT32), [x.rank - 1])
    onnx.guard(classes >= onnx.scalar(1 if replacement else count, INT32), "got too few classes that can be drawn")
    if not replacement:  # The order in which exponential clocks ring is that of drawing without replacement.
        times = _waiting_times(onnx, x.shape, x.dtype)
        return onnx.emit("TopK", onnx.cast(x, times.dtype) / times, onnx.vector([count]), outputs=2)[1]
    assert isinstance(count, int)
    logits = onnx.cast(onnx.Log(at_least_float32(onnx, x)), FLOAT32)
    drawn = onnx.Multinomial(onnx.unsqueeze(logits, *range(2 - x.rank)), sample_size=count, dtype=INT64)
    return onnx.squeeze(drawn, *range(2 - x.rank))


@lowers("top_p_sampling", ignores=["k"], limits="in the mode 'truncate', without a threshold or the top k")
def top_p_sampling(
    onnx: Builder, x: Value, ps: Value, threshold: Value | None, seeds: Value | None, *, seed: int, mode: str
) -> tuple[Value, ...]:
    """Draws among the likeliest classes whose probabilities first add up to `ps`."""
    if threshold is not None or mode not in ("truncate", "truncated"):
        raise Refusal("has a threshold or doesn't truncate; mask the probabilities and use paddle.multinomial")
    if seed >= 0 or seeds is not None:
        onnx.inexact("has a fixed seed, whose numbers only a GPU can repeat; drop the seed")
    likeliest, classes = argsort(onnx, x, axis=1, descending=True)
    is_kept = onnx.CumSum(likeliest, 1, exclusive=True) < onnx.reshape(onnx.cast(ps, x.dtype), [-1, 1])
    chosen = _choose(onnx, onnx.Where(is_kept, likeliest, 0), 1)
    return tuple(onnx.GatherElements(result, chosen, axis=1) for result in (likeliest, classes))


@lowers("gumbel_softmax")
def gumbel_softmax(onnx: Builder, x: Value, *, temperature: float, hard: bool, axis: int) -> Value:
    if x.rank == 0:
        return onnx.constant(1, x.dtype)
    noise = onnx.Log(_waiting_times(onnx, x.shape, x.dtype))
    logits = onnx.cast(x, noise.dtype) - noise
    if hard:
        return onnx.cast(onnx.Equal(onnx.ArgMax(logits, axis=axis), positions(onnx, x, axis)), x.dtype)
    return onnx.cast(onnx.Softmax(logits / temperature, axis=axis), x.dtype)


@lowers("dropout")
def dropout(
    onnx: Builder, x: Value, seeds: Value | None, p: Value, *, is_test: bool, mode: str, seed: int, fix_seed: bool
) -> tuple[Value, ...]:
    upscales, p = mode == "upscale_in_train", onnx.scalar(p, FLOAT32)
    if is_test:
        return (x if upscales or p.item == 0 else x * onnx.cast(1 - p, x.dtype),)
    given = seeds.item if seeds is not None else seed if fix_seed else 0
    is_kept = _unit(onnx, onnx.Shape(x), FLOAT32, given) >= p
    kept = x / onnx.cast(1 - p, x.dtype) if upscales else x
    return onnx.Where(is_kept, kept, 0), onnx.cast(is_kept, UINT8)
