"""Scores a file that p2o quantised by how well it agrees with the original, since no value is meant to be equal."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from p2o.calibrate.agreement import agreement
from p2o.dialects.core.dtypes import Array
from p2o.passes.pipeline import PaddleToOnnxPipeline
from p2o.runtime.inputs import Feed
from p2o.runtime.op_kinds import makes_a_choice
from p2o.verify.check import Check
from p2o.verify.choices import choice_parts, in_step
from p2o.verify.interface import Interface
from p2o.verify.probe import Probe
from p2o.verify.subject import place_of

_LOSS_OF_WEIGHTS = {"int8": 0.02, "int4": 0.25}
_SLACK = 2
"""Calibration met --int8-tolerance on more samples than are compared here."""

Pairs = list[tuple[Array, Array]]


class Score(NamedTuple):
    name: str
    agreement: float
    least: float | None
    """None where one flipped choice changes everything after it, so that the agreement proves nothing."""

    @property
    def passed(self) -> bool:
        return self.least is None or self.agreement >= self.least

    def __str__(self) -> str:
        if self.least is None:
            return f"  unjudged {self.name}: agreement {self.agreement:.4f}, after a choice that rounding can flip"
        verdict = "ok     " if self.passed else "DIFFERS"
        return f"  {verdict} {self.name}: agreement {self.agreement:.4f}, and at least {self.least:.4g} is needed"


class QuantizedFile:
    def __init__(self, check: Check, file: Path, pipeline: PaddleToOnnxPipeline) -> None:
        self._check, self._pipeline = check, pipeline
        self._interface = Interface(file, check.bench, check.subject.reference.module, pipeline)
        loss = _LOSS_OF_WEIGHTS.get(pipeline.quantize_weights or "", _SLACK * pipeline.int8_tolerance)
        self._least = max(1 - loss, 0)
        # Quantising weights needs no samples, so it can be done again to show the choices.
        self._parts = choice_parts(check.subject) if pipeline.quantize_weights else []

    def scores(self, feeds: Sequence[Feed]) -> list[Score]:
        """For each output, and for the operands of the choices that the original is given."""
        outputs, operands = defaultdict[str, Pairs](list), defaultdict[str, Pairs](list)
        for feed in feeds:
            probe = self._check.probe(feed)
            if self._parts:
                probe = self._follow(probe, operands)
            got, want = self._interface.aligned(self._interface.run(probe.feed), probe.their_outputs())
            for name, pair in zip(self._interface.output_names, zip(got, want, strict=True), strict=True):
                outputs[name].append(pair)
        unjudged = self._after_choices()
        return [
            Score(name, agreement(*zip(*pairs)), None if name in unjudged else self._least)
            for name, pairs in (outputs | operands).items()
        ]

    def _follow(self, probe: Probe, operands: dict[str, Pairs]) -> Probe:
        options = {"quantize_weights": self._pipeline.quantize_weights, "int8_keep": self._pipeline.int8_keep}
        following, ours, theirs = in_step(replace(probe, bench=probe.bench.with_options(**options)), self._parts)
        for point in (point for part in self._parts for point in part.inputs):
            for got, want in zip(ours[point], theirs[point]):
                # One number, such as a threshold, is too few to score.
                if want.dtype.kind == "f" and want.ndim and want.shape[-1] > 1:
                    operands[f"the operands of {place_of(point.op)}"].append((got, want))
        return following

    def _after_choices(self) -> set[str]:
        subject, names = self._check.subject, self._interface.output_names
        if self._pipeline.postprocess and len(names) != len(subject.outputs):
            return {names[0]}
        if self._parts:
            return set()
        cones = (subject.flow().needed([value]) for value in subject.outputs)
        return {name for name, ops in zip(names, cones) if any(makes_a_choice(i) for op in ops for i in op.walk())}
