"""The keys and values that a generator's loop carries, and extends by a position on each trip."""

from __future__ import annotations

from xdsl.ir import Operation

from p2o.dialects.core.ssa import set_type
from p2o.dialects.onnx.ops import StandardOp
from p2o.passes.builder import Builder, Dim, Node, Size, Value
from p2o.passes.optimize.arithmetic.loops import State, building_before, loop_again, set_yield, states_of
from p2o.passes.optimize.transformers.heads import SWAP_HEADS
from p2o.passes.rewriting.dead_code import erase_if_dead
from p2o.passes.rewriting.rule_set import RuleSet

RULES = RuleSet()


def _readers(value: Value) -> list[Operation]:
    """The ops that need more than its shape."""
    return [use.operation for use in value.ssa.uses if use.operation.name != "onnx.Shape"] if value.ssa else []


def _puts_heads_first(op: Operation) -> bool:
    return isinstance(op, StandardOp) and op.name == "onnx.Transpose" and op.attrs().get("perm", ())[:2] == (0, 2)


def _is_transposed_on_each_trip(state: State) -> bool:
    """Whether a [batch, position, head, depth] cache is extended, and then read only with its heads first."""
    stack = state.following.made_by("Concat")
    if not stack or len(stack.inputs) != 2 or stack[0] is not state.argument or _readers(stack[0]) != [stack.op]:
        return False
    if not all(value.dims is not None and value.rank == 4 for value in (state.initial, *stack.operands)):
        return False
    readers = _readers(state.following)
    transposes = list(filter(_puts_heads_first, readers))
    return state.following.axis(stack.attrs["axis"]) == 1 and 0 < len(transposes) == len(readers) - 1


def _swapped(value: Value) -> Value:
    return Value(value.dtype, [value.shape[axis] for axis in SWAP_HEADS])


def _swap_in_body(onnx: Builder, loop: Node, state: State) -> None:
    """Makes the body carry the cache with its heads first. The transposes that this adds then cancel the old ones."""
    stack, argument = state.following.producer, onnx.ssa(state.argument)
    assert stack is not None and stack.op.parent is not None and stack.op.parent.first_op is not None
    cache = onnx.bind(_swapped(state.argument), argument)
    set_type(argument, cache.type)
    old_users = {use.operation for use in argument.uses}
    with building_before(onnx, stack.op.parent.first_op):
        as_before = onnx.transpose(cache, SWAP_HEADS)
    argument.replace_uses_with_if(onnx.ssa(as_before), lambda use: use.operation in old_users)
    with building_before(onnx, stack.op):
        extended = onnx.concat([cache, onnx.transpose(stack[1], SWAP_HEADS)], 2)
        onnx.ssa(state.following).replace_all_uses_with(onnx.ssa(onnx.transpose(extended, SWAP_HEADS)))
    set_yield(onnx, loop, state.position, extended)


@RULES.on("Loop", late=True)
def carry_heads_first(onnx: Builder, node: Node) -> list[Value] | None:
    """Loop(Transpose(Concat(cache, new))) -> Loop(Concat(transposed cache, Transpose(new)))

    Then a trip transposes one position, and not the whole text so far.
    """
    states = states_of(onnx, node)
    caches = {state.position for state in states if _is_transposed_on_each_trip(state)}
    if not caches or any(node.outputs[position].dims is None for position in caches):
        return None

    def swap_caches(values: list[Value]) -> list[Value]:
        return [onnx.transpose(value, SWAP_HEADS) if index in caches else value for index, value in enumerate(values)]

    initial = swap_caches([state.initial for state in states])
    for position in sorted(caches):
        _swap_in_body(onnx, node, states[position])
    like = [_swapped(result) if index in caches else result for index, result in enumerate(node.outputs)]
    return swap_caches(loop_again(onnx, node, initial, like))


def _twin_sizes(states: list[State]) -> dict[Dim, tuple[Value, int]]:
    """For each size that grows by a fixed step, an earlier state and its axis that start as large and grow as fast."""
    firsts: dict[tuple[Dim, int], tuple[Value, int]] = {}
    twins: dict[Dim, tuple[Value, int]] = {}
    for _, initial, argument, following in states:
        shapes = [value.dims or () for value in (initial, argument, following) if not value.containers]
        if len({len(shape) for shape in shapes}) != 1:
            continue
        for axis, (start, size, end) in enumerate(zip(*shapes)):
            if isinstance(size, Size) and isinstance(step := end - size, int) and step > 0:
                first, first_axis = firsts.setdefault((start, step), (argument, axis))
                if first.shape[first_axis] != size:
                    twins[size] = first, first_axis
    return twins


@RULES.on("Loop", late=True)
def share_cache_lengths(onnx: Builder, node: Node) -> list[Value] | None:
    """Loop(Shape(a), Shape(b)) -> Loop(Shape(a), Shape(a)), for caches that start as long and grow as fast

    Each layer builds its mask and cuts its rotary table by the length of its own cache. Now these merge.
    """
    states = states_of(onnx, node)
    twins, changed = _twin_sizes(states), False
    reads = [op for op in node.op.regions[0].block.ops if op.name == "onnx.Shape"] if twins else []
    for read in reads:
        match onnx.values[read.results[0]].elements:
            case [Size() as length] if twin := twins.get(length - (added := length.terms.get((), 0))):
                first, axis = twin
                with building_before(onnx, read):
                    shared = onnx.Shape(first, start=axis, end=axis + 1) + added
                read.results[0].replace_all_uses_with(onnx.ssa(shared))
                erase_if_dead([read])
                changed = True
    return loop_again(onnx, node, [state.initial for state in states], node.outputs) if changed else None
