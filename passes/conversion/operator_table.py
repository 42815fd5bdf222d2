"""The table of Paddle ops that p2o converts. Its opsets and element types come from the consistency suite."""

from __future__ import annotations

import json
from pathlib import Path
from typing import NamedTuple

from p2o.dialects.core.schema_table import read_table
from p2o.passes.conversion.registry import COMPLEX_LOWERINGS, load_lowerings

TABLE_FILE = Path(__file__).with_name("operators.tsv")


class Support(NamedTuple):
    lowest_opset: int
    """From here on, some form of the op converts."""
    complete_opset: int
    """From here on, every form that converts at all does."""
    dtypes: str


def read_support() -> dict[str, Support]:
    return {name: Support(*json.loads(row)) for name, row in read_table(TABLE_FILE).items()}


def format_table() -> str:
    """Markdown, padded so that it reads on a terminal too."""
    lowerings = {**COMPLEX_LOWERINGS, **load_lowerings()}
    lines = [("Paddle op", "From opset", "Element types", "Limits")]
    for name, (lowest, complete, dtypes) in read_support().items():
        opsets = str(lowest) if lowest == complete else f"{lowest} (all forms: {complete})"
        lines.append((f"`{name}`", opsets, dtypes, lowerings[name].limits))
    widths = [*(max(len(line[column]) for line in lines) for column in range(3)), 0]
    lines.insert(1, ("---", "---", "---", "---"))
    return "".join(f"| {' | '.join(map(str.ljust, line, widths))} |\n" for line in lines)
