"""Finds a model's files from the way that the user named it."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from p2o.formats.files.companions import (
    CONFIG_SUFFIXES,
    OLD_WEIGHT_NAMES,
    PROGRAM_SUFFIXES,
    Name,
    companion,
    config_of,
    programs_in,
    weights_of,
)
from p2o.formats.files.kinds import Kind, kind_of
from p2o.formats.files.parts import Folder, Part, file_part
from p2o.support.diagnostics import P2OError, StrPath

_ORDER = "the arguments look swapped: the order is PROGRAM PARAMS OUTPUT"
_DEEPEST_SEARCH = 8
_MOST_FOLDERS_SEARCHED = 2000
_BEST_CHECKPOINTS = {"best_model", "best_accuracy"}
"""The folders in which PaddleX's training leaves the model to use."""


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
        """The files that an output must not replace. `-` is standard input."""
        return [Path(part.origin or part.path) for part in (self.program, self.params, self.config) if part]

    @property
    def is_onnx(self) -> bool:
        return kind_of(self.program) is Kind.ONNX


def find_model(model: StrPath, params: StrPath | None = None, *, or_onnx: bool = False) -> SavedModel:
    """`model` is a folder, an archive, one of the model's files, or the prefix of their names."""
    program, folder = _find_program(os.fspath(model), alone=params is None)
    kind, name = kind_of(program), Name.of(program.name)
    if kind is Kind.ONNX and or_onnx and params is None:
        return SavedModel(program, None, None, companion(folder, name, *CONFIG_SUFFIXES) if folder else None, "")
    if kind not in (Kind.JSON, Kind.LEGACY):
        if kind is Kind.WEIGHTS and params is not None:
            raise program.error(f"{kind.value}, not a program; {_ORDER}")
        advice = "; give the inference.json or .pdmodel file, or its folder"
        raise program.error(kind.value + advice if kind in (Kind.WEIGHTS, Kind.UNKNOWN) else kind.value)
    config = config_of(folder, name) if folder else None
    if params is None or os.path.isdir(params):
        folder = folder if params is None else Folder(params)
        weights = weights_of(folder, name) if folder else None
        expected = os.path.join(folder.name if folder else "", name.with_suffix(".pdiparams"))
    else:
        weights, folder, expected = file_part(params), None, os.fspath(params)
    if weights and (kind := kind_of(weights)) not in (Kind.WEIGHTS, Kind.EMPTY, Kind.UNKNOWN):
        is_other_argument = kind in (Kind.JSON, Kind.LEGACY, Kind.ONNX)
        raise weights.error(f"this is not a weight file; {_ORDER}" if is_other_argument and params else kind.value)
    return SavedModel(program, weights, folder, config, expected)


def _find_program(model: str, alone: bool) -> tuple[Part, Folder | None]:
    parent, name = os.path.split(model)
    beside, prefix = Folder(parent), Name(name, "", "")
    if os.path.isdir(model):
        if name and not programs_in(Folder(model)) and (program := companion(beside, prefix, *PROGRAM_SUFFIXES)):
            return program, beside
        return _only_program(Folder(model))
    part = file_part(model)
    if part is None:
        return _program_with_prefix(model, beside, prefix), beside
    if kind_of(part) is Kind.ARCHIVE:
        from p2o.formats.files.archives import open_archive

        return _only_program(open_archive(part))
    if alone and (
        Name.of(name).suffix in (".pdiparams", ".pdiparams.info", *CONFIG_SUFFIXES) or name in OLD_WEIGHT_NAMES
    ):
        return _program_beside(part, beside), beside
    return part, None if part.is_temporary else beside


def _program_with_prefix(model: str, folder: Folder, prefix: Name) -> Part:
    if program := companion(folder, prefix, *PROGRAM_SUFFIXES):
        return program
    if checkpoint := companion(folder, prefix, ".pdparams"):
        raise checkpoint.error(Kind.CHECKPOINT.value)
    nearby = [program.name for program in programs_in(folder)]
    hint = f"; there is {_listed(nearby)}" if nearby else ""
    raise P2OError(f"there is no such file or folder{hint}", file=model)


def _program_beside(part: Part, folder: Folder) -> Part:
    name = Name.of(part.name)
    if program := companion(folder, name, *PROGRAM_SUFFIXES):
        return program
    if len(programs := programs_in(folder)) == 1:
        find = config_of if name.suffix in CONFIG_SUFFIXES else weights_of
        if find(folder, Name.of(programs[0].name)) == part:
            return programs[0]
    needed = " or ".join(map(name.with_suffix, PROGRAM_SUFFIXES))
    raise part.error(f"there is no program beside it; p2o needs {needed} too")


def _only_program(top: Folder) -> tuple[Part, Folder]:
    for level in _levels(top):
        if found := [(program, folder) for folder in level for program in programs_in(folder)]:
            break
    else:
        raise _no_program(top)
    if len(found) > 1:
        meant = _BEST_CHECKPOINTS | _main_snapshot(top)
        preferred = [pair for pair in found if meant & set(Path(pair[1].name.removeprefix(top.name)).parts)]
        if len(preferred) == 1:
            return preferred[0]
        names = _listed([program.name for program, _ in found])
        choose = "give the one to convert" if os.path.isdir(top.name) else "unpack it, and give the one to convert"
        raise P2OError(f"there are {len(found)} models here: {names}; {choose}", file=top.name)
    return found[0]


def _levels(top: Folder) -> Iterator[list[Folder]]:
    """The folder, then those in it, then those in them. A level that is too large to search ends the search."""
    level = [top]
    for _ in range(_DEEPEST_SEARCH):
        if len(level) > _MOST_FOLDERS_SEARCHED:
            return
        yield level
        level = [inner for folder in level for inner in folder.folders()]


def _main_snapshot(top: Folder) -> set[str]:
    """Hugging Face's cache has a folder for each revision, and refs/main names the current one."""
    reference = top.get("refs/main")
    return {reference.read(64).decode(errors="replace").strip()} if reference else set()


def _no_program(top: Folder) -> P2OError:
    for folder in (top, *top.folders()):
        for file in folder.files():
            if Name.of(file).suffix == ".pdparams":
                return P2OError(Kind.CHECKPOINT.value, file=os.path.join(folder.name, file))
    clues = [file for file in top.files() if file.endswith((".pdiparams", ".onnx", ".tar", ".tar.gz", ".tgz", ".zip"))]
    only = f", only {_listed(clues)}" if clues else ""
    return P2OError(f"there is no Paddle program (.json or .pdmodel) here{only}", file=top.name)


def _listed(names: Sequence[str]) -> str:
    return ", ".join([*names[:8], "..."] if len(names) > 8 else names)
