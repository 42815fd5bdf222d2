"""Imports a saved Paddle model, in any of the forms that `discovery` finds."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from xdsl.dialects.builtin import ModuleOp

from p2o.dialects.core.types import TypeInfo
from p2o.dialects.functions import DEFAULT_ENTRY_POINT
from p2o.dialects.weights import Stored
from p2o.formats.files.discovery import SavedModel, find_model
from p2o.formats.files.kinds import Kind, kind_of
from p2o.formats.files.parts import Part
from p2o.formats.limits import MOST_PROGRAM_BYTES
from p2o.formats.pdiparams import index_weights
from p2o.formats.pir.reader import Importer, WeightIndex, parse_json
from p2o.support.diagnostics import P2OError, StrPath, reporting_on

if TYPE_CHECKING:
    from p2o.formats.pdmodel.program import Program

__all__ = ["ModelReader", "find_model", "import_model"]


class ModelReader:
    """Reads the program once, and imports it as often as asked."""

    def __init__(self, saved: SavedModel) -> None:
        self.saved = saved
        self.weights: Mapping[str, Stored] = {}
        """Those of the last import."""
        self.document: Any = None
        """A PIR program's JSON."""
        self.legacy: Program | None = None
        """A .pdmodel program."""
        program = saved.program
        if program.size > MOST_PROGRAM_BYTES:
            raise program.error(f"the program is larger than the limit of {MOST_PROGRAM_BYTES >> 20} MiB")
        if kind_of(program) is Kind.LEGACY:
            from p2o.formats.pdmodel.decoding import decode_program

            with reporting_on(program.name):
                self.legacy = decode_program(program.read())
        else:
            self.document = parse_json(program)

    def module(self, entry_point: str = DEFAULT_ENTRY_POINT) -> ModuleOp:
        module = self.import_with(self.find_weights, entry_point)
        if self.saved.config:
            from p2o.formats.inference_yml import add_config

            add_config(module, self.saved.config)
        return module

    def import_with(self, find_weights: WeightIndex, entry_point: str = DEFAULT_ENTRY_POINT) -> ModuleOp:
        """The program alone, with the weights that `find_weights` gives for the declared ones."""
        with reporting_on(self.saved.program.name):
            if self.legacy is None:
                return Importer(find_weights).run(self.document, entry_point)
            from p2o.formats.pdmodel import reader

            return reader.Importer(self.legacy).run(find_weights, entry_point)

    def find_weights(self, declared: Mapping[str, TypeInfo]) -> Mapping[str, Stored]:
        records, fits = [], None
        if self.legacy:
            from p2o.formats.pdmodel.weights import Weights

            legacy = Weights(self.legacy)
            records, fits = legacy.records, legacy.fits
        if self.saved.params:
            self.weights = index_weights(self.saved.params, declared, records, fits)
        else:
            parts = self._separate_files(declared).items()
            self.weights = {name: index_weights(part, {name: declared[name]}, fits=fits)[name] for name, part in parts}
        return self.weights

    def _separate_files(self, declared: Mapping[str, TypeInfo]) -> dict[str, Part]:
        folder = self.saved.folder
        parts = {name: part for name in declared if folder and (part := folder.get(name))}
        if folder and parts and len(parts) < len(declared):
            name = min(declared.keys() - parts.keys())
            message = f"each weight has a file of its own here, but that of '{name}' is missing; copy the model again"
            raise P2OError(message, file=folder.name or ".")
        if len(parts) < len(declared):
            expected = self.saved.missing_params
            if folder and (checkpoint := folder.get(f"{Path(expected).stem}.pdparams")):
                raise checkpoint.error(f"{Path(expected).name} is missing, and {Kind.CHECKPOINT.value}")
            needs = f"{self.saved.program.name} has {len(declared)} weights"
            raise P2OError(f"this weight file is missing, and {needs}; copy it from the same export", file=expected)
        return parts


def import_model(model: StrPath, params: StrPath | None = None, entry_point: str = DEFAULT_ENTRY_POINT) -> ModuleOp:
    return ModelReader(find_model(model, params)).module(entry_point)
