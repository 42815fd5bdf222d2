"""Shows the line of MLIR text that a diagnostic is about, with a caret."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from p2o.support.diagnostics import Diagnostic, P2OError, collected_warnings, printable, reporting_on, warn

_WIDTH = 120  # A line with a tensor in it can have millions of characters.


@contextmanager
def quoting(text: str, name: str) -> Iterator[None]:
    """Like `reporting_on`, for a file whose text is at hand."""
    try:
        with collected_warnings() as warnings, reporting_on(name):
            yield
    except P2OError as error:
        error.diagnostics = _quoted(error.diagnostics, text, name)
        raise
    for warning in _quoted(warnings, text, name):
        warn(warning)


def _quoted(diagnostics: list[Diagnostic], text: str, name: str) -> list[Diagnostic]:
    lines = text.split("\n") if diagnostics else []
    return [
        d._replace(message=f"{d.message}\n{_excerpt(lines[d.line - 1], d.column - 1)}")
        if d.file == name and d.line and d.column and d.line <= len(lines)
        else d
        for d in diagnostics
    ]


def _excerpt(line: str, offset: int) -> str:
    start = 0 if offset < _WIDTH else offset - _WIDTH // 2
    end = start + _WIDTH
    before, after = (printable(part.replace("\t", " ")) for part in (line[start:offset], line[offset:end]))
    before = "..." * (start > 0) + before
    return f"{before}{after}{'...' * (end < len(line))}\n{' ' * len(before)}^"
