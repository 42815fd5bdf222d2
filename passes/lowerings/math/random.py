"""Random ops. They draw from Paddle's distributions, but not from its stream of numbers."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from p2o.dialects.core.dtypes import BOOL, FLOAT32, FLOAT64, INT64, UINT8, DType
from p2o.passes.builder import Builder, Dim, Value
from p2o.passes.builder.control_flow import Trip
from p2o.passes.conversion.registry import lowers
from p2o.passes.formulas.axes import positions
from p2o.passes.lowerings._axes import shape_vector
from p2o.passes.lowerings.math.reductions import any_true
from p2o.passes.lowerings.math.sorting import argsort
from p2o.support.diagnostics import Refusal

Shape = Sequence[Dim | Value] | Value

_TINY = float(np.finfo(np.float32).tiny)


def _draw(onnx: Builder, op: str, shape: Shape, dtype: DType, is_seeded: bool = False, **attrs: Any) -> Value:
    """Numbers in float64 for that type, and else in float32."""
    if is_seeded:
        onnx.warn("has a fixed seed, but ONNX can't repeat Paddle's numbers; it draws new ones in each run")
    dtype, sizes = FLOAT64 if dtype is FLOAT64 else FLOAT32, shape_vector(onnx, shape)
    if sizes.ints:
        return onnx.emit(op, shape=sizes.ints, dtype=dtype, **attrs)[0]
    return onnx.emit(f"{op}Like", onnx.full(sizes, 0, dtype), **attrs)[0]


def _unit(onnx: Builder, shape: Shape, dtype: DType, is_seeded: bool = False) -> Value:
    return _draw(onnx, "RandomUniform", shape, dtype, is_seeded)


def _waiting_times(onnx: Builder, shape: Shape, dtype: DType, is_seeded: bool = False) -> Value:
    """Exponential with mean 1, and never zero or infinite."""
    return -onnx.Log(_draw(onnx, "RandomUniform", shape, dtype, is_seeded, low=_TINY))


@lowers("uniform")
def uniform(onnx: Builder, shape: Shape, low: Value, high: Value, *, dtype: DType, seed: int) -> Value:
    if dtype is not FLOAT64 and low.item is not None and high.item is not None:
        return onnx.cast(_draw(onnx, "RandomUniform", shape, dtype, seed != 0, low=low.item, high=high.item), dtype)
    unit = _unit(onnx, shape, dtype, seed != 0)
    low, high = onnx.scalar(low, unit.dtype), onnx.scalar(high, unit.dtype)
    return onnx.cast(unit * (high - low) + low, dtype)


@lowers("uniform_inplace", ignores=["diag_num", "diag_step", "diag_val"])
def uniform_inplace(onnx: Builder, x: Value, *, min: float, max: float, seed: int) -> Value:
    return uniform(onnx, onnx.Shape(x), onnx.constant(min), onnx.constant(max), dtype=x.dtype, seed=seed)


@lowers("gaussian")
def gaussian(onnx: Builder, shape: Shape, *, mean: float, std: float, seed: int, dtype: DType) -> Value:
    return onnx.cast(_draw(onnx, "RandomNormal", shape, dtype, seed != 0, mean=mean, scale=std), dtype)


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
    unit = _unit(onnx, onnx.Shape(x), x.dtype)
    return onnx.cast(unit < onnx.cast(x, unit.dtype), x.dtype)


def _race(onnx: Builder, weights: Value, shape: Shape, is_seeded: bool = False) -> Value:
    """Speeds whose order, from the fastest, is that of drawing in proportion to `weights` without replacement."""
    times = _waiting_times(onnx, shape, weights.dtype, is_seeded)
    return onnx.cast(weights, times.dtype) / times


@lowers("multinomial")
def multinomial(onnx: Builder, x: Value, num_samples: Value, *, replacement: bool) -> Value:
    if not replacement:
        return onnx.emit("TopK", _race(onnx, x, x.shape), onnx.vector(num_samples), outputs=2)[1]
    if num_samples.item is None:
        speeds = _race(onnx, onnx.unsqueeze(x, -2), [*x.shape[:-1], num_samples, x.shape[-1]])
        return onnx.ArgMax(speeds, axis=x.rank, keepdims=False)
    logits = onnx.Log(x if x.dtype is FLOAT64 else onnx.cast(x, FLOAT32))
    rows = onnx.unsqueeze(onnx.cast(logits, FLOAT32), *range(2 - x.rank))
    return onnx.squeeze(onnx.Multinomial(rows, sample_size=int(num_samples.item), dtype=INT64), *range(2 - x.rank))


@lowers("top_p_sampling", ignores=["k"], limits="in the mode 'truncate', without a threshold or the top k")
def top_p_sampling(
    onnx: Builder, x: Value, ps: Value, threshold: Value | None, seeds: Value | None, *, seed: int, mode: str
) -> tuple[Value, ...]:
    """Draws among the likeliest classes whose probabilities first add up to `ps`."""
    if threshold is not None or mode not in ("truncate", "truncated"):
        raise Refusal("has a threshold or doesn't truncate; mask the probabilities and use paddle.multinomial")
    likeliest, classes = argsort(onnx, x, axis=1, descending=True)
    is_kept = onnx.CumSum(likeliest, 1, exclusive=True) < onnx.reshape(onnx.cast(ps, x.dtype), [-1, 1])
    chosen = onnx.ArgMax(
        _race(onnx, onnx.Where(is_kept, likeliest, 0), x.shape, seed >= 0 or seeds is not None), axis=1
    )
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


@lowers("dropout", ignores=["seed"])
def dropout(
    onnx: Builder, x: Value, seeds: Value | None, p: Value, *, is_test: bool, mode: str, fix_seed: bool
) -> tuple[Value, ...]:
    upscales, p = mode == "upscale_in_train", onnx.scalar(p, FLOAT32)
    if is_test:
        return (x if upscales or p.item == 0 else x * onnx.cast(1 - p, x.dtype),)
    is_kept = _unit(onnx, onnx.Shape(x), FLOAT32, fix_seed or seeds is not None) >= p
    kept = x / onnx.cast(1 - p, x.dtype) if upscales else x
    return onnx.Where(is_kept, kept, 0), onnx.cast(is_kept, UINT8)
