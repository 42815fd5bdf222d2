"""What a function says about its inputs and outputs."""

from __future__ import annotations

from collections.abc import Mapping

from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Operation, SSAValue

from p2o.dialects import functions
from p2o.dialects.core.types import type_info
from p2o.dialects.paddle import PaddleOp
from p2o.passes.analysis.dataflow import kind_of
from p2o.runtime.tensors import Spec

_PASS_INDICES_ON = {
    *("add", "assign", "cast", "combine", "concat", "expand", "flatten", "multiply", "reshape", "scale", "slice"),
    *("split", "split_with_num", "squeeze", "stack", "tile", "transpose", "tuple_split", "unsqueeze", "where"),
}


def spec_of(name: str, type: Attribute, axis_names: Mapping[int, str] = {}) -> Spec:
    info = type_info(type)
    if info is None or info.containers:
        return Spec(name)
    sizes = (axis_names.get(axis) if size is None else size for axis, size in enumerate(info.dims or ()))
    return Spec(name, info.dtype.numpy, None if info.dims is None else tuple(sizes))


def input_specs(function: FuncOp) -> list[Spec]:
    return [spec_of(p.name, v.type, p.axis_names) for p, v in zip(functions.inputs(function), function.args)]


def output_specs(function: FuncOp) -> list[Spec]:
    """Without shapes, because those that a Paddle file declares can be false."""
    returned = zip(functions.outputs(function), functions.returned(function))
    return [spec_of(port.name, value.type)._replace(shape=None) for port, value in returned]


def index_limits(function: FuncOp) -> dict[str, int]:
    """For each input that is used as an index, a bound below which it is in range. Paddle doesn't always check."""
    limits: dict[SSAValue, int] = {}
    for op in function.walk(reverse=True, region_first=True):
        for operand, limit in _limits_from(op, limits):
            limits[operand] = min(limit, limits.get(operand, limit))
    return {port.name: limits[arg] for port, arg in zip(functions.inputs(function), function.args) if arg in limits}


def _limits_from(op: Operation, known: Mapping[SSAValue, int]) -> list[tuple[SSAValue, int]]:
    def sizes(value: SSAValue) -> list[int]:
        return [size if isinstance(size, int) and size else 1 for size in spec_of("", value.type).shape or [1]]

    if kind_of(op) == "embedding":
        return [(op.operands[0], sizes(op.operands[1])[0])]
    if kind_of(op) in _PASS_INDICES_ON:
        return [(operand, known[result]) for result in op.results if result in known for operand in op.operands]
    names = op.schema.operands if isinstance(op, PaddleOp) and op.schema else ()
    return [
        (op.operands[i], min(sizes(op.operands[0]))) for i, name in enumerate(names) if name in ("index", "indices")
    ]
