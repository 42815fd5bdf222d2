"""Between Python values and builtin attributes. Attributes are costly to make, so equal ones are shared."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any

from xdsl.dialects import builtin
from xdsl.dialects.builtin import ArrayAttr, FloatAttr, IntegerAttr, StringAttr
from xdsl.ir import Attribute

from p2o.dialects.core.dtypes import BY_MLIR, FLOAT32, DType
from p2o.dialects.core.types import NONE

_SI64 = builtin.IntegerType(64, builtin.Signedness.SIGNED)
_shared = lru_cache(maxsize=1 << 14)


@_shared
def bool_attr(value: bool) -> Attribute:
    return IntegerAttr.from_bool(bool(value))


@_shared
def i64_attr(value: int) -> Attribute:
    return IntegerAttr(int(value), builtin.i64)


@_shared
def si64_attr(value: int) -> Attribute:
    return IntegerAttr(int(value), _SI64)


@_shared
def str_attr(value: str) -> StringAttr:
    return StringAttr(value)


@_shared
def _float_attr(spelling: str, bits: int) -> Attribute:
    value = float.fromhex(spelling)
    return FloatAttr(float(FLOAT32.cast(value)) if bits == 32 else value, bits)


def f32_attr(value: float) -> Attribute:
    return _float_attr(float(value).hex(), 32)  # Keyed by spelling, because 0.0 == -0.0.


def f64_attr(value: float) -> Attribute:
    return _float_attr(float(value).hex(), 64)


@_shared
def _ints_attr(values: tuple[int, ...]) -> Attribute:
    return ArrayAttr(map(i64_attr, values))


def ints_attr(values: Iterable[int]) -> Attribute:
    return _ints_attr(tuple(values))


def array_of(make: Callable[[Any], Attribute]) -> Callable[[Iterable[Any]], Attribute]:
    return lambda values: ArrayAttr(map(make, values))


def dtype_attr(dtype: DType | None) -> Attribute:
    return dtype.mlir if dtype else NONE


def to_attribute(value: Any) -> Attribute:
    """The attribute for a value that no schema describes."""
    match value:
        case Attribute():
            return value
        case bool():
            return bool_attr(value)
        case int():
            return i64_attr(value)
        case float():
            return f64_attr(value)
        case str():
            return str_attr(value)
        case DType() | None:
            return dtype_attr(value)
    return ArrayAttr(map(to_attribute, value))


def to_python(attribute: Attribute) -> Any:
    """A bool, int, float, str, DType, None or tuple of these. Other attributes come back as they are."""
    cache = attribute.__dict__
    if "_python" not in cache:
        cache["_python"] = _read(attribute)
    return cache["_python"]


def _read(attribute: Attribute) -> Any:
    match attribute:
        case IntegerAttr():
            return bool(attribute.value.data) if attribute.type == builtin.i1 else attribute.value.data
        case FloatAttr():
            return attribute.value.data
        case StringAttr():
            return attribute.data
        case ArrayAttr():
            return tuple(map(to_python, attribute.data))
        case builtin.DenseArrayBase():
            return tuple(attribute.get_values())
        case builtin.NoneType():
            return None
    return BY_MLIR.get(attribute, attribute)
