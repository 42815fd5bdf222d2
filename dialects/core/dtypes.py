"""Element types, under the names that Paddle, ONNX, MLIR and NumPy give them."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray
from xdsl.dialects import builtin
from xdsl.ir import Attribute, ParametrizedAttribute, TypeAttribute
from xdsl.irdl import irdl_attr_definition

Array = NDArray[Any]


@irdl_attr_definition
class StringType(ParametrizedAttribute, TypeAttribute):
    name = "onnx.String"


BY_NAME: dict[str, DType] = {}
BY_CODE: dict[int, DType] = {}
BY_MLIR: dict[Attribute, DType] = {}


class DType:
    """One element type. There is one instance of each, so compare with `is`."""

    def __init__(self, name: str, code: int, kind: str, bits: int, mlir: Attribute, numpy: str | None = None) -> None:
        self.name = name
        self.code = code  # TensorProto.DataType
        self.bits = bits
        self.mlir = mlir
        self.is_bool = kind == "bool"
        self.is_integer = kind in ("signed", "unsigned")
        self.is_unsigned = kind == "unsigned"
        self.is_float = kind == "float"
        self.is_complex = kind == "complex"
        self.itemsize = max(bits // 8, 1)
        # Types that NumPy lacks are held as one bit pattern per byte. Like strings, they are never computed with.
        self.is_computable = numpy not in ("uint8", "object")
        self.numpy: np.dtype[Any] = np.dtype(numpy or name)
        BY_NAME[name] = BY_CODE[code] = BY_MLIR[mlir] = self

    def __repr__(self) -> str:
        return self.name

    def cast(self, values: Any) -> Array:
        """`values` as an array of this type, converted as C does. bfloat16 is held in float32."""
        if type(values) is np.ndarray and values.dtype == self.numpy and self is not BFLOAT16:
            return values
        with np.errstate(all="ignore"):
            array = np.asarray(values).astype(self.numpy)
        return _round_to_bfloat16(array) if self is BFLOAT16 else array

    def encode(self, array: Array) -> Array:
        """The little-endian bytes of `array`, as a flat uint8 array."""
        flat = np.ascontiguousarray(array).reshape(-1)
        if self is BFLOAT16:
            flat = (flat.view(np.uint32) >> 16).astype(np.uint16)
        return flat.view(np.uint8)

    def decode(self, data: bytes | Array) -> Array:
        if self is BFLOAT16:
            return (np.frombuffer(data, np.uint16).astype(np.uint32) << 16).view(np.float32)
        if self is BOOL:
            return np.frombuffer(data, np.uint8).astype(bool)
        return np.frombuffer(data, self.numpy)

    def pack(self, array: Array) -> Array:
        """The bytes that files hold: `encode`, with narrow elements sharing bytes, lowest bits first."""
        data = self.encode(array)
        if self.bits >= 8:
            return data
        return np.packbits(np.unpackbits(data[:, None], axis=1, count=self.bits, bitorder="little"), bitorder="little")


def _round_to_bfloat16(array: Array) -> Array:
    bits = array.view(np.uint32).astype(np.uint64)
    nearest_even = ((bits + 0x7FFF + ((bits >> 16) & 1)) & 0xFFFF0000).astype(np.uint32)
    return np.where(np.isnan(array), np.float32("nan"), nearest_even.view(np.float32))


def _unsigned(bits: int) -> Attribute:
    return builtin.IntegerType(bits, builtin.Signedness.UNSIGNED)


BOOL = DType("bool", 9, "bool", 8, builtin.i1)
INT8 = DType("int8", 3, "signed", 8, builtin.i8)
INT16 = DType("int16", 5, "signed", 16, builtin.i16)
INT32 = DType("int32", 6, "signed", 32, builtin.i32)
INT64 = DType("int64", 7, "signed", 64, builtin.i64)
UINT8 = DType("uint8", 2, "unsigned", 8, _unsigned(8))
UINT16 = DType("uint16", 4, "unsigned", 16, _unsigned(16))
UINT32 = DType("uint32", 12, "unsigned", 32, _unsigned(32))
UINT64 = DType("uint64", 13, "unsigned", 64, _unsigned(64))
FLOAT16 = DType("float16", 10, "float", 16, builtin.f16)
BFLOAT16 = DType("bfloat16", 16, "float", 16, builtin.bf16, "float32")
FLOAT32 = DType("float32", 1, "float", 32, builtin.f32)
FLOAT64 = DType("float64", 11, "float", 64, builtin.f64)
COMPLEX64 = DType("complex64", 14, "complex", 64, builtin.ComplexType(builtin.f32))
COMPLEX128 = DType("complex128", 15, "complex", 128, builtin.ComplexType(builtin.f64))
STRING = DType("string", 8, "string", 0, StringType(), "object")
FLOAT8_E4M3FN = DType("float8_e4m3fn", 17, "float", 8, builtin.Float8E4M3FNType(), "uint8")
FLOAT8_E4M3FNUZ = DType("float8_e4m3fnuz", 18, "float", 8, builtin.Float8E4M3FNUZType(), "uint8")
FLOAT8_E5M2 = DType("float8_e5m2", 19, "float", 8, builtin.Float8E5M2Type(), "uint8")
FLOAT8_E5M2FNUZ = DType("float8_e5m2fnuz", 20, "float", 8, builtin.Float8E5M2FNUZType(), "uint8")
FLOAT8_E8M0 = DType("float8_e8m0", 24, "float", 8, builtin.Float8E8M0FNUType(), "uint8")
FLOAT6_E2M3 = DType("float6_e2m3", 27, "float", 6, builtin.Float6E2M3FNType(), "uint8")
FLOAT6_E3M2 = DType("float6_e3m2", 28, "float", 6, builtin.Float6E3M2FNType(), "uint8")
FLOAT4_E2M1 = DType("float4_e2m1", 23, "float", 4, builtin.Float4E2M1FNType(), "uint8")
UINT4 = DType("uint4", 21, "unsigned", 4, _unsigned(4), "uint8")
INT4 = DType("int4", 22, "signed", 4, builtin.IntegerType(4), "uint8")
UINT2 = DType("uint2", 25, "unsigned", 2, _unsigned(2), "uint8")
INT2 = DType("int2", 26, "signed", 2, builtin.IntegerType(2), "uint8")

BY_NUMPY = {dtype.numpy: dtype for dtype in BY_NAME.values() if dtype.numpy.name == dtype.name}
