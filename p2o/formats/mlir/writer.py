"""Prints MLIR text that a person can read, and that parses back without loss."""

from __future__ import annotations

import io
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from xdsl.dialects.builtin import ArrayAttr, IntegerAttr, ModuleOp, StringAttr, i64
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Block, Operation, SSAValue
from xdsl.printer import Printer

from p2o.dialects import functions
from p2o.dialects.core.locations import origin
from p2o.dialects.core.types import make_type
from p2o.dialects.paddle import PaddleOp
from p2o.dialects.weights import Dense, Derived, Stored, Tensor, is_elided, print_dense, to_tensor
from p2o.dialects.weights.references import ELIDED, FILES, Declaration, FileAttr, declare
from p2o.formats.mlir.layout import has_long_metadata, in_reading_order, metadata_ops
from p2o.formats.mlir.names import ValueNames
from p2o.support.diagnostics import StrPath
from p2o.support.output_files import output_file

_LONGEST_STRING_NEVER_ELIDED = 160
"""Names and the values of enumerations are shorter."""


class _Printer(Printer):
    def __init__(self, root: Operation, folder: Path | None, most_elements: float, **options: Any) -> None:
        super().__init__(**options)
        self._root = root
        self._folder = folder
        self._most_elements = most_elements
        self._names = ValueNames(() if isinstance(root, ModuleOp) else list(root.walk()))
        self._trailing = list(metadata_ops(root)) if isinstance(root, ModuleOp) else []
        self._declared: dict[str, Declaration] = {}
        """The module's weight files, by digest."""

    # Values and ops

    def print_ssa_value(self, value: SSAValue) -> str:
        self.print_string(f"%{self._names[value]}")
        return self._names[value]

    def print_op(self, op: Operation) -> None:
        attributes, names = op.attributes, self._names
        if isinstance(op, FuncOp):
            self._names = ValueNames(list(op.walk()))
        if isinstance(op, FuncOp | ModuleOp) and isinstance(self._root, ModuleOp):
            op.attributes = self._shown_attributes(op)
        try:
            super().print_op(op)
        finally:
            op.attributes, self._names = attributes, names

    def _shown_attributes(self, op: Operation) -> dict[str, Attribute]:
        shown = dict(op.attributes)
        if has_long_metadata(op):
            del shown[functions.METADATA]
        if op is self._root:
            for tensor in (tensor for inner in op.walk() for tensor in self._stored_tensors(inner)):
                if tensor.file.digest not in self._declared:
                    self._declared[tensor.file.digest] = declare(tensor.file, self._folder)
            if self._declared:
                shown[FILES] = ArrayAttr(map(FileAttr, self._declared.values()))
        return shown

    def print_block(self, block: Block, print_block_args: bool = True, print_block_terminator: bool = True) -> None:
        if print_block_args:
            self._print_new_line()
            self.print_block_name(block)
            if block.args:
                with self.in_parens():
                    self.print_list(block.args, self.print_block_argument)
            self.print_string(":")
        with self.indented():
            for op in (*in_reading_order(block), *(self._trailing if block.parent_op() is self._root else ())):
                self._print_new_line()
                self.print_op(op)

    def print_operation_type(self, op: Operation) -> None:
        super().print_operation_type(op)
        # Nodes are named after layers, so a paddle op's layer is part of the program.
        if isinstance(op, PaddleOp) and not self.print_debuginfo and (layer := origin(op).layer):
            self.print_string(" loc(")
            self.print_string_literal(layer)
            self.print_string(")")

    # Attributes

    def print_attribute(self, attribute: Attribute) -> None:
        if isinstance(attribute, ArrayAttr):
            with self.in_square_brackets():
                self.print_list(attribute.data, self._print_item)
        elif isinstance(attribute, StringAttr) and not self.printing_location:
            is_long = len(attribute.data) > max(self._most_elements, _LONGEST_STRING_NEVER_ELIDED)
            self.print_string_literal(ELIDED if is_long else attribute.data)
        elif (tensor := to_tensor(attribute)) is not None:
            self._print_tensor(attribute, tensor)
        else:
            super().print_attribute(attribute)

    def _print_item(self, item: Attribute) -> None:
        if isinstance(item, IntegerAttr) and item.type == i64:  # As MLIR does, and xDSL does not.
            self.print_int(item.value.data)
        else:
            self.print_attribute(item)

    def print_string_literal(self, string: str) -> None:
        """Chinese names stay readable."""
        if not string.isprintable() or '"' in string or "\\" in string:
            string = "".join(map(_escaped, string))
        self.print_string(f'"{string}"')

    # Tensors

    def _is_elided(self, tensor: Tensor) -> bool:
        return is_elided(tensor) or math.prod(tensor.shape) > self._most_elements

    def _print_tensor(self, attribute: Attribute, tensor: Tensor) -> None:
        type = make_type(tensor.dtype, tensor.shape)
        if self._is_elided(tensor):
            self.print_string(f"dense_resource<{ELIDED}> : ")
            self.print_attribute(type)
        elif isinstance(tensor, Dense):
            print_dense(self, tensor)
        elif isinstance(tensor, Stored) and (declared := self._declared.get(tensor.file.digest)):
            self.print_string(f"#weights.stored<@{declared.name}, {tensor.offset} : ")
            self.print_attribute(type)
            self.print_string(">")
        else:
            super().print_attribute(attribute)

    def _stored_tensors(self, op: Operation) -> Iterator[Stored]:
        pending = [to_tensor(attribute) for attribute in (*op.properties.values(), *op.attributes.values())]
        if isinstance(op, FuncOp) and not op.is_declaration:
            pending += [to_tensor(port.default) for port in functions.inputs(op) if port.default is not None]
        while pending:
            if (tensor := pending.pop()) is not None and not self._is_elided(tensor):
                if isinstance(tensor, Stored):
                    yield tensor
                elif isinstance(tensor, Derived):
                    pending += tensor.operands


def _escaped(character: str) -> str:
    if character.isprintable() and character not in '"\\':
        return character
    return "".join(f"\\{byte:02X}" for byte in character.encode(errors="replace"))


def to_text(
    op: Operation,
    *,
    folder: Path | None = None,
    locations: bool = False,
    generic: bool = False,
    most_elements: int | None = None,
) -> str:
    """Paths of weight files are relative to `folder`. Tensors and strings beyond `most_elements` are elided."""
    stream, limit = io.StringIO(), math.inf if most_elements is None else most_elements
    _Printer(op, folder, limit, stream=stream, print_generic_format=generic, print_debuginfo=locations).print_op(op)
    return stream.getvalue() + "\n"


def folder_of(output: StrPath) -> Path | None:
    return None if output == "-" else Path(output).absolute().parent


def write_mlir(op: Operation, output: StrPath, most_elements: int | None = None) -> None:
    text = to_text(op, folder=folder_of(output), most_elements=most_elements)
    with output_file(output) as file:
        file.write(text.encode())
