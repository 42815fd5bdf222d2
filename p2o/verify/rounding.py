"""Tells rounding that a model magnifies from a fault, by seeing how exact the original itself is."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from p2o.calibrate.agreement import agreement
from p2o.comparison import compare
from p2o.dialects.core.dtypes import Array
from p2o.runtime.reference import Point
from p2o.support.diagnostics import P2OError
from p2o.support.worker import WorkerError
from p2o.verify.probe import Probe

_NUDGE = 1e-5  # As much as two correct resizes differ by, as they round their coordinates.
_LAST_BITS = 3e-7
_MARGIN = 4
_MOST_ROUNDING = 0.01
"""As a share of a tensor's largest value. A model that is less stable than this could hide a fault."""
_ALWAYS_AGREEING, _NEVER_AGREEING = 0.99, 0.9
"""Between these, a quantised model must agree about as well as the original does with itself."""


def rounding_evidence(probe: Probe, outputs: Sequence[Array], operands: Sequence[Point]) -> str | None:
    """Why `outputs`, and the `operands` of choices, differ by no more than rounding. None if they do.

    This says nothing about small faults: the caller must also try each op alone.
    """
    try:
        seen = probe.ours(operands) if operands else {}
        ours = [*outputs, *(array for point in operands for array in seen[point])]

        def measure(nudge: float) -> list[Array]:
            moved = _nudged(probe, nudge)
            inner = moved.theirs(operands) if operands else {}
            return [*moved.their_outputs(), *(array for point in operands for array in inner[point])]

        return (_flips if probe.subject.is_quantized else _rounding)(probe, ours, measure)
    except WorkerError:  # A float can be a size.
        return None


def _nudged(probe: Probe, nudge: float) -> Probe:
    """Nudging the inputs changes how every later value is rounded."""
    rng = np.random.default_rng(0)
    floats = {name: array for name, array in probe.feed.items() if array.dtype == np.float32}
    moved = {name: np.asarray(a * rng.uniform(1 - nudge, 1 + nudge, a.shape), a.dtype) for name, a in floats.items()}
    return replace(probe, feed=probe.feed | moved)


def _rounding(probe: Probe, ours: Sequence[Array], measure: Callable[[float], list[Array]]) -> str | None:
    want = measure(0)
    # An optimisation may round otherwise, but not lose digits that the plain conversion keeps.
    nudge = _LAST_BITS if _is_right_unoptimized(probe, want) else _NUDGE
    again, moves = measure(nudge), []
    if not len(ours) == len(want) == len(again):
        return None
    for got, first, second in zip(ours, want, again):
        error, own = (compare(array, first, probe.bench.tolerance) for array in (got, second))
        if error.passed:
            continue
        if first.dtype.kind != "f" or error.got != error.want or not (own.largest and own.mean):
            return None
        is_slight = own.largest <= _MOST_ROUNDING * np.abs(first[np.isfinite(first)]).max(initial=0)
        if not is_slight or max((error.largest or 0) / own.largest, (error.mean or 0) / own.mean) > _MARGIN:
            return None
        moves.append(own.largest)
    if not moves:
        return None
    name = probe.subject.reference.name
    return f"this is rounding: {name}'s own results move by up to {max(moves):.3g} when its inputs move by {nudge:.0e}"


def _is_right_unoptimized(probe: Probe, want: Sequence[Array]) -> bool:
    if not probe.bench.pipeline.optimize or probe.given:
        return False
    try:
        got = replace(probe, bench=probe.bench.with_options(optimize=0)).our_outputs()
    except P2OError:
        return False
    return all(compare(ours, theirs, probe.bench.tolerance).passed for ours, theirs in zip(got, want))


def _flips(probe: Probe, ours: Sequence[Array], measure: Callable[[float], list[Array]]) -> str | None:
    """In a quantised model rounding moves a value by a whole level, and each layer passes more such flips on."""
    want, again = measure(0), measure(_NUDGE)
    if [(a.dtype, a.shape) for a in ours] != [(a.dtype, a.shape) for a in want] or len(again) != len(want):
        return None
    scores = [
        (agreement([got], [first]), agreement([second], [first])) for got, first, second in zip(ours, want, again)
    ]
    if any(score < np.clip(1 - _MARGIN * (1 - own), _NEVER_AGREEING, _ALWAYS_AGREEING) for score, own in scores):
        return None
    score, own = min(scores)
    return (
        f"this is rounding to other levels of a quantised model: the agreement is {score:.4f}, and "
        f"{probe.subject.reference.name}'s with itself is {own:.4f} when its inputs move by {_NUDGE:.0e}"
    )
