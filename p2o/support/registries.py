"""Tables that plugins add to, for the whole process or for one conversion."""

from __future__ import annotations

from collections.abc import Iterator, MutableMapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

T = TypeVar("T")

_additions: ContextVar[dict[int, dict[str, Any]] | None] = ContextVar("additions", default=None)
"""By the `id` of a registry, the entries that only this thread or task sees."""


class Registry(MutableMapping[str, T]):
    """A dictionary for the whole process, except for what is added inside `local_registrations`."""

    def __init__(self) -> None:
        self._shared: dict[str, T] = {}

    def _innermost(self) -> dict[str, T]:
        additions = _additions.get()
        return self._shared if additions is None else additions.setdefault(id(self), {})

    def __getitem__(self, name: str) -> T:
        innermost = self._innermost()
        return innermost[name] if name in innermost else self._shared[name]

    def __setitem__(self, name: str, entry: T) -> None:
        self._innermost()[name] = entry

    def __delitem__(self, name: str) -> None:
        del self._innermost()[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._shared | self._innermost())

    def __len__(self) -> int:
        return len(self._shared | self._innermost())


@contextmanager
def local_registrations() -> Iterator[None]:
    """What is registered inside is hidden from other threads, and forgotten afterwards."""
    token = _additions.set({key: dict(entries) for key, entries in (_additions.get() or {}).items()})
    try:
        yield
    finally:
        _additions.reset(token)


@contextmanager
def shared_registrations() -> Iterator[None]:
    """What is registered inside holds for the whole process, as what a module registers on import must."""
    token = _additions.set(None)
    try:
        yield
    finally:
        _additions.reset(token)
