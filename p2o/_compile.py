"""Takes a saved model, Paddle or ONNX, through the pipeline."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple, cast

from xdsl.dialects.builtin import ModuleOp

from p2o.dialects import functions
from p2o.dialects.context import make_context
from p2o.formats.files.discovery import SavedModel
from p2o.formats.model import ModelReader
from p2o.passes.legalize.driver import OpsetTooLow
from p2o.passes.pipeline import PaddleToOnnxPipeline
from p2o.passes.targets import find_target
from p2o.support.diagnostics import Diagnostic, P2OError, collected_warnings, warn

Progress = Callable[[str, int, int], None]
"""Called with the stage, how much of it is done, and how much there is."""

_FIRST_OPSET_WITH_TODAYS_RESIZE = 11
"""Few runtimes have the older Upsample, or Resize as opset 10 has it."""


class Compiled(NamedTuple):
    module: ModuleOp
    pipeline: PaddleToOnnxPipeline
    """With the opset that was used, if that was raised."""
    notes: list[str]


class Compiler:
    def __init__(self, saved: SavedModel, entry_point: str, progress: Progress) -> None:
        self.sources = saved.sources
        """Every file that has been read."""
        self._saved, self._entry_point, self._progress = saved, entry_point, progress
        self._reader = None if saved.is_onnx else ModelReader(saved)

    def compile(self, pipeline: PaddleToOnnxPipeline, raise_opset: bool) -> Compiled:
        module = self._import()
        pipeline = replace(pipeline, opset=_first_opset(module, pipeline, raise_opset))
        try:
            with collected_warnings() as warnings:
                compiled = self._run(module, pipeline)
        except OpsetTooLow as error:
            if not raise_opset or error.lowest_opset <= (pipeline.opset or 0):
                raise
            return self.compile(replace(pipeline, opset=error.lowest_opset), raise_opset)
        except P2OError as error:
            if pipeline.input_shapes and self._converts(replace(pipeline, input_shapes={})):
                error.diagnostics.append(_shape_is_to_blame(error))
            raise
        for warning in warnings:
            warn(warning)
        return compiled

    def _import(self) -> ModuleOp:
        if self._reader:
            module = self._reader.module(self._entry_point)
            self.sources += {weight.file.path for weight in self._reader.weights.values()}
            return module
        from p2o.formats.onnx.reader import import_onnx

        module, weight_files = import_onnx(self._saved.program.path, self._entry_point)
        self.sources += weight_files
        if self._saved.config:
            from p2o.formats.inference_yml import add_config

            add_config(module, self._saved.config)
        return module

    def _run(self, module: ModuleOp, pipeline: PaddleToOnnxPipeline) -> Compiled:
        passes, context, notes = pipeline.passes(), make_context(), list[str]()
        for done, step in enumerate(passes):
            self._progress("convert", done, len(passes))
            if os.path.isdir(getattr(step, "ranges", "")):  # No pass runs a model, so samples are measured here.
                from p2o.calibrate import calibrate

                notes += calibrate(context, module, cast(Any, step), pipeline, self._progress).lines()
            else:
                step.apply(context, module)
        return Compiled(module, pipeline, notes)

    def _converts(self, pipeline: PaddleToOnnxPipeline) -> bool:
        try:
            with collected_warnings():
                pipeline.apply(make_context(), self._import())
        except P2OError:
            return False
        return True


def _first_opset(module: ModuleOp, pipeline: PaddleToOnnxPipeline, raise_opset: bool) -> int | None:
    """An ONNX model keeps an opset that is newer than the default. None leaves the choice to the target."""
    target = find_target(pipeline.target)
    if pipeline.opset is None:
        own = min(functions.opset_of(module) or 0, target.opsets[-1])
        return own if own > target.opset else None
    if not raise_opset:
        return pipeline.opset
    resizes = any(
        op.name.endswith("_interp") or op.name.startswith(("onnx.Resize", "onnx.Upsample")) for op in module.walk()
    )
    return max(pipeline.opset, target.opsets[0], _FIRST_OPSET_WITH_TODAYS_RESIZE if resizes else 0)


def _shape_is_to_blame(error: P2OError) -> Diagnostic:
    advice = "the model converts without --input-shape, so check those sizes and their order, such as n,c,h,w"
    return Diagnostic(advice, error.diagnostics[0].file, severity="note")
