"""How closely a model of lower precision follows the float one, as one number for each output."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from p2o.dialects.core.dtypes import Array

_ROUNDING = 1e-5


def agreement(got: Sequence[Array], want: Sequence[Array]) -> float:
    """From 0 to 1, for one output over several samples.

    Probabilities: the intersection over the union, sum(min) / sum(max), which for masks is the usual one.
    Other floats: 1 - sum((got - want)^2) / sum(want^2), where 0.99 is a cosine of about 0.995.
    Integers: the share of equal values.
    """
    if _are_probabilities(want):
        return 1 - _ratio(got, want, lambda a, b: (np.abs(a - b), np.maximum(a, b)))
    return 1 - _squared_error(got, want)


def noise(got: Sequence[Array], want: Sequence[Array]) -> float:
    """The relative squared error of a typical sample, to which layers add their shares.

    It is a geometric mean, or a sample that any nudge tips over would outweigh the rest. Probabilities are compared by
    their square roots, so that the small ones count.
    """
    if _are_probabilities(want):
        got, want = ([np.sqrt(np.abs(array)) for array in arrays] for arrays in (got, want))
    errors = np.array([_squared_error([a], [b]) for a, b in zip(got, want)])
    return float(np.exp(np.log(errors.clip(min=errors.max() * 1e-4 + 1e-15)).mean()))


def _squared_error(got: Sequence[Array], want: Sequence[Array]) -> float:
    if want[0].dtype.kind != "f":
        return _ratio(got, want, lambda a, b: (a != b, np.ones(b.shape)))
    return _ratio(got, want, lambda a, b: (np.square(a - b), np.square(b)))


def _are_probabilities(arrays: Sequence[Array]) -> bool:
    return all(
        array.dtype.kind == "f" and array.min(initial=0) >= -_ROUNDING and array.max(initial=0) <= 1 + _ROUNDING
        for array in arrays
    )


def _ratio(got: Sequence[Array], want: Sequence[Array], terms: Callable[[Array, Array], tuple[Array, Array]]) -> float:
    """The sum of the first terms over that of the second. At most 1, which a wrong shape or a new NaN also gives."""
    error = size = 0.0
    for a, b in zip(got, want, strict=True):
        if a.shape != b.shape:
            return 1
        if b.dtype.kind == "f":
            a, b = (np.asarray(array, np.promote_types(array.dtype, np.float32)) for array in (a, b))
            if not (is_finite := np.isfinite(b)).all():
                a, b = a[is_finite], b[is_finite]
        with np.errstate(all="ignore"):
            errors, sizes = terms(a, b)
        error, size = error + float(np.sum(errors)), size + float(np.sum(sizes))
    return error / size if error < size else float(error != 0)
