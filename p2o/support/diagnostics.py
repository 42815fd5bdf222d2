"""Errors and warnings, in the form `file:line:col: error: message`."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

StrPath = str | os.PathLike[str]


class Diagnostic(NamedTuple):
    message: str
    file: str | None = None
    line: int | None = None
    column: int | None = None
    severity: str = "error"

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line, self.column) if part is not None)
        text = f"{place}: {self.severity}: {self.message}" if place else f"{self.severity}: {self.message}"
        return printable(text)


def printable(text: str) -> str:
    """Escapes control characters, so that a name from a model can't drive the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else c.encode("unicode_escape").decode() for c in text)


class P2OError(Exception):
    """The input can't be handled. `diagnostics` holds every reason that was found."""

    def __init__(self, *problems: str | Diagnostic, file: StrPath | None = None) -> None:
        super().__init__(*problems)
        self.diagnostics = [Diagnostic(problem) if isinstance(problem, str) else problem for problem in problems]
        if file is not None:
            self.attribute_to(file)

    def attribute_to(self, file: StrPath) -> None:
        self.diagnostics = [d if d.file else d._replace(file=os.fspath(file)) for d in self.diagnostics]

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics))


class UsageError(P2OError, ValueError):
    """An option is wrong, whatever the model."""


class Refusal(Exception):
    """One op can't be converted. The message completes a sentence that starts with the op's name and place."""


class ConversionWarning(UserWarning):
    """The result may differ from Paddle's."""


_collected: ContextVar[list[Diagnostic] | None] = ContextVar("collected", default=None)


def warn(diagnostic: Diagnostic) -> None:
    """Reports something lossy to the innermost `collected_warnings`, or else as a Python warning."""
    diagnostic = diagnostic._replace(severity="warning")
    collected = _collected.get()
    if collected is None:
        warnings.warn(str(diagnostic), ConversionWarning, stacklevel=2)
    elif diagnostic not in collected:
        collected.append(diagnostic)


@contextmanager
def collected_warnings() -> Iterator[list[Diagnostic]]:
    collected: list[Diagnostic] = []
    token = _collected.set(collected)
    try:
        yield collected
    finally:
        _collected.reset(token)


@contextmanager
def reporting_on(file: StrPath, *, strict: bool = False) -> Iterator[None]:
    """Names `file` in the errors and warnings that name none. With `strict`, warnings become an error."""
    try:
        with collected_warnings() as collected:
            yield
        if strict and collected:
            hint = "; without --strict this is only a warning"
            warned, collected = collected, []
            raise P2OError(*(d._replace(severity="error", message=d.message + hint) for d in warned))
    except P2OError as error:
        error.attribute_to(file)
        raise
    finally:  # A warning may be the cause of an error that follows it.
        for diagnostic in collected:
            warn(diagnostic if diagnostic.file else diagnostic._replace(file=os.fspath(file)))
