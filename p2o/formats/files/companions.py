"""Tells from their names which files of a folder belong to one model."""

from __future__ import annotations

import os
import re
from typing import NamedTuple

from p2o.formats.files.kinds import Kind, kind_of
from p2o.formats.files.parts import Folder, Part
from p2o.support.diagnostics import Diagnostic, warn

PROGRAM_SUFFIXES = (".json", ".pdmodel")
CONFIG_SUFFIXES = (".yml", ".yaml")
OLD_WEIGHT_NAMES = ("__params__", "params", "model.params")
_OLD_PROGRAM_NAMES = ("inference", "model", "__model__")
_USUAL_CONFIG_STEMS = ("inference", "infer_cfg", "deploy")
_NAME = re.compile(r"(?is)(.*?)(?:(\.json|\.pdmodel|\.pdiparams(?:\.info)?|\.pdparams|\.ya?ml|\.onnx)(\.\d+)?)?")


class Name(NamedTuple):
    """A file's name in parts. The files of one model differ only in their suffix."""

    stem: str
    suffix: str
    """In lower case. It is empty unless it is one that a model's file has."""
    copy: str
    """What wget adds to a second download, such as `.1`."""

    @classmethod
    def of(cls, path: str) -> Name:
        match = _NAME.fullmatch(os.path.basename(path))
        assert match is not None
        stem, suffix, copy = match.groups("")
        return cls(stem, suffix.lower(), copy)

    def with_suffix(self, suffix: str) -> str:
        return f"{self.stem}{suffix}{self.copy}"

    @property
    def model(self) -> str:
        return self.with_suffix("/")


def companion(folder: Folder, name: Name, *suffixes: str) -> Part | None:
    """The same model's file with the first of these suffixes, which may be in either letter case."""
    for suffix in suffixes:
        if part := folder.get(name.with_suffix(suffix)):
            return part
        for file in folder.files():
            if Name.of(file) == name._replace(suffix=suffix):
                return folder.get(file)
    return None


def programs_in(folder: Folder) -> list[Part]:
    """One for each model. A .pdmodel beside a .json is the same model in the older format."""
    names = {file: Name.of(file) for file in folder.files()}
    with_weights = {name.model for name in names.values() if name.suffix == ".pdiparams"}
    found: dict[str, Part] = {}
    for file, name in names.items():
        if name.suffix in PROGRAM_SUFFIXES or file in _OLD_PROGRAM_NAMES:
            part = folder.get(file)
            if part and (name.suffix != ".json" or name.model in with_weights or _may_be_pir(part, name)):
                found.setdefault(name.model, part)
    return list(found.values())


def _may_be_pir(part: Part, name: Name) -> bool:
    """Tells a program from a configuration file. A reordered one has its header at the end."""
    ends = part.read(4096) + part.read(start=max(part.size - 4096, 0))
    return name.stem in ("inference", "__model__") or b'"base_code"' in ends.replace(b"\0", b"")


def weights_of(folder: Folder, program: Name) -> Part | None:
    if named := companion(folder, program, ".pdiparams"):
        return named
    misnamed = companion(folder, program, ".pdparams")  # Old PaddleHub gave the weights a checkpoint's suffix.
    if misnamed and kind_of(misnamed) is Kind.WEIGHTS:
        return misnamed
    others = [f for f in folder.files() if Name.of(f).suffix == ".pdiparams" or f.lower() in OLD_WEIGHT_NAMES]
    # A lone program and a lone weight file belong together, whatever their names.
    return folder.get(others[0]) if len(others) == 1 and len(programs_in(folder)) <= 1 else None


def config_of(folder: Folder, program: Name) -> Part | None:
    """The model's inference.yml. One with another name is taken only if it can't be another model's."""
    if named := companion(folder, program, *CONFIG_SUFFIXES):
        return named
    names = {file: Name.of(file) for file in folder.files()}
    parts = filter(None, (folder.get(file) for file, name in names.items() if name.suffix in CONFIG_SUFFIXES))
    configs = list(filter(_may_be_config, parts))
    if not configs:
        return None
    others = {Name.of(part.name).model for part in programs_in(folder)} - {program.model}
    if len(with_weights := {name.model for name in names.values() if name.suffix == ".pdiparams"}) > 1:
        others |= with_weights - {program.model}
    usual = [config for config in configs if Name.of(config.name).stem.lower() in _USUAL_CONFIG_STEMS]
    if len(choices := usual or configs) == 1 and not others:
        return choices[0]
    doubt = "this may belong to another model in the folder, so it is not read"
    warn(Diagnostic(f"{doubt}; name this model's own {program.with_suffix('.yml')}", choices[0].name))
    return None


def _may_be_config(part: Part) -> bool:
    is_usual = Name.of(part.name).stem.lower().startswith(_USUAL_CONFIG_STEMS)
    head = part.read(1 << 16).replace(b"\0", b"")
    return is_usual or bool(re.search(rb"(?m)^\W*(Global|Pre[Pp]rocess|PostProcess|Deploy):", head))
