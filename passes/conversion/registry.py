"""The table of lowerings."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from types import FunctionType
from typing import Any, NamedTuple, TypeVar

from p2o.dialects.core.attributes import to_python
from p2o.dialects.core.types import TypeInfo, type_info
from p2o.dialects.paddle import PaddleOp
from p2o.passes.builder import Builder, Value
from p2o.support.diagnostics import Refusal
from p2o.support.lazy import import_package
from p2o.support.registries import Registry, shared_registrations

F = TypeVar("F", bound=Callable[..., Any])


@dataclass(frozen=True)
class Complex:
    """A complex tensor, carried as two real ones."""

    real: Value
    imag: Value


class Lowering(NamedTuple):
    function: Callable[..., Any]
    keywords: frozenset[str]
    ignored: frozenset[str]
    limits: str

    @property
    def is_built_in(self) -> bool:
        return self.function.__module__.startswith("p2o.passes.lowerings.")

    def keywords_for(self, op: PaddleOp) -> dict[str, Any]:
        """The op's attributes that the function takes. One that it neither takes nor ignores is refused."""
        attrs = op.attrs() | {name: to_python(value) for name, value in op.attributes.items()}
        for name in attrs:
            if name not in self.keywords and name not in self.ignored:
                raise Refusal(f"has the attribute '{name}', whose meaning p2o doesn't know")
        return {name: value for name, value in attrs.items() if name in self.keywords}


LOWERINGS = Registry[Lowering]()
COMPLEX_LOWERINGS = Registry[Lowering]()


def lowers(*names: str, ignores: Iterable[str] = (), limits: str = "", complex: bool = False) -> Callable[[F], F]:
    """Registers `function(onnx, operands..., *, attributes...)` for these Paddle ops and their in-place twins.

    An absent operand is None, and a tuple is a list. Return a value (a list for a tuple), or a Python tuple for several
    results; those left out or None are refused if the model uses them. Raise `Refusal` for what can't be converted.
    Every attribute must be a keyword parameter, or be in `ignores` because it has no effect on the result. The keyword
    `regions` receives a function for each region, from its arguments to what it yields.
    `limits` is for the operator table. With `complex`, the function serves when an operand or result is complex, and
    gets the attributes that the op's plain lowering does. An op without a plain lowering uses it for both.
    """

    def register(function: F) -> F:
        assert isinstance(function, FunctionType)
        code = inspect.unwrap(function).__code__
        keywords = code.co_varnames[code.co_argcount : code.co_argcount + code.co_kwonlyargcount]
        lowering = Lowering(function, frozenset(keywords), frozenset(ignores), limits)
        for name in (name.removesuffix("_") for name in names):
            (COMPLEX_LOWERINGS if complex else LOWERINGS)[name] = lowering
            LOWERINGS.setdefault(name, lowering)
        return function

    return register


@cache
def load_lowerings() -> Registry[Lowering]:
    with shared_registrations():
        import_package("p2o.passes.lowerings")
    return LOWERINGS


def declared(onnx: Builder, result: int = 0) -> TypeInfo:
    """The type that the file declares for a result of the op being lowered. Its sizes can be false."""
    info = type_info(onnx.source.results[result].type)
    if info is None:
        raise Refusal("has a result that is not a tensor")
    return info


def is_used(onnx: Builder, result: int) -> bool:
    """Whether the model uses a result of the op being lowered."""
    return onnx.source.results[result].first_use is not None


def constant_ints(value: Value | list[Value], name: str) -> tuple[int, ...]:
    """The contents of an operand that ONNX needs at conversion time."""
    parts = [part.ints for part in (value if isinstance(value, list) else [value])]
    if None in parts:
        raise Refusal(f"gets its '{name}' at run time, but ONNX needs a constant; export the model with a fixed one")
    return tuple(item for part in parts for item in part or ())
