"""Ops that rearrange, repeat, pad or split a tensor."""

from __future__ import annotations

from xdsl.ir import SSAValue

from p2o.dialects.core.dtypes import INT64
from p2o.formats.pdmodel.emitter import Operand
from p2o.formats.pdmodel.source import Results, Source, translates


@translates("reshape", "transpose", "squeeze", "unsqueeze")
def first_version(op: Source) -> Results:
    """The second versions only add a result for the gradient."""
    return op.by_table(f"{op.type}2")


@translates("flatten", "flatten2")
def flatten(op: Source) -> Results:
    return op.as_legacy("X", axis=1)


@translates("expand")
def expand(op: Source) -> SSAValue:
    return op.emit("tile", op.input("X"), op.first("ExpandTimes", "expand_times_tensor*", "@expand_times"))


@translates("expand_as")
def expand_as(op: Source) -> Results:
    return op.as_legacy("X target_tensor")


@translates("flip", "roll")
def along_axes(op: Source) -> Results:
    op.rename(dims="axis")
    return op.by_table()


@translates("split")
def split(op: Source) -> Results:
    axis, sections = op.first("AxisTensor", "@axis", default=0), op.first("SectionsTensorList*", "@sections")
    if (num := op.attr("num", 0)) > 0:
        return op.by_table("split", "split_with_num", axis=axis, num=num)
    return op.by_table(axis=axis, sections=sections)


@translates("tril_triu")
def triangle(op: Source) -> SSAValue:
    return op.emit("tril" if op.attr("lower", False) else "triu", op.input("X"), diagonal=op.attr("diagonal", 0))


@translates("diag")
def diag(op: Source) -> SSAValue:
    return op.emit("diag", op.input("Diagonal"))


@translates("repeat_interleave")
def repeat_interleave(op: Source) -> Results:
    if repeats := op.optional("RepeatsTensor"):
        op.ignore("Repeats")
        return op.by_table(op.type, "repeat_interleave_with_tensor_index", repeats=repeats)
    return op.by_table()


@translates("pad2d")
def pad2d(op: Source) -> SSAValue:
    attrs = {"mode": op.attr("mode", "constant"), "data_format": op.attr("data_format", "NCHW")}
    paddings = op.first("Paddings", "@paddings")
    return op.emit("legacy.pad2d", op.input("X"), paddings, pad_value=op.attr("pad_value", 0.0), **attrs)


@translates("pad_constant_like")
def pad_constant_like(op: Source) -> Results:
    return op.as_legacy("Y X", pad_value=0.0)


@translates("crop")
def crop(op: Source) -> SSAValue:
    like = op.optional("Y")
    shape: Operand = op.attr("shape", ())
    if like is not None:
        shape = op.emit("shape64", like, gives=INT64)
    return op.emit("crop", op.input("X"), shape, op.first("Offsets", "@offsets", default=()))


@translates("space_to_depth")
def space_to_depth(op: Source) -> Results:
    return op.as_legacy("X", blocksize=2)
