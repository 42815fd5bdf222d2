"""Parses MLIR text, and remembers where each op stands in it."""

from __future__ import annotations

import bisect
import itertools
import math
import re
import sys
from contextlib import nullcontext, suppress
from functools import cached_property
from typing import Any

import numpy as np
from xdsl.context import Context
from xdsl.dialects.builtin import AnyFloat, FileLineColLoc, IntAttr, LocationAttr, ModuleOp, NameLoc, UnknownLoc
from xdsl.ir import Operation
from xdsl.parser import AttrParser, Parser
from xdsl.utils.exceptions import DiagnosticException, ParseError
from xdsl.utils.mlir_lexer import MLIRLexer, MLIRToken, MLIRTokenKind, StringLiteral

from p2o.dialects.context import make_context
from p2o.dialects.core.attributes import str_attr
from p2o.dialects.core.dtypes import BOOL
from p2o.dialects.core.locations import named
from p2o.dialects.verification import verify
from p2o.dialects.weights import Dense, StringsAttr, tensor_attr
from p2o.formats.files.parts import STDIN
from p2o.formats.limits import DEEPEST_NESTING, MOST_INLINE_ELEMENTS, MOST_OPS, MOST_PROGRAM_BYTES
from p2o.support.diagnostics import Diagnostic, P2OError, StrPath

_ENCLOSING_OPS = 3  # A module, a function, and the op itself.
_QUOTED_TENSOR = re.compile(r'<(?:"(?:[^"\\]++|\\.)*+"|[][,\s])*+>\s*:\s*tensor<[\dx]*(!onnx\.String|i1)>')
_LOCATION_ALIAS = re.compile(r"(?m)^(#[\w.$-]+) *= *loc\(")


class _BitPattern(AttrParser._TensorLiteralElement):
    """MLIR spells infinities and NaN in hex. xDSL would read that as a large number."""

    def to_type(self, parser: AttrParser, type: Any) -> Any:
        if isinstance(type, AnyFloat) and isinstance(self.value, int):
            return next(type.iter_unpack(self.value.to_bytes(type.compile_time_size, "little")))
        return super().to_type(parser, type)


class _Lexer(MLIRLexer):
    def _lex_string_literal(self, start_pos: int) -> MLIRToken:
        """MLIR escapes every byte of text that is not ASCII. xDSL would take that for binary data."""
        token = super()._lex_string_literal(start_pos)
        if token.kind is MLIRTokenKind.BYTES_LIT:
            with suppress(UnicodeDecodeError):
                StringLiteral.from_span(token.span).bytes_contents.decode()
                return MLIRToken(MLIRTokenKind.STRING_LIT, token.span)
        return token


class _Parser(Parser):
    def __init__(self, context: Context, text: str, name: str) -> None:
        self._line_starts = [0, *(match.end() for match in re.finditer("\n", text))]
        self._depth = self._op_count = 0
        self._elements_left = 4 * MOST_INLINE_ELEMENTS + len(text)
        super().__init__(context, text, name)
        self.lexer.__class__ = _Lexer

    def parse_operation(self) -> Operation:
        line, column = _place(self._line_starts, self._current_token.span.start)
        self._depth += 1
        self._op_count += 1
        if self._depth > DEEPEST_NESTING + _ENCLOSING_OPS:
            self.raise_error(f"loops and branches are nested deeper than the limit of {DEEPEST_NESTING}")
        if self._op_count > MOST_OPS:
            self.raise_error(f"there are more ops than the limit of {MOST_OPS}")
        op = super().parse_operation()
        self._depth -= 1
        place = FileLineColLoc(str_attr(self.lexer.input.name), IntAttr(line), IntAttr(column))
        if isinstance(op.location, UnknownLoc):
            op.location = place
        elif isinstance(op.location, NameLoc) and not isinstance(op.location.location, NameLoc | FileLineColLoc):
            op.location = named(op.location.desc.data, place)
        return op

    def _parse_location(self) -> LocationAttr:
        """MLIR defines most aliases of locations at the end of the text, after their uses."""
        alias = self._current_token.text
        if self._current_token.kind is not MLIRTokenKind.HASH_IDENT or alias not in self._location_aliases:
            return super()._parse_location()
        self._consume_token()
        if isinstance(definition := self._location_aliases[alias], int):
            here = self._current_token.span.start
            self._resume_from(definition)
            definition = self._location_aliases[alias] = self._parse_location()
            self._resume_from(here)
        return definition

    @cached_property
    def _location_aliases(self) -> dict[str, int | LocationAttr]:
        """Each is where its definition starts, until it is parsed."""
        return {match[1]: match.end() for match in _LOCATION_ALIAS.finditer(self.lexer.input.content)}

    def _parse_builtin_dense_attr(self) -> Any:
        """xDSL lacks tensors of strings, and of booleans in hex, which have eight to a byte."""
        match = _QUOTED_TENSOR.match(self.lexer.input.content, self._current_token.span.start)
        if match and match[1] == "!onnx.String":
            with self.in_angle_brackets():
                literal = [] if self._current_token.kind is MLIRTokenKind.GREATER else StringsAttr.parse_literal(self)
            return StringsAttr(StringsAttr.parse_type_of(self, literal))
        if not match or not match[0].startswith('<"0x'):
            return super()._parse_builtin_dense_attr()
        with self.in_angle_brackets():
            data = np.frombuffer(bytes.fromhex(self.parse_str_literal()[2:]), np.uint8)
        self.parse_punctuation(":")
        shape = self._parse_dense_literal_type().get_shape()
        if data.size == (math.prod(shape) + 7) // 8:
            data = np.unpackbits(data, count=math.prod(shape), bitorder="little")
        array = np.full(shape, data[0] if data.size == 1 else data.reshape(shape), bool)
        return tensor_attr(Dense(BOOL, shape, array))

    def _parse_tensor_literal(self) -> tuple[list[AttrParser._TensorLiteralElement], list[int]]:
        elements, shape = super()._parse_tensor_literal()
        is_hex = re.compile("0[xX]").match
        return [_BitPattern(e.is_negative, e.value, e.span) if is_hex(e.span.text) else e for e in elements], shape

    def _parse_dense_literal_type(self) -> Any:
        type = super()._parse_dense_literal_type()
        # A splat is expanded as it is read. A literal that spells out its elements is as long as they are.
        count = math.prod(filter(None, type.get_shape()))
        self._elements_left -= count
        if count > max(MOST_INLINE_ELEMENTS, self.lexer.input.len) or self._elements_left < 0:
            limits = f"{MOST_INLINE_ELEMENTS} elements, and all together four times that"
            self.raise_error(f"an inline tensor may have {limits}; use onnx.ConstantOfShape")
        return type


def _place(line_starts: list[int], position: int) -> tuple[int, int]:
    line = bisect.bisect_right(line_starts, position)
    return line, position - line_starts[line - 1] + 1


def parse_mlir(text: str, name: str = STDIN, context: Context | None = None) -> ModuleOp:
    """Parses and verifies. Weight files are looked for in the folder of `name`."""
    parser = None
    try:
        parser = _Parser(context or make_context(), text, name)
        module = parser.parse_module()
        verify(module)
    except ParseError as error:
        line_starts = [0, *(match.end() for match in re.finditer("\n", text))]
        raise P2OError(Diagnostic(error.msg, name, *_place(line_starts, error.span.start))) from None
    except P2OError as error:
        error.attribute_to(name)
        raise
    except RecursionError:
        raise P2OError("the text is nested too deeply", file=name) from None
    except (DiagnosticException, ArithmeticError, AssertionError, LookupError, TypeError, ValueError) as error:
        place = _place(parser._line_starts, parser.pos) if parser else (None, None)
        raise P2OError(Diagnostic(f"this is not valid MLIR: {' '.join(str(error).split())}", name, *place)) from None
    return module


def read_text(path: StrPath) -> tuple[str, str]:
    """The text of a file, or of standard input for `-`, and its name in diagnostics."""
    name = STDIN if path == "-" else str(path)
    try:
        with nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb") as file:
            data = b"".join(itertools.islice(iter(lambda: file.read(1 << 20), b""), (MOST_PROGRAM_BYTES >> 20) + 1))
        if len(data) > MOST_PROGRAM_BYTES:
            raise P2OError(f"the text is larger than the limit of {MOST_PROGRAM_BYTES >> 20} MiB", file=name)
        text = data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except OSError as error:
        raise P2OError(f"can't be read: {error.strerror}", file=name) from None
    except UnicodeDecodeError:
        raise P2OError("this is not MLIR text; import a model with p2o-translate first", file=name) from None
    return text.replace("\r\n", "\n"), name


def read_mlir(path: StrPath) -> ModuleOp:
    return parse_mlir(*read_text(path))
