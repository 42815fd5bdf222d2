"""The optimisation passes, one by one and all together."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.passes import ModulePass

from p2o.dialects import functions
from p2o.passes.builder.folding import ConstantFolder
from p2o.passes.optimize import (
    affine,
    arithmetic,
    constants,
    control_flow,
    fusions,
    layers,
    loop_invariants,
    no_ops,
    parts,
    reshapes,
    transformers,
    transposes,
)
from p2o.passes.optimize.common_ops import MergingRewriter
from p2o.passes.optimize.duplicate_weights import merge_duplicate_weights
from p2o.passes.optimize.safe_rewriter import SafeRewriter
from p2o.passes.rewriting.rewriter import Rules
from p2o.passes.rewriting.rule_set import Goal, RuleSet, merged
from p2o.passes.targets import target_of

_SIMPLIFICATIONS = (no_ops.RULES, reshapes.RULES, parts.RULES, transposes.RULES, control_flow.RULES)
_AFFINE_FOLDS = (affine.RULES, layers.RULES)
_ALL_RULE_SETS = (
    constants.RULES,
    *_SIMPLIFICATIONS,
    *_AFFINE_FOLDS,
    fusions.RULES,
    *transformers.RULE_SETS,
    *arithmetic.RULE_SETS,
    loop_invariants.RULES,
)
"""Of the rules for one op, the first that matches wins."""

_MOST_WALKS = 12
"""Real models settle in two to four. The limit keeps the time linear on one in which each walk frees one more op."""


def _goal(module: ModuleOp, opset: int | None = None) -> Goal:
    target = target_of(module)
    return Goal(target, opset or target.opset)


def _apply_once(module: ModuleOp, rules: Rules) -> None:
    for function in functions.functions(module):
        SafeRewriter(function, rules).run()


class _RulePass(ModulePass):
    rule_sets: ClassVar[Sequence[RuleSet]]

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        _apply_once(op, merged(self.rule_sets, _goal(op)))


class InferShapes(_RulePass):
    """Refines the types of onnx ops, following dynamic sizes as symbols."""

    name, rule_sets = "infer-shapes", ()


class FoldConstants(_RulePass):
    """Computes what depends only on constants or known sizes, unless that makes the model much larger."""

    name, rule_sets = "fold-constants", (constants.RULES,)


class ReadSizesEarly(ModulePass):
    """Reads each size from a value that is needed anyway, so that none is computed only to be measured."""

    name = "read-sizes-early"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        _apply_once(op, {"Shape": [constants.read_sizes_early]})


class SimplifyOnnx(_RulePass):
    """Removes casts, reshapes, scales, slices, transposes, branches and loop state that do nothing."""

    name, rule_sets = "simplify-onnx", _SIMPLIFICATIONS


class FoldAffine(_RulePass):
    """Folds batch norms, biases, scales, padding and other linear steps into a convolution or matrix product."""

    name, rule_sets = "fold-affine", _AFFINE_FOLDS


class HoistLoopInvariants(_RulePass):
    """Moves the onnx ops that are the same on every trip out of their loops, unless they could then fail."""

    name, rule_sets = "hoist-loop-invariants", (loop_invariants.RULES,)


@dataclass(frozen=True)
class FuseOnnx(ModulePass):
    """Forms Gemm, HardSwish, Gelu, LayerNormalization and, where the opset has them, RMSNormalization and Attention."""

    name = "fuse-onnx"

    opset: int | None = None

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        _apply_once(op, merged([fusions.RULES, transformers.attention.RULES], _goal(op, self.opset)))


@dataclass(frozen=True)
class OptimizeOnnx(ModulePass):
    """Runs every optimisation, until none finds more to do."""

    name = "optimize-onnx"

    opset: int | None = None
    level: int = 1
    narrowed: bool = False
    """Whether float16 or quantisation follows."""
    avoid_ops: tuple[str, ...] = ()

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        goal = _goal(op, self.opset)._replace(level=self.level, narrowed=self.narrowed, avoid_ops=self.avoid_ops)
        early_rules, rules = merged(_ALL_RULE_SETS, goal, with_late=False), merged(_ALL_RULE_SETS, goal)
        for function in functions.functions(op):
            _optimize(function, early_rules, rules)


def _optimize(function: FuncOp, early_rules: Rules, rules: Rules) -> None:
    """The rules share each walk, so each sees what the others leave. Later walks infer only what has changed."""
    folder = ConstantFolder()  # Its limit on growth holds for all the walks together.

    def walk(rules: Rules) -> bool:
        rewriter = MergingRewriter(function, rules)
        rewriter.onnx.folder = folder
        rewriter.run()
        return rewriter.changed

    walk(early_rules)
    for _ in range(_MOST_WALKS - 1):
        merge_duplicate_weights(function)
        if not walk(rules):
            break
