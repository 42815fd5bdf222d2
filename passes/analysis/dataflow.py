"""What the ops of a paddle function depend on, and functions that are cut out of one."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Attribute, Block, Operation, SSAValue

from p2o.dialects import functions
from p2o.dialects.core.locations import UNKNOWN, origin
from p2o.dialects.core.types import type_info
from p2o.dialects.functions import Port
from p2o.dialects.naming import UniqueNames
from p2o.dialects.paddle import op_class
from p2o.passes.analysis.aliases import Aliases, packed_items, writes

_PLAIN_DTYPES = frozenset(["bool", "uint8", "int8", "int32", "int64", "float16", "float32", "float64"])
_CONSTANTS = frozenset(["parameter", "full", "full_int_array", "assign_value"])


def kind_of(op: Operation) -> str:
    """`add` for both `paddle.add` and `paddle.add_`."""
    return op.name.removeprefix("paddle.").removesuffix("_")


def is_plain(value: SSAValue) -> bool:
    """Whether it is a tensor that every engine can hand over as a NumPy array."""
    info = type_info(value.type)
    return bool(info and not info.containers and info.dtype.name in _PLAIN_DTYPES)


def reads(op: Operation) -> list[SSAValue]:
    """Its operands, and the outer values that its regions use."""
    if not op.regions:
        return list(op.operands)
    used = dict.fromkeys(value for inner in op.walk() for value in inner.operands)
    return [value for value in used if not op.is_ancestor(value.owner)]


def changed_by(op: Operation) -> list[SSAValue]:
    """What it, or an op in its regions, writes in place."""
    return [write.target for inner in op.walk() for write in writes(inner)]


def _reads_with_items(op: Operation) -> list[SSAValue]:
    return [item for value in reads(op) for item in (value, *packed_items(value))]


def _function_body(block: Block) -> Block:
    """A loop or branch may write to what an outer block made."""
    holder = block.parent_op()
    return block if isinstance(holder, FuncOp | None) or holder.parent is None else _function_body(holder.parent)


class Dataflow:
    """Dependencies between the ops of one block, with what ops change in place."""

    def __init__(self, block: Block) -> None:
        self._ops, self._storage = list(block.ops), Aliases(_function_body(block)).storage
        self._reads = {op: _reads_with_items(op) for op in self._ops}
        self._changes = {op: set(map(self._storage, changed_by(op))) for op in self._ops}
        self._stale: set[SSAValue] = set()
        """Values that are read after they have been changed."""
        made_at: dict[SSAValue, int] = {}
        changed_at: dict[SSAValue, int] = {}
        for time, op in enumerate(self._ops):
            self._stale.update(v for v in self._reads[op] if changed_at.get(self._storage(v), -1) > made_at.get(v, -1))
            changed_at |= dict.fromkeys(self._changes[op], time)
            made_at |= dict.fromkeys(op.results, time)

    def can_cut(self, value: SSAValue) -> bool:
        """Whether an array of what its op made could stand in for it."""
        return is_plain(value) and value not in self._stale

    def needed(self, results: Iterable[SSAValue], cut: Callable[[SSAValue], bool] = lambda _: False) -> list[Operation]:
        """The ops that compute `results`, in order. They go no further back than the values to `cut`."""
        wanted, ops = set(results), []
        watched = set(map(self._storage, wanted & self._stale))
        for op in reversed(self._ops):
            if not (watched.isdisjoint(self._changes[op]) and wanted.isdisjoint(op.results)):
                ops.append(op)
                wanted.update(value for value in self._reads[op] if not (cut(value) and self.can_cut(value)))
                watched.update(map(self._storage, self._stale.intersection(self._reads[op])))
        return ops[::-1]

    def group(self, op: Operation) -> list[Operation]:
        """`op`, after the constants, tuples and tensor arrays that it can't be parted from."""
        before = set(self._ops[: self._ops.index(op)])
        kept = [value for value in reads(op) if not self.can_cut(value) or is_constant(value)]
        return [*(other for other in self.needed(kept, lambda v: not is_constant(v)) if other in before), op]


def is_constant(value: SSAValue) -> bool:
    owner = value.owner
    return isinstance(owner, Operation) and kind_of(owner) in _CONSTANTS


def free_values(ops: Sequence[Operation]) -> list[SSAValue]:
    """What `ops` read, but don't make."""
    inside = set(ops)
    return list(dict.fromkeys(value for op in ops for value in reads(op) if value.owner not in inside))


def shown_results(op: Operation) -> list[SSAValue]:
    """The results that engines can show. Paddle leaves some that nothing uses unset."""
    results = () if kind_of(op) == "parameter" else op.results
    return [result for result in results if is_plain(result) and (result.first_use or not result.index)]


def value_names(function: FuncOp) -> dict[str, SSAValue]:
    """Names such as `Backbone/Conv2D/conv2d` for the results of the outermost ops; `:1` marks a second result."""
    unique, named = UniqueNames(), dict[str, SSAValue]()
    for port in (*functions.inputs(function), *functions.outputs(function)):
        unique.claim(port.name)
    for op in function.body.block.ops:
        if shown := shown_results(op):
            name = unique.claim("/".join(filter(None, (origin(op).layer, kind_of(op)))))
            named |= {f"{name}:{i}" if i else name: result for i, result in enumerate(op.results) if result in shown}
    return named


def cut_out(
    ops: Sequence[Operation],
    inputs: Mapping[SSAValue, tuple[Port, Attribute]],
    outputs: Sequence[tuple[Port, SSAValue]],
    *,
    snapshots: Collection[SSAValue] = (),
    name: str = functions.DEFAULT_ENTRY_POINT,
) -> ModuleOp:
    """A module with copies of `ops`, in which each of `inputs` is an argument.

    Outputs that are among `snapshots` are as their ops left them, even if later ops change them in place.
    """
    body = Block(arg_types=[type for _, type in inputs.values()])
    copies: dict[SSAValue, SSAValue] = dict(zip(inputs, body.args))
    kept: dict[SSAValue, SSAValue] = {}
    may_change = bool(snapshots) and any(map(changed_by, ops))
    for op in ops:
        body.add_op(copy := op.clone(copies))
        for inner, inner_copy in zip(op.walk(), copy.walk()):
            inner_copy.location = inner.location
        for result in op.results if may_change else ():
            if result in snapshots:
                body.add_op(assignment(copies[result]))
                kept[result] = functions.terminator(body).results[0]
    body.add_op(ReturnOp(*(kept.get(value, copies[value]) for _, value in outputs)))
    ports = [port for port, _ in inputs.values()], [port for port, _ in outputs]
    return functions.make_module(name, body, *ports)


def assignment(value: SSAValue) -> Operation:
    return op_class("assign").create(operands=[value], result_types=[value.type], location=UNKNOWN)


def arguments_of(function: FuncOp) -> dict[SSAValue, tuple[Port, Attribute]]:
    """A function's own inputs, for `cut_out`."""
    return {value: (port, value.type) for port, value in zip(functions.inputs(function), function.args)}
