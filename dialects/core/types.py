"""Tensor, sequence and optional types, and a plain view of them that is cheap to take."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

from xdsl.dialects.builtin import DYNAMIC_INDEX, NoneType, TensorType, UnrankedTensorType
from xdsl.ir import Attribute, ParametrizedAttribute, TypeAttribute
from xdsl.irdl import irdl_attr_definition

from p2o.dialects.core.dtypes import BY_MLIR, BY_NAME, DType

NONE = NoneType()


@irdl_attr_definition
class SeqType(ParametrizedAttribute, TypeAttribute):
    name = "onnx.Seq"
    element: Attribute


@irdl_attr_definition
class OptType(ParametrizedAttribute, TypeAttribute):
    name = "onnx.Opt"
    element: Attribute


@irdl_attr_definition
class MapType(ParametrizedAttribute, TypeAttribute):
    """Only the ops of ai.onnx.ml take and give maps."""

    name = "onnx.Map"
    key: Attribute
    element: Attribute


@irdl_attr_definition
class ArrayType(ParametrizedAttribute, TypeAttribute):
    """Paddle's tensor array: a mutable list whose length is known at run time."""

    name = "paddle.array"
    element: Attribute


_CONTAINERS: dict[str, type[SeqType | OptType | ArrayType]] = {"seq": SeqType, "optional": OptType, "array": ArrayType}
MAP_FROM = "map from "
"""With the name of the keys' type after it, this is a container too."""


class TypeInfo(NamedTuple):
    dtype: DType
    dims: tuple[int | None, ...] | None
    """None for an unknown size, or in place of the tuple for an unknown rank."""
    containers: tuple[str, ...] = ()
    """What holds the tensor, outermost first: `seq`, `optional`, `array` or a map."""


@lru_cache(maxsize=1 << 14)
def make_type(dtype: DType, dims: tuple[int | None, ...] | None, containers: tuple[str, ...] = ()) -> Attribute:
    made: Attribute
    if containers and containers[0].startswith(MAP_FROM):
        made = MapType(BY_NAME[containers[0].removeprefix(MAP_FROM)].mlir, make_type(dtype, dims, containers[1:]))
    elif containers:
        made = _CONTAINERS[containers[0]](make_type(dtype, dims, containers[1:]))
    elif dims is None:
        made = UnrankedTensorType(dtype.mlir)
    else:
        made = TensorType(dtype.mlir, [DYNAMIC_INDEX if size is None else size for size in dims])
    made.__dict__["_info"] = TypeInfo(dtype, dims, containers)
    return made


def type_info(type: Attribute) -> TypeInfo | None:
    """None for `none`, tuples, and types that neither Paddle nor ONNX has."""
    cache = type.__dict__  # Hashing an xDSL type costs more than reading it, so the answer stays on the instance.
    if "_info" not in cache:
        cache["_info"] = _read(type)
    info: TypeInfo | None = cache["_info"]
    return info


def _read(type: Attribute) -> TypeInfo | None:
    if isinstance(type, TensorType | UnrankedTensorType):
        dtype = BY_MLIR.get(type.element_type)
        dims = tuple(size if size >= 0 else None for size in type.get_shape()) if isinstance(type, TensorType) else None
        return TypeInfo(dtype, dims) if dtype else None
    if isinstance(type, MapType) and type.key in BY_MLIR and (inner := type_info(type.element)):
        return inner._replace(containers=(MAP_FROM + BY_MLIR[type.key].name, *inner.containers))
    for name, container in _CONTAINERS.items():
        if isinstance(type, container) and (inner := type_info(type.element)):
            return inner._replace(containers=(name, *inner.containers))
    return None


def is_float(type: Attribute) -> bool:
    info = type_info(type)
    return info is not None and info.dtype.is_float


def is_none(type: Attribute) -> bool:
    return type.__class__ is NoneType


def are_compatible(first: Attribute, second: Attribute) -> bool:
    a, b = type_info(first), type_info(second)
    if a is None or b is None or (a.dtype, a.containers) != (b.dtype, b.containers):
        return False
    if a.dims is None or b.dims is None:
        return True
    return len(a.dims) == len(b.dims) and all(m == n or None in (m, n) for m, n in zip(a.dims, b.dims))
