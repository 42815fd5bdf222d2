"""Lists of tensors of one shape as one stacked tensor, for the many runtimes that have no sequences."""

from __future__ import annotations

from xdsl.ir import Block, Operation

from p2o.dialects import functions
from p2o.dialects.core.types import type_info
from p2o.passes.builder import Builder, Node, Value
from p2o.passes.legalize.registry import without
from p2o.passes.rewriting.rewriter import Replacement
from p2o.support.diagnostics import Refusal


def _items(sequence: Value) -> list[Value] | None:
    appended = []
    while (insert := sequence.made_by("SequenceInsert")) and insert.optional(2) is None:
        sequence = insert[0]
        appended.append(insert[1])
    start = sequence.made_by("SequenceConstruct", "SequenceEmpty")
    return None if start is None else [*start.operands, *reversed(appended)]


def _stacked(onnx: Builder, sequence: Value) -> Value:
    split = sequence.made_by("SplitToSequence")
    if split and (split.attrs["axis"], split.attrs["keepdims"], len(split.inputs)) == (0, 0, 1):
        return split[0]
    items = _items(sequence)
    if not items or any(item.dims != items[0].shape for item in items):
        raise Refusal("holds tensors whose number or shapes vary")
    return onnx.stack(items, 0)


@without("sequence", on=["SequenceAt"])
def item_of_stack(onnx: Builder, node: Node) -> Replacement:
    return onnx.Gather(_stacked(onnx, node[0]), node[1])


@without("sequence", on=["SequenceLength"])
def length_of_stack(onnx: Builder, node: Node) -> Replacement:
    return onnx.scalar(_stacked(onnx, node[0]).shape[0])


@without("sequence", on=["ConcatFromSequence"])
def joined_stack(onnx: Builder, node: Node) -> Replacement:
    axis, is_new = node.attrs["axis"], node.attrs["new_axis"]
    if items := _items(node[0]):
        return onnx.stack(items, axis) if is_new else onnx.concat(items, axis)
    stack = _stacked(onnx, node[0])
    if is_new:
        return onnx.move_axis(stack, 0, axis)
    axis, (count, *sizes) = axis % (stack.rank - 1), stack.shape
    return onnx.reshape(onnx.move_axis(stack, 0, axis), [*sizes[:axis], count * sizes[axis], *sizes[axis + 1 :]])


@without("sequence", on=["Loop"])
def appended_as_scanned(onnx: Builder, node: Node) -> Replacement:
    """A list that starts empty, and gets one item of a fixed shape on each trip, becomes a scan output."""
    body = node.op.regions[0].clone()
    starts, end = node.inputs[2:], functions.terminator(body.block)
    lists = [place for place, start in enumerate(starts) if start is not None and start.is_empty_list]
    place = next((place for place in lists if _appending(body.block, place)), None)
    if place is None or (insert := _appending(body.block, place)) is None:
        body.drop_all_references()
        return None
    item = type_info(insert.operands[1].type)
    assert item is not None and item.dims is not None
    end.operands = [*end.operands[: place + 1], *end.operands[place + 2 :], insert.operands[1]]
    body.block.erase_op(insert)
    body.block.erase_arg(body.block.args[place + 2])
    like = [*node.outputs[:place], *node.outputs[place + 1 :], Value(item.dtype, [None, *item.dims])]
    operands = [*node.inputs[: place + 2], *node.inputs[place + 3 :]]
    *results, stack = onnx.emit("Loop", *operands, like=like, regions=[body])
    (sequence,) = onnx.emit("SplitToSequence", stack, keepdims=0, like=[node.outputs[place]])
    return [*results[:place], sequence, *results[place:]]


def _appending(body: Block, place: int) -> Operation | None:
    """The op that appends to a carried list, if the body does nothing else with it."""
    carried, yielded = body.args[place + 2], functions.terminator(body).operands[place + 1]
    insert = yielded.owner
    if not (isinstance(insert, Operation) and insert.name == "onnx.SequenceInsert" and insert.parent is body):
        return None
    _, item, position = (*map(type_info, insert.operand_types), None)[:3]
    is_plain = insert.operands[0] is carried and carried.has_one_use() and yielded.has_one_use() and position is None
    return insert if is_plain and item and item.dims is not None and None not in item.dims else None
