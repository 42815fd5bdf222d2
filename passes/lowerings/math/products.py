"""Products of vectors, matrices and tensors."""

from __future__ import annotations

import functools

from p2o.dialects.onnx.inference.sizes import product
from p2o.passes.builder import Builder, Value
from p2o.passes.conversion.registry import lowers
from p2o.passes.lowerings._axes import broadcast_to
from p2o.passes.lowerings._promotion import promoted
from p2o.passes.lowerings.tensor.diagonals import diagonal
from p2o.support.diagnostics import Refusal

_FIRST_AXIS_OF_THREE = 9


def transposed(onnx: Builder, x: Value, when: bool = True) -> Value:
    return onnx.move_axis(x, -1, -2) if when and x.rank > 1 else x


def _times(x: Value, factor: float) -> Value:
    return x if factor == 1 else x * factor


@lowers("matmul", "legacy_matmul", "bmm", "mv")
def matmul(
    onnx: Builder, x: Value, y: Value, *, transpose_x: bool = False, transpose_y: bool = False, alpha: float = 1
) -> Value:
    x, y = promoted(onnx, x, y)
    return _times(transposed(onnx, x, transpose_x) @ transposed(onnx, y, transpose_y), alpha)


@lowers("matmul_with_flatten")
def matmul_with_flatten(onnx: Builder, x: Value, y: Value, *, x_num_col_dims: int, y_num_col_dims: int) -> Value:
    rows, columns, inner = x.shape[:x_num_col_dims], y.shape[y_num_col_dims:], product(y.shape[:y_num_col_dims])
    result = onnx.reshape(x, [*rows, inner]) @ onnx.reshape(y, [inner, product(columns)])
    return onnx.reshape(result, [*rows, *columns])


@lowers("linear_v2")
def linear(onnx: Builder, x: Value, weight: Value, bias: Value, *, transpose_weight: bool) -> Value:
    return x @ transposed(onnx, weight, transpose_weight) + bias


@lowers("addmm", "baddbmm")
def addmm(onnx: Builder, addend: Value, x: Value, y: Value, *, beta: float, alpha: float) -> Value:
    scaled = _times(x @ y, alpha)
    return scaled + _times(addend, beta) if beta else scaled


@lowers("dot")
def dot(onnx: Builder, x: Value, y: Value) -> Value:
    return onnx.ReduceSum(x * y, [x.rank - 1], keepdims=False)


@lowers("multi_dot")
def multi_dot(onnx: Builder, matrices: list[Value]) -> Value:
    return functools.reduce(onnx.MatMul, matrices)


@lowers("einsum")
def einsum(onnx: Builder, operands: list[Value], *, equation: str) -> Value:
    """Paddle repeats an axis of size 1 to fit the others of its label, and ONNX doesn't."""
    if "." not in equation:
        terms = list(zip(equation.partition("->")[0].split(","), operands, strict=True))
        sizes = {label: size for labels, x in terms for label, size in zip(labels, x.dims or ()) if size != 1}
        operands = [
            broadcast_to(onnx, x, [sizes.get(label, 1) if size == 1 else size for label, size in zip(labels, x.shape)])
            for labels, x in terms
        ]
    return onnx.Einsum(*operands, equation=equation)


@lowers("bilinear")
def bilinear(onnx: Builder, x: Value, y: Value, weight: Value, bias: Value | None) -> Value:
    result = onnx.transpose(onnx.ReduceSum((x @ weight) * y, [2], keepdims=False), [1, 0])
    return result if bias is None else result + bias


@lowers("kron")
def kron(onnx: Builder, x: Value, y: Value) -> Value:
    rank = max(x.rank, y.rank)
    x, y = (onnx.unsqueeze(value, *range(rank - value.rank)) for value in (x, y))
    blocks = onnx.unsqueeze(x, *range(1, 2 * rank, 2)) * onnx.unsqueeze(y, *range(0, 2 * rank, 2))
    return onnx.reshape(blocks, [m * n for m, n in zip(x.shape, y.shape)])


@lowers("cross", limits="without an axis, static sizes up to the first that is 3")
def cross(onnx: Builder, x: Value, y: Value, *, axis: int) -> Value:
    if axis == _FIRST_AXIS_OF_THREE:
        axis, *others = (axis for axis, size in enumerate(x.shape) if size == 3 or not isinstance(size, int))
        if others and x.shape[axis] != 3:
            raise Refusal("works on the first axis of size 3, which is known only at run time; give it an axis")

    def turned(value: Value) -> Value:
        return onnx.Gather(value, [1, 2, 0], axis=axis)

    return turned(x * turned(y) - turned(x) * y)


@lowers("trace")
def trace(onnx: Builder, x: Value, *, offset: int, axis1: int, axis2: int, sorts_axes: bool = False) -> Value:
    if sorts_axes:
        axis1, axis2 = sorted([x.axis(axis1), x.axis(axis2)])
    return onnx.ReduceSum(diagonal(onnx, x, offset=offset, axis1=axis1, axis2=axis2), [x.rank - 2], keepdims=False)
