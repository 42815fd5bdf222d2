"""Builds If and Loop from Python functions that build their bodies."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from xdsl.ir import Block, Region

from p2o.dialects import onnx
from p2o.dialects.core.dtypes import BOOL, FLOAT32, INT64, DType
from p2o.dialects.core.locations import UNKNOWN
from p2o.dialects.functions import terminator
from p2o.dialects.onnx.inference.shapes import common
from p2o.dialects.onnx.inference.sizes import Dim, Size
from p2o.passes.builder.guards import GuardBuilder
from p2o.passes.builder.value import Value
from p2o.passes.targets import DEFAULT_TARGET, Target
from p2o.support.diagnostics import Refusal

_DEEPEST_GUESSING = 3
"""Each loop rebuilds its body until the shapes settle, which multiplies the work. Deeper ones remember the shapes."""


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


class ControlFlowBuilder(GuardBuilder):
    def __init__(self, entry: Block, target: Target = DEFAULT_TARGET) -> None:
        super().__init__(entry, target)
        self._loop_depth = 0
        self._settled: dict[object, list[Value | None]] = {}
        """By loop, the types that its carried values had to be widened to when it was last built."""
        self.counters: set[Value] = set()
        """Carried values that are known never to be negative."""
        self.index_limits: dict[Value, Dim] = {}
        """Results of branches and carried values that are known to hold indices, each with the size of the axis."""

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
            with self.scope(), self._own_verdict():
                self.block, self.before = block, None
                copies = [self.bind(Value(v.dtype, v.dims, v.containers), a) for v, a in zip(arguments, block.args)]
                for value in copies:
                    self.remember_sizes(value)
                yielded = self.guarded(build(*copies))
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
        """The results of the branch that the condition picks. A constant condition builds only that one."""
        if condition.item is not None:
            return list(then() if condition.item else otherwise())
        verdicts: list[Value | None] = []

        def branch(build: Callable[[], Sequence[Value]]) -> Sequence[Value]:
            values = build()
            verdicts.append(self._take_verdict())
            return values

        (first, a), (second, b) = self.region((), lambda: branch(then)), self.region((), lambda: branch(otherwise))
        like = [_either(*pair, "a result") for pair in zip(a, b, strict=True)]
        if verdicts == [None, None]:
            return self.emit("If", condition, like=like, regions=[first, second]) if like else []
        for region, verdict in zip((first, second), verdicts):
            last = terminator(region.block)
            last.operands = [*last.operands, self.ssa(self.constant(0.0) if verdict is None else verdict)]
        *results, verdict = self.emit("If", condition, like=[*like, Value(FLOAT32, ())], regions=[first, second])
        self._add_verdict(verdict)
        return results

    def loop(
        self,
        body: Callable[..., Trip],
        carried: Sequence[Value],
        *,
        trips: Any = None,
        condition: Value | None = None,
        key: object = None,
    ) -> list[Value]:
        """Runs `body(index, *carried)` at most `trips` times, and while the condition holds.

        Each carried value is first taken to keep its shape. Where a trip shows otherwise, the body is built again.
        One that a trip turns from [] to [1], or back, gets its later shape from the start.
        A `key` identifies a loop that may hold others, so that deep nests are built in polynomial time.
        """
        trips = None if trips is None else self._scalar(trips, INT64)
        condition = None if condition is None else self._scalar(condition, BOOL)
        state = _LoopState(carried)
        if self._loop_depth >= _DEEPEST_GUESSING and key in self._settled:
            state.widen(self._settled[key])
        self._loop_depth += 1
        try:
            built = self._loop_body(body, state.types)
            while state.widen(built.trip.carried):
                built.region.drop_all_references()
                built = self._loop_body(body, state.types)
        finally:
            self._loop_depth -= 1
        if key is not None:
            self._settled[key] = state.widened_types()
        # Without this operand, a runtime ignores the body's condition.
        if condition is None and (trips is None or built.trip.condition is not None):
            condition = self.constant(True)
        verdicts = [self.constant(0.0)] if built.has_guards else []
        like = [*state.types, *verdicts, *map(self._stacked, built.trip.scanned)]
        if not like:
            return []
        results = self.emit("Loop", trips, condition, *state.initial, *verdicts, like=like, regions=[built.region])
        if built.has_guards:
            self._add_verdict(results.pop(len(carried)))
        return results

    def _loop_body(self, body: Callable[..., Trip], state: Sequence[Value]) -> _LoopBody:
        """If the body has guards, the sum of their verdicts is one more carried value."""
        trip, verdicts = Trip([]), list[Value]()

        def build(index: Value, going: Value, *values: Value) -> list[Value]:
            nonlocal trip
            trip = body(index, *values)
            if (verdict := self._take_verdict()) is not None:
                earlier = self.block.insert_arg(verdict.type, len(self.block.args))
                verdicts.append(self.bind(Value(FLOAT32, ()), earlier) + verdict)
            going = going if trip.condition is None else self._scalar(trip.condition, BOOL)
            return [going, *trip.carried, *verdicts, *trip.scanned]

        region, _ = self.region([Value(INT64, ()), Value(BOOL, ()), *state], build)
        return _LoopBody(region, trip, has_guards=bool(verdicts))

    def _scalar(self, item: Any, dtype: DType) -> Value:
        value = item if isinstance(item, Value) else self.literal(item, dtype)
        value = value if value.dims == () else self.emit("Reshape", value, [])[0]
        return value if value.dtype is dtype else self.emit("Cast", value, to=dtype)[0]

    def _stacked(self, item: Value) -> Value:
        if item.dims is None:
            return Value(item.dtype, None)
        return Value(item.dtype, [None, *(dim if isinstance(dim, int) else None for dim in item.dims)])


class _LoopBody(NamedTuple):
    region: Region
    trip: Trip
    has_guards: bool


class _LoopState:
    """A loop's initial values, and types for them that hold on every trip seen so far."""

    def __init__(self, carried: Sequence[Value]) -> None:
        self._given = carried
        self.initial, self.types = list(carried), list(carried)
        self._varying = {dim for v in carried if v.containers for dim in v.dims or () if isinstance(dim, Size)}

    def widen(self, later: Sequence[Value | None]) -> bool:
        """Makes the types hold for these values too. Returns whether any had to change."""
        before = list(self.types)
        for index, (old, new) in enumerate(zip(before, later)):
            if new is None:
                continue
            self.types[index] = _widen(old, new, self._varying)
            if old is self._given[index] and not old.containers and {old.dims, new.dims} == {(), (1,)}:
                self.types[index] = self.initial[index] = old.builder.Reshape(old, list(new.shape))
        return any(old is not new for old, new in zip(before, self.types))

    def widened_types(self) -> list[Value | None]:
        """None for a value that kept its type."""
        return [None if now is given else Value(*now.info) for given, now in zip(self._given, self.types)]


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
