"""Encodes ONNX's types, tensors and attributes."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from xdsl.dialects.builtin import BytesAttr
from xdsl.ir import Attribute

from p2o.dialects.core.attributes import to_python
from p2o.dialects.core.dtypes import BY_NAME, STRING, Array, DType
from p2o.dialects.core.types import MAP_FROM, type_info
from p2o.dialects.functions import Port
from p2o.dialects.weights import Stored, Tensor, byte_size, to_tensor
from p2o.dialects.weights.evaluation import load, slabs
from p2o.formats.onnx.writer import fields
from p2o.formats.onnx.writer.fields import AttributeKind, Node, Shape, Type, ValueInfo
from p2o.formats.protobuf import float32, header, integer, message, string

_LIST_KINDS: dict[frozenset[str | None], str] = {
    frozenset(): "ints",
    frozenset(["int"]): "ints",
    frozenset(["float"]): "floats",
    frozenset(["float", "int"]): "floats",
    frozenset(["string"]): "strings",
}
"""By the kinds of a list's items."""


def type_proto(type: Attribute, axis_names: Mapping[int, str] = {}) -> bytes:
    info = type_info(type)
    assert info is not None
    encoded = integer(Type.ELEMENT, info.dtype.code)
    if info.dims is not None:
        dims = [_dimension(size, axis_names.get(axis)) for axis, size in enumerate(info.dims)]
        encoded += message(Type.SHAPE, *(message(Shape.DIM, dim) for dim in dims))
    encoded = message(Type.TENSOR, encoded)
    for container in reversed(info.containers):
        if container.startswith(MAP_FROM):
            key = integer(Type.MAP_KEY, BY_NAME[container.removeprefix(MAP_FROM)].code)
            encoded = message(Type.MAP, key, message(Type.MAP_VALUE, encoded))
        else:
            encoded = message(
                Type.OPTIONAL if container == "optional" else Type.SEQUENCE, message(Type.ELEMENT, encoded)
            )
    return encoded


def _dimension(size: int | None, name: str | None) -> bytes:
    if size is not None:
        return integer(Shape.DIM_VALUE, size)
    return b"" if name is None else string(Shape.DIM_PARAM, name)


def value_info(field: int, name: str, type: Attribute) -> bytes:
    return message(field, string(ValueInfo.NAME, name), message(ValueInfo.TYPE, type_proto(type)))


def port_info(field: int, name: str, type: Attribute, port: Port) -> bytes:
    doc = string(ValueInfo.DOC_STRING, port.doc) if port.doc else b""
    return message(field, string(ValueInfo.NAME, name), message(ValueInfo.TYPE, type_proto(type, port.axis_names)), doc)


def tensor_head(name: str, tensor: Tensor) -> bytes:
    """A TensorProto without its data."""
    dims = b"".join([integer(fields.Tensor.DIMS, size) for size in tensor.shape])
    return dims + integer(fields.Tensor.DATA_TYPE, tensor.dtype.code) + string(fields.Tensor.NAME, name)


def raw_data_header(tensor: Tensor) -> bytes:
    return header(fields.Tensor.RAW_DATA, byte_size(tensor))


def tensor_chunks(tensor: Tensor) -> Iterator[Array]:
    if isinstance(tensor, Stored):
        yield from tensor.file.chunks(tensor.offset, byte_size(tensor))
    else:
        # Eight rows of narrow elements fill whole bytes.
        yield from map(tensor.dtype.pack, slabs(tensor, multiple_of=8))


def tensor_proto(name: str, tensor: Tensor) -> bytes:
    if tensor.dtype is STRING:
        items = [string(fields.Tensor.STRING_DATA, item) for item in load(tensor).flat]
        return b"".join([tensor_head(name, tensor), *items])
    data = (chunk.tobytes() for chunk in tensor_chunks(tensor))
    return b"".join([tensor_head(name, tensor), raw_data_header(tensor), *data])


def kind_of(value: Any) -> str | None:
    """For an attribute that no schema describes. None if ONNX has no kind for it."""
    if isinstance(value, tuple):
        return _LIST_KINDS.get(frozenset(map(kind_of, value)))
    if isinstance(value, BytesAttr):
        return "bytes"
    if isinstance(value, Attribute):
        return "tensor" if to_tensor(value) else "type_proto" if type_info(value) else None
    if isinstance(value, int | DType):
        return "int"
    return "float" if isinstance(value, float) else "string" if isinstance(value, str) else None


def attribute_proto(name: str, attribute: Attribute, kind: str) -> bytes:
    value, field = to_python(attribute), fields.Attribute
    match kind:
        case "float":
            code, body = AttributeKind.FLOAT, float32(field.FLOAT, value)
        case "int" | "element_type":
            code, body = AttributeKind.INT, integer(field.INT, _number(value))
        case "string":
            code, body = AttributeKind.STRING, string(field.STRING, value)
        case "bytes":
            code, body = AttributeKind.STRING, message(field.STRING, value.data)
        case "tensor":
            tensor = to_tensor(value)
            assert tensor is not None
            code, body = AttributeKind.TENSOR, message(field.TENSOR, tensor_proto("", tensor))
        case "floats":
            code, body = AttributeKind.FLOATS, b"".join([float32(field.FLOATS, item) for item in value])
        case "ints":
            code, body = AttributeKind.INTS, b"".join([integer(field.INTS, _number(item)) for item in value])
        case "strings":
            code, body = AttributeKind.STRINGS, b"".join([string(field.STRINGS, item) for item in value])
        case _:
            code, body = AttributeKind.TYPE_PROTO, message(field.TYPE_PROTO, type_proto(value))
    return _attribute(name, code, body)


def graph_attribute(name: str, graph: bytes) -> bytes:
    return _attribute(name, AttributeKind.GRAPH, message(fields.Attribute.GRAPH, graph))


def _attribute(name: str, kind: int, body: bytes) -> bytes:
    return message(Node.ATTRIBUTE, string(fields.Attribute.NAME, name), body, integer(fields.Attribute.KIND, kind))


def _number(value: int | DType) -> int:
    return value.code if isinstance(value, DType) else value
