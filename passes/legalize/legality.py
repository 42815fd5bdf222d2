"""An opset and the ops to avoid in it: whether an op is legal there, and what replaces one that is not."""

from __future__ import annotations

from collections.abc import Callable, Collection
from contextlib import suppress
from functools import cache

from p2o.dialects.core.dtypes import FLOAT64
from p2o.dialects.core.ssa import operands_of
from p2o.dialects.core.types import type_info
from p2o.dialects.onnx import StandardOp
from p2o.dialects.onnx.forms import op_name
from p2o.dialects.onnx.schema import DEFAULT_OPSET, MAX_OPSET, Schema, schema_at
from p2o.passes.builder import Builder, Node
from p2o.passes.legalize.element_types import find_promotion, promote
from p2o.passes.legalize.faults import FaultFinder
from p2o.passes.legalize.kernels import may_be_faulty
from p2o.passes.legalize.registry import DECOMPOSITIONS, OLDER_FORMS, decompose
from p2o.passes.legalize.upgrade import upgrade
from p2o.passes.rewriting.rewriter import Replacement, Rule
from p2o.passes.targets import Target
from p2o.support.diagnostics import Refusal

_CHOICES = ("Clip", "Max", "Min", "Relu")
"""On integers, these are better decomposed than computed in float64, which many accelerators lack."""


class NeedsOpset(Refusal):
    """No opset between the target and `opset` can express the op."""

    def __init__(self, opset: int) -> None:
        super().__init__(f"needs opset {opset}")
        self.opset = opset


def _form_at(name: str, opset: int) -> Schema | None:
    form = schema_at(name, opset)
    return None if form is None or form.deprecated else form


def _spells(form: Schema | None, node: Node) -> bool:
    """Whether the form has every operand, result and attribute that the node uses, and needs no more."""
    assert isinstance(node.op, StandardOp)
    if form is None:
        return False
    if any(node.optional(i) is None for i, formal in enumerate(form.inputs) if not (formal.optional or formal.mixed)):
        return False
    defaults = node.op.schema.defaults
    fits = (
        len(values) <= len(formals) or (formals and formals[-1].variadic)
        for values, formals in ((node.inputs, form.inputs), (node.outputs, form.outputs))
    )
    return all(fits) and all(name in form.kinds or defaults.get(name) == v for name, v in node.op.properties.items())


@cache
def _newer_attributes(op_class: type[StandardOp], opset: int) -> list[str]:
    form = schema_at(op_class.schema.name, opset)
    return [name for name in op_class.schema.kinds if form is None or name not in form.kinds]


class Legality:
    def __init__(self, target: Target, opset: int, avoided: Collection[str]) -> None:
        self.target = target
        self.opset = opset
        self.avoided = avoided
        self._legal: set[object] = set()

    def is_known_legal(self, op: StandardOp) -> bool:
        """Whether another op has been found legal for reasons that hold for this one too."""
        return self._signature(op) in self._legal

    def _signature(self, op: StandardOp) -> object:
        infos = [type_info(value.type) for value in (*operands_of(op), *op.results)]
        attributes = [op.properties.get(name) for name in _newer_attributes(op.__class__, self.opset)]
        return op.__class__, *attributes, *[info and (info.dtype, info.containers) for info in infos]

    def replacement(self, onnx: Builder, node: Node, faults: FaultFinder | None) -> Replacement:
        """What replaces an op, or None if it is legal. Its result's ops are looked at in turn."""
        assert isinstance(node.op, StandardOp)
        name = node.op.schema.name
        if node.name != name and not self._keeps_older_form(node.name, name):
            return upgrade(onnx, node)
        if name in self.avoided:
            return _decomposed(onnx, node, Refusal(f"needs {name}, which can't be avoided; drop it from --avoid-ops"))
        rules = [(before, rule) for before, rule in OLDER_FORMS.get(node.name, ()) if self.opset < before]
        first = self._first_opset(lambda opset: _form_at(name, opset))
        if first != self.opset and not (rules and first and rules[0][0] <= first):
            return _decomposed(onnx, node, self._needs(name, first))
        assert first is not None
        promotion = find_promotion(self.target, node, first)
        if promotion is None or promotion.carriers:
            return self._retyped(onnx, node, first, faults.faulty_types(node) if faults else set())
        if faults and node.name == name and (mended := faults.replacement(onnx, node, first)) is not None:
            return mended
        older = self._older_form(onnx, node, rules, first)
        if older is None and not (rules or faults or may_be_faulty(self.target, name, node)):
            self._legal.add(self._signature(node.op))
        return older

    def _older_form(self, onnx: Builder, node: Node, rules: list[tuple[int, Rule]], first: int) -> Replacement:
        """`first` is the first opset, from the target on, that has the op."""
        assert isinstance(node.op, StandardOp)
        for before, rule in rules:
            try:
                if (first == self.opset or before <= first) and (older := rule(onnx, node)) is not None:
                    return older
            except Refusal:
                return _decomposed(onnx, node, self._needs(node.name, before))
        name = node.op.schema.name
        if _spells(_form_at(name, self.opset), node):
            return None
        spelled = self._first_opset(lambda opset: _spells(_form_at(name, opset), node))
        return _decomposed(onnx, node, self._needs(name, spelled))

    def _keeps_older_form(self, versioned: str, name: str) -> bool:
        if name in self.avoided:  # The successor of an op like Upsample would only turn into it again.
            return versioned == op_name(name, self.opset) and not _form_at(name, MAX_OPSET)
        return versioned == op_name(name, self.opset) and _form_at(name, self.opset) is not None

    def _first_opset(self, serves: Callable[[int], object]) -> int | None:
        return next((opset for opset in range(self.opset, MAX_OPSET + 1) if serves(opset)), None)

    def _retyped(self, onnx: Builder, node: Node, first: int, excluded: set[str]) -> Replacement:
        """In order: an exact promotion, a decomposition, a newer opset up to the default one, a lossy promotion."""
        assert isinstance(node.op, StandardOp)
        name, promotion = node.op.schema.name, find_promotion(self.target, node, first, excluded)
        if promotion and not promotion.lossy and not (node.name in _CHOICES and FLOAT64 in promotion.carriers.values()):
            return promote(onnx, node, promotion)
        if node.name in DECOMPOSITIONS:
            with suppress(Refusal):
                return decompose(onnx, node)
        exact = self._first_opset(
            lambda opset: (p := find_promotion(self.target, node, opset, excluded)) and not p.lossy
        )
        if exact and (exact <= DEFAULT_OPSET or not promotion):
            raise self._needs(name, exact)
        if promotion:
            return promote(onnx, node, promotion)
        self._without_kernel(onnx, node, name)
        return None

    def _without_kernel(self, onnx: Builder, node: Node, name: str) -> None:
        older = (opset for opset in reversed(range(self.target.opsets[0], self.opset)) if _form_at(name, opset))
        serving = next((opset for opset in older if find_promotion(self.target, node, opset)), None)
        advice = f"pass --opset {serving}" if serving else "cast its operands to another type in the model"
        onnx.inexact(f"needs a kind of {name} that {self.target.name} can't run in opset {self.opset}; {advice}")

    def _needs(self, name: str, opset: int | None) -> Refusal:
        if opset is not None and opset in self.target.opsets:
            return NeedsOpset(opset)
        last = self.target.opsets[-1]
        return Refusal(f"needs a kind of {name} that no opset up to {last}, the last for {self.target.name}, has")


def _decomposed(onnx: Builder, node: Node, refusal: Refusal) -> Replacement:
    if node.name in DECOMPOSITIONS:
        with suppress(Refusal):
            return decompose(onnx, node)
    raise refusal
