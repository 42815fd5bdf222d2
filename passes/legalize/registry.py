"""The tables of decompositions, older forms and workarounds."""

from __future__ import annotations

import bisect
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any, TypeVar

from p2o.passes.builder import Builder, Node
from p2o.passes.rewriting.rewriter import Replacement, Rule
from p2o.support.lazy import import_package

F = TypeVar("F", bound=Callable[..., Any])

AVOIDABLE: set[str] = set()
DECOMPOSITIONS: dict[str, Callable[..., Any]] = {}
OLDER_FORMS: dict[str, list[tuple[int, Rule]]] = {}
WORKAROUNDS: dict[tuple[str, str], Rule] = {}
"""By op and trait."""


def decomposes(name: str, *, avoids: bool = True) -> Callable[[F], F]:
    """Registers `function(onnx, operands..., *, attributes...)`, for an ONNX op that the target lacks or avoids, or
    can't run exactly on the element type.

    It gets the op's newest form, with trailing absent operands and unset attributes left out, and builds the newest
    forms of other ops. It returns a value or a list of them, or raises `Refusal`. Without `avoids`, it only moves the
    op to another element type.
    """

    def register(function: F) -> F:
        DECOMPOSITIONS[name] = function
        if avoids:
            AVOIDABLE.add(name)
        return function

    return register


def older_form(*names: str, before: int) -> Callable[[Rule], Rule]:
    """Registers a rule for targets below opset `before`. The rule for the oldest targets is tried first.

    It returns None if the op is fine as it is. If it raises `Refusal`, the op's decomposition is tried.
    """

    def register(rule: Rule) -> Rule:
        for name in names:
            bisect.insort(OLDER_FORMS.setdefault(name, []), (before, rule), key=lambda entry: entry[0])
        return rule

    return register


def without(*traits: str, on: Iterable[str]) -> Callable[[Rule], Rule]:
    """Registers a rule that spells these ops without any of these traits, for a target that gets that wrong.

    If it returns None or raises `Refusal`, the op's decomposition is tried.
    """

    def register(rule: Rule) -> Rule:
        WORKAROUNDS.update({(name, trait): rule for name in on for trait in traits})
        return rule

    return register


def decompose(onnx: Builder, node: Node) -> Replacement:
    replacement: Replacement = DECOMPOSITIONS[node.name](onnx, *node.inputs, **node.attrs)
    return replacement


@cache
def load_rules() -> None:
    import_package("p2o.passes.legalize.older_forms")
    import_package("p2o.passes.legalize.decompositions")
    import_package("p2o.passes.legalize.workarounds")
