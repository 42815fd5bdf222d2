"""What a paddle function goes on to do with a value, for lowerings that can't give it exactly Paddle's shape."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from xdsl.ir import SSAValue, Use

from p2o.dialects.core.attributes import to_python
from p2o.dialects.core.types import type_info
from p2o.passes.analysis.dataflow import kind_of

_ELEMENTWISE = frozenset(
    """abs add assign cast ceil clip cos divide elementwise_pow equal exp floor floor_divide full_like gelu
    greater_equal greater_than isfinite isinf isnan less_equal less_than log logical_and logical_not logical_or
    logical_xor maximum minimum multiply not_equal pow relu remainder round rsqrt scale sigmoid sign silu sin sqrt
    square subtract tanh where""".split()  # noqa: SIM905
)
_REDUCTIONS = frozenset(["all", "any", "max", "mean", "min", "prod", "sum"])
_OF_ANY_SHAPE = _ELEMENTWISE | _REDUCTIONS | {"flatten", "numel", "shape", "shape64", "slice", "transpose", "unsqueeze"}
_FIRST_NUMBER = {
    **dict.fromkeys(["arange", "full_with_tensor", "if", "assert", "flatten", "numel", "reshape", "linspace"], 0),
    **dict.fromkeys(["array_read", "clip", "expand", "full_like", "scale", "set_value", "slice", "strided_slice"], 1),
    **dict.fromkeys(["tile", "topk"], 1),
    **dict.fromkeys(["array_write", "set_value_with_tensor"], 2),
}
"""By op, the first of its operands from which it reads only the numbers, whatever their shape."""


def _finds(start: SSAValue, is_hit: Callable[[Use], bool], onward: Callable[[Use], Iterable[SSAValue]]) -> bool:
    seen, pending = {start}, [start]
    while pending:
        for use in pending.pop().uses:
            if is_hit(use):
                return True
            pending += [value for value in onward(use) if value not in seen]
            seen.update(onward(use))
    return False


def feeds_only_simple_ops(value: SSAValue) -> bool:
    """Whether all that is computed from it is elementwise or as simple, so that nothing needs to know its sizes."""

    def needs_sizes(use: Use) -> bool:
        return use.operation.name != "func.return" and kind_of(use.operation) not in _OF_ANY_SHAPE

    return not _finds(value, needs_sizes, lambda use: use.operation.results)


def rank_reaches_an_output(number: SSAValue) -> bool:
    """Whether an output could show that a tensor of one element has the shape [] and not [1], or the reverse."""
    return _finds(number, lambda use: use.operation.name == "func.return", _showing_its_rank)


def _showing_its_rank(use: Use) -> Sequence[SSAValue]:
    op, kind = use.operation, kind_of(use.operation)
    if use.index >= _FIRST_NUMBER.get(kind, len(op.operands)):
        return ()
    if kind in _ELEMENTWISE and any(_is_wider(other) for other in op.operands if other is not op.operands[use.index]):
        return () if kind not in ("clip", "full_like", "scale") else op.results
    if kind in _REDUCTIONS and not to_python(op.properties["keepdim"]):
        return ()
    owner = op.parent_op() if kind == "yield" else op
    assert owner is not None
    if owner.name == "paddle.while":  # The condition comes first.
        return [owner.results[use.index - 1], owner.regions[0].block.args[use.index - 1]] if use.index else ()
    return [owner.results[use.index]] if kind == "yield" else op.results


def _is_wider(value: SSAValue) -> bool:
    """Whether broadcasting against it hides the difference between [] and [1]."""
    info = type_info(value.type)
    return info is not None and bool(info.dims)
