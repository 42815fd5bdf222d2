"""Ops that join tensors, and ops that take one apart."""

from __future__ import annotations

import functools

from xdsl.dialects.builtin import TupleType

from p2o.passes.builder import Builder, Dim, Value
from p2o.passes.builder.builder import END
from p2o.passes.conversion.registry import lowers
from p2o.passes.formulas.axes import resized
from p2o.passes.lowerings._axes import Ints, on_axis
from p2o.support.diagnostics import Refusal


@lowers("concat")
def concat(onnx: Builder, tensors: list[Value], axis: Value) -> Value:
    def along(axis: int) -> list[Value]:
        parts = [x for x in tensors if x.dims is None or x.shape[x.axis(axis)] != 0] or tensors[:1]
        for sizes in zip(*(resized(x, axis) for x in parts if x.dims is not None)):
            if len({size for size in sizes if isinstance(size, int)}) > 1:
                raise Refusal(f"joins tensors whose sizes differ outside the axis {axis}")
        return [onnx.concat(parts, axis)]

    return on_axis(onnx, tensors[0], axis, along)[0]


@lowers("stack")
def stack(onnx: Builder, tensors: list[Value], *, axis: int) -> Value:
    return onnx.stack(tensors, axis)


@lowers("split")
def split(onnx: Builder, x: Value, sections: Ints, axis: Value) -> list[Value]:
    """One section may be -1, for the rest."""
    sizes = onnx.items(sections)
    known = [size for size in sizes if not isinstance(size, Value)]

    def along(axis: int) -> list[Value]:
        whole = x.shape[x.axis(axis)]
        if len(known) < len(sizes):
            given = onnx.vector(sizes)
            filled = onnx.Where(given < 0, onnx.vector([whole - 1]) - onnx.ReduceSum(given), given)
            return onnx.emit("Split", x, filled, axis=axis, outputs=len(sizes))
        rest = whole - sum(size for size in known if size != -1)
        if isinstance(rest, int) and (rest < 0 or (rest and -1 not in known)):
            raise Refusal(f"can't split the size {whole} into {known}")
        exact = [rest if size == -1 else size for size in known]
        return [part.assume(resized(x, axis, size)) for part, size in zip(onnx.split(x, axis, exact), exact)]

    return on_axis(onnx, x, axis, along)


@lowers("split_with_num")
def split_with_num(onnx: Builder, x: Value, axis: Value, *, num: int) -> list[Value]:
    def along(axis: int) -> list[Value]:
        whole = x.shape[x.axis(axis)]
        if isinstance(whole, int) and whole % num:
            raise Refusal(f"can't split the size {whole} into {num} equal parts")
        return onnx.split(x, axis, [whole // num] * num)

    return on_axis(onnx, x, axis, along)


@lowers("unbind", "unstack", ignores=["num"])
def unbind(onnx: Builder, x: Value, *, axis: int) -> list[Value]:
    parts = onnx.source.results[0].type
    assert isinstance(parts, TupleType)
    return [onnx.Gather(x, index, axis=axis) for index in range(len(parts.types))]


def _columns(onnx: Builder, matrices: list[Value], start: int, length: int) -> list[Value]:
    reaches_end = length < 0 or (start < 0 and start + length == 0)
    end: Dim = END if reaches_end else start + length
    return [onnx.slice(x, 1, start, end) for x in matrices]


@lowers("partial_concat")
def partial_concat(onnx: Builder, matrices: list[Value], *, start_index: int, length: int) -> Value:
    return onnx.concat(_columns(onnx, matrices, start_index, length), 1)


@lowers("partial_sum")
def partial_sum(onnx: Builder, matrices: list[Value], *, start_index: int, length: int) -> Value:
    return functools.reduce(onnx.Add, _columns(onnx, matrices, start_index, length))
