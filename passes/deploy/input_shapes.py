"""Fixes, names or frees the axes of a model's inputs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import SSAValue
from xdsl.passes import ModulePass

from p2o.dialects import functions
from p2o.dialects.core.ssa import set_type
from p2o.dialects.core.types import make_type, type_info
from p2o.dialects.functions import Port, entry_functions
from p2o.dialects.onnx import ConstantOp, OnnxOp
from p2o.support import parsing
from p2o.support.diagnostics import P2OError
from p2o.support.records import Record, option
from p2o.support.suggestions import require_known

_OPTION = "--input-shape"


@dataclass(frozen=True)
class SetInputShapes(Record, ModulePass):
    """Fixes, names or frees the axes of inputs: shapes="x=1,3,h,w"."""

    name = "set-input-shapes"

    shapes: parsing.Shapes = option({}, _OPTION, parsing.shapes)

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        shapes, entries = self.shapes, entry_functions(op)
        names = list(dict.fromkeys(port.name for function in entries for port in functions.inputs(function)))
        if "" in shapes:
            if len(names) != 1 or len(shapes) > 1:
                raise P2OError(f"{_OPTION} needs the input's name, as in NAME=1,3,h,w; there are: {', '.join(names)}")
            shapes = {names[0]: shapes[""]}
        require_known(shapes, names, _OPTION, "input")
        for function in entries:
            ports = functions.inputs(function)
            wanted = _following_names(ports, function.args, shapes) | dict(shapes)
            inputs = [
                _reshaped(function, port, argument, wanted[port.name]) if port.name in wanted else port
                for port, argument in zip(ports, function.args)
            ]
            functions.set_ports(
                function, inputs, [port._replace(axis_names={}) for port in functions.outputs(function)]
            )
            functions.update_type(function)


def _following_names(
    ports: Sequence[Port], arguments: Sequence[SSAValue], shapes: parsing.Shapes
) -> dict[str, tuple[parsing.Axis, ...]]:
    """The shapes of the other inputs, if they have an axis with the name of one that is fixed or renamed."""
    changes = {
        port.axis_names[index]: axis
        for port in ports
        for index, axis in enumerate(shapes.get(port.name, ()))
        if index in port.axis_names and axis is not None
    }
    following = {}
    for port, argument in zip(ports, arguments):
        if changes.keys() & port.axis_names.values() and (info := type_info(argument.type)) and info.dims:
            axes = (port.axis_names.get(index, size) for index, size in enumerate(info.dims))
            following[port.name] = tuple(changes.get(axis, axis) if isinstance(axis, str) else axis for axis in axes)
    return following


def _reshaped(function: FuncOp, port: Port, argument: SSAValue, axes: tuple[parsing.Axis, ...]) -> Port:
    info = type_info(argument.type)
    assert info is not None
    if info.dims is not None and len(info.dims) != len(axes):
        own = [-1 if size is None else size for size in info.dims]
        raise P2OError(f"{_OPTION} gives {len(axes)} sizes for '{port.name}', but its shape is {own}")
    dims = tuple(axis if isinstance(axis, int) else None for axis in axes)
    if any(old not in (None, new) for old, new in zip(info.dims or (), dims)):
        _forget_sizes(function)
    set_type(argument, make_type(info.dtype, dims, info.containers))
    return port._replace(axis_names={index: axis for index, axis in enumerate(axes) if isinstance(axis, str)})


def _forget_sizes(function: FuncOp) -> None:
    """Those of onnx ops were inferred from the old inputs. Those of paddle ops are never trusted."""
    for op in function.walk():
        if isinstance(op, OnnxOp) and not isinstance(op, ConstantOp):
            for value in (*op.results, *(argument for region in op.regions for argument in region.block.args)):
                if (info := type_info(value.type)) and info.dims:
                    set_type(value, make_type(info.dtype, (None,) * len(info.dims), info.containers))
