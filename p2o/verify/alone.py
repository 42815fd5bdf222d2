"""Tries ops alone, on the original's operands, where no earlier op's error can reach them."""

from __future__ import annotations

import enum
import itertools
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from xdsl.ir import Operation

from p2o.comparison import Tolerance
from p2o.runtime.engines import EngineError
from p2o.runtime.op_kinds import is_quantizer, is_random
from p2o.support.diagnostics import P2OError
from p2o.support.worker import WorkerError
from p2o.verify.complaints import Complaint, first_complaint, picked, spread
from p2o.verify.probe import Probe, Seen
from p2o.verify.subject import Part

# Trying many ops at once saves runs, but memory limits how many.
_WIDTH = 64
_MOST_RUNS = 8
_MOST_FLIPS = 1e-3
"""The share of a quantiser's values that may land on the next level, as the last bit of a product decides."""


class Trial(enum.Enum):
    PASSES = enum.auto()
    FAILS = enum.auto()
    DISPUTED = enum.auto()
    """The original gives one result in the model, and the converted op's result alone."""
    IMPOSSIBLE = enum.auto()


def try_alone(probe: Probe, op: Operation, run: int, tolerance: Tolerance) -> Trial:
    """Before the op is blamed, the original is asked for a second opinion: it too runs the op alone."""
    if (part := probe.subject.isolate(op)) is None:
        return Trial.IMPOSSIBLE
    theirs = probe.theirs([*part.inputs, *part.results])
    if any(len(history) <= run for history in theirs.values()):
        return Trial.IMPOSSIBLE
    try:
        ours = probe.alone([part], theirs, [run])
    except P2OError as error:  # A part may be refused, for lack of what the model says about its operands.
        return Trial.FAILS if isinstance(error, EngineError) else Trial.IMPOSSIBLE
    if not first_complaint(part.results, ours, picked(theirs, part.results, [run]), tolerance):
        return Trial.PASSES
    second = _second_opinion(probe, part, theirs, run)
    return Trial.DISPUTED if second and not first_complaint(part.results, ours, second, tolerance) else Trial.FAILS


def _second_opinion(probe: Probe, part: Part, known: Seen, run: int) -> Seen | None:
    operands = {point.value: known[point][run] for point in part.inputs}
    try:
        results = probe.subject.reference.run_alone(part.ops, operands, [point.value for point in part.results])
    except WorkerError:
        return None
    return None if results is None else dict(zip(part.results, results))


def sweep(probe: Probe, ops: Iterable[Operation]) -> Iterator[Complaint]:
    """About each of `ops` that is wrong alone, or doesn't run."""
    plain = (op for op in ops if op.results and not (op.regions or op in probe.excused))
    parts = filter(None, map(probe.subject.isolate, plain))
    for _, neighbours in itertools.groupby(parts, key=lambda part: part.ops[-1].parent):
        while batch := list(itertools.islice(neighbours, _WIDTH)):
            theirs = probe.theirs([point for part in batch for point in (*part.inputs, *part.results)])
            if runs := spread(range(min(map(len, theirs.values()))), _MOST_RUNS):
                yield from _try_batch(probe, batch, theirs, runs)


def _try_batch(probe: Probe, parts: Sequence[Part], theirs: Seen, runs: Sequence[int]) -> Iterator[Complaint]:
    try:
        ours = probe.alone(parts, theirs, runs)
    except P2OError as error:
        if len(parts) > 1:
            yield from _try_batch(probe, parts[: len(parts) // 2], theirs, runs)
            yield from _try_batch(probe, parts[len(parts) // 2 :], theirs, runs)
        elif isinstance(error, EngineError):
            yield Complaint(0, error.diagnostics[0].message, parts[0].results[0])
        return
    for part in (part for part in parts if not is_random(part.ops[-1])):
        want = picked(theirs, part.results, runs)
        complaint = first_complaint(part.results, ours, want, probe.bench.tolerance)
        if complaint and not (is_quantizer(part.ops[-1]) and _only_flips(probe, part, ours, want)):
            yield complaint._replace(run=runs[complaint.run])


def _only_flips(probe: Probe, part: Part, ours: Seen, theirs: Seen) -> bool:
    pairs = (pair for point in part.results for pair in zip(ours[point], theirs[point]))
    return all(
        (got.dtype, got.shape) == (want.dtype, want.shape)
        and np.count_nonzero(~probe.bench.tolerance.accepts(got, want)) <= _MOST_FLIPS * want.size
        for got, want in pairs
    )
