"""Loads a model of any format, finds how it fails, and writes the reduced one with the commands that reproduce it."""

from __future__ import annotations

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from p2o.dialects import functions
from p2o.dialects.context import make_context
from p2o.dialects.paddle import PaddleOp
from p2o.formats.files.parts import scratch_folder
from p2o.formats.mlir.reader import read_mlir
from p2o.formats.mlir.writer import to_text
from p2o.formats.onnx.writer.model import write_onnx
from p2o.passes.deploy.input_shapes import SetInputShapes
from p2o.passes.pipeline import PaddleToOnnxPipeline
from p2o.passes.rewriting.patterns.notes import without_explanations
from p2o.reduce.failures import PassList, Tester, errors_of, reduce_failure
from p2o.reduce.mismatches import reduce_mismatch
from p2o.reduce.shrinking import Reduction
from p2o.runtime.inputs import DEFAULT_SEED, save_arrays
from p2o.runtime.models import INTERFACE_OPTIONS
from p2o.runtime.originals import load_reference
from p2o.runtime.reference import Reference
from p2o.runtime.user_inputs import read_inputs
from p2o.support.diagnostics import P2OError, StrPath, UsageError, collected_warnings, printable, reporting_on
from p2o.support.output_files import output_file, refuse_to_overwrite
from p2o.verify.check import Check
from p2o.verify.conversion import engine_for, require_engines
from p2o.verify.interface import without


class Request(NamedTuple):
    pipeline: PaddleToOnnxPipeline = PaddleToOnnxPipeline()
    passes: Sequence[ModulePass] = ()
    """To run in place of the pipeline."""
    tester: Tester | None = None
    """To ask in place of running passes."""
    inputs: Mapping[str, ArrayLike | Path] = {}
    seed: int = DEFAULT_SEED
    engine: str | None = None
    entry_point: str | None = None
    real_weights: bool = False


class Summary(NamedTuple):
    symptom: str
    ops_before: int
    ops: int
    files: Sequence[Path]


def reduce_model(model: StrPath, output: StrPath, request: Request) -> Summary:
    """Writes the smallest part that fails as the model does: as ONNX if `output` ends in .onnx, and else as text."""
    request.pipeline.passes()  # It checks the options.
    reference = None if Path(model).suffix.lower() == ".mlir" else load_reference(model)
    files = [Path(output), *(Path(output).with_suffix(f".{part}.npz") for part in ("inputs", "expected"))]
    for file in files:
        refuse_to_overwrite(file, reference.files if reference else [model])
    with reporting_on(reference.path if reference else model):
        module = reference.module if reference else read_mlir(model)
        if files[0].suffix.lower() == ".onnx" and _has_paddle_ops(module):
            raise UsageError("a model of paddle ops is reduced to text; end the output's name in .mlir")
        count = _count(module, request.entry_point)
        rng = None if request.real_weights else np.random.default_rng(request.seed)
        reduction = _reduce_failure(module, request, rng) or _reduce_mismatch(reference, module, request, rng)
    _write(reduction, files, request)
    return Summary(reduction.symptom, count, _count(reduction.module), files[:1] if reduction.inputs is None else files)


def _has_paddle_ops(module: ModuleOp) -> bool:
    return any(isinstance(op, PaddleOp) for op in module.walk())


def _count(module: ModuleOp, entry_point: str | None = None) -> int:
    return sum(1 for _ in functions.entry_function(module, entry_point).body.walk()) - 1


def _for_parts(pipeline: PaddleToOnnxPipeline) -> PaddleToOnnxPipeline:
    """The options that name inputs and outputs are applied to the whole model, before it is cut."""
    return without(pipeline, *INTERFACE_OPTIONS - {"state_io"})


def _reduce_failure(module: ModuleOp, request: Request, rng: np.random.Generator | None) -> Reduction | None:
    pipeline, module = request.pipeline, module.clone()
    for step in (*([SetInputShapes(pipeline.input_shapes)] if pipeline.input_shapes else []), *pipeline.cuts()):
        step.apply(make_context(), module)
    function = functions.entry_function(module, request.entry_point)
    if request.tester:
        request.tester.check(module)
    symptoms = request.tester or errors_of(request.passes or [replace(_for_parts(pipeline), is_part=True)])
    return reduce_failure(module, function, symptoms, rng)


def _reduce_mismatch(
    reference: Reference | None, module: ModuleOp, request: Request, rng: np.random.Generator | None
) -> Reduction:
    pipeline = request.pipeline
    if request.passes:
        pipeline = replace(PassList(**pipeline.given()), optimize=0, first=tuple(request.passes))
    reference = reference or _plain_conversion(module, request)
    require_engines(reference.path, pipeline, request.engine, "reducing a model that converts")
    check = Check(reference, pipeline, engine_for(pipeline, request.engine))
    results = check.results(read_inputs(request.inputs, reference.module, pipeline.rename), request.seed)
    outcome = next((result.outcome for result in results if result.outcome.is_faulty), None)
    if outcome is None:
        raise P2OError(
            f"it converts and matches {reference.name}, so there is nothing to reduce; try other inputs with --input"
        )
    if outcome.divergence is None:
        raise P2OError(outcome.doubt or outcome.error or f"its outputs differ, but {outcome.unexplained}")
    return reduce_mismatch(outcome.divergence, rng)


def _plain_conversion(module: ModuleOp, request: Request) -> Reference:
    """Paddle can't run text, so the reference for text is its conversion at -O0."""
    module, file = module.clone(), scratch_folder() / "original.onnx"
    with collected_warnings(), without_explanations():
        PaddleToOnnxPipeline(opset=request.pipeline.opset, optimize=0).apply(make_context(), module)
    write_onnx(module, file, entry_point=request.entry_point)
    return load_reference(file)


def _write(reduction: Reduction, files: Sequence[Path], request: Request) -> None:
    for file, arrays in zip(files[1:], (reduction.inputs, reduction.expected)):
        if arrays is not None:
            save_arrays(file, arrays)
    if files[0].suffix.lower() == ".onnx":
        write_onnx(reduction.module, files[0])
        return
    comments = printable("\n".join([reduction.symptom, *_how_to_reproduce(reduction, files, request)])).splitlines()
    with output_file(files[0]) as stream:
        stream.write("".join([*(f"// {line}\n" for line in comments), to_text(reduction.module)]).encode())


def _how_to_reproduce(reduction: Reduction, files: Sequence[Path], request: Request) -> list[str]:
    text, inputs, expected = (file.name for file in files)
    flags = [_flag(step) for step in request.passes or [_for_parts(request.pipeline)]]
    commands = [[*request.tester.command, text] if request.tester else ["p2o-opt", text, *flags, "-o", "got.mlir"]]
    if reduction.inputs is not None:
        engine = ["--engine", engine_for(request.pipeline, request.engine).name]
        commands.append(["p2o-run", "got.mlir", *engine, "--inputs", inputs, "--save-outputs", "got.npz"])
    goal = "To reproduce:" if reduction.inputs is None else f"To reproduce, compare got.npz with {expected}:"
    return [goal, *(f"$ {shlex.join(command)}" for command in commands)]


def _flag(step: ModulePass) -> str:
    options = str(step.spec()).removeprefix(step.name).strip("{}")
    return f"--{step.name}={options}" if options else f"--{step.name}"
