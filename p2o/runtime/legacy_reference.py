"""A .pdmodel model, as Paddle's legacy executor runs the original file."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from xdsl.ir import Operation, OpResult, SSAValue

from p2o.dialects import functions
from p2o.dialects.core.dtypes import Array
from p2o.dialects.core.types import is_none
from p2o.formats.model import ModelReader
from p2o.formats.pdmodel.emitter import is_array
from p2o.formats.pdmodel.program import Reference as Computed
from p2o.formats.pdmodel.reader import Importer
from p2o.formats.pdmodel.source import Source
from p2o.runtime.engines import Engine
from p2o.runtime.legacy_execution import Excerpt, NewOp, Plan, Record, describe_installation, execute
from p2o.runtime.reference import History, Point, Run
from p2o.support.diagnostics import reporting_on
from p2o.support.worker import Worker


class _Place(NamedTuple):
    """A variable, just before the op at a position of a block."""

    block: int
    position: int
    name: str


class LegacyReference:
    name = "Paddle"

    def __init__(self, reader: ModelReader, worker: Worker, engine: Engine) -> None:
        assert reader.legacy
        self.path, self.files = reader.saved.program.name, reader.saved.sources
        self._reader, self._worker, self._device = reader, worker, engine.device or "cpu"
        with reporting_on(self.path):
            self._importer = Importer(reader.legacy)
            self.module = self._importer.run(reader.find_weights, functions.DEFAULT_ENTRY_POINT)
        self._program = reader.legacy
        self._sources = {op: source for source in self._importer.sources for op in source.made}

    def can_show(self, point: Point) -> bool:
        return self._place(point) is not None

    def run(
        self,
        feed: Mapping[str, Array],
        watched: Sequence[Point] = (),
        given: Mapping[SSAValue, History] = {},
        *,
        resume: bool = False,
    ) -> Run:
        inputs = [self._program.blocks[0].variables[op.written[0]] for op in self._importer.ports("feed")]
        plan = Plan(tensors={v.name: feed[v.name] for v in inputs}, lod_levels={v.name: v.lod_level for v in inputs})
        outputs = [_Place(0, op.index, op.read[0]) for op in self._importer.ports("fetch", "fetch_v2")]
        # Results come first, so that an operand of the next op is seen after any substitution.
        copies = {point: _watch(plan, self._known_place(point)) for point in watched if point.is_result}
        for value, history in given.items():
            assert isinstance(value, OpResult)
            _substitute(plan, self._known_place(Point.of(value)), history, bool(self._importer.boundaries.readers))
        copies |= {point: _watch(plan, self._known_place(point)) for point in watched if not point.is_result}
        plan.shown = [*(_watch(plan, place) for place in outputs), *copies.values()]
        (histories,) = self._execute(plan, () if resume else sorted(self._importer.weights.changed))
        return Run([history[0] for history in histories[: len(outputs)]], dict(zip(copies, histories[len(outputs) :])))

    def run_alone(
        self, ops: Sequence[Operation], operands: Mapping[SSAValue, Array], results: Sequence[SSAValue], times: int = 1
    ) -> list[History] | None:
        names = {value: f"p2o_operand_{index}" for index, value in enumerate(operands)}
        plan = Plan(tensors={names[value]: array for value, array in operands.items()})
        names |= {value: name for name, value in self._importer.parameters.items() if value not in names}
        for source in dict.fromkeys(self._sources[op] for op in ops if op in self._sources):
            op = source.op
            needs_more = op.sub_blocks or source.reads_lod or any(type(a) is Computed for a in op.attrs.values())
            if needs_more or any(source.read.get(name) not in names for name in op.read):
                return None
            inputs = {name: names[source.read[name]] for name in op.read}
            outputs = {name: f"p2o_result_{op.block}_{op.index}_{index}" for index, name in enumerate(op.written)}
            plan.tensors |= dict.fromkeys(outputs.values())
            names |= {value: outputs[name] for name, value in source.assigned.items() if name in outputs}
            plan.excerpts.append(Excerpt(op.block, op.index, inputs, outputs))
        if not plan.excerpts or not names.keys() >= set(results) or any(map(is_array, names)):
            return None
        plan.shown = [names[value] for value in results]
        runs = self._execute(plan, sorted(self._importer.weights.changed), times)
        return [[array for (array,) in history] for history in zip(*runs)]

    def doubt(self, op: Operation) -> str | None:
        if (source := self._sources.get(op)) is None:
            return None
        version, known = self._installation
        if source.type not in known:
            return f"Paddle {version} doesn't have the op {source.type}; verify with the release that saved the file"
        if not source.changed_since or tuple(map(int, version.split(".")[:2])) <= self._program.release:
            return None
        return (
            f"the release that saved this file computes {source.type} otherwise than Paddle {version} "
            f"({source.changed_since}), and p2o follows the file"
        )

    @cached_property
    def _installation(self) -> tuple[str, frozenset[str]]:
        return self._worker.call(describe_installation)

    def _execute(self, plan: Plan, reset: Sequence[str], times: int = 1) -> list[list[History]]:
        return self._worker.call(execute, self._data, self._device, self._weights, reset, plan, times)

    @cached_property
    def _data(self) -> bytes:
        return self._reader.saved.program.read()

    @cached_property
    def _weights(self) -> tuple[Record, ...]:
        return tuple(
            Record(name, path, weight.offset, weight.dtype.name, weight.shape, os.stat(path).st_mtime_ns)
            for name, weight in self._reader.weights.items()
            for path in [os.path.abspath(weight.file.path)]
        )

    def _known_place(self, point: Point) -> _Place:
        place = self._place(point)
        assert place is not None
        return place

    def _place(self, point: Point) -> _Place | None:
        """None for a value that only the translation has."""
        op, value = point
        if is_array(value):
            return None
        if point.is_result:
            return self._results.get(value)
        if op.name == "paddle.yield":
            return self._next_condition(op) if value is op.operands[0] else None
        source = self._sources.get(op)
        name = source and next((name for name, read in source.read.items() if read is value), None)
        return _Place(source.op.block, source.op.index, name) if source and name else None

    def _next_condition(self, end: Operation) -> _Place | None:
        loop = end.parent_op()
        if loop is None or loop.name != "paddle.while":
            return None
        op = self._sources[loop].op
        (block,) = op.sub_blocks
        return _Place(block, len(self._program.blocks[block].ops), op.inputs["Condition"][0])

    @cached_property
    def _results(self) -> dict[SSAValue, _Place]:
        """Where each value is first in a variable."""
        places: dict[SSAValue, _Place] = {}
        for source in self._importer.sources:
            for name, value in source.assigned.items():
                if value.owner in self._sources and not _may_be_unset(value):
                    places.setdefault(value, _Place(source.op.block, self._end_of(source), name))
        return places

    def _end_of(self, source: Source) -> int:
        """The position after an op, and after the else that was imported with it."""
        ops, end = self._program.blocks[source.op.block].ops, source.op.index + 1
        has_else = source.op.sub_blocks and end < len(ops) and ops[end] in self._importer.branches.merged
        return end + 2 if has_else else end


def _may_be_unset(value: SSAValue) -> bool:
    """Whether it is the result of a loop or branch that gives its variable no value on some path."""
    assert isinstance(value, OpResult)
    if value.op.name == "paddle.while":
        return is_none(value.op.operands[1 + value.index].type)
    ends = (functions.terminator(region.block) for region in value.op.regions if value.op.name == "paddle.if")
    return any(is_none(end.operands[value.index].type) for end in ends)


def _new_tensor(plan: Plan, value: Array | None = None) -> str:
    plan.tensors[name := f"p2o_tensor_{len(plan.tensors)}"] = value
    return name


def _new_array(plan: Plan, items: Sequence[Array] = ()) -> str:
    plan.arrays[name := f"p2o_array_{len(plan.arrays)}"] = items
    return name


def _watch(plan: Plan, place: _Place) -> str:
    """The name of a copy of the variable or, in a block that may run any number of times, of an array of copies."""
    ops = plan.insertions.setdefault(place[:2], [])
    if place.block == 0:
        ops.append(NewOp("assign", {"X": place.name}, copy := _new_tensor(plan)))
        return copy
    history, count = _new_array(plan), _new_tensor(plan)
    ops += [
        NewOp("lod_array_length", {"X": history}, count),
        NewOp("write_to_array", {"X": place.name, "I": count}, history),
    ]
    return history


def _substitute(plan: Plan, place: _Place, history: History, has_sequences: bool) -> None:
    """The k-th pass writes the variable to an array at max(k, len(history)), and reads it back from k."""
    ops = plan.insertions.setdefault(place[:2], [])
    if place.block == 0:
        for array in history[:1]:
            ops.append(NewOp("assign", {"X": (given := _new_tensor(plan, array))}, place.name))
            plan.lod_levels[given] = 1 if has_sequences and array.ndim else 0
        return
    items, count = _new_array(plan, history), _new_tensor(plan, np.array([len(history)], np.int64))
    passes, index = _new_tensor(plan, np.zeros(1, np.int64)), _new_tensor(plan)
    ops += [
        NewOp("elementwise_max", {"X": passes, "Y": count}, index),
        NewOp("write_to_array", {"X": place.name, "I": index}, items),
        NewOp("read_from_array", {"X": items, "I": passes}, place.name),
        NewOp("increment", {"X": passes}, passes),
    ]
