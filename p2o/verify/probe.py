"""Runs parts of one model on one set of inputs, in Paddle and after conversion."""

from __future__ import annotations

import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import ReturnOp
from xdsl.ir import Attribute, Block, Operation, SSAValue

from p2o.comparison import Tolerance
from p2o.dialects import functions
from p2o.dialects.context import make_context
from p2o.dialects.core.dtypes import BY_NUMPY, FLOAT32, Array
from p2o.dialects.core.types import make_type
from p2o.dialects.functions import Port
from p2o.formats.onnx.writer.model import write_onnx
from p2o.passes.analysis.dataflow import Dataflow, arguments_of, cut_out, free_values
from p2o.passes.pipeline import PaddleToOnnxPipeline
from p2o.runtime.engines import Engine, EngineError
from p2o.runtime.inputs import Feed
from p2o.runtime.onnx_sessions import ONNX_SESSIONS
from p2o.runtime.paddle_program import PaddleProgram, PaddleSession
from p2o.runtime.signatures import spec_of
from p2o.support.diagnostics import P2OError, collected_warnings
from p2o.support.worker import Worker, summarize

Values = dict[SSAValue, Array]


@dataclass(frozen=True)
class Bench:
    """How models are converted, run and compared."""

    pipeline: PaddleToOnnxPipeline
    """It leaves the model's inputs and outputs as they are."""
    engine: Engine
    worker: Worker
    """Where Paddle runs."""
    paddle_device: str = "cpu"
    tolerance: Tolerance = field(default_factory=Tolerance)

    @property
    def paddle(self) -> Engine:
        return Engine("paddle", device=self.paddle_device)

    def try_engine(self) -> None:
        """Raises if the engine can't run anything, which must not be blamed on a model's ops."""
        body = Block(arg_types=[make_type(FLOAT32, (1,))])
        body.add_op(ReturnOp(*body.args))
        self.run_module(functions.make_module("echo", body, [Port("x")], [Port("y")]), {"x": FLOAT32.cast([0])})

    def run_file(self, file: Path, feed: Feed) -> list[Array]:
        try:
            return ONNX_SESSIONS[self.engine.name](self.engine, file, ()).run(feed, {})
        except Exception as error:  # The engines' exceptions have no other base in common.
            raise EngineError(f"{self.engine.name} can't run the converted model: {summarize(error)}") from error

    def run_module(self, module: ModuleOp, feed: Feed) -> list[Array]:
        """Converts `module` in place. Its warnings were given when the whole model was converted."""
        with collected_warnings(), tempfile.TemporaryDirectory(prefix="p2o-") as folder:
            self.pipeline.apply(make_context(), module)
            write_onnx(module, file := Path(folder, "probe.onnx"))
            return self.run_file(file, feed)


@dataclass(frozen=True)
class Probe:
    program: PaddleProgram
    feed: Feed
    bench: Bench
    given: Mapping[SSAValue, Array] = field(default_factory=dict)
    """Choices that the converted model made, which Paddle goes on with in place of its own."""

    @cached_property
    def flow(self) -> Dataflow:
        return Dataflow(self.program.function.body.block)

    @property
    def outputs(self) -> Sequence[SSAValue]:
        return functions.returned(self.program.function)

    def in_paddle(self, values: Sequence[SSAValue]) -> tuple[Values, Values]:
        """The model's outputs, and `values` as their ops left them."""
        session = PaddleSession(self.bench.paddle, self.program, self.bench.worker, values, self.given)
        results = session.run(self.feed)
        return dict(zip(self.outputs, results)), dict(zip(values, results[len(self.outputs) :], strict=True))

    def in_onnx(self, values: Sequence[SSAValue]) -> Values:
        """`values` from a conversion of all that they depend on."""
        outputs = [(Port(f"p2o_value_{index}"), value) for index, value in enumerate(values)]
        module = cut_out(self.flow.needed(values), arguments_of(self.program.function), outputs, snapshots=set(values))
        return dict(zip(values, self.bench.run_module(module, self.feed)))

    def alone(self, ops: Sequence[Operation], results: Sequence[SSAValue], known: Values) -> Values | P2OError:
        """`results` from a conversion of `ops` only, on operands that are `known`. Or why that doesn't run."""
        try:
            return dict(zip(results, self.bench.run_module(*excerpt(ops, results, {**known, **self.given}))))
        except P2OError as error:
            return error


def excerpt(ops: Sequence[Operation], results: Sequence[SSAValue], known: Values | None) -> tuple[ModuleOp, Feed]:
    """A module of `ops` alone and, from the `known` values, its inputs."""
    ports = {value: Port(f"input_{index}") for index, value in enumerate(free_values(ops))}
    inputs = {v: (port, v.type if known is None else _true_type(v, known[v])) for v, port in ports.items()}
    outputs = [(Port(f"output_{index}"), value) for index, value in enumerate(results)]
    return cut_out(ops, inputs, outputs), {} if known is None else {p.name: known[v] for v, p in ports.items()}


def _true_type(value: SSAValue, array: Array) -> Attribute:
    """The declared type, unless that is false."""
    spec = spec_of("", value.type)
    if spec.dtype == array.dtype and spec.admits(array.shape):
        return value.type
    return make_type(BY_NUMPY[array.dtype], (None,) * array.ndim)
