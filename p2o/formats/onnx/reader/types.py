"""Reads ONNX's types."""

from __future__ import annotations

from onnx import TypeProto

from p2o.dialects.core.dtypes import BY_CODE, DType
from p2o.dialects.core.types import MAP_FROM, TypeInfo
from p2o.support.diagnostics import P2OError

_NOT_NAMES = ("", "?", "*", "-1", "None")
"""Exporters give these to unrelated axes, and a shared name would promise a shared size."""


def element_type(code: int) -> DType:
    if code not in BY_CODE:
        raise P2OError(f"the element type {code} is unknown; the model is damaged, or newer than this version of p2o")
    return BY_CODE[code]


def unwrap(type: TypeProto) -> tuple[TypeProto.Tensor, tuple[str, ...]]:
    """The tensor type inside, which is empty if there is none, and its containers."""
    match type.WhichOneof("value"):
        case "sequence_type":
            container, inner = "seq", type.sequence_type.elem_type
        case "optional_type":
            container, inner = "optional", type.optional_type.elem_type
        case "map_type":
            container, inner = MAP_FROM + element_type(type.map_type.key_type).name, type.map_type.value_type
        case _:
            return type.tensor_type, ()
    tensor, containers = unwrap(inner)
    return tensor, (container, *containers)


def read_type(type: TypeProto) -> TypeInfo | None:
    """None if it is unknown, sparse or opaque."""
    tensor, containers = unwrap(type)
    if not tensor.elem_type:
        return None
    dims = tuple(d.dim_value if d.HasField("dim_value") and d.dim_value >= 0 else None for d in tensor.shape.dim)
    return TypeInfo(element_type(tensor.elem_type), dims if tensor.HasField("shape") else None, containers)


def axis_names(type: TypeProto) -> dict[int, str]:
    names = (dim.dim_param for dim in unwrap(type)[0].shape.dim)
    return {axis: name for axis, name in enumerate(names) if name not in _NOT_NAMES}


def forget_sizes(type: TypeProto) -> None:
    for dim in unwrap(type)[0].shape.dim:
        dim.Clear()
