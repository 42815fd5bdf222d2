"""Reads and edits the body of a Loop."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from xdsl.ir import Operation

from p2o.dialects.functions import terminator
from p2o.passes.builder import Builder, Node, Value


class State(NamedTuple):
    """A value that a loop carries from trip to trip."""

    position: int
    """Among the loop's results."""
    initial: Value
    argument: Value
    following: Value
    """What the body yields for the next trip."""


def states_of(onnx: Builder, loop: Node) -> list[State]:
    body = loop.op.regions[0].block
    # The body takes the trip's index and the condition first, and yields the condition first.
    columns = loop.op.operands[2:], body.args[2:], terminator(body).operands[1:]
    return [State(position, *(onnx.values[ssa] for ssa in row)) for position, row in enumerate(zip(*columns))]


def set_yield(onnx: Builder, loop: Node, position: int, value: Value) -> None:
    terminator(loop.op.regions[0].block).operands[1 + position] = onnx.ssa(value)


@contextmanager
def building_before(onnx: Builder, op: Operation) -> Iterator[None]:
    """New ops go before `op`, which may be in another block. Sizes there must be read with an explicit Shape."""
    assert op.parent is not None
    with onnx.scope():
        onnx.block, onnx.before = op.parent, op
        yield


def loop_again(onnx: Builder, loop: Node, initial: Sequence[Value], like: Sequence[Value]) -> list[Value]:
    """A new Loop around the edited body, whose results have the types of `like`."""
    body = loop.op.detach_region(0)
    return onnx.emit("Loop", loop.optional(0), loop.optional(1), *initial, like=like, regions=[body])
