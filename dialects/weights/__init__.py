"""The weights dialect: constant tensors that are inline, on disk, or still to be computed from other tensors."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from xdsl.dialects.builtin import BytesAttr, DenseIntOrFPElementsAttr
from xdsl.ir import Attribute, Data, Dialect
from xdsl.irdl import irdl_attr_definition

from p2o.dialects.core.attributes import to_attribute, to_python
from p2o.dialects.core.dtypes import STRING, Array, DType
from p2o.dialects.core.literals import numbers_literal, print_strings
from p2o.dialects.core.types import NONE, is_none, make_type, type_info
from p2o.dialects.weights.file import WeightFile
from p2o.dialects.weights.references import ElidedFile, FileAttr, declare, parse_file

if TYPE_CHECKING:
    from xdsl.parser import AttrParser
    from xdsl.printer import Printer

_MOST_REPEATED_STRINGS = 1 << 16


class Dense(NamedTuple):
    dtype: DType
    shape: tuple[int, ...]
    array: Array


class Stored(NamedTuple):
    dtype: DType
    shape: tuple[int, ...]
    file: WeightFile
    offset: int


class Derived(NamedTuple):
    """The result of an ONNX op on other tensors. It is computed when it is written."""

    dtype: DType
    shape: tuple[int, ...]
    op: str
    operands: tuple[Tensor | None, ...]
    attrs: Mapping[str, Any]


Tensor = Dense | Stored | Derived


def is_elided(tensor: Tensor | None) -> bool:
    """Whether text has left out its contents, or what they are computed from."""
    if isinstance(tensor, Derived):
        return any(map(is_elided, tensor.operands))
    return isinstance(tensor, Stored) and isinstance(tensor.file, ElidedFile)


def byte_size(tensor: Tensor) -> int:
    """In a file. Strings count for nothing."""
    return (math.prod(tensor.shape) * tensor.dtype.bits + 7) // 8


def parse_static_type(parser: AttrParser, *, strings: bool | None = None) -> tuple[DType, tuple[int, ...]]:
    """`strings` says whether the elements must be strings, or must not."""
    parser.parse_punctuation(":")
    info = type_info(parser.parse_type())
    if info is None or info.containers or info.dims is None or None in info.dims:
        parser.raise_error("a weight needs a tensor type whose sizes are all known")
    if strings not in (None, info.dtype is STRING):
        parser.raise_error(f"expected a tensor of {'strings' if strings else 'numbers'}")
    return info.dtype, tuple(size or 0 for size in info.dims)


def _print_type(printer: Printer, tensor: Tensor) -> None:
    printer.print_string(" : ")
    printer.print_attribute(make_type(tensor.dtype, tensor.shape))


@irdl_attr_definition
class StoredAttr(Data[Stored]):
    """`#weights.stored<@file, offset : type>`. In place of a declared name may stand a path and a digest."""

    name = "weights.stored"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> Stored:
        with parser.in_angle_brackets():
            file = parse_file(parser)
            parser.parse_punctuation(",")
            offset = parser.parse_integer(allow_boolean=False, allow_negative=False)
            return Stored(*parse_static_type(parser, strings=False), file, offset)

    def print_parameter(self, printer: Printer) -> None:
        with printer.in_angle_brackets():
            printer.print_list(declare(self.data.file, None)[1:], printer.print_string_literal)
            printer.print_string(f", {self.data.offset}")
            _print_type(printer, self.data)


@irdl_attr_definition
class DerivedAttr(Data[Derived]):
    """`#weights.derived<"Op"(operands) {attributes} : type>`."""

    name = "weights.derived"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> Derived:
        def parse_operand() -> Tensor | None:
            attribute = parser.parse_attribute()
            if (tensor := to_tensor(attribute)) is None and not is_none(attribute):
                parser.raise_error("expected a constant tensor or none")
            return tensor

        with parser.in_angle_brackets():
            op = parser.parse_str_literal()
            operands = parser.parse_comma_separated_list(parser.Delimiter.PAREN, parse_operand)
            attrs = {name: to_python(value) for name, value in parser.parse_optional_dictionary_attr_dict().items()}
            return Derived(*parse_static_type(parser, strings=False), op, tuple(operands), attrs)

    def print_parameter(self, printer: Printer) -> None:
        with printer.in_angle_brackets():
            printer.print_string_literal(self.data.op)
            with printer.in_parens():
                operands = [NONE if tensor is None else tensor_attr(tensor) for tensor in self.data.operands]
                printer.print_list(operands, lambda operand: print_tensor(printer, operand))
            printer.print_op_attributes({name: to_attribute(value) for name, value in self.data.attrs.items()})
            _print_type(printer, self.data)

    # The default would compare and hash NumPy arrays.
    def __eq__(self, other: object) -> bool:
        return isinstance(other, DerivedAttr) and identity(self.data) == identity(other.data)

    def __hash__(self) -> int:
        return hash(identity(self.data))


class Strings(NamedTuple):
    shape: tuple[int, ...]
    items: tuple[str, ...]


@irdl_attr_definition
class StringsAttr(Data[Strings]):
    """MLIR's `dense<["a", "b"]> : type`, which xDSL lacks. Other xDSL tools spell it `#weights.strings<... : type>`."""

    name = "weights.strings"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> Strings:
        with parser.in_angle_brackets():
            return cls.parse_type_of(parser, cls.parse_literal(parser))

    @classmethod
    def parse_literal(cls, parser: AttrParser) -> Any:
        """A string, or nested lists of them."""
        items = parser.parse_optional_comma_separated_list(parser.Delimiter.SQUARE, lambda: cls.parse_literal(parser))
        return parser.parse_str_literal() if items is None else items

    @classmethod
    def parse_type_of(cls, parser: AttrParser, literal: Any) -> Strings:
        array, (_, shape) = np.array(literal, object), parse_static_type(parser, strings=True)
        if not array.ndim and math.prod(shape) <= _MOST_REPEATED_STRINGS:
            array = np.broadcast_to(array, shape)
        if (array.shape != shape and (array.size or 0 not in shape)) or not all(isinstance(s, str) for s in array.flat):
            parser.raise_error(f"the strings don't have the shape {list(shape)}")
        return Strings(shape, tuple(array.flat))

    def print_parameter(self, printer: Printer) -> None:
        with printer.in_angle_brackets():
            tensor = to_tensor(self)
            assert isinstance(tensor, Dense)
            print_strings(printer, tensor.array.tolist())
            _print_type(printer, tensor)


def identity(tensor: Tensor | None) -> object:
    """A hashable key. Tensors with equal keys are equal."""
    if isinstance(tensor, Dense):
        return tensor.dtype, tensor.shape, (*tensor.array.flat,) if tensor.dtype is STRING else tensor.array.tobytes()
    if isinstance(tensor, Derived):
        return tensor.dtype, tensor.shape, tensor.op, tuple(map(identity, tensor.operands)), tuple(tensor.attrs.items())
    return tensor


def tensor_attr(tensor: Tensor) -> Attribute:
    # One is made for every weight, and the constructors' checks are slow.
    attribute: Attribute
    if isinstance(tensor, Dense) and tensor.dtype is STRING:
        attribute = StringsAttr(Strings(tensor.shape, tuple(tensor.array.flat)))
    elif isinstance(tensor, Dense):
        data = BytesAttr.__new__(BytesAttr)
        data.__dict__["data"] = tensor.dtype.encode(tensor.array).tobytes()
        attribute = DenseIntOrFPElementsAttr.__new__(DenseIntOrFPElementsAttr)
        attribute.__dict__.update(type=make_type(tensor.dtype, tensor.shape), data=data, _tensor=tensor)
    else:
        attribute = object.__new__(StoredAttr if isinstance(tensor, Stored) else DerivedAttr)
        attribute.__dict__.update(data=tensor, _tensor=tensor)
    return attribute


def to_tensor(attribute: Attribute) -> Tensor | None:
    cache = attribute.__dict__
    if "_tensor" not in cache:
        cache["_tensor"] = _read(attribute)
    tensor: Tensor | None = cache["_tensor"]
    return tensor


def _read(attribute: Attribute) -> Tensor | None:
    if isinstance(attribute, StoredAttr | DerivedAttr):
        return attribute.data
    if isinstance(attribute, StringsAttr):
        shape, items = attribute.data
        return Dense(STRING, shape, np.array(items, object).reshape(shape))
    if isinstance(attribute, DenseIntOrFPElementsAttr) and (info := type_info(attribute.type)):
        shape = attribute.get_shape()
        return Dense(info.dtype, shape, info.dtype.decode(attribute.data.data).reshape(shape))
    return None


def print_tensor(printer: Printer, attribute: Attribute) -> None:
    """Prints any attribute. xDSL's own printer gets help with a dense one."""
    from xdsl.printer import Printer

    if type(printer) is Printer and isinstance(tensor := to_tensor(attribute), Dense):
        print_dense(printer, tensor)
    else:
        printer.print_attribute(attribute)


def print_dense(printer: Printer, tensor: Dense) -> None:
    """xDSL's own form loses infinities, NaN, -0.0 and some large floats."""
    printer.print_string("dense")
    with printer.in_angle_brackets():
        if tensor.dtype is STRING:
            print_strings(printer, tensor.array.tolist())
        else:
            printer.print_string(numbers_literal(tensor.dtype, tensor.array))
    _print_type(printer, tensor)


Weights = Dialect("weights", [], [FileAttr, StoredAttr, DerivedAttr, StringsAttr])
