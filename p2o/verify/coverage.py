"""Chooses inputs that run a model's loops for several trips, take each of its branches, and give its NMS work."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from xdsl.ir import Operation

from p2o.dialects import functions
from p2o.dialects.core.dtypes import Array
from p2o.passes.analysis.dataflow import kind_of
from p2o.runtime.inputs import Feed
from p2o.runtime.op_kinds import SUPPRESSIONS
from p2o.runtime.reference import Point
from p2o.verify.subject import Subject, place_of

_ENOUGH_TRIPS = 3
"""A cache is first written on trip 1, first read on trip 2, and first holds two entries on trip 3."""
_COUNTS = (6, 20)
"""For an integer that may count trips. The second is more than a seeded prompt's length."""
_LEVELS = {"while": (1, _ENOUGH_TRIPS), "if": (0, 1), **dict.fromkeys(SUPPRESSIONS, (1,))}


class Goal(NamedTuple):
    op: Operation
    level: int
    """For a branch, 1 if its condition holds and 0 if not. For a loop, a number of trips. For an NMS, 1."""

    def __str__(self) -> str:
        if kind_of(self.op) in SUPPRESSIONS:
            return f"{place_of(self.op)} found nothing"
        if kind_of(self.op) == "if":
            return f"the condition of {place_of(self.op)} was never {'true' if self.level else 'false'}"
        return f"{place_of(self.op)} made no trips"


class Coverage:
    """What the runs so far have exercised."""

    def __init__(self, subject: Subject) -> None:
        witnesses = {op: _witness(op) for op in subject.walk() if kind_of(op) in _LEVELS}
        self._witnesses = {op: point for op, point in witnesses.items() if subject.reference.can_show(point)}
        self._subject = subject
        goals = (Goal(op, level) for op in self._witnesses for level in _LEVELS[kind_of(op)])
        self.missing = dict.fromkeys(goal for goal in goals if not _does_nothing(*goal))

    def add(self, feed: Feed) -> bool:
        """Runs the original, and returns whether that exercised something new."""
        if not self.missing:
            return False
        seen = self._subject.reference.run(feed, list(self._witnesses.values())).seen
        reached = [goal for goal in self.missing if _reaches(goal, seen[self._witnesses[goal.op]])]
        for goal in reached:
            del self.missing[goal]
        return bool(reached)

    def gaps(self) -> list[str]:
        """The code that never ran."""
        return [str(goal) for goal in self.missing if goal.level != _ENOUGH_TRIPS]


def _witness(op: Operation) -> Point:
    """The value whose history tells what the op did: a condition, or the detections."""
    if not op.regions:
        return Point(op, op.results[0])
    reader = functions.terminator(op.regions[0].block) if kind_of(op) == "while" else op
    return Point(reader, reader.operands[0])


def _does_nothing(op: Operation, level: int) -> bool:
    return kind_of(op) == "if" and len(op.regions[0 if level else 1].block.ops) <= 1


def _reaches(goal: Goal, history: Sequence[Array]) -> bool:
    if kind_of(goal.op) == "while":
        return len(history) >= goal.level
    return any(bool(array.any()) == bool(goal.level) for array in history)


def variations(feed: Feed, free: Sequence[str], index_limits: Mapping[str, int]) -> Iterator[Feed]:
    """Other values for the `free` inputs, of the kinds that conditions depend on: counts, flags, signs and sizes."""

    def named(kinds: str) -> list[str]:
        return [name for name in free if feed[name].dtype.kind in kinds and "mask" not in name]

    counts = [name for name in named("iu") if name not in index_limits and feed[name].dtype != np.uint8]
    scalars = [name for name in counts if feed[name].size == 1]
    changes: list[tuple[list[str], Callable[[Array], Array]]] = [
        *((names, partial(np.full_like, fill_value=n)) for n in _COUNTS for names in (scalars, counts)),
        (named("b"), np.logical_not),
        (named("f"), np.abs),
        (named("f"), lambda a: -np.abs(a)),
        (named("f"), lambda a: a * 10),
        (named("f"), lambda a: a / 100),
        (counts, np.zeros_like),
    ]
    seen = []
    for names, change in changes:
        changed = {name: np.asarray(change(feed[name]), feed[name].dtype) for name in names}
        if changed and (key := {name: array.tobytes() for name, array in changed.items()}) not in seen:
            seen.append(key)
            yield feed | changed
