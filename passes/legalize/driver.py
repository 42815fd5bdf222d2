"""Rewrites a module for its target and one opset, or says which ops stand in the way and what would help."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from p2o.dialects import functions
from p2o.dialects.core.attributes import i64_attr
from p2o.dialects.core.dtypes import INT64
from p2o.dialects.core.locations import describe_all, origin
from p2o.dialects.core.ssa import operands_of
from p2o.dialects.core.types import type_info
from p2o.dialects.onnx import ConstantOp, StandardOp
from p2o.dialects.onnx.forms import is_spelled_for
from p2o.dialects.onnx.schema import MAX_OPSET, MIN_OPSET, VERSIONS
from p2o.passes.builder import Node, Value
from p2o.passes.legalize import ports
from p2o.passes.legalize.faults import FaultFinder
from p2o.passes.legalize.legality import Legality, NeedsOpset
from p2o.passes.legalize.registry import load_rules
from p2o.passes.legalize.runtime_rewrites import spell_around_optimizer
from p2o.passes.legalize.unrolling import unroll
from p2o.passes.legalize.upgrade import UpgradeOnnx
from p2o.passes.rewriting.rewriter import Replacement, Rewriter, ops_between, rewrite
from p2o.passes.targets import Target, target_of
from p2o.support.diagnostics import Diagnostic, P2OError, Refusal, UsageError, collected_warnings, warn
from p2o.support.suggestions import did_you_mean

_FIRST_WITHOUT_SIZES = 14
"""Below this opset, a Reshape is spelled far better if it is known which sizes are equal."""


class OpsetTooLow(P2OError):
    lowest_opset: int
    """The lowest opset above the target at which the whole model converts."""


class _Failure(NamedTuple):
    op: StandardOp
    refusal: Refusal


@dataclass(frozen=True)
class LegalizeOnnx(ModulePass):
    """Rewrites onnx ops for an opset, around what the target lacks or gets wrong, and without `avoid_ops`."""

    name = "legalize-onnx"

    opset: int | None = None
    """Without one, the target's."""
    avoid_ops: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.opset is not None and not MIN_OPSET <= self.opset <= MAX_OPSET:
            raise UsageError(f"opset {self.opset} is out of range; choose one from {MIN_OPSET} to {MAX_OPSET}")
        for name in self.avoid_ops:
            if name not in VERSIONS:
                hint = did_you_mean(name, VERSIONS, otherwise="spell it as ONNX does, like HardSigmoid")
                raise UsageError(f"'{name}' is not an ONNX op, so it can't be avoided; {hint}")

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        load_rules()
        target = target_of(op)
        opset = self.opset or target.opset
        if opset not in target.opsets:
            first, last = target.opsets[0], target.opsets[-1]
            raise UsageError(f"the target {target.name} takes opsets {first} to {last}, not {opset}; leave out --opset")
        if target.faults:
            _fit_to(target, op)
        if functions.opset_of(op) not in (None, opset):
            UpgradeOnnx().apply(ctx, op)
        failures = self._legalize(op, opset)
        if not failures and target.is_onnx_runtime and spell_around_optimizer(op):
            failures = self._legalize(op, opset)
        if failures:
            raise self._error(op, opset, failures)
        if target.fails_on("shared_constant"):
            _copy_shared_constants(op)
        op.attributes[functions.OPSET] = i64_attr(opset)

    def _legalize(self, module: ModuleOp, opset: int) -> list[_Failure]:
        legality, failures = Legality(target_of(module), opset, self.avoid_ops), list[_Failure]()
        for function in functions.functions(module):
            _Legalizer(function, legality, failures).run()
        return [failure for failure in failures if module.is_ancestor(failure.op)]

    def _error(self, module: ModuleOp, opset: int, failures: list[_Failure]) -> P2OError:
        """The half-rewritten module means what it meant, so newer opsets are tried on copies of it."""
        needs: dict[object, tuple[StandardOp, int]] = {}
        lowest = opset
        while failures:
            if hopeless := [failure for failure in failures if not isinstance(failure.refusal, NeedsOpset)]:
                return P2OError(*describe_all(_first_of_each_source(hopeless)))
            for op, refusal in failures:
                assert isinstance(refusal, NeedsOpset)
                needs[id(op.location), op.schema.name] = op, refusal.opset
                lowest = max(lowest, refusal.opset)
            with collected_warnings():
                failures = self._legalize(module.clone(), lowest)
        advice = f"but the target is {opset}; pass --opset {lowest}"
        error = OpsetTooLow(
            *describe_all((op, f"needs opset {n} ({op.schema.name}), {advice}") for op, n in needs.values())
        )
        error.lowest_opset = lowest
        return error


def _fit_to(target: Target, module: ModuleOp) -> None:
    """The steps that concern a whole function, before those for each op."""
    if not target.has("Loop"):
        rewrite(module, {"Loop": [unroll]})
    for function in functions.functions(module):
        if complaints := list(ports.complaints_about_ports(target, function)):
            raise P2OError(*complaints)
        if ports.takes_single_samples(target):
            ports.anchor_inputs(target, function)
        if not target.is_onnx_runtime:
            ports.copy_returned_inputs(target, function)
        if target.fails_on("repeated_output"):
            ports.copy_repeated_outputs(function)
        if target.fails_on("shared_output"):
            ports.copy_shared_outputs(function)


def _copy_shared_constants(module: ModuleOp) -> None:
    """OpenCV 4 turns a constant that one op computes with into a layer, which other ops then take for an input."""
    for constant in [op for op in module.walk() if isinstance(op, ConstantOp)]:
        assert constant.parent is not None
        for use in list(constant.results[0].uses)[1:]:
            constant.parent.insert_op_after(copy := constant.clone(), constant)
            use.operation.operands[use.index] = copy.results[0]


def _first_of_each_source(failures: list[_Failure]) -> list[tuple[Operation, str]]:
    """One Paddle op can become many ONNX ops that a target lacks, and one reason for it is enough.

    A loop or branch that it lacks is the root of the others: their sizes are unknown because of it.
    """
    firsts: dict[int, tuple[Operation, str]] = {}
    for op, refusal in [failure for failure in failures if failure.op.regions] or failures:
        is_lowered = origin(op).op_name != op.name
        firsts.setdefault(id(op.location) if is_lowered else id(op), (op, str(refusal)))
    return list(firsts.values())


def legalize_for_export(ctx: Context, module: ModuleOp) -> None:
    """Keeps the module's own opset where it can, and leaves an imported model as it is."""
    opset = functions.opset_of(module)
    is_imported = functions.VERBATIM in module.attributes or (opset or 0) > MAX_OPSET
    if opset and is_imported and all(is_spelled_for(op, opset) for op in module.walk() if isinstance(op, StandardOp)):
        return
    target = min(max(opset or target_of(module).opset, MIN_OPSET), MAX_OPSET)
    if opset and target != opset:
        warn(Diagnostic(f"a changed model can't keep opset {opset}, so it gets opset {target}"))
    LegalizeOnnx(target).apply(ctx, module)


def _inherit(value: Value, earlier: Value) -> None:
    """Inference knows nothing of older forms, and less of a decomposition than of the whole."""
    if earlier.dims and not earlier.containers and (value.dims is None or value.rank == earlier.rank):
        own = value.dims or earlier.dims
        value.dims = tuple(dim if isinstance(dim, int) else other for dim, other in zip(own, earlier.dims))
    if None in (value.elements or ()):
        value._elements = earlier._elements or value._elements


class _Legalizer(Rewriter):
    """It steps over legal ops without inferring their sizes, except for those that may compute with sizes."""

    def __init__(self, function: FuncOp, legality: Legality, failures: list[_Failure]) -> None:
        super().__init__(function)
        self.legality = legality
        self.failures = failures
        target = legality.target
        self.faults = FaultFinder(target, target.faults, function) if target.faults else None

    def _visit(self, op: Operation) -> Operation | None:
        if self._may_step_over(op) if isinstance(op, StandardOp) else not op.regions:
            return None
        for operand in operands_of(op):
            if isinstance(operand.owner, ConstantOp):
                self.visit_constant(operand.owner)
            elif operand in self.onnx.values:
                self.onnx.remember_sizes(self.onnx.values[operand])
            elif info := type_info(operand.type):
                self.onnx.remember_sizes(self.onnx.bind(Value(*info), operand))
        return super()._visit(op)

    def _may_step_over(self, op: StandardOp) -> bool:
        if self.legality.opset < _FIRST_WITHOUT_SIZES or op.regions or op.results[0] in self.onnx.values:
            return False
        info = type_info(op.results[0].type)
        return info is not None and info.dtype is not INT64 and self.legality.is_known_legal(op)

    def _node(self, op: Operation) -> Node:
        built = [self.onnx.values.get(result) for result in op.results]
        node = super()._node(op)
        for value, earlier in zip(node.outputs, built):
            if earlier is not None:
                _inherit(value, earlier)
        if self.faults:
            self.faults.note(node)
        return node

    def _replace(self, node: Node, values: Sequence[Value | None], previous: Operation | None) -> Operation | None:
        if self.faults:
            self.faults.inherit(node.op, ops_between(previous, node.op))
        return super()._replace(node, values, previous)

    def replacement(self, node: Node) -> Replacement:
        if not isinstance(node.op, StandardOp) or self.legality.is_known_legal(node.op):
            return None
        replacement = self.legality.replacement(self.onnx, node, self.faults)
        for value, old in zip([replacement] if isinstance(replacement, Value) else replacement or (), node.outputs):
            if value is not None and value.producer and not value.is_used and old.ssa is not None:
                _inherit(value, old)
        return replacement

    def refused(self, node: Node, refusal: Refusal) -> None:
        assert isinstance(node.op, StandardOp)
        self.failures.append(_Failure(node.op, refusal))
