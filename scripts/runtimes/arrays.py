"""The inputs that the probes share."""

from __future__ import annotations

import math

import numpy as np
from probe import fixed

A = np.array
SHAPES = {0: (), 1: (6,), 2: (1, 6), 3: (1, 4, 6), 4: (1, 4, 5, 6), 5: (1, 4, 3, 5, 6), 6: (1, 2, 3, 2, 5, 6)}
TYPES = ("float32", "float64", "float16", "int64", "int32", "int16", "int8", "uint8", "bool")


def normal(*shape: int, seed: int = 0) -> np.ndarray:
    return np.asarray(np.random.default_rng([seed, *shape]).standard_normal(shape) * 2, "float32")


def integers(low: int, high: int, *shape: int) -> np.ndarray:
    return np.asarray(np.random.default_rng(shape).integers(low, high, shape))


def floats(*items: float) -> np.ndarray:
    return A([items], "float32")


def weight(*shape: int) -> object:
    return fixed(normal(*shape, seed=7) / 4)


X, Y, BATCH, MATRIX, VECTOR = (
    normal(1, 4, 5, 6),
    normal(1, 4, 5, 6, seed=1),
    normal(2, 4, 5, 6),
    normal(3, 6),
    normal(6),
)
RANKS = [normal(*SHAPES[rank]) for rank in (4, 1, 2, 3, 5, 6)] + [BATCH, MATRIX]
SCALAR, IMAGE = normal(), normal(1, 4, 9, 12)
EDGES = (0, 0.5, -0.5, 1.5, 2.5, -1.5, -2.5, 1, -1, 3, -3, 20, -20, 0.49, 100, -100)
WITH_EDGES = A([*EDGES, *X.ravel()[len(EDGES) :]], "float32").reshape(X.shape)
DISTINCT = np.random.default_rng(0).permutation(X.size).astype("float32").reshape(X.shape)
NOT_FINITE = floats(math.nan, math.inf, -math.inf, 0, 1, -2)
