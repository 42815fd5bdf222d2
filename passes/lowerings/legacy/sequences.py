"""Ops on one sequence, whose steps are the rows of a tensor."""

from __future__ import annotations

import functools

import numpy as np

from p2o.dialects.core.dtypes import FLOAT64
from p2o.passes.builder import Builder, Value
from p2o.passes.builder.control_flow import Trip
from p2o.passes.conversion.registry import lowers
from p2o.passes.formulas.axes import flat
from p2o.support.diagnostics import Refusal


@lowers("legacy.sequence_pool")
def sequence_pool(onnx: Builder, x: Value, *, pooltype: str, pad_value: float) -> Value:
    """An empty sequence gives `pad_value`. `SQRT` is the sum over the root of the length."""
    length = onnx.scalar(x.shape[0], x.dtype)
    match pooltype:
        case "MAX":
            pooled = onnx.ReduceMax(x, [0])
        case "FIRST" | "LAST":
            pooled = onnx.ReduceSum(onnx.slice(x, 0, 0, 1) if pooltype == "FIRST" else onnx.slice(x, 0, -1), [0])
        case "SUM":
            pooled = onnx.ReduceSum(x, [0])
        case "AVERAGE" | "SQRT":
            pooled = onnx.ReduceSum(x, [0]) / (length if pooltype == "AVERAGE" else onnx.Sqrt(length))
        case _:
            raise Refusal(f"has the unknown pooltype '{pooltype}'")
    return onnx.Where(length > 0, pooled, pad_value)


def _windows(onnx: Builder, x: Value, axis: int, start: int, length: int, fill: int = 0) -> list[Value]:
    """For each offset from `start` on, the steps that lie so far ahead, with `fill` beyond either end."""
    before, after = max(-start, 0), max(start + length - 1, 0)
    pads = np.zeros((2, x.rank), int)
    pads[:, axis] = before, after
    wide = onnx.Pad(x, pads.reshape(-1), fill or None)
    firsts = range(before + start, before + start + length)
    return [onnx.slice(wide, axis, first, first + x.shape[axis]).assume(x.shape) for first in firsts]


@lowers("legacy.sequence_conv")
def sequence_conv(onnx: Builder, x: Value, filter: Value, *, length: int, start: int) -> Value:
    return onnx.concat(_windows(onnx, x, 0, start, length), 1) @ filter


@lowers("legacy.row_conv")
def row_conv(onnx: Builder, x: Value, filter: Value) -> Value:
    """Each feature is a weighted sum of its own present and future values."""
    ahead = _windows(onnx, x, x.rank - 2, 0, int(filter.shape[0]))
    return functools.reduce(onnx.Add, (steps * onnx.Gather(filter, index) for index, steps in enumerate(ahead)))


@lowers("legacy.sequence_enumerate")
def sequence_enumerate(onnx: Builder, x: Value, *, win_size: int, pad_value: int) -> Value:
    return onnx.concat(_windows(onnx, x, 0, 0, win_size, pad_value), 1)


@lowers("legacy.sequence_erase")
def sequence_erase(onnx: Builder, x: Value, *, tokens: tuple[int, ...]) -> Value:
    if not tokens:
        return x
    is_erased = functools.reduce(onnx.Or, (onnx.Equal(flat(onnx, x), token) for token in tokens))
    return onnx.Compress(x, ~is_erased, axis=0)


@lowers("legacy.repeat_for_rows")
def repeat_for_rows(onnx: Builder, x: Value, y: Value) -> Value:
    return onnx.Tile(x, [y.shape[0], *[1] * (x.rank - 1)])


@lowers("legacy.sequence_pad")
def sequence_pad(onnx: Builder, x: Value, pad_value: Value, *, padded_length: int) -> tuple[Value, Value]:
    length, *step = x.shape
    lengths = onnx.vector([length])
    if padded_length != -1:
        onnx.guard(lengths <= padded_length, f"got a sequence of more than {padded_length} steps")
        filler = onnx.scalar(pad_value) if pad_value.size == 1 else pad_value
        padding = onnx.Expand(filler, [onnx.Max(padded_length - lengths, 0), *step])
        x = onnx.concat([x, padding], 0).assume([padded_length, *step])
    return onnx.unsqueeze(x, 0), lengths


@lowers("legacy.sequence_unpad")
def sequence_unpad(onnx: Builder, x: Value, lengths: Value) -> Value:
    batch, steps, *step = x.shape
    is_real = onnx.arange(steps) < onnx.unsqueeze(onnx.vector(lengths), 1)
    return onnx.Compress(onnx.reshape(x, [batch * steps, *(step or [1])]), flat(onnx, is_real), axis=0)


@lowers("legacy.rows")
def rows(onnx: Builder, x: Value) -> Value:
    """An array of tensors of one row each."""

    def append(index: Value, array: Value) -> Trip:
        return Trip([onnx.SequenceInsert(array, onnx.unsqueeze(onnx.Gather(x, index), 0))])

    empty = onnx.SequenceEmpty(dtype=x.dtype.code).assume([1, *x.shape[1:]])
    return onnx.loop(append, [empty], trips=x.shape[0])[0]


@lowers("legacy.add_position_encoding")
def add_position_encoding(onnx: Builder, x: Value, *, alpha: float, beta: float) -> Value:
    """The first half of the features gets sines, and the second cosines."""
    half = int(x.shape[-1]) // 2
    periods = 10000.0 ** (np.arange(half) / (half - 1)) if half > 1 else np.array([10000.0])
    angles = onnx.cast(onnx.unsqueeze(onnx.arange(x.shape[-2], FLOAT64), 1) / periods, x.dtype)
    return x * alpha + onnx.concat([onnx.Sin(angles), onnx.Cos(angles)], 1) * beta
