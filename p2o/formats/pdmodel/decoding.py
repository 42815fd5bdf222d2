"""Decodes the `ProgramDesc` protobuf of a .pdmodel file."""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterator
from typing import Any

from p2o.dialects.core.dtypes import FLOAT32
from p2o.formats.limits import HIGHEST_RANK, MOST_OPS
from p2o.formats.pdiparams import DTYPES
from p2o.formats.pdmodel.program import Block, Op, Program, Reference, Variable, VariableKind
from p2o.formats.protobuf import read_varint
from p2o.support.diagnostics import P2OError

MOST_FIELDS = 1 << 24
"""In a whole program, counting each number of a list. A field can take one byte in the file and a hundred in memory."""

_VARINT, _FIXED64, _SIZED, _FIXED32 = 0, 1, 2, 5
_WIDTHS = {_FIXED64: 8, _FIXED32: 4}
_CALL_STACK = b"\n\x0cop_callstack"
_LONGEST_CACHED = 200

Field = Any
"""A number for a varint, and a view of the bytes for any other wire type."""


def decode_program(data: bytes) -> Program:
    try:
        return _Decoder().program(memoryview(data))
    except (LookupError, TypeError, ValueError, struct.error) as error:
        cause = error if type(error) is ValueError else "a field holds what its kind can't"
        raise P2OError(f"this .pdmodel program is damaged: {cause}; download or export it again") from None


def _varint(data: Field, position: int, end: int) -> tuple[int, int]:
    """Nearly all take one byte."""
    if position < end and data[position] < 128:
        return data[position], position + 1
    return read_varint(data, position, end)


def _signed(number: int) -> int:
    number &= (1 << 64) - 1
    return number - (1 << 64) if number >> 63 else number


def _text(data: Field) -> str:
    return str(data, "utf-8", "replace")


def _double(data: Field) -> float:
    return float(struct.unpack("<d", data)[0])


class _Decoder:
    def __init__(self) -> None:
        self._fields_left = MOST_FIELDS
        self._ops_left = MOST_OPS
        self._attributes: dict[bytes, tuple[str, Any]] = {}
        """By their encoding. Most attributes of a program are repeats."""

    def program(self, data: memoryview) -> Program:
        program, version, has_op_versions = Program(), 0, False
        for number, value in self._fields(data):
            if number == 1:
                program.blocks.append(self._block(value, len(program.blocks)))
            elif number == 4:
                version = _signed(dict(self._fields(value)).get(1, 0))
            elif number == 5:
                has_op_versions = len(value) > 0
        if not program.blocks:
            raise ValueError("it has no blocks")
        program.release = divmod(version // 1000, 1000) if version > 0 else _guess_release(program, has_op_versions)
        return program

    def _count(self, fields: int = 1) -> None:
        self._fields_left -= fields
        if self._fields_left < 0:
            raise P2OError(f"the program has more than the limit of {MOST_FIELDS} fields and numbers")

    def _fields(self, data: memoryview) -> Iterator[tuple[int, Field]]:
        position, end = 0, len(data)
        while position < end:
            self._count()
            tag, position = _varint(data, position, end)
            if (wire := tag & 7) == _VARINT:
                number, position = _varint(data, position, end)
                yield tag >> 3, number
                continue
            if wire == _SIZED:
                length, position = _varint(data, position, end)
            elif (length := _WIDTHS.get(wire, 0)) == 0:
                raise ValueError("it is not valid protobuf")
            if position + length > end:
                raise ValueError("a field runs past the end, as in a truncated file")
            yield tag >> 3, data[position : position + length]
            position += length

    def _grouped(self, data: memoryview) -> dict[int, list[Field]]:
        groups: dict[int, list[Field]] = {}
        for number, value in self._fields(data):
            groups.setdefault(number, []).append(value)
        return groups

    def _block(self, data: memoryview, index: int) -> Block:
        block = Block()
        for number, value in self._fields(data):
            if number == 3:
                variable = self._variable(value)
                block.variables[variable.name] = variable
            elif number == 4:
                block.ops.append(self._op(value, index, len(block.ops)))
        if not block.ops:
            self._count_op()  # So that empty blocks are limited too.
        return block

    def _variable(self, data: memoryview) -> Variable:
        fields = dict(self._fields(data))
        name, type = _text(fields[1]), dict(self._fields(fields[2]))
        holder = type.get(4 if type[1] == VariableKind.ARRAY else 3)
        tensor = {} if holder is None else dict(self._fields(holder))
        description = self._grouped(tensor[1]) if 1 in tensor else {}
        dims = tuple([size if size >= 0 else None for size in self._integers(description.get(2, []))])
        if len(dims) > HIGHEST_RANK:
            raise P2OError(f"the variable '{name}' has rank {len(dims)}, and the limit is {HIGHEST_RANK}")
        # Variables that no kernel fills in can have any code.
        dtype = DTYPES.get(description.get(1, [-1])[-1], FLOAT32)
        return Variable(name, int(type[1]), dtype, dims, _signed(tensor.get(2, 0)), bool(fields.get(3)))

    def _count_op(self) -> None:
        self._ops_left -= 1
        if self._ops_left < 0:
            raise P2OError(f"the program has more than the limit of {MOST_OPS} ops")

    def _op(self, data: memoryview, block: int, index: int) -> Op:
        self._count_op()
        op = Op("", {}, {}, {}, block, index)
        for number, value in self._fields(data):
            if number in (1, 2):
                slot = self._grouped(value)
                (op.inputs if number == 1 else op.outputs)[_text(slot[1][-1])] = list(map(_text, slot.get(2, ())))
            elif number == 3:
                op.type = _text(value)
            elif number == 4 and value[: len(_CALL_STACK)] != _CALL_STACK:  # That is most of a file.
                name, op.attrs[name] = self._cached_attribute(value)
        if not op.type:
            raise ValueError("an op has no type")
        return op

    def _cached_attribute(self, data: memoryview) -> tuple[str, Any]:
        if len(data) > _LONGEST_CACHED:
            return self._attribute(data)
        if (key := data.tobytes()) not in self._attributes:
            self._attributes[key] = self._attribute(data)
        return self._attributes[key]

    def _attribute(self, data: memoryview) -> tuple[str, Any]:
        fields = self._grouped(data)
        name, kind = _text(fields[1][-1]), fields[2][-1]
        if kind not in _KINDS:
            raise ValueError(f"the attribute '{name:.60}' is of no known kind")
        number, decode, default = _KINDS[kind]
        values = decode(self, fields.get(number, []))
        if kind in (_VARIABLE, _VARIABLES):
            return name, Reference(values, is_list=kind == _VARIABLES)
        return name, values if default is None else values[-1] if values else default

    def _integers(self, fields: list[Field]) -> tuple[int, ...]:
        numbers = []
        for item in fields:
            if isinstance(item, int):
                numbers.append(item)
                continue
            position = 0
            while position < len(item):  # Packed.
                self._count()
                number, position = _varint(item, position, len(item))
                numbers.append(number)
        return tuple(map(_signed, numbers))

    def _booleans(self, fields: list[Field]) -> tuple[bool, ...]:
        return tuple(map(bool, self._integers(fields)))

    def _fixed(self, fields: list[Field], code: str) -> tuple[float, ...]:
        data = b"".join(fields)
        self._count(count := len(data) // struct.calcsize(code))
        return struct.unpack(f"<{count}{code}", data)

    def _floats(self, fields: list[Field]) -> tuple[float, ...]:
        return self._fixed(fields, "f")

    def _doubles(self, fields: list[Field]) -> tuple[float, ...]:
        return self._fixed(fields, "d")

    def _strings(self, fields: list[Field]) -> tuple[str, ...]:
        return tuple(map(_text, fields))

    def _scalars(self, fields: list[Field]) -> tuple[Any, ...]:
        return tuple([self._scalar(dict(self._fields(item))) for item in fields])

    def _scalar(self, fields: dict[int, Field]) -> Any:
        """A complex number is a pair."""
        match fields[1]:
            case 1:
                return bool(fields[2])
            case 2:
                return _signed(fields[3])
            case 3:
                return _double(fields[4])
        parts = dict(self._fields(fields[5]))
        return _double(parts[1]), _double(parts[2])


_VARIABLE, _VARIABLES = 13, 14
_KINDS: dict[int, tuple[int, Callable[[_Decoder, list[Field]], tuple[Any, ...]], Any]] = {
    0: (3, _Decoder._integers, 0),
    1: (4, _Decoder._floats, 0.0),
    2: (5, _Decoder._strings, ""),
    3: (6, _Decoder._integers, None),
    4: (7, _Decoder._floats, None),
    5: (8, _Decoder._strings, None),
    6: (10, _Decoder._booleans, False),
    7: (11, _Decoder._booleans, None),
    8: (12, _Decoder._integers, 0),  # A block.
    9: (13, _Decoder._integers, 0),
    10: (14, _Decoder._integers, None),  # Blocks.
    11: (15, _Decoder._integers, None),
    12: (16, _Decoder._doubles, None),
    _VARIABLE: (17, _Decoder._strings, None),
    _VARIABLES: (18, _Decoder._strings, None),
    15: (19, _Decoder._doubles, 0.0),
    16: (20, _Decoder._scalars, 0),
    17: (21, _Decoder._scalars, None),
}
"""For each kind of attribute: the field of its value, how to decode that, and what its absence means (None: a list)."""


def _guess_release(program: Program, has_op_versions: bool) -> tuple[int, int]:
    """A development build writes the version 0, so the file's features have to tell."""
    if not has_op_versions:
        return 1, 8
    variables = program.variables()
    made = (variables.get(name) for op in program.ops() if op.type in _SHOW_RANK_ZERO for name in op.written)
    has_scalars = any(v and v.kind == VariableKind.TENSOR and not v.dims for v in made)
    return (2, 6) if has_scalars else (2, 4)


_SHOW_RANK_ZERO = frozenset(["fill_constant", "slice", "scale", "reduce_sum", "reduce_mean", "reduce_max"])
"""Ops that always declare their result's shape. It is never empty before Paddle 2.5."""
