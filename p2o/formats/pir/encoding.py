"""Decodes the tagged types and attributes of PIR's JSON."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import Any

from xdsl.dialects.builtin import ArrayAttr, TupleType
from xdsl.ir import Attribute

from p2o.dialects.core import dtypes
from p2o.dialects.core.types import NONE, make_type
from p2o.formats.limits import HIGHEST_RANK
from p2o.support.diagnostics import P2OError

Json = dict[str, Any]

_ELEMENT_TYPES = {
    "0.t_bool": dtypes.BOOL,
    "0.t_i8": dtypes.INT8,
    "0.t_ui8": dtypes.UINT8,
    "0.t_i16": dtypes.INT16,
    "0.t_i32": dtypes.INT32,
    "0.t_i64": dtypes.INT64,
    "0.t_index": dtypes.INT64,
    "0.t_f16": dtypes.FLOAT16,
    "0.t_bf16": dtypes.BFLOAT16,
    "0.t_f32": dtypes.FLOAT32,
    "0.t_f64": dtypes.FLOAT64,
    "0.t_c64": dtypes.COMPLEX64,
    "0.t_c128": dtypes.COMPLEX128,
    "0.t_f8e4m3fn": dtypes.FLOAT8_E4M3FN,
    "0.t_f8e5m2": dtypes.FLOAT8_E5M2,
    "0.t_undefined": dtypes.FLOAT32,  # Only results that no kernel fills in have it.
}
_DTYPES = dtypes.BY_NAME | {"pstring": dtypes.STRING}
_NOT_FINITE = {"INF": float("inf"), "-INF": float("-inf"), "NaN": float("nan"), "NAN": float("nan")}


def decode_text(value: Any) -> str:
    if type(value) is not str:
        raise TypeError(f"{type(value).__name__} where a string should be")
    value.encode()  # JSON can spell half of a surrogate pair, which no ONNX file can hold.
    return value


def decode_integer(value: Any) -> int:
    """Tools that rewrite JSON may spell an integer as 3.0, and round the largest one up by one."""
    if type(value) is int and -(1 << 63) <= value < 1 << 63:
        return value
    if type(value) not in (int, float) or not abs(value) <= 1 << 63 or value != int(value):
        raise TypeError(f"{value!r:.40} where a 64-bit integer should be")
    return min(int(value), (1 << 63) - 1)


def _number(value: Any) -> float:
    if type(value) not in (int, float):
        raise TypeError(f"{type(value).__name__} where a number should be")
    return float(value)


def _boolean(value: Any) -> bool:
    if type(value) is not bool:
        raise TypeError(f"{type(value).__name__} where true or false should be")
    return value


_PLAIN: dict[str, Callable[[Any], Any]] = {
    "0.a_bool": _boolean,
    **dict.fromkeys(["0.a_i32", "0.a_i64", "0.a_index"], decode_integer),
    **dict.fromkeys(["0.a_str", "0.a_tensorname", "1.a_layout"], decode_text),
}
_SCALARS: dict[type, Callable[[Any], Any]] = {bool: _boolean, int: decode_integer, float: _number}


@lru_cache(maxsize=1 << 12)
def _tensor_type(tag: str, element: str, *sizes: Any) -> Attribute:
    if element not in _ELEMENT_TYPES:
        raise P2OError(f"the program has tensors of the element type '{element}', which p2o doesn't know")
    if len(sizes) > HIGHEST_RANK:
        raise P2OError(f"the program has a tensor of rank {len(sizes)}, and the limit is {HIGHEST_RANK}")
    dims = tuple([size if size >= 0 else None for size in map(decode_integer, sizes)])
    return make_type(_ELEMENT_TYPES[element], dims, () if tag == "0.t_dtensor" else ("array",))


def decode_type(tagged: Json) -> Attribute:
    tag = tagged["#"]
    if tag in ("0.t_dtensor", "1.t_dense_tensor_array"):
        return _tensor_type(tag, tagged["D"][0]["#"], *tagged["D"][1])
    if tag == "0.t_vec":
        return TupleType(ArrayAttr(map(decode_type, tagged["D"])))  # type: ignore[arg-type]
    if tag in ("NULL", "2.t_stack", "2.t_inlet", "2.t_outlet"):
        return NONE
    raise P2OError(f"the program has a value of the type '{tag}'; only dense tensors convert to ONNX")


def decode_attribute(tagged: Json) -> Any:
    """A Python value, as `to_python` would give it."""
    tag = tagged["#"]
    if plain := _PLAIN.get(tag):
        return plain(tagged["D"])
    match tag:
        case "0.a_f32" | "0.a_f64":
            return _number(tagged["D"]) if "D" in tagged else _NOT_FINITE[tagged["VD"]]
        case "0.a_array":
            return tuple([decode_attribute(item) for item in tagged["D"]])
        case "1.a_intarray":
            return tuple(map(decode_integer, tagged["D"]))
        case "1.a_dtype":
            return None if tagged["D"].startswith("Undefined") else _DTYPES[tagged["D"]]
        case "0.a_c64" | "0.a_c128":
            return tuple(map(_number, tagged["D"]))
        case "1.a_scalar":
            _, *parts = tagged["D"]
            if len(parts) != 1:
                return tuple(map(_number, parts))
            return _SCALARS[type(parts[0])](parts[0])
        case "0.a_type":
            return _ELEMENT_TYPES.get(tagged["D"]["#"]) or decode_type(tagged["D"])
        case "NULL" | "1.a_place":
            return None
    raise P2OError(f"the program has an attribute of the kind '{tag}', which p2o doesn't know")
