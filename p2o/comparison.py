"""How far a tensor is from the one that it should equal."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from p2o.dialects.core.dtypes import Array
from p2o.runtime.tensors import format_type

_MOST_COLUMNS = 16
_ROUNDING_AT_ONE = 2.5e-7


class Tolerance(NamedTuple):
    rtol: float = 1e-3
    atol: float = 1e-4
    scaled: bool = True
    """Whether `atol` is in units of the expected values' size, so that small outputs can't pass by being small."""

    def tighter(self, factor: float) -> Tolerance:
        return self._replace(rtol=self.rtol / factor, atol=self.atol / factor)

    def accepts(self, got: Array, want: Array) -> Array:
        """Element by element. Integers must be equal, and NaN equals NaN."""
        if want.dtype.kind not in "fc":
            return np.asarray(got == want)
        rtol, atol = self.rtol, self.atol
        if self.scaled and want.dtype == np.float16:
            rtol, atol = max(rtol, HALF_PRECISION.rtol), max(atol, HALF_PRECISION.atol)
        with np.errstate(all="ignore"):
            bound = np.maximum(atol * _scale(want), _ROUNDING_AT_ONE) if self.scaled else atol
            return np.asarray(np.isclose(got, want, rtol, bound, equal_nan=True))


HALF_PRECISION = Tolerance(2e-2, 2e-2)


def _scale(want: Array) -> Any:
    """The size of a typical value. In a narrow table, such as one of scores and boxes, each column has its own."""
    is_table = want.ndim > 1 and 0 < want.shape[-1] <= _MOST_COLUMNS
    sizes = np.nan_to_num(np.abs(want), posinf=0).reshape((-1, want.shape[-1]) if is_table else (-1, 1))
    sample = sizes[:: len(sizes) // 10007 + 1].astype(float)
    typical = [np.median(column[column > 0]) if column.any() else 0.0 for column in sample.T]
    scales = np.maximum(typical, min(float(sizes.max(initial=0)), 1.0))
    return scales if is_table else scales[0]


class Difference(NamedTuple):
    got: str
    """The type, such as `float32[1,10]`."""
    want: str
    wrong: int
    """How many elements are out of tolerance. All are if the types differ."""
    size: int
    largest: float | None = None
    """The largest absolute error. None if the shapes differ."""
    mean: float | None = None

    @property
    def passed(self) -> bool:
        return self.got == self.want and not self.wrong

    def __str__(self) -> str:
        if self.got != self.want:
            return f"{self.got}, but should be {self.want}"
        errors = f"{self.got}, largest error {self.largest:.3g}, mean {self.mean:.3g}"
        return f"{errors}, {self.wrong} of {self.size} values differ" if self.wrong else errors


def compare(got: Array, want: Array, tolerance: Tolerance) -> Difference:
    types = format_type(got.dtype, got.shape), format_type(want.dtype, want.shape)
    if got.shape != want.shape:
        return Difference(*types, want.size, want.size)
    wrong = int(np.count_nonzero(~tolerance.accepts(got, want))) if got.dtype == want.dtype else want.size
    with np.errstate(all="ignore"):
        errors = np.abs(np.subtract(got, want, dtype=np.result_type(got, want, np.float64)))
    same = (got == want) | ((got != got) & (want != want))
    errors = np.where(same, 0, np.where(np.isnan(errors), np.inf, errors))
    return Difference(*types, wrong, want.size, float(errors.max(initial=0)), float(errors.sum() / max(want.size, 1)))
