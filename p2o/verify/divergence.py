"""Finds the first op at which a converted model departs from Paddle."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from xdsl.ir import Operation, SSAValue

from p2o.comparison import Tolerance, compare
from p2o.dialects.core.locations import origin
from p2o.formats.mlir.writer import to_text
from p2o.passes.analysis.dataflow import free_values, is_constant, shown_results
from p2o.support.diagnostics import P2OError
from p2o.verify.choices import follow_choices
from p2o.verify.probe import Bench, Probe, Values, excerpt

# Showing many values at once saves runs, but memory limits how many.
_WIDTH = 48
# A fault can stay within the tolerance until a later op magnifies it.
_CLOSER_LOOK = 20
_LONGEST_IR = 1000


@dataclass(frozen=True)
class Divergence:
    probe: Probe
    op: Operation
    difference: str
    tolerance: Tolerance
    fails_alone: bool
    """Whether the op also differs when it is converted alone, and given Paddle's operands."""
    inside: str | None = None
    """The loop or branch that holds the op."""

    @property
    def layer(self) -> str | None:
        return origin(self.op).layer

    @property
    def ir(self) -> str:
        """The op, without its regions."""
        module, _ = excerpt([self.op], [], None)
        text = next(line.strip() for line in to_text(module).splitlines() if f'"{self.op.name}"' in line)
        return text if len(text) <= _LONGEST_IR else f"{text[:_LONGEST_IR]}..."

    @cached_property
    def cause(self) -> str:
        bench = self.probe.bench
        pipeline, engine = bench.pipeline, bench.engine
        if pipeline.fp16 and self._is_right_on(replace(bench, pipeline=replace(pipeline, fp16=False))):
            return "It is right without --fp16; keep it, or the ops before it, in float32 with --fp16-keep."
        if pipeline.optimize and self._is_right_on(replace(bench, pipeline=replace(pipeline, optimize=0))):
            return "It is right with -O0, so an optimisation is at fault."
        if self._is_right_on(replace(bench, engine=replace(engine, optimization="none"))):
            return f"It is right with {engine.name}'s optimisations off, so one of those is at fault."
        if self.fails_alone and self.op.regions:
            return "No op differs in a first pass through it, so a later pass does, perhaps at a near-tie."
        if self.fails_alone and self.tolerance != bench.tolerance:
            return "Converted alone it is only slightly off, by rounding or a small fault, and later ops magnify that."
        if self.fails_alone:
            return "It also differs when converted alone and given Paddle's operands, so the fault is in this op."
        return "It is right when converted alone and given Paddle's operands, so it magnifies rounding in earlier ops."

    def _is_right_on(self, bench: Bench) -> bool:
        return _look(replace(self.probe, bench=bench), [self.op], self.tolerance) == {}

    def __str__(self) -> str:
        place = "".join([f" at {self.layer}" if self.layer else "", f", inside {self.inside}" if self.inside else ""])
        return f"first divergent op: {self.op.name}{place}\n  {self.ir}\n  {self.difference}\n  {self.cause}"


def find_divergence(probe: Probe, goals: Sequence[SSAValue]) -> Divergence | None:
    """An op that `goals` depend on, whose operands match Paddle's and whose results don't."""
    tolerance = probe.bench.tolerance
    found = _diagnose(probe, goals, tolerance, _WIDTH)
    if not (found and found.fails_alone):
        # Showing a value keeps it from being fused, which can hide a fault. Showing one at a time can't.
        found = _diagnose(probe, shown_results(found.op) if found else goals, tolerance, 1) or found
    if found and not found.fails_alone:
        closer = _diagnose(probe, shown_results(found.op), tolerance.tighter(_CLOSER_LOOK), _WIDTH)
        found = closer if closer and closer.fails_alone else found
    return (_look_inside(found) or found) if found and found.op.regions else found


def _diagnose(probe: Probe, goals: Sequence[SSAValue], tolerance: Tolerance, width: int) -> Divergence | None:
    if (found := _search(probe, goals, tolerance, width)) is None:
        return None
    op, difference = found
    ops, results = probe.flow.group(op), shown_results(op)
    _, theirs = probe.in_paddle([*free_values(ops), *results])
    alone = probe.alone(ops, results, theirs)
    fails_alone = isinstance(alone, P2OError) or _complaint(op, alone, theirs, tolerance) is not None
    return Divergence(probe, op, difference, tolerance, fails_alone)


def _search(probe: Probe, goals: Sequence[SSAValue], tolerance: Tolerance, width: int) -> tuple[Operation, str] | None:
    """Looks at `width` ops at a time, and narrows the search to what the first that differs depends on."""
    found: tuple[Operation, str] | None = None
    matching: set[Operation] = {value.owner for value in probe.given if isinstance(value.owner, Operation)}
    cleared = set(matching)
    while True:
        suspects = probe.flow.needed(goals, cut=lambda value: value.owner in matching)
        unseen = [op for op in suspects if shown_results(op) and op not in matching and not (found and op is found[0])]
        nearest = {value.owner for value in free_values(probe.flow.group(found[0]))} if found else set()
        candidates = [op for op in unseen if op not in cleared or op in nearest]
        if not candidates:
            return found
        picks = _spread(candidates, width)
        complaints = _look(probe, picks, tolerance)
        if complaints is None:  # It doesn't run, and any of them may be why.
            width = 1
            continue
        for op in picks:
            if op in complaints:
                found, goals = (op, complaints[op]), shown_results(op)
                break
            matching.add(op)
            cleared.update(probe.flow.needed(shown_results(op), cut=lambda value: value.owner in cleared))


def _spread(ops: list[Operation], count: int) -> list[Operation]:
    """Evenly spaced ones. Constants tell little about the others, so they come last."""
    if len(ops) > count:
        ops = [op for op in ops if not is_constant(op.results[0])] or ops
    return ops if len(ops) <= count else [ops[len(ops) * (step + 1) // (count + 1)] for step in range(count)]


def _look(probe: Probe, ops: Sequence[Operation], tolerance: Tolerance) -> dict[Operation, str] | None:
    """How each of `ops` differs, if it does. None if several don't run together."""
    values = [result for op in ops for result in shown_results(op)]
    try:
        ours = probe.in_onnx(values)
    except P2OError as error:
        return {ops[0]: error.diagnostics[0].message} if len(ops) == 1 else None
    _, theirs = probe.in_paddle(values)
    return {op: text for op in ops if (text := _complaint(op, ours, theirs, tolerance))}


def _complaint(op: Operation, ours: Values, theirs: Values, tolerance: Tolerance) -> str | None:
    for index, result in enumerate(op.results):
        if result in ours and not (difference := compare(ours[result], theirs[result], tolerance)).passed:
            return f"result {index}: {difference}"
    return None


def _look_inside(outer: Divergence) -> Divergence | None:
    for region in range(len(outer.op.regions)):
        try:
            program = outer.probe.program.entering(outer.op, region)
            if program is None:
                continue
            probe = Probe(program, outer.probe.feed, outer.probe.bench)
            probe, _ = follow_choices(probe, probe.outputs)
            found = find_divergence(probe, probe.outputs)
        except P2OError:  # A branch that the model doesn't take may not run.
            continue
        if found:
            return replace(found, inside=outer.op.name)
    return None
