"""Reductions and searches along an axis."""

from __future__ import annotations

from p2o.dialects.core.dtypes import INT64
from p2o.formats.pdmodel.emitter import decode_dtype, dtype_of
from p2o.formats.pdmodel.source import Results, Source, translates
from p2o.support.diagnostics import Refusal


@translates(*(f"reduce_{name}" for name in ("sum", "mean", "prod", "max", "min", "amax", "amin", "all", "any")))
@translates("frobenius_norm")
def reduce(op: Source) -> Results:
    """`reduce_all` wins over `dim`, which early releases set to [0] beside it."""
    op.ignore("in_dtype")
    if op.type != "reduce_sum" and decode_dtype(op.attr("out_dtype", -1)) not in (None, dtype_of(op.input("X"))):
        raise Refusal("changes the element type, which releases of Paddle disagree on; cast the operand first")
    return op.by_table(axis=()) if op.attr("reduce_all", False) else op.by_table()


@translates("arg_max", "arg_min")
def arg_extreme(op: Source) -> Results:
    return op.by_table(dtype=decode_dtype(op.attr("dtype", -1)) or INT64)


@translates("top_k")
def top_k(op: Source) -> Results:
    return op.by_table("top_k_v2")


@translates("unique_with_counts")
def unique_with_counts(op: Source) -> Results:
    op.rename(Count="Counts")
    return op.by_table("unique", return_counts=True)


@translates("trace")
def trace(op: Source) -> Results:
    op.rename(dim1="axis1", dim2="axis2")
    return op.by_table()
