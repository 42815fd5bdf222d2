"""Ops that Paddle doesn't define, or that p2o doesn't know. A plugin can lower them."""

from __future__ import annotations

from p2o.formats.pdmodel.emitter import Operand, tuple_type
from p2o.formats.pdmodel.hints import is_bookkeeping
from p2o.formats.pdmodel.source import Results, Source


def _is_list(slot: str, names: list[str]) -> bool:
    return "@VECTOR" in slot or len(names) > 1


def custom_op(op: Source) -> Results:
    """The file doesn't keep the order in which slots were declared, so operands and results go by their names."""
    operands: list[Operand] = [
        op.inputs(slot) if _is_list(slot, names) else op.optional(slot) for slot, names in sorted(op.op.inputs.items())
    ]
    slots = dict(sorted(op.outputs.items()))
    types = []
    for slot, names in slots.items():
        declared = [op.importer.declared_type(op.scope, name) for name in names]
        types.append(tuple_type(declared) if _is_list(slot, names) else declared[0])
    attrs = {name: op.attr(name) for name in op.op.attrs if not is_bookkeeping(name)}
    results = op.create(f"custom_op.{op.type}", operands, types, attrs).results
    return {slot: op.unpack(x) if _is_list(slot, names) else x for (slot, names), x in zip(slots.items(), results)}
