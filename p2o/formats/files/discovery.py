"""Finds a model's files from the way that the user named it."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from p2o.formats.files.kinds import Kind, kind_of
from p2o.formats.files.parts import Folder, Part, file_part
from p2o.support.diagnostics import P2OError, StrPath

_PROGRAM_SUFFIXES = (".json", ".pdmodel", "")
_COMPANION_SUFFIXES = (".pdiparams", ".pdiparams.info", ".yml")
_USUAL_STEMS = ("inference", "model", "__model__")
_OLD_WEIGHT_NAMES = ("__params__", "params")
_ORDER = "the arguments look swapped: the order is PROGRAM PARAMS OUTPUT"


class SavedModel(NamedTuple):
    program: Part
    params: Part | None
    """The one file that holds all of the weights."""
    folder: Folder | None
    """Where to look for the weights if each has a file of its own."""
    config: Part | None
    """inference.yml"""
    missing_params: str
    """Where `params` was expected."""

    @property
    def sources(self) -> list[Path]:
        """The files that an output must not replace."""
        return [part.path for part in (self.program, self.params, self.config) if part]


def find_model(model: StrPath, params: StrPath | None = None) -> SavedModel:
    """`model` is a folder, a tar archive, one of the model's files, or the prefix of their names."""
    program, folder = _find_program(os.fspath(model), alone=params is None)
    if (kind := kind_of(program)) not in (Kind.JSON, Kind.LEGACY):
        if kind is Kind.WEIGHTS and params is not None:
            raise program.error(f"{kind.value}, not a program; {_ORDER}")
        advice = "; give the inference.json or .pdmodel file, or its folder"
        raise program.error(kind.value + advice * (kind in (Kind.WEIGHTS, Kind.UNKNOWN)))
    config = folder.get("inference.yml") if folder else None
    stem = _stem(os.path.basename(program.name))
    if params is None or os.path.isdir(params):
        folder = folder if params is None else Folder(params)
        weights = _weights_in(folder, stem) if folder else None
        expected = os.path.join(folder.name if folder else "", f"{stem}.pdiparams")
    else:
        weights, folder, expected = file_part(params), None, os.fspath(params)
    if weights and (kind := kind_of(weights)) not in (Kind.WEIGHTS, Kind.EMPTY, Kind.UNKNOWN):
        is_other_argument = kind in (Kind.JSON, Kind.LEGACY, Kind.ONNX)
        raise weights.error(f"this is not a weight file; {_ORDER}" if is_other_argument and params else kind.value)
    return SavedModel(program, weights, folder, config, expected)


def _stem(name: str) -> str:
    suffixes = (*_COMPANION_SUFFIXES, *_PROGRAM_SUFFIXES)
    return name[: len(name) - len(next(suffix for suffix in suffixes if name.lower().endswith(suffix)))]


def _find_program(model: str, alone: bool) -> tuple[Part, Folder | None]:
    parent, name = os.path.split(model)
    beside = Folder(parent)
    if os.path.isdir(model):
        if name and not _programs_in(Folder(model)) and (program := _program_named(beside, name)):
            return program, beside
        return _only_program(Folder(model))
    part = file_part(model)
    if part is None:
        if program := _program_named(beside, name):
            return program, beside
        if checkpoint := beside.get(f"{name}.pdparams"):
            raise checkpoint.error(Kind.CHECKPOINT.value)
        nearby = [program.name for program in _programs_in(beside)]
        raise P2OError("there is no such file or folder" + f"; there is {_listed(nearby)}" * bool(nearby), file=model)
    if kind_of(part) is Kind.ARCHIVE:
        from p2o.formats.files.archives import open_archive

        return _only_program(open_archive(part))
    if alone and (name.lower().endswith(_COMPANION_SUFFIXES) or name in _OLD_WEIGHT_NAMES):
        if program := _program_named(beside, _stem(name)):
            return program, beside
        if (
            len(programs := _programs_in(beside)) == 1
            and _weights_in(beside, _stem(Path(programs[0].name).name)) == part
        ):
            return programs[0], beside
        raise part.error(f"there is no program beside it; p2o needs {_stem(name)}.json or {_stem(name)}.pdmodel too")
    return part, None if part.is_temporary else beside


def _program_named(folder: Folder, stem: str) -> Part | None:
    return folder.get(f"{stem}.json") or folder.get(f"{stem}.pdmodel")


def _programs_in(folder: Folder) -> list[Part]:
    """One for each base name. A .pdmodel beside a .json is the same model in the older format."""
    found: dict[str, Part] = {}
    for name in folder.files():
        stem, part = _stem(name), None
        if name.lower().endswith((".json", ".pdmodel")) or name in _USUAL_STEMS:
            part = folder.get(name)
        if part and (not name.lower().endswith(".json") or folder.get(f"{stem}.pdiparams") or _may_be_pir(part, stem)):
            found.setdefault(stem, part)
    return list(found.values())


def _may_be_pir(part: Part, stem: str) -> bool:
    """Tells a program from a configuration file. A reordered one has its header at the end."""
    ends = part.read(4096) + part.read(start=max(part.size - 4096, 0))
    return stem in ("inference", "__model__") or b'"base_code"' in ends.replace(b"\0", b"")


def _only_program(top: Folder) -> tuple[Part, Folder]:
    found = [(program, top) for program in _programs_in(top)]
    found = found or [(program, folder) for folder in top.folders() for program in _programs_in(folder)]
    if len(found) > 1:
        names = _listed([program.name for program, _ in found])
        choose = "give the one to convert" if os.path.isdir(top.name) else "unpack it, and give the one to convert"
        raise P2OError(f"there are {len(found)} models here: {names}; {choose}", file=top.name)
    if found:
        return found[0]
    for folder in (top, *top.folders()):
        for name in folder.files():
            if name.endswith(".pdparams"):
                raise P2OError(Kind.CHECKPOINT.value, file=os.path.join(folder.name, name))
    clues = [name for name in top.files() if name.endswith((".pdiparams", ".tar", ".tar.gz", ".tgz", ".zip"))]
    only = f", only {_listed(clues)}" if clues else ""
    raise P2OError(f"there is no Paddle program (.json or .pdmodel) here{only}", file=top.name)


def _weights_in(folder: Folder, stem: str) -> Part | None:
    if named := folder.get(f"{stem}.pdiparams"):
        return named
    others = [name for name in folder.files() if name.lower().endswith(".pdiparams") or name in _OLD_WEIGHT_NAMES]
    # A lone program and a lone weight file belong together, whatever their names.
    return folder.get(others[0]) if len(others) == 1 and len(_programs_in(folder)) <= 1 else None


def _listed(names: Sequence[str]) -> str:
    return ", ".join(names[:8]) + ", ..." * (len(names) > 8)
