"""Runs Paddle and a converted file on the same inputs, and reports how they compare."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from p2o.comparison import HALF_PRECISION, Difference, Tolerance, compare
from p2o.dialects.context import make_context
from p2o.dialects.core.dtypes import Array
from p2o.formats.files.discovery import SavedModel
from p2o.formats.files.parts import scratch_folder
from p2o.formats.onnx.writer.model import write_onnx
from p2o.passes.deploy.input_shapes import SetInputShapes
from p2o.passes.pipeline import PaddleToOnnxPipeline
from p2o.runtime.engines import Engine
from p2o.runtime.inputs import DEFAULT_SEED, Feed, conform, describe_feed, seeded_feeds
from p2o.runtime.models import OnnxModel
from p2o.runtime.paddle_program import PaddleProgram, PaddleSession
from p2o.runtime.signatures import index_limits, input_specs
from p2o.support import extras
from p2o.support.diagnostics import P2OError, StrPath, collected_warnings, printable, reporting_on
from p2o.support.worker import WorkerError, shared_worker, summarize
from p2o.verify.interface import paddle_outputs, without_interface_options
from p2o.verify.outcome import Outcome, judge, reference_for
from p2o.verify.probe import Bench, Probe

_SIZES_TO_TRY = 2


def require_engines(purpose: str = "--verify") -> None:
    extras.require("paddle", "onnxruntime", purpose=purpose, extra="verify")


def verify_conversion(
    model: StrPath | SavedModel,
    onnx_file: StrPath,
    pipeline: PaddleToOnnxPipeline,
    inputs: Mapping[str, ArrayLike] | None = None,
    *,
    params: StrPath | None = None,
) -> bool:
    """Prints a report, and returns whether the file that `pipeline` made matches Paddle. Missing inputs are seeded."""
    require_engines()
    check = Check(PaddleProgram.load(model, params), pipeline, Path(onnx_file))
    if check.is_whole_model_instead:
        print("Paddle has no values by the names in --outputs, so the whole model is verified in their place")
    caveat = ""
    for trial in check.trials(inputs or {}):
        print(printable("\n".join(_report(trial, [spec.name for spec in check.file.outputs]))), flush=True)
        if trial.outcome.is_faulty:
            print("not verified" if trial.outcome.error and trial.outcome.differences else "verification failed")
            return False
        if trial.outcome.ties or trial.outcome.rounding:
            caveat = ", apart from what is explained above"
    print(f"verified: the outputs match Paddle's{caveat}")
    return True


class Trial(NamedTuple):
    feed: Feed
    want: Sequence[Array]
    outcome: Outcome


class Check:
    """Without `file`, the model is converted here."""

    def __init__(self, program: PaddleProgram, pipeline: PaddleToOnnxPipeline, file: Path | None = None) -> None:
        if pipeline.input_shapes:
            SetInputShapes(pipeline.input_shapes).apply(make_context(), program.module)
        tolerance = HALF_PRECISION if pipeline.fp16 else Tolerance()
        plain = without_interface_options(pipeline)
        self._program, self._names = program, pipeline.rename
        self._bench = Bench(plain, Engine("onnxruntime"), shared_worker(), tolerance=tolerance)
        outputs = paddle_outputs(program, pipeline)
        self.is_whole_model_instead = outputs is None
        self._outputs = outputs or paddle_outputs(program, plain) or []
        if file is None or outputs is None:
            module, file, self._names = program.module.clone(), scratch_folder() / "model.onnx", {}
            with collected_warnings(), reporting_on(program.path):
                plain.apply(make_context(), module)
            write_onnx(module, file)
        self.file = OnnxModel(file)

    def trials(self, inputs: Mapping[str, ArrayLike], seed: int = DEFAULT_SEED) -> Iterator[Trial]:
        """One for each of the first sizes that Paddle accepts."""
        program, specs = self._program, input_specs(self._program.function)
        old_names = {new: old for old, new in self._names.items()}
        with reporting_on(program.path):
            given = conform(specs, {old_names.get(name, name): values for name, values in inputs.items()})
        try:
            PaddleSession(self._bench.paddle, program, self._bench.worker).prepare()
        except WorkerError as error:
            message = f"Paddle can't load the model, so it can't serve as the reference: {summarize(error)}"
            raise P2OError(message, file=program.path) from None
        complaints: list[str] = []
        sizes = seeded_feeds(specs, seed, given, index_limits(program.function))
        trials = itertools.islice(
            filter(None, (self._first_valid(feeds, complaints) for feeds in sizes)), _SIZES_TO_TRY
        )
        if (first := next(trials, None)) is None:
            advice = ["no seeded inputs fit the model; give your own"] if len(given) < len(specs) else []
            raise P2OError(complaints[0], *advice, file=program.path)
        yield first
        yield from trials

    def _first_valid(self, feeds: Sequence[Feed], complaints: list[str]) -> Trial | None:
        for probe in (Probe(self._program, feed, self._bench) for feed in feeds):
            try:
                want = reference_for(probe, self._outputs)
            except WorkerError as error:
                complaints.append(f"Paddle can't run the model on {describe_feed(probe.feed)}: {summarize(error)}")
                if error.hung:
                    raise P2OError(complaints[-1], file=self._program.path) from None
                continue
            renamed = {self._names.get(name, name): array for name, array in probe.feed.items()}
            feed = {spec.name: spec.convert(renamed[spec.name]) for spec in self.file.inputs}
            return Trial(probe.feed, want, judge(probe, self.file.file, feed, self._outputs, want, self._compare))
        return None

    def _compare(self, got: Sequence[Array], want: Sequence[Array]) -> list[Difference]:
        if self._bench.pipeline.fp16:
            got = [a.astype(b.dtype) if a.dtype == np.float16 and b.dtype.kind == "f" else a for a, b in zip(got, want)]
        return [compare(ours, theirs, self._bench.tolerance) for ours, theirs in zip(got, want, strict=True)]


def _report(trial: Trial, names: Sequence[str]) -> Iterator[str]:
    outcome = trial.outcome
    yield f"on {describe_feed(trial.feed)}"
    yield from (f"  {tie}" for tie in outcome.ties)
    if outcome.ties:
        yield "  given the same choices, Paddle compares as follows"
    for name, difference, want in zip(names, outcome.differences, trial.want):
        yield f"  {'ok     ' if difference.passed else 'DIFFERS'} {name}: {difference}"
        if difference.passed and want.dtype.kind == "f" and not (np.isfinite(want) & (want != 0)).any():
            yield "          Paddle gives nothing but zeros, NaN or infinities here; real inputs would tell more"
    if remark := outcome.error or outcome.rounding:
        yield f"  {remark}"
    if outcome.divergence:
        yield str(outcome.divergence)
    elif outcome.is_faulty and not outcome.error:
        yield outcome.unexplained
