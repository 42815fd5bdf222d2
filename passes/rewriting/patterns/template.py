"""Runs a pattern function once, on stand-ins, to learn the graph that it describes."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from p2o.passes.rewriting.patterns.dialects import Dialect


def _operator(name: str) -> tuple[Callable[[Term, Any], Term], Callable[[Term, Any], Term]]:
    return lambda a, b: a.tracer.emit(name, a, b)[0], lambda a, b: a.tracer.emit(name, b, a)[0]


class Term:
    """A value in a pattern: a parameter, which has no `call`, or a result of an op."""

    __array_ufunc__ = None  # So that `numpy_value * term` comes here.

    def __init__(self, tracer: Tracer, name: str, call: Call | None = None, index: int = 0) -> None:
        self.tracer, self.name, self.call, self.index = tracer, name, call, index

    __add__, __radd__ = _operator("Add")
    __sub__, __rsub__ = _operator("Sub")
    __mul__, __rmul__ = _operator("Mul")
    __truediv__, __rtruediv__ = _operator("Div")
    __matmul__, __rmatmul__ = _operator("MatMul")

    def cone(self) -> Iterator[Term]:
        """Itself, and all that it is computed from."""
        yield self
        for operand in self.call.operands if self.call else ():
            if isinstance(operand, Term):
                yield from operand.cone()


class Capture(NamedTuple):
    """A keyword parameter of a pattern. It takes the value of the attribute that it is given for."""

    name: str


class Call:
    """An op in a pattern. An operand is a Term, None if it must be absent, `...` for any, or a constant's contents."""

    def __init__(self, name: str, operands: Sequence[Any], attrs: dict[str, Any]) -> None:
        self.name, self.operands, self.attrs = name, operands, attrs


class Tracer:
    """The builder that a pattern function gets."""

    def __init__(self, dialect: type[Dialect]) -> None:
        self._dialect = dialect

    def __getattr__(self, name: str) -> Callable[..., Term]:
        return lambda *operands, **attrs: self.emit(name, *operands, **attrs)[0]

    def emit(self, name: str, /, *operands: Any, outputs: int = 1, **attrs: Any) -> list[Term]:
        name = self._dialect.checked_name(name, attrs)
        call = Call(name, [self._operand(operand) for operand in operands], attrs)
        return [Term(self, f"the result of {name}", call, index) for index in range(outputs)]

    def custom(self, domain: str, name: str, *operands: Any, **attrs: Any) -> list[Term]:
        return self.emit("Custom", *operands, domain_name=domain, function_name=name, **attrs)

    def _operand(self, operand: Any) -> Any:
        if isinstance(operand, Capture):
            raise TypeError(f"'{operand.name}' is an operand here, so it must be a positional parameter")
        if operand is None or operand is ... or isinstance(operand, Term):
            return operand
        if isinstance(operand, list | tuple) and any(isinstance(item, Term) for item in operand):
            return self.emit("combine", *operand)[0]
        if np.asarray(operand).dtype.kind not in "biuf":
            raise TypeError(f"an operand is a value, a constant of numbers, None or `...`, not {operand!r}")
        return operand


class Template:
    def __init__(self, pattern: Callable[..., Any], dialect: type[Dialect]) -> None:
        tracer = Tracer(dialect)
        _, *parameters = inspect.signature(pattern).parameters.values()
        self.inputs = [Term(tracer, f"'{p.name}'") for p in parameters if p.kind is not p.KEYWORD_ONLY]
        self.captures = {p.name: Capture(p.name) for p in parameters if p.kind is p.KEYWORD_ONLY}
        made = pattern(tracer, *self.inputs, **self.captures)
        self.results: list[Term] = list(made) if isinstance(made, list | tuple) else [made]
        if not self.results or not all(isinstance(term, Term) and term.call for term in self.results):
            raise TypeError("a pattern must return results of its ops")
        inner = {term for result in self.results for term in result.cone() if term is not result}
        self.roots = [term for term in reversed(self.results) if term not in inner]
        """The results that no other is computed from. Matching starts at the first."""
        self._check_parameters({*inner, *self.results})

    def _check_parameters(self, terms: set[Term]) -> None:
        given = [value for term in terms if term.call for value in term.call.attrs.values()]
        if misplaced := [value.name for value in given if isinstance(value, Term)]:
            raise TypeError(f"{misplaced[0]} is an attribute here, so it must be a keyword-only parameter")
        captured = {value.name for value in given if isinstance(value, Capture)}
        unused = [term.name for term in self.inputs if term not in terms]
        if unused := unused + [f"'{name}'" for name in self.captures if name not in captured]:
            raise TypeError(f"what the pattern returns doesn't depend on {unused[0]}")
