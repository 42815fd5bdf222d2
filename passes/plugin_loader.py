"""Runs plugin files, and the plugins that installed packages declare."""

from __future__ import annotations

import os
import sys
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from functools import cache
from pathlib import Path
from types import ModuleType

from p2o.passes.conversion.registry import load_lowerings
from p2o.passes.rewriting.extensions import Place, blaming
from p2o.support.diagnostics import P2OError, StrPath
from p2o.support.registries import Registry, local_registrations

_GROUP = "p2o.plugins"
_loaded = Registry[ModuleType]()


def load_plugin(path: StrPath) -> None:
    """Runs a Python file, once. What it registers holds for the rest of the process."""
    _load_installed()
    file, key = os.fspath(path), os.path.realpath(path)
    if key in _loaded:
        return
    try:
        source = Path(file).read_bytes()
    except OSError as error:
        raise P2OError(f"the plugin can't be read: {error.strerror}", file=file) from None
    module = ModuleType(f"_p2o_plugin_{zlib.crc32(os.fsencode(key)):x}")
    module.__file__ = file
    sys.modules[module.__name__] = module  # Dataclasses look their module up.
    with blaming(Place(file)):
        exec(compile(source, file, "exec", dont_inherit=True), vars(module))
    _loaded[key] = module


def load_plugins(paths: Iterable[StrPath] = ()) -> None:
    """The installed plugins, and then these, which win."""
    _load_installed()
    for path in paths:
        load_plugin(path)


@contextmanager
def using_plugins(paths: Sequence[StrPath]) -> Iterator[None]:
    """What the files register holds only inside, and only for this thread."""
    _load_installed()
    if paths:
        load_lowerings()  # Now, because what their modules register must outlast the call.
    with local_registrations() if paths else nullcontext():
        load_plugins(paths)
        yield


@cache
def _load_installed() -> None:
    if not any(f"[{_GROUP}]".encode() in text for text in _entry_point_files()):
        return
    from importlib import metadata, util  # Too slow to import and to ask on every start.

    for entry in sorted(metadata.entry_points(group=_GROUP), key=lambda entry: entry.name):
        label = f"the installed plugin '{entry.name}'"
        with blaming(Place(label)):
            spec = util.find_spec(entry.module)
        with blaming(Place(spec.origin if spec and spec.origin else label)):
            entry.load()


def _entry_point_files() -> Iterator[bytes]:
    for folder in sys.path:
        with suppress(OSError):
            for name in os.listdir(folder or "."):
                if name.endswith((".dist-info", ".egg-info")):
                    with suppress(OSError), open(os.path.join(folder, name, "entry_points.txt"), "rb") as file:
                        yield file.read()
