"""Names the dynamic axes of a model's inputs and outputs."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from p2o.dialects import functions
from p2o.dialects.functions import Port
from p2o.dialects.onnx import StandardOp
from p2o.passes.builder import Dim, Size, Value
from p2o.passes.rewriting.rewriter import Rewriter

_BROADCASTING = {"Add", "And", "Div", "Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual", "Max", "Min"}
_BROADCASTING |= {"Expand", "MatMul", "Mod", "Mul", "Or", "Pow", "Sub", "Sum", "Where", "Xor"}


class NameAxes(ModulePass):
    """Names each dynamic axis of the inputs and outputs. Axes that are provably equal share a name.

    One thing is assumed: integer inputs that are broadcast together, as token ids and their mask are, share a batch.
    """

    name = "name-axes"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in functions.functions(op):
            inference = Rewriter(function)
            inference.run()
            values, names = inference.onnx.values, dict[Dim, str]()
            inputs = [_named(p, values[v], names) for p, v in zip(functions.inputs(function), function.args)]
            returned = [values[value] for value in functions.returned(function)]
            names |= _inherited_names(function, values, names)
            outputs = [_named(port, value, names) for port, value in zip(functions.outputs(function), returned)]
            functions.set_ports(function, inputs, outputs)


def _axes(value: Value | None) -> Sequence[Dim]:
    return value.dims or () if value is not None and not value.containers else ()


def _named(port: Port, value: Value, names: dict[Dim, str]) -> Port:
    axis_names = {}
    for axis, dim in enumerate(_axes(value)):
        if isinstance(dim, Size):
            if dim not in names:
                name = re.sub(r"\W", "_", f"{port.name}_dim{axis}")
                names[dim] = f"{name}_{len(names)}" if name in names.values() else name
                names[dim] = port.axis_names.get(axis, names[dim])
            axis_names[axis] = port.axis_names.get(axis, names[dim])
    return port._replace(axis_names=axis_names)


def _inherited_names(function: FuncOp, values: Mapping[SSAValue, Value], names: Mapping[Dim, str]) -> dict[Dim, str]:
    """For the outputs' sizes that come from an input's through loops, branches and broadcasts."""
    returned = [dim for value in functions.returned(function) for dim in _axes(values[value])]
    unnamed = [dim for dim in returned if isinstance(dim, Size) and dim not in names]
    if not unnamed:
        return {}
    choices: dict[Dim, set[Dim]] = {}
    in_broadcasts: set[Dim] = set()
    for op in function.walk():
        for size, options in _choices(op, values):
            if isinstance(size, Size) and size not in options:
                choices.setdefault(size, set()).update(options)
                if not op.regions and len(set(options)) > 1:
                    in_broadcasts.update(options)
    integers = [values[argument] for argument in function.args if values[argument].dtype.is_integer]
    batches = [value.shape[0] for value in integers if len(_axes(value)) > 1 and value.shape[0] in names]
    broadcast_together = _origins(in_broadcasts, choices, names)
    batches = [batch for batch in batches if batch in broadcast_together]
    inherited: dict[Dim, str] = {}
    for size in unnamed:
        origins = _origins({size}, choices, names)
        if len(origins) == 1 and origins <= names.keys():
            inherited[size] = names[origins.pop()]
        elif origins and origins <= set(batches):
            inherited[size] = names[next(batch for batch in batches if batch in origins)]
    return inherited


def _choices(op: Operation, values: Mapping[SSAValue, Value]) -> Iterator[tuple[Dim, list[Dim]]]:
    """Sizes that the op gives, each with the sizes of which it equals one."""
    kind = op.schema.name if isinstance(op, StandardOp) else ""
    if kind == "If":
        ends = [functions.terminator(region.block).operands for region in op.regions]
        groups = [(result, sources) for result, *sources in zip(op.results, *ends)]
    elif kind == "Loop":  # The trip count and the condition come before the carried values.
        body = op.regions[0].block
        carried = zip(op.results, body.args[2:], op.operands[2:], functions.terminator(body).operands[1:])
        groups = [(value, sources) for result, argument, *sources in carried for value in (result, argument)]
    else:
        yield from _broadcast_choices(kind, op, values)
        return
    for value, sources in groups:
        shapes = [_axes(values.get(each)) for each in (value, *sources)]
        if len(set(map(len, shapes))) == 1:
            # A size that a loop's body passes on unchanged is the one that the loop starts with.
            yield from ((size, [first] if second == size else [first, second]) for size, first, second in zip(*shapes))


def _broadcast_choices(kind: str, op: Operation, values: Mapping[SSAValue, Value]) -> Iterator[tuple[Dim, list[Dim]]]:
    """Shapes are aligned at their ends. The last two axes of a matrix product are not broadcast."""
    if kind not in _BROADCASTING:
        return
    result, shapes = _axes(values.get(op.results[0])), [_axes(values.get(operand)) for operand in op.operands]
    if kind == "Expand":
        items = values[op.operands[1]].elements
        if items is None or None in items:
            return
        shapes[1] = [item for item in items if item is not None]
    if kind == "MatMul" and min(map(len, shapes)) < 2:
        return
    for back in range(3 if kind == "MatMul" else 1, len(result) + 1):
        yield result[-back], [shape[-back] for shape in shapes if len(shape) >= back and shape[-back] != 1]


def _origins(sizes: set[Dim], choices: Mapping[Dim, set[Dim]], names: Mapping[Dim, str]) -> set[Dim]:
    seen, pending = set(sizes), list(sizes)
    while pending:
        dim = pending.pop()
        new = set() if dim in names else choices.get(dim, set()) - seen
        seen |= new
        pending += new
    return {dim for dim in seen if dim in names or dim not in choices}
