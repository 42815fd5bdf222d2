"""Workarounds for branches and loops."""

from __future__ import annotations

from p2o.dialects import functions
from p2o.dialects.core.dtypes import BOOL, INT64
from p2o.dialects.core.types import type_info
from p2o.passes.builder import Builder, Node, Value
from p2o.passes.formulas.axes import flat
from p2o.passes.legalize.registry import without
from p2o.passes.legalize.traits.control_flow import may_be_blocked
from p2o.passes.rewriting.rewriter import Replacement

_FAR_END = 2**31 - 1


def _again(onnx: Builder, node: Node, *operands: object) -> list[Value]:
    """The op with copies of its regions, on these operands."""
    return onnx.emit(node.name, *operands, like=node.outputs, regions=[region.clone() for region in node.op.regions])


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
    return _again(onnx, node, *node.inputs[:2], *starts)


@without("returned", on=["Loop"])
def results_copied(onnx: Builder, node: Node) -> Replacement:
    return [onnx.Identity(result) for result in _again(onnx, node, *node.inputs)]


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


@without("may_skip", "ignores_start", on=["Loop"])
def entered_only_for_a_trip(onnx: Builder, node: Node) -> Replacement:
    """After no trips, OpenCV's results share their buffers with the first values, and OpenVINO's may be empty."""
    trips, condition = node.optional(0), node.optional(1)
    starts = [start for start in node.inputs[2:] if start is not None]
    enters = onnx.constant(True) if condition is None else onnx.scalar(condition, BOOL)
    if trips is not None:
        enters = enters & (onnx.scalar(trips) > 0)

    def run() -> list[Value]:
        limits = None if trips is None else onnx.Max(trips, 1), None if condition is None else True
        return _again(onnx, node, *limits, *starts)

    def skip() -> list[Value]:
        stacks = node.outputs[len(starts) :]
        nothing = [onnx.full([n if isinstance(n, int) else 0 for n in y.shape], 0, y.dtype) for y in stacks]
        return [*(_own_copy(onnx, start) for start in starts), *nothing]

    return onnx.if_(enters, run, skip)


@without("varying_result", on=["If"])
def results_expanded(onnx: Builder, node: Node) -> Replacement:
    """OpenVINO resizes the buffers of later ops over values that outlive a branch, up to an op that reads a shape."""
    results = _again(onnx, node, *node.inputs)
    return [y if y.static_shape is not None else onnx.Expand(y, onnx.Shape(y)).assume(y.shape) for y in results]


@without("yields_image", on=["If"])
def results_flattened(onnx: Builder, node: Node) -> Replacement:
    """OpenCV forgets that a branch's result has the blocked layout of its convolutions, which a reshape undoes."""
    branches = [region.clone() for region in node.op.regions]
    for branch in branches:
        end = functions.terminator(branch.block)
        with onnx.scope():
            onnx.block, onnx.before = branch.block, end
            for index, value in enumerate(end.operands):
                if may_be_blocked(value) and (info := type_info(value.type)):
                    y = onnx.bind(Value(*info), value)
                    plain = onnx.Reshape(flat(onnx, y), onnx.Shape(y), allowzero=1)
                    end.operands[index] = onnx.ssa(plain.assume(y.shape))
    return onnx.emit("If", node[0], like=node.outputs, regions=branches)
