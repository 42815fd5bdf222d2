"""Shows the values inside a converted model.

A value outside loops and branches becomes an output. One inside gets a marker: a custom op that the passes leave where
it is, and that is replaced in the ONNX file by nodes that log the value.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from onnx import ModelProto
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from p2o.dialects import functions
from p2o.dialects.core.attributes import si64_attr, str_attr, to_python
from p2o.dialects.core.dtypes import Array
from p2o.dialects.core.locations import NODE_NAME, UNKNOWN
from p2o.dialects.core.types import type_info
from p2o.dialects.functions import Port
from p2o.dialects.onnx import CustomOp, op_class
from p2o.passes.analysis.dataflow import arguments_of, assignment, changed_by, cut_out, shown_results
from p2o.runtime.onnx_editing import Recorder, read_log, walk
from p2o.runtime.reference import History, Point

_DOMAIN = str_attr("p2o.verify")


def outermost(op: Operation) -> Operation:
    """The op of the function's own block that is or holds `op`."""
    parent = op.parent_op()
    return op if parent is None or isinstance(parent, FuncOp) else outermost(parent)


class WatchedModule:
    """A copy of some of a function's ops, which shows `points`."""

    def __init__(self, function: FuncOp, ops: Sequence[Operation], points: Sequence[Point]) -> None:
        self.module = cut_out(ops, arguments_of(function), [])
        self._outer = [point for point in points if outermost(point.op) is point.op]
        self._inner = [point for point in points if outermost(point.op) is not point.op]
        copy = functions.entry_function(self.module)
        self._ops = dict(zip((inner for op in ops for inner in op.walk()), copy.body.walk()))
        self._values: dict[SSAValue, SSAValue] = dict(zip(function.args, copy.args))
        for op, twin in self._ops.items():
            self._values.update(zip(_defined_by(op), _defined_by(twin)))
        may_change = any(map(changed_by, ops))
        outputs = [self._snapshot(point) if may_change else self._values[point.value] for point in self._outer]
        for slot, point in enumerate(self._inner):
            self._insert(_marker(self._values[point.value], slot), point)
        for holder in dict.fromkeys(outermost(point.op) for point in self._inner):  # Or else it would be dead code.
            outputs += [self._values[value] for value in shown_results(holder) or holder.operands[:1]]
        functions.terminator(copy.body.block).operands = outputs
        functions.set_ports(copy, functions.inputs(function), [Port(f"p2o_value_{n}") for n in range(len(outputs))])
        functions.update_type(copy)
        self._output_count = len(outputs)

    def read(self, results: Sequence[Array]) -> dict[Point, History]:
        """From the results of `Bench.run_module`. The passes may have removed a marker, or copied it."""
        seen: dict[Point, History] = {point: [] for point in self._inner}
        seen |= {point: [array] for point, array in zip(self._outer, results)}
        logs = results[self._output_count :]
        for slot, elements, shapes in zip(self._slots(), logs[::2], logs[1::2], strict=True):
            seen[self._inner[slot]] += read_log(elements, shapes)
        return seen

    def _slots(self) -> list[int]:
        names = (to_python(op.attributes[NODE_NAME]) for op in self.module.walk() if NODE_NAME in op.attributes)
        return [facts.slot for facts in filter(None, map(_facts, names))]

    def _snapshot(self, point: Point) -> SSAValue:
        return self._insert(assignment(self._values[point.value]), point).results[0]

    def _insert(self, new: Operation, point: Point) -> Operation:
        Rewriter.insert_op(new, (InsertPoint.after if point.is_result else InsertPoint.before)(self._ops[point.op]))
        return new


def _defined_by(op: Operation) -> list[SSAValue]:
    return [*op.results, *(argument for region in op.regions for argument in region.block.args)]


def _marker(value: SSAValue, slot: int) -> CustomOp:
    return CustomOp.create(
        operands=[value],
        properties={"function_name": str_attr("Watch")},
        attributes={"domain_name": _DOMAIN, "slot": si64_attr(slot)},
        location=UNKNOWN,
    )


def replace_markers(module: ModuleOp) -> None:
    """Makes each marker of a converted module an Identity, whose name says what `record_markers` must know."""
    identity = op_class("Identity")
    assert identity is not None
    for position, marker in enumerate([op for op in module.walk() if op.attributes.get("domain_name") == _DOMAIN]):
        (value,), slot = marker.operands, to_python(marker.attributes["slot"])
        info = type_info(value.type)
        assert info is not None
        name = {NODE_NAME: str_attr(f"{_DOMAIN.data}/{position}/{slot}/{info.dtype.code}")}
        Rewriter.replace_op(marker, identity.create(operands=[value], result_types=[value.type], attributes=name), [])


def record_markers(model: ModelProto) -> None:
    """Adds a log for each, in their order in the module."""
    recorder = Recorder(model)
    markers = {facts: (graph, node) for graph, node in walk(model.graph) if (facts := _facts(node.name))}
    for facts, (graph, node) in sorted(markers.items()):
        recorder.record(graph, node.output[0], facts.element_type)


class _Facts(NamedTuple):
    position: int
    slot: int
    element_type: int


def _facts(node_name: str) -> _Facts | None:
    domain, *numbers = node_name.split("/")
    return _Facts(*map(int, numbers)) if domain == _DOMAIN.data else None
