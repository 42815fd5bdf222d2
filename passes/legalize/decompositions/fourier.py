"""The discrete Fourier transform, and its windows."""

from __future__ import annotations

import math

from p2o.dialects.core.dtypes import BY_CODE, FLOAT32, FLOAT64, INT64
from p2o.passes.builder import Builder, Node, Value
from p2o.passes.formulas.fourier import dft_by_matrix
from p2o.passes.legalize.registry import decomposes, older_form
from p2o.support.diagnostics import Refusal


def _constant_axis(x: Value, axis: Value | None) -> int:
    if axis is not None and axis.item is None:
        raise Refusal("needs opset 20, because the axis of its DFT is known only at run time")
    return x.axis(-2 if axis is None else axis.item)


@older_form("DFT", before=20)
def dft_with_axis_attribute(onnx: Builder, node: Node) -> Value:
    axis = _constant_axis(node[0], node.optional(2))
    return onnx.emit("DFTV17", node[0], node.optional(1), axis=axis, like=node.outputs, **node.attrs)[0]


@decomposes("DFT")
def dft(
    onnx: Builder, x: Value, length: Value | None = None, axis: Value | None = None, *, inverse: int, onesided: int
) -> Value:
    if inverse and onesided:
        raise Refusal("has no decomposition for a DFT that is both inverse and one-sided")
    return dft_by_matrix(onnx, x, length, _constant_axis(x, axis), inverse=bool(inverse), onesided=bool(onesided))


@decomposes("HammingWindow")
def hamming_window(
    onnx: Builder, size: Value, *, alpha: float, beta: float, periodic: int, output_datatype: int
) -> Value:
    count, dtype = onnx.scalar(size, INT64), BY_CODE[output_datatype]
    steps, period = (onnx.cast(v, dtype if dtype is FLOAT64 else FLOAT32) for v in (onnx.arange(count), count))
    return onnx.cast(alpha - beta * onnx.Cos(steps * math.tau / (period if periodic else period - 1)), dtype)
