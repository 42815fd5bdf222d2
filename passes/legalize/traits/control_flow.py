"""The traits of branches and loops."""

from __future__ import annotations

from collections.abc import Iterator

from xdsl.ir import Operation, SSAValue

from p2o.dialects.core.types import type_info
from p2o.dialects.functions import terminator
from p2o.dialects.onnx import ConstantOp
from p2o.passes.builder import Node, Value
from p2o.passes.legalize.traits.general import WINDOWED, describes, flags
from p2o.passes.legalize.traits.neighbours import users

_TERMINATORS = ("func.return", "onnx.Return", "onnx.Yield")
_ON_IMAGES = {f"onnx.{name}" for name in (*WINDOWED, "BatchNormalization")}


@describes("If")
def _branches(node: Node) -> Iterator[str]:
    yield from flags(
        nested=_nests(node),
        convolves=_convolves(node),
        varying_result=any(y.static_shape is None and not users(y) <= {"Expand", "Shape"} for y in node.outputs),
        yields_image=any(may_be_blocked(y) for region in node.op.regions for y in terminator(region.block).operands),
    )


def may_be_blocked(value: SSAValue) -> bool:
    """Whether it has the axes of a convolution's result, and is not a reshaped vector."""
    info, op = type_info(value.type), value.owner
    if isinstance(op, ConstantOp):
        return False
    source = type_info(op.operands[0].type) if isinstance(op, Operation) and op.name == "onnx.Reshape" else info
    return bool(source and source.dtype.is_float and len(source.dims or ()) > 2)


@describes("Loop")
def _loop(node: Node) -> Iterator[str]:
    body = node.op.regions[0].block
    carried, trips, condition = body.args[2:], node.optional(0), node.optional(1)
    may_skip = (trips is not None and not _is_positive(trips)) or (condition is not None and not condition.item)
    yield from flags(
        nested=_nests(node),
        convolves=_convolves(node),
        returned=any(use.operation.name in _TERMINATORS for result in node.op.results for use in result.uses),
        shares_start=carried,
        may_skip=may_skip,
        ignores_start=may_skip and not all(argument.first_use for argument in carried),
        carries_nothing=not carried,
        uses_counter=body.args[0].first_use,
        scans=len(node.outputs) > len(carried),
        changes_shape=any(
            start is not None and start.type != argument.type for start, argument in zip(node.inputs[2:], carried)
        ),
    )


def _is_positive(count: Value) -> bool:
    bound = count.made_by("Max")
    return any((value.item or 0) > 0 for value in (bound.operands if bound else [count]))


def _inner_ops(node: Node) -> Iterator[Operation]:
    return (op for region in node.op.regions for op in region.block.ops)


def _nests(node: Node) -> bool:
    return any(op.regions for op in _inner_ops(node))


def _convolves(node: Node) -> bool:
    return any(op.name in _ON_IMAGES for op in _inner_ops(node))
