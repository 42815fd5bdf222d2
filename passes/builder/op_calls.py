"""Makes each ONNX op a method of the builder. op_calls.pyi has their signatures, for mypy and editors."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any


class OpCalls:
    emit: Callable[..., list[Any]]

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if not name[0].isupper():
            raise AttributeError(name)
        return lambda *operands, **attrs: self.emit(name, *operands, **attrs)[0]
