"""Lets the original go on with the converted model's choices, and checks that each of them was a right one."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from xdsl.ir import Operation

from p2o.comparison import Tolerance, compare
from p2o.dialects.core.dtypes import Array
from p2o.dialects.core.locations import origin
from p2o.passes.analysis.dataflow import kind_of
from p2o.runtime.op_kinds import SORTS, SUPPRESSIONS, attribute, is_random, makes_a_choice
from p2o.runtime.reference import Point
from p2o.support.diagnostics import P2OError
from p2o.support.worker import WorkerError
from p2o.verify.complaints import Complaint, complaints, first_complaint, picked, spread
from p2o.verify.probe import Probe, Seen
from p2o.verify.randomness import check_draws
from p2o.verify.subject import Part, Subject

_MOST_ROWS_TO_PAIR = 5000
_MOST_RUNS_TO_EXAMINE = 16


class Tie(NamedTuple):
    op: str
    layer: str | None
    kind: str
    """`tie`, `near-tie`, `random`, or `unchecked` for a random op whose distribution couldn't be compared."""

    def __str__(self) -> str:
        return f"{self.op}{f' at {self.layer}' if self.layer else ''}: {_EXPLANATIONS[self.kind]}"


_EXPLANATIONS = {
    "tie": "some values are equal, and their order is left open",
    "near-tie": "a near-tie, where rounding in the operands decides; on the same operands the results are the same",
    "random": "it is random, and draws from the same distribution",
    "unchecked": "it is random, and only its operands, shape and dtype could be compared",
}


class Choices(NamedTuple):
    probe: Probe
    """In it, the original makes the converted model's choices."""
    ties: Sequence[Tie] = ()
    faults: Sequence[Complaint] = ()
    """The operands and results of choices that differ with no excuse. They may not show in the outputs any more."""


def choice_parts(subject: Subject) -> list[Part]:
    ops = (op for op in subject.walk() if makes_a_choice(op) and subject.shown(op))
    return [subject.isolate(op) or Part([op], [], subject.shown(op)) for op in ops]


def follow_choices(probe: Probe) -> Choices:
    parts = choice_parts(probe.subject)
    # A wrong choice can stop the original. Without the random ones, though, nothing after them can be compared.
    for chosen in filter(None, (parts, [part for part in parts if is_random(part.ops[-1])])):
        try:
            return _follow(probe, chosen)
        except WorkerError:
            continue
        except P2OError:  # The converted model doesn't run.
            break
    return Choices(probe)


def in_step(probe: Probe, parts: Sequence[Part]) -> tuple[Probe, Seen, Seen]:
    """A probe in which the original makes our choices, then our operands and results at them, and the original's."""
    points = [point for part in parts for point in (*part.inputs, *part.results)]
    ours = probe.ours(points)
    following = replace(probe, given={point.value: ours[point] for part in parts for point in part.results})
    return following, ours, following.theirs(points)


def _follow(probe: Probe, parts: Sequence[Part]) -> Choices:
    following, ours, theirs = in_step(probe, parts)
    verdicts = {part.ops[-1]: _examine(probe, part, ours, theirs) for part in parts}
    faults = [verdict for verdict in verdicts.values() if isinstance(verdict, Complaint)]
    ties = [Tie(op.name, origin(op).layer, verdict) for op, verdict in verdicts.items() if isinstance(verdict, str)]
    if not (faults or ties):
        return Choices(probe)
    wrong = {fault.point.op for fault in faults if fault.point.is_result}
    return Choices(replace(following, excused=frozenset(verdicts.keys() - wrong)), list(dict.fromkeys(ties)), faults)


def _examine(probe: Probe, part: Part, ours: Seen, theirs: Seen) -> Complaint | str | None:
    """A fault, or the kind of tie, or None if the op chose alike."""
    tolerance = probe.bench.tolerance
    if complaint := first_complaint(part.inputs, ours, theirs, tolerance):
        return complaint
    if is_random(part.ops[-1]):
        return check_draws(probe, part, ours, theirs)
    by_run = {complaint.run: complaint for complaint in complaints(part.results[::-1], ours, theirs, tolerance)}
    kind = None
    for run in spread(sorted(by_run), _MOST_RUNS_TO_EXAMINE):
        if (kind := _excuse(probe, part, ours, theirs, run)) is None:
            return by_run[run]
    return kind


def _excuse(probe: Probe, part: Part, ours: Seen, theirs: Seen, run: int) -> str | None:
    """Why the op may differ from the original's in this run. None if that is a fault."""

    def agree(results: Seen, others: Seen) -> bool:
        return not first_complaint(part.results, results, picked(others, part.results, [run]), probe.bench.tolerance)

    if probe.subject.isolate(part.ops[-1]) is None:
        return None
    try:
        alone = probe.alone([part], theirs, [run])
        if agree(alone, theirs):
            # If the op alone doesn't repeat what it did in the model, it was changed along with its neighbours.
            return "near-tie" if agree(probe.alone([part], ours, [run]), ours) else None
    except P2OError:
        return None
    if not agree(probe.alone([part], ours, [run]), ours):
        return None
    known = {point: theirs[point][run] for point in (*part.inputs, *part.results)}
    results = {point: history[0] for point, history in alone.items()}
    return "tie" if _differ_in_ties(part.ops[-1], results, known, probe.bench.tolerance) else None


def _differ_in_ties(op: Operation, ours: dict[Point, Array], theirs: dict[Point, Array], tolerance: Tolerance) -> bool:
    """Whether the op, on the same operands, only puts equal values in another order."""
    if any((array.dtype, array.shape) != (theirs[point].dtype, theirs[point].shape) for point, array in ours.items()):
        return False
    first = Point(op, op.results[0])
    if kind_of(op) in SUPPRESSIONS:
        others = (point for point in ours if point.value is op.results[-1])  # How many rows each image has.
        same_counts = all(np.array_equal(ours[point], theirs[point]) for point in others)
        return same_counts and _same_detections(ours[first], theirs[first], tolerance)
    if kind_of(op) not in SORTS or attribute(op, "stable"):
        return False
    source, indices, axis = (
        theirs.get(Point(op, op.operands[0])),
        ours.get(Point(op, op.results[1])),
        attribute(op, "axis"),
    )
    if source is None or indices is None or not isinstance(axis, int):
        return False
    return np.array_equal(ours[first], theirs[first], equal_nan=True) and _picks(source, indices, axis, theirs[first])


def _picks(source: Array, indices: Array, axis: int, values: Array) -> bool:
    """Whether `indices` pick `values` from `source`, and none twice."""
    if indices.ndim < source.ndim:
        indices = np.expand_dims(indices, axis)
    if ((indices < 0) | (indices >= source.shape[axis])).any() or not np.diff(np.sort(indices, axis), axis=axis).all():
        return False
    return np.array_equal(np.take_along_axis(source, indices, axis).reshape(values.shape), values, equal_nan=True)


def _same_detections(ours: Array, theirs: Array, tolerance: Tolerance) -> bool:
    """Rows are a class, a score and a box. Those that tie may swap, and those that tie for last may be others."""
    if not 1 < len(theirs) <= _MOST_ROWS_TO_PAIR or np.array_equal(ours, theirs):
        return False
    scores = theirs[:, 1]
    is_cut_in_a_tie = np.count_nonzero(scores == scores.min()) > 1
    settled = theirs[scores > scores.min()] if is_cut_in_a_tie else theirs
    all_found = all(np.isclose(ours, row, tolerance.rtol, tolerance.atol).all(axis=1).any() for row in settled)
    return all_found and compare(ours[:, 1], scores, tolerance).passed
