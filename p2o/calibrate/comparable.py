"""Finds the values at which a quantised model can be compared with the float one.

Past a discrete choice, such as the boxes that NMS keeps or the token that a generator picks, one near-tie changes
everything. So the models are compared at their outputs, or else just before such a choice.
"""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue

from p2o.dialects.core.types import is_float, type_info
from p2o.dialects.onnx import RANDOM_OPS

_CHOICES = {"ArgMax", "ArgMin", "Compress", "Hardmax", "NonMaxSuppression", "NonZero", "TopK", "Unique"}
_DRAWS = RANDOM_OPS - {"Dropout"}


class Comparable(NamedTuple):
    values: list[SSAValue]
    ops: set[Operation]
    """Those whose errors show in the values."""


def find_comparable(function: FuncOp, quantizable: Collection[Operation]) -> Comparable:
    *ops, end = function.body.block.ops
    affected: set[SSAValue] = set()
    erratic: set[SSAValue] = set()
    values: list[SSAValue] = []
    measurable = set()
    for op in ops:
        names = {inner.name.removeprefix("onnx.") for inner in op.walk()}
        operands = [value for inner in op.walk() for value in inner.operands]
        changed = [value for value in operands if value in affected]
        if not erratic.isdisjoint(operands) or names & _DRAWS or (changed and names & _CHOICES):
            erratic.update(op.results)
            values += _floats_behind(changed, affected)
        elif op in quantizable or (changed and op.name not in ("onnx.Shape", "onnx.Size")):
            affected.update(op.results)
            measurable.add(op)
    values += [value for value in end.operands if value in affected]
    tensors = [value for value in dict.fromkeys(values) if (info := type_info(value.type)) and not info.containers]
    return Comparable(tensors, measurable)


def _floats_behind(values: list[SSAValue], affected: Collection[SSAValue]) -> list[SSAValue]:
    """The floats among them, and those that the others are computed from, as a mask is from scores."""
    found = list(dict.fromkeys(values))
    seen = set(found)
    for value in found:
        if not is_float(value.type) and isinstance(op := value.owner, Operation):
            found += [operand for operand in op.operands if operand in affected and operand not in seen]
            seen.update(op.operands)
    return [value for value in found if is_float(value.type)]
