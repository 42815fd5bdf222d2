"""Probes of faults that show only beside another op."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Iterator

import numpy as np
from arrays import (
    BATCH,
    IMAGE,
    MATRIX,
    VECTOR,
    A,
    X,
    Y,
    floats,
    integers,
    normal,
    weight,
)
from probe import Probe

from p2o.dialects.core.dtypes import FLOAT32
from p2o.passes.builder.builder import END


def sizes() -> Iterator[Probe]:
    def on_selected_rows(op, operand):
        """A size that depends on the data meets a fixed one, which it happens to equal."""

        def build(onnx, x, mask):
            rows = onnx.Gather(x, onnx.squeeze(onnx.NonZero(mask > 0), 0))
            (y,) = onnx.emit(op, rows, operand)
            return [onnx.unsqueeze(y.assume([*y.shape[:-2], 3, 6]), 0)]

        return Probe(op, MATRIX, np.ones(3, "float32"), build=build, varies=False, also=["selected"])

    def sum_of_positives(onnx, x):
        return [onnx.ReduceSum(onnx.Gather(x, onnx.squeeze(onnx.NonZero(x > 0), 0)), keepdims=0)]

    def sum_of_compressed(onnx, x):
        return [onnx.ReduceSum(onnx.Compress(x, x > 0, axis=0), keepdims=0)]

    def places_beside_others(onnx, mask, others):
        places = onnx.Expand(onnx.squeeze(onnx.NonZero(mask > 0), 0), [2]).assume([2])
        return [onnx.stack([places, others], 1)]

    def divided_by_length(onnx, x):
        return [x / onnx.cast(onnx.Reshape(onnx.Shape(x), []), FLOAT32)]

    def weighed_by_length(onnx, x):
        return [x @ onnx.cast(onnx.Reshape(onnx.Shape(x), [1, 2]), FLOAT32)]

    def with_context(onnx, x):
        def layer(y):
            return onnx.Conv(y, onnx.constant(normal(4, 4, 1, 1)), onnx.constant(normal(4)), kernel_shape=[1, 1])

        image = onnx.Relu(layer(x))
        return [onnx.Relu(image + layer(onnx.GlobalAveragePool(image)))]

    def reversed_new_axis(onnx, x):
        return [onnx.slice(onnx.unsqueeze(x, 0), 0, -1, -END, -1)]

    yield from (on_selected_rows(op, normal(3, 1)) for op in ("Add", "Mul", "Sub"))
    yield on_selected_rows("Expand", [2, 3, 6])
    yield Probe("Expand", floats(1, -1, 1)[0], A([5, 6]), build=places_beside_others, varies=False, also=["selected"])
    yield Probe("Add", X, build=with_context, only="dynamic")
    yield Probe("Div", VECTOR, build=divided_by_length, only="dynamic")
    yield Probe("MatMul", normal(6, 1), build=weighed_by_length, only="dynamic")
    for op, weights in [("Conv", [weight(4, 4, 3, 3)]), ("MaxPool", []), ("AveragePool", [])]:
        attrs = {"kernel_shape": [3, 3], "strides": [2, 2], "auto_pad": "SAME_UPPER"}
        yield Probe(op, IMAGE, *weights, again=[normal(2, 4, 14, 11)], only="dynamic", **attrs)
    for build in (sum_of_positives, sum_of_compressed):  # The first run selects nothing.
        yield Probe("ReduceSum", -abs(VECTOR), build=build, again=[VECTOR], varies=False, also=["selected"])
    yield Probe("Slice", MATRIX, build=reversed_new_axis, varies=False)


def fused_arithmetic() -> Iterator[Probe]:
    def less_two(onnx, op, x):
        return [onnx.emit(op, x, [1])[0] - 2]

    def normalized(onnx, x, axis, gain):
        return [x / onnx.Sqrt(onnx.ReduceMean(onnx.Pow(x, 2.0), [axis]) + 0.5) * gain]

    def standardized(onnx, x, gain):
        centred = x - onnx.ReduceMean(x, [2, 3])
        return [centred / onnx.Sqrt(onnx.ReduceMean(onnx.Pow(centred, 2.0), [2, 3]) + 0.5) * gain + gain]

    def gelu(onnx, x):
        return [x * (onnx.Erf(x / math.sqrt(2)) + 1) * 0.5]

    def with_doubled_gain(onnx, x, gain):
        return [onnx.LayerNormalization(x, gain * 2, gain * 3, axis=2)]

    def sum_of_products(onnx, x, y):
        return [x * (y * 2) + x * x]

    def inverse_root(onnx, x):
        return [onnx.Reciprocal(onnx.Sqrt(x))]

    for op, name in itertools.product(("ReduceMax", "ReduceMin", "ReduceProd", "ReduceSum"), ("int32", "int64")):
        yield Probe(op, integers(1, 4, 2, 3, 4).astype(name), build=_of(op, less_two), varies=False)
    for axis, gain in [(2, weight(6)), (2, weight(1)), (1, weight(6))]:
        yield Probe("Mul", normal(2, 4, 6), axis, gain, build=normalized, varies=False)
    yield Probe("Mul", BATCH, normal(4, 1, 1), build=standardized, varies=False)
    yield Probe("Add", X, Y, build=sum_of_products, varies=False)
    yield Probe("Erf", X, build=gelu, varies=False)
    yield Probe("LayerNormalization", normal(2, 4, 6), VECTOR, build=with_doubled_gain, varies=False)
    yield Probe("Sqrt", floats(-0.0, 0, 1, 4).repeat(8, 1), build=inverse_root, varies=False)


def fused_layers() -> Iterator[Probe]:
    def from_one_row(onnx, x, axis):
        return [onnx.Gather(onnx.slice(onnx.Reshape(x, [1, 6]) * 1.2, 1, 0, 3), [0, 0], axis=axis)]

    def with_biases(onnx, x):
        matrix = onnx.constant(normal(6, 5))
        return [normal(4, 1, 1) + x @ matrix, onnx.Gather(x, 0, axis=1) @ matrix + normal(1, 1, 5)]

    def strided_after_reshape(onnx, x):
        row = onnx.unsqueeze(onnx.Reshape(x, [1, 1, -1]) * 1.2, 2)
        return [onnx.Conv(row, onnx.constant(normal(2, 1, 1, 1)), kernel_shape=[1, 1], strides=[1, 2])]

    def strided_after_sum(onnx, x):
        return [onnx.Conv(x - 1, onnx.constant(normal(3, 4, 1, 1)), kernel_shape=[1, 1], strides=[2, 2], pads=[1] * 4)]

    def normalized_product(onnx, x):
        return [onnx.BatchNormalization(x @ onnx.constant(normal(6, 4)), *abs(normal(4, 4)))]

    def chain(onnx, x):
        for seed in range(9):
            kernel = onnx.constant(normal(32, 32, 3, 3, seed=seed) / 25)
            x = onnx.Conv(onnx.Relu(x), kernel, kernel_shape=[3, 3], pads=[1] * 4)
        return [x]

    def channels_last(onnx, x):
        y = onnx.Resize(onnx.move_axis(x, 4, 1), None, None, [2, 3, 4, 7, 5], mode="linear", nearest_mode="floor")
        return [onnx.move_axis(y, 1, 4)]

    def with_vector(onnx, x):
        return [onnx.Transpose(onnx.BatchNormalization(x @ VECTOR, *abs(normal(4, 6))), perm=[1, 0])]

    yield from (Probe("Gather", normal(1, 1, 6, 1), axis, build=from_one_row, varies=False) for axis in (0, 1))
    yield Probe("Conv", normal(1, 32, 72, 96), build=chain, varies=False, also=["winograd_chain"])
    yield Probe("Resize", normal(2, 3, 4, 6, 3), build=channels_last, varies=False)
    yield Probe("BatchNormalization", normal(1, 4, 6), build=normalized_product, varies=False)
    yield Probe("Add", BATCH, build=with_biases, only="dynamic")
    yield Probe("Conv", normal(4, 2, 6), build=strided_after_reshape, varies=False)
    yield Probe("Conv", normal(2, 4, 4, 6), build=strided_after_sum, varies=False)
    yield Probe("MatMul", normal(6, 6, 6), build=with_vector, varies=False)


def last_bits() -> Iterator[Probe]:
    """Each result lies on a whole number, or on the float just below one."""

    def floor_of(onnx, op, a, b):
        return [onnx.Floor(onnx.emit(op, a, b)[0])]

    def product_less(onnx, a, b, product):
        return [onnx.Floor(a * b + product), onnx.Floor(onnx.Round(a * 9) * 41 * (1 / 41))]

    def sum_scaled(onnx, op, a, b):
        return [onnx.Floor(onnx.emit(op, a, b)[0] * 0.7)]

    counts = np.arange(1, 241, dtype="float32").reshape(1, 4, 6, 10)
    yield Probe("Div", counts * 3, counts, build=_of("Div", floor_of), varies=False)
    yield Probe("Div", counts * 41, 41.0, build=_of("Div", floor_of), varies=False)
    yield Probe("Mul", X, Y, -(X * Y), build=product_less, varies=False, also=["fused_and_truncated"])
    for op, offset in [("Add", 0.5), ("Sub", -0.5)]:
        yield Probe(op, counts / 0.7 - offset, 0.5, build=_of(op, sum_scaled), varies=False)


def _of(op, build):
    return functools.wraps(build)(lambda onnx, *operands: build(onnx, op, *operands))


FAMILIES = (sizes, fused_arithmetic, fused_layers, last_bits)
