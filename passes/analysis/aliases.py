"""Which values share their memory in a running Paddle program, and when that memory is written and read."""

from __future__ import annotations

import bisect
import itertools
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from xdsl.ir import Block, Operation, OpResult, SSAValue

from p2o.dialects.core.types import type_info
from p2o.dialects.functions import terminator
from p2o.dialects.paddle import PaddleOp

# Every other op copies, even a reshape, slice or transpose, which would give a view in eager mode.
_SHARING = frozenset(["share_data", "share_data_"])
_RESHAPING = frozenset(["view_shape", "reshape_", "legacy_reshape_", "squeeze_", "unsqueeze_", "flatten_"])
_UNPACKING = frozenset(["tuple_split", "tuple_slice"])
_STATISTICS = frozenset(["mean", "variance", "in_scale"])
"""Operands that change only in training."""


class Write(NamedTuple):
    target: SSAValue
    result: OpResult
    """What the target holds afterwards."""


def changed_operands(op: PaddleOp) -> list[SSAValue]:
    """The operands that an op takes by mutable reference, whether or not it changes their contents in inference."""
    if op.schema is None:
        return [write.target for write in writes(op)]
    return [op.operand(name) for name in op.schema.mutates]


def writes(op: Operation) -> list[Write]:
    if not isinstance(op, PaddleOp) or op.short_name in _RESHAPING:
        return []
    if op.schema is None:
        return _custom_writes(op) if is_custom_in_place(op) else []
    results = dict(zip(op.schema.results, op.results))
    changed = [name for name in op.schema.mutates if name not in _STATISTICS]
    return [Write(op.operand(name), results.get(f"{name}_out", op.results[0])) for name in changed]


def is_custom_in_place(op: PaddleOp) -> bool:
    return op.short_name.startswith("custom_op.") and op.short_name.endswith("_")


def _custom_writes(op: PaddleOp) -> list[Write]:
    """A file doesn't say which operands they are. Each result is taken to be the next operand of its type."""
    found, rest = [], list(op.operands)
    for result in op.results:
        if target := next((operand for operand in rest if operand.type == result.type), None):
            found.append(Write(target, result))
            rest.remove(target)
    return found


def has_own_memory(op: Operation) -> bool:
    """Whether the op's results are sure to be newly allocated."""
    if not isinstance(op, PaddleOp) or op.regions or op.short_name == "parameter" or writes(op):
        return False
    return not any(op.short_name in names for names in (_SHARING, _RESHAPING, _UNPACKING))


def packed_items(value: SSAValue) -> tuple[SSAValue, ...]:
    """A tuple refers to its items. It holds no copies."""
    return tuple(value.op.operands) if isinstance(value, OpResult) and value.op.name == "paddle.combine" else ()


class Aliases:
    """A variable is a group of values that are always equal, and a storage is a variable with its reshaped views.

    The first value of each stands for it. Time is a count of the starts and ends of ops, in the order of the text.
    """

    def __init__(self, body: Block) -> None:
        self.writes: list[Write] = []
        self._earlier: dict[SSAValue, SSAValue] = {}
        self._viewed: dict[SSAValue, SSAValue] = {}
        self._possible: list[tuple[SSAValue, SSAValue]] = []
        """The first shares the memory of the second on some paths."""
        self._clock = itertools.count(1)
        self._start: dict[Operation, int] = {}
        self._end: dict[Operation, int] = {}
        self._scan(body)

        self.written_inside: dict[Operation, dict[SSAValue, None]] = defaultdict(dict)
        """For a loop or branch, the storages from outside it that it writes."""
        written = [self.storage(write.target) for write in self.writes]
        for write, storage in zip(self.writes, written):
            for outer in self._entered(storage, write.result.op):
                self.written_inside[outer][storage] = None

        self._last_read: dict[SSAValue, int] = defaultdict(int)
        for value in {*self._earlier, *self._viewed, *map(self.storage, itertools.chain(written, *self._possible))}:
            self._note_reads(self.storage(value), value)
            if isinstance(value, OpResult) and value.op.name == "paddle.parameter":  # The next run reads it.
                self._last_read[value] = next(self._clock)

    def variable(self, value: SSAValue) -> SSAValue:
        first = value
        while first in self._earlier:
            first = self._earlier[first]
        if first is not value:
            self._earlier[value] = first
        return first

    def storage(self, value: SSAValue) -> SSAValue:
        value = self.variable(value)
        while value in self._viewed:
            value = self.variable(self._viewed[value])
        return value

    def is_read_after(self, storage: SSAValue, op: Operation) -> bool:
        return self._last_read[storage] > self._end[op]

    def uncertain_writes(self) -> list[Operation]:
        """The writes that another storage, which is read afterwards, sees on some paths but not on others."""
        origins = self._origins()
        writers = [write for write in self.writes if self.storage(write.target) in origins]
        times = [self._start[write.result.op] for write in writers]
        found: dict[Operation, None] = {}
        for reader, memory in origins.items():
            first, last = (bisect.bisect_left(times, time) for time in (self._birth(reader), self._last_read[reader]))
            for write in writers[first:last]:
                if (storage := self.storage(write.target)) is not reader and origins[storage] & memory:
                    found[write.result.op] = None
        return list(found)

    def _scan(self, block: Block) -> None:
        for op in block.ops:
            self._start[op] = next(self._clock)
            for region in op.regions:
                self._scan(region.block)
            self._end[op] = next(self._clock)
            if isinstance(op, PaddleOp):
                self._link(op)

    def _link(self, op: PaddleOp) -> None:
        name = op.short_name
        for write in writes(op):
            self.writes.append(write)
            self._earlier[write.result] = self.variable(write.target)
        if name in _SHARING:
            self._earlier[op.results[0]] = self.variable(op.operands[0])
        elif name in _RESHAPING:
            self._viewed[op.results[0]] = self.storage(op.operands[0])
        elif name in _UNPACKING:
            self._earlier.update(zip(op.results, packed_items(op.operands[0])[op.attrs().get("index", 0) :]))
        elif name == "while":
            self._link_loop(op)
        elif op.regions:
            self._link_branches(op)

    def _link_loop(self, op: Operation) -> None:
        body = op.regions[0].block
        slots = zip(op.operands[1:], body.args, terminator(body).operands[1:], op.results)
        for initial, argument, yielded, result in filter(lambda slot: _is_tensor(slot[0]), slots):
            if self.variable(yielded) is argument:
                self._earlier[argument] = self._earlier[result] = self.variable(initial)
            else:
                self._possible += itertools.product((argument, result), (initial, yielded))

    def _link_branches(self, op: Operation) -> None:
        yields = (terminator(region.block).operands for region in op.regions)
        for result, *yielded in filter(lambda slot: _is_tensor(slot[0]), zip(op.results, *yields)):
            first, *others = {self.variable(value) for value in yielded}
            if not others and self._birth(first) < self._start[op]:
                self._earlier[result] = first
            else:
                self._possible += [(result, value) for value in yielded]

    def _birth(self, value: SSAValue) -> int:
        if isinstance(owner := value.owner, Operation):
            return self._end[owner]
        parent = owner.parent_op()
        return self._start.get(parent, 0) if parent else 0

    def _entered(self, storage: SSAValue, op: Operation) -> Iterator[Operation]:
        """The loops and branches around an op that a storage comes from outside of."""
        outer, birth = op.parent_op(), self._birth(storage)
        while outer is not None and self._start.get(outer, 0) > birth:
            yield outer
            outer = outer.parent_op()

    def _note_reads(self, storage: SSAValue, value: SSAValue) -> None:
        for use in value.uses:
            if (op := use.operation).name == "paddle.combine":
                self._note_reads(storage, op.results[0])
            else:  # In a loop, the next trip reads it again.
                ends = [self._end[outer] for outer in self._entered(storage, op) if outer.name == "paddle.while"]
                self._last_read[storage] = max(self._last_read[storage], self._start[op], *ends)

    def _origins(self) -> dict[SSAValue, int]:
        """For each storage that may share memory, the allocations that it may use, as a set of bits."""
        pairs = [(self.storage(user), self.storage(source)) for user, source in self._possible]
        storages = sorted(dict.fromkeys(itertools.chain(*pairs)), key=self._birth)
        births = [self._birth(storage) for storage in storages]
        origins = {storage: 1 << index for index, storage in enumerate(storages)}
        # What a loop's body allocates is new on each trip, so an argument shares it only with other arguments.
        older = {user: (1 << bisect.bisect_right(births, self._birth(user))) - 1 for user, _ in pairs}
        receivers: dict[tuple[object, SSAValue], SSAValue] = {}
        pairs += [(user, receivers.setdefault((user.owner, source), user)) for user, source in pairs]
        changed = True
        while changed:
            changed = False
            for user, source in pairs:
                if more := origins[source] & older[user] & ~origins[user]:
                    origins[user] |= more
                    changed = True
        return origins


def _is_tensor(value: SSAValue) -> bool:
    """Loops and branches pass tensors on by reference, but copy arrays."""
    info = type_info(value.type)
    return info is not None and not info.containers
