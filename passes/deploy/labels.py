"""Renames a model's inputs and outputs, and sets its metadata."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import DictionaryAttr, ModuleOp
from xdsl.passes import ModulePass

from p2o.dialects import functions
from p2o.dialects.core.attributes import str_attr
from p2o.dialects.functions import entry_functions
from p2o.support.diagnostics import P2OError, UsageError
from p2o.support.parsing import pairs, renamings
from p2o.support.records import Record, option
from p2o.support.suggestions import require_known


@dataclass(frozen=True)
class RenamePorts(Record, ModulePass):
    """Renames inputs and outputs, all at once: names="old=new"."""

    name = "rename-ports"

    names: Mapping[str, str] = option({}, "--rename", renamings)

    def __post_init__(self) -> None:
        if "" in self.names.values():
            raise UsageError("--rename takes OLD=NEW, and NEW can't be empty")

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        new = self.names
        ports = {
            function: (functions.inputs(function), functions.outputs(function)) for function in entry_functions(op)
        }
        known = dict.fromkeys(port.name for inputs, outputs in ports.values() for port in (*inputs, *outputs))
        require_known(new, known, "--rename", "input or output")
        for function, (inputs, outputs) in ports.items():
            owners: dict[str, str] = {}
            for old in (port.name for port in (*inputs, *outputs)):
                if (other := owners.setdefault(name := new.get(old, old), old)) != old:
                    raise P2OError(f"--rename would call both '{other}' and '{old}' '{name}'; choose another name")
            renamed = (
                [port._replace(name=new.get(port.name, port.name)) for port in side] for side in (inputs, outputs)
            )
            functions.set_ports(function, *renamed)


@dataclass(frozen=True)
class SetMetadata(Record, ModulePass):
    """Adds to the model's metadata: entries="key=value". An empty value removes its key."""

    name = "set-metadata"

    entries: Mapping[str, str] = option({}, "--metadata", pairs)

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        old, given = op.attributes.pop(functions.METADATA, None), self.entries
        entries = {k: v for k, v in old.data.items() if k not in given} if isinstance(old, DictionaryAttr) else {}
        entries |= {key: str_attr(value) for key, value in given.items() if value}
        if entries:
            op.attributes[functions.METADATA] = DictionaryAttr(entries)
