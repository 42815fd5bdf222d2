"""Checks diagnostics against MLIR's comments of the form `// expected-error @+1 {{text}}`."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from p2o.support.diagnostics import Diagnostic, P2OError

_COMMENT = re.compile(
    r"//.*?\b(?P<all>expected-(?P<severity>error|warning|note|remark)(?P<re>-re)?)"
    r" *(?:@(?P<where>[+-]\d+|above|below|unknown))? *\{\{(?P<text>.*)\}\}"
)


class Expectation(NamedTuple):
    severity: str
    pattern: re.Pattern[str]
    line: int | None
    missing: Diagnostic
    """What to say if nothing meets it."""

    def is_met_by(self, diagnostic: Diagnostic) -> bool:
        is_placed = None in (self.line, diagnostic.line) or self.line == diagnostic.line
        return is_placed and self.severity == diagnostic.severity and bool(self.pattern.search(diagnostic.message))


def read_expectations(text: str, name: str) -> list[Expectation]:
    comments = {n: found for n, line in enumerate(text.split("\n"), 1) if (found := _COMMENT.search(line))}
    expectations = []
    for number, comment in comments.items():
        where, line = comment["where"] or "0", number
        if where in ("above", "below"):
            while line in comments:
                line += 1 if where == "below" else -1
        elif where != "unknown":
            line += int(where)
        complaint = f'expected {comment["severity"]} "{comment["text"]}" was not produced'
        missing = Diagnostic(complaint, name, number, comment.start("all") + 1)
        # With -re, what stands in a further pair of braces is a regular expression.
        parts = re.split(r"\{\{(.*?)\}\}", comment["text"]) if comment["re"] else [comment["text"]]
        try:
            pattern = re.compile("".join(f"(?:{p})" if i % 2 else re.escape(p) for i, p in enumerate(parts)))
        except re.error as error:
            raise P2OError(missing._replace(message=f"this is not a regular expression: {error.msg}")) from None
        expectations.append(Expectation(comment["severity"], pattern, None if where == "unknown" else line, missing))
    return expectations


def mismatches(expectations: Sequence[Expectation], diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
    """Each expectation must be met by a diagnostic of its own, and only notes may be left over."""
    waiting, unexpected = list(expectations), []
    for diagnostic in diagnostics:
        if met := next((expectation for expectation in waiting if expectation.is_met_by(diagnostic)), None):
            waiting.remove(met)
        elif diagnostic.severity != "note":
            message = f"unexpected {diagnostic.severity}: {diagnostic.message}"
            unexpected.append(diagnostic._replace(message=message, severity="error"))
    return [*unexpected, *(expectation.missing for expectation in waiting)]
