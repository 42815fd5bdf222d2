"""Models of one op each, which between them show every trait that the op can have.

An array is an input of the model. Any other operand is a constant, and `fixed` makes one of an array.
"""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Iterator

import numpy as np
from arrays import (
    BATCH,
    DISTINCT,
    IMAGE,
    MATRIX,
    NOT_FINITE,
    RANKS,
    SCALAR,
    SHAPES,
    TYPES,
    VECTOR,
    WITH_EDGES,
    A,
    X,
    Y,
    floats,
    integers,
    normal,
    weight,
)
from probe import Probe, fixed

from p2o.dialects.core.dtypes import BY_NAME, FLOAT32, INT64
from p2o.dialects.weights import Dense
from p2o.passes.builder.builder import END


def axes(x: np.ndarray) -> list[int]:
    """The first, second, an inner and the last axis, and the last two from the end."""
    return sorted({*range(min(x.ndim, 3)), x.ndim - 1, -1, -min(x.ndim, 2)}, key=lambda axis: axis != x.ndim - 1)


def along_axes() -> Iterator[tuple[np.ndarray, int]]:
    for x in (X, normal(1, 4, 6), normal(1, 6), BATCH, MATRIX, VECTOR):
        yield from ((x, axis) for axis in axes(x))
    yield from ((normal(*SHAPES[rank]), rank - 2) for rank in (5, 6))


def general() -> dict[str, Probe]:
    """By trait. What fails here is taken to fail for every op."""
    whole = (X * 9).round()

    def beside_nothing(onnx, x):
        return [onnx.Relu(x), onnx.constant(np.zeros((2, 0), "float32"))]

    def beside_constant(onnx, x):
        return [onnx.Relu(x), onnx.constant(Y)]

    def beside_its_source(onnx, x):
        return [(y := onnx.Reshape(x, [1, 4, 3, 10])), onnx.Relu(y)]

    def in_two_parts(onnx, x, mask):
        parts = [onnx.Gather(x, onnx.squeeze(onnx.NonZero(side > 0), 0)) for side in (mask, -mask)]
        return [onnx.Reshape(onnx.concat(parts, 0), [2, 9])]

    def less_means(onnx, x):
        means = onnx.ReduceMean(x, [1], keepdims=0)
        return [onnx.Unsqueeze(means * means + onnx.constant(VECTOR[:3]), [1])]

    def padded_with_addend(onnx, x):
        return [onnx.Pad(x + 1.5, [0, 0, 1, 1] * 2, 1.5)]

    def with_new_axes(onnx, x):
        image = onnx.Conv(x, onnx.constant(normal(3, 4, 1, 1)), kernel_shape=[1, 1])
        wider, rows = image + normal(1, 1, 1, 1, 1), onnx.Squeeze(onnx.ReduceSum(x, [2]), [2])
        return [wider, onnx.Concat(wider, wider, axis=1), onnx.Transpose(rows - normal(1, 1, 1, 1), perm=[2, 0, 1, 3])]

    return {
        "ranked_number": Probe("Sub", X, build=with_new_axes, only="dynamic"),
        "repeated_output": Probe("Relu", X, build=lambda onnx, x: [onnx.Relu(x)] * 2),
        "shared_constant": Probe("Pad", X, build=padded_with_addend),
        "low_rank": Probe("Unsqueeze", MATRIX, build=less_means),
        "equates_sizes": Probe("Reshape", MATRIX, A([1, -1, 1], "float32"), build=in_two_parts),
        "empty_output": Probe("Relu", X, build=beside_nothing),
        "constant_output": Probe("Relu", X, build=beside_constant),
        "shared_output": Probe("Relu", X, build=beside_its_source),
        "long": Probe("Add", A([[2**30 + 1, -(2**29) - 3]], "int32"), A([[3, 2**25]], "int32")),
        "unused_input": Probe("Relu", X, Y, build=lambda onnx, spare, x: [onnx.Relu(x)]),
        "unbatched": Probe("Add", BATCH, BATCH * 2),
        "float64": Probe("Add", X.astype("float64") / 3, 1),
        "int64": Probe("Add", whole.astype("int64"), 1),
        "int32": Probe("Add", whole.astype("int32"), 1),
        "large": Probe("Add", A([[2**40 + 1, -(2**62)]]), A([[3, 2**33]])),
    }


def unary() -> Iterator[Probe]:
    def beside_a_sum(onnx, x, op):
        total = x + VECTOR
        return [onnx.Where(onnx.emit(op, total)[0], 0, total)]

    yield from (Probe(op, normal(2, 2, 6), op, build=beside_a_sum, varies=False) for op in ("IsNaN", "IsInf"))
    yield Probe("Abs", np.where(X > 3, np.nan, X), varies=False)  # The lowerings look for NaN in sums of these.
    for op in """Abs Asinh Atan Ceil Celu Cos Elu Erf Floor HardSigmoid HardSwish Identity LeakyRelu Neg Relu Round
        Selu Sigmoid Sign Sin Softplus Softsign Tanh ThresholdedRelu""".split():  # noqa: SIM905
        yield from (Probe(op, x) for x in (WITH_EDGES, A(2.5, "float32"), WITH_EDGES.ravel()[:20]))
    for op in ("Exp", "Sinh", "Cosh", "Tan", "Reciprocal"):
        yield from (Probe(op, X), Probe(op, SCALAR), Probe(op, VECTOR))
    for op in ("Log", "Sqrt", "Acosh"):
        yield from (Probe(op, abs(X) + 1), Probe(op, abs(SCALAR) + 1), Probe(op, abs(VECTOR) + 1))
    yield from (Probe(op, np.tanh(X) * 0.99) for op in ("Asin", "Acos", "Atanh"))
    yield from (Probe(op, X, alpha=0.3) for op in ("Celu", "Elu", "LeakyRelu", "ThresholdedRelu", "Selu"))
    yield from (Probe("LeakyRelu", X, alpha=1.5), Probe("Selu", X, gamma=1.5, alpha=2.0))
    yield from (Probe("HardSigmoid", X, alpha=0.3, beta=0.4), Probe("HardSigmoid", X, alpha=1 / 6))
    yield from (Probe("Not", x > 0) for x in (X, SCALAR, VECTOR, MATRIX))
    yield from (
        Probe(op, x)
        for op in ("IsNaN", "IsInf")
        for x in (NOT_FINITE, SCALAR, A(math.nan, "float32"), A(math.inf, "float32"))
    )
    yield from (Probe("IsInf", NOT_FINITE, detect_negative=0), Probe("IsInf", NOT_FINITE, detect_positive=0))
    for bounds in [(-1, 2), (0, 6), (None, 1), (-1, None), (-math.inf, 1), (A(-1, "float32"), A(2, "float32"))]:
        yield Probe("Clip", X, *bounds)
    yield from (Probe("Clip", x, -1, 2) for x in (SCALAR, VECTOR))


def casts() -> Iterator[Probe]:
    for source, to in itertools.permutations(TYPES, 2):
        x = floats(0, 0.4, 0.6, 1, 2.5, 3.5, 100, *([] if "uint8" in (source, to) else [-0.6, -2.5, -7]))
        if "int" in source and "int" in to:  # These wrap around.
            x = (x * 999).astype("int64")
        yield Probe("Cast", x.astype(source), to=BY_NAME[to], varies=False, unfounded=["drops_high_word"])
        if to == "int64":
            yield Probe("CastLike", x.astype(source), fixed([0]), varies=False)
    yield Probe("Cast", A([[2**40 + 5, -(2**33) - 7, 2**31]]), to=BY_NAME["int32"], varies=False)
    yield from (Probe("Cast", x > 0, to=FLOAT32, varies=False) for x in (SCALAR, VECTOR, BATCH))
    yield Probe("Cast", MATRIX, to=INT64)


def binary() -> Iterator[Probe]:
    pairs = [
        (X, Y),
        (X, normal(1, 4, 1, 1)),
        (normal(1, 4, 1, 1), X),
        (X, VECTOR),
        (VECTOR, X),
        (X, SCALAR),
        (SCALAR, X),
    ]
    pairs += [
        (normal(1, 4, 1, 6), normal(1, 1, 5, 1)),
        (normal(3, 1), VECTOR),
        (MATRIX, normal(3, 1)),
        (SCALAR, SCALAR),
    ]
    pairs += [(normal(1, 4, 6), normal(1, 4, 1)), (VECTOR, VECTOR[::-1]), (normal(*SHAPES[5]), normal(1, 4, 1, 5, 1))]
    with_constants = [
        (X, normal(4, 1, 1)),
        (X, VECTOR),
        (X, Y),
        (X, SCALAR),
        (normal(1, 4, 6), VECTOR),
        (MATRIX, VECTOR),
    ]
    with_constants += [(X, normal(1, 4, 1, 1)), (normal(1, 4, 1, 6), normal(5, 1)), (VECTOR, SCALAR)]
    prepared = {
        **dict.fromkeys(["Add", "Sub", "Mul", "Max", "Min"], lambda a, b: (a, b)),
        **dict.fromkeys(
            ["Equal", "Less", "Greater", "LessOrEqual", "GreaterOrEqual"], lambda a, b: (a.round(), b.round())
        ),
        **dict.fromkeys(["And", "Or", "Xor"], lambda a, b: (a > 0, b > 0.5)),
        "Div": lambda a, b: (a * 3, b + np.sign(b)),
        "Pow": lambda a, b: (a + np.sign(a), b.round()),
    }
    for op, prepare in prepared.items():
        yield from (Probe(op, *map(np.asarray, prepare(a, b))) for a, b in pairs)
        for a, b in with_constants:
            first, second = prepare(a, b)
            yield Probe(op, np.asarray(first), fixed(second))
        for a, b in with_constants[:4]:
            first, second = prepare(b, a)
            yield Probe(op, fixed(first), np.asarray(second))
        if op not in ("And", "Or", "Xor", "Pow"):
            yield Probe(op, X, -math.inf)
    yield from (*(Probe("Pow", X, exponent) for exponent in (2.0, 3.0, -1.0)), Probe("Pow", abs(X), 1.5))
    yield from (Probe("Pow", abs(X).astype("float64"), 2.0), Probe("Pow", 2.5, X.astype("float64")))
    yield Probe("Mod", (Y * 9).round() * X, X, fmod=1, varies=False)  # Each is a multiple, but for rounding.
    yield from (Probe("Mod", X * 5, Y + np.sign(Y), fmod=1), Probe("Mod", X * 5, -1.5, fmod=1))
    yield Probe("Mod", SCALAR * 9, VECTOR, fmod=1)
    for name, fmod in itertools.product(("int64", "int32"), (0, 1)):
        a, b = integers(-9, 9, 3, 6).astype(name), A([2, -2, 3, -3, 5, -7], name)
        yield from (Probe("Mod", a, b, fmod=fmod), Probe("Mod", a, 4, fmod=fmod))
    yield from (Probe("PRelu", X, slope) for slope in (weight(4, 1, 1), weight(1), weight(6), weight(4, 5, 6), Y))
    yield from (Probe("PRelu", normal(1, 6), weight(6)), Probe("PRelu", normal(1, 4, 6), weight(4, 1)))
    yield from (
        Probe("Where", X > 0, *choices) for choices in [(X, Y), (X, 0.0), (1.0, Y), (X, -math.inf), (VECTOR, Y)]
    )
    yield from (Probe("Where", chosen, X, Y) for chosen in (VECTOR > 0, A(True), normal(1, 4, 1, 1) > 0, fixed(X > 0)))
    yield from (Probe("Where", x > 0, x, np.asarray(x * 2)) for x in (SCALAR, VECTOR, MATRIX))
    yield from (Probe("Where", normal(3, 1) > 0, VECTOR, 0.0), Probe("Where", X > 0, 1.0, 0.0))
    yield from (
        Probe("Where", MATRIX > 0, *pair) for pair in [(MATRIX, VECTOR), (VECTOR, MATRIX), (MATRIX, normal(3, 1))]
    )
    yield Probe("Where", NOT_FINITE > 0, NOT_FINITE[:, ::-1], NOT_FINITE[:, [3, 4, 5, 0, 1, 2]])


def long_integers() -> Iterator[Probe]:
    """Some kernels take an int32 through float32."""
    a, small = integers(2**27, 2**28, 2, 6).astype("int32"), integers(1, 8, 2, 6).astype("int32")
    cases = [(op, a, a + small - 4) for op in ("Add", "Sub", "Max", "Min", "Equal", "Less", "Greater")]
    cases += [(op, a, a + small - 4) for op in ("LessOrEqual", "GreaterOrEqual")]
    cases += [(op, a, small) for op in ("Mul", "Div", "Mod")]
    cases += [("Abs", -a), ("Neg", a), ("Relu", a), ("Clip", a, 2**27 + 1, 2**28 - 1), ("Where", small > 3, a, -a)]
    cases += [(op, a, [1]) for op in ("ReduceMax", "ReduceMin", "ReduceSum")]
    cases += [("CumSum", a, 1), ("ArgMax", 2**28 + small), ("ArgMin", 2**28 + small), ("Pow", a >> 13, 2)]
    yield from (Probe(*case, varies=False, also=["long"]) for case in cases)


def reductions() -> Iterator[Probe]:
    for op in ("ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin", "ReduceProd"):
        for keepdims in (1, 0):
            yield from (Probe(op, X, chosen, keepdims=keepdims) for chosen in ([3], [2, 3], [1], [-1], [1, 3], None))
            yield from (Probe(op, MATRIX, chosen, keepdims=keepdims) for chosen in ([0], [1], None))
            yield from (Probe(op, x, [x.ndim - 1], keepdims=keepdims) for x in RANKS[1:6])
            yield from (Probe(op, BATCH, [0, 2], keepdims=keepdims), Probe(op, normal(1, 4, 6), [1], keepdims=keepdims))
        yield Probe(op, SCALAR, keepdims=0)
    for op, keepdims in itertools.product(("ArgMax", "ArgMin"), (1, 0)):
        for x, axis in [(X, 3), (X, 1), (X, -1), (MATRIX, 0), (MATRIX, 1), (VECTOR, 0)]:
            yield Probe(op, x.round(), axis=axis, keepdims=keepdims)
        yield Probe(op, X.round(), axis=3, keepdims=keepdims, select_last_index=1)
    for op in ("Softmax", "LogSoftmax"):
        yield from (Probe(op, x * (40 if op == "LogSoftmax" else 9), axis=axis) for x, axis in along_axes())
    yield from (Probe("CumSum", x, axis) for x, axis in [(X, 3), (X, 1), (X, -1), (MATRIX, 0), (VECTOR, 0)])
    yield from (Probe("CumSum", X, 3, exclusive=a, reverse=b) for a, b in [(0, 1), (1, 0), (1, 1)])
    for x, axis in [(DISTINCT, 3), (X, 1), (X, -1), (MATRIX, 0), (MATRIX, 1), (VECTOR, 0)]:
        for largest in (1, 0):
            yield Probe("TopK", x, [2], axis=axis, largest=largest, outputs=2, unfounded=["ties"])
    yield Probe("TopK", MATRIX, A([3]), axis=1, outputs=2, unfounded=["ties"])
    for largest, count in itertools.product((1, 0), (9, 40)):
        yield Probe("TopK", normal(2, 40).round(), [count], axis=1, largest=largest, outputs=2, varies=False)
    yield from (Probe("NonZero", x > 0) for x in (VECTOR, MATRIX, X))
    yield from (Probe("Unique", VECTOR.round(), outputs=4), Probe("Unique", MATRIX > 0, axis=1, outputs=4))
    yield from (Probe("Unique", np.sort(integers(0, 4, 9))[::-1], outputs=count) for count in (1, 2))
    yield from (Probe("Det", normal(1, 3, 3)), Probe("Det", normal(3, 3)))


def products() -> Iterator[Probe]:
    for a, b in [
        ((1, 4, 6), (6, 5)),
        ((1, 6), (6, 5)),
        ((3, 6), (6, 5)),
        ((1, 2, 4, 6), (6, 5)),
        ((6,), (6, 5)),
        ((1, 6, 1), (1, 1)),
        ((1, 1), (1, 6)),
        ((1, 4, 6), (6,)),
        ((6,), (6,)),
        ((1, 4, 6), (1, 6, 5)),
        ((1, 2, 4, 6), (1, 2, 6, 5)),
        ((2, 3, 4, 6), (2, 3, 6, 5)),
        ((2, 1, 4, 6), (3, 6, 5)),
        ((4, 6), (1, 6, 5)),
        ((1, 2, 4, 6), (1, 1, 6, 5)),
        ((1, 2, 3, 4, 6), (1, 2, 3, 6, 5)),
    ]:
        yield from (Probe("MatMul", normal(*a), second) for second in (weight(*b), normal(*b, seed=1)))
    for x in (normal(2, 4, 6), BATCH):
        yield Probe("MatMul", x, weight(6), only="dynamic", again=[normal(7, *x.shape[1:])])
    yield Probe("MatMul", BATCH, weight(6))
    yield from (Probe("MatMul", weight(*a), X) for a in [(3, 5), (4, 3, 5)])
    for name in ("int32", "int64"):  # Float32 doesn't hold these sums.
        yield Probe(
            "MatMul",
            integers(0, 2, 1, 4, 30).astype(name),
            fixed(2 ** np.arange(30, dtype=name)[:, None]),
            varies=False,
        )
    for x in (normal(1, 6), MATRIX):
        yield from (Probe("Gemm", x, weight(6, 5), bias) for bias in (weight(5), None, normal(len(x), 5), weight(1, 5)))
        yield from (Probe("Gemm", x, weight(5, 6), weight(5), transB=1), Probe("Gemm", x, normal(6, 5), weight(5)))
        yield Probe("Gemm", x, weight(6, 5), weight(5), alpha=0.5, beta=2.0)
    yield Probe("Gemm", MATRIX, weight(3, 5), weight(5), transA=1)


def windows() -> Iterator[Probe]:
    """With their strides spelled out, as the lowerings do, and once without."""
    for probe in _windows():
        if "Global" not in probe.op:
            probe.attrs.setdefault("strides", [1] * (probe.inputs[0].ndim - 2))
        yield probe
    yield from (Probe(op, IMAGE, kernel_shape=[2, 2]) for op in ("AveragePool", "MaxPool"))


def _windows() -> Iterator[Probe]:
    shared = [{}, {"pads": [1] * 4}, {"strides": [2, 2]}, {"strides": [2, 1], "pads": [1] * 4}, {"pads": [1, 0, 0, 2]}]
    same = [{"auto_pad": "SAME_UPPER", "strides": [2, 2]}, {"auto_pad": "SAME_UPPER"}]
    for op, extra in [("Conv", same), ("ConvTranspose", [{"strides": [2, 3], "output_padding": [1, 2]}])]:
        for attrs in [*shared, {"dilations": [2, 1]}, {"strides": [2, 2], "pads": [0, 1, 1, 0]}, *extra]:
            yield Probe(op, IMAGE, weight(4, 4, 3, 3), weight(4), kernel_shape=[3, 3], **attrs)
        for shape, group in [((4, 2, 3, 3), 2), ((4, 1, 3, 3), 4), ((8, 1, 3, 3) if op == "Conv" else (4, 2, 3, 3), 4)]:
            yield Probe(op, IMAGE, weight(*shape), kernel_shape=[3, 3], group=group)
        yield from (Probe(op, x, weight(4, 4, 3, 3), kernel_shape=[3, 3]) for x in (IMAGE, BATCH))
        yield Probe(op, IMAGE, normal(4, 4, 3, 3), kernel_shape=[3, 3])
        for pads in ([0, 0, 1, 0], [1, 2, 1, 2]) if op == "Conv" else ():
            yield Probe(op, BATCH, weight(4, 2, 1, 1), weight(4), kernel_shape=[1, 1], group=2, pads=pads)
        yield Probe(op, IMAGE, weight(4, 4, 3, 3), normal(4), kernel_shape=[3, 3])
        for x, as_operand in itertools.product((BATCH, normal(2, 4, 4, 5, 6)), (fixed, np.asarray)):
            count = x.ndim - 2
            attrs = {"strides": [2] * count, "dilations": [1, 2, 1][:count], "pads": [1] * 2 * count}
            yield Probe(op, x, as_operand(normal(4, 2, *[2] * count)), kernel_shape=[2] * count, group=2, **attrs)
        yield Probe(op, BATCH, normal(4, 4, 3, 2), kernel_shape=[3, 2], strides=[2, 2], pads=[1, 0, 0, 2])
        attrs = {"kernel_shape": [3, 2], "strides": [2, 2], "dilations": [2, 2], "pads": [1, 0, 0, 2], "group": 2}
        yield Probe(op, normal(2, 4, 4, 5), normal(4, 3 if op == "ConvTranspose" else 2, 3, 2), **attrs)
        if op == "ConvTranspose":
            yield Probe(op, normal(2, 4, 4, 5), normal(4, 3, 3, 2), **attrs | {"pads": [0] * 4})
        for rank, make in itertools.product((3, 5), (weight, normal)):
            yield Probe(op, normal(*SHAPES[rank]), make(4, 4, *[2] * (rank - 2)), kernel_shape=[2] * (rank - 2))
    for op, more in [("MaxPool", {}), ("AveragePool", {}), ("AveragePool", {"count_include_pad": 1})]:
        rounded_up = [{"ceil_mode": 1, "strides": [2, 2], "pads": [pad] * 4} for pad in (0, 1)]
        for attrs in [*shared, *same, *rounded_up, {"strides": [2, 2], "pads": [0, 0, 1, 1]}]:
            yield Probe(op, IMAGE - 3, kernel_shape=[3, 3], **attrs, **more)
        yield Probe(op, normal(1, 4, 5, 5), kernel_shape=[2, 2], strides=[2, 2], pads=[1] * 4, ceil_mode=1, **more)
        yield from (Probe(op, x, kernel_shape=[2] * (x.ndim - 2), **more) for x in (RANKS[3], RANKS[4], BATCH))
    yield Probe("MaxPool", IMAGE, kernel_shape=[2, 2], dilations=[2, 2])
    yield from (Probe("MaxPool", x, kernel_shape=[2, 2], strides=[2, 2], outputs=2) for x in (IMAGE, BATCH))
    for x in (normal(2, 4, 6), normal(2, 4, 3, 5, 6)):
        yield Probe("MaxPool", x, kernel_shape=[2] * (x.ndim - 2), outputs=2)
    for op in ("GlobalAveragePool", "GlobalMaxPool"):
        yield from (Probe(op, x) for x in (X, RANKS[3], RANKS[4], BATCH))


def normalizations() -> Iterator[Probe]:
    for x in (X, normal(1, 4), RANKS[3], RANKS[4], BATCH):
        for attrs in ({}, {"epsilon": 0.5}):
            yield Probe("BatchNormalization", x, weight(4), [1, 2, 3, 4], weight(4), [0.1, 2, 1, 3], **attrs)
            if x.ndim > 2:
                yield Probe("InstanceNormalization", x, weight(4), [1, 2, 3, 4], **attrs)
    yield Probe("BatchNormalization", X, *abs(normal(4, 4)))
    yield Probe("InstanceNormalization", X, *normal(2, 4))
    for x, axis in [
        (RANKS[3], -1),
        (RANKS[3], 2),
        (X, -1),
        (X, 3),
        (X, 2),
        (X, 1),
        (MATRIX, 1),
        (RANKS[2], -1),
        (VECTOR, 0),
    ]:
        shape = x.shape[axis:]
        yield Probe("LayerNormalization", x, weight(*shape), fixed(normal(*shape)), axis=axis)
    for operands in [(weight(6),), (VECTOR, VECTOR * 2), (weight(1), weight(1))]:
        yield Probe("LayerNormalization", RANKS[3], *operands, axis=2)
    yield Probe("LayerNormalization", RANKS[3], weight(6), weight(6), epsilon=0.5)
    yield from (Probe("LRN", X, size=3), Probe("LRN", X, size=3, alpha=0.3, beta=0.6, bias=2.0))
    yield from (Probe("LRN", normal(batch, 6, 3, 4), size=5, alpha=0.5, bias=1.5) for batch in (1, 2))


def resampling() -> Iterator[Probe]:
    nearest = [("asymmetric", "floor"), ("align_corners", "round_prefer_ceil"), ("half_pixel", "round_prefer_floor")]
    modes = [{"mode": "nearest", "coordinate_transformation_mode": a, "nearest_mode": b} for a, b in nearest]
    for mode, alignment in itertools.product(
        ("linear", "cubic"), ("half_pixel", "asymmetric", "align_corners", "pytorch_half_pixel")
    ):
        modes.append({"mode": mode, "coordinate_transformation_mode": alignment, "nearest_mode": "floor"})
    for attrs in modes:
        for scales in ([2.0, 2], [1.5, 1.3], [0.5, 0.7]):
            yield Probe("Resize", IMAGE, None, [1.0, 1, *scales], **attrs)
        for sizes in ([18, 24], [13, 17], [4, 7], [1, 5]):
            yield Probe("Resize", IMAGE, None, None, [1, 4, *sizes], **attrs)
        yield Probe("Resize", IMAGE, None, None, A([1, 4, 13, 7]), **attrs)
    for attrs in (modes[0], modes[3]):
        yield from (Probe("Resize", x, None, [1.0, 1, *[2] * (x.ndim - 2)], **attrs) for x in (*RANKS[3:5], BATCH))
        yield Probe("Resize", IMAGE, None, [1.0, 2, 2, 1], **attrs)
        yield Probe("Resize", IMAGE, None, A([1, 1, 2, 1.5], "float32"), **attrs)
    yield Probe("Resize", IMAGE, None, [1.0, 1, 2, 2], mode="linear")
    yield Probe("Resize", normal(2, 3, 5), None, None, A([2, 3, 1]), **modes[3])
    yield Probe("Resize", normal(1, 3, 1, 4, 5), None, None, A([1, 3, 1, 11, 4]), **modes[3])
    for attrs, x in itertools.product(modes[3:6], (normal(2, 3, 5), normal(2, 3, 4, 5, 6))):
        yield Probe("Resize", x, None, None, [2, 3, *[7] * (x.ndim - 2)], varies=False, **attrs)
    for mode, padding, corners in itertools.product(("linear", "nearest"), ("zeros", "border", "reflection"), (0, 1)):
        yield Probe("GridSample", IMAGE, normal(1, 3, 5, 2) / 2, mode=mode, padding_mode=padding, align_corners=corners)
    yield from (Probe("GridSample", IMAGE, weight(1, 3, 5, 2)), Probe("GridSample", BATCH, normal(2, 3, 5, 2) / 2))
    between_pixels = A(np.meshgrid(*[np.linspace(-1.25, 1.25, 11)] * 2), "float32").T[None].repeat(2, 0)
    for mode, height in itertools.product(("linear", "nearest"), (1, 5)):
        yield Probe("GridSample", normal(2, 3, height, 5), between_pixels, mode=mode, align_corners=1, varies=False)
    rois = A([[0, 0, 8, 6], [2.5, 1.2, 2.9, 7], [-3, -2, 15, 12]], "float32")
    for ratio, alignment in itertools.product((0, 2), ("half_pixel", "output_half_pixel")):
        attrs = {"output_height": 2, "output_width": 3, "spatial_scale": 0.5, "sampling_ratio": ratio}
        yield Probe("RoiAlign", BATCH, rois, A([0, 1, 1]), coordinate_transformation_mode=alignment, **attrs)
    yield from (Probe("DepthToSpace", normal(1, 8, 3, 5), blocksize=2, mode=mode) for mode in ("CRD", "DCR"))
    yield Probe("SpaceToDepth", normal(1, 3, 4, 6), blocksize=2)


def movement() -> Iterator[Probe]:
    for shape in ([-1, 20, 6], [0, -1], [0, 0, -1], [1, 2, 2, 5, 6], [1, 2, 2, 5, 2, 3], [-1], [20, 6], A([1, 6, 20])):
        yield Probe("Reshape", X, shape)
    yield from (Probe("Reshape", X, A([1, 6, 20]), allowzero=1), Probe("Reshape", X, [1, 6, 20], allowzero=1))
    yield from (Probe("Reshape", x, [1, -1]) for x in (SCALAR, *RANKS[1:]))
    yield from (Probe("Reshape", normal(1), []), Probe("Reshape", SCALAR, [1]), Probe("Reshape", MATRIX, [-1]))
    yield from (
        Probe("Flatten", x, axis=axis) for x, axis in [(X, 1), (X, 2), (X, 0), (X, -1), (BATCH, 1), (MATRIX, 1)]
    )
    for shape, gone in [
        ((1, 4, 1, 6), [2]),
        ((1, 4, 1, 1), [2, 3]),
        ((1, 4, 6), [0]),
        ((1, 4, 1), [-1]),
        ((1, 1, 6), [1]),
        ((3, 1), [1]),
        ((1,), [0]),
        ((1, 6), [0]),
    ]:
        yield from (
            Probe("Squeeze", normal(*shape), gone),
            Probe("Unsqueeze", normal(*shape).squeeze(tuple(gone)), gone),
        )
    for perm in [(0, 2, 3, 1), (0, 2, 1), (1, 0, 2), (1, 0), (2, 0, 3, 1, 4), (0, 2, 1, 4, 3), (0, 1, 4, 2, 5, 3)]:
        yield Probe("Transpose", normal(*SHAPES[len(perm)]), perm=perm)
    yield Probe("Transpose", BATCH, perm=(3, 1, 0, 2))
    for x, axis in along_axes():
        yield Probe("Concat", x, x * 2, axis=axis)
        if x.shape[axis] > 1:
            yield Probe("Split", x, [1, x.shape[axis] - 1], axis=axis, outputs=2)
            yield Probe("Slice", x, [1], [END], [axis])
    yield from (Probe("Concat", X, fixed(Y), axis=1), Probe("Concat", fixed(VECTOR), VECTOR, axis=0))
    yield Probe("Concat", X, X[:, :0], axis=1, varies=False)
    yield Probe("Split", BATCH, [2, 0], outputs=2, varies=False)
    yield Probe("Split", X, A([2, 4]), axis=3, outputs=2)
    for start, end, step in [
        (1, 4, 1),
        (-3, -1, 1),
        (0, END, 2),
        (1, 5, 3),
        (-1, -END, -1),
        (4, 0, -2),
        (4, 1, -1),
        (-99, 99, 1),
    ]:
        yield from (Probe("Slice", x, [start], [end], [x.ndim - 1], [step]) for x in (X, MATRIX))
    yield from (Probe("Slice", X, [1, 2], [3, 5], [1, 3], steps) for steps in (None, [1, 2]))
    yield from (Probe("Slice", X, *bounds, [3]) for bounds in [(A([1]), A([4])), ([0], A([-2])), (A([-9]), [END])])
    for mode in ("constant", "reflect", "edge"):
        for pads in ([0, 0, 1, 2, 0, 0, 3, 1], [0, 1, 0, 0, 0, 2, 0, 0], A([0, 0, 1, 2, 0, 0, 3, 1])):
            yield Probe("Pad", X, pads, mode=mode)
        yield from (Probe("Pad", x, ([0] * (x.ndim - 1) + [2]) * 2, mode=mode) for x in RANKS[1:])
    yield from (Probe("Pad", X, [0, 0, 1, 2] * 2, fill) for fill in (1.5, -math.inf, SCALAR))
    yield from (Probe("Pad", X, [0, 0, -1, 2, 0, 0, 1, -2]), Probe("Pad", BATCH, [1, 0, 0, 0] * 2))
    for x, shape in [
        (normal(1, 4, 1, 6), [1, 4, 5, 6]),
        (normal(1, 4, 1), [1, 1, 3]),
        (VECTOR, [2, 3, 6]),
        (SCALAR, [3]),
        (normal(3, 1), [3, 4]),
        (normal(1, 3, 1), [2, 3, 4]),
        (normal(2, 1, 1), [2, 3, 4]),
        (normal(3, 1), A([2, 1, 4])),
        (SCALAR, A([2, 3])),
        (weight(1, 6), A([3, 1])),
    ]:
        yield Probe("Expand", x, shape)
    yield from (
        Probe("Tile", x, n) for x, n in [(X, [1, 2, 1, 3]), (MATRIX, [2, 2]), (VECTOR, [2]), (MATRIX, A([2, 1]))]
    )
    yield from (Probe("Tile", x, [1] * (x.ndim - 1) + [3]) for x in (normal(3, 1), normal(2, 3, 4), normal(*SHAPES[5])))
    yield from (Probe("Trilu", normal(1, 4, 6), k, upper=upper) for k in (None, -1, A(1)) for upper in (0, 1))
    yield from (Probe("Shape", X), Probe("Shape", X, start=1, end=3), Probe("Size", X))
    yield from (Probe("Shape", VECTOR), Probe("Size", VECTOR), Probe("Squeeze", normal(2, 1, 3)))
    for name in ("float32", "int64", "int32", "bool"):
        yield Probe("ConstantOfShape", A([2, 3]), value=Dense(BY_NAME[name], (1,), A([3], name)), varies=False)

    def plus_ones(onnx, x):
        return [x + onnx.full(x.shape, 1.5, FLOAT32)]

    def plus_rows(onnx, x):
        return [x + onnx.Expand(VECTOR, list(x.shape))]

    yield from (
        Probe("ConstantOfShape", X, build=plus_ones, varies=False),
        Probe("Expand", X, build=plus_rows, varies=False),
    )
    yield from (Probe("Range", 0, A(5), 1), Probe("Range", A(7), A(-2), A(-2)), Probe("Range", A(2), 9, 3))
    yield Probe("Range", A(0.5, "float32"), 3.1, 0.5)


def indexing() -> Iterator[Probe]:
    for x, axis in [
        (X, 3),
        (X, 1),
        (X, -1),
        (normal(1, 4, 6), 1),
        (MATRIX, 0),
        (MATRIX, 1),
        (VECTOR, 0),
        (RANKS[4], 2),
    ]:
        for indices in (1, [2, 0, 2], A([2, 0, 2, 1]), A([[2, 0], [1, 1]])):
            yield Probe("Gather", x, indices, axis=axis)
    for indices in (-1, [-1, 0], [[2, 0], [1, 1]], A(2), A([-1, 0]), A([2, 0], "int32")):
        yield from (Probe("Gather", x, indices, axis=axis) for x, axis in [(X, 3), (MATRIX, 0)])
    yield from (Probe("Gather", weight(*shape), A([[2, 0, 4]])) for shape in [(5, 6), (5,)])
    for x, axis in [(X, 3), (X, 1), (X, -1), (MATRIX, 0), (MATRIX, 1), (VECTOR, 0)]:
        order = np.argsort(x, axis).take([0, 1], axis)
        for indices in (order, fixed(order), order - x.shape[axis], order.astype("int32")):
            yield Probe("GatherElements", x, indices, axis=axis)
            yield Probe("ScatterElements", x, indices, normal(*order.shape), axis=axis)
    yield Probe("GatherElements", MATRIX, A([[1, 0]]), axis=1)
    yield Probe("ScatterElements", MATRIX, A([[1, 0]]), normal(1, 2), axis=1)
    yield Probe("ScatterElements", normal(2), A([1, 0, 1]), A([3, 4, 3], "float32"), varies=False)
    yield Probe("ScatterElements", normal(2, 1), A([[1], [0], [1]]), floats(3, 4, 3).T, varies=False)
    for places in ([[2], [0]], [[2, 1], [0, 5]], [[-1, 1], [0, -2]], [[[2], [0]]], [1, 2]):
        updates = normal(*A(places).shape[:-1], *MATRIX.shape[A(places).shape[-1] :])
        for indices in (A(places), places):
            yield from (Probe("GatherND", MATRIX, indices), Probe("ScatterND", MATRIX, indices, updates))
    yield from (Probe("GatherND", BATCH, A([[1], [3]]), batch_dims=1), Probe("GatherND", BATCH, A([[1, 2], [0, 3]])))
    yield from (
        Probe("ScatterND", MATRIX, [[1]], weight(1, 6)),
        Probe("ScatterND", weight(3, 6), A([[1]]), normal(1, 6)),
    )
    for reduction in ("add", "mul"):
        yield Probe("ScatterND", MATRIX, A([[1], [1], [0]]), MATRIX * 2, reduction=reduction)
        yield Probe("ScatterElements", MATRIX, integers(0, 2, 3, 6), MATRIX * 2, reduction=reduction)
    yield from (Probe("OneHot", integers(low, 5, 1, 4), 5, [0.0, 1.0]) for low in (0, -5))
    yield from (Probe("Compress", x, A([True, False, True]), axis=0) for x in (MATRIX, normal(3)))


def quantization() -> Iterator[Probe]:
    def product(onnx, x, *quantized):
        return [x @ onnx.DequantizeLinear(*quantized)]

    def convolution(onnx, x, *quantized):
        return [onnx.Conv(x, onnx.DequantizeLinear(*quantized, axis=0), kernel_shape=[3, 3], strides=[1, 1])]

    def there_and_back(onnx, x, scale, axis):
        grid = scale, onnx.constant(np.zeros(np.shape(scale), "int8"))
        return [onnx.DequantizeLinear(onnx.QuantizeLinear(x, *grid, axis=axis), *grid, axis=axis)]

    for x in (normal(2, 2), normal(2, 2, 4), normal(2, 2, 4, 3)):
        for scale, axis in [(0.25, 1), ([0.25, 0.5], 0), *([([0.25, 0.5], 1)] if x.ndim > 2 else [])]:
            yield Probe("QuantizeLinear", x, scale, axis, build=there_and_back, only="dynamic")
    for name, zero in [("int8", 0), ("uint8", 128), ("int32", 0)]:
        kernel, zeros = fixed((integers(-127, 127, 2, 4, 3, 3) + zero).astype(name)), fixed(np.full(2, zero, name))
        yield Probe("DequantizeLinear", X, kernel, [0.02, 0.01], zeros, varies=False, build=convolution)
    for name, zero in [("int8", 0), ("uint8", 128)]:
        zeros, levels = fixed(np.full(4, zero, name)), (integers(-127, 127, 4, 4) + zero).astype(name)
        for scale, point in [(0.25, fixed(A(zero, name))), ([0.25, 0.5, 0.1, 2], zeros)]:
            yield Probe("QuantizeLinear", (X * 80).round() / 8, scale, point, varies=False)
            yield Probe("DequantizeLinear", levels, scale, point, varies=False)
            yield Probe("DequantizeLinear", normal(1, 4), fixed(levels), scale, point, varies=False, build=product)


def _from_zeros(op, attrs, onnx, x, w, r, b):
    """A recurrent layer whose first states follow the batch's size."""
    states = [onnx.full([w.shape[0], x.shape[1], 3], 0, FLOAT32)] * (2 if op == "LSTM" else 1)
    return onnx.emit(op, x, w, r, b, None, *states, outputs=1 + len(states), **attrs)


def recurrent() -> Iterator[Probe]:
    for (op, gates), sides in itertools.product([("LSTM", 4), ("GRU", 3), ("RNN", 1)], (1, 2)):
        attrs = {"hidden_size": 3, "direction": "bidirectional" if sides == 2 else "forward"}
        attrs |= {"LSTM": {}, "GRU": {"linear_before_reset": 1}, "RNN": {"activations": ["Tanh"] * sides}}[op]
        weights = weight(sides, 3 * gates, 4), weight(sides, 3 * gates, 3), weight(sides, 6 * gates)
        count = 2 if op == "LSTM" else 1
        states = [normal(sides, 2, 3, seed=seed) for seed in range(count)]
        for rest in ([], [None, *states], [A([5, 2], "int32")], [A([3, 5], "int32"), *states]):
            yield Probe(op, normal(5, 2, 4), *weights, *rest, outputs=1 + count, **attrs)
        yield from (Probe(op, normal(5, batch, 4), *weights, **attrs) for batch in (1, 2))
        from_zeros = functools.partial(_from_zeros, op, attrs)
        from_zeros.__name__ = "from_zeros"
        yield Probe(op, normal(5, 2, 4), *weights, build=from_zeros, only="dynamic", again=[normal(7, 1, 4)])
        yield Probe(op, normal(5, 2, 4), *weights, outputs=1 + count, only="dynamic", again=[normal(7, 1, 4)], **attrs)
        others = {"RNN": ["Relu"], "GRU": ["Sigmoid", "Relu"], "LSTM": ["Sigmoid", "Relu", "Sigmoid"]}[op]
        changes = [{"activations": others * sides}, {"direction": "reverse"} if sides == 1 else {}]
        for change in [*changes, {"linear_before_reset": 0} if op == "GRU" else {}]:
            yield Probe(op, normal(5, 2, 4), *weights, None, *states, outputs=1 + count, **attrs | change)
        if op == "LSTM":
            yield Probe(op, normal(5, 2, 4), *weights, None, *states, weight(sides, 9), outputs=3, **attrs)
        for batch in (1, 4):
            zeros = [fixed(np.zeros((sides, batch, 3), "float32"))] * count
            yield Probe(op, normal(5, batch, 4), *weights, None, *zeros, outputs=1 + count, varies=False, **attrs)


def detection() -> Iterator[Probe]:
    for groups, classes in [(1, 1), (3, 1), (1, 3)]:
        corner = abs(normal(groups, 12, 2))
        boxes, scores = np.concatenate([corner, corner + 3], 2), abs(normal(groups, classes, 12))
        for most, least in [([5], [0.5]), (A([12]), [0.5]), ([12], [-1.0])]:
            yield Probe(
                "NonMaxSuppression", boxes, scores, most, [0.4], least, varies=False, unfounded=["meets_threshold"]
            )
    half_overlapping = A([[[0, 0, 2, 2], [0, 0, 2, 4]]], "float32")
    yield Probe("NonMaxSuppression", half_overlapping, A([[[2, 1]]], "float32"), [5], [0.5], [0.5], varies=False)


FAMILIES = (
    unary,
    casts,
    binary,
    long_integers,
    reductions,
    products,
    windows,
    normalizations,
    resampling,
    movement,
    indexing,
    quantization,
    recurrent,
    detection,
)
