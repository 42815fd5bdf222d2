"""Encodes ONNX's types, tensors and attributes. Field numbers are those of onnx.proto."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from xdsl.dialects.builtin import BytesAttr
from xdsl.ir import Attribute

from p2o.dialects.core.attributes import to_python
from p2o.dialects.core.dtypes import BY_NAME, STRING, Array, DType
from p2o.dialects.core.types import MAP_FROM, type_info
from p2o.dialects.weights import Stored, Tensor, byte_size, to_tensor
from p2o.dialects.weights.evaluation import load, slabs
from p2o.formats.protobuf import float32, header, integer, message, string


def type_proto(type: Attribute, axis_names: Mapping[int, str] = {}) -> bytes:
    info = type_info(type)
    assert info is not None
    encoded = integer(1, info.dtype.code)
    if info.dims is not None:
        dims = [
            integer(1, size) if size is not None else string(2, axis_names[axis]) if axis in axis_names else b""
            for axis, size in enumerate(info.dims)
        ]
        encoded += message(2, *(message(1, dim) for dim in dims))
    encoded = message(1, encoded)
    for container in reversed(info.containers):
        if container.startswith(MAP_FROM):
            encoded = message(5, integer(1, BY_NAME[container.removeprefix(MAP_FROM)].code), message(2, encoded))
        else:
            encoded = message(9 if container == "optional" else 4, message(1, encoded))
    return encoded


def value_info(field: int, name: str, type: Attribute, axis_names: Mapping[int, str] = {}, doc: str = "") -> bytes:
    return message(field, string(1, name), message(2, type_proto(type, axis_names)), string(3, doc) if doc else b"")


def tensor_head(name: str, tensor: Tensor) -> bytes:
    """A TensorProto without its data."""
    return b"".join([integer(1, size) for size in tensor.shape]) + integer(2, tensor.dtype.code) + string(8, name)


def raw_data_header(tensor: Tensor) -> bytes:
    return header(9, byte_size(tensor))


def tensor_chunks(tensor: Tensor) -> Iterator[Array]:
    if isinstance(tensor, Stored):
        yield from tensor.file.chunks(tensor.offset, byte_size(tensor))
    else:
        # Eight rows of narrow elements fill whole bytes.
        yield from map(tensor.dtype.pack, slabs(tensor, multiple_of=8))


def tensor_proto(name: str, tensor: Tensor) -> bytes:
    if tensor.dtype is STRING:
        return b"".join([tensor_head(name, tensor), *[string(6, item) for item in load(tensor).flat]])
    data = (chunk.tobytes() for chunk in tensor_chunks(tensor))
    return b"".join([tensor_head(name, tensor), raw_data_header(tensor), *data])


def _kind_of(value: Any) -> str:
    if isinstance(value, tuple):
        kinds = set(map(_kind_of, value))
        return "floats" if "float" in kinds else "strings" if "string" in kinds else "ints"
    if isinstance(value, BytesAttr):
        return "bytes"
    if isinstance(value, Attribute):
        return "tensor" if to_tensor(value) else "type_proto"
    return "float" if isinstance(value, float) else "string" if isinstance(value, str) else "int"


def attribute_proto(name: str, attribute: Attribute, kind: str | None = None) -> bytes:
    """Without a schema's `kind`, the value decides."""
    value = to_python(attribute)
    match kind or _kind_of(value):
        case "float":
            code, body = 1, float32(2, value)
        case "int" | "element_type":
            code, body = 2, integer(3, value.code if isinstance(value, DType) else value)
        case "string":
            code, body = 3, string(4, value)
        case "bytes":
            code, body = 3, message(4, value.data)
        case "tensor":
            tensor = to_tensor(value)
            assert tensor is not None
            code, body = 4, message(5, tensor_proto("", tensor))
        case "floats":
            code, body = 6, b"".join([float32(7, item) for item in value])
        case "ints":
            code, body = 7, b"".join([integer(8, item) for item in value])
        case "strings":
            code, body = 8, b"".join([string(9, item) for item in value])
        case _:
            code, body = 13, message(14, type_proto(value))
    return message(5, string(1, name), body, integer(20, code))


def graph_attribute(name: str, graph: bytes) -> bytes:
    return message(5, string(1, name), message(6, graph), integer(20, 5))
