"""Finds the ops that a template describes, or says what is in the way."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from xdsl.ir import Operation, OpResult, SSAValue

from p2o.dialects.core.attributes import to_python
from p2o.dialects.core.types import is_none
from p2o.passes.builder import Value
from p2o.passes.rewriting.patterns.dialects import Dialect
from p2o.passes.rewriting.patterns.template import Call, Capture, Template, Term

Bindings = dict[Term | Call | Capture, Any]
"""The value of each term, the op of each call, and the Python value of each capture."""

_RELATIVE_TOLERANCE = 1e-6  # A model holds the float32 that is nearest to the number in the pattern.


class Matcher:
    """Tries a template at one op. Each method yields every way to extend the bindings that it is given."""

    def __init__(self, template: Template, builder: Dialect, anchor: Operation) -> None:
        self.template, self.builder, self.anchor = template, builder, anchor
        self.reason = "its results are not those of the pattern"
        """Why the attempt that got furthest failed."""
        self._furthest = -1

    def matches(self) -> Iterator[Bindings]:
        first, *others = self.template.roots
        if first.index < len(self.anchor.results):
            for bound in self._value(first, self.anchor.results[first.index], {}):
                yield from self._roots(others, bound)

    def fail(self, bound: Bindings, reason: str) -> None:
        if len(bound) > self._furthest:
            self._furthest, self.reason = len(bound), reason

    def _roots(self, roots: Sequence[Term], bound: Bindings) -> Iterator[Bindings]:
        if not roots:
            yield bound
            return
        self.fail(bound, f"no other op on the same values gives {roots[0].name}")
        tried = set()
        for value in self._reachable(roots[0], bound):
            if value not in tried:
                tried.add(value)
                for extended in self._value(roots[0], value, bound):
                    yield from self._roots(roots[1:], extended)

    def _reachable(self, term: Term, bound: Bindings) -> Iterator[SSAValue]:
        """The values that a term may stand for, found by going forwards from those that are bound."""
        if term in bound:
            yield bound[term]
        elif term.call in bound:
            yield from bound[term.call].results[term.index : term.index + 1]
        elif call := term.call:
            sources = (
                v for operand in call.operands if isinstance(operand, Term) for v in self._reachable(operand, bound)
            )
            for use in (use for source in sources for use in source.uses):
                if self.builder.name_of(use.operation) == call.name:
                    yield from use.operation.results[term.index : term.index + 1]

    def _value(self, wanted: Any, value: SSAValue | None, bound: Bindings) -> Iterator[Bindings]:
        if value is None or not isinstance(wanted, Term):
            if reason := self._mismatch(wanted, value):
                self.fail(bound, reason)
            else:
                yield bound
        elif wanted in bound:
            if bound[wanted] is value:
                yield bound
            else:
                self.fail(bound, f"{wanted.name} would stand for two different values")
        elif wanted.call is None:
            yield bound | {wanted: value}
        elif isinstance(value, OpResult) and value.index == wanted.index:
            yield from self._op(wanted.call, value.op, bound | {wanted: value})
        else:
            self.fail(bound, f"an operand is not {wanted.name}")

    def _mismatch(self, wanted: Any, value: SSAValue | None) -> str | None:
        """Why an operand doesn't fit what the pattern has in its place, where there is nothing to bind."""
        if wanted is None:
            return None if value is None or is_none(value.type) else "an op has more operands than in the pattern"
        if value is None:
            return "an op has fewer operands than in the pattern"
        fits = wanted is ... or _holds(self.builder.view(value), wanted)
        return None if fits else f"an operand is not the constant {wanted}"

    def _op(self, call: Call, op: Operation, bound: Bindings) -> Iterator[Bindings]:
        if bound.get(call) is op:
            yield bound
        elif self.builder.name_of(op) != call.name.removesuffix("_"):
            self.fail(bound, f"an operand comes from {op.name}, not from {call.name}")
        elif call in bound or any(other is op for other in bound.values()):
            self.fail(bound, f"the pattern has another number of {call.name} ops")
        elif op.parent is not self.anchor.parent:
            self.fail(bound, f"{op.name} is in another block")
        elif (with_attrs := self._attributes(call, op, bound | {call: op})) is not None:
            swaps = call.name in self.builder.commutative and len(call.operands) == 2
            for operands in (call.operands, call.operands[::-1]) if swaps else (call.operands,):
                yield from self._values(list(itertools.zip_longest(operands, op.operands)), with_attrs)

    def _values(self, pairs: Sequence[tuple[Any, SSAValue | None]], bound: Bindings) -> Iterator[Bindings]:
        if not pairs:
            yield bound
            return
        for extended in self._value(*pairs[0], bound):
            yield from self._values(pairs[1:], extended)

    def _attributes(self, call: Call, op: Operation, bound: Bindings) -> Bindings | None:
        defaults = {name: to_python(value) for name, value in self.builder.defaults_of(op).items()}
        for name, wanted in (defaults | call.attrs).items():
            attribute = op.get_attr_or_prop(name)
            found = None if attribute is None else to_python(attribute)
            if isinstance(wanted, Capture):
                wanted = bound.setdefault(wanted, found)
            if callable(wanted) and not wanted(found):
                self.fail(bound, f"{op.name} has {name}={found!r}, which the pattern's test rejects")
                return None
            if not (callable(wanted) or wanted is ... or _is_same(found, wanted)):
                expected = repr(wanted) if name in call.attrs else f"the default {wanted!r}"
                self.fail(bound, f"{op.name} has {name}={found!r}, not {expected}")
                return None
        return bound


def _is_same(found: Any, wanted: Any) -> bool:
    if isinstance(found, tuple) and isinstance(wanted, list | tuple):
        return len(found) == len(wanted) and all(map(_is_same, found, wanted))
    if isinstance(found, float) and isinstance(wanted, int | float):
        return math.isclose(found, wanted, rel_tol=_RELATIVE_TOLERANCE)
    return bool(found == wanted)


def _holds(value: Value | None, literal: Any) -> bool:
    """A number also matches a vector of one, which is how Paddle passes an axis or a factor."""
    wanted = np.asarray(literal)
    if value is None or value.const is None or value.shape not in (wanted.shape, wanted.shape or (1,)):
        return False
    if value.dtype.is_float:
        return bool(np.allclose(value.const, value.dtype.cast(wanted), _RELATIVE_TOLERANCE, 0))
    return bool((value.const == wanted).all())
