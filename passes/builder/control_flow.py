"""Builds If and Loop from Python functions that build their bodies."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from xdsl.ir import Block, Region

from p2o.dialects import onnx
from p2o.dialects.core.dtypes import BOOL, INT64, DType
from p2o.dialects.core.locations import UNKNOWN
from p2o.dialects.onnx.inference.shapes import common
from p2o.dialects.onnx.inference.sizes import Size
from p2o.passes.builder.emitter import Emitter
from p2o.passes.builder.value import Value
from p2o.passes.targets import DEFAULT_TARGET, Target
from p2o.support.diagnostics import Refusal

_DEEPEST_GUESSING = 3


class Trip(NamedTuple):
    """What one trip through a loop's body gives."""

    carried: Sequence[Value]
    condition: Value | None = None
    """Whether to go on. None means always."""
    scanned: Sequence[Value] = ()
    """Stacked over all trips, these follow the carried values in the loop's results."""


def _either(a: Value, b: Value, what: str) -> Value:
    if (a.dtype, a.containers) != (b.dtype, b.containers):
        raise Refusal(f"has {what} that is now {a.type} and now {b.type}; an ONNX value has one element type")
    telling = [value for value in (a, b) if not value.made_by("SequenceEmpty")] or [a]
    return Value(a.dtype, common(value.dims for value in telling), a.containers)


class ControlFlowBuilder(Emitter):
    def __init__(self, entry: Block, target: Target = DEFAULT_TARGET) -> None:
        super().__init__(entry, target)
        self._loop_depth = 0
        self.counters: set[Value] = set()
        """Carried values that are known never to be negative."""

    @staticmethod
    def unshaped(number: Value) -> Value:
        """The value that a tensor of one element is a reshaped copy of, or else the tensor itself."""
        while reshaping := number.made_by("Reshape", "Squeeze", "Unsqueeze"):
            number = reshaping[0]
        return number

    def region(self, arguments: Sequence[Value], build: Callable[..., Sequence[Value]]) -> tuple[Region, list[Value]]:
        """A region whose arguments have the types of `arguments`, and the values that `build` made it yield."""
        block = Block(arg_types=[value.type for value in arguments])
        region, names = Region(block), (self.location, self.node_name)
        try:
            with self.scope():
                self.block, self.before = block, None
                copies = [self.bind(Value(v.dtype, v.dims, v.containers), a) for v, a in zip(arguments, block.args)]
                for value in copies:
                    self.remember_sizes(value)
                yielded = list(build(*copies))
                block.add_op(onnx.YieldOp.create(operands=[self.ssa(value) for value in yielded], location=UNKNOWN))
        except Refusal:
            region.drop_all_references()
            raise
        finally:
            self.location, self.node_name = names
        return region, yielded

    def if_(
        self, condition: Value, then: Callable[[], Sequence[Value]], otherwise: Callable[[], Sequence[Value]]
    ) -> list[Value]:
        if condition.item is not None:
            return list(then() if condition.item else otherwise())
        (first, a), (second, b) = self.region((), then), self.region((), otherwise)
        like = [_either(*pair, "a result") for pair in zip(a, b, strict=True)]
        return self.emit("If", condition, like=like, regions=[first, second]) if like else []

    def loop(
        self, body: Callable[..., Trip], carried: Sequence[Value], *, trips: Any = None, condition: Value | None = None
    ) -> list[Value]:
        """Runs `body(index, *carried)` at most `trips` times, and while the condition holds.

        Each carried value is first taken to keep its shape. Where a trip shows otherwise, the body is built again.
        One that a trip turns from [] to [1], or back, gets its later shape from the start.
        """
        trips = None if trips is None else self._scalar(trips, INT64)
        condition = None if condition is None else self._scalar(condition, BOOL)
        if condition is None and trips is None:
            condition = self.constant(True)
        initial, state = list(carried), list(carried)
        if self._loop_depth >= _DEEPEST_GUESSING:  # Each level of guessing multiplies the work.
            state = [Value(v.dtype, v.dims and [None] * len(v.dims), v.containers) for v in state]
        stops_early = False

        def build(index: Value, going: Value, *values: Value) -> list[Value]:
            nonlocal stops_early
            trip = body(index, *values)
            stops_early = trip.condition is not None
            return [self._scalar(trip.condition, BOOL) if stops_early else going, *trip.carried, *trip.scanned]

        varying = {dim for value in state if value.containers for dim in value.dims or () if isinstance(dim, Size)}
        self._loop_depth += 1
        try:
            while True:
                region, (_, *yielded) = self.region([Value(INT64, ()), Value(BOOL, ()), *state], build)
                widened = [_widen(old, new, varying) for old, new in zip(state, yielded)]
                for index, (old, new) in enumerate(zip(state, yielded)):
                    if old is carried[index] and not old.containers and {old.dims, new.dims} == {(), (1,)}:
                        widened[index] = initial[index] = self.emit("Reshape", old, list(new.shape))[0]
                if all(old is new for old, new in zip(state, widened)):
                    break
                region.drop_all_references()
                state = widened
        finally:
            self._loop_depth -= 1
        if condition is None and stops_early:  # Without this operand, a runtime ignores the body's condition.
            condition = self.constant(True)
        like = [*state, *map(self._stacked, yielded[len(state) :])]
        like = [Value(value.dtype, value.dims, value.containers) for value in like]
        return self.emit("Loop", trips, condition, *initial, like=like, regions=[region]) if like else []

    def _scalar(self, item: Any, dtype: DType) -> Value:
        value = item if isinstance(item, Value) else self.literal(item, dtype)
        value = value if value.dims == () else self.emit("Reshape", value, [])[0]
        return value if value.dtype is dtype else self.emit("Cast", value, to=dtype)[0]

    def _stacked(self, item: Value) -> Value:
        if item.dims is None:
            return Value(item.dtype, None)
        return Value(item.dtype, [None, *(dim if isinstance(dim, int) else None for dim in item.dims)])


def _widen(before: Value, after: Value, varying: set[Size]) -> Value:
    """`before` itself if it describes `after` too. `varying` holds the sizes that stand for any size."""
    joined = _either(before, after, "a carried value")
    if before.dims is None and not before.made_by("SequenceEmpty"):
        return before
    if joined.dims is None or before.dims is None:
        varying.update(dim for dim in joined.dims or () if isinstance(dim, Size))
        return joined
    dims = [old if old in varying else new for old, new in zip(before.dims, joined.dims)]
    varying.update(new for old, new in zip(before.dims, dims) if new != old and isinstance(new, Size))
    return before if tuple(dims) == before.dims else Value(before.dtype, dims, before.containers)
