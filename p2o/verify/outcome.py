"""Judges one run of a converted model: a match, a match but for ties, or a fault at some op."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from xdsl.ir import SSAValue

from p2o.comparison import Difference, compare
from p2o.dialects.core.dtypes import Array
from p2o.passes.analysis.dataflow import kind_of
from p2o.runtime.engines import EngineError
from p2o.runtime.inputs import Feed
from p2o.support.worker import WorkerError, summarize
from p2o.verify.choices import Tie, follow_choices
from p2o.verify.divergence import Divergence, find_divergence
from p2o.verify.probe import Probe

Comparison = Callable[[Sequence[Array], Sequence[Array]], list[Difference]]
"""From the converted model's outputs and Paddle's."""

_QUANTIZED = (
    "Paddle can't serve as the reference: its predictor drops quantize_linear and dequantize_linear; "
    "compare with the eager layer, or give p2o-regress a semantic_baseline"
)
_NUDGE = 1e-5  # As much as two correct resizes differ by, as they round their coordinates.
_ROUNDING_MARGIN = 4
_MOST_ROUNDING = 0.01
"""As a share of an output's largest value. A model that is less stable than this could hide a fault."""


class Outcome(NamedTuple):
    differences: Sequence[Difference]
    """With ties, these are from a run in which Paddle went on with the converted model's choices."""
    ties: Sequence[Tie] = ()
    divergence: Divergence | None = None
    error: str | None = None
    """Why the converted model doesn't run, or why Paddle is no reference for it."""
    rounding: str | None = None
    """The evidence, if the differences are no more than Paddle's own rounding."""
    unexplained: str = "no op differs when the model is converted again, piece by piece"
    """What to say if the outputs differ, and no divergence was found."""

    @property
    def is_faulty(self) -> bool:
        return not (self.passed or self.rounding)

    @property
    def passed(self) -> bool:
        return self.error is None and all(difference.passed for difference in self.differences)


def reference_for(probe: Probe, outputs: Sequence[SSAValue]) -> list[Array]:
    """What Paddle gives for `outputs`, which may be values inside the model."""
    final, inner = probe.in_paddle([value for value in outputs if value not in probe.outputs])
    return [(inner | final)[value] for value in outputs]


def judge(
    probe: Probe, file: Path, feed: Feed, outputs: Sequence[SSAValue], want: Sequence[Array], comparison: Comparison
) -> Outcome:
    """`file` takes `feed`, and returns `outputs`, for which Paddle gave `want`."""
    got: Sequence[Array] = ()
    try:
        got = probe.bench.run_file(file, feed)
        outcome = Outcome(comparison(got, want))
    except EngineError as error:
        outcome = Outcome([], error=error.diagnostics[0].message)
    if outcome.passed:
        return outcome
    needed = (inner for op in probe.flow.needed(outputs) for inner in op.walk())
    if got and any(kind_of(op) in ("quantize_linear", "dequantize_linear") for op in needed):
        return outcome._replace(error=_QUANTIZED)
    try:
        probe, ties = follow_choices(probe, outputs)
        if got and ties:
            want = reference_for(probe, outputs)
            outcome = Outcome(comparison(got, want), ties)
        if got and not outcome.passed:
            outcome = outcome._replace(rounding=_rounding(probe, outputs, want, outcome.differences))
        if outcome.is_faulty:
            wrong = [value for value, difference in zip(outputs, outcome.differences) if not difference.passed]
            outcome = outcome._replace(divergence=find_divergence(probe, wrong or outputs))
    except WorkerError as error:
        outcome = outcome._replace(unexplained=f"Paddle can't show the values inside the model: {summarize(error)}")
    return outcome


def _rounding(
    probe: Probe, outputs: Sequence[SSAValue], want: Sequence[Array], differences: Sequence[Difference]
) -> str | None:
    """Nudging the inputs changes how every later value is rounded, which shows how exact Paddle itself is."""
    rng = np.random.default_rng(0)
    floats = {name: array for name, array in probe.feed.items() if array.dtype == np.float32}
    nudged = {name: np.asarray(a * rng.uniform(1 - _NUDGE, 1 + _NUDGE, a.shape), a.dtype) for name, a in floats.items()}
    try:
        again = reference_for(replace(probe, feed=probe.feed | nudged), outputs)
    except WorkerError:  # A float can be a size.
        return None
    moves = []
    for ours, first, second in zip(differences, want, again):
        if not ours.passed:
            own = compare(second, first, probe.bench.tolerance)
            if first.dtype.kind != "f" or ours.got != ours.want or not (own.largest and own.mean):
                return None
            is_slight = own.largest <= _MOST_ROUNDING * np.abs(first[np.isfinite(first)]).max(initial=0)
            if not is_slight or max((ours.largest or 0) / own.largest, (ours.mean or 0) / own.mean) > _ROUNDING_MARGIN:
                return None
            moves.append(own.largest)
    return f"this is rounding: Paddle's own outputs move by up to {max(moves):.3g} when its inputs move by {_NUDGE:.3%}"
