"""Imports that wait until they are needed, so that a command starts quickly."""

from __future__ import annotations

import pkgutil
from collections.abc import Callable, Mapping
from importlib import import_module
from types import ModuleType
from typing import Any


def lazy_attributes(package: str, homes: Mapping[str, str]) -> Callable[[str], Any]:
    """A module's `__getattr__`. `homes` gives each name's module, which may be relative to `package`."""

    def attribute(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(import_module(homes[name], package), name)

    return attribute


def import_package(package: str) -> list[ModuleType]:
    """Imports every module below a package, for what they register."""
    found = pkgutil.walk_packages(import_module(package).__path__, f"{package}.")
    return [import_module(module.name) for module in found]
