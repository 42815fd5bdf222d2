"""Workarounds for loops."""

from __future__ import annotations

from p2o.dialects.core.dtypes import INT64
from p2o.passes.builder import Builder, Node, Value
from p2o.passes.legalize.registry import without
from p2o.passes.rewriting.rewriter import Replacement

_FAR_END = 2**31 - 1


def _own_copy(onnx: Builder, x: Value) -> Value:
    """OpenCV merges ops that are alike, so each copy is a slice whose end no other has."""
    if x.containers or x.dims is None:
        return onnx.Identity(x)
    rows = x if x.rank else onnx.Unsqueeze(x, [0])
    copy = onnx.Slice(rows, [0], [_FAR_END - len(onnx.values)], [0]).assume(rows.shape)
    return copy if x.rank else onnx.Squeeze(copy, [0])


@without("shares_start", on=["Loop"])
def starts_copied(onnx: Builder, node: Node) -> Replacement:
    """OpenCV keeps a loop's state in the buffers of its first values, whoever else reads them."""
    starts = [_own_copy(onnx, start) for start in node.inputs[2:] if start is not None]
    return onnx.emit("Loop", *node.inputs[:2], *starts, like=node.outputs, regions=[node.op.regions[0].clone()])


@without("returned", on=["Loop"])
def results_copied(onnx: Builder, node: Node) -> Replacement:
    results = onnx.emit("Loop", *node.inputs, like=node.outputs, regions=[node.op.regions[0].clone()])
    return [onnx.Identity(result) for result in results]


@without("uses_counter", on=["Loop"])
def counter_as_scalar(onnx: Builder, node: Node) -> Replacement:
    """OpenCV hands the body its counter as a vector of one."""
    body = node.op.regions[0].clone()
    counter, uses = body.block.args[0], list(body.block.args[0].uses)
    with onnx.scope():
        onnx.block, onnx.before = body.block, body.block.first_op
        scalar = onnx.ssa(onnx.Reshape(onnx.bind(Value(INT64, ()), counter), []))
    for use in uses:
        use.operation.operands[use.index] = scalar
    return onnx.emit("Loop", *node.inputs, like=node.outputs, regions=[body])
