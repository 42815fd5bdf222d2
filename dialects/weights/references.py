"""How text refers to weight files: each is declared once, on the module, and its tensors use the declared name."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from xdsl.ir import Data
from xdsl.irdl import irdl_attr_definition

from p2o.dialects.core.dtypes import Array
from p2o.dialects.weights.file import WeightFile
from p2o.support.diagnostics import P2OError

if TYPE_CHECKING:
    from xdsl.parser import AttrParser
    from xdsl.printer import Printer

FILES = "weights.files"
"""The module attribute that holds the declarations. Only text has it."""
ELIDED = "__elided__"
"""Stands for a tensor or a long string that was left out of the text."""
WAS_ELIDED = "was elided; print the text again without --mlir-elide-elementsattrs-if-larger"


class Declaration(NamedTuple):
    name: str
    path: str
    digest: str


@irdl_attr_definition
class FileAttr(Data[Declaration]):
    """`#weights.file<@name, "path", "digest">`, with the path relative to the text's own folder."""

    name = "weights.file"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> Declaration:
        with parser.in_angle_brackets():
            name = parser.parse_symbol_name().data
            parser.parse_punctuation(",")
            return Declaration(name, *_parse_path_and_digest(parser))

    def print_parameter(self, printer: Printer) -> None:
        with printer.in_angle_brackets():
            printer.print_string(f"@{self.data.name}, ")
            printer.print_list(self.data[1:], printer.print_string_literal)


class ElidedFile(WeightFile):
    """Where the tensors lie that text has left out."""

    def __init__(self) -> None:
        self.path = Path(ELIDED)

    def read(self, offset: int, size: int) -> Array:
        raise P2OError(f"a weight {WAS_ELIDED}")

    def chunks(self, offset: int, size: int) -> Iterator[Array]:
        yield self.read(offset, size)


def _parse_path_and_digest(parser: AttrParser) -> tuple[str, str]:
    path = parser.parse_str_literal()
    parser.parse_punctuation(",")
    return path, parser.parse_str_literal()


def parse_file(parser: AttrParser) -> WeightFile:
    """A declared name, or a path and a digest."""
    position, name = parser.pos, parser.parse_optional_symbol_name()
    key = name.data if name is not None else _parse_path_and_digest(parser)
    files = parser.__dict__.setdefault("weight_files", {})  # Each file is found and hashed once per parse.
    if key not in files:
        path, digest = _declared(parser, key, position) if isinstance(key, str) else key
        files[key] = WeightFile.find(path, digest, Path(parser.lexer.input.name).parent)
    file: WeightFile = files[key]
    return file


def _declared(parser: AttrParser, name: str, use: int) -> tuple[str, str]:
    """Looks ahead too, because in generic form a module's attributes follow its body."""
    found = re.search(rf"#weights\.file<\s*@{re.escape(name)}\s*,", parser.lexer.input.content)
    if found is None:
        parser.raise_error(f"the weight file @{name} is not declared; copy the module's '{FILES}' here too", use)
    here = parser._current_token.span.start
    parser._resume_from(found.end())
    declared = _parse_path_and_digest(parser)
    parser._resume_from(here)
    return declared


def declare(file: WeightFile, folder: Path | None) -> Declaration:
    """The name comes from the digest, so that texts can be concatenated."""
    name = "file_" + re.sub(r"[^0-9A-Za-z]", "", file.digest.partition(":")[2])[:8]
    return Declaration(name, _path_from(folder, file), file.digest)


def _path_from(folder: Path | None, file: WeightFile) -> str:
    """Text that goes to a pipe has no folder, so its paths start from the working directory, if they were given so."""
    path = Path(os.path.realpath(file.path.parent), file.path.name)
    if folder is None and not file.was_relative:
        return path.as_posix()
    try:
        return Path(os.path.relpath(path, os.path.realpath(folder or "."))).as_posix()
    except ValueError:  # They are on different Windows drives.
        return path.as_posix()
