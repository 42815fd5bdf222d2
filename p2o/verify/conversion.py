"""What `p2o --verify` does: checks a converted file against its original, and prints a report."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from xdsl.dialects.builtin import ModuleOp

from p2o.calibrate.samples import read_samples
from p2o.dialects.core.dtypes import Array
from p2o.formats.files.discovery import SavedModel
from p2o.passes.options import Options
from p2o.passes.pipeline import PaddleToOnnxPipeline
from p2o.passes.targets import find_target
from p2o.runtime.engines import Engine
from p2o.runtime.inputs import Feed, describe_feed
from p2o.runtime.originals import is_onnx_file, load_reference
from p2o.runtime.user_inputs import read_inputs
from p2o.support import extras
from p2o.support.diagnostics import StrPath, UsageError, printable
from p2o.verify.check import Check, Result
from p2o.verify.quantized import QuantizedFile
from p2o.verify.subject import place_of

_MOST_SAMPLES = 16
_MOST_FAULTS = 3
_FAINT = 1e-4


def engine_for(options: Options, name: str | None = None) -> Engine:
    """What runs the converted model. ONNX Runtime stands in for a target that has no engine."""
    if name == "paddle":
        raise UsageError("--engine names what runs the converted model, which Paddle can't")
    return Engine(name or find_target(options.target).engine or "onnxruntime")


def require_engines(
    model: StrPath | SavedModel = "",
    options: Options | None = None,
    engine: str | None = None,
    purpose: str = "--verify",
) -> None:
    """Raises if something that verifying needs is not installed, so that it can be said before any long work."""
    options = options or Options()
    chosen = engine_for(options, engine)
    packages = [] if is_onnx_file(model) else ["paddle"]
    if is_onnx_file(model) or options.fp16 or chosen.name == "onnxruntime":
        packages.append("onnxruntime")
    extras.require(*packages, purpose=purpose, extra="verify")
    chosen.require()


def verify_conversion(
    model: StrPath | SavedModel,
    onnx_file: StrPath,
    options: Options,
    inputs: Mapping[str, ArrayLike | Path] | None = None,
    *,
    params: StrPath | None = None,
    engine: str | None = None,
    shown_as: StrPath | None = None,
) -> bool:
    """Returns whether the file that `options` made matches `model`, which is a Paddle model or an ONNX file.

    An input may be the path of a file. Those that are missing are seeded. The report calls the file `shown_as`.
    """
    require_engines(model, options, engine)
    reference, chosen = load_reference(model, params), engine_for(options, engine)
    given = read_inputs(inputs or {}, reference.module, options.rename)

    def say(*lines: str) -> None:
        text = "\n".join(lines).replace(os.fspath(onnx_file), os.fspath(shown_as or onnx_file))
        print(printable(text), flush=True)

    if not (engine or find_target(options.target).engine):
        say(f"p2o can't run {options.target}, so the file is verified on {chosen.name}")
    pipeline = PaddleToOnnxPipeline(**options.given())
    check = Check(reference, pipeline, chosen, Path(onnx_file))
    if check.is_whole_model_instead:
        say(f"{reference.name} has no values by the names in --outputs, so the whole model is verified in their place")
    is_quantized = bool(options.int8 or options.quantize_weights) and not check.is_whole_model_instead
    if options.int8 or options.quantize_weights:
        say("first without quantisation, which would hide a small fault:")
    samples = [given] if given else _samples(options, reference.module)
    if (results := _check_exactly(check, samples[0] if samples else {}, say)) is None:
        return False
    has_caveat = check.coverage.gaps() or any(result.outcome.ties or result.outcome.rounding for result in results)
    verdict = f"match {reference.name}'s" + (", apart from what is explained above" if has_caveat else "")
    if is_quantized:
        feeds = samples if samples and not given else [result.feed for result in results]
        scores = QuantizedFile(check, Path(onnx_file), pipeline).scores(feeds)
        say(
            f"then the quantised file, on {len(feeds)} set{'s' if len(feeds) > 1 else ''} of inputs:", *map(str, scores)
        )
        if not all(score.passed for score in scores):
            say("verification failed")
            return False
        verdict = f"agree with {reference.name}'s as shown above"
    say(f"verified{'' if chosen.name == 'onnxruntime' else f' on {chosen.name}'}: the outputs {verdict}")
    return True


def _samples(options: Options, module: ModuleOp) -> list[Feed]:
    """Seeded inputs say nothing about a model that was calibrated on others."""
    folder = options.int8 or options.fp16_samples
    if not (folder and folder.is_dir()):
        return []
    samples = list(read_samples(folder, module).values())
    return samples[:: len(samples) // _MOST_SAMPLES + 1]


def _check_exactly(check: Check, given: Feed, say: Callable[..., None]) -> list[Result] | None:
    """None if a result is faulty."""
    results = []
    for result in check.results(given):
        say(*_report(result, check))
        if result.outcome.is_faulty:
            say("not verified" if result.outcome.doubt else "verification failed")
            return None
        results.append(result)
    if gaps := check.coverage.gaps():
        say(*(f"not exercised: {gap}" for gap in gaps), "  to verify that too, give other inputs with --verify-input")
    return results


def _report(result: Result, check: Check) -> Iterator[str]:
    outcome, name = result.outcome, check.subject.reference.name
    yield f"on {describe_feed(result.feed)}"
    yield from (f"  {tie}" for tie in outcome.ties)
    if outcome.ties and outcome.differences:
        yield f"  given the same choices, {name} compares as follows"
    for output, difference, want in zip(check.interface.output_names, outcome.differences, result.want):
        yield f"  {'ok     ' if difference.passed else 'DIFFERS'} {output}: {difference}"
        if difference.passed and want.dtype.kind == "f" and _is_faint(want):
            yield f"          {name} gives next to nothing here; real inputs, with --verify-input, would tell more"
    yield from (f"  DIFFERS {place_of(fault.point.op)}, {fault.text}" for fault in outcome.faults[:_MOST_FAULTS])
    yield from (f"  {remark}" for remark in (outcome.error, outcome.rounding) if remark)
    if outcome.doubt:
        yield f"  {name} can't serve as the reference: {outcome.doubt}"
    elif outcome.divergence:
        yield str(outcome.divergence)
    elif outcome.is_faulty and not outcome.error:
        yield outcome.unexplained


def _is_faint(array: Array) -> bool:
    """As a trained detector's answer to noise is."""
    return not (np.isfinite(array) & (np.abs(array) > _FAINT)).any()
