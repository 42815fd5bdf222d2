"""Engines: which library runs a model, and with which options."""

from __future__ import annotations

import logging
import pkgutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, fields, replace
from importlib import metadata
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol, get_args

from p2o.dialects.core.dtypes import Array
from p2o.runtime.tensors import Device
from p2o.support.diagnostics import P2OError, UsageError
from p2o.support.extras import how_to_install, is_installed
from p2o.support.worker import DEFAULT_TIMEOUT

Optimization = Literal["none", "basic", "all"]

logger = logging.getLogger("p2o.runtime")


class _Library(NamedTuple):
    package: str
    distribution: str
    session: str | None
    """Where the class that runs ONNX files is."""
    may_crash: bool = False
    needs_fixed_shapes: bool = False


_FOREIGN = "p2o.runtime.foreign.sessions:ForeignSession"
_LIBRARIES = {  # In the default order of preference.
    "onnxruntime": _Library("onnxruntime", "onnxruntime", "p2o.runtime.onnx_sessions:OnnxRuntimeSession"),
    "openvino": _Library("openvino", "openvino", "p2o.runtime.onnx_sessions:OpenVinoSession"),
    "reference": _Library("onnx", "onnx", "p2o.runtime.onnx_sessions:ReferenceSession"),
    "paddle": _Library("paddle", "paddlepaddle", None, may_crash=True),
    "opencv": _Library("cv2", "opencv-python-headless", _FOREIGN, may_crash=True),
    "mnn": _Library("MNN", "mnn", _FOREIGN, may_crash=True),
    "ncnn": _Library("ncnn", "ncnn", _FOREIGN, may_crash=True, needs_fixed_shapes=True),
    "tract": _Library("tract", "tract", _FOREIGN, may_crash=True, needs_fixed_shapes=True),
}


class EngineError(P2OError):
    """An engine is missing, or can't load or run a model."""


def available_engines() -> list[str]:
    return [name for name, library in _LIBRARIES.items() if is_installed(library.package)]


def _choices() -> str:
    return f"the engines here are: {', '.join(available_engines())}"


@dataclass(frozen=True)
class Engine:
    name: str
    _: KW_ONLY
    threads: int | None = None
    """None leaves the choice to the engine."""
    device: str = "cpu"
    """Such as `cpu` or `cuda:1`. ONNX Runtime also takes a provider's full name."""
    optimization: Optimization | None = None
    """How far the engine rewrites the graph. By default all the way, except that Paddle runs the program as saved."""
    timeout: float = DEFAULT_TIMEOUT
    """Seconds for each call into a child process."""
    isolated: bool = False
    """Run in a child process, under `timeout` and a memory cap. An engine that may crash always does."""
    options: tuple[tuple[str, Any], ...] = ()
    """For the engine's own library. `configure` sets them."""

    def __post_init__(self) -> None:
        if self.name not in _LIBRARIES:
            raise EngineError(f"there is no engine '{self.name}'; {_choices()}")
        if self.optimization not in (None, *get_args(Optimization)):
            raise UsageError(f"there is no optimization level {self.optimization!r}; use none, basic or all")
        if (self.threads is not None and self.threads < 1) or not self.timeout > 0:
            raise UsageError("an engine's threads and timeout must be positive")
        _, colon, index = self.device.partition(":")
        if colon and not index.isdecimal():
            raise UsageError(f"the device '{self.device}' should look like cpu or cuda:1")

    def configure(self, **options: Any) -> Engine:
        """A copy with these options. A field's name sets that field, and any other goes to the engine's library."""
        own = {field.name for field in fields(self)} - {"name", "options"}
        native = dict(self.options) | {key: value for key, value in options.items() if key not in own}
        return replace(self, **{key: options[key] for key in own & options.keys()}, options=tuple(native.items()))

    @property
    def is_installed(self) -> bool:
        return is_installed(_LIBRARIES[self.name].package)

    def require(self) -> None:
        if not self.is_installed:
            raise EngineError(f"the engine '{self.name}' is not installed ({how_to_install(self.name)}); {_choices()}")

    @property
    def may_crash(self) -> bool:
        return _LIBRARIES[self.name].may_crash

    @property
    def needs_fixed_shapes(self) -> bool:
        """Whether it compiles the model anew for each shape of the inputs."""
        return _LIBRARIES[self.name].needs_fixed_shapes

    @property
    def session_class(self) -> Callable[[Engine, Path, Sequence[str]], Session] | None:
        """What runs an ONNX file in this process. Paddle has none."""
        home = _LIBRARIES[self.name].session
        return pkgutil.resolve_name(home) if home else None

    @property
    def version(self) -> str:
        library = _LIBRARIES[self.name]
        # Builds for accelerators are other distributions of the same package.
        return metadata.version(metadata.packages_distributions().get(library.package, [library.distribution])[0])

    @property
    def context(self) -> Device:
        type, _, index = self.device.partition(":")
        return Device(type.lower().removesuffix("executionprovider"), int(index or 0))


class Session(Protocol):
    """A model that one engine has prepared. Runs share no state, so runtimes can share a session."""

    devices: Sequence[Device]

    def run(self, feed: Mapping[str, Array], bound: Mapping[str, Array]) -> list[Array]:
        """The outputs, then the reserved values. A session may write a result into its array in `bound`."""
