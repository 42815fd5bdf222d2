"""Runs the original and a converted file on one set of inputs after another."""

from __future__ import annotations

import itertools
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from p2o.comparison import HALF_PRECISION, Difference, Tolerance, compare
from p2o.dialects import functions
from p2o.dialects.context import make_context
from p2o.dialects.core.dtypes import Array
from p2o.formats.files.parts import scratch_folder
from p2o.formats.onnx.writer.model import write_onnx
from p2o.passes.deploy.input_shapes import SetInputShapes
from p2o.passes.pipeline import PaddleToOnnxPipeline
from p2o.passes.prepare.state import written_weights
from p2o.passes.rewriting.patterns.notes import without_explanations
from p2o.runtime.engines import Engine, EngineError
from p2o.runtime.inputs import DEFAULT_SEED, Feed, conform, describe_feed, seeded_feeds
from p2o.runtime.originals import reference_worker
from p2o.runtime.reference import Reference
from p2o.runtime.signatures import index_limits, input_specs
from p2o.support.diagnostics import P2OError, collected_warnings, reporting_on
from p2o.support.worker import WorkerError, summarize
from p2o.verify.bench import Bench
from p2o.verify.coverage import Coverage, variations
from p2o.verify.half_precision import RangeCheck
from p2o.verify.interface import QUANTIZING, Interface, for_parts, original_outputs, without
from p2o.verify.outcome import Outcome, judge
from p2o.verify.probe import Probe
from p2o.verify.subject import Subject

_SIZES_TO_TRY = 2
_RUNS_WITH_STATE = 3
_WIDER = 4
# A loop may never end on inputs that were only guessed.
_PATIENCE, _LEAST_PATIENCE = 50, 15.0
"""For such inputs: as a multiple of the time of a usual run, and in seconds."""


class Result(NamedTuple):
    feed: Feed
    want: Sequence[Array]
    outcome: Outcome


class Check:
    """Without `file`, the model is converted here. In place of a quantised file, its float version is checked."""

    def __init__(
        self, reference: Reference, pipeline: PaddleToOnnxPipeline, engine: Engine, file: Path | None = None
    ) -> None:
        if pipeline.input_shapes:
            SetInputShapes(pipeline.input_shapes).apply(make_context(), reference.module)
        if pipeline.int8 or pipeline.quantize_weights:
            pipeline, file = without(pipeline, *QUANTIZING), None
        outputs = original_outputs(reference.module, pipeline)
        self.is_whole_model_instead = outputs is None
        if outputs is None:
            pipeline, file = without(pipeline, "outputs", "strip_nms", "rename"), None
        self.subject = Subject(reference, outputs)
        self.bench = Bench(for_parts(pipeline), engine, HALF_PRECISION if pipeline.fp16 else Tolerance())
        file = file or _converted(reference, without(pipeline, "fp16_samples", "save_ranges"))
        self.interface = Interface(file, self.bench, reference.module, pipeline)
        self.coverage, self._patience = Coverage(self.subject), _LEAST_PATIENCE
        self._ranges = RangeCheck(file, self.bench) if pipeline.fp16 else None

    def results(self, inputs: Mapping[str, Array], seed: int = DEFAULT_SEED) -> Iterator[Result]:
        """One for each of the first sizes that the original accepts, and for each variation that runs more of it."""
        function = self.subject.function
        specs, limits = input_specs(function), index_limits(function)
        with reporting_on(self.subject.reference.path):
            given = conform(specs, self.interface.pixels.for_original(inputs) if self.interface.pixels else inputs)
        has_default = {port.name for port in functions.inputs(function) if port.default}
        specs = [spec for spec in specs if spec.name in given or spec.name not in has_default]
        free = [spec.name for spec in specs if spec.name not in given]
        accepted = self._accepted(seeded_feeds(specs, seed, given, limits), free)
        feeds: list[Feed] = []
        for probe, want in itertools.islice(accepted, _SIZES_TO_TRY):
            yield self._result(probe, want, repeats=not feeds)
            self._covers_more(probe.feed)
            feeds.append(probe.feed)
        for feed in (self.probe(feed).feed for feed in variations(feeds[-1], free, limits)):
            if (covers_more := self._covers_more(feed)) is None:
                break
            if covers_more:
                yield self._result(self.probe(feed), self.probe(feed).their_outputs())
        yield from self._on_larger_values(feeds[0], free)

    def _on_larger_values(self, feed: Feed, free: Sequence[str]) -> Iterator[Result]:
        """A fault may start at a threshold. Such inputs are unusual, so only an op that is certainly wrong counts."""
        larger = {name: np.asarray(feed[name] * _WIDER, feed[name].dtype) for name in free if _is_noise(feed[name])}
        if not larger or self._ranges:
            return
        probe = self.probe(feed | larger)
        try:
            with reference_worker().limited_to(self._patience):
                want = probe.their_outputs()
        except WorkerError:
            return
        outcome, _ = judge(probe, lambda: self.interface.run(probe.feed), want, self._compare)
        is_finite = all(np.isfinite(array).all() for array in want if array.dtype.kind == "f")
        if is_finite and outcome.divergence and outcome.divergence.is_certain:
            yield Result(probe.feed, want, outcome)

    def _covers_more(self, feed: Feed) -> bool | None:
        """None if the original hangs."""
        try:
            with reference_worker().limited_to(self._patience):
                return self.coverage.add(feed)
        except WorkerError as error:
            return None if error.hung else False

    def _accepted(self, sizes: Iterator[list[Feed]], free: Sequence[str]) -> Iterator[tuple[Probe, list[Array]]]:
        """For each size, the first feed that the original takes, with its outputs. Raises if there is none at all."""
        reference, complaints, is_any = self.subject.reference, list[str](), False
        for feeds in sizes:
            for probe in map(self.probe, feeds):
                start = time.monotonic()
                try:
                    want = probe.their_outputs()
                except WorkerError as error:
                    complaints.append(
                        f"{reference.name} can't run the model on {describe_feed(probe.feed)}: {summarize(error)}"
                    )
                    if error.hung:
                        raise P2OError(complaints[-1], file=reference.path) from None
                    continue
                is_any, self._patience = True, max(_LEAST_PATIENCE, _PATIENCE * (time.monotonic() - start))
                yield probe, want
                break
        if not is_any:
            advice = ["no seeded inputs fit the model; give your own with --verify-input"] if free else []
            raise P2OError(complaints[0], *self.subject.doubts() or advice, file=reference.path)

    def _result(self, probe: Probe, want: Sequence[Array], repeats: bool = False) -> Result:
        outcome, probe = judge(probe, lambda: self.interface.run(probe.feed), want, self._compare)
        try:
            error = self._later_runs(probe, outcome, want) if repeats and not outcome.is_faulty else None
            if self._ranges and outcome.differences:
                error = self._ranges.complaint(self.interface.feed_for(probe.feed)) or error
        except EngineError as failure:
            error = failure.diagnostics[0].message
        return Result(probe.feed, want, outcome._replace(error=error, rounding=None) if error else outcome)

    def _later_runs(self, probe: Probe, first: Outcome, want: Sequence[Array]) -> str | None:
        """What goes wrong when both sides run again on the same inputs. The original may keep state in its weights."""
        interface, got = self.interface, self.interface.last_outputs
        if first.ties or written_weights(self.subject.function.body.block):  # The original may have had other runs.
            want = probe.their_outputs()
        for run in range(2, (_RUNS_WITH_STATE if interface.has_state else 2) + 1):
            theirs, ours = probe.their_outputs(resume=True), interface.run(probe.feed, resume=True)
            is_repeated = all(difference.passed for difference in self._differences(theirs, want))
            if not (is_repeated or interface.has_state):
                name = self.subject.reference.name
                return f"{name} gives other outputs in a second run, because it keeps state; convert with --state-io"
            differences = self._differences(ours, got) if is_repeated else self._compare(ours, theirs)
            for output, difference in zip(interface.output_names, differences):
                if not difference.passed:
                    return f"run number {run} on the same inputs differs in {output}: {difference}"
        return None

    def _compare(self, got: Sequence[Array], want: Sequence[Array]) -> list[Difference]:
        return self._differences(*self.interface.aligned(got, want))

    def _differences(self, got: Sequence[Array], want: Sequence[Array]) -> list[Difference]:
        if len(got) != len(want):
            raise EngineError(f"the converted model has {len(got)} outputs, but should have {len(want)}")
        return [compare(ours, theirs, self.bench.tolerance) for ours, theirs in zip(got, want)]

    def probe(self, feed: Feed) -> Probe:
        pixels = self.interface.pixels
        return Probe(self.subject, pixels.on_grid(feed) if pixels else feed, self.bench)


def _is_noise(array: Array) -> bool:
    """Unlike a picture's size or scale, it has both signs."""
    return array.dtype.kind == "f" and bool((array < 0).any())


def _converted(reference: Reference, pipeline: PaddleToOnnxPipeline) -> Path:
    module, file = reference.module.clone(), scratch_folder() / "model.onnx"
    with collected_warnings(), without_explanations(), reporting_on(reference.path):
        pipeline.apply(make_context(), module)
    write_onnx(module, file)
    return file
