"""Reads the inference.yml that PaddleX, PaddleOCR and the other toolkits put beside a model."""

from __future__ import annotations

from typing import Any

from xdsl.dialects.builtin import DictionaryAttr, ModuleOp

from p2o.dialects import functions
from p2o.dialects.core.attributes import str_attr
from p2o.dialects.core.types import type_info
from p2o.dialects.processing import set_processing
from p2o.formats.files.parts import Part
from p2o.formats.inference_yml.document import MOST_BYTES, at, load_document
from p2o.formats.inference_yml.steps import read_processing
from p2o.support.diagnostics import Diagnostic, warn

__all__ = ["add_config"]


def add_config(module: ModuleOp, config: Part) -> None:
    """Gives the module the file's metadata and processing steps. The model is right without them, so faults warn."""
    if (document := load_document(config)) is None:
        return
    metadata = {}
    if isinstance(name := at(document, "Global", "model_name"), str) and name:
        metadata["model_name"] = str_attr(name)
    try:
        if characters := _characters(document, _output_shape(module)):
            metadata["character"] = str_attr("\n".join(characters))
    except ValueError as error:
        warn(Diagnostic(f"{error}, so the model gets no dictionary; copy the model's own file again", config.name))
    if metadata:
        old = module.attributes.get(functions.METADATA)
        kept = old.data if isinstance(old, DictionaryAttr) else {}
        module.attributes[functions.METADATA] = DictionaryAttr({**metadata, **kept})
    try:
        if processing := read_processing(document):
            set_processing(module, processing)
    except ValueError as error:
        warn(Diagnostic(f"{error}, so the steps for pictures are not read; correct it", config.name))


def _output_shape(module: ModuleOp) -> tuple[int | None, ...] | None:
    outputs = functions.returned(functions.entry_function(module))
    info = type_info(outputs[0].type) if len(outputs) == 1 else None
    return info.dims if info else None


def _characters(document: Any, output: tuple[int | None, ...] | None) -> list[str]:
    """A recogniser returns [lines, steps, classes]. CTC's classes are a blank, the characters, and perhaps a space."""
    characters, decoder = at(document, "PostProcess", "character_dict"), at(document, "PostProcess", "name")
    is_ctc, rank = decoder == "CTCLabelDecode", len(output or ())
    if not (isinstance(characters, list) and all(isinstance(character, str) for character in characters)):
        if is_ctc or characters or (rank == 3 and not decoder and _is_named_recogniser(document)):
            raise ValueError("the list PostProcess.character_dict is missing, as if the file were cut short")
        return []
    if sum(map(len, characters)) > MOST_BYTES or any("\n" in character for character in characters):
        raise ValueError("character_dict can't be written one to a line")
    if is_ctc and rank > 3:
        raise ValueError("this is a text recogniser's file, and the model is not one")
    if is_ctc and rank == 3 and output and output[2] and output[2] - len(characters) not in (1, 2):
        raise ValueError(f"character_dict has {len(characters)} entries, but the model has {output[2]} classes")
    return characters


def _is_named_recogniser(document: Any) -> bool:
    name = at(document, "Global", "model_name")
    return isinstance(name, str) and "_rec" in name.lower()
