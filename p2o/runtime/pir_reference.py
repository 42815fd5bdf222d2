"""A model that Paddle 3 saved, as Paddle's own executor runs it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path

from xdsl.ir import Operation, SSAValue

from p2o.dialects import functions
from p2o.dialects.core.dtypes import Array
from p2o.formats.files.parts import scratch_folder
from p2o.formats.model import ModelReader
from p2o.formats.pdiparams import write_weights
from p2o.formats.pir.encoding import Json
from p2o.formats.pir.reader import Importer
from p2o.formats.releases import release_attributes
from p2o.runtime.engines import Engine
from p2o.runtime.pir_editing import PirEditor, ops_of, read_histories, results_of, walk
from p2o.runtime.pir_execution import PredictorSession, Weights, execute
from p2o.runtime.reference import History, Point, Run
from p2o.runtime.sessions import ChildSession
from p2o.support.diagnostics import reporting_on
from p2o.support.worker import Worker


class PirReference:
    name = "Paddle"

    def __init__(self, reader: ModelReader, worker: Worker, engine: Engine) -> None:
        self.path = reader.saved.program.name
        self.files: Sequence[Path] = reader.saved.sources
        self._reader, self._document, self._worker, self._engine = reader, reader.document, worker, engine
        importer = Importer(reader.find_weights)
        with reporting_on(self.path):
            self.module = importer.run(self._document, functions.DEFAULT_ENTRY_POINT)
        self._values = importer.values
        self._numbers = {value: number for number, value in reversed(importer.values.items())}

    def can_show(self, point: Point) -> bool:
        return point.op in self._sources and point.value in self._numbers

    def run(
        self,
        feed: Mapping[str, Array],
        watched: Sequence[Point] = (),
        given: Mapping[SSAValue, History] = {},
        *,
        resume: bool = False,
    ) -> Run:
        program, feed = self._edited(feed, watched, given) if watched or given else (self._unedited, feed)
        (results,) = self._worker.call(execute, self._engine, self._weights, program, feed, resume)
        count = len(functions.returned(functions.entry_function(self.module)))
        return Run(results[:count], dict(zip(watched, read_histories(results[count:]), strict=True)))

    def run_alone(
        self, ops: Sequence[Operation], operands: Mapping[SSAValue, Array], results: Sequence[SSAValue], times: int = 1
    ) -> list[History] | None:
        ops = [op for op in ops if op.name != "paddle.none"]  # In the file, that is the value 0.
        if not (self._sources.keys() >= set(ops) and self._numbers.keys() >= {*operands, *results}):
            return None
        editor, numbers = PirEditor(self._document), self._numbers
        fed = {numbers[value]: array for value, array in operands.items()}
        program = editor.part([self._sources[op] for op in ops], fed, [numbers[value] for value in results])
        runs = self._worker.call(execute, self._engine, self._weights, program, editor.feed, False, times)
        return [list(history) for history in zip(*runs)]

    def doubt(self, op: Operation) -> str | None:
        if not release_attributes(op.name.removeprefix("paddle."), self._document["base_code"]["version"]):
            return None
        return (
            f"the release that saved this file computes {op.name} otherwise than Paddle 3.3, and p2o follows the file"
        )

    def predictor(self) -> ChildSession:
        return ChildSession(self._worker, PredictorSession, self._engine, self._unedited, self._weights)

    def _edited(
        self, feed: Mapping[str, Array], watched: Sequence[Point], given: Mapping[SSAValue, History]
    ) -> tuple[bytes, Mapping[str, Array]]:
        editor = PirEditor(self._document)
        for op, value in watched:
            editor.watch(self._sources[op], self._numbers[value])
        for value, history in given.items():
            assert isinstance(value.owner, Operation)
            editor.substitute(self._sources[value.owner], self._numbers[value], history)
        return editor.whole(), {**feed, **editor.feed}

    @cached_property
    def _unedited(self) -> bytes:
        return PirEditor(self._document).whole()

    @cached_property
    def _sources(self) -> dict[Operation, Json]:
        """The op in the file that each op was imported from."""
        sources: dict[Operation, Json] = {}
        ops = list(walk(self._document["program"]))
        for op in ops:
            values = (self._values.get(result["%"]) for result in results_of(op))
            if (value := next(filter(None, values), None)) and isinstance(value.owner, Operation):
                sources.setdefault(value.owner, op)
        # Loops, branches and their yields may have no results to be known by.
        holders = (op for op in functions.entry_function(self.module).body.walk() if op.regions)
        for holder, source in zip(holders, (op for op in ops if op.get("regions"))):
            sources[holder] = source
            for region, body in zip(holder.regions, map(ops_of, source["regions"])):
                if body and body[-1]["#"] == "2.yield":
                    sources[functions.terminator(region.block)] = body[-1]
        return {op: source for op, source in sources.items() if op.name != "paddle.none"}

    @cached_property
    def _weights(self) -> Weights:
        weights, params = self._reader.weights, self._reader.saved.params
        declared = (op["A"][3] for op in walk(self._document["program"]) if op["#"] == "p")
        names, unsaved = tuple(sorted(weights)), tuple(name for name in declared if name not in weights)
        if not weights:
            return Weights("", names, unsaved)
        if params and params.is_whole_file:
            return Weights(str(params.path.absolute()), names, unsaved)
        write_weights(weights, path := Path(scratch_folder(), "inference.pdiparams"))
        return Weights(str(path), names, unsaved)
