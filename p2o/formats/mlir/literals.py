"""Parses the tensors, locations and aliases of MLIR text, where xDSL's parser falls short of MLIR's."""

from __future__ import annotations

import math
import re
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
from xdsl.context import Context
from xdsl.dialects.builtin import AnyFloat, LocationAttr, StringAttr
from xdsl.ir import Attribute
from xdsl.parser import AttrParser, Parser
from xdsl.utils.mlir_lexer import MLIRLexer, MLIRToken, MLIRTokenKind, StringLiteral

from p2o.dialects.core.constraints import with_suggestion
from p2o.dialects.core.dtypes import BOOL
from p2o.dialects.core.types import type_info
from p2o.dialects.weights import Dense, Stored, StringsAttr, parse_static_type, tensor_attr
from p2o.dialects.weights.references import ELIDED, ElidedFile
from p2o.formats.limits import MOST_EXPANSION, MOST_INLINE_ELEMENTS

_QUOTED_TENSOR = re.compile(r'<(?:"(?:[^"\\]++|\\.)*+"|[][,\s])*+>\s*:\s*tensor<[\dx]*(!onnx\.String|i1)>')
_STRING_TYPE = re.compile(r":\s*!onnx\.String\b")
_LOCATION_ALIAS = re.compile(r"(?m)^(#[\w.$-]+) *= *loc\(")
_FREE_ALIAS_EXPANSION = 1 << 20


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


class LiteralParser(Parser):
    def __init__(self, context: Context, text: str, name: str) -> None:
        self._elements_left = 4 * MOST_INLINE_ELEMENTS + len(text)
        self._alias_sizes: dict[str, int] = {}
        """How many characters each alias would take if it were spelt out."""
        self._expansion = 0
        """The same for all uses of aliases so far."""
        super().__init__(context, text, name)
        self.lexer.__class__ = _Lexer

    # Aliases

    def _parse_alias_def(self) -> None:
        alias, start, before = self._current_token.text, self.pos, self._expansion
        super()._parse_alias_def()  # type: ignore[no-untyped-call]
        self._alias_sizes[alias] = self.pos - start + self._expansion - before

    def _parse_extended_type_or_attribute(self, attr_or_dialect_name: str, is_type: Any) -> Any:
        if "." not in attr_or_dialect_name and self._current_token.kind is not MLIRTokenKind.LESS:
            alias = ("!" if is_type else "#") + attr_or_dialect_name
            if alias not in self.attribute_aliases:
                complaint = with_suggestion(f"the alias {alias} is not defined", alias, self.attribute_aliases)
                self.raise_error(complaint, self.lexer.input.content.rfind(alias, 0, self.pos))
            self._expand(alias)
        return super()._parse_extended_type_or_attribute(attr_or_dialect_name, is_type)

    def _expand(self, alias: str) -> None:
        """Aliases that each use the last one twice would take for ever to compare or print."""
        self._expansion += self._alias_sizes[alias]
        if self._expansion > _FREE_ALIAS_EXPANSION + MOST_EXPANSION * self.lexer.input.len:
            self.raise_error(f"aliases make the text more than {MOST_EXPANSION} times as long, which is the limit")

    def _parse_location(self) -> LocationAttr:
        """MLIR defines most aliases of locations at the end of the text, after their uses."""
        alias = self._current_token.text
        if self._current_token.kind is not MLIRTokenKind.HASH_IDENT or alias not in self._location_aliases:
            return super()._parse_location()
        self._consume_token()
        if isinstance(start := self._location_aliases[alias], int):
            here, before = self.pos, self._expansion
            self._resume_from(start)
            self._location_aliases[alias] = self._parse_location()
            self._alias_sizes[alias] = self.pos - start + self._expansion - before
            self._resume_from(here)
        self._expand(alias)
        location = self._location_aliases[alias]
        assert not isinstance(location, int)
        return location

    @cached_property
    def _location_aliases(self) -> dict[str, int | LocationAttr]:
        """Each is where its definition starts, until it is parsed."""
        return {match[1]: match.end() for match in _LOCATION_ALIAS.finditer(self.lexer.input.content)}

    # Strings and tensors

    def _parse_optional_builtin_attr(self) -> Attribute | None:
        """MLIR lets a string have a type, as in `"cat" : !onnx.String`."""
        attribute = super()._parse_optional_builtin_attr()
        if isinstance(attribute, StringAttr) and _STRING_TYPE.match(self.lexer.input.content, self.pos):
            self._parse_attribute_type()
        return attribute

    def _parse_optional_builtin_parametrized_attr(self) -> Attribute | None:
        if self.parse_optional_keyword("sparse"):
            return self._parse_sparse()
        return super()._parse_optional_builtin_parametrized_attr()

    def _parse_sparse(self) -> Attribute:
        """`sparse<coordinates, values> : type`, which becomes dense."""
        coordinates: list[AttrParser._TensorLiteralElement] = []
        values: list[AttrParser._TensorLiteralElement] = []
        with self.in_angle_brackets():
            if self._current_token.kind is not MLIRTokenKind.GREATER:
                coordinates, _ = self._parse_tensor_literal()
                self.parse_punctuation(",")
                values, _ = self._parse_tensor_literal()
        self.parse_punctuation(":")
        position, type = self.pos, self._parse_dense_literal_type()
        info, shape = type_info(type), type.get_shape()
        if info is None or not info.dtype.is_computable or not shape:
            self.raise_error(f"a sparse tensor can't have the type {type}", position)
        indices = np.array([item.to_int(self, allow_negative=False) for item in coordinates], np.int64)
        if len(coordinates) == 1:  # One number stands for every coordinate.
            indices = indices.repeat(len(shape))
        array = np.zeros(shape, info.dtype.numpy)
        array[tuple(indices.reshape(-1, len(shape)).T)] = [item.to_type(self, type.element_type) for item in values]
        return tensor_attr(Dense(info.dtype, shape, info.dtype.cast(array)))

    def _parse_builtin_dense_resource_attr(self) -> Any:
        """Each elided tensor gets a place of its own, so that no two are taken to be equal."""
        place = self.pos
        with self.in_angle_brackets():
            if not self.parse_optional_keyword(ELIDED):
                self.raise_error("p2o can't read a tensor from a resource; write it as dense<...>")
        return tensor_attr(Stored(*parse_static_type(self), ElidedFile(), place))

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
