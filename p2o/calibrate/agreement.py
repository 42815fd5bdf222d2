"""How closely a model of lower precision follows the float one, as one number for each output."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from p2o.dialects.core.dtypes import Array

_ROUNDING = 1e-5
_STANDARD_ERRORS = 3

_Terms = Callable[[Array, Array], tuple[Array, Array]]
"""From what we got and what we want: each element's error, and what that is relative to."""


def agreement(got: Sequence[Array], want: Sequence[Array]) -> float:
    """From 0 to 1, for one output over several samples.

    Probabilities: the intersection over the union, sum(min) / sum(max), which for masks is the usual one.
    Other floats: 1 - sum((got - want)^2) / sum(want^2), where 0.99 is a cosine of about 0.995.
    Integers: the share of equal values.
    """
    errors, sizes = _errors_and_sizes(got, want, _terms_for(want))
    return 1 - _share(errors.sum(), sizes.sum())


def assured_agreement(got: Sequence[Array], want: Sequence[Array]) -> float:
    """`agreement` less three standard errors, which is about the least that other such samples would give."""
    errors, sizes = _errors_and_sizes(got, want, _terms_for(want))
    share = _share(errors.sum(), sizes.sum())
    if share == 1:
        return 0
    return 1 - _share(errors.sum() + _STANDARD_ERRORS * np.linalg.norm(errors - share * sizes), sizes.sum())


def noise(got: Sequence[Array], want: Sequence[Array]) -> float:
    """The relative squared error of a typical sample, to which layers add their shares.

    It is a geometric mean, or a sample that any nudge tips over would outweigh the rest. Probabilities are compared by
    their square roots, so that the small ones count.
    """
    if _are_probabilities(want):
        got, want = ([np.sqrt(np.abs(array)) for array in arrays] for arrays in (got, want))
    errors, sizes = _errors_and_sizes(got, want, _squares if want[0].dtype.kind == "f" else _mismatches)
    shares = np.array(list(map(_share, errors, sizes)))
    return float(np.exp(np.log(shares.clip(min=shares.max() * 1e-4 + 1e-15)).mean()))


def _overlap(got: Array, want: Array) -> tuple[Array, Array]:
    return np.abs(got - want), np.maximum(got, want)


def _squares(got: Array, want: Array) -> tuple[Array, Array]:
    return np.square(got - want), np.square(want)


def _mismatches(got: Array, want: Array) -> tuple[Array, Array]:
    return got != want, np.ones(want.shape)


def _terms_for(want: Sequence[Array]) -> _Terms:
    if want[0].dtype.kind != "f":
        return _mismatches
    return _overlap if _are_probabilities(want) else _squares


def _are_probabilities(arrays: Sequence[Array]) -> bool:
    return all(
        array.dtype.kind == "f" and array.min(initial=0) >= -_ROUNDING and array.max(initial=0) <= 1 + _ROUNDING
        for array in arrays
    )


def _errors_and_sizes(got: Sequence[Array], want: Sequence[Array], terms: _Terms) -> tuple[Array, Array]:
    """The sums of both terms for each sample. A wrong shape is an infinite error."""
    sums = np.tile([np.inf, 0], (len(want), 1))
    for row, a, b in zip(sums, got, want, strict=True):
        if a.shape == b.shape:
            with np.errstate(all="ignore"):
                row[:] = [np.sum(term) for term in terms(*(_finite(a, b) if b.dtype.kind == "f" else (a, b)))]
    return sums[:, 0], sums[:, 1]


def _finite(got: Array, want: Array) -> tuple[Array, Array]:
    """Where `want` is finite, and in a type that holds the squares."""
    got, want = (np.asarray(array, np.promote_types(array.dtype, np.float32)) for array in (got, want))
    is_finite = np.isfinite(want)
    return (got, want) if is_finite.all() else (got[is_finite], want[is_finite])


def _share(error: float, size: float) -> float:
    """At most 1, which NaN gives too."""
    return float(error / size) if error < size else float(error != 0)
