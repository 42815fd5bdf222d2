"""Opens an ONNX file on an engine, in this process or in a child."""

from __future__ import annotations

import logging
import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from p2o.dialects.core.dtypes import Array
from p2o.runtime.engines import Engine, Session, logger
from p2o.runtime.tensors import Device
from p2o.support.worker import Worker

ONLY_AS_SAVED = "it runs only models that Paddle saved, with their own inputs and outputs"


def open_session(engine: Engine, file: Path, reserved: Sequence[str] = ()) -> Session:
    if engine.isolated or engine.may_crash:
        return open_in(own_worker(engine), engine, file, reserved)
    return _session_class(engine)(engine, file, reserved)


def open_in(worker: Worker, engine: Engine, file: Path, reserved: Sequence[str] = ()) -> ChildSession:
    return ChildSession(worker, _session_class(engine), engine, file, tuple(reserved))


def _session_class(engine: Engine) -> Callable[[Engine, Path, Sequence[str]], Session]:
    engine.require()
    if engine.session_class is None:
        raise ValueError(ONLY_AS_SAVED)
    return engine.session_class


def own_worker(engine: Engine) -> Worker:
    return Worker(engine.timeout, shows_log=logger.isEnabledFor(logging.INFO))


class _Recipe(NamedTuple):
    key: uuid.UUID
    make: Callable[..., Session]
    arguments: tuple[Any, ...]
    log_level: int


class ChildSession:
    """The session that `make(*arguments)` gives, in a worker, so that it can crash, hang or be interrupted.

    A worker holds one session at a time. It makes this one again if it has held another since, or has died.
    """

    def __init__(self, worker: Worker, make: Callable[..., Session], *arguments: Any) -> None:
        self._worker, self._recipe = worker, _Recipe(uuid.uuid4(), make, arguments, logger.getEffectiveLevel())
        self.devices: Sequence[Device] = worker.call(_devices, self._recipe)

    def run(self, feed: Mapping[str, Array], bound: Mapping[str, Array] = {}) -> list[Array]:
        return self.timed_run(feed)[0]

    def timed_run(self, feed: Mapping[str, Array]) -> tuple[list[Array], float]:
        """The results, and the seconds that they took without the trip to the child."""
        return self._worker.call(_run, self._recipe, dict(feed))

    def run_each(self, feeds: Sequence[Mapping[str, Array]]) -> list[list[Array]]:
        """In one trip to the child."""
        return self._worker.call(_run_each, self._recipe, feeds)


_held: dict[uuid.UUID, Session] = {}


def _session(recipe: _Recipe) -> Session:
    if recipe.key not in _held:
        _held.clear()
        logger.setLevel(recipe.log_level)
        _held[recipe.key] = recipe.make(*recipe.arguments)
    return _held[recipe.key]


def _devices(recipe: _Recipe) -> list[Device]:
    return list(_session(recipe).devices)


def _run_each(recipe: _Recipe, feeds: Sequence[Mapping[str, Array]]) -> list[list[Array]]:
    return [_session(recipe).run(feed, {}) for feed in feeds]


def _run(recipe: _Recipe, feed: Mapping[str, Array]) -> tuple[list[Array], float]:
    session, start = _session(recipe), time.perf_counter()
    return session.run(feed, {}), time.perf_counter() - start
