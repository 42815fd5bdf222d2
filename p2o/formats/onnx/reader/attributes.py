"""Reads the attributes of ONNX's nodes."""

from __future__ import annotations

from typing import Any

from onnx import AttributeProto, NodeProto, TensorProto
from xdsl.dialects.builtin import BytesAttr, DictionaryAttr
from xdsl.ir import Attribute

from p2o.dialects.core.attributes import str_attr, to_attribute
from p2o.dialects.onnx import ConstantOp, CustomOp
from p2o.dialects.onnx.schema import Schema, make_attribute
from p2o.dialects.weights import Tensor
from p2o.formats.onnx.reader.tensors import TensorReader
from p2o.formats.onnx.reader.types import element_type, read_type
from p2o.support.diagnostics import Refusal


def _kind(proto: AttributeProto) -> str:
    """As schemas spell it. A sparse tensor is read as a dense one."""
    return str(AttributeProto.AttributeType.Name(proto.type)).lower().removeprefix("sparse_")


def _read(proto: AttributeProto, tensors: TensorReader) -> Attribute:
    value: Any
    match proto.type:
        case AttributeProto.INT:
            value = proto.i
        case AttributeProto.FLOAT:
            value = proto.f
        case AttributeProto.INTS:
            value = proto.ints
        case AttributeProto.FLOATS:
            value = proto.floats
        case AttributeProto.STRING | AttributeProto.STRINGS:
            try:
                value = proto.s.decode() if proto.type == AttributeProto.STRING else [s.decode() for s in proto.strings]
            except UnicodeDecodeError:
                if proto.type == AttributeProto.STRING:  # Runtimes keep compiled code in these.
                    return BytesAttr(proto.s)
                value = None
        case AttributeProto.TENSOR:
            value = tensors.read(proto.t)
        case AttributeProto.SPARSE_TENSOR:
            value = tensors.read(tensors.to_dense(proto.sparse_tensor))
        case AttributeProto.TYPE_PROTO:
            value = read_type(proto.tp)
        case _:
            value = None
    if value is None or proto.ref_attr_name:
        raise Refusal(f"has the {_kind(proto)} attribute '{proto.name}', whose kind or value p2o can't hold")
    return make_attribute(_kind(proto), value)


def standard_attributes(node: NodeProto, form: Schema, tensors: TensorReader) -> dict[str, Attribute]:
    attributes = {}
    for proto in node.attribute:
        if proto.name in form.regions or proto.name.startswith("__"):  # ONNX leaves the latter to tools.
            continue
        kind = form.kinds.get(proto.name)
        if kind == "element_type":
            codes = dict(TensorProto.DataType.items())  # The oldest Cast names the type.
            attributes[proto.name] = element_type(codes.get(proto.s.decode(errors="replace"), proto.i)).mlir
        elif kind == _kind(proto):
            attributes[proto.name] = _read(proto, tensors)
        else:
            raise Refusal(f"has the {_kind(proto)} attribute '{proto.name}', which the model's opset doesn't give it")
    return attributes


def custom_attributes(node: NodeProto, tensors: TensorReader) -> dict[str, Attribute]:
    if taken := CustomOp.RESERVED.intersection(proto.name for proto in node.attribute):
        raise Refusal(f"has the attribute '{min(taken)}', a name that onnx.Custom keeps for itself; rename it")
    attributes = {proto.name: _read(proto, tensors) for proto in node.attribute if not proto.HasField("g")}
    if names := [proto.name for proto in node.attribute if proto.HasField("g")]:
        attributes["region_names"] = to_attribute(names)
    lists = [proto for proto in node.attribute if _kind(proto) in ("floats", "strings")]
    if empty := {proto.name: str_attr(_kind(proto)) for proto in lists if not proto.floats and not proto.strings}:
        attributes["empty_lists"] = DictionaryAttr(empty)
    return attributes


def constant_of(node: NodeProto, tensors: TensorReader) -> Tensor:
    if len(node.attribute) != 1 or len(node.output) != 1:
        raise Refusal("needs one attribute and one output")
    proto = node.attribute[0]
    name = "value" if _kind(proto) == "tensor" else f"value_{_kind(proto)}"
    if name != proto.name.removeprefix("sparse_") or isinstance(value := _read(proto, tensors), BytesAttr):
        raise Refusal(f"has no valid value in its attribute '{proto.name}'")
    return ConstantOp.create(properties={name: value}).tensor
