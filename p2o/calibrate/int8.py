"""Calibration for `--int8`: measures ranges, chooses layers, and checks the choice on samples that were held out."""

from __future__ import annotations

import bisect
import itertools
from collections import Counter
from functools import cache
from typing import NamedTuple

from xdsl.dialects.builtin import ModuleOp

from p2o.calibrate.agreement import agreement, assured_agreement
from p2o.calibrate.samples import Samples
from p2o.calibrate.search import Search
from p2o.calibrate.sessions import Progress, Start
from p2o.calibrate.trials import Plan, Trials
from p2o.passes.options import Options
from p2o.passes.precision.labels import require_labels
from p2o.passes.precision.ranges import Ranges
from p2o.passes.targets import target_of
from p2o.support.diagnostics import P2OError

_HELD_OUT_EVERY = 4
_TIME_OF_A_CHECK = 2e9
_FEWEST_CHECKED = 4
_FIRST_OPSET = 13
_MOST_BLAMED = 5


class Int8Calibration(NamedTuple):
    ranges: Ranges
    layers: int
    """How many layers with weights could have been quantised."""
    agreement: float
    held_out: int
    """How many samples the agreement is of. With none, it is of the one sample that there was."""
    size: float
    """As a share of the float model's, like `time`."""
    time: float | None
    """On ONNX Runtime with one thread. None for another target."""

    def lines(self) -> list[str]:
        modes = Counter(choice.mode for choice in self.ranges.layers.values() if choice.weight)
        kinds = ", ".join(f"{count} {mode}" for mode, count in modes.most_common())
        samples = f"{self.held_out} held out of the samples" if self.held_out else "the only sample"
        time = "" if self.time is None else f", {self.time:.2f} of its time on one thread here"
        return [
            f"int8: {modes.total()} of {self.layers} layers ({kinds})",
            f"agreement {self.agreement:.3f} on {samples}; {self.size:.2f} of the float model's size{time}",
        ]


def calibrate_int8(
    module: ModuleOp, samples: Samples, start: Start, options: Options, progress: Progress
) -> Int8Calibration:
    _check_options(module, options)
    trials = Trials(module, start, options.int8_keep)
    held_out = dict(itertools.islice(samples.items(), 1, None, _HELD_OUT_EVERY))
    seen = {path: feed for path, feed in samples.items() if path not in held_out}
    if any(layer.weight for layer in trials.layers.values()):
        trials.observe(seen, progress)
    if not (layers := sum(layer.weight is not None for layer in trials.layers.values())):
        raise P2OError(
            "--int8 found no float32 convolution, matrix product or embedding that it can measure, outside loops and "
            "branches; for a model that generates text, use --quantize-weights"
        )
    search = Search(trials)
    search.measure_noises(seen, progress)
    tuning, testing = (search.affordable(part, _TIME_OF_A_CHECK, _FEWEST_CHECKED) for part in (seen, held_out or seen))
    plan, reached = _fastest_accurate_plan(search, tuning, testing, options.int8_tolerance)
    before, after = trials.costs(plan, dict(itertools.islice(testing.items(), 1)))
    time = after.seconds / before.seconds if target_of(module).prefers("integer_kernels") else None
    tested = len(testing) if held_out else 0
    return Int8Calibration(trials.ranges(plan), layers, reached, tested, after.size / before.size, time)


def _check_options(module: ModuleOp, options: Options) -> None:
    target = target_of(module)
    require_labels(module, options.int8_keep, "--int8-keep")
    if not target.has("QuantizeLinear") or {"QuantizeLinear", "DequantizeLinear"} & set(options.avoid_ops):
        raise P2OError(f"--int8 needs QuantizeLinear and DequantizeLinear, which are ruled out for {target.name} here")
    if (options.opset or target.opset) < _FIRST_OPSET:
        raise P2OError(
            f"--int8 needs a scale for each channel, and so opset {_FIRST_OPSET}; pass --opset {_FIRST_OPSET}"
        )


def _fastest_accurate_plan(search: Search, tuning: Samples, testing: Samples, tolerance: float) -> tuple[Plan, float]:
    """The plan, and its agreement on the samples for testing."""
    plans = search.plans(tolerance)

    @cache
    def agreements(index: int) -> list[float]:
        tuned, tested = search.trials.measure(plans[index], [(assured_agreement, tuning), (agreement, testing)])
        return [min(tuned), min(tested)]

    def is_accurate(index: int) -> bool:
        return min(agreements(index)) >= 1 - tolerance

    index = 0 if is_accurate(0) else min(bisect.bisect_left(range(len(plans)), True, key=is_accurate), len(plans) - 1)
    if agreements(index)[1] < 1 - tolerance:
        raise P2OError(
            f"int8 agrees with the float model to {agreements(0)[1]:.4f}, and with the fewest layers to "
            f"{agreements(index)[1]:.4f}, but --int8-tolerance asks for {1 - tolerance:.6g}. The layers that do the "
            f"most harm are {', '.join(search.noisiest(plans[0], _MOST_BLAMED))}; give more typical samples, or raise "
            "the tolerance"
        )
    return plans[index], agreements(index)[1]
