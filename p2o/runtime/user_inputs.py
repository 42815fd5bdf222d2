"""Reads the inputs that a user gives: arrays, NumPy files and pictures."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from xdsl.dialects.builtin import ModuleOp

from p2o.dialects import functions
from p2o.runtime import pictures
from p2o.runtime.inputs import Feed, load_array, load_arrays
from p2o.support.diagnostics import P2OError


def read_inputs(given: Mapping[str, ArrayLike | Path], module: ModuleOp, rename: Mapping[str, str] = {}) -> Feed:
    """By their names in `module`. A file whose name is the empty string is an .npz, a picture, or the only input."""
    old_names, feed = {new: old for old, new in rename.items()}, Feed()
    for name, source in given.items():
        arrays = _read(name, Path(source), module) if isinstance(source, str | os.PathLike) else {name: source}
        feed |= {old_names.get(key, key): np.asarray(array) for key, array in arrays.items()}
    return feed


def _read(name: str, path: Path, module: ModuleOp) -> Feed:
    if path.suffix.lower() in pictures.SUFFIXES:
        feed = pictures.feed(path, module)
        (picture,) = (key for key, array in feed.items() if array.ndim == 4)
        return {name or key if key == picture else key: array for key, array in feed.items()}
    if not name and path.suffix.lower() == ".npz":
        return load_arrays(path)
    names = [port.name for port in functions.inputs(functions.entry_function(module))]
    if not name and len(names) != 1:
        raise P2OError(f"say which input this is, as in NAME={path}; there is: {', '.join(names) or 'none'}", file=path)
    return {name or names[0]: load_array(path)}
