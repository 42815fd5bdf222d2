"""Finds the first op at which a converted model departs from the original, also on a late trip of a loop."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from xdsl.ir import Block, Operation, SSAValue

from p2o.comparison import Tolerance
from p2o.dialects import functions
from p2o.passes.analysis.dataflow import changed_by, is_constant, reads
from p2o.runtime.engines import EngineError
from p2o.runtime.op_kinds import is_random
from p2o.runtime.reference import Point
from p2o.support.diagnostics import P2OError
from p2o.verify.alone import Trial, sweep, try_alone
from p2o.verify.complaints import Complaint, first_complaint
from p2o.verify.divergence import Divergence
from p2o.verify.probe import Probe

# Showing many values at once saves runs, but memory limits how many.
_WIDTH = 48
# A fault can stay within the tolerance until a later op magnifies it.
_CLOSER_LOOK = 20


def find_divergence(probe: Probe, outputs: Sequence[SSAValue], faults: Sequence[Complaint] = ()) -> Divergence | None:
    """An op whose operands match and whose results don't. The `outputs` or the `faults` depend on it."""
    subject = probe.subject
    # A random op whose operands were right needs no search, and its single draws would show nothing.
    draws = (fault for fault in faults if fault.point.is_result and is_random(fault.point.op))
    found = next(
        (Divergence(probe, p.op, run, text, probe.bench.tolerance, Trial.FAILS) for run, text, p in draws), None
    )
    found = found or _find(probe, subject.function.body.block, outputs, [fault.point for fault in faults])
    if found is None or found.alone is Trial.PASSES:
        return first_wrong_alone(probe, subject.walk()) or found
    # It was tried along with its regions, and with the ops that make its constants and tensor arrays.
    part = subject.isolate(found.op)
    others = (inner for op in (part.ops if part else [found.op]) for inner in op.walk() if inner is not found.op)
    return first_wrong_alone(probe, others) or found


def first_wrong_alone(probe: Probe, ops: Iterable[Operation]) -> Divergence | None:
    tolerance = probe.bench.tolerance
    for run, text, (op, _) in sweep(probe, ops):
        if (trial := try_alone(probe, op, run, tolerance)) is not Trial.DISPUTED:
            return Divergence(probe, op, run, text, tolerance, trial)
    return None


def _find(probe: Probe, block: Block, goals: Sequence[SSAValue], faults: Sequence[Point]) -> Divergence | None:
    holders = list(dict.fromkeys(filter(None, (block.find_ancestor_op_in_block(point.op) for point in faults))))
    found = _in_block(probe, block, [*goals, *(value for op in holders for value in (*reads(op), *op.results))])
    if found and not found.op.regions:
        return found
    for op in [found.op] if found else holders:
        inner = [point for region in op.regions if (point := _in_region(probe, region.block, faults))]
        # One branch can differ only because the other did on an earlier trip.
        if best := max(inner, key=lambda divergence: divergence.fails_alone, default=None):
            return best
    return found


def _in_region(probe: Probe, block: Block, faults: Sequence[Point]) -> Divergence | None:
    stored = (value for op in block.ops if changed_by(op) for value in (*reads(op), *op.results))
    with suppress(EngineError):  # A loop that doesn't run shows nothing.
        return _find(probe, block, [*functions.terminator(block).operands, *stored], faults)
    return None


def _in_block(probe: Probe, block: Block, goals: Sequence[SSAValue]) -> Divergence | None:
    search = _Search(probe, block, probe.bench.tolerance)
    if block is not probe.subject.function.body.block:
        search = replace(search, last_run=search.first_wrong_run(goals))
        if search.last_run == math.inf:
            return None
    found = search.diagnose(goals, _WIDTH)
    if found is None or found.alone is Trial.PASSES:
        # Showing a value keeps it from being fused, which can hide a fault. Showing one at a time can't.
        found = search.diagnose(found.op.results if found else goals, 1) or found
    if found and found.alone is Trial.PASSES:
        closer = replace(search, tolerance=search.tolerance.tighter(_CLOSER_LOOK)).diagnose(found.op.results, _WIDTH)
        found = closer if closer and closer.fails_alone else found
    return found


@dataclass(frozen=True)
class _Search:
    """Among the ops of one block."""

    probe: Probe
    block: Block
    tolerance: Tolerance
    last_run: float = math.inf
    """After the first trip that goes wrong, a loop's state is wrong, and so is every op."""

    def first_wrong_run(self, goals: Sequence[SSAValue]) -> float:
        makers = dict.fromkeys(value.owner for value in goals)
        ops = [op for op in makers if isinstance(op, Operation) and op.parent is self.block and self._is_open(op)]
        looks = (self._look(ops[start : start + _WIDTH]) for start in range(0, len(ops), _WIDTH))
        return min((complaint.run for look in looks for complaint in look.values()), default=math.inf)

    def diagnose(self, goals: Sequence[SSAValue], width: int) -> Divergence | None:
        if (complaint := self._narrow(goals, width)) is None:
            return None
        run, text, (op, _) = complaint
        trial = try_alone(self.probe, op, run, self.tolerance)
        return Divergence(self.probe, op, run, text, self.tolerance, trial)

    def _narrow(self, goals: Sequence[SSAValue], width: int) -> Complaint | None:
        """Looks at `width` ops at a time, and narrows the search to what the first that differs depends on."""
        flow = self.probe.subject.flow(self.block)
        found: Complaint | None = None
        matching, cleared = set[Operation](), set[Operation]()
        while True:
            suspects = flow.needed(goals, cut=lambda value: value.owner in matching)
            culprit = found.point.op if found else None
            nearest = self._feeding(culprit) if culprit else set()
            unseen = [op for op in suspects if op not in matching and op is not culprit and self._is_open(op)]
            if not (picks := _spread([op for op in unseen if op not in cleared or op in nearest], width)):
                return found
            if (complaints := self._try_look(picks)) is None:  # It doesn't run, and any of them may be why.
                width = 1
                continue
            for op in picks:
                if op in complaints:
                    found, goals = complaints[op], op.results
                    break
                matching.add(op)
                cleared.update(flow.needed(op.results, cut=lambda value: value.owner in cleared))

    def _is_open(self, op: Operation) -> bool:
        return op not in self.probe.excused and not is_random(op) and bool(self.probe.subject.shown(op))

    def _feeding(self, op: Operation) -> set[Operation | Block]:
        part = self.probe.subject.isolate(op)
        return {value.owner for value in ([point.value for point in part.inputs] if part else reads(op))}

    def _try_look(self, ops: Sequence[Operation]) -> dict[Operation, Complaint] | None:
        """None if several ops don't run together."""
        try:
            return self._look(ops)
        except EngineError as error:
            if self.last_run < math.inf:
                raise
            complaint = Complaint(0, error.diagnostics[0].message, self.probe.subject.shown(ops[0])[0])
            return {ops[0]: complaint} if len(ops) == 1 else None
        except _Refused:
            return {} if len(ops) == 1 else None

    def _look(self, ops: Sequence[Operation]) -> dict[Operation, Complaint]:
        """How each of `ops` differs, if it does."""
        shown = {op: self.probe.subject.shown(op) for op in ops}
        points = [point for points in shown.values() for point in points]
        try:
            ours = self.probe.ours(points)
        except EngineError:
            raise
        except P2OError as error:
            raise _Refused(*error.diagnostics) from None
        theirs = self.probe.theirs(points)
        firsts = {op: first_complaint(shown[op], ours, theirs, self.tolerance) for op in ops}
        return {op: first for op, first in firsts.items() if first and first.run <= self.last_run}


class _Refused(P2OError):
    """The target can't take a model with these values as outputs, which is no fault of their ops."""


def _spread(ops: list[Operation], count: int) -> list[Operation]:
    """Evenly spaced ones. Constants tell little about the others, so they come last."""
    if len(ops) > count:
        ops = [op for op in ops if not is_constant(op.results[0])] or ops
    return ops if len(ops) <= count else [ops[len(ops) * (step + 1) // (count + 1)] for step in range(count)]
