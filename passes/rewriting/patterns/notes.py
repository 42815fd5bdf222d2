"""The notes that say where patterns match, or why they don't."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_log = logging.getLogger("p2o.rewrite")
_is_repeating = ContextVar("is_repeating", default=False)


def explain(note: object) -> None:
    if not _is_repeating.get():
        _log.debug("%s", note)


@contextmanager
def without_explanations() -> Iterator[None]:
    """For conversions that repeat one whose patterns have been explained."""
    token = _is_repeating.set(True)
    try:
        yield
    finally:
        _is_repeating.reset(token)
