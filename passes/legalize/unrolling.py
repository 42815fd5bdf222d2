"""Writes out loops whose number of trips is known, for targets that have no Loop."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Callable, MutableMapping, Sequence
from typing import Any

from xdsl.ir import Block, Operation, SSAValue

from p2o.dialects import functions
from p2o.dialects.core.dtypes import BOOL, INT64
from p2o.dialects.core.locations import NODE_NAME
from p2o.dialects.onnx import StandardOp
from p2o.passes.builder import Builder, Dim, Node, Value
from p2o.passes.builder.control_flow import Trip
from p2o.support.diagnostics import Refusal

MOST_TRIPS = 256
_MOST_OPS = 50_000


def repeat(onnx: Builder, body: Callable[..., Trip], carried: Sequence[Value], trips: Dim) -> list[Value]:
    """Like `Builder.loop`, but written out if the target has no Loop."""
    if onnx.target.has("Loop") or not isinstance(trips, int):
        return onnx.loop(body, carried, trips=trips)
    return _written_out(onnx, body, carried, trips)


def unroll(onnx: Builder, node: Node) -> list[Value]:
    return _Replay(onnx).loop(node.op, node.inputs, onnx.values)


def _written_out(onnx: Builder, body: Callable[..., Trip], carried: Sequence[Value], trips: int | None) -> list[Value]:
    scanned: list[Sequence[Value]] = []
    while trips is None or len(scanned) < trips:
        if len(scanned) == MOST_TRIPS:
            raise Refusal(f"makes more than {MOST_TRIPS} trips")
        carried, condition, items = body(onnx.constant(len(scanned)), *carried)
        scanned.append(items)
        if condition is not None and not _known(condition):
            break
    if not scanned:
        raise Refusal("makes no trips, so the shapes of its results are unknown")
    return [*carried, *(onnx.stack(items, 0) for items in zip(*scanned))]


def _known(value: Value) -> int:
    if value.item is None:
        raise Refusal("makes a number of trips that depends on the inputs")
    return int(value.item)


class _Replay:
    """Builds a block's ops again, so that what has become constant folds."""

    def __init__(self, onnx: Builder) -> None:
        self.onnx = onnx
        self.count = 0

    def loop(
        self, op: Operation, inputs: Sequence[Value | None], values: MutableMapping[SSAValue, Value]
    ) -> list[Value]:
        padded = [*inputs, *[None] * (2 - len(inputs))]
        trips, condition, *carried = padded
        start = [value for value in carried if value is not None]
        limit = None if trips is None else _known(trips)
        if (condition is not None and not _known(condition)) or (limit is not None and limit < 1):
            limit = 0
        if limit == 0 and len(op.results) == len(start):
            return start

        def body(index: Value, *state: Value) -> Trip:
            arguments = [self.onnx.cast(index, INT64), self.onnx.constant(True, BOOL), *state]
            going, *yielded = self.block(op.regions[0].block, arguments, values)
            return Trip(yielded[: len(state)], None if condition is None else going, yielded[len(state) :])

        return _written_out(self.onnx, body, start, limit)

    def block(self, block: Block, arguments: Sequence[Value], outer: MutableMapping[SSAValue, Value]) -> list[Value]:
        own: dict[SSAValue, Value] = dict(zip(block.args, arguments))
        values, last = ChainMap(own, outer), functions.terminator(block)
        for op in block.ops:
            if op is not last and not (op.results and op.results[0] in outer and outer[op.results[0]].tensor):
                values.update(zip(op.results, self._op(op, values)))
        return [values[operand] for operand in last.operands]

    def _op(self, op: Operation, values: MutableMapping[SSAValue, Value]) -> Sequence[Value]:
        onnx, inputs = self.onnx, [values.get(operand) for operand in op.operands]
        self.count += 1
        if not isinstance(op, StandardOp) or op.name == "onnx.Scan" or self.count > _MOST_OPS:
            raise Refusal("has a body that can't be repeated")
        if op.name == "onnx.Loop":
            return self.loop(op, inputs, values)
        if op.name == "onnx.If":
            then, otherwise = (region.block for region in op.regions)
            condition = values[op.operands[0]]
            return onnx.if_(condition, lambda: self.block(then, (), values), lambda: self.block(otherwise, (), values))
        onnx.location, onnx.node_name = op.location, op.attributes.get(NODE_NAME)
        attrs: dict[str, Any] = op.properties
        try:
            return onnx.emit(op.short_name, *inputs, outputs=len(op.results), **attrs)
        except TypeError:  # Its results' types can't be inferred.
            raise Refusal("has a body that can't be repeated") from None
