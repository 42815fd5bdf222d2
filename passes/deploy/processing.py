"""Builds the steps of inference.yml into the graph, so that it takes raw pixels and returns only what is read."""

from __future__ import annotations

import numpy as np
from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import SSAValue
from xdsl.passes import ModulePass

from p2o.dialects import functions
from p2o.dialects.core.dtypes import UINT8
from p2o.dialects.core.types import TypeInfo, make_type, type_info
from p2o.dialects.functions import Port
from p2o.dialects.processing import Processing, picture_input, processing_of
from p2o.passes.builder import Builder, Value
from p2o.passes.targets import target_of
from p2o.support.diagnostics import P2OError

_CHANNELS_LAST = (0, 2, 3, 1)
_PADDINGS = ("line", "pad", "pad_to_multiple")
_RANK_READ_BY = {"CTCLabelDecode": 3, "Topk": 2, "ClsPostProcess": 2}
"""The decoders that start by choosing the best classes, and the rank of the output that each reads."""


class Preprocess(ModulePass):
    """Makes the picture input take uint8 pixels as [n, h, w, channels], and normalises them as inference.yml says."""

    name = "preprocess"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        processing = processing_of(op, "--preprocess")
        if not processing.scale:
            raise P2OError("--preprocess: inference.yml has no step that p2o knows to normalise pictures; leave it out")
        for function in functions.entry_functions(op):
            _take_pixels(function, processing)


class Postprocess(ModulePass):
    """Makes a text recogniser or a classifier return the `indices` and `scores` of its best classes."""

    name = "postprocess"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        processing = processing_of(op, "--postprocess")
        if processing.decoder in _RANK_READ_BY:
            for function in functions.entry_functions(op):
                _return_best_classes(function, processing)


def before_the_model(processing: Processing) -> str:
    """What is left to the caller of a model with `Preprocess`."""
    steps = dict.fromkeys(step.name for step in processing.steps)
    left = f"; left to the caller: {', '.join(steps)}" if steps else ""
    if any(step.sizing in _PADDINGS and step.name != "Pad" for step in processing.steps):  # Pad names its own colour.
        blank = (round(-shift / scale) for scale, shift in zip(processing.scale, processing.shift) if scale)
        left += f", padding with the pixel ({', '.join(map(str, blank))})"
    return f"the input takes {processing.channel_order} pixels{left}"


def after_the_model(processing: Processing) -> str:
    """What is left to the caller of a model with `Postprocess`."""
    if processing.decoder == "CTCLabelDecode":
        return "left to the caller: to drop repeated indices, then index 0, and to look up the characters"
    if processing.decoder in _RANK_READ_BY:
        return "left to the caller: to look up the labels"
    if processing.decoder:
        return f"the outputs are as they were; left to the caller: {processing.decoder}"
    return "the outputs are as they were, since inference.yml has no step that reads them"


def _take_pixels(function: FuncOp, processing: Processing) -> None:
    body, index = function.body.block, picture_input(function, "--preprocess")
    inputs, outputs, old = functions.inputs(function), functions.outputs(function), body.args[index]
    info = _info(old)
    assert info.dims is not None
    channels = info.dims[1] or (1 if processing.channel_order == "GRAY" else 3)
    if not info.dtype.is_float or channels not in (1, 3):
        raise P2OError(f"--preprocess: the input '{inputs[index].name}' doesn't take floats as [n, 1 or 3, h, w]")
    dims = (info.dims[0], *info.dims[2:], channels)
    onnx = Builder(body, target_of(function))
    onnx.before = body.first_op
    pixels = onnx.bind(Value(UINT8, dims), body.insert_arg(make_type(UINT8, dims), index))
    scale, shift = (np.reshape(vector[:channels], (-1, 1, 1)) for vector in (processing.scale, processing.shift))
    # Bytes are a quarter as much to move as floats, so the transpose comes first.
    picture = onnx.cast(onnx.transpose(pixels, (0, 3, 1, 2)), info.dtype) * scale + shift
    old.replace_all_uses_with(onnx.ssa(picture))
    body.erase_arg(old)
    names = {_CHANNELS_LAST.index(axis): name for axis, name in inputs[index].axis_names.items() if axis != 1}
    inputs[index] = inputs[index]._replace(axis_names=names, doc=before_the_model(processing))
    functions.set_ports(function, inputs, outputs)
    functions.update_type(function)


def _return_best_classes(function: FuncOp, processing: Processing) -> None:
    returned, rank = functions.returned(function), _RANK_READ_BY[processing.decoder]
    if len(returned) != 1 or len(_info(returned[0]).dims or ()) != rank:
        raise P2OError(f"--postprocess: {processing.decoder} reads one output of {rank} axes, which the model lacks")
    inputs, end = functions.inputs(function), functions.terminator(function.body.block)
    onnx = Builder(function.body.block, target_of(function))
    onnx.before = end
    probabilities = onnx.bind(Value(*_info(returned[0])), returned[0])
    if processing.decoder == "CTCLabelDecode":
        indices = onnx.ArgMax(probabilities, axis=2, keepdims=False)
        scores = onnx.ReduceMax(probabilities, [2], keepdims=False)
    else:
        classes = probabilities.shape[1]
        count = min(processing.top_k, classes) if isinstance(classes, int) else processing.top_k
        scores, indices = onnx.emit("TopK", probabilities, [count], axis=1, outputs=2)
    end.operands = [onnx.ssa(indices), onnx.ssa(scores)]
    functions.set_ports(function, inputs, [Port("indices"), Port("scores")])
    functions.update_type(function)


def _info(value: SSAValue) -> TypeInfo:
    info = type_info(value.type)
    assert info is not None
    return info
