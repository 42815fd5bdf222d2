"""Makes every read of something that was changed in place use the result of the op that changed it."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Attribute, Block, Operation, OpResult, SSAValue, SSAValues
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from p2o.dialects import functions
from p2o.dialects.core.dtypes import INT64
from p2o.dialects.core.locations import describe_all
from p2o.dialects.core.types import make_type, type_info
from p2o.dialects.paddle import PaddleOp, op_class
from p2o.passes.analysis.aliases import Aliases, changed_operands, has_own_memory, packed_items, writes
from p2o.passes.analysis.liveness import find_live
from p2o.passes.builder.inexact import admit_inexact
from p2o.support.diagnostics import P2OError, Refusal

_UNCERTAIN = (
    "changes a tensor that may share its memory with a weight, or with another tensor that is read later; the ONNX "
    "model would leave that one unchanged, so clone() the tensor first"
)
_STATEFUL = (
    "changes the weight '{}', which Paddle keeps for the next run; the ONNX model would start each run from the saved "
    "value, so pass --state-io to take and return it"
)


class ExplicitMutation(ModulePass):
    """Turns in-place paddle ops into ops on values, and passes what they change through loops and branches."""

    name = "explicit-mutation"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        refused = []
        for function in functions.functions(op):
            for writer, complaint in _make_explicit(function.body.block):
                try:
                    admit_inexact(writer, complaint, within=op)
                except Refusal as refusal:
                    refused.append((writer, str(refusal)))
        if refused:
            raise P2OError(*describe_all(refused))


def _make_explicit(body: Block) -> list[tuple[Operation, str]]:
    """Returns the writes whose effect values can't express, each with a complaint."""
    visible = []
    for op in [op for op in body.walk() if isinstance(op, PaddleOp) and changed_operands(op)]:
        if all(_is_private(operand, op) for operand in changed_operands(op)):
            _replace_by_twin(op)
        else:
            visible.append(op)
    if not visible:
        return []
    aliases = Aliases(body)
    complaints = [(op, _UNCERTAIN) for op in aliases.uncertain_writes()]
    writers = {aliases.storage(write.target).owner: write.result.op for write in aliases.writes}
    _Threader(aliases).visit(body)
    for op in visible:
        _replace_by_twin(op)
    weights = [owner for owner in writers if isinstance(owner, PaddleOp) and owner.short_name == "parameter"]
    live = find_live(body) if weights else set()  # What was saved doesn't matter if no output depends on it.
    return complaints + [(writers[w], _STATEFUL.format(w.attrs()["name"])) for w in weights if w in live]


def _is_private(value: SSAValue, user: Operation) -> bool:
    """Whether nothing else can see what the user does to the value. Every literal tensor is saved this way."""
    is_local = isinstance(value, OpResult) and value.op.parent is user.parent and has_own_memory(value.op)
    return is_local and value.has_one_use()


def _replace_by_twin(op: PaddleOp) -> None:
    """An op that Paddle has only in place, such as `array_write_`, stays. Nothing reads its operand afterwards."""
    twin = op_class("assign" if op.short_name == "assign_out_" else op.short_name.removesuffix("_"))
    if op.schema and twin.schema and not twin.schema.mutates:
        made = twin.create(
            operands=[op.operand(name) for name in twin.schema.operands],
            result_types=op.result_types,
            properties=op.properties,
            attributes=op.attributes,
            location=op.location,
        )
        Rewriter.replace_op(op, made)


class _Threader:
    """Follows the program in order, knowing which value holds the contents of each storage that was written."""

    def __init__(self, aliases: Aliases) -> None:
        self.aliases = aliases
        self.contents: dict[SSAValue, SSAValue] = {}

    def visit(self, block: Block) -> None:
        for op in list(block.ops):
            if op.name == "paddle.combine":  # Its items count as read where the tuple is.
                continue
            changes = writes(op)
            current = [self._read(operand, op) for operand in op.operands]
            if any(new is not old for new, old in zip(current, op.operands)):
                op.operands = current
            if op.regions:
                self._visit_regions(op)
            for target, result in changes:
                storage = self.aliases.storage(target)
                is_view = self.aliases.variable(target) is not storage
                self.contents[storage] = _reshaped(result, storage, op.next_op) if is_view else result

    def _read(self, value: SSAValue, user: Operation) -> SSAValue:
        if items := packed_items(value):
            current = tuple(self._read(item, user) for item in items)
            return value if current == items else _insert("combine", current, value.type, user)
        variable, storage = self.aliases.variable(value), self.aliases.storage(value)
        if storage not in self.contents:
            return value
        return self.contents[storage] if variable is storage else _reshaped(self.contents[storage], variable, user)

    def _visit_regions(self, op: Operation) -> None:
        """What the regions change outside themselves becomes a result, unless it is one already."""
        is_loop = op.name == "paddle.while"
        before = {storage: self.contents.get(storage, storage) for storage in self.aliases.written_inside[op]}
        slots = {self.aliases.variable(result): index for index, result in enumerate(op.results)}
        added = [s for s in before if s not in slots and (is_loop or self.aliases.is_read_after(s, op))]
        for storage in added:
            slots[storage] = len(op.results)
            op.results = SSAValues((*op.results, OpResult(storage.type, op, len(op.results))))
        for block in (region.block for region in op.regions):
            if is_loop:
                op.operands = [*op.operands, *(before[storage] for storage in added)]
                for storage in added:
                    block.insert_arg(storage.type, len(block.args))
            self.contents |= {storage: block.args[slots[storage]] for storage in before} if is_loop else before
            self.visit(block)
            last = functions.terminator(block)
            last.operands = [*last.operands, *(self.contents[storage] for storage in added)]
        self.contents |= {s: op.results[slots[s]] if s in slots else value for s, value in before.items()}


def _insert(name: str, operands: Sequence[SSAValue], type: Attribute, before: Operation | None) -> SSAValue:
    assert before is not None and before.parent is not None
    op = op_class(name).create(operands=operands, result_types=[type], location=before.location)
    before.parent.insert_op_before(op, before)
    return op.results[0]


def _reshaped(value: SSAValue, like: SSAValue, before: Operation | None) -> SSAValue:
    info = type_info(like.type)
    rank = None if info is None or info.dims is None else len(info.dims)
    return _insert("reshape", [value, _insert("shape64", [like], make_type(INT64, (rank,)), before)], like.type, before)
