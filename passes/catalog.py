"""Every pass by name, for `p2o-opt` and, through xDSL's plugin entry point, `xdsl-opt`."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any

from xdsl.passes import ModulePass

from p2o.dialects import onnx, paddle
from p2o.dialects.weights import Weights
from p2o.passes.rewriting.extensions import EXTENSIONS
from p2o.support.lazy import import_package


@cache
def builtin_passes() -> dict[str, type[ModulePass]]:
    """The public pass classes that the modules of this package define."""
    found = {}
    for module in import_package("p2o.passes"):
        for name, member in vars(module).items():
            is_pass = isinstance(member, type) and issubclass(member, ModulePass) and "name" in vars(member)
            if is_pass and member.__module__ == module.__name__ and not name.startswith("_"):
                found[member.name] = member
    return dict(sorted(found.items()))


def all_passes() -> dict[str, type[ModulePass]]:
    """Ours, and then those of the plugins that are loaded."""
    for name in EXTENSIONS.keys() & builtin_passes().keys():
        raise EXTENSIONS[name].place.error(f"p2o already has a pass named {name}; choose another name")
    return builtin_passes() | {name: extension.pass_class for name, extension in EXTENSIONS.items()}


def _factory(pass_class: type[ModulePass]) -> Callable[[], type[ModulePass]]:
    return lambda: pass_class


def __getattr__(name: str) -> Any:
    if name != "UNIVERSE":  # Made on demand, because importing xdsl.universe is slow.
        raise AttributeError(name)
    from xdsl.universe import Universe

    return Universe(
        all_dialects={"paddle": paddle.dialect, "onnx": onnx.dialect, "weights": lambda: Weights},
        all_passes={name: _factory(pass_class) for name, pass_class in builtin_passes().items()},
    )
