"""Puts a replacement in the place of matched ops, so that every value is still defined before its uses."""

from __future__ import annotations

import logging
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, OpResult, SSAValue

from p2o.dialects import functions
from p2o.dialects.core.locations import describe
from p2o.dialects.core.ssa import name_of, set_name, set_type
from p2o.dialects.core.types import are_compatible
from p2o.dialects.onnx import OnnxOp
from p2o.dialects.paddle import PaddleOp
from p2o.passes.analysis.dataflow import reads
from p2o.passes.builder import Value
from p2o.passes.rewriting.extensions import Place, blaming, fenced
from p2o.passes.rewriting.patterns.dialects import Dialect
from p2o.passes.rewriting.patterns.matching import Bindings, Matcher
from p2o.passes.rewriting.patterns.template import Call, Template
from p2o.passes.rewriting.rewriter import ops_between
from p2o.support.diagnostics import Refusal

_log = logging.getLogger("p2o.rewrite")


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
        anchors = [
            (function, op)
            for function in functions.functions(module)
            if functions.DOMAIN not in function.attributes
            for op in function.walk()
            if self.dialect.name_of(op) == root.name.removesuffix("_")
        ]
        if not anchors:
            _log.debug("note: %s has nowhere to start, as there is no %s op", self.name, root.name)
        for function, op in anchors:
            if op.parent:
                note = describe(op, self._try(function, op))
                _log.debug("%s", note._replace(severity="note"))
                functions.update_type(function)

    def _try(self, function: FuncOp, anchor: Operation) -> str:
        matcher = Matcher(self.template, self.dialect(function, anchor), anchor)
        for bound in matcher.matches():
            try:
                self._rewrite(function, bound)
                return f"is rewritten by {self.name}"
            except Refusal as refusal:
                matcher.fail(bound, str(refusal))
        return f"does not match {self.name}: {matcher.reason}"

    def _rewrite(self, function: FuncOp, bound: Bindings) -> None:
        ops = dict.fromkeys(op for key, op in bound.items() if isinstance(key, Call))
        inputs, results = ([bound[term] for term in terms] for terms in (self.template.inputs, self.template.results))
        _check_no_outside_users(ops, results)
        span = _span(ops)
        early_users, last = _early_users(span, ops, inputs), span[-1]
        builder, previous = self.dialect(function, last), last.prev_op
        values = [builder.view(value) for value in inputs]
        attrs = {name: bound[capture] for name, capture in self.template.captures.items()}
        if self.condition and not self.condition(*values, **attrs):
            raise Refusal("the condition is false")
        try:
            made = self._checked(builder, self.replace(builder, *values, **attrs), results)
        except Refusal as refusal:
            for op in ops_between(previous, last):
                _erase(op)
            raise Refusal(f"the replacement {refusal}") from None
        new_ops = ops_between(previous, last)
        for old, new in zip(results, made):
            if new.owner in new_ops:
                set_type(new, old.type)
                set_name(new, name_of(old))
            old.replace_all_uses_with(new)
        assert last.parent is not None
        for user in early_users:
            last.parent.insert_op_before(last.parent.detach_op(user), last)
        producers = [value.op for op in ops for value in op.operands if isinstance(value, OpResult)]
        for op in ops:
            _erase(op)
        _erase_unused([*producers, *new_ops])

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


def _span(ops: Collection[Operation]) -> list[Operation]:
    """The ops of their block, from the first of them to the last."""
    block = next(iter(ops)).parent
    assert block is not None
    every = list(block.ops)
    places = [index for index, op in enumerate(every) if op in ops]
    return every[places[0] : places[-1] + 1]


def _early_users(span: Sequence[Operation], ops: Collection[Operation], inputs: Sequence[SSAValue]) -> list[Operation]:
    """The other ops in the span that depend on the match. They must move behind the replacement."""
    dependent: set[SSAValue] = set()
    users = []
    for op in span:
        if op in ops or not dependent.isdisjoint(reads(op)):
            dependent.update(op.results)
            users += [op] * (op not in ops)
    if not dependent.isdisjoint(inputs):
        raise Refusal("one of its inputs is computed from one of its own results")
    return users


def _erase(op: Operation) -> None:
    assert op.parent is not None
    op.parent.detach_op(op).drop_all_references()


def _erase_unused(ops: Iterable[Operation]) -> None:
    """A custom paddle op stays, because nothing is known of its effects."""
    pending = list(ops)
    while pending:
        op = pending.pop()
        is_pure = isinstance(op, OnnxOp) or (isinstance(op, PaddleOp) and op.schema is not None)
        if op.parent and is_pure and not op.regions and not any(result.first_use for result in op.results):
            pending += [value.op for value in op.operands if isinstance(value, OpResult)]
            _erase(op)
