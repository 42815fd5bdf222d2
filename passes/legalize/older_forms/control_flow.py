"""What If and Loop could not do in older opsets."""

from __future__ import annotations

from p2o.dialects import functions
from p2o.dialects.core.types import type_info
from p2o.passes.builder import Builder, Node
from p2o.passes.legalize.registry import older_form
from p2o.support.diagnostics import Refusal


@older_form("If", before=11)
def branches_of_one_shape(onnx: Builder, node: Node) -> None:
    then, otherwise = (functions.terminator(region.block).operand_types for region in node.op.regions)
    if then != otherwise:
        raise Refusal("has branches of different shapes")


@older_form("Loop", before=11)
def loop_with_state(onnx: Builder, node: Node) -> None:
    if len(node.inputs) < 3:
        raise Refusal("carries nothing")


@older_form("If", "Loop", before=14)
def sequences_of_their_own(onnx: Builder, node: Node) -> None:
    """To hand on a sequence as it is, a subgraph needs Identity, which took only tensors."""
    for region in node.op.regions:
        yielded = functions.terminator(region.block).operands
        lists = [value for value in yielded if (info := type_info(value.type)) and info.containers]
        if len(set(lists)) < len(lists) or any(value.owner.parent is not region.block for value in lists):
            raise Refusal("hands on a sequence")
