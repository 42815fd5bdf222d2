"""A transformer's residual stream: the running sum that its layers add to. It can grow far past float16's 65504."""

from __future__ import annotations

import math
from collections.abc import Collection

import numpy as np
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue

from p2o.dialects import onnx
from p2o.dialects.core.dtypes import FLOAT32
from p2o.dialects.core.locations import UNKNOWN
from p2o.dialects.core.types import is_none, make_type
from p2o.dialects.onnx import ConstantOp, StandardOp
from p2o.dialects.weights import Dense, Derived, Tensor, tensor_attr
from p2o.dialects.weights.evaluation import load, slabs
from p2o.passes.precision.labels import is_kept
from p2o.passes.precision.matrices import Matrix, multiplied_by

_NORMS = ("onnx.LayerNormalization", "onnx.RMSNormalization")
_SUMS = ("onnx.Add", "onnx.Sub", "onnx.Sum")
_MOVES = ("onnx.Gather", "onnx.Reshape", "onnx.Slice", "onnx.Squeeze", "onnx.Transpose", "onnx.Unsqueeze")
_LEAST_GROWTH = 4


def residual_stream(function: FuncOp) -> set[Operation]:
    """The sums that lead into a layer norm or an RMS norm, whole or spelt out, and the ops that move their results."""
    stream: set[Operation] = set()
    pending = [op.operands[0] for op in function.walk() if op.name in _NORMS or _is_square(op)]
    while pending:
        op = pending.pop().owner
        if isinstance(op, Operation) and op not in stream:
            if op.name in _SUMS:
                stream.add(op)
                pending += op.operands
            elif op.name in _MOVES and not isinstance(op.operands[0].owner, ConstantOp):
                stream.add(op)
                pending.append(op.operands[0])
    return stream


def _is_square(op: Operation) -> bool:
    if op.name == "onnx.Pow" and isinstance(exponent := op.operands[1].owner, ConstantOp):
        return bool(np.all(load(exponent.tensor) == 2))
    return op.name == "onnx.Mul" and op.operands[0] is op.operands[1]


def shrink_products_into(stream: Collection[Operation], keep: Collection[str]) -> set[Operation]:
    """`x @ W` -> `(x @ (W / s)) * s` where it feeds the stream. Returns the new Muls, which must stay float32.

    `s` is a power of two near the norm of W's largest column, so the product is no larger than its input is long.
    """

    def feeds_stream(op: Operation) -> bool:
        uses = [use.operation for use in op.results[0].uses]
        return all(user in stream or user.name in _NORMS for user in uses) and bool(uses)

    sources = (value.owner for op in stream for value in op.operands)
    matrices = {matrix for op in sources if isinstance(op, Operation) and (matrix := multiplied_by(op))}
    restorers: set[Operation] = set()
    for matrix in matrices:
        users = [use.operation for use in matrix.constant.results[0].uses]
        products = [op for op in users if isinstance(op, StandardOp) and _may_scale(op, matrix, keep)]
        if products == users and all(map(feeds_stream, users)) and (growth := _growth(matrix)) >= _LEAST_GROWTH:
            factor = 2.0 ** math.ceil(math.log2(growth))
            matrix.constant.properties["value"] = tensor_attr(_divided(matrix.tensor, factor))
            restorers |= {_restore(op, factor) for op in products}
    return restorers


def _may_scale(op: StandardOp, matrix: Matrix, keep: Collection[str]) -> bool:
    has_constant_bias = all(is_none(bias.type) or isinstance(bias.owner, ConstantOp) for bias in op.operands[2:])
    return (
        matrix.tensor.dtype is FLOAT32 and multiplied_by(op) == matrix and has_constant_bias and not is_kept(op, keep)
    )


def _growth(matrix: Matrix) -> float:
    energies = [np.square(slab, dtype=float).sum(matrix.axis) for slab in slabs(matrix.tensor)]
    largest = float((np.concatenate(energies) if matrix.axis else np.sum(energies, axis=0)).max(initial=0))
    return math.sqrt(largest) if math.isfinite(largest) else 0


def _divided(tensor: Tensor, factor: float) -> Tensor:
    quotient = Derived(tensor.dtype, tensor.shape, "Div", (tensor, _scalar(factor)), {})
    return Dense(tensor.dtype, tensor.shape, load(quotient)) if isinstance(tensor, Dense) else quotient


def _scalar(number: float) -> Dense:
    return Dense(FLOAT32, (), FLOAT32.cast(number))


def _restore(product: Operation, factor: float) -> Operation:
    """Multiplies the product's result by `factor` again. A Gemm's bias is inside it, and is divided too."""
    block, result, multiply = product.parent, product.results[0], onnx.op_class("Mul")
    assert block is not None and multiply is not None

    def constant(tensor: Tensor) -> SSAValue:
        type, properties = make_type(tensor.dtype, tensor.shape), {"value": tensor_attr(tensor)}
        op = ConstantOp.create(result_types=[type], properties=properties, location=UNKNOWN)
        block.insert_op_before(op, product)
        return op.results[0]

    if len(product.operands) > 2 and isinstance(bias := product.operands[2].owner, ConstantOp):
        product.operands[2] = constant(_divided(bias.tensor, factor))
    uses = list(result.uses)
    restorer = multiply.create(
        operands=[result, constant(_scalar(factor))], result_types=[result.type], location=product.location
    )
    block.insert_op_after(restorer, product)
    for use in uses:
        use.operation.operands[use.index] = restorer.results[0]
    return restorer
