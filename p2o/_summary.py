"""What a conversion tells its caller."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue

from p2o.dialects import functions
from p2o.dialects.core.types import type_info
from p2o.dialects.processing import processing_of
from p2o.formats.onnx.writer.model import Written
from p2o.passes.deploy.processing import after_the_model
from p2o.passes.pipeline import PaddleToOnnxPipeline

_WORTH_MAPPING = 200_000_000
"""In bytes. Below this size, a second copy of the weights is a small part of a runtime's memory."""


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
    notes: list[str]
    """What a user of the file should know, such as the steps that are left to its caller."""
    pipeline: PaddleToOnnxPipeline


def summarise(module: ModuleOp, pipeline: PaddleToOnnxPipeline, written: Written, notes: Sequence[str]) -> Conversion:
    function, opset = functions.entry_function(module), functions.opset_of(module)
    assert opset is not None
    inputs = list(map(_port, functions.inputs(function), function.args))
    outputs = list(map(_port, functions.outputs(function), functions.returned(function)))
    return Conversion(inputs, outputs, *written, opset, [*notes, *_notes(module, pipeline, written)], pipeline)


def _port(port: functions.Port, value: SSAValue) -> Port:
    info = type_info(value.type)
    assert info is not None
    dims = tuple(port.axis_names.get(axis) if size is None else size for axis, size in enumerate(info.dims or ()))
    return Port(port.name, " of ".join((*info.containers, info.dtype.name)), None if info.dims is None else dims)


def _notes(module: ModuleOp, pipeline: PaddleToOnnxPipeline, written: Written) -> Iterator[str]:
    yield from (f"{port.name}: {port.doc}" for port in functions.inputs(functions.entry_function(module)) if port.doc)
    if pipeline.optimize > 1:
        from p2o.passes.optimize.arithmetic.trades import describe

        yield from describe(module)
    if pipeline.postprocess:
        yield after_the_model(processing_of(module, "--postprocess"))
    if pipeline.fp16:
        yield "float16 is for GPUs and NPUs; on a CPU it is usually slower than float32"
    if written.size > _WORTH_MAPPING and not written.data_file:
        yield "with --external-data, ONNX Runtime maps the weights, and holds as little as half the memory"
