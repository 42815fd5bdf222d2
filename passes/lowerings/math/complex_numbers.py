"""Complex tensors, each carried as its real and its imaginary part."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from xdsl.ir import Attribute

from p2o.dialects.core.dtypes import BOOL, COMPLEX64, FLOAT32, FLOAT64, DType
from p2o.dialects.paddle import PaddleOp
from p2o.dialects.weights import Dense, Stored, to_tensor
from p2o.dialects.weights.evaluation import load
from p2o.passes.builder import Builder, Value
from p2o.passes.conversion.registry import LOWERINGS, Complex, declared, lowers
from p2o.passes.lowerings.math.arithmetic import angle_of
from p2o.support.diagnostics import Refusal

_MOVEMENTS = (
    *("reshape", "squeeze", "unsqueeze", "transpose", "expand", "tile", "flip", "roll"),
    *("concat", "stack", "split", "unbind", "unstack", "slice", "strided_slice", "diagonal"),
    *("gather", "gather_nd", "index_select", "masked_select", "where", "tril", "triu"),
    *("set_value_with_tensor", "index_put", "frame", "add_n", "mean", "trace"),
)


def _part_type(dtype: DType) -> DType:
    return FLOAT32 if dtype is COMPLEX64 else FLOAT64


def _real_lowering(onnx: Builder) -> Callable[..., Any]:
    assert isinstance(onnx.source, PaddleOp)
    return LOWERINGS[onnx.source.short_name.removesuffix("_")].function


def _promoted(onnx: Builder, x: Value | Complex) -> Complex:
    """In the complex type of the op's result."""
    dtype = _part_type(declared(onnx).dtype)
    if isinstance(x, Complex):
        return Complex(onnx.cast(x.real, dtype), onnx.cast(x.imag, dtype))
    return Complex(onnx.cast(x, dtype), onnx.full(onnx.Shape(x), 0, dtype))


def _part(operand: Any, name: str) -> Any:
    if isinstance(operand, list):
        return [_part(item, name) for item in operand]
    return getattr(operand, name) if isinstance(operand, Complex) else operand


@lowers(*_MOVEMENTS, complex=True)
def part_by_part(onnx: Builder, *operands: Any, **attrs: Any) -> Complex | list[Complex]:
    """Operands that are not complex, such as indices, serve both parts."""
    if "dtype" in attrs:
        attrs["dtype"] = _part_type(declared(onnx).dtype)
    real, imag = (_real_lowering(onnx)(onnx, *_part(list(operands), name), **attrs) for name in ("real", "imag"))
    return list(map(Complex, real, imag)) if isinstance(real, list) else Complex(real, imag)


@lowers("add", "subtract", "pad", "full_like", complex=True)
def promote_all(onnx: Builder, *operands: Value | Complex, **attrs: Any) -> Any:
    return part_by_part(onnx, *[_promoted(onnx, x) for x in operands], **attrs)


@lowers("sum", "full_with_tensor", complex=True)
def promote_first(onnx: Builder, x: Value | Complex, *rest: Any, **attrs: Any) -> Any:
    if not declared(onnx).dtype.is_complex:
        return of_real_part(onnx, x, *rest, **attrs)
    return part_by_part(onnx, _promoted(onnx, x), *rest, **attrs)


@lowers("shape", "shape64", "numel", complex=True)
def of_real_part(onnx: Builder, *operands: Any, **attrs: Any) -> Any:
    return _real_lowering(onnx)(onnx, *_part(list(operands), "real"), **attrs)


@lowers("multiply", "matmul", complex=True)
def product(onnx: Builder, x: Value | Complex, y: Value | Complex, **attrs: Any) -> Complex:
    return _product(_promoted(onnx, x), _promoted(onnx, y), lambda a, b: _real_lowering(onnx)(onnx, a, b, **attrs))


@lowers("einsum", complex=True)
def einsum(onnx: Builder, operands: list[Complex], *, equation: str) -> Any:
    if len(operands) > 2:
        raise Refusal("has more than two complex operands; contract two at a time")
    if len(operands) == 1:
        return part_by_part(onnx, operands, equation=equation)
    return _product(operands[0], operands[1], lambda *parts: _real_lowering(onnx)(onnx, list(parts), equation=equation))


def _product(x: Complex, y: Complex, times: Callable[[Value, Value], Value] = Value.__mul__) -> Complex:
    return Complex(times(x.real, y.real) - times(x.imag, y.imag), times(x.real, y.imag) + times(x.imag, y.real))


def _squared_size(z: Complex) -> Value:
    return z.real * z.real + z.imag * z.imag


@lowers("divide", complex=True)
def divide(onnx: Builder, x: Value | Complex, y: Value | Complex) -> Complex:
    y = _promoted(onnx, y)
    direction, size = _direction(onnx, y)
    scaled, divisor = _product(_promoted(onnx, x), conj(onnx, direction)), _squared_size(direction) * size
    return Complex(scaled.real / divisor, scaled.imag / divisor)


def _direction(onnx: Builder, z: Complex) -> tuple[Complex, Value]:
    """Takes a factor out of `z`, so that the squares of what is left neither overflow nor vanish."""
    limits = np.finfo(z.real.dtype.numpy)
    size = onnx.Clip(onnx.Max(onnx.Abs(z.real), onnx.Abs(z.imag)), limits.tiny, limits.max)
    return Complex(z.real / size, z.imag / size), size


@lowers("abs", complex=True)
def absolute(onnx: Builder, z: Complex) -> Value:
    direction, size = _direction(onnx, z)
    return onnx.Sqrt(_squared_size(direction)) * size


@lowers("square", complex=True)
def square(onnx: Builder, z: Complex) -> Complex:
    return _product(z, z)


@lowers("exp", complex=True)
def exp(onnx: Builder, z: Complex) -> Complex:
    size = onnx.Exp(z.real)
    return Complex(size * onnx.Cos(z.imag), size * onnx.Sin(z.imag))


@lowers("elementwise_pow", complex=True)
def power(onnx: Builder, x: Value | Complex, y: Value | Complex) -> Complex:
    x = _promoted(onnx, x)
    size = absolute(onnx, x)
    z = exp(onnx, _product(_promoted(onnx, y), Complex(onnx.Log(size), angle(onnx, x))))
    return Complex(*(onnx.Where(onnx.Equal(size, 0), 0, part) for part in (z.real, z.imag)))


@lowers("scale", complex=True)
def scale(onnx: Builder, z: Complex, factor: Value | Complex, *, bias: float, bias_after_scale: bool) -> Complex:
    def shifted(z: Complex) -> Complex:
        return Complex(z.real + bias, z.imag) if bias else z

    z = z if bias_after_scale else shifted(z)
    real, imag = (onnx.scalar(_part(factor, name), z.real.dtype) for name in ("real", "imag"))
    z = _product(z, Complex(real, imag)) if isinstance(factor, Complex) else Complex(z.real * real, z.imag * real)
    return shifted(z) if bias_after_scale else z


@lowers("cast", complex=True)
def cast(onnx: Builder, x: Value | Complex, *, dtype: DType) -> Value | Complex:
    if dtype.is_complex:
        return _promoted(onnx, x)
    assert isinstance(x, Complex)
    return onnx.cast(x.real, BOOL) | onnx.cast(x.imag, BOOL) if dtype is BOOL else onnx.cast(x.real, dtype)


@lowers("complex", complex=True)
def from_parts(onnx: Builder, real: Value, imag: Value) -> Complex:
    if real.dims is not None and real.dims == imag.dims:
        return Complex(real, imag)
    return Complex(onnx.Expand(real, onnx.Shape(imag)), onnx.Expand(imag, onnx.Shape(real)))


@lowers("as_complex", complex=True)
def as_complex(onnx: Builder, pairs: Value) -> Complex:
    return Complex(onnx.Gather(pairs, 0, axis=-1), onnx.Gather(pairs, 1, axis=-1))


@lowers("as_real", complex=True)
def as_real(onnx: Builder, z: Complex) -> Value:
    return onnx.stack([z.real, z.imag], -1)


@lowers("real", complex=True)
def real_part(onnx: Builder, z: Complex) -> Value:
    return z.real


@lowers("imag", complex=True)
def imaginary_part(onnx: Builder, z: Complex) -> Value:
    return z.imag


@lowers("conj", complex=True)
def conj(onnx: Builder, z: Value | Complex) -> Any:
    return Complex(z.real, -z.imag) if isinstance(z, Complex) else z


@lowers("angle", complex=True)
def angle(onnx: Builder, z: Value | Complex, *, keeps_nan: bool = True) -> Value:
    if isinstance(z, Complex):
        return angle_of(onnx, z.imag, z.real)
    return onnx.Where(z < 0, math.pi, onnx.Where(z >= 0, 0, z) if keeps_nan else onnx.scalar(0, z.dtype))


@lowers("full", complex=True)
def full(onnx: Builder, *, shape: tuple[int, ...], value: float, dtype: DType) -> Complex:
    return Complex(*(onnx.full(shape, part, _part_type(dtype)) for part in (value, 0)))


@lowers("assign_value", complex=True)
def assign_value(
    onnx: Builder, output: Complex | None = None, *, shape: tuple[int, ...], dtype: DType, values: tuple[float, ...]
) -> Complex:
    return as_complex(onnx, onnx.constant(np.reshape(values, (*shape, 2)), _part_type(dtype)))


@lowers("parameter", complex=True)
def parameter(onnx: Builder, *, name: str, value: Attribute) -> Complex:
    """The bytes of a complex weight are those of its pairs."""
    weight = to_tensor(value)
    assert weight is not None
    dtype, shape = _part_type(weight.dtype), (*weight.shape, 2)
    if isinstance(weight, Stored):
        return as_complex(onnx, onnx.from_tensor(weight._replace(dtype=dtype, shape=shape), name))
    pairs = load(weight).reshape(-1).view(dtype.numpy).reshape(shape)
    return as_complex(onnx, onnx.from_tensor(Dense(dtype, shape, pairs), name))
