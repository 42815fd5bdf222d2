"""What to say about a name that isn't known."""

from __future__ import annotations

import difflib
from collections.abc import Collection, Iterable

from p2o.support.diagnostics import P2OError

_MOST_LISTED = 12


def nearest(name: str, known: Iterable[str], count: int = 1, cutoff: float = 0.6) -> list[str]:
    """The known names that are spelt most like `name`, whatever their letter case."""
    spellings = {spelling.lower(): spelling for spelling in known}
    return [spellings[match] for match in difflib.get_close_matches(name.lower(), spellings, count, cutoff)]


def did_you_mean(name: str, known: Iterable[str], otherwise: str = "") -> str:
    close = nearest(name, known)
    return f"did you mean {close[0]}?" if close else otherwise


def require_known(names: Iterable[str], known: Collection[str], option: str, what: str) -> None:
    """Raises if an option names something that the model lacks."""
    if unknown := [name for name in names if name not in known]:
        raise P2OError(*(f"{option}: there is no {what} '{name}'; {_choices(name, known)}" for name in unknown))


def _choices(name: str, known: Collection[str]) -> str:
    if len(known) <= _MOST_LISTED:
        return f"the model has: {', '.join(known) or 'none'}"
    return f"the nearest names are: {', '.join(nearest(name, known, count=5, cutoff=0))}"
