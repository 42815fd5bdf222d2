"""Compares detections, whose rows come in no particular order."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from p2o.comparison import Difference, Tolerance, compare
from p2o.dialects.core.dtypes import Array
from p2o.regress.fields import Field
from p2o.support.diagnostics import P2OError

_SORT = "instance_row_sort"
_MATCHES = ("instance_row_match", "permutation_match", "pairwise_order_match")

Columns = tuple[int, ...]


class OutputRule(NamedTuple):
    permutation_columns: Columns = ()
    pairwise_order_columns: Columns = ()
    int_tolerance: tuple[float, float] | None = None
    """The largest and the mean absolute error."""


class CompareConfig(NamedTuple):
    mode: str | None = None
    key_output: int = 0
    sort_columns: Columns = ()
    round_decimals: int = 4
    match_columns: Columns = ()
    exact_columns: Columns = ()
    reorder_outputs: Columns = ()
    tie_group_columns: Columns = ()
    tie_aware_outputs: Columns = ()
    per_output: Mapping[int, OutputRule] = {}

    def compare(self, got: Sequence[Array], want: Sequence[Array], tolerance: Tolerance) -> list[Difference]:
        try:
            if self.mode and len(got) == len(want) and got[self.key_output].shape == want[self.key_output].shape:
                got, want = self._aligned(got, want)
            rules = [self.per_output.get(index, OutputRule()) for index in range(len(want))]
            return [_compare(ours, theirs, rule, tolerance) for ours, theirs, rule in zip(got, want, rules)]
        except IndexError as error:
            raise P2OError(f"compare_config names an output or a column that is not there: {error}") from None

    def _aligned(self, got: Sequence[Array], want: Sequence[Array]) -> tuple[list[Array], list[Array]]:
        keys = _rows(got[self.key_output]), _rows(want[self.key_output])
        if self.mode == _SORT:
            ours, theirs = (self._sorting(key) for key in keys)
        else:
            columns, exact = list(self.match_columns) or slice(None), list(self.exact_columns)
            distances = _distances(keys[0][:, columns], keys[1][:, columns])
            distances[_distances(keys[0][:, exact], keys[1][:, exact]) != 0] = np.inf
            ours, theirs = _pairing(distances), np.arange(len(distances))
        for group in self._tie_groups(keys[1][theirs]):
            details = [
                _distances(_by_row(got[i], len(ours))[ours[group]], _by_row(want[i], len(ours))[theirs[group]])
                for i in self.tie_aware_outputs
            ]
            ours[group] = ours[group][_pairing(np.sum(details, axis=0))]
        return self._reordered(got, ours), self._reordered(want, theirs)

    def _sorting(self, rows: Array) -> Array:
        columns = rows[:, list(self.sort_columns) or slice(None)]
        return np.lexsort(np.round(columns.astype(float), self.round_decimals).T[::-1])

    def _tie_groups(self, rows: Array) -> list[Array]:
        if not (self.tie_group_columns and self.tie_aware_outputs):
            return []
        rounded = np.round(rows[:, list(self.tie_group_columns)].astype(float), self.round_decimals)
        _, labels, counts = np.unique(rounded, axis=0, return_inverse=True, return_counts=True)
        return [np.flatnonzero(labels == label) for label in np.flatnonzero(counts > 1)]

    def _reordered(self, outputs: Sequence[Array], order: Array) -> list[Array]:
        reordered = list(outputs)
        for index in self.reorder_outputs or [self.key_output]:
            if len(order) and outputs[index].size % len(order) == 0:
                reordered[index] = _by_row(outputs[index], len(order))[order].reshape(outputs[index].shape)
        return reordered


def _rows(array: Array) -> Array:
    return array.reshape(int(np.prod(array.shape[:-1])), array.shape[-1]) if array.ndim > 1 else array.reshape(-1, 1)


def _by_row(array: Array, rows: int) -> Array:
    if array.size % rows:
        raise IndexError(f"the shape {list(array.shape)} does not have {rows} rows")
    return array.reshape(rows, -1)


def _distances(ours: Array, theirs: Array) -> Array:
    """For each of their rows, how far each of ours is."""
    with np.errstate(all="ignore"):
        rows = [np.nansum(np.abs(ours - row.astype(float)), axis=1) for row in theirs]
    return np.array(rows).reshape(len(theirs), len(ours))


def _pairing(distances: Array) -> Array:
    """For each of their rows, one of ours. The nearest pairs are settled first."""
    count = len(distances)
    partners, taken = np.full(count, -1), set[int]()
    for flat in np.argsort(distances, axis=None, kind="stable"):
        if len(taken) == count:
            break
        theirs, ours = divmod(int(flat), count)
        if partners[theirs] < 0 and ours not in taken:
            partners[theirs] = ours
            taken.add(ours)
    return partners


def _compare(got: Array, want: Array, rule: OutputRule, tolerance: Tolerance) -> Difference:
    difference = compare(got, want, tolerance)
    if difference.got != difference.want or difference.largest is None or difference.mean is None:
        return difference
    if rule.int_tolerance and want.dtype.kind in "biu":
        if difference.largest <= rule.int_tolerance[0] and difference.mean <= rule.int_tolerance[1]:
            return difference._replace(wrong=0)
    elif rule.permutation_columns or rule.pairwise_order_columns:
        ours, theirs = _rows(got), _rows(want)
        right = tolerance.accepts(ours, theirs)
        for column in rule.permutation_columns:
            right[:, column] = np.argsort(ours[:, column], kind="stable") == np.argsort(
                theirs[:, column], kind="stable"
            )
        for column in rule.pairwise_order_columns:  # Every pair compares alike if the dense ranks are equal.
            right[:, column] = np.equal(
                *(np.unique(rows[:, column], return_inverse=True)[1] for rows in (ours, theirs))
            )
        return difference._replace(wrong=int(np.count_nonzero(~right)))
    return difference


def read_compare_config(field: Field) -> CompareConfig:
    def columns(key: str) -> Columns:
        return field.optional(key, Field.integers, ())

    return CompareConfig(
        mode=field.optional("mode", lambda item: item.one_of(_SORT, *_MATCHES), None),
        key_output=field.optional("key_output", Field.integer, 0),
        sort_columns=columns("sort_columns"),
        round_decimals=field.optional("round_decimals", Field.integer, CompareConfig().round_decimals),
        match_columns=columns("match_columns"),
        exact_columns=columns("exact_columns"),
        reorder_outputs=columns("reorder_outputs"),
        tie_group_columns=columns("tie_group_columns"),
        tie_aware_outputs=columns("tie_aware_outputs"),
        per_output=field.optional("per_output", _output_rules, {}),
    )


def _output_rules(field: Field) -> dict[int, OutputRule]:
    if not all(key.isdecimal() for key in field.members()):
        field.reject("an object whose keys are output indices")
    return {
        int(key): OutputRule(
            rule.optional("permutation_columns", Field.integers, ()),
            rule.optional("pairwise_order_columns", Field.integers, ()),
            rule.optional("int_tolerance", _integer_bounds, None),
        )
        for key, rule in field.members().items()
    }


def _integer_bounds(field: Field) -> tuple[float, float]:
    if not field.members().keys() & {"max_abs", "mean_abs"}:
        field.reject("an object with max_abs, mean_abs or both")
    return field.optional("max_abs", Field.number, np.inf), field.optional("mean_abs", Field.number, np.inf)
