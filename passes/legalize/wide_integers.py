"""Finds the integers that may need more bits than a runtime keeps. Some hold an int64 in 32, or an int32 in a float.

One that indexes or counts anywhere is taken to fit, and so is an input that is only compared or cast, like a mask.
"""

from __future__ import annotations

from collections.abc import Iterator

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue

from p2o.dialects import functions
from p2o.dialects.core.dtypes import INT64, DType
from p2o.dialects.core.types import is_float, type_info
from p2o.dialects.onnx import ConstantOp, StandardOp, YieldOp
from p2o.dialects.weights.evaluation import load
from p2o.passes.builder import is_guard

_ARITHMETIC = ("onnx.Div", "onnx.MatMul", "onnx.Mod", "onnx.Mul", "onnx.Pow", "onnx.ReduceProd")
_COUNTING = ("ConstantOfShape", "Loop", "OneHot", "Range")
"""The first operand of these is a count or an index."""


def wide_integers(function: FuncOp, dtype: DType, bits: int) -> set[SSAValue]:
    """The inputs, constants and casts of floats where values start that may need more than `bits` and a sign."""
    returned, wide = set(functions.returned(function)), set[SSAValue]()
    for source in (value for value in _sources(function, dtype, bits) if _is_of(dtype, value)):
        reached = _computed_from(source, dtype)
        uses = [use for value in reached for use in value.uses]
        if any(_indexes_or_counts(use.operation, use.index) for use in uses):
            continue
        is_calculated = not reached.isdisjoint(returned) or any(use.operation.name in _ARITHMETIC for use in uses)
        if is_calculated or isinstance(source.owner, ConstantOp):
            wide.add(source)
    return wide


def _is_of(dtype: DType, value: SSAValue) -> bool:
    info = type_info(value.type)
    return info is not None and info.dtype is dtype


def _sources(function: FuncOp, dtype: DType, bits: int) -> Iterator[SSAValue]:
    yield from function.args
    for op in function.walk():
        if isinstance(op, ConstantOp) and op.tensor.dtype is dtype:
            array = load(op.tensor)
            if ((array < -(1 << bits)) | (array >= 1 << bits)).any():
                yield op.results[0]
        elif op.name == "onnx.Cast" and is_float(op.operands[0].type) and not _is_verdict(op.operands[0]):
            yield op.results[0]


def _is_verdict(value: SSAValue) -> bool:
    """Whether it is the 0 that ties guards to an output."""
    op = value.owner
    while isinstance(op, Operation) and op.name in ("onnx.Add", "onnx.Div"):
        op = op.operands[0].owner
    return isinstance(op, Operation) and is_guard(op)


def _computed_from(source: SSAValue, dtype: DType) -> set[SSAValue]:
    reached, pending = {source}, [source]
    while pending:
        for use in pending.pop().uses:
            receivers = _receivers(use.operation, use.index)
            following = {value for value in receivers if _is_of(dtype, value) or _is_of(INT64, value)} - reached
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
