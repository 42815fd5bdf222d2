"""Stops a loop from copying a whole buffer on each trip to write one row of it."""

from __future__ import annotations

from typing import NamedTuple

from p2o.dialects.functions import terminator
from p2o.passes.builder import Builder, Node, Value
from p2o.passes.optimize.arithmetic.loops import State, loop_again, states_of
from p2o.passes.optimize.control_flow import keep_yields
from p2o.passes.rewriting.rule_set import RuleSet, either_order, only_use_of

RULES = RuleSet()


class _Buffer(NamedTuple):
    state: State
    axis: int
    row: Value
    """What a trip writes. Its size along `axis` is 1."""


def _counts_trips(state: State) -> bool:
    step = state.following.made_by("Add")
    is_stepped = step is not None and any(a is state.argument and b.item == 1 for a, b in either_order(step))
    return is_stepped and state.initial.item == 0 and state.initial.dtype.is_integer


def _stops_at_a_limit(onnx: Builder, loop: Node, counters: list[State]) -> bool:
    """Whether the loop has a trip count, or goes on only while a counter is below a value from outside."""
    body = loop.op.regions[0].block
    conditions = [onnx.values[terminator(body).operands[0]]] if loop.optional(1) is not None else []
    for condition in conditions:
        if joined := condition.made_by("And", "Reshape"):
            conditions += joined.operands
        elif test := condition.made_by("Less", "LessOrEqual"):
            is_fixed = not loop.op.is_ancestor(onnx.ssa(test[1]).owner)
            if is_fixed and any(test[0] is counter.following for counter in counters):
                return True
    return loop.optional(0) is not None


def _read_buffer(onnx: Builder, state: State, counters: list[Value]) -> _Buffer | None:
    """A state that is never read, and in which each trip replaces the whole row that has the trip's number."""
    write = only_use_of(state.following, "ScatterElements")
    if not write or write[0] is not state.argument or not state.argument.has_one_use:
        return None
    spread, axis, shape = write[1].made_by("Expand"), state.initial.axis(write.attrs["axis"]), state.initial.shape
    if not spread or write.attrs["reduction"] != "none" or onnx.unshaped(spread[0]) not in counters:
        return None
    return _Buffer(state, axis, write[2]) if write[1].dims == (*shape[:axis], 1, *shape[axis + 1 :]) else None


def _write_rows(onnx: Builder, buffer: _Buffer, stacked: Value) -> Value:
    """Writes all the rows at once. Like the loop's own writes, it fails if there are too many."""
    initial, axis, trips = buffer.state.initial, buffer.axis, stacked.shape[0]
    # With no trips, the stack has no other sizes of its own.
    shape = onnx.vector([trips, *initial.shape[:axis], *initial.shape[axis + 1 :]])
    rows = onnx.move_axis(onnx.Reshape(stacked, shape, allowzero=1), 0, axis)
    numbers = onnx.unsqueeze(onnx.arange(trips), *range(1, initial.rank - axis))
    return onnx.ScatterElements(initial, onnx.Expand(numbers, onnx.Shape(rows)), rows, axis=axis)


@RULES.on("Loop", when="scan_outputs", late=True)
def buffer_as_scan_output(onnx: Builder, node: Node) -> list[Value] | None:
    """Loop(buffer[trip] = row) -> buffer[:trips] = the rows that the Loop stacks

    The loop must end by itself, since a write past the buffer's end now fails only after it.
    """
    body, states = node.op.regions[0].block, states_of(onnx, node)
    counters = list(filter(_counts_trips, states))
    numbers = [onnx.values[body.args[0]], *(counter.argument for counter in counters)]
    buffer = next(filter(None, (_read_buffer(onnx, state, numbers) for state in states)), None)
    if buffer is None or buffer.row.dims is None or not _stops_at_a_limit(onnx, node, counters):
        return None
    initial, position = buffer.state.initial, buffer.state.position
    onnx.vector(initial.shape)  # Raises now, before the body is edited, if a size can't be read here.

    end, row_dims = terminator(body), buffer.row.info.dims or ()
    end.operands = [*end.operands, onnx.ssa(buffer.row)]
    keep_yields(body, [index for index in range(len(end.operands)) if index != 1 + position])
    body.erase_arg(body.args[2 + position])
    like = [result for index, result in enumerate(node.outputs) if index != position]
    like.append(Value(initial.dtype, [None, *row_dims]))
    *results, stacked = loop_again(onnx, node, [state.initial for state in states if state is not buffer.state], like)
    results.insert(position, _write_rows(onnx, buffer, stacked))
    return results
