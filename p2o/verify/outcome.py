"""Judges one run of a converted model: a match, a match but for ties or rounding, or a fault at some op."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from p2o.comparison import Difference
from p2o.dialects.core.dtypes import Array
from p2o.runtime.engines import EngineError
from p2o.support.diagnostics import P2OError
from p2o.support.worker import summarize
from p2o.verify.alone import Trial
from p2o.verify.choices import Tie, follow_choices
from p2o.verify.complaints import Complaint
from p2o.verify.divergence import Divergence
from p2o.verify.probe import Probe
from p2o.verify.rounding import rounding_evidence
from p2o.verify.search import find_divergence, first_wrong_alone
from p2o.verify.subject import place_of

Comparison = Callable[[Sequence[Array], Sequence[Array]], list[Difference]]
"""From the converted model's outputs and the original's."""


class Outcome(NamedTuple):
    differences: Sequence[Difference]
    """With ties, these are from a run in which the original went on with the converted model's choices."""
    ties: Sequence[Tie] = ()
    faults: Sequence[Complaint] = ()
    """What differs at the ops that make choices."""
    divergence: Divergence | None = None
    error: str | None = None
    """Why the converted model doesn't run, or what else is wrong with it."""
    doubt: str | None = None
    """Why the original is no reference for the differences."""
    rounding: str | None = None
    """The evidence, if the differences are no more than the original's own rounding."""
    unexplained: str = "no op differs when the model is converted again, piece by piece"
    """What to say if the outputs differ, and no divergence was found."""

    @property
    def is_faulty(self) -> bool:
        return not (self.passed or self.rounding)

    @property
    def passed(self) -> bool:
        return not (self.error or self.faults) and all(difference.passed for difference in self.differences)


def judge(
    probe: Probe, run_file: Callable[[], list[Array]], want: Sequence[Array], comparison: Comparison
) -> tuple[Outcome, Probe]:
    """`want` is what the original gave. In the probe that is returned, it makes the file's choices."""
    got: Sequence[Array] = ()
    try:
        got = run_file()
        outcome = Outcome(comparison(got, want))
    except EngineError as error:
        outcome = Outcome([], error=error.diagnostics[0].message)
    if outcome.passed and not probe.subject.random_ops:  # Random numbers can match by luck.
        return (_behind_choices(outcome, probe) if probe.subject.has_hidden_choices else outcome), probe
    try:
        probe, ties, faults = follow_choices(probe)
        outcome = outcome._replace(ties=ties, faults=faults)
        if got and ties:
            outcome = outcome._replace(differences=comparison(got, probe.their_outputs()))
        return outcome if outcome.passed else _explained(outcome, probe, got), probe
    except P2OError as error:
        return outcome._replace(unexplained=f"the values inside the model can't be shown: {summarize(error)}"), probe


def _behind_choices(outcome: Outcome, probe: Probe) -> Outcome:
    """Tokens and indices can match although the scores that they were chosen by are wrong."""
    with suppress(P2OError):
        following, _, faults = follow_choices(probe)
        found = find_divergence(following, [], faults) if faults else None
        if found and found.is_certain and not _doubt(probe, found):
            return outcome._replace(faults=faults, divergence=found)
    return outcome


def _explained(outcome: Outcome, probe: Probe, got: Sequence[Array]) -> Outcome:
    subject, points = probe.subject, [fault.point for fault in outcome.faults]
    if got and (hidden := _unfollowed(probe)):
        return outcome._replace(doubt="; ".join(hidden))
    rounding = rounding_evidence(probe, got, points) if got and not any(point.is_result for point in points) else None
    # Rounding can hide a small fault. In a quantised model, the first op that differs may only have flipped a level.
    found = first_wrong_alone(probe, subject.walk()) if rounding or subject.is_quantized else None
    if rounding and not found:
        return outcome._replace(rounding=rounding)
    wrong = subject.outputs
    if len(outcome.differences) == len(wrong):
        wrong = [value for value, difference in zip(wrong, outcome.differences) if not difference.passed]
    found = found or find_divergence(probe, wrong, outcome.faults)
    doubt = _doubt(probe, found) if got else None
    return outcome._replace(doubt=doubt) if doubt else outcome._replace(divergence=found)


def _doubt(probe: Probe, found: Divergence | None) -> str | None:
    if found and found.alone is Trial.DISPUTED:
        return f"{place_of(found.op)} differs. {found.cause}"
    if found and found.fails_alone and not found.op.regions:
        part = probe.subject.isolate(found.op)
        return "; ".join(probe.subject.doubts(part.ops if part else [found.op])) or None
    return "; ".join(probe.subject.doubts()) or None


def _unfollowed(probe: Probe) -> list[str]:
    subject = probe.subject
    hidden = (op for op in subject.random_ops if not subject.shown(op))
    return [f"{place_of(op)} is random, and {subject.reference.name} can't be given its numbers" for op in hidden]
