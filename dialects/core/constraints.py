"""Checks on the values of attributes, for the verifiers of both dialects."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from p2o.support.diagnostics import Refusal
from p2o.support.suggestions import did_you_mean, nearest


def require_one_of(name: str, value: Any, choices: Collection[Any]) -> None:
    if value not in choices:
        raise Refusal(f"has {value!r} for '{name}', which takes one of: {', '.join(map(str, choices))}")


def require_at_least(name: str, value: int | tuple[int, ...], least: int) -> None:
    items = value if isinstance(value, tuple) else (value,)
    if any(item < least for item in items):
        raise Refusal(f"needs {least} or more for '{name}', not {list(items) if items is value else value}")


def unknown_attribute(name: str, known: Collection[str]) -> str:
    """The complaint about an attribute that an op doesn't have."""
    close = nearest(name, known, cutoff=0.5)
    suggestion = f"; did you mean '{close[0]}'?" if close else ""
    return f"has no attribute '{name}'; it has: {', '.join(known) or 'none'}{suggestion}"


def with_suggestion(complaint: str, name: str, known: Collection[str]) -> str:
    return "; ".join(filter(None, [complaint, did_you_mean(name, known)]))
