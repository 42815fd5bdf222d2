"""Removes branches that are never taken, and results and loop state that nothing needs."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.ir import Block, BlockArgument, Operation, OpResult, SSAValue

from p2o.dialects.core.ssa import set_type
from p2o.dialects.functions import terminator
from p2o.dialects.onnx import ConstantOp
from p2o.dialects.weights import identity
from p2o.passes.builder import Builder, Node, Value
from p2o.passes.rewriting.dead_code import erase_dead_ops
from p2o.passes.rewriting.rule_set import RuleSet

RULES = RuleSet()

_COUNTERS = 2
"""The trip count and the condition come before the state, in a Loop's operands and in its body's arguments."""


def _is_outside(value: SSAValue, op: Operation) -> bool:
    return not op.is_ancestor(value.owner)


def _same(a: SSAValue, b: SSAValue) -> bool:
    if isinstance(a.owner, ConstantOp) and isinstance(b.owner, ConstantOp):
        return identity(a.owner.tensor) == identity(b.owner.tensor)
    return a is b


def rebuilt(
    onnx: Builder, node: Node, inputs: Sequence[Value | None], results: list[Value | None]
) -> list[Value | None]:
    """Makes the op again around its edited regions, for the results that are still its own."""
    kept = [index for index, result in enumerate(results) if result is node.outputs[index]]
    if kept:
        regions = [node.op.detach_region(0) for _ in node.op.regions]
        made = onnx.emit(node.name, *inputs, like=[node.outputs[index] for index in kept], regions=regions)
        for index, value in zip(kept, made):
            results[index] = value
    return results


def keep_yields(block: Block, indices: Sequence[int]) -> None:
    """Yields only the values at these indices, and erases what only the others needed."""
    last = terminator(block)
    last.operands = [last.operands[index] for index in indices]
    erase_dead_ops(block)


@RULES.on("If")
def known_condition(onnx: Builder, node: Node) -> list[Value] | None:
    """If(true) { a } else { b } -> a, since the other branch never runs"""
    if node[0].item is None:
        return None
    taken = node.op.regions[0 if node[0].item else 1].block
    last = terminator(taken)
    for op in taken.ops:
        if op is not last:
            onnx.insert(taken.detach_op(op))
    return [onnx.values[value] for value in last.operands]


@RULES.on("If")
def needless_results(onnx: Builder, node: Node) -> list[Value | None] | None:
    """If(c) { a, x } else { b, x } -> If(c) { a } else { b }, x

    A result goes if nothing uses it, or if both branches give the same value from outside.
    """
    blocks = [region.block for region in node.op.regions]
    results: list[Value | None] = []
    for result, a, b in zip(node.outputs, *(terminator(block).operands for block in blocks)):
        is_fixed = _same(a, b) and _is_outside(a, node.op)
        results.append(None if not result.is_used else onnx.values[a] if is_fixed else result)
    kept = [index for index, result in enumerate(results) if result is node.outputs[index]]
    if len(kept) == len(results):
        return None
    for block in blocks:
        keep_yields(block, kept)
    return rebuilt(onnx, node, node.inputs, results)


@RULES.on("If")
def choice_between_scalars(onnx: Builder, node: Node) -> list[Value] | None:
    """If(c) { a } else { b } -> Where(c, a, b), for single numbers from outside

    The branches compute nothing, so nothing runs that would not have run.
    """
    pairs = list(zip(*(terminator(region.block).operands for region in node.op.regions)))
    if not all(_is_outside(value, node.op) for pair in pairs for value in pair):
        return None
    values = [(onnx.values[a], onnx.values[b]) for a, b in pairs]
    if not all(a.static_shape == b.static_shape in ((), (1,)) for a, b in values):
        return None
    condition = onnx.reshape(node[0], [])
    return [_choose(onnx, condition, a, b) for a, b in values]


def _choose(onnx: Builder, condition: Value, a: Value, b: Value) -> Value:
    if not a.dtype.is_bool:
        return onnx.Where(condition, a, b)
    if a.item is True:
        return onnx.reshape(condition | b, a.shape)
    return condition & a if b.item is False else (condition & a) | (~condition & b)


@RULES.on("Loop")
def needless_state(onnx: Builder, node: Node) -> list[Value | None] | None:
    """Loop(a, b) { yield f(a), b } -> Loop(a) { yield f(a) }, b

    State goes if it never changes, or if neither a result nor the condition depends on it. Both hold for no trips too.
    """
    body, initial = node.op.regions[0].block, node.op.operands[_COUNTERS:]
    arguments, yields = body.args[_COUNTERS:], terminator(body).operands[1:]
    results: list[Value | None] = list(node.outputs)
    for index, (start, argument, end) in enumerate(zip(initial, arguments, yields)):
        if end is argument or _same(start, end):
            argument.replace_all_uses_with(start)
            results[index] = onnx.values[start]
    wanted = [index for index, old in enumerate(node.outputs) if results[index] is old and old.is_used]
    kept = _needed(body, wanted)
    if len(kept) == len(results):
        return None
    for index, result in enumerate(node.outputs):
        if index not in kept and results[index] is result:
            results[index] = None
    keep_yields(body, [0, *(index + 1 for index in kept)])
    for index, argument in enumerate(arguments):
        if index not in kept:
            body.erase_arg(argument, safe_erase=False)
    carried = [onnx.values[initial[index]] for index in kept if index < len(initial)]
    return rebuilt(onnx, node, [node.optional(0), node.optional(1), *carried], results)


@RULES.on("Loop")
def settled_sizes(onnx: Builder, node: Node) -> list[Value] | None:
    """Loop(a: [2, 3]) { b: [?, ?] yield f(b): [2, 3] } -> Loop(a: [2, 3]) { b: [2, 3] ... }

    A size holds on every trip if the state starts with it, and the body yields it again or passes the size on.
    """
    body, like = node.op.regions[0].block, list(node.outputs)
    states = zip(node.op.operands[_COUNTERS:], body.args[_COUNTERS:], terminator(body).operands[1:])
    for index, state in enumerate(states):
        start, argument, end = (onnx.values[value] for value in state)
        if argument.containers or start.dims is None or argument.dims is None or end.dims is None:
            continue
        if start.rank == argument.rank == end.rank:
            sizes = zip(start.dims, argument.dims, end.dims)
            dims = tuple(a if isinstance(a, int) and c in (a, b) else b for a, b, c in sizes)
            if dims != argument.dims:
                like[index] = Value(argument.dtype, [dim if isinstance(dim, int) else None for dim in dims])
                set_type(state[1], like[index].type)
    if all(new is old for new, old in zip(like, node.outputs)):
        return None
    return onnx.emit("Loop", *node.inputs, like=like, regions=[node.op.detach_region(0)])


def _needed(body: Block, wanted: Sequence[int]) -> list[int]:
    """The results that the wanted ones and the loop's condition depend on, from trip to trip."""
    condition, *yields = terminator(body).operands
    needed, seen = set(wanted), set[SSAValue]()
    pending = [condition, *(yields[index] for index in wanted)]
    while pending:
        if (value := pending.pop()) in seen:
            continue
        seen.add(value)
        if isinstance(value, OpResult):
            if value.op.parent is body:
                pending += [operand for op in value.op.walk() for operand in op.operands]
        elif isinstance(value, BlockArgument) and value.block is body and (index := value.index - _COUNTERS) >= 0:
            needed.add(index)
            pending.append(yields[index])
    return sorted(needed)
