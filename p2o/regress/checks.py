"""Checks one model of a manifest at one opset."""

from __future__ import annotations

import math
import pickle
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from p2o.comparison import Difference, Tolerance
from p2o.dialects.context import make_context
from p2o.dialects.core.dtypes import Array
from p2o.dialects.onnx.schema import DEFAULT_OPSET
from p2o.formats.onnx.writer.model import write_onnx
from p2o.passes.pipeline import PaddleToOnnxPipeline
from p2o.passes.plugin_loader import using_plugins
from p2o.regress.manifest import Entry
from p2o.runtime.engines import Engine
from p2o.runtime.inputs import DEFAULT_SEED, Feed, load_arrays
from p2o.runtime.paddle_program import PaddleProgram
from p2o.runtime.signatures import input_specs
from p2o.support.diagnostics import P2OError, collected_warnings, reporting_on
from p2o.support.worker import DEFAULT_TIMEOUT, WorkerError, shared_worker, summarize
from p2o.verify.outcome import Outcome, judge, reference_for
from p2o.verify.probe import Bench, Probe

Report = dict[str, Any]


class DiffOptions(NamedTuple):
    opsets: Sequence[int] = ()
    """Without any, each model has its own."""
    rtol: float = 1e-3
    atol: float = 1e-4
    seed: int = DEFAULT_SEED
    keep_onnx: bool = False
    paddle_device: str = "cpu"
    engine: str = "onnxruntime"
    device: str = "cpu"
    jobs: int = 1
    timeout: float = DEFAULT_TIMEOUT
    plugins: Sequence[str] = ()

    def bench(self, opset: int = DEFAULT_OPSET) -> Bench:
        engine = Engine(self.engine, device=self.device, threads=1 if self.jobs > 1 else None)
        return Bench(PaddleToOnnxPipeline(opset=opset), engine, shared_worker(self.timeout), self.paddle_device)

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
    program, bench = PaddleProgram.load(entry.model_dir), options.bench(opset)
    module = program.module.clone()
    with reporting_on(program.path):
        bench.pipeline.apply(make_context(), module)
    write_onnx(module, file)
    feed = entry.feed(input_specs(program.function), options.seed)
    tolerance = Tolerance(entry.tolerance.get("rtol", options.rtol), entry.tolerance.get("atol", options.atol), False)
    seen: list[tuple[Sequence[Array], Sequence[Array]]] = []

    def comparison(got: Sequence[Array], want: Sequence[Array]) -> list[Difference]:
        seen.append((got, want))
        return entry.compare_config.compare(got, want, tolerance)

    if entry.semantic_baseline:
        outcome = Outcome(comparison(bench.run_file(file, feed), _baseline(entry.semantic_baseline)))
    else:
        probe = Probe(program, feed, bench)
        outcome = judge(probe, file, feed, probe.outputs, _reference(probe), comparison)
    result = {"rtol": tolerance.rtol, "atol": tolerance.atol, "inputs": _shapes(feed), **_findings(outcome)}
    if seen:
        result["diff"] = _diff(outcome.differences, *seen[-1])
    if outcome.ties:
        result["diff_before_ties"] = _diff(comparison(*seen[0]), *seen[0])
    return result


def _reference(probe: Probe) -> list[Array]:
    """Paddle runs a model once for all of its opsets."""
    if (key := pickle.dumps((probe.program.path, probe.feed))) not in _last_reference:
        _last_reference.clear()
        try:
            _last_reference[key] = reference_for(probe, probe.outputs)
        except WorkerError as error:
            raise P2OError(f"Paddle can't run the model: {summarize(error)}", file=probe.program.path) from None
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
    findings: Report = {"status": "error", "error": outcome.error} if outcome.error else {"status": "ok"}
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
