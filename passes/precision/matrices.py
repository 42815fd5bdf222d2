"""Finds the constant matrix that a matrix product or an embedding reads."""

from __future__ import annotations

from typing import NamedTuple

from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Operation, SSAValue

from p2o.dialects.onnx import ConstantOp, StandardOp
from p2o.dialects.weights import Tensor
from p2o.passes.builder.emitter import WEIGHT_NAME


class Matrix(NamedTuple):
    constant: ConstantOp
    axis: int
    """The axis that a product sums over, or that an embedding's vectors lie along."""

    @property
    def tensor(self) -> Tensor:
        return self.constant.tensor

    @property
    def inputs(self) -> int:
        return self.tensor.shape[self.axis]

    @property
    def outputs(self) -> int:
        return self.tensor.shape[1 - self.axis]


def weight_name(constant: ConstantOp) -> str:
    name = constant.attributes.get(WEIGHT_NAME)
    return name.data if isinstance(name, StringAttr) else "weight"


def constant_tensor(value: SSAValue) -> Tensor | None:
    return value.owner.tensor if isinstance(value.owner, ConstantOp) else None


def multiplied_by(op: Operation) -> Matrix | None:
    """The W of `x @ W` or `x @ W.T`, as a MatMul or as a Gemm that scales nothing."""
    if not isinstance(op, StandardOp) or op.name not in ("onnx.MatMul", "onnx.Gemm"):
        return None
    attrs, source = op.attrs(), op.operands[1].owner
    if attrs.get("transA") or attrs.get("alpha", 1) != 1 or attrs.get("beta", 1) != 1:
        return None
    axis = attrs.get("transB", 0)
    if isinstance(source, StandardOp) and source.name == "onnx.Transpose" and source.attrs().get("perm") != (0, 1):
        axis, source = 1 - axis, source.operands[0].owner
    return Matrix(source, axis) if isinstance(source, ConstantOp) and len(source.tensor.shape) == 2 else None


def looked_up_in(op: Operation) -> Matrix | None:
    """The table of `Gather(table, ids)`."""
    if isinstance(op, StandardOp) and op.name == "onnx.Gather" and op.attrs()["axis"] in (0, -2):
        table = op.operands[0].owner
        if isinstance(table, ConstantOp) and len(table.tensor.shape) == 2:
            return Matrix(table, 1)
    return None


def readers(value: SSAValue) -> list[tuple[Operation, int]]:
    """The ops that use a weight, directly or transposed, each with the index of that operand."""
    found: list[tuple[Operation, int]] = []
    for use in value.uses:
        is_transpose = use.operation.name == "onnx.Transpose"
        found += readers(use.operation.results[0]) if is_transpose else [(use.operation, use.index)]
    return found
