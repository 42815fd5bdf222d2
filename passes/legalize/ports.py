"""What a target asks of a model's inputs and outputs."""

from __future__ import annotations

from collections.abc import Iterator

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue

from p2o.dialects import functions
from p2o.dialects.core.attributes import to_python
from p2o.dialects.core.dtypes import FLOAT32
from p2o.dialects.core.locations import NODE_NAME
from p2o.dialects.core.types import type_info
from p2o.dialects.onnx import ConstantOp, StandardOp
from p2o.passes.builder import Builder, Value, is_guard
from p2o.passes.builder.guards import GUARD_PREFIX
from p2o.passes.builder.inexact import allows_inexact
from p2o.passes.formulas.rounding import barrier
from p2o.passes.legalize.traits.general import ELEMENTWISE, WINDOWED
from p2o.passes.rewriting.inference import bind_inputs
from p2o.passes.rewriting.patterns.dialects import OnnxBuilder
from p2o.passes.targets import Target


def takes_single_samples(target: Target) -> bool:
    """Whether its tensors have no batch axis, as ncnn's."""
    return target.fails_on("unbatched")


def complaints_about_ports(target: Target, function: FuncOp) -> Iterator[str]:
    for argument, port in zip(function.args, functions.inputs(function)):
        info = type_info(argument.type)
        assert info is not None
        if target.needs_fixed_shapes and (info.dims is None or None in info.dims):
            sizes = ",".join("N" if size is None else str(size) for size in info.dims or [None])
            advice = f"pass --input-shape {port.name}={sizes} with a number for each N"
            yield f"{target.name} needs fixed shapes, and the input '{port.name}' is dynamic; {advice}"
        elif takes_single_samples(target) and (info.dtype is not FLOAT32 or (info.dims or ())[:-1][:1] != (1,)):
            advice = "make the batch 1 with --input-shape, or " if info.dtype is FLOAT32 else ""
            advice += "choose another --target"
            yield f"{target.name} takes one float32 sample at a time, and '{port.name}' is {argument.type}; {advice}"
        elif not argument.first_use and target.fails_on("unused_input"):
            yield f"no output depends on the input '{port.name}', which {target.name} can't load; export without it"
    results = [type_info(value.type) for value in functions.returned(function)]
    for info, port in zip(results, functions.outputs(function)):
        if info and 0 in (info.dims or ()) and target.fails_on("empty_output"):
            advice = "leave it out with --outputs"
            yield f"the output '{port.name}' is always empty, which {target.name} can't return; {advice}"
    for value, port in zip(functions.returned(function), functions.outputs(function)):
        if isinstance(value.owner, ConstantOp) and target.fails_on("constant_output"):
            advice = "leave it out with --outputs"
            yield f"the output '{port.name}' is a constant, which {target.name} can't return; {advice}"
    can_stop = target.checks_indices or any(info and info.dtype.is_float for info in results)
    if not can_stop and not allows_inexact(function) and (guard := next(filter(is_guard, function.walk()), None)):
        reason = to_python(guard.attributes[NODE_NAME]).removeprefix(GUARD_PREFIX)
        cause = f"{target.name} can signal that only by NaN in a float output, and there is none"
        yield f"the model must stop if {reason}, but {cause}; pass --allow-inexact to convert it without the guard"


def copy_returned_inputs(target: Target, function: FuncOp) -> None:
    """One tensor that is both an input and an output confuses tract. The output's name gets a suffix."""
    onnx, end = Builder(function.body.block, target), functions.terminator(function.body.block)
    onnx.before = end
    inputs: dict[SSAValue, Value] = dict(zip(function.args, bind_inputs(onnx, function, function.args)))
    end.operands = [onnx.ssa(onnx.Identity(inputs[value])) if value in inputs else value for value in end.operands]


def copy_shared_outputs(function: FuncOp) -> None:
    """MNN moves an activation in front of the reshape before it, even if the reshape's own result is an output."""
    for end in [op for op in function.walk() if op.next_op is None]:
        onnx = OnnxBuilder(function, end)
        for index, value in enumerate(end.operands):
            is_shared = isinstance(value.owner, StandardOp) and any(_is_activation(use.operation) for use in value.uses)
            if is_shared and (result := onnx.view(value)) is not None:
                end.operands[index] = onnx.ssa(barrier(onnx, result))


def copy_repeated_outputs(function: FuncOp) -> None:
    """pnnx drops an Identity, and then rejects a tensor that is returned twice."""
    end = functions.terminator(function.body.block)
    onnx, latest = OnnxBuilder(function, end), dict[SSAValue, Value]()
    for index, value in enumerate(end.operands):
        if value in latest:
            latest[value] = barrier(onnx, latest[value])
            end.operands[index] = onnx.ssa(latest[value])
        elif (result := onnx.view(value)) is not None:
            latest[value] = result


def _is_activation(op: Operation) -> bool:
    return isinstance(op, StandardOp) and op.schema.name in ELEMENTWISE


def anchored(onnx: Builder, x: Value) -> Value:
    """The same tensor, through a pool of one item. pnnx knows a batch axis only by the pools and convolutions on it."""
    image = x if x.rank == 4 else onnx.reshape(x, [1, x.shape[1], 1, -1])
    return onnx.reshape(onnx.MaxPool(image, kernel_shape=[1, 1], strides=[1, 1]), x.shape)


def anchor_inputs(target: Target, function: FuncOp) -> None:
    onnx = Builder(function.body.block, target)
    onnx.before = function.body.block.first_op
    for x in bind_inputs(onnx, function, function.args):
        assert x.ssa is not None
        uses = list(x.ssa.uses)
        if not any(map(_shows_batch_axis, (use.operation for use in uses))):
            copy = onnx.ssa(anchored(onnx, x))
            for use in uses:
                use.operation.operands[use.index] = copy


def _shows_batch_axis(op: Operation) -> bool:
    if op.name == "onnx.Reshape":
        return any(_shows_batch_axis(use.operation) for use in op.results[0].uses)
    return op.name.removeprefix("onnx.") in WINDOWED
