"""How a converted file's inputs and outputs relate to Paddle's, after the options that change them."""

from __future__ import annotations

from dataclasses import replace

from xdsl.ir import Operation, SSAValue

from p2o.dialects import functions
from p2o.dialects.context import make_context
from p2o.passes.analysis.dataflow import kind_of
from p2o.passes.pipeline import PaddleToOnnxPipeline
from p2o.runtime.paddle_program import PaddleProgram
from p2o.support.diagnostics import collected_warnings


def without_interface_options(pipeline: PaddleToOnnxPipeline) -> PaddleToOnnxPipeline:
    """One that converts any part of the model, and keeps its inputs and outputs."""
    return replace(pipeline, input_shapes={}, outputs=(), strip_nms=False, rename={}, fp16_io=False, fp16_keep=())


def paddle_outputs(program: PaddleProgram, pipeline: PaddleToOnnxPipeline) -> list[SSAValue] | None:
    """The value that each output of the file stands for. None if some exist only after conversion."""
    if not pipeline.cuts():
        return list(functions.returned(program.function))
    module = program.module.clone()
    function = functions.entry_function(module)
    originals: dict[SSAValue, SSAValue] = dict(zip(function.args, program.function.args))
    for copy, op in zip(function.body.block.ops, program.function.body.block.ops):
        originals.update(zip(copy.results, op.results))
    with collected_warnings():
        for cut in pipeline.cuts():
            cut.apply(make_context(), module)
    function = functions.entry_function(module)
    if not set(pipeline.outputs) <= {port.name for port in functions.outputs(function)}:
        return None
    outputs = []
    for value in functions.returned(function):
        while value not in originals and isinstance(value.owner, Operation) and kind_of(value.owner) == "assign":
            value = value.owner.operands[0]
        if value not in originals:
            return None
        outputs.append(originals[value])
    return outputs
