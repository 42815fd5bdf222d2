"""Parses the value of an option, whether it comes as text from a command line or as an object from Python.

Each parser also takes its own result. It raises `ValueError` with words that follow the option's name.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from numbers import Integral
from pathlib import Path
from typing import Any

Axis = int | str | None
"""A fixed size, the name of a dynamic one, or a dynamic one without a name."""
Shapes = Mapping[str, tuple[Axis, ...]]
"""By input. An empty name means the only input."""


def switch(given: Any) -> bool:
    if given not in (True, False):
        raise ValueError(f"takes true or false, not {given!r}")
    return bool(given)


def integer(given: Any) -> int:
    if not isinstance(given, Integral) and not re.fullmatch(r"\s*-?[0-9]{1,18}\s*", str(given)):
        raise ValueError(f"takes a whole number, not {given!r}")
    return int(given)


def fraction(given: Any) -> float:
    with suppress(TypeError, ValueError):
        if 0 < float(given) < 1:
            return float(given)
    raise ValueError(f"takes a number between 0 and 1, not {given!r}")


def text(given: Any) -> str:
    if not isinstance(given, str) or not given.strip():
        raise ValueError(f"takes a name, not {given!r}")
    return given.strip()


def path(given: Any) -> Path:
    if not isinstance(given, str | os.PathLike) or not os.fspath(given):
        raise ValueError(f"takes a path, not {given!r}")
    return Path(given)


def one_of(*choices: object) -> Callable[[Any], Any]:
    def choose(given: Any) -> Any:
        for choice in choices:
            if given == choice or str(given).strip().lower() == str(choice):
                return choice
        raise ValueError(f"takes one of {', '.join(map(str, choices))}, not {given!r}")

    return choose


def names(given: Any) -> tuple[str, ...]:
    """A list of names, or one string with commas between them."""
    return tuple(name.strip() for name in given.split(",")) if isinstance(given, str) else _strings(given)


def key_and_value(item: str, form: str = "KEY=VALUE") -> tuple[str, str]:
    key, equals, value = item.partition("=")
    if not (key and equals):
        raise ValueError(f"takes {form}, not '{item}'")
    return key, value


def pairs(given: Any, form: str = "KEY=VALUE") -> dict[str, str]:
    """A mapping, or strings of the form `KEY=VALUE`."""
    if not isinstance(given, Mapping):
        return _without_conflicts(key_and_value(item, form) for item in _strings(given))
    if "" in given:
        raise ValueError("has an empty name")
    return {str(key): str(value) for key, value in given.items()}


def renamings(given: Any) -> dict[str, str]:
    return pairs(given, "OLD=NEW")


def shapes(given: Any) -> Shapes:
    """A mapping, strings of the form `x=1,3,h,w`, or the sizes of the only input."""
    if isinstance(given, Mapping):
        return {str(name): _shape(sizes) for name, sizes in given.items()}
    items = [given] if isinstance(given, str) or not isinstance(given, Iterable) else list(given)
    if not all(isinstance(item, str) for item in items):
        return {"": _shape(items)}
    split = (item.rpartition("=") for item in items)
    return _without_conflicts((name, _shape(sizes)) for name, _, sizes in split)


def spelling(value: Any) -> tuple[Any, ...]:
    """A parsed value as the items of a pass option."""
    if isinstance(value, Mapping):
        joined = (",".join(map(str, v)) if isinstance(v, tuple) else v for v in value.values())
        return tuple(f"{key}={item}" for key, item in zip(value, joined))
    if isinstance(value, Path):
        return (str(value),)
    return value if isinstance(value, tuple) else (value,)


def _strings(given: Any) -> tuple[str, ...]:
    items = tuple(given) if isinstance(given, Iterable) and not isinstance(given, str) else (given,)
    if not all(isinstance(item, str) for item in items):
        raise ValueError(f"takes strings, not {given!r}")
    return items


def _without_conflicts(items: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in items:
        if found.setdefault(key, value) != value:
            raise ValueError(f"has '{key}' twice; give it once")
    return found


def _shape(sizes: Any) -> tuple[Axis, ...]:
    if isinstance(sizes, str):
        inner = sizes.strip("[]() ")
        sizes = inner.split(",") if inner else []
    if not isinstance(sizes, Iterable):
        raise ValueError(f"takes a list of sizes for each input, not {sizes!r}")
    return tuple(_axis(str(size).strip()) for size in sizes)


def _axis(size: str) -> Axis:
    if size in ("-1", "?", "None"):
        return None
    if re.fullmatch("0*[1-9][0-9]{0,17}", size):
        return int(size)
    if not size.isidentifier():
        raise ValueError(f"has the size '{size}'; give a positive number, a name, or -1 for any")
    return size
