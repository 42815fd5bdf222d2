"""Imports a saved Paddle model, in any of the forms that `discovery` finds."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path

from xdsl.dialects.builtin import ModuleOp

from p2o.dialects.core.types import TypeInfo
from p2o.dialects.functions import DEFAULT_ENTRY_POINT
from p2o.dialects.weights import Stored
from p2o.formats.files.discovery import SavedModel, find_model
from p2o.formats.files.kinds import Kind, kind_of
from p2o.formats.limits import MOST_PROGRAM_BYTES
from p2o.formats.pdiparams import index_weights
from p2o.formats.pir.reader import Importer, parse_json
from p2o.support.diagnostics import P2OError, StrPath

__all__ = ["ModelReader", "find_model", "import_model"]


class ModelReader:
    """Reads the program once, and imports it as often as asked."""

    def __init__(self, saved: SavedModel) -> None:
        self.saved = saved
        self.weights: Mapping[str, Stored] = {}
        """Those of the last import."""
        self._records: Sequence[str] | None = None
        program = saved.program
        if program.size > MOST_PROGRAM_BYTES:
            raise program.error(f"the program is larger than the limit of {MOST_PROGRAM_BYTES >> 20} MiB")
        if kind_of(program) is Kind.LEGACY:
            from p2o.formats.pdmodel.translator import translate

            self.document, self._records = translate(program)
        else:
            self.document = parse_json(program)

    def module(self, entry_point: str = DEFAULT_ENTRY_POINT, *, lasting: bool = False) -> ModuleOp:
        """With `lasting`, the module may refer only to weight files that outlive this process, as saved text must."""
        try:
            module = Importer(self.find_weights).run(self.document, entry_point)
        except P2OError as error:
            error.attribute_to(self.saved.program.name)
            raise
        if lasting and self.weights and (source := self.saved.params or self.saved.program).is_temporary:
            raise source.error("text can't refer to weights in a pipe or a compressed archive; unpack it first")
        if self.saved.config:
            from p2o.formats.inference_yml import add_config

            add_config(module, self.saved.config)
        return module

    def find_weights(self, declared: Mapping[str, TypeInfo]) -> Mapping[str, Stored]:
        if self.saved.params:
            self.weights = index_weights(self.saved.params, declared, self._records)
        else:
            self.weights = self._separate_weights(declared)
        return self.weights

    def _separate_weights(self, declared: Mapping[str, TypeInfo]) -> dict[str, Stored]:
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
        return {name: index_weights(part, {name: declared[name]})[name] for name, part in parts.items()}


def import_model(model: StrPath, params: StrPath | None = None, entry_point: str = DEFAULT_ENTRY_POINT) -> ModuleOp:
    return ModelReader(find_model(model, params)).module(entry_point)
