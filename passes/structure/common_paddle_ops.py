"""Merges paddle ops that compute the same thing."""

from __future__ import annotations

import re
from collections import ChainMap

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation
from xdsl.passes import ModulePass

from p2o.dialects import functions
from p2o.dialects.core.types import type_info
from p2o.dialects.paddle import PaddleOp

_UNREPEATABLE = re.compile(
    r".*(rand|uniform|gaussian|dropout|sampl|attention|attn|empty).*"
    r"|assert|bernoulli|binomial|dirichlet|gumbel_softmax|multinomial|poisson|print|rnn|rrelu|standard_gamma"
    r"|fractional_max_pool.d|yield"
)
"""Ops that may be random, or that are there for their effect."""


class MergeCommonPaddleOps(ModulePass):
    """Merges paddle ops that compute the same thing, in functions that change no tensor in place."""

    name = "merge-common-paddle-ops"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in functions.functions(op):
            if not any(map(_may_mutate, function.body.walk())):
                _merge(function.body.block, ChainMap())


def _may_mutate(op: Operation) -> bool:
    if op.name == "func.call":
        return True
    if not isinstance(op, PaddleOp) or op.short_name == "batch_norm_":  # Its statistics change only in training.
        return False
    has_arrays = any((info := type_info(type)) and info.containers for type in op.result_types)
    return op.schema is None or bool(op.schema.mutates) or op.short_name.endswith("_") or has_arrays


def _merge(block: Block, seen: ChainMap[object, Operation]) -> None:
    for op in list(block.ops):
        for region in op.regions:
            for inner in region.blocks:
                _merge(inner, seen.new_child())
        if not isinstance(op, PaddleOp) or op.regions or not op.results or _UNREPEATABLE.fullmatch(op.short_name):
            continue
        # Attributes are compared as text too, because 0.0 == -0.0.
        attributes = tuple(sorted((op.properties | op.attributes).items()))
        key = op.name, tuple(op.operands), op.result_types, attributes, repr(op.attrs())
        if (earlier := seen.setdefault(key, op)) is not op:
            for result, same in zip(op.results, earlier.results):
                result.replace_all_uses_with(same)
            block.erase_op(op)
