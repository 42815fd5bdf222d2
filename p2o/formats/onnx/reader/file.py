"""Loads a ModelProto without its large tensors, whose places in the file are noted instead."""

from __future__ import annotations

import mmap
from collections.abc import Iterator
from typing import Any

from google.protobuf.message import DecodeError
from onnx import ModelProto, StringStringEntryProto, TensorProto

from p2o.formats.files.parts import Part
from p2o.formats.protobuf import read_varint

LARGEST_LOADED = 1024
"""In bytes. Shape inference has to read small tensors."""
THIS_FILE = "\0"
"""The `location` of the external data that lies in the model file itself."""

_FIXED_SIZES = {1: 8, 5: 4}
_VARINT, _DELIMITED = 0, 2


def load_model(part: Part) -> ModelProto:
    model: ModelProto
    try:
        if part.is_temporary or part.size <= LARGEST_LOADED:  # Text can't refer to what came through a pipe.
            model = ModelProto.FromString(part.read())
        else:
            model = ModelProto()
            with part.open() as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
                _merge(model, data, 0, len(data))
    except (DecodeError, RecursionError, ValueError):
        model = ModelProto()
    if not model.HasField("graph"):
        advice = "copy it again or, if it is a Paddle model, use --import-pir"
        raise part.error(f"this is not an ONNX model, or it is damaged or cut short; {advice}")
    return model


def _merge(message: Any, data: mmap.mmap, start: int, end: int) -> None:
    """Leaves the parsing to protobuf, except for the way down to each large `raw_data`."""
    for number, field_start, body, field_end in _large_fields(data, start, end):
        field = message.DESCRIPTOR.fields_by_number.get(number)
        is_raw_data = isinstance(message, TensorProto) and number == TensorProto.RAW_DATA_FIELD_NUMBER
        if not is_raw_data and not (field and field.message_type):
            continue
        message.MergeFromString(data[start:field_start])
        start = field_end
        if is_raw_data:
            place = {"location": THIS_FILE, "offset": body, "length": field_end - body}
            message.external_data.extend(StringStringEntryProto(key=k, value=str(v)) for k, v in place.items())
        else:
            inner = getattr(message, field.name)
            _merge(inner.add() if hasattr(inner, "add") else inner, data, body, field_end)
    message.MergeFromString(data[start:end])
    if isinstance(message, TensorProto) and any(entry.value == THIS_FILE for entry in message.external_data):
        message.data_location = TensorProto.EXTERNAL


def _large_fields(data: mmap.mmap, position: int, end: int) -> Iterator[tuple[int, int, int, int]]:
    """The number of each, and where it starts, its body starts, and it ends."""
    while position < end:
        start = position
        tag, body = read_varint(data, position, end)
        if tag & 7 == _DELIMITED:
            length, body = read_varint(data, body, end)
            position = body + length
        elif tag & 7 == _VARINT:
            position = read_varint(data, body, end)[1]
        else:
            position = body + _FIXED_SIZES.get(tag & 7, end)
        if position > end:
            raise DecodeError
        if position - body > LARGEST_LOADED:
            yield tag >> 3, start, body, position
