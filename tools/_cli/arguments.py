"""Types for options: numbers, and values that have a name."""

from __future__ import annotations

import math
from argparse import ArgumentTypeError

from p2o.support.parsing import key_and_value


def natural(text: str) -> int:
    if not text.strip().isdecimal():
        raise ArgumentTypeError(f"'{text}' should be a whole number, 0 or more")
    return int(text)


def positive(text: str) -> int:
    if not text.strip().isdecimal() or not int(text):
        raise ArgumentTypeError(f"'{text}' should be a whole number, 1 or more")
    return int(text)


def tolerance(text: str) -> float:
    if not 0 <= float(text) < math.inf:
        raise ArgumentTypeError(f"'{text}' should be a number, 0 or more")
    return float(text)


def named(text: str) -> tuple[str, str]:
    try:
        return key_and_value(text, "NAME=FILE.npy")
    except ValueError as error:
        raise ArgumentTypeError(str(error)) from None
