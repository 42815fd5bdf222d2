"""Finds the int64 values that may need more than 32 bits, which is all that some runtimes keep.

One that indexes or counts anywhere is taken to fit, and so is an input that is only compared or cast, like a mask.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue

from p2o.dialects import functions
from p2o.dialects.core.dtypes import INT64
from p2o.dialects.core.types import is_float, type_info
from p2o.dialects.onnx import ConstantOp, StandardOp, YieldOp
from p2o.dialects.weights.evaluation import load
from p2o.passes.builder import is_guard

_ARITHMETIC = ("onnx.Div", "onnx.MatMul", "onnx.Mod", "onnx.Mul", "onnx.Pow", "onnx.ReduceProd")
_COUNTING = ("ConstantOfShape", "Loop", "OneHot", "Range")
"""The first operand of these is a count or an index."""
_INT32 = np.iinfo(np.int32)


def wide_integers(function: FuncOp) -> set[SSAValue]:
    """The inputs, constants and casts of floats where such values start."""
    returned, wide = set(functions.returned(function)), set[SSAValue]()
    for source in filter(_is_int64, _sources(function)):
        reached = _computed_from(source)
        uses = [use for value in reached for use in value.uses]
        if any(_indexes_or_counts(use.operation, use.index) for use in uses):
            continue
        is_calculated = not reached.isdisjoint(returned) or any(use.operation.name in _ARITHMETIC for use in uses)
        if is_calculated or isinstance(source.owner, ConstantOp):
            wide.add(source)
    return wide


def _is_int64(value: SSAValue) -> bool:
    info = type_info(value.type)
    return info is not None and info.dtype is INT64


def _sources(function: FuncOp) -> Iterator[SSAValue]:
    yield from function.args
    for op in function.walk():
        if isinstance(op, ConstantOp) and op.tensor.dtype is INT64:
            array = load(op.tensor)
            if ((array < _INT32.min) | (array > _INT32.max)).any():
                yield op.results[0]
        elif op.name == "onnx.Cast" and is_float(op.operands[0].type) and not _is_verdict(op.operands[0]):
            yield op.results[0]


def _is_verdict(value: SSAValue) -> bool:
    """Whether it is the 0 that ties guards to an output."""
    op = value.owner
    while isinstance(op, Operation) and op.name in ("onnx.Add", "onnx.Div"):
        op = op.operands[0].owner
    return isinstance(op, Operation) and is_guard(op)


def _computed_from(source: SSAValue) -> set[SSAValue]:
    reached, pending = {source}, [source]
    while pending:
        for use in pending.pop().uses:
            following = set(filter(_is_int64, _receivers(use.operation, use.index))) - reached
            reached |= following
            pending += following
    return reached


def _receivers(op: Operation, index: int) -> list[SSAValue]:
    """The values that an operand goes into."""
    if op.name in ("onnx.Shape", "onnx.Size", "onnx.ArgMax", "onnx.ArgMin", "onnx.NonZero"):
        return []
    parent = op.parent_op()
    if isinstance(op, YieldOp) and parent and parent.name == "onnx.If":
        return [parent.results[index]]
    if isinstance(op, YieldOp) and parent:  # A loop's body yields its condition first, and takes a counter too.
        return [*parent.results[index - 1 : index], *parent.regions[0].block.args[index + 1 : index + 2]]
    if op.name == "onnx.Loop":
        return [*op.results[index - 2 : index - 1], op.regions[0].block.args[index]] if index > 1 else []
    return list(op.results)


def _indexes_or_counts(op: Operation, index: int) -> bool:
    if not isinstance(op, StandardOp):
        return False
    form = op.schema
    if form.name in _COUNTING:
        return index == 0 or form.name == "Range"
    is_data = form.input(index).variable in (form.inputs[0].variable, form.outputs[0].variable)
    return not is_data and form.name != "Pow"
