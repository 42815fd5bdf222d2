"""Engines: which library runs a model, and with which options."""

from __future__ import annotations

import logging
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from importlib import metadata
from typing import Literal, Protocol, get_args

from p2o.dialects.core.dtypes import Array
from p2o.runtime.tensors import Device
from p2o.support.diagnostics import P2OError, UsageError
from p2o.support.extras import how_to_install, is_installed
from p2o.support.worker import DEFAULT_TIMEOUT

Optimization = Literal["none", "basic", "all"]

logger = logging.getLogger("p2o.runtime")

# In the default order of preference, with the package and the distribution of each.
_LIBRARIES = {
    "onnxruntime": ("onnxruntime", "onnxruntime"),
    "openvino": ("openvino", "openvino"),
    "reference": ("onnx", "onnx"),
    "paddle": ("paddle", "paddlepaddle"),
}


class EngineError(P2OError):
    """An engine is missing, or can't load or run a model."""


def available_engines() -> list[str]:
    return [name for name, (package, _) in _LIBRARIES.items() if is_installed(package)]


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
    """Seconds for each call into Paddle, which runs in a child process."""

    def __post_init__(self) -> None:
        if self.name not in (present := available_engines()):
            choices = f"the engines here are: {', '.join(present)}"
            if self.name not in _LIBRARIES:
                raise EngineError(f"there is no engine '{self.name}'; {choices}")
            raise EngineError(f"the engine '{self.name}' is not installed ({how_to_install(self.name)}); {choices}")
        if self.optimization not in (None, *get_args(Optimization)):
            raise UsageError(f"there is no optimization level {self.optimization!r}; use none, basic or all")
        if (self.threads is not None and self.threads < 1) or not self.timeout > 0:
            raise UsageError("an engine's threads and timeout must be positive")
        _, colon, index = self.device.partition(":")
        if colon and not index.isdecimal():
            raise UsageError(f"the device '{self.device}' should look like cpu or cuda:1")

    @property
    def version(self) -> str:
        package, distribution = _LIBRARIES[self.name]
        # Builds for accelerators are other distributions of the same package.
        return metadata.version(metadata.packages_distributions().get(package, [distribution])[0])

    @property
    def context(self) -> Device:
        type, _, index = self.device.partition(":")
        return Device(type.lower().removesuffix("executionprovider"), int(index or 0))


class Session(Protocol):
    """A model that one engine has prepared. Runs share no state, so runtimes can share a session."""

    devices: Sequence[Device]

    def run(self, feed: Mapping[str, Array], bound: Mapping[str, Array]) -> list[Array]:
        """The outputs, then the reserved values. A session may write a result into its array in `bound`."""
