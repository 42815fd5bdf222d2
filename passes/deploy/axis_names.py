"""Names the dynamic axes of a model's inputs and outputs."""

from __future__ import annotations

import re
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from p2o.dialects import functions
from p2o.dialects.functions import Port
from p2o.passes.builder import Size, Value
from p2o.passes.rewriting.rewriter import Rewriter


@dataclass(frozen=True)
class NameAxes(ModulePass):
    """Names each dynamic axis of the inputs and outputs. Axes that are provably equal share a name."""

    name = "name-axes"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in functions.functions(op):
            inference = Rewriter(function)
            inference.run()
            values, names = inference.onnx.values, dict[Size, str]()
            inputs = [_named(p, values[v], names) for p, v in zip(functions.inputs(function), function.args)]
            returned = functions.returned(function)
            outputs = [_named(p, values[v], names) for p, v in zip(functions.outputs(function), returned)]
            functions.set_ports(function, inputs, outputs)


def _named(port: Port, value: Value, names: dict[Size, str]) -> Port:
    axis_names = {}
    for axis, dim in enumerate(() if value.containers else value.dims or ()):
        if isinstance(dim, Size):
            if dim not in names:
                name = re.sub(r"\W", "_", f"{port.name}_dim{axis}")
                names[dim] = f"{name}_{len(names)}" if name in names.values() else name
                names[dim] = port.axis_names.get(axis, names[dim])
            axis_names[axis] = port.axis_names.get(axis, names[dim])
    return port._replace(axis_names=axis_names)
