"""The functions that `p2o` exports."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue

from p2o.dialects import functions
from p2o.dialects.context import make_context
from p2o.dialects.core.types import type_info
from p2o.dialects.onnx.schema import DEFAULT_OPSET
from p2o.formats.model import ModelReader, find_model
from p2o.formats.onnx.writer.model import write_onnx
from p2o.passes.legalize.driver import OpsetTooLow
from p2o.passes.pipeline import PaddleToOnnxPipeline
from p2o.passes.plugin_loader import using_plugins
from p2o.support.diagnostics import StrPath, UsageError, reporting_on
from p2o.support.output_files import check_output

Progress = Callable[[str, int, int], None]
"""Called with the stage, how much of it is done, and how much there is."""


class Port(NamedTuple):
    """An input or output of the ONNX model."""

    name: str
    dtype: str
    shape: tuple[int | str | None, ...] | None
    """A dynamic axis has a name in place of its size. None is what only a run can tell."""


class Conversion(NamedTuple):
    """What was written."""

    inputs: list[Port]
    outputs: list[Port]
    nodes: int
    size: int
    """In bytes, external data included."""
    data_file: Path | None
    opset: int
    pipeline: PaddleToOnnxPipeline


def convert(
    model: StrPath,
    output: StrPath | BinaryIO,
    *,
    params: StrPath | None = None,
    raise_opset: bool = False,
    entry_point: str = functions.DEFAULT_ENTRY_POINT,
    strict: bool = False,
    external_data: bool = False,
    plugins: Sequence[StrPath] = (),
    progress: Progress = lambda stage, done, total: None,
    **options: Any,
) -> Conversion:
    """Converts a saved Paddle model to ONNX, or raises `P2OError` and leaves `output` as it was.

    The options are those of the `p2o` command. Where it takes `KEY=VALUE`, give a mapping or a list of such strings.
    What `plugins` register holds for this call only.
    """
    pipeline = PaddleToOnnxPipeline.parse(**options)
    pipeline.passes()
    if not entry_point:
        raise UsageError("--entry-point needs a name")
    plugins = [plugins] if isinstance(plugins, str | os.PathLike) else plugins
    saved = find_model(model, params)
    if isinstance(output, str | os.PathLike):
        check_output(output, [*saved.sources, *plugins])
    with using_plugins(plugins), reporting_on(saved.program.name, strict=strict):
        load = partial(ModelReader(saved).module, entry_point)
        module, pipeline = _lower(load, pipeline, raise_opset, progress)
    written = 0

    def wrote(count: int, total: int) -> None:
        nonlocal written
        progress("write", written := written + count, total)

    with reporting_on(saved.program.name):
        nodes, size, data_file = write_onnx(module, output, external_data=external_data, progress=wrote)
    function = functions.entry_function(module)
    inputs = list(map(_port, functions.inputs(function), function.args))
    results = list(map(_port, functions.outputs(function), functions.returned(function)))
    return Conversion(inputs, results, nodes, size, data_file, functions.opset_of(module) or DEFAULT_OPSET, pipeline)


def _lower(
    load: Callable[[], ModuleOp], pipeline: PaddleToOnnxPipeline, raise_opset: bool, progress: Progress
) -> tuple[ModuleOp, PaddleToOnnxPipeline]:
    module, passes, context = load(), pipeline.passes(), make_context()
    try:
        for done, step in enumerate(passes):
            progress("convert", done, len(passes))
            step.apply(context, module)
    except OpsetTooLow as error:
        if not raise_opset or error.lowest_opset == pipeline.opset:
            raise
        return _lower(load, replace(pipeline, opset=error.lowest_opset), raise_opset, progress)
    return module, pipeline


def _port(port: functions.Port, value: SSAValue) -> Port:
    info = type_info(value.type)
    assert info is not None
    dims = tuple(port.axis_names.get(axis) if size is None else size for axis, size in enumerate(info.dims or ()))
    return Port(port.name, " of ".join((*info.containers, info.dtype.name)), None if info.dims is None else dims)
