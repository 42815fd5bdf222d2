"""Spells the contents of a `dense<...>` tensor without loss."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from p2o.dialects.core.dtypes import Array, DType

if TYPE_CHECKING:
    from xdsl.printer import Printer

_MOST_DECIMAL_ELEMENTS = 64


def print_strings(printer: Printer, literal: Any) -> None:
    if isinstance(literal, str):
        printer.print_string_literal(literal)
    else:
        with printer.in_square_brackets():
            printer.print_list(literal, lambda item: print_strings(printer, item))


def numbers_literal(dtype: DType, array: Array) -> str:
    if array.size == 0:
        return ""
    rows = dtype.encode(array).reshape(array.size, -1)
    if (rows == rows[0]).all():
        array, rows = array.reshape(-1)[0], rows[:1]
    exact_in_decimal = dtype.is_computable and not dtype.is_complex and np.isfinite(array).all()
    if dtype.is_bool or (exact_in_decimal and array.size <= _MOST_DECIMAL_ELEMENTS):
        return _decimal(array, dtype)
    return f'"0x{rows.tobytes().hex().upper()}"'


def _decimal(array: Any, dtype: DType) -> str:
    if array.ndim:
        return "[" + ", ".join(_decimal(item, dtype) for item in array) + "]"
    if not dtype.is_float:
        return str(array).lower()
    text = str(array)
    if dtype.cast(float(text)) != array:  # Reading rounds twice, through float64.
        text = repr(float(array))
    return text if "." in text else text.replace("e", ".0e")
