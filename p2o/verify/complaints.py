"""How the values at some points of a converted model differ from the original's."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from xdsl.ir import OpResult

from p2o.comparison import Tolerance, compare
from p2o.runtime.reference import Point
from p2o.verify.probe import Seen


class Complaint(NamedTuple):
    run: int
    """Which run of the op, counting from 0. Only an op in a loop has several."""
    text: str
    point: Point


def complaints(points: Iterable[Point], ours: Seen, theirs: Seen, tolerance: Tolerance) -> Iterable[Complaint]:
    """If one side ran an op more often, the fault is in a condition or a loop, not in that op."""
    for point in points:
        for run, (got, want) in enumerate(zip(ours[point], theirs[point])):
            if not (difference := compare(got, want, tolerance)).passed:
                yield Complaint(run, f"{role_of(point)}: {difference}", point)


def first_complaint(points: Iterable[Point], ours: Seen, theirs: Seen, tolerance: Tolerance) -> Complaint | None:
    firsts = (next(iter(complaints([point], ours, theirs, tolerance)), None) for point in points)
    return min(filter(None, firsts), key=lambda complaint: complaint.run, default=None)


def role_of(point: Point) -> str:
    op, value = point
    if point.is_result and isinstance(value, OpResult):
        return f"result {value.index}"
    return f"operand {list(op.operands).index(value)}" if value in op.operands else "an operand"


def picked(seen: Seen, points: Iterable[Point], runs: Sequence[int]) -> Seen:
    return {point: [seen[point][run] for run in runs] for point in points}


def spread(runs: Sequence[int], count: int) -> list[int]:
    """Up to `count` of them, evenly spaced from the first to the last."""
    return sorted({runs[step * (len(runs) - 1) // (count - 1)] for step in range(count)}) if runs else []
