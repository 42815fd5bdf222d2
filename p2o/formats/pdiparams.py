"""Indexes a `.pdiparams` file against the weights that a program declares. The bytes stay on disk."""

from __future__ import annotations

import math
import struct
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import BinaryIO

from p2o.dialects.core.dtypes import BY_NAME, DType
from p2o.dialects.core.types import TypeInfo
from p2o.dialects.weights import Stored, byte_size
from p2o.dialects.weights.file import WeightFile
from p2o.formats.files.parts import Part
from p2o.formats.protobuf import read_varint, varint
from p2o.support.diagnostics import P2OError

DTYPES = {
    code: BY_NAME[name]
    for code, name in {
        **dict(enumerate(["bool", "int16", "int32", "int64", "float16", "float32", "float64"])),
        **dict(enumerate(["uint8", "int8", "bfloat16", "complex64", "complex128"], 20)),
        **{32: "float8_e4m3fn", 33: "float8_e5m2", 36: "uint16", 37: "uint32", 38: "uint64"},
    }.items()
}
_LONGEST_DESCRIPTION = 1024
_MOST_LOD_LEVELS = 16
_SAME_EXPORT = "use the program and the weights of one export"


class _Truncated(Exception):
    pass


def index_weights(
    part: Part,
    declared: Mapping[str, TypeInfo],
    records: Iterable[str] = (),
    fits: Callable[[str, Stored], bool] | None = None,
) -> dict[str, Stored]:
    """The records have no names: they follow the sorted names of the declared weights and of any other `records`.

    Each must have its declared type, unless there is a `fits` to say which will do.
    """
    names = sorted({*declared, *records})
    if names and not part.size:
        raise part.error(f"the file is empty, but the program has {len(names)} weights; copy it again")
    stored, end = {}, part.offset + part.size
    with part.open() as file:
        weights = WeightFile(part.path)
        for number, name in enumerate(names, 1):
            try:
                found = Stored(*_read_header(file, end), weights, file.tell())
                if name in declared:
                    if not (fits(name, found) if fits else _has_type(found, declared[name])):
                        raise _mismatch(name, found, declared[name], part)
                    stored[name] = found
                _skip(file, byte_size(found), end)
            except _Truncated:
                place = f"the weight '{name}' ({number} of {len(names)})"
                advice = f"copy it again, and {_SAME_EXPORT}"
                raise part.error(f"the file is truncated: it ends before {place} does; {advice}") from None
            except ValueError:
                raise part.error(
                    f"there is no Paddle tensor where the weight '{name}' should be; {_SAME_EXPORT}"
                ) from None
        if extra := end - file.tell():
            raise part.error(
                f"the file is too long: {extra} bytes follow the program's {len(names)} weights; {_SAME_EXPORT}"
            )
    return stored


def write_weights(weights: Mapping[str, Stored], path: Path) -> None:
    """Gathers weights into one file, as Paddle would save them."""
    codes = {dtype: code for code, dtype in DTYPES.items()}
    with path.open("wb") as file:
        for _, weight in sorted(weights.items()):
            description = bytes([0x08, codes[weight.dtype]]) + b"".join(b"\x10" + varint(n) for n in weight.shape)
            file.write(struct.pack("<IQIi", 0, 0, 0, len(description)) + description)
            file.writelines(chunk.data for chunk in weight.file.chunks(weight.offset, byte_size(weight)))


def _has_type(found: Stored, declared: TypeInfo) -> bool:
    dims = declared.dims or ()
    same_shape = len(dims) == len(found.shape) and all(want in (None, size) for want, size in zip(dims, found.shape))
    return found.dtype is declared.dtype and same_shape


def _mismatch(name: str, found: Stored, declared: TypeInfo, part: Part) -> P2OError:
    types = f"is {found.dtype}{list(found.shape)} here, but {declared.dtype}{list(declared.dims or ())} in the program"
    return part.error(f"these are not the program's weights: '{name}' {types}; {_SAME_EXPORT}")


def _take(file: BinaryIO, count: int, end: int) -> bytes:
    if file.tell() + count > end or len(data := file.read(count)) < count:
        raise _Truncated
    return data


def _skip(file: BinaryIO, count: int, end: int) -> None:
    if file.tell() + count > end:
        raise _Truncated
    file.seek(count, 1)


def _read_header(file: BinaryIO, end: int) -> tuple[DType, tuple[int, ...]]:
    version, levels = struct.unpack("<IQ", _take(file, 12, end))
    if version or levels > _MOST_LOD_LEVELS:
        raise ValueError
    for _ in range(levels):
        _skip(file, int.from_bytes(_take(file, 8, end), "little"), end)
    version, length = struct.unpack("<Ii", _take(file, 8, end))
    if version or not 0 < length <= _LONGEST_DESCRIPTION:
        raise ValueError
    numbers = _varints(_take(file, length, end))
    tags, fields = numbers[::2], numbers[1::2]
    if not fields or tags != [0x08] + [0x10] * (len(fields) - 1) or fields[0] not in DTYPES:
        raise ValueError
    if math.prod(filter(None, fields[1:])) >> 60:  # An empty tensor passes the check of the file's size.
        raise ValueError
    return DTYPES[fields[0]], tuple(fields[1:])


def _varints(data: bytes) -> list[int]:
    numbers, position = [], 0
    while position < len(data):
        number, position = read_varint(data, position, len(data))
        numbers.append(number)
    return numbers
