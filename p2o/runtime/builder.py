"""Loads models, prepares each once, and creates runtimes for them."""

from __future__ import annotations

import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

from numpy.typing import ArrayLike

from p2o.dialects.core.dtypes import Array
from p2o.passes.pipeline import PaddleToOnnxPipeline
from p2o.passes.plugin_loader import load_plugins
from p2o.passes.targets import find_target
from p2o.runtime.engines import Engine, EngineError, Session, available_engines, logger
from p2o.runtime.inputs import DEFAULT_SEED, Feed, conform, describe_feed, seeded_feeds, with_shapes
from p2o.runtime.models import Model, load_models
from p2o.runtime.onnx_sessions import OnnxRuntimeSession
from p2o.runtime.sessions import ChildSession
from p2o.runtime.tensors import Device, DeviceArray, Spec, Tensor, TensorError, Tensors
from p2o.support.diagnostics import Diagnostic, P2OError, StrPath, UsageError
from p2o.support.output_files import refuse_to_overwrite
from p2o.support.suggestions import nearest
from p2o.support.worker import WorkerError, summarize


class Runtime:
    """One entry point with buffers of its own. Give each thread its own runtime."""

    def __init__(self, name: str, model: Model, engine: Engine, session: Session, reserved: Sequence[Spec]) -> None:
        self.name, self.engine = name, engine
        self.latency: float | None = None
        """The seconds that the engine took for the last run."""
        upload = session.upload if isinstance(session, OnnxRuntimeSession) else None
        self.inputs = Tensors("input", [Tensor(spec, is_input=True, upload=upload) for spec in model.inputs])
        self._results = [Tensor(spec, upload=upload) for spec in (*model.outputs, *reserved)]
        self.outputs = Tensors("output", self._results[: len(model.outputs)])
        self._model, self._session = model, session

    @property
    def devices(self) -> list[Device]:
        """Where the engine computes, in its order of preference."""
        return list(self._session.devices)

    def tensor(self, name: str) -> Tensor:
        """An input, an output, or an intermediate value that was reserved on the builder."""
        tensors = Tensors("tensor", [*self.inputs, *self._results])
        if name not in tensors.names and name in self._model.intermediates:
            raise TensorError(f"'{name}' is not kept; call reserve({name!r}) on the builder first")
        return tensors[name]

    def run(self, feed: Mapping[str, ArrayLike] | None = None) -> dict[str, Array]:
        """Copies `feed` into the inputs, runs the model, and returns by name the outputs that are in host memory."""
        for name, values in (feed or {}).items():
            self.inputs[name].copy_from(values)
        inputs = {tensor.name: tensor.data for tensor in self.inputs}
        try:
            results, self.latency = self._timed_run(inputs)
        except Exception as error:  # The engines' exceptions have no other base in common.
            message = f"{self.engine.name} can't run the model on {describe_feed(inputs)}: {summarize(error)}"
            raise EngineError(message, file=self._model.path) from error
        for tensor, result in zip(self._results, results, strict=True):
            tensor._receive(result)
        return {tensor.name: tensor.buffer for tensor in self.outputs if not tensor.stays_on_device}

    def _timed_run(self, inputs: Mapping[str, Array | DeviceArray]) -> tuple[Sequence[Array | DeviceArray], float]:
        on_host = {name: data for name, data in inputs.items() if not isinstance(data, DeviceArray)}
        if isinstance(self._session, ChildSession):
            return self._session.timed_run(on_host)
        bound = {tensor.name: tensor.buffer for tensor in self._results if tensor.is_bound}
        kept = [tensor.name for tensor in self._results if tensor.stays_on_device]
        start = time.perf_counter()
        if isinstance(self._session, OnnxRuntimeSession) and (kept or len(on_host) < len(inputs)):
            return self._session.run_with_binding(inputs, bound, kept), time.perf_counter() - start
        return self._session.run(on_host, bound), time.perf_counter() - start


def default_engine(target: str | None = None) -> str:
    """The target's engine, or else the first that is installed."""
    return (find_target(target).engine if target else None) or available_engines()[0]


class RuntimeBuilder:
    """`engines` are in order of preference: each entry point gets the first one that can load it.

    `options` are those of `p2o.convert`, for the models that must be converted first. Threads may share a builder.
    """

    def __init__(
        self, model: StrPath | None = None, engines: Engine | str | Sequence[Engine | str] = (), **options: Any
    ) -> None:
        load_plugins()
        self._pipeline = PaddleToOnnxPipeline.parse(**options)
        self._pipeline.passes()  # It checks the options.
        chosen = [engines] if isinstance(engines, Engine | str) else engines or [default_engine(self._pipeline.target)]
        self.engines = [Engine(engine) if isinstance(engine, str) else engine for engine in chosen]
        self._lock = threading.RLock()
        self._models: dict[str, Model] = {}
        self._reserved: dict[str, dict[str, Spec]] = {}
        self._prepared: dict[str, tuple[Engine, Session]] = {}
        if model is not None:
            self.load(model)

    def load(self, model: StrPath, *, params: StrPath | None = None, entry_point: str | None = None) -> Self:
        """Adds a model's entry points. `entry_point` picks one of an .mlir file's, and names that of any other."""
        models = load_models(model, params, entry_point, self._pipeline)
        with self._lock:
            if taken := sorted(models.keys() & self._models.keys()):
                message = f"the entry point '{taken[0]}' is loaded already; give another with entry_point="
                raise P2OError(message, file=model)
            self._reserved |= {name: {} for name in models}
            self._models |= models
        return self

    def configure(self, engine: str, **options: Any) -> Self:
        """Sets options of one of the engines, as `Engine.configure` does, for the runtimes created from now on."""
        with self._lock:
            if engine not in (names := [own.name for own in self.engines]):
                raise EngineError(f"the builder has no engine '{engine}'; it has: {', '.join(names)}")
            self.engines = [own.configure(**options) if own.name == engine else own for own in self.engines]
            self._prepared.clear()
        return self

    @property
    def entry_points(self) -> list[str]:
        return list(self._models)

    @property
    def files(self) -> list[StrPath]:
        """What the models are read from."""
        return [file for model in self._models.values() for file in model.files]

    def tensor_names(self, entry_point: str | None = None) -> list[str]:
        """The intermediate values that can be reserved, in the order in which they are computed."""
        return list(self._models[self._pick(entry_point)].intermediates)

    def reserve(self, *names: str, entry_point: str | None = None) -> Self:
        """Keeps intermediate values for `Runtime.tensor`, in the runtimes that are created from now on."""
        model = self._models[entry_point := self._pick(entry_point)]
        ports = {spec.name for spec in (*model.inputs, *model.outputs)}
        for name in (name for name in names if name not in ports):
            if name not in model.intermediates:
                raise TensorError(f"there is no tensor '{name}'{_suggestion(name, model)}", file=model.path)
            with self._lock:
                self._reserved[entry_point][name] = model.intermediates[name]
                self._prepared.pop(entry_point, None)
        return self

    def preprocess(self) -> Self:
        """Converts and compiles every entry point now. Otherwise the first runtime for each does."""
        for name in self._models:
            self._prepare(name)
        return self

    def create_runtime(self, entry_point: str | None = None) -> Runtime:
        name = self._pick(entry_point)
        with self._lock:
            return Runtime(name, self._models[name], *self._prepare(name), list(self._reserved[name].values()))

    def sample_inputs(
        self,
        entry_point: str | None = None,
        *,
        seed: int = DEFAULT_SEED,
        given: Mapping[str, ArrayLike] = {},
        shapes: Mapping[str, Sequence[int]] = {},
    ) -> Iterator[Feed]:
        """Seeded inputs at one set of sizes after another, the likeliest first. They agree with those `given`."""
        model = self._models[self._pick(entry_point)]
        specs = with_shapes(model.inputs, shapes)
        for feeds in seeded_feeds(specs, seed, conform(specs, given), model.index_limits):
            yield from feeds

    def serialize(self, output: StrPath, entry_point: str | None = None) -> None:
        """Writes an entry point as an ONNX file, which loads without being converted again."""
        model = self._models[self._pick(entry_point)]
        refuse_to_overwrite(output, self.files)
        with self._lock:
            model.save(output)

    def _pick(self, entry_point: str | None) -> str:
        names = self.entry_points
        if not names:
            raise UsageError("no model is loaded; call load() first")
        if entry_point is None and len(names) > 1:
            raise P2OError(f"there are several entry points: {', '.join(names)}; pick one by name")
        if entry_point not in (None, *names):
            raise P2OError(f"there is no entry point '{entry_point}'; there is: {', '.join(names)}")
        return entry_point or names[0]

    def _prepare(self, name: str) -> tuple[Engine, Session]:
        with self._lock:
            if name not in self._prepared:
                self._prepared[name] = self._first_to_load(name)
            return self._prepared[name]

    def _first_to_load(self, name: str) -> tuple[Engine, Session]:
        model, problems = self._models[name], list[str | Diagnostic]()
        for engine in self.engines:
            start = time.perf_counter()
            try:
                engine.require()
                session = model.session(engine, list(self._reserved[name]))
            except Exception as error:
                message = f"{engine.name} can't load the model: {summarize(error)}"
                if isinstance(error, P2OError) and not isinstance(
                    error, WorkerError
                ):  # It is missing, or the conversion failed.
                    problems += error.diagnostics
                else:
                    problems.append(message)
                logger.info("%s", message)
            else:
                logger.info("%s prepared '%s' in %.2f s", engine.name, name, time.perf_counter() - start)
                return engine, session
        raise EngineError(*dict.fromkeys(problems), file=model.path)


def _suggestion(name: str, model: Model) -> str:
    close = nearest(name, model.intermediates, count=3)
    return f"; did you mean: {', '.join(close)}" if close else "; list them with tensor_names() or --list-tensors"
