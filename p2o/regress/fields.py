"""Reads typed values from JSON, with errors that say where in it the wrong one is."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Callable, Mapping
from typing import Any, NoReturn, TypeVar

from p2o.support.diagnostics import P2OError

T = TypeVar("T")
D = TypeVar("D")

_ONE_LINE = re.compile(r"[^\x00-\x1f\ud800-\udfff]+")


class Field:
    """A value, and its place, such as `models[2].default_opsets`."""

    def __init__(self, value: Any, place: str = "") -> None:
        self.value, self.place = value, place

    def reject(self, expected: str) -> NoReturn:
        found = json.dumps(self.value, ensure_ascii=False)
        shown = found if len(found) <= 60 else f"{found[:60]}..."
        raise P2OError(f"{self.place or 'the manifest'} should be {expected}, not {shown}")

    def members(self) -> Mapping[str, Field]:
        """A null is as good as absent."""
        if not isinstance(self.value, dict):
            self.reject("an object")
        prefix = f"{self.place}." if self.place else ""
        return {key: Field(value, prefix + key) for key, value in self.value.items() if value is not None}

    def required(self, key: str) -> Field:
        if key not in (members := self.members()):
            raise P2OError(f"{self.place or 'the manifest'} needs the key '{key}'")
        return members[key]

    def optional(self, key: str, read: Callable[[Field], T], default: D) -> T | D:
        members = self.members()
        return read(members[key]) if key in members else default

    def items(self) -> list[Field]:
        if not isinstance(self.value, list):
            self.reject("a list")
        return [Field(item, f"{self.place}[{index}]") for index, item in enumerate(self.value)]

    def text(self) -> str:
        if not isinstance(self.value, str) or not _ONE_LINE.fullmatch(self.value):
            self.reject("one line of text")
        return self.value

    def one_of(self, *choices: str) -> str:
        if self.value not in choices:
            self.reject(f"one of {', '.join(choices)}")
        return self.text()

    def number(self) -> float:
        if type(self.value) not in (int, float) or not 0 <= self.value < math.inf:
            self.reject("a number, 0 or more")
        return float(self.value)

    def integer(self) -> int:
        if not (type(self.value) is int or (type(self.value) is float and self.value.is_integer())):
            self.reject("a whole number")
        return int(self.value)

    def integers(self) -> tuple[int, ...]:
        return tuple(item.integer() for item in self.items())
