"""Prints MLIR text that parses back without loss."""

from __future__ import annotations

import io
from pathlib import Path

from xdsl.dialects.builtin import ArrayAttr, DenseIntOrFPElementsAttr, IntegerAttr, i64
from xdsl.ir import Attribute, Operation
from xdsl.printer import Printer

from p2o.dialects.core.locations import origin
from p2o.dialects.paddle import PaddleOp
from p2o.dialects.weights import StringsAttr, print_tensor, to_tensor
from p2o.support.diagnostics import StrPath
from p2o.support.output_files import output_file


class _Printer(Printer):
    folder: Path | None = None
    """Where the text will lie. Paths of weight files are relative to it."""

    def print_attribute(self, attribute: Attribute) -> None:
        if isinstance(attribute, DenseIntOrFPElementsAttr | StringsAttr) and to_tensor(attribute) is not None:
            print_tensor(self, attribute)
        elif isinstance(attribute, ArrayAttr):
            with self.in_square_brackets():
                self.print_list(attribute.data, self._print_item)
        else:
            super().print_attribute(attribute)

    def _print_item(self, item: Attribute) -> None:
        if isinstance(item, IntegerAttr) and item.type == i64:  # As MLIR does, and xDSL does not.
            self.print_int(item.value.data)
        else:
            self.print_attribute(item)

    def print_string_literal(self, string: str) -> None:
        if string.isprintable() and '"' not in string and "\\" not in string:  # Chinese names stay readable.
            self.print_string(f'"{string}"')
        else:
            self.print_bytes_literal(string.encode(errors="replace"))

    def print_operation_type(self, op: Operation) -> None:
        super().print_operation_type(op)
        # Nodes are named after layers, so a paddle op's layer is part of the program.
        if isinstance(op, PaddleOp) and not self.print_debuginfo and (layer := origin(op).layer):
            self.print_string(" loc(")
            self.print_string_literal(layer)
            self.print_string(")")


def to_text(op: Operation, *, folder: Path | None = None, locations: bool = False, generic: bool = False) -> str:
    stream = io.StringIO()
    printer = _Printer(stream, print_generic_format=generic, print_debuginfo=locations)
    printer.folder = folder
    printer.print_op(op)
    return stream.getvalue() + "\n"


def folder_of(output: StrPath) -> Path | None:
    return None if output == "-" else Path(output).absolute().parent


def write_mlir(op: Operation, output: StrPath) -> None:
    text = to_text(op, folder=folder_of(output))
    with output_file(output) as file:
        file.write(text.encode())
