"""Reads MLIR text for the commands, which also know what the lowerings and plugins define."""

from __future__ import annotations

from collections.abc import Collection

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp

from p2o.formats.mlir.reader import parse_mlir


def parse_checked(text: str, name: str, context: Context | None = None) -> ModuleOp:
    """Also refuses misspelt paddle ops and attributes."""
    return parse_mlir(text, name, context, _lowered_attributes)


def _lowered_attributes(op_name: str) -> Collection[str] | None:
    from p2o.passes.conversion.driver import find_lowering  # Only a name that no schema has gets here.

    lowering = find_lowering(op_name)
    return lowering and lowering.keywords | lowering.ignored
