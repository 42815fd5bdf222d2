"""The optimisation passes, one by one and all together."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from p2o.dialects import functions
from p2o.passes.optimize import affine, constants, control_flow, fusions, layers, no_ops, parts, reshapes, transposes
from p2o.passes.optimize.common_ops import MergingRewriter
from p2o.passes.optimize.duplicate_weights import MergeDuplicateWeights
from p2o.passes.optimize.loop_invariants import hoist_invariants
from p2o.passes.rewriting.rewriter import rewrite
from p2o.passes.rewriting.rule_set import RuleSet, merged
from p2o.passes.targets import target_of

_SIMPLIFICATIONS = (no_ops.RULES, reshapes.RULES, parts.RULES, transposes.RULES, control_flow.RULES)


@dataclass(frozen=True)
class _RulePass(ModulePass):
    rule_sets: ClassVar[Sequence[RuleSet]]

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        rewrite(op, merged(self.rule_sets, target_of(op)))


class InferShapes(_RulePass):
    """Refines the types of onnx ops, following dynamic sizes as symbols."""

    name, rule_sets = "infer-shapes", ()


class FoldConstants(_RulePass):
    """Computes what depends only on constants or known sizes, unless that makes the model much larger."""

    name, rule_sets = "fold-constants", (constants.RULES,)


class SimplifyOnnx(_RulePass):
    """Removes casts, reshapes, scales, slices, transposes, branches and loop state that do nothing."""

    name, rule_sets = "simplify-onnx", _SIMPLIFICATIONS


class FoldAffine(_RulePass):
    """Folds batch norms, biases, scales, padding and other linear steps into a convolution or matrix product."""

    name, rule_sets = "fold-affine", (affine.RULES, layers.RULES)


@dataclass(frozen=True)
class FuseOnnx(ModulePass):
    """Forms Gemm, HardSwish, Gelu, LayerNormalization and, where the opset has them, RMSNormalization and Attention."""

    name = "fuse-onnx"

    opset: int | None = None

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        target = target_of(op)
        rewrite(op, merged(fusions.rule_sets(self.opset or target.opset), target))


@dataclass(frozen=True)
class OptimizeOnnx(ModulePass):
    """Runs every optimisation. Their rules share one walk, so each sees what the others leave."""

    name = "optimize-onnx"

    opset: int | None = None

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        target = target_of(op)
        fusing = fusions.rule_sets(self.opset or target.opset)
        rules = merged([constants.RULES, *_SIMPLIFICATIONS, affine.RULES, layers.RULES, *fusing], target)
        for function in functions.functions(op):
            MergingRewriter(function, rules).run()
            if hoist_invariants(function):
                MergingRewriter(function, rules).run()
        MergeDuplicateWeights().apply(ctx, op)
