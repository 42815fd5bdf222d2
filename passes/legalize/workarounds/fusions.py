"""Workarounds that keep a runtime from fusing an op with its neighbour."""

from __future__ import annotations

from p2o.dialects.onnx.inference.shapes import REDUCTIONS
from p2o.passes.builder import Builder, Node, Value
from p2o.passes.formulas.rounding import barrier
from p2o.passes.legalize.older_forms._spelling import respell, with_attributes
from p2o.passes.legalize.registry import without
from p2o.passes.legalize.traits.general import BROADCASTING
from p2o.passes.rewriting.rewriter import Replacement

_ERF_TERMS = (1.12835817, 0.10293293, -4.9682221e-4, -4.15138857e-4, 3.22441877e-5)
"""A minimax fit: with these for the odd powers of x, the tanh of their sum is within 3e-6 of erf(x) everywhere."""


@without("fused_and_truncated", "then_arithmetic", on=["Add", "Mul", "Sub", *REDUCTIONS])
def barrier_after(onnx: Builder, node: Node) -> Value:
    return barrier(onnx, with_attributes(onnx, node)[0])


@without("in_gelu", on=["Erf"])
def erf_by_tanh(onnx: Builder, node: Node) -> Value:
    """MNN's own Erf takes as long as 15 of its Tanh."""
    x = node[0]
    square, factor = x * x, onnx.scalar(_ERF_TERMS[-1], x.dtype)
    for term in _ERF_TERMS[-2::-1]:
        factor = factor * square + term
    return onnx.Tanh(factor * x)


@without("nested_products", "odd_gain", "ranked_bias", on=["Add", "Mul"])
@without("after_product", on=["BatchNormalization"])
def barrier_before(onnx: Builder, node: Node) -> Replacement:
    operands = [x if x.tensor is not None else barrier(onnx, x) for x in node.operands]
    return respell(onnx, node, node.name, *operands, **node.attrs)


@without("ranked_number", on=BROADCASTING)
def plain_number(onnx: Builder, node: Node) -> Replacement:
    """A constant of one item becomes a scalar, and the other operands get its axes."""

    def respelled(x: Value) -> Value:
        is_number = x.tensor is not None and x.size == 1
        return onnx.reshape(x, []) if is_number else onnx.unsqueeze(x, *range(node.output.rank - x.rank))

    return respell(onnx, node, node.name, *map(respelled, node.operands), **node.attrs)
