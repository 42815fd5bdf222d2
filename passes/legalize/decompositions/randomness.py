"""Random numbers. From opset 22 on, Dropout is the only source of them that ONNX Runtime's CPU provider has."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from p2o.dialects.core.dtypes import BY_CODE, FLOAT32, FLOAT64, DType
from p2o.passes.builder import Builder, Value
from p2o.passes.legalize.registry import decomposes

_PLACE_VALUES = 0.5 ** np.arange(1, 25)


def _uniform(onnx: Builder, shape: Value, seed: float | None) -> Value:
    """In [0, 1), as float32: each binary digit is a toss of a coin. ONNX Runtime drops a Dropout with no mask."""
    coins = onnx.full([shape, len(_PLACE_VALUES)], 1, FLOAT32)
    _, heads = onnx.emit("Dropout", coins, 0.5, True, seed=None if seed is None else int(seed), outputs=2)
    return onnx.ReduceSum(onnx.cast(heads, FLOAT32) * _PLACE_VALUES, [-1], keepdims=0)


def _dtype(x: Value, code: int | None) -> DType:
    return BY_CODE[code] if code else x.dtype


@decomposes("RandomUniformLike")
def random_uniform_like(
    onnx: Builder, x: Value, *, high: float, low: float, dtype: int | None = None, seed: float | None = None
) -> Value:
    y = onnx.cast(_uniform(onnx, onnx.Shape(x), seed), FLOAT64 if _dtype(x, dtype) is FLOAT64 else FLOAT32)
    return onnx.cast(y if (low, high) == (0, 1) else y * (high - low) + low, _dtype(x, dtype))


@decomposes("RandomNormalLike")
def random_normal_like(
    onnx: Builder, x: Value, *, mean: float, scale: float, dtype: int | None = None, seed: float | None = None
) -> Value:
    """The Box-Muller transform."""
    pair = onnx.RandomUniformLike(onnx.full([2, onnx.Shape(x)], 0, FLOAT32), seed=seed)
    radius = onnx.Sqrt(onnx.Log(1 - onnx.Gather(pair, 0)) * -2)
    return onnx.cast(radius * onnx.Cos(onnx.Gather(pair, 1) * math.tau) * scale + mean, _dtype(x, dtype))


@decomposes("RandomUniform")
def random_uniform(onnx: Builder, *, shape: tuple[int, ...], **attrs: Any) -> Value:
    return onnx.RandomUniformLike(onnx.full(shape, 0, FLOAT32), **attrs)


@decomposes("RandomNormal")
def random_normal(onnx: Builder, *, shape: tuple[int, ...], **attrs: Any) -> Value:
    return onnx.RandomNormalLike(onnx.full(shape, 0, FLOAT32), **attrs)


@decomposes("Bernoulli")
def bernoulli(onnx: Builder, x: Value, *, dtype: int | None = None, seed: float | None = None) -> Value:
    return onnx.cast(onnx.RandomUniformLike(x, seed=seed) < x, _dtype(x, dtype))


@decomposes("Multinomial")
def multinomial(onnx: Builder, logits: Value, *, dtype: int, sample_size: int, seed: float | None = None) -> Value:
    """Each draw is the number of classes whose running total it has reached."""
    totals = onnx.unsqueeze(onnx.CumSum(onnx.Softmax(onnx.cast(logits, FLOAT64)), 1), 1)
    draws = onnx.RandomUniformLike(onnx.full([logits.shape[0], sample_size, 1], 0, FLOAT64), seed=seed)
    is_reached = totals <= draws * onnx.slice(totals, 2, -1)
    return onnx.ReduceSum(onnx.cast(is_reached, BY_CODE[dtype]), [2], keepdims=0)
