"""How a legacy op's slots and attributes become those of a paddle op. scripts/legacy/generate_table.py writes it."""

from __future__ import annotations

import json
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from p2o.dialects.core.schema_table import read_table

_ROWS = read_table(Path(__file__).with_name("ops.tsv"))


class Row(NamedTuple):
    op: str
    operands: Mapping[str, list[str]] = {}
    """Where each can come from, the first that is there winning: `Slot`, `Slot*` for a list, or `@attribute`."""
    attributes: Mapping[str, str] = {}
    results: Mapping[str, str] = {}
    """Each is a `Slot`, or a `Slot*` for a list."""
    defaults: Mapping[str, Any] = {}
    """By the legacy name, for files that are older than an attribute."""


@cache
def row(type: str) -> Row | None:
    if type not in _ROWS:
        return None
    found = Row(**json.loads(_ROWS[type]))
    return found._replace(defaults={k: tuple(v) if isinstance(v, list) else v for k, v in found.defaults.items()})
