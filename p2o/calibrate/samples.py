"""Reads a folder of samples: pictures, `.npy` files, or `.npz` files whose keys are the inputs' names."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from xdsl.dialects.builtin import ModuleOp

from p2o.dialects import functions
from p2o.dialects.core.dtypes import Array
from p2o.runtime import pictures
from p2o.runtime.inputs import Feed, load_array, load_arrays
from p2o.runtime.signatures import input_specs
from p2o.runtime.tensors import Spec
from p2o.support.diagnostics import P2OError, StrPath, reporting_on

MOST_SAMPLES = 128
_SUFFIXES = (".npz", ".npy", *pictures.SUFFIXES)

Samples = dict[Path, Feed]


def read_samples(folder: StrPath, module: ModuleOp) -> Samples:
    """In the order of their names. A folder with more than `MOST_SAMPLES` gives that many, evenly spaced."""
    files = _sample_files(Path(folder))
    if not files:
        raise P2OError("this folder has no samples; put pictures, .npy or .npz files in it", file=folder)
    picked = np.linspace(0, len(files) - 1, min(len(files), MOST_SAMPLES)).round().astype(int)
    samples = {}
    for path in (files[index] for index in picked):
        with reporting_on(path):
            samples[path] = _read(path, module)
    return samples


def _sample_files(folder: Path) -> list[Path]:
    """A picture that has an array of the same name beside it is the same sample twice, and the array stands for it."""
    files = [
        path
        for path in sorted(folder.rglob("*"))
        if path.suffix.lower() in _SUFFIXES
        and path.is_file()
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    ]
    arrays = {path.with_suffix("") for path in files if not _is_picture(path)}
    return [path for path in files if not (_is_picture(path) and path.with_suffix("") in arrays)]


def _is_picture(path: Path) -> bool:
    return path.suffix.lower() in pictures.SUFFIXES


def _read(path: Path, module: ModuleOp) -> Feed:
    function = functions.entry_function(module)
    required = [port.name for port in functions.inputs(function) if port.default is None]
    if _is_picture(path):
        given = pictures.feed(path, module)
    elif path.suffix.lower() == ".npz":
        given = load_arrays(path)
    else:
        given = dict.fromkeys(required[:1], load_array(path))
    if missing := [name for name in required if name not in given]:
        advice = f"save each sample with numpy.savez, under the names {', '.join(required)}"
        raise P2OError(f"this sample has nothing for the input '{missing[0]}'; {advice}")
    return {spec.name: _conformed(spec, given[spec.name]) for spec in input_specs(function) if spec.name in given}


def _conformed(spec: Spec, array: Array) -> Array:
    """An array without the batch axis is a batch of one."""
    lacks_batch = spec.shape is not None and array.ndim == len(spec.shape) - 1
    array = spec.convert(array[None] if lacks_batch else array)
    if array.dtype.kind == "f" and np.isnan(array).any():
        raise P2OError(f"'{spec.name}' holds NaN, which has no range; replace or remove this sample")
    return array
