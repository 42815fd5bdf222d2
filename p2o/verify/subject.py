"""The model that is being verified, and what its ops tell without being run."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from xdsl.ir import Block, Operation, OpResult, SSAValue

from p2o.dialects import functions
from p2o.dialects.core.locations import origin
from p2o.dialects.core.types import is_float, type_info
from p2o.passes.analysis.aliases import Aliases
from p2o.passes.analysis.dataflow import Dataflow, is_constant, is_plain, reads, shown_results
from p2o.runtime.op_kinds import is_quantizer, is_random, makes_a_choice
from p2o.runtime.reference import Point, Reference


class Part(NamedTuple):
    """Some ops that can run apart from their model. The last is the one of interest."""

    ops: Sequence[Operation]
    inputs: Sequence[Point]
    results: Sequence[Point]

    @classmethod
    def of(cls, ops: Sequence[Operation], results: Sequence[Point] = ()) -> Part:
        inside, inputs = set(ops), dict[SSAValue, Point]()
        for op in ops:
            for value in (value for value in reads(op) if value.owner not in inside):
                inputs.setdefault(value, Point(op, value))
        return cls(ops, list(inputs.values()), results)


def place_of(op: Operation) -> str:
    """Such as `paddle.conv2d at Backbone/Conv2D`."""
    layer = origin(op).layer
    return f"{op.name} at {layer}" if layer else op.name


class Subject:
    def __init__(self, reference: Reference, outputs: Sequence[SSAValue] | None = None) -> None:
        """`outputs` are the values that the converted file returns, if those aren't the original's."""
        self.reference, self.function = reference, functions.entry_function(reference.module)
        self.outputs = list(functions.returned(self.function) if outputs is None else outputs)
        self._flows: dict[Block, Dataflow] = {}

    def flow(self, block: Block | None = None) -> Dataflow:
        block = block or self.function.body.block
        if block not in self._flows:
            self._flows[block] = Dataflow(block)
        return self._flows[block]

    @cached_property
    def order(self) -> dict[Operation, int]:
        return {op: position for position, op in enumerate(self.function.walk())}

    @cached_property
    def ops(self) -> list[Operation]:
        """The outermost ops that the outputs depend on."""
        return self.flow().needed(self.outputs)

    def walk(self) -> Iterator[Operation]:
        return (inner for op in self.ops for inner in op.walk())

    @cached_property
    def random_ops(self) -> list[Operation]:
        return [op for op in self.walk() if is_random(op) and shown_results(op)]

    @cached_property
    def is_quantized(self) -> bool:
        return any(map(is_quantizer, self.walk()))

    @cached_property
    def has_hidden_choices(self) -> bool:
        """Whether some choice, such as an argmax, shows in no output of floats."""
        floats = (value for value in self.outputs if is_float(value.type))
        hidden = set(self.ops) - set(self.flow().needed(floats))
        return any(makes_a_choice(inner) for op in hidden for inner in op.walk())

    def doubts(self, ops: Sequence[Operation] = ()) -> list[str]:
        """Why the original is no judge of these ops, or of the whole model."""
        return list(dict.fromkeys(filter(None, map(self.reference.doubt, ops or self.walk()))))

    def shown(self, op: Operation) -> list[Point]:
        """The results that both the original and a conversion can show."""
        points = (Point(op, result) for result in shown_results(op))
        return [point for point in points if self.reference.can_show(point)]

    def isolate(self, op: Operation, *earlier: Operation) -> Part | None:
        """`op`, with the ops that make its constants, tuples and tensor arrays. None if it can't be cut out."""
        ops = {op, *earlier}
        while True:
            part = Part.of(sorted(ops, key=self.order.__getitem__), self.shown(op))
            stuck = [point.value for point in part.inputs if not self._can_feed(point)]
            if not stuck:
                runs_in_step = all(point.op.parent is op.parent for point in part.inputs)
                return part if runs_in_step and part.results else None
            if not all(isinstance(value, OpResult) for value in stuck):
                return None
            ops.update(value.op for value in stuck if isinstance(value, OpResult))
            if arrays := [value for value in stuck if (info := type_info(value.type)) and info.containers]:
                if op.parent is not self.function.body.block:
                    return None
                writers = self.flow().needed(arrays, cut=lambda _: True)
                ops.update(writer for writer in writers if self.order[writer] < self.order[op])

    def _can_feed(self, point: Point) -> bool:
        value = point.value
        is_fixed = is_constant(value) and self._aliases.storage(value) not in self._changed
        return is_plain(value) and not is_fixed and self.reference.can_show(point)

    @cached_property
    def _aliases(self) -> Aliases:
        return Aliases(self.function.body.block)

    @cached_property
    def _changed(self) -> set[SSAValue]:
        return {self._aliases.storage(write.target) for write in self._aliases.writes if not is_constant(write.result)}
