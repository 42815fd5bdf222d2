"""Puts a replacement in the place of matched ops, so that every value is still defined before its uses."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, OpResult, SSAValue

from p2o.dialects import functions
from p2o.dialects.core.locations import describe
from p2o.dialects.core.ssa import name_of, set_name, set_type
from p2o.dialects.core.types import are_compatible
from p2o.passes.builder import Value
from p2o.passes.rewriting.dead_code import erase, erase_if_dead
from p2o.passes.rewriting.extensions import Place, blaming, fenced
from p2o.passes.rewriting.patterns.dialects import Dialect
from p2o.passes.rewriting.patterns.matching import Bindings, Matcher
from p2o.passes.rewriting.patterns.notes import explain
from p2o.passes.rewriting.patterns.template import Call, Template
from p2o.passes.rewriting.rewriter import ops_between
from p2o.support.diagnostics import Refusal


class _Order:
    """Tells which of two ops in a block comes first, without a walk over those between them."""

    def __init__(self, function: FuncOp) -> None:
        self._positions: dict[Operation, tuple[int, ...]] = {op: (index,) for index, op in enumerate(function.walk())}

    def position(self, op: Operation) -> tuple[int, ...]:
        """An op that it hasn't seen is a new constant, at the top of the function."""
        return self._positions.get(op, ())

    def put_in_place_of(self, old: Operation, ops: Iterable[Operation]) -> None:
        self._positions |= {op: (*self.position(old), index) for index, op in enumerate(ops)}


class Rewrite:
    """One pattern, with its replacement and its condition."""

    def __init__(
        self,
        name: str,
        dialect: type[Dialect],
        pattern: Callable[..., Any],
        replace: Callable[..., Any],
        condition: Callable[..., Any] | None = None,
    ) -> None:
        self.name, self.dialect = name, dialect
        with blaming(Place.of(pattern)):
            self.template = Template(pattern, dialect)
        self.replace, self.condition = fenced(replace), condition and fenced(condition)

    def apply(self, module: ModuleOp) -> None:
        """Tries each op once, so it always ends. A custom op's body is left alone, as it may spell out the pattern."""
        root = self.template.roots[0].call
        assert root is not None
        has_anchors = False
        for function in functions.functions(module):
            if functions.DOMAIN in function.attributes:
                continue
            order = _Order(function)
            for op in [op for op in function.walk() if self.dialect.name_of(op) == root.name.removesuffix("_")]:
                has_anchors = True
                if op.parent:
                    explain(describe(op, self._try(function, op, order))._replace(severity="note"))
            functions.update_type(function)
        if not has_anchors:
            explain(f"note: {self.name} has nowhere to start, as there is no {root.name} op")

    def _try(self, function: FuncOp, anchor: Operation, order: _Order) -> str:
        matcher = Matcher(self.template, self.dialect(function, anchor), anchor)
        for bound in matcher.matches():
            try:
                self._rewrite(function, bound, order)
                return f"is rewritten by {self.name}"
            except Refusal as refusal:
                matcher.fail(bound, str(refusal))
        return f"does not match {self.name}: {matcher.reason}"

    def _rewrite(self, function: FuncOp, bound: Bindings, order: _Order) -> None:
        ops = dict.fromkeys(op for key, op in bound.items() if isinstance(key, Call))
        inputs, results = ([bound[term] for term in terms] for terms in (self.template.inputs, self.template.results))
        _check_no_outside_users(ops, results)
        last = max(ops, key=order.position)
        early_users = _early_users(ops, last, order)
        if any(value.owner in ops or value.owner in early_users for value in inputs):
            raise Refusal("one of its inputs is computed from one of its own results")
        previous = last.prev_op
        made = self._build(self.dialect(function, last), last, bound, results)
        new_ops = ops_between(previous, last)
        for old, new in zip(results, made):
            if new.owner in new_ops:
                set_type(new, old.type)
                set_name(new, name_of(old))
            old.replace_all_uses_with(new)
        assert last.parent is not None
        for user in early_users:
            last.parent.insert_op_before(last.parent.detach_op(user), last)
        order.put_in_place_of(last, [*new_ops, *early_users])
        producers = [value.op for op in ops for value in op.operands if isinstance(value, OpResult)]
        for op in ops:
            erase(op)
        erase_if_dead([*producers, *new_ops])

    def _build(self, builder: Dialect, last: Operation, bound: Bindings, results: Sequence[SSAValue]) -> list[SSAValue]:
        """Builds the replacement before `last`, or raises `Refusal` and leaves nothing there."""
        previous = last.prev_op
        values = [builder.view(bound[term]) for term in self.template.inputs]
        attrs = {name: bound[capture] for name, capture in self.template.captures.items()}
        if self.condition and not self.condition(*values, **attrs):
            raise Refusal("the condition is false")
        try:
            return self._checked(builder, self.replace(builder, *values, **attrs), results)
        except Refusal as refusal:
            for op in ops_between(previous, last):
                erase(op)
            raise Refusal(f"the replacement {refusal}") from None

    def _checked(self, builder: Dialect, made: Any, results: Sequence[SSAValue]) -> list[SSAValue]:
        values, place = list(made) if isinstance(made, list | tuple) else [made], Place.of(self.replace)
        if len(values) != len(results) or not all(isinstance(value, Value) for value in values):
            raise place.error(f"{self.name} must replace each of the pattern's {len(results)} results by a value")
        replacements = [builder.ssa(value) for value in values]
        for old, new in zip(results, replacements):
            is_guess = new in builder.guessed
            if not (is_guess or old.type == new.type or are_compatible(old.type, new.type)):
                raise place.error(f"{self.name} replaces a {old.type} by a {new.type}; give it a condition")
        return replacements


def _check_no_outside_users(ops: Collection[Operation], returned: Sequence[SSAValue]) -> None:
    for op in ops:
        for use in (use for result in op.results if result not in returned for use in result.uses):
            if use.operation not in ops:
                raise Refusal(f"{use.operation.name} also uses a result of {op.name}; return it from the pattern")


def _early_users(ops: Collection[Operation], last: Operation, order: _Order) -> dict[Operation, None]:
    """The other ops before `last` that depend on the match, in order. They must move behind the replacement."""
    found, pending = set[Operation](), list(ops)
    while pending:
        for use in (use for result in pending.pop().results for use in result.uses):
            user = last.parent and last.parent.find_ancestor_op_in_block(use.operation)
            if user and user not in ops and user not in found and order.position(user) < order.position(last):
                found.add(user)
                pending.append(user)
    return dict.fromkeys(sorted(found, key=order.position))
