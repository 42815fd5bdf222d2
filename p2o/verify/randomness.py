"""Checks a random op, whose numbers can't be compared one by one, by drawing many on each side."""

from __future__ import annotations

import math

import numpy as np

from p2o.dialects.core.dtypes import Array
from p2o.passes.analysis.dataflow import kind_of
from p2o.runtime.op_kinds import UNINITIALIZED
from p2o.runtime.reference import History
from p2o.runtime.tensors import format_type
from p2o.support.diagnostics import P2OError
from p2o.verify.complaints import Complaint, first_complaint, role_of
from p2o.verify.probe import Probe, Seen
from p2o.verify.subject import Part

_FEWEST_DRAWS, _MOST_DRAWS = 8, 2000
_MOST_ELEMENTS = 1 << 23
"""In the operands and results of all the draws together."""
_MOST_POSITIONS = 256
_FALSE_ALARM = 1e-10
"""The chance that one comparison of two samples from the same distribution fails."""


def check_draws(probe: Probe, part: Part, ours: Seen, theirs: Seen) -> Complaint | str | None:
    """A fault, or the kind of `Tie`, or None if the op didn't run or has nothing to choose."""
    for point in part.results:
        for run, (got, want) in enumerate(zip(ours[point], theirs[point])):
            if (got.dtype, got.shape) != (want.dtype, want.shape):
                types = (format_type(array.dtype, array.shape) for array in (got, want))
                return Complaint(run, f"{role_of(point)}: {', but should be '.join(types)}", point)
    runs = min(len(seen[point]) for seen in (ours, theirs) for point in part.results)
    if not runs:
        return None
    if kind_of(part.ops[-1]) in UNINITIALIZED or (samples := _draw(probe, part, theirs)) is None:
        return "unchecked"
    our_draws, their_draws = samples
    if all(_never_varies(their_draws[point]) for point in part.results):  # It has a fixed seed, or no choice.
        first = {point: ours[point][:1] for point in part.results}
        if complaint := first_complaint(part.results, first, their_draws, probe.bench.tolerance):
            return complaint._replace(text=f"{complaint.text}, though the original repeats its numbers in every run")
    for point in part.results:
        if reason := _unlike(our_draws[point], their_draws[point]) or _implausible(ours[point], their_draws[point]):
            return Complaint(0, f"{role_of(point)}: {reason}", point)
    return "random"


def _draw(probe: Probe, part: Part, known: Seen) -> tuple[Seen, Seen] | None:
    """Many results of the op on the operands of its first run: ours, and the original's."""
    if probe.subject.isolate(part.ops[-1]) is None:
        return None
    size = sum(known[point][0].size for point in (*part.inputs, *part.results))
    count = int(np.clip(_MOST_ELEMENTS // (size + 1), _FEWEST_DRAWS, _MOST_DRAWS))
    operands = {point.value: known[point][0] for point in part.inputs}
    try:
        theirs = probe.subject.reference.run_alone(part.ops, operands, [point.value for point in part.results], count)
        return None if theirs is None else (probe.alone([part], known, [0] * count), dict(zip(part.results, theirs)))
    except P2OError:
        return None


def _never_varies(draws: History) -> bool:
    return all(np.array_equal(draw, draws[0], equal_nan=True) for draw in draws)


def _unlike(ours: History, theirs: History) -> str | None:
    """Compares the distribution of all the numbers, and of those at some positions."""
    got, want = (np.stack(draws).reshape(len(draws), -1).astype(float) for draws in (ours, theirs))
    if got.shape != want.shape:
        return "its shape differs when it is converted alone"
    positions = range(0, want.shape[1], want.shape[1] // _MOST_POSITIONS + 1)
    # The spread within a draw tells independent numbers from one that is repeated.
    samples = [(got[:, at], want[:, at]) for at in positions] + [(np.ptp(got, 1), np.ptp(want, 1))] * bool(want.size)
    for first, second in [(got.ravel(), want.ravel()), *samples]:
        if _are_told_apart(first, second):
            means, deviations = (
                f"{first.mean():.3g} for {second.mean():.3g}",
                f"{first.std():.3g} for {second.std():.3g}",
            )
            return f"it draws from another distribution: over {len(got)} runs, mean {means}, deviation {deviations}"
    return None


def _are_told_apart(first: Array, second: Array) -> bool:
    """The two-sample Kolmogorov-Smirnov test. Values that differ only by rounding count as equal."""
    if not first.size:
        return False
    first, second = np.sort(first), np.sort(second)
    levels = np.concatenate([first, second])
    above = levels + 1e-3 * np.abs(np.nan_to_num(levels, posinf=0, neginf=0))
    lead = max(
        np.max(np.searchsorted(a, levels, "right") / a.size - np.searchsorted(b, above, "right") / b.size)
        for a, b in ((first, second), (second, first))
    )
    return bool(lead > math.sqrt(-math.log(_FALSE_ALARM / 2) / 2 * (1 / first.size + 1 / second.size)))


def _implausible(in_model: History, theirs: History) -> str | None:
    """An op can be right alone, and still have been moved out of its loop or folded into a constant."""
    is_never_repeated = len({draw.tobytes() for draw in theirs}) == len(theirs) >= 100
    if is_never_repeated and len(in_model) > 2 and _never_varies(in_model):
        return "it draws the same numbers on every trip"
    return None
