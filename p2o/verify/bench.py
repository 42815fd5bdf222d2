"""Converts modules and runs ONNX files. The engine is in a child process, since a wrong file can crash or hang it."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import onnx
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import ReturnOp
from xdsl.ir import Block

from p2o.comparison import Tolerance
from p2o.dialects import functions
from p2o.dialects.context import make_context
from p2o.dialects.core.dtypes import FLOAT32, Array
from p2o.dialects.core.types import make_type
from p2o.dialects.functions import Port
from p2o.formats.onnx.writer.model import write_onnx
from p2o.passes.pipeline import PaddleToOnnxPipeline
from p2o.passes.rewriting.patterns.notes import without_explanations
from p2o.runtime.engines import Engine, EngineError
from p2o.runtime.inputs import Feed
from p2o.runtime.onnx_editing import copy_model, load_graph, random_nodes, seed_random_nodes
from p2o.runtime.sessions import ChildSession, open_in
from p2o.support.diagnostics import collected_warnings
from p2o.support.worker import WorkerError, shared_worker, summarize
from p2o.verify.watching import record_markers, replace_markers


def echo_module() -> ModuleOp:
    """It returns its input `x`."""
    body = Block(arg_types=[make_type(FLOAT32, (1,))])
    body.add_op(ReturnOp(*body.args))
    return functions.make_module(functions.DEFAULT_ENTRY_POINT, body, [Port("x")], [Port("y")])


@dataclass(frozen=True)
class Bench:
    """How the parts of a model are converted, run and compared."""

    pipeline: PaddleToOnnxPipeline
    """It leaves the inputs and outputs as they are."""
    engine: Engine
    tolerance: Tolerance = field(default_factory=Tolerance)

    def with_options(self, **options: Any) -> Bench:
        return replace(self, pipeline=replace(self.pipeline, **options))

    def try_engine(self) -> None:
        """Raises if the engine can't run anything, which must not be blamed on a model's ops."""
        self.engine.require()
        self.run_module(echo_module(), [{"x": FLOAT32.cast([0])}])

    def open(self, file: Path) -> ChildSession:
        with self.blaming_the_model():
            return open_in(shared_worker("engine", self.engine.timeout), self.engine, file)

    @contextmanager
    def blaming_the_model(self) -> Iterator[None]:
        try:
            yield
        except WorkerError as error:
            raise EngineError(f"{self.engine.name} can't run the converted model: {summarize(error)}") from error

    def run_module(self, module: ModuleOp, feeds: Sequence[Feed]) -> list[list[Array]]:
        """For each feed, the outputs and then the logs of the module's markers. It is converted in place."""
        with tempfile.TemporaryDirectory(prefix="p2o-") as folder:
            with collected_warnings(), without_explanations():  # Both were given when the whole model was converted.
                self.pipeline.apply(make_context(), module)
            replace_markers(module)
            write_onnx(module, file := Path(folder, "part.onnx"), external_data=True)
            model = load_graph(file)
            record_markers(model)
            seed_random_nodes(model)
            onnx.save(model, file)
            session = self.open(file)
            with self.blaming_the_model():
                return session.run_each(feeds)


class ConvertedFile:
    """The file under test. Its random ops are seeded, so that they draw what they do in a part of the model."""

    def __init__(self, file: Path, bench: Bench) -> None:
        self._file, self._bench = file, bench
        self._session: ChildSession | None = None
        self.is_random = bool(random_nodes(load_graph(file)))
        if self.is_random:
            self._folder = tempfile.TemporaryDirectory(prefix="p2o-")
            self._file = copy_model(file, Path(self._folder.name))
            seed_random_nodes(model := load_graph(self._file))
            onnx.save(model, self._file)

    def run(self, feed: Feed) -> list[Array]:
        """Runs share a session, as they will in use, unless the random numbers must start afresh."""
        if self._session is None or self.is_random:
            self._session = self._bench.open(self._file)
        with self._bench.blaming_the_model():
            return self._session.run(feed, {})
