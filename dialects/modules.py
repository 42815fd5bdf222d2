"""Modules that hold several models: joining them, and taking one out again."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from xdsl.dialects.builtin import DictionaryAttr, ModuleOp, SymbolRefAttr
from xdsl.dialects.func import FuncOp

from p2o.dialects import functions
from p2o.dialects.onnx import EntryPointOp


def join(modules: Sequence[ModuleOp]) -> ModuleOp:
    """Empties the modules into one. An attribute that they don't share moves to its module's entry points."""
    first, *others = modules
    shared = {name: v for name, v in first.attributes.items() if all(m.attributes.get(name) == v for m in others)}
    joined = ModuleOp([], shared)
    joined.location = first.location
    declares_entry_points = any(map(functions.declared_entry_points, modules))
    for module in modules:
        names, declared = functions.entry_points(module), functions.declared_entry_points(module)
        own = {name: v for name, v in module.attributes.items() if name not in shared and name != functions.VERBATIM}
        for op in list(module.ops):
            joined.body.block.add_op(module.body.block.detach_op(op))
            if isinstance(op, FuncOp) and op.sym_name.data in names:
                op.attributes = own | op.attributes
        if declares_entry_points and not declared:
            joined.body.block.add_ops(EntryPointOp.create(properties={"func": SymbolRefAttr(name)}) for name in names)
    return joined


def isolate(module: ModuleOp, entry_point: str | None = None) -> None:
    """Leaves one entry point and what it needs. Its own attributes go back to the module, whose own win over them."""
    function = functions.entry_function(module, entry_point)
    keep_functions(module, [function.sym_name.data])
    metadata = {**functions.metadata_of(function), **functions.metadata_of(module)}
    module.attributes = function.attributes | module.attributes
    function.attributes = {}
    if metadata:
        module.attributes[functions.METADATA] = DictionaryAttr(metadata)


def keep_functions(module: ModuleOp, roots: Iterable[str]) -> None:
    """Erases all other functions, except those that these call and the bodies of custom ops."""
    defined = {op.sym_name.data: op for op in module.ops if isinstance(op, FuncOp)}
    pending = [*roots, *(name for name, function in defined.items() if functions.DOMAIN in function.attributes)]
    kept = set()
    while pending:
        if (name := pending.pop()) not in kept:
            kept.add(name)
            pending += [functions.callee_of(call) for call in functions.calls(defined[name])]
    for op in list(module.ops):
        name = op.function_name if isinstance(op, EntryPointOp) else op.sym_name.data if isinstance(op, FuncOp) else ""
        if name and name not in kept:
            module.body.block.erase_op(op)
