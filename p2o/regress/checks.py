"""Checks one model of a manifest at one opset."""

from __future__ import annotations

import math
import pickle
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from p2o._api import convert
from p2o.comparison import HALF_PRECISION, Difference, Tolerance
from p2o.dialects.core.dtypes import Array
from p2o.passes.pipeline import PaddleToOnnxPipeline
from p2o.passes.plugin_loader import using_plugins
from p2o.regress.manifest import Entry
from p2o.runtime.inputs import DEFAULT_SEED, Feed, load_arrays
from p2o.runtime.originals import load_reference
from p2o.runtime.signatures import input_specs
from p2o.support.diagnostics import P2OError, collected_warnings, reporting_on
from p2o.support.worker import DEFAULT_TIMEOUT, WorkerError, summarize
from p2o.verify.bench import Bench
from p2o.verify.conversion import engine_for
from p2o.verify.interface import Interface, for_parts, original_outputs
from p2o.verify.outcome import Outcome, judge
from p2o.verify.probe import Probe
from p2o.verify.subject import Subject, place_of

Report = dict[str, Any]


class DiffOptions(NamedTuple):
    opsets: Sequence[int] = ()
    """Without any, each model has its own."""
    rtol: float = 1e-3
    atol: float = 1e-4
    seed: int = DEFAULT_SEED
    keep_onnx: bool = False
    paddle_device: str = "cpu"
    engine: str | None = None
    """By default, the target's."""
    device: str = "cpu"
    jobs: int = 1
    timeout: float = DEFAULT_TIMEOUT
    plugins: Sequence[str] = ()
    conversion: Mapping[str, Any] = {}
    """The other options of `p2o.convert`."""

    def pipeline(self, opset: int | None = None) -> PaddleToOnnxPipeline:
        return PaddleToOnnxPipeline.parse(**self.conversion, opset=opset)

    def bench(self, opset: int | None = None) -> Bench:
        pipeline, threads = self.pipeline(opset), 1 if self.jobs > 1 else None
        engine = engine_for(pipeline, self.engine).configure(device=self.device, threads=threads, timeout=self.timeout)
        return Bench(for_parts(pipeline), engine, HALF_PRECISION if pipeline.fp16 else Tolerance())

    def opsets_of(self, entry: Entry) -> list[int]:
        return list(dict.fromkeys(self.opsets or entry.opsets))


_last_reference: dict[bytes, list[Array]] = {}


def check(entry: Entry, opset: int, options: DiffOptions, file: Path) -> Report:
    with collected_warnings() as warnings:
        try:
            with using_plugins(options.plugins):
                result = _check(entry, opset, options, file)
        except P2OError as error:
            result = {"status": "error", "error": str(error)}
    return {**result, "warnings": [warning.message for warning in warnings]}


def _check(entry: Entry, opset: int, options: DiffOptions, file: Path) -> Report:
    reference = load_reference(entry.model_dir, device=options.paddle_device, timeout=options.timeout)
    pipeline, bench = convert(entry.model_dir, file, opset=opset, **options.conversion).pipeline, options.bench(opset)
    with reporting_on(reference.path):
        if (outputs := original_outputs(reference.module, pipeline)) is None:
            raise P2OError("Paddle has no values by the names in --outputs; list them with p2o-run --list-tensors")
    subject, interface = Subject(reference, outputs), Interface(file, bench, reference.module, pipeline)
    feed = entry.feed(input_specs(subject.function), options.seed)
    feed = interface.pixels.on_grid(feed) if interface.pixels else feed
    tolerance = Tolerance(entry.tolerance.get("rtol", options.rtol), entry.tolerance.get("atol", options.atol), False)
    seen: list[tuple[Sequence[Array], Sequence[Array]]] = []

    def comparison(got: Sequence[Array], want: Sequence[Array]) -> list[Difference]:
        got, want = interface.aligned(got, want)
        seen.append((got, want))
        return entry.compare_config.compare(got, want, tolerance)

    if entry.semantic_baseline:
        outcome = Outcome(comparison(interface.run(feed), _baseline(entry.semantic_baseline)))
    else:
        probe = Probe(subject, feed, bench)
        outcome, _ = judge(probe, lambda: interface.run(feed), _their_outputs(probe), comparison)
    result = {"rtol": tolerance.rtol, "atol": tolerance.atol, "inputs": _shapes(feed), **_findings(outcome)}
    if seen:
        result["diff"] = _diff(outcome.differences, *seen[-1])
        result["diff"]["passed"] &= not outcome.faults
    if outcome.ties:
        result["diff_before_ties"] = _diff(comparison(*seen[0]), *seen[0])
    return result


def _their_outputs(probe: Probe) -> list[Array]:
    """Paddle runs a model once for all of its opsets."""
    if (key := pickle.dumps((probe.subject.reference.files, probe.feed))) not in _last_reference:
        _last_reference.clear()
        try:
            _last_reference[key] = probe.their_outputs()
        except WorkerError as error:
            raise P2OError(
                f"Paddle can't run the model: {summarize(error)}", file=probe.subject.reference.path
            ) from None
    return _last_reference[key]


def _baseline(path: Path) -> list[Array]:
    arrays = load_arrays(path)
    names = [f"output_{index}" for index in range(sum(name.startswith("output_") for name in arrays))]
    if not names or not arrays.keys() >= set(names):
        raise P2OError(f"a baseline holds output_0, output_1 and so on, not: {', '.join(arrays)}", file=path)
    return [arrays[name] for name in names]


def _shapes(feed: Feed) -> dict[str, list[int]]:
    return {name: list(array.shape) for name, array in feed.items()}


def _findings(outcome: Outcome) -> Report:
    error = outcome.error or (outcome.doubt and f"Paddle can't serve as the reference: {outcome.doubt}")
    findings: Report = {"status": "error", "error": error} if error else {"status": "ok"}
    if outcome.faults:
        findings["inner_differences"] = [f"{place_of(fault.point.op)}, {fault.text}" for fault in outcome.faults]
    findings["ties"] = [{**tie._asdict(), "explanation": str(tie)} for tie in outcome.ties]
    if outcome.rounding:
        findings["rounding"] = outcome.rounding
    if found := outcome.divergence:
        details = {"ir": found.ir, "difference": found.difference, "cause": found.cause}
        findings["first_divergent_op"] = {"op": found.op.name, "layer": found.layer, "inside": found.inside, **details}
    return findings


def _diff(differences: Sequence[Difference], got: Sequence[Array], want: Sequence[Array]) -> Report:
    outputs = [
        {
            "index": index,
            "reference_shape": list(theirs.shape),
            "onnx_shape": list(ours.shape),
            "reference_dtype": theirs.dtype.name,
            "onnx_dtype": ours.dtype.name,
            "max_abs_diff": _finite(difference.largest),
            "mean_abs_diff": _finite(difference.mean),
            "values_out_of_tolerance": difference.wrong,
            "passed": difference.passed,
        }
        for index, (difference, ours, theirs) in enumerate(zip(differences, got, want))
    ]
    same_count = len(got) == len(want)
    passed = same_count and all(difference.passed for difference in differences)
    return {"passed": passed, "output_count_match": same_count, "outputs": outputs}


def _finite(number: float | None) -> float | None:
    """JSON has no infinity."""
    return number if number is not None and math.isfinite(number) else None
