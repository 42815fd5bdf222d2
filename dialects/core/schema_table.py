"""Generated tables of op schemas: a line holds a key, a tab and JSON, which is decoded when first needed."""

from __future__ import annotations

from pathlib import Path


def read_table(path: Path) -> dict[str, str]:
    lines = path.read_text(encoding="utf-8").splitlines()
    return dict(line.split("\t", 1) for line in lines if not line.startswith("#"))
