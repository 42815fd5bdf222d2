import numpy as np

from p2o.passes.optimize.transformers import masks
from support.rules import Match, Miss, op, rule_tests

LOWER = np.tril(np.ones((1, 1, 256, 256), "int64"))
BANDED = LOWER - np.tril(LOWER, -100)
BOUNDS = [{}, {"starts": [250, 0], "ends": [300, 300]}, {"starts": [-3, -5], "ends": [-1, 256]}, {"ends": [0, 4]}]


def cut(table, axes=(2, 3), steps=None):
    return lambda starts, ends: op.Slice(table, starts, ends, list(axes), steps)


INPUTS = {"starts": np.int64([2, 0]), "ends": np.int64([5, 5]), "sizes": BOUNDS}

CASES = {
    masks.compute_triangle: [
        Match(cut(LOWER), **INPUTS),
        Match(cut(LOWER.astype(bool), axes=(-1, -2), steps=[1, 2]), **INPUTS),
        Match(cut(np.triu(np.full((256, 256), -np.inf, "float32")), axes=(0, 1)), **INPUTS),
        Match(lambda end: op.Slice(LOWER, [0], end, [3]), end=np.int64([3])),
        Miss(cut(BANDED), **INPUTS),
        Miss(cut(LOWER, axes=(1, 3)), **INPUTS),
    ],
}
test_rule = rule_tests(CASES)
