"""Probes of branches and loops."""

from __future__ import annotations

import functools
from collections.abc import Iterator

from arrays import (
    MATRIX,
    A,
    X,
    normal,
)
from probe import Probe

from p2o.dialects.core.dtypes import FLOAT32
from p2o.passes.builder.control_flow import Trip


def branches(onnx, flag, x):
    return onnx.if_(flag, lambda: [x * 2], lambda: [x + 1])


def uneven_branches(onnx, flag, x):
    return onnx.if_(flag, lambda: [onnx.slice(x, 0, 1)], lambda: [x])


def nested_branches(onnx, flag, x):
    return onnx.if_(flag, lambda: branches(onnx, onnx.ReduceSum(x, keepdims=0) > 0, x), lambda: [x - 1])


def counted(onnx, n, x):
    return onnx.loop(lambda i, y: Trip([y * 0.5 + onnx.cast(i, FLOAT32) + x]), [x], trips=n)


def while_less(onnx, n, x):
    def step(_, i, a, b):
        return Trip([i + 1, b, a + 1], i + 1 < n)

    return onnx.loop(step, [onnx.constant(0), x, x * 2], condition=n > 0)


def scanning(onnx, n, x):
    return onnx.loop(lambda i, y: Trip([y + 1], scanned=[y * 2]), [x], trips=n + 1)


def growing(onnx, n, x):
    return onnx.loop(lambda i, y: Trip([onnx.Concat(y, x, axis=0)]), [x], trips=n)


def nested_loops(onnx, n, x):
    return onnx.loop(lambda i, y: Trip(branches(onnx, i > 0, counted(onnx, i, y)[0] + 1)), [x], trips=n)


def row_by_row(onnx, n, x):
    def step(i, total):
        row = onnx.Gather(x, i)
        return Trip([total + onnx.split(row, 0, [2, 4])[1]], scanned=[onnx.ArgMax(row, keepdims=0)])

    return onnx.loop(step, [onnx.slice(onnx.Gather(x, 0), 0, 2)], trips=onnx.Max(n, 1))


def only_scanning(onnx, n, x):
    return onnx.loop(lambda i: Trip([], scanned=[onnx.slice(x, 1, i, i + 2) * 2]), [], trips=n + 1)


def start_read_again(onnx, n, x):
    start = onnx.Tanh(x)
    sines, cosines = onnx.loop(lambda i, a, b: Trip([onnx.Sin(a), onnx.Cos(b)]), [start, start], trips=n)
    return [sines + start, cosines * 2]


def _copied(build):
    return functools.wraps(build)(lambda onnx, *inputs: [onnx.Identity(y) for y in build(onnx, *inputs)])


def control_flow() -> Iterator[Probe]:
    for build in (branches, uneven_branches, nested_branches):
        yield Probe(
            "If", A(True), MATRIX, build=build, again=[A(False), MATRIX], varies=False, unfounded=["varying_result"]
        )

    for build in (
        *map(_copied, (counted, while_less, scanning, growing, nested_loops, row_by_row, only_scanning)),
        counted,
        start_read_again,
    ):
        # Each suspicion is founded in one loop only.
        founded = {"row_by_row": "uses_counter", "start_read_again": "shares_start"}.get(build.__name__)
        unfounded = {"may_skip", "shares_start", "uses_counter"} - {founded}
        yield Probe("Loop", A(3), MATRIX, build=build, again=[A(0), MATRIX], varies=False, unfounded=unfounded)


def _image_branches(onnx, flag, x):
    image = onnx.Conv(x, onnx.constant(normal(4, 4, 1, 1)), kernel_shape=[1, 1])
    (y,) = onnx.if_(flag, lambda: [onnx.Sin(image)], lambda: [image * image])
    return [onnx.ReduceMean(y, [3])]


def _before_larger_buffers(onnx, x, flag):
    (y,) = onnx.if_(flag, lambda: [onnx.Sin(x)], lambda: [x * x])
    return [onnx.Conv(y, onnx.constant(normal(12, 1, 1, 1)), kernel_shape=[1, 1], group=6)]


def _convolving(onnx, n, x):
    kernel = onnx.constant(normal(4, 4, 1, 1))
    return onnx.loop(lambda i, y: Trip([onnx.Conv(y, kernel, kernel_shape=[1, 1])]), [x], trips=n)


def _overwriting(onnx, n, x):
    return onnx.loop(lambda i, y: Trip([onnx.Sin(x)]), [onnx.Relu(x)], trips=n)


def _from_constant(onnx, n, x):
    return onnx.loop(lambda i, y: Trip([y + x]), [onnx.constant(MATRIX * 3)], trips=n)


def after_other_ops() -> Iterator[Probe]:
    yield Probe("If", A(True), X, build=_image_branches, again=[A(False), X], varies=False)
    x, larger = normal(6, 6, 6, 6), normal(6, 6, 9, 6)
    yield Probe(
        "If",
        x,
        A(True),
        build=_before_larger_buffers,
        again=[larger, A(False)],
        only="dynamic",
        unfounded=["yields_image"],
    )
    suspicions = ["shares_start", "may_skip"]
    yield Probe("Loop", A(2), X, build=_copied(_convolving), varies=False, unfounded=suspicions)
    yield Probe("Loop", A(0), MATRIX, build=_copied(_overwriting), varies=False, unfounded=suspicions)
    later = [[A(2), MATRIX], [A(0), MATRIX]]
    yield Probe(
        "Loop", A(0), MATRIX, build=_copied(_from_constant), later=later, varies=False, unfounded=["shares_start"]
    )


FAMILIES = (control_flow, after_other_ops)
