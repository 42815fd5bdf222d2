"""Inlines calls, and removes the functions that nothing calls."""

from __future__ import annotations

from graphlib import CycleError, TopologicalSorter

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import CallOp, FuncOp
from xdsl.ir import SSAValue
from xdsl.passes import ModulePass

from p2o.dialects import functions
from p2o.dialects.core.locations import describe
from p2o.dialects.modules import keep_functions
from p2o.support.diagnostics import P2OError

MOST_INLINED_OPS = 200_000


class InlineCalls(ModulePass):
    """Replaces each func.call with its function's body, and removes the private functions that this leaves unused."""

    name = "inline-calls"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        defined = {function.sym_name.data: function for function in functions.functions(op)}
        calls = {name: functions.calls(function) for name, function in defined.items()}
        if not any(calls.values()):
            return
        entry_points = functions.entry_points(op)
        for name in _callees_first(calls, defined):
            for call in calls[name]:
                _inline(call, defined[functions.callee_of(call)])
            _update_signature(defined[name])
        for name in {functions.callee_of(call) for group in calls.values() for call in group}:
            if functions.is_private(defined[name]) and name not in entry_points:
                op.body.block.erase_op(defined[name])


class RemoveDeadFunctions(ModulePass):
    """Removes the private functions that no public function or entry point needs."""

    name = "remove-dead-functions"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        public = [f.sym_name.data for f in functions.functions(op) if not functions.is_private(f)]
        keep_functions(op, [*public, *functions.declared_entry_points(op)])


def _callees_first(calls: dict[str, list[CallOp]], defined: dict[str, FuncOp]) -> list[str]:
    """Refuses what can't be inlined before anything changes."""
    callees = {name: [functions.callee_of(call) for call in group] for name, group in calls.items()}
    for call in (call for group in calls.values() for call in group):
        if (callee := functions.callee_of(call)) not in defined:
            raise P2OError(describe(call, f"calls @{callee}, which has no body; define it, or use onnx.Custom"))
    try:
        order = list(TopologicalSorter(callees).static_order())
    except CycleError as error:
        cycle = error.args[1][::-1]
        path = " -> ".join(f"@{name}" for name in cycle)
        raise P2OError(describe(defined[cycle[0]], f"calls itself ({path}), which ONNX can't; use a loop")) from None
    sizes: dict[str, int] = {}
    added = 0
    for name in order:
        inlined = sum(sizes[callee] for callee in callees[name])
        sizes[name] = sum(1 for _ in defined[name].body.walk()) + inlined
        if (added := added + inlined) > MOST_INLINED_OPS:
            raise P2OError(describe(defined[name], f"has calls that inline to more than {MOST_INLINED_OPS} ops"))
    return order


def _inline(call: CallOp, callee: FuncOp) -> None:
    assert call.parent is not None
    *body, end = callee.body.block.ops
    copies: dict[SSAValue, SSAValue] = dict(zip(callee.args, call.operands))
    for op in body:
        call.parent.insert_op_before(op.clone(copies), call)
    for result, returned in zip(call.results, end.operands):
        result.replace_all_uses_with(copies[returned])
    call.parent.erase_op(call)


def _update_signature(function: FuncOp) -> None:
    """func.return needs the very types that the function declares, and a call's may have been vaguer."""
    if functions.terminator(function.body.block).name == "func.return":
        functions.update_type(function)
