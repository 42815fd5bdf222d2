"""Picks the reference for a model's format, and makes an engine of Paddle's."""

from __future__ import annotations

import threading
from collections.abc import Mapping, Sequence
from pathlib import Path

from xdsl.ir import OpResult

from p2o.dialects import functions
from p2o.dialects.core.dtypes import Array
from p2o.formats.files.discovery import SavedModel, find_model
from p2o.formats.model import ModelReader
from p2o.passes.analysis.dataflow import value_names
from p2o.runtime.engines import Engine, Session
from p2o.runtime.pir_reference import PirReference
from p2o.runtime.reference import Point, Reference
from p2o.runtime.sessions import own_worker
from p2o.runtime.tensors import Device
from p2o.support.diagnostics import StrPath, collected_warnings
from p2o.support.worker import DEFAULT_TIMEOUT, Worker, shared_worker


def is_onnx_file(model: StrPath | SavedModel) -> bool:
    return model.is_onnx if isinstance(model, SavedModel) else Path(model).suffix.lower() == ".onnx"


def reference_worker(timeout: float = DEFAULT_TIMEOUT) -> Worker:
    return shared_worker("reference", timeout)


def load_reference(
    model: StrPath | SavedModel, params: StrPath | None = None, *, device: str = "cpu", timeout: float = DEFAULT_TIMEOUT
) -> Reference:
    """It runs in `reference_worker`, which starts only when it is needed."""
    saved = model if isinstance(model, SavedModel) else find_model(model, params, or_onnx=True)
    reference: Reference
    if saved.is_onnx:
        from p2o.runtime.onnx_reference import OnnxReference

        reference = OnnxReference(saved.program.path, reference_worker(timeout))
    else:
        reference = _paddle_reference(saved, reference_worker(timeout), Engine("paddle", device=device))
    if saved.config:
        from p2o.formats.inference_yml import add_config

        with collected_warnings():  # The conversion gives them.
            add_config(reference.module, saved.config)
    return reference


def _paddle_reference(saved: SavedModel, worker: Worker, engine: Engine) -> Reference:
    if (reader := ModelReader(saved)).legacy:
        from p2o.runtime.legacy_reference import LegacyReference

        return LegacyReference(reader, worker, engine)
    return PirReference(reader, worker, engine)


def paddle_session(saved: SavedModel, engine: Engine, reserved: Sequence[str]) -> Session:
    if engine.options:
        raise ValueError("it has no options of its own")
    reference = _paddle_reference(saved, own_worker(engine), engine)
    if engine.optimization in (None, "none"):
        return _SessionAsSaved(reference, engine, reserved)
    if reserved or not isinstance(reference, PirReference):
        raise ValueError("it optimises only the .json programs of Paddle 3, and then shows no intermediate values")
    return reference.predictor()


class _SessionAsSaved:
    def __init__(self, reference: Reference, engine: Engine, reserved: Sequence[str]) -> None:
        values = value_names(functions.entry_function(reference.module))
        self._points = [Point.of(value) for name in reserved if isinstance(value := values[name], OpResult)]
        for name, point in zip(reserved, self._points):
            if not reference.can_show(point):
                raise ValueError(f"'{name}' is a step inside one of the file's ops, which Paddle can't show")
        self._reference, self._has_run, self._lock = reference, False, threading.Lock()
        self.devices: Sequence[Device] = [engine.context]

    def run(self, feed: Mapping[str, Array], bound: Mapping[str, Array]) -> list[Array]:
        with self._lock:
            outputs, seen = self._reference.run(feed, self._points, resume=self._has_run)
            self._has_run = True
        return [*outputs, *(seen[point][0] for point in self._points)]
