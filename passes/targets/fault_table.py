"""Tables of the uses of ops that a runtime lacks or gets wrong.

A line has ops, a tab, and their faults between bars. A fault is a list of the traits of `legalize/traits/`, and
shows on an op that has them all:

    Softmax LogSoftmax      float16 | axis=inner rank=5

`always` stands for an op that is lacking, and `none` for one without faults. The line for `*` adds to every op's
faults, and the one for `others` gives those of the ops that no line names.
"""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from p2o.dialects.core.schema_table import read_table

Fault = frozenset[str]
ALWAYS: Fault = frozenset()
FAULTS = Path(__file__).with_name("faults")


class FaultTable:
    def __init__(self, lines: Path | Mapping[str, str], base: FaultTable | None = None) -> None:
        """`lines` is a file, which is read when first needed, or its lines. They add to the faults of `base`."""
        self._lines = lines
        self._base = base

    def of(self, op: str) -> list[Fault]:
        inherited = self._base.of(op) if self._base else []
        return [*self._faults.get(op, self._faults.get("others", [])), *self._faults.get("*", []), *inherited]

    @cached_property
    def _faults(self) -> dict[str, list[Fault]]:
        faults: dict[str, list[Fault]] = {}
        for ops, text in (read_table(self._lines) if isinstance(self._lines, Path) else self._lines).items():
            parsed = [] if text == "none" else [frozenset(part.split()) - {"always"} for part in text.split("|")]
            for op in ops.split():
                faults.setdefault(op, []).extend(parsed)
        return faults
