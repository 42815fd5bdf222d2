"""Protobuf's wire format. A library would want whole messages in memory, and importing onnx is slow."""

from __future__ import annotations

import mmap
import struct

_SMALL = [bytes([number]) for number in range(128)]


def varint(number: int) -> bytes:
    if 0 <= number < 128:
        return _SMALL[number]
    number &= (1 << 64) - 1
    encoded = bytearray()
    while number >= 128:
        encoded.append(number & 127 | 128)
        number >>= 7
    encoded.append(number)
    return bytes(encoded)


def read_varint(data: bytes | mmap.mmap, position: int, end: int) -> tuple[int, int]:
    """The unsigned number at `position`, and the position after it. Raises ValueError if it doesn't stop by `end`."""
    number = 0
    for index, byte in enumerate(data[position : min(position + 10, end)]):
        number |= (byte & 127) << 7 * index
        if byte < 128:
            return number, position + index + 1
    raise ValueError("a number is cut short")


def integer(field: int, number: int) -> bytes:
    return varint(field << 3) + varint(number)


def float32(field: int, number: float) -> bytes:
    return varint(field << 3 | 5) + struct.pack("<f", number)


def header(field: int, length: int) -> bytes:
    """What precedes `length` bytes of a message or string."""
    return varint(field << 3 | 2) + varint(length)


def message(field: int, *parts: bytes) -> bytes:
    body = b"".join(parts)
    return header(field, len(body)) + body


def string(field: int, text: str) -> bytes:
    body = text.encode(errors="replace")
    return header(field, len(body)) + body
