"""Branches and loops, and the ops that only a running Paddle program has a use for."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from xdsl.ir import Operation, OpResult, SSAValue

from p2o.dialects import functions
from p2o.dialects.core.dtypes import INT64
from p2o.dialects.core.types import type_info
from p2o.dialects.paddle import PaddleOp
from p2o.passes.analysis.uses import rank_reaches_an_output
from p2o.passes.builder import Builder, Value
from p2o.passes.builder.control_flow import Trip
from p2o.passes.conversion.registry import declared, lowers
from p2o.passes.lowerings._checks import is_index, is_zero
from p2o.passes.lowerings.program.arrays import without_gaps
from p2o.support.diagnostics import Refusal

Body = Callable[..., list[Value]]


@lowers("if")
def if_(onnx: Builder, cond: Value, *, regions: Sequence[Body]) -> tuple[Value, ...]:
    def branch(body: Body) -> Callable[[], list[Value]]:
        return lambda: _passed_on(onnx, body())

    return tuple(onnx.if_(cond, *map(branch, regions)))


@lowers("while")
def while_(onnx: Builder, cond: Value, *carried: Value | None, regions: Sequence[Body]) -> tuple[Value, ...]:
    op, (body,) = onnx.source, regions
    if cond.item is not None and not cond.item:
        return tuple(_passed_on(onnx, carried))
    initial = _passed_on(onnx, [None if _is_placeholder(old) else new for old, new in zip(op.operands[1:], carried)])
    counters = [index for index, value in enumerate(initial) if _counts_up(op, index, value)]
    limits = {index: limit for index, value in enumerate(initial) if (limit := _class_count(op, index, value))}

    def trip(number: Value, *state: Value) -> Trip:
        onnx.counters.update(state[index] for index in counters)
        onnx.index_limits.update((state[index], limit) for index, limit in limits.items())
        going, *values = body(*state)
        for index, limit in limits.items():  # This is proved, and costs nothing, unless the declared size was false.
            onnx.guard(is_index(onnx, values[index], limit), "got more classes than the program declares")
        return Trip(_passed_on(onnx, values), going)

    results = onnx.loop(trip, initial, condition=cond, key=op)
    for index, (first, last) in enumerate(zip(initial, results)):
        if cond.item is None and {first.dims, last.dims} == {(), (1,)} and rank_reaches_an_output(op.results[index]):
            onnx.inexact(
                f"turns a value of shape {list(first.shape)} into {list(last.shape)}, as the ONNX model would even if "
                "it made no trips; give the value that shape before the loop"
            )
    return tuple(results)


def _passed_on(onnx: Builder, values: Sequence[Value | None]) -> list[Value]:
    """What a branch or loop takes for its results."""
    return [_placeholder(onnx, i) if value is None else without_gaps(onnx, value) for i, value in enumerate(values)]


def _placeholder(onnx: Builder, result: int) -> Value:
    """Stands for a variable that has no value yet, with the rank that it will have."""
    dtype, dims, containers = declared(onnx, result)
    if containers:
        return onnx.SequenceEmpty(dtype=dtype.code)
    return onnx.full([1 if dim is None else dim for dim in dims or ()], 0, dtype)


def _maker(value: SSAValue, *names: str) -> PaddleOp | None:
    op = value.op if isinstance(value, OpResult) else None
    return op if isinstance(op, PaddleOp) and op.short_name in names else None


def _is_placeholder(value: SSAValue) -> bool:
    """A variable that a loop is the first to set starts as a scalar zero, declared with the type that it gets."""
    full, info = _maker(value, "full"), type_info(value.type)
    return bool(full and info and full.attrs()["shape"] == () and (info.dims or info.containers))


def _counts_up(loop: Operation, index: int, initial: Value) -> bool:
    """Whether a carried value starts at zero or more, and each trip adds a constant that is positive."""
    block = loop.regions[0].block
    step = _maker(functions.terminator(block).operands[index + 1], "scale", "increment")
    if not step or step.operands[0] is not block.args[index] or initial.item is None or initial.item < 0:
        return False
    if step.short_name == "increment":
        return bool(step.attrs()["value"] > 0)
    factor = _maker(step.operands[1], "full")
    return bool(factor and factor.attrs()["value"] == 1 and step.attrs()["bias"] > 0)


def _class_count(loop: Operation, index: int, initial: Value) -> int | None:
    """If a carried value starts at zero and each trip sets it by argmax, as in a decoder, the size of that axis."""
    chooser = _maker(functions.terminator(loop.regions[0].block).operands[index + 1], "argmax")
    if not chooser or chooser.attrs()["flatten"] or not is_zero(initial):
        return None
    axis, info = _maker(chooser.operands[1], "full"), type_info(chooser.operands[0].type)
    return info.dims[int(axis.attrs()["value"])] if axis and info and info.dims else None


@lowers("pylayer", ignores=["backward_function_id"])
def pylayer(onnx: Builder, *inputs: Value, regions: Sequence[Body]) -> tuple[Value, ...]:
    return tuple(regions[0]())


@lowers("select_input")
def select_input(onnx: Builder, mask: Value, *inputs: Value) -> Value:
    if not inputs:
        raise Refusal("has no inputs to select from")

    onnx.guard(is_index(onnx, onnx.cast(mask, INT64), len(inputs)), "got a mask that names no input")

    def select(index: int) -> list[Value]:
        if index == len(inputs) - 1:
            return [inputs[index]]
        return onnx.if_(onnx.Equal(mask, index), lambda: [inputs[index]], lambda: select(index + 1))

    return select(0)[0]


@lowers("select_output")
def select_output(onnx: Builder, mask: Value, x: Value) -> tuple[Value, ...]:
    """Paddle leaves all results but the selected one without a value, so nothing reads those."""
    return (x,) * len(onnx.source.results)


@lowers("assert", ignores=["summarize"])
def assert_(onnx: Builder, cond: Value, data: list[Value] | None) -> tuple[()]:
    onnx.guard(cond, "got a false condition")
    return ()


_PRINT_OPTIONS = [f"print_tensor_{what}" for what in ("name", "type", "shape", "layout", "lod")]


@lowers(
    "print",
    ignores=["first_n", "message", "summarize", "print_phase", "is_forward", *_PRINT_OPTIONS],
    limits="prints nothing",
)
def print_(onnx: Builder, x: Value) -> Value:
    return x
