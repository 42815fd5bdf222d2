"""Each ONNX op, legalized and run in ONNX Runtime, against ONNX's reference implementation of its newest form."""

import math

import numpy as np
import onnx
import pytest

from p2o.dialects.context import make_context
from p2o.dialects.core.dtypes import BFLOAT16
from p2o.dialects.onnx.schema import MAX_OPSET, MIN_OPSET, schema_at
from p2o.passes.legalize.driver import OpsetTooLow
from p2o.passes.legalize.registry import AVOIDABLE, load_rules
from p2o.passes.legalize.upgrade import UpgradeOnnx
from p2o.passes.optimize.driver import OptimizeOnnx
from p2o.passes.targets import SetTarget
from p2o.support.diagnostics import P2OError
from support import assert_same, normal, op_types, run_onnx
from support.onnx_cases import Case, legalized

A = np.array
X, IMAGE = normal(2, 3, 4), normal(1, 4, 6, 8)
ODD = A([np.nan, np.inf, -np.inf, 0, 0.5, -0.5, 1.5, 2.5, -3.5, 1e-9, 30, -30], "float32")
FINITE = ODD[3:]
LARGE = A([[2**62 + 1, -(2**62) - 3, 7], [2**53 + 1, 2**53, -(2**33) - 1]])
INTS = A([[5, -7, 0, 3], [-2, 9, 4, -8]], "int32")
UNIT = np.linspace(-1, 1, 41)
PLACES = A([[[2, -1, 0, 1]], [[0, 0, -3, 1]]])


def kept(*args, **attrs):
    return Case(*args, avoidable=False, **attrs)


CASES = [
    *(Case(op, FINITE) for op in ("Relu", "Sigmoid", "HardSigmoid", "HardSwish", "Mish", "Softplus", "Softsign")),
    *(Case(op, FINITE.astype("float64"), alpha=0.25) for op in ("Elu", "Celu", "LeakyRelu", "Swish")),
    *(Case(op, ODD) for op in ("IsNaN", "IsInf", "Round", "Sign", "Neg", "Reciprocal", "Sinh", "Cosh", "Asinh")),
    *(Case(op, UNIT) for op in ("Tan", "Asin", "Acos", "Atanh", "Sinh", "Cosh", "Asinh", "Softplus")),
    *(Case(op, ODD[:, None], ODD) for op in ("LessOrEqual", "GreaterOrEqual", "Equal", "Max", "Min", "Less")),
    *(Case(op, LARGE, LARGE[::-1] + 1) for op in ("LessOrEqual", "Max", "Min", "Less", "Equal")),
    *(Case(op, X, [0, -1], keepdims=0) for op in ("ReduceMean", "ReduceMin", "ReduceProd", "ReduceL1", "ReduceL2")),
    *(Case(op, X, axis=axis) for op in ("Softmax", "LogSoftmax") for axis in (1, -1)),
    *(Case(op, IMAGE.astype("float64")) for op in ("GlobalAveragePool", "GlobalMaxPool")),
    *(Case("Pad", X, [1, 2, 2, 1], None, [-1, 1], mode=mode) for mode in ("constant", "edge", "reflect")),
    Case("Pad", X, [0, 1, 2, 0, 2, 1], mode="wrap"),
    Case("Pad", LARGE, A([1, 0, 0, 2]), 2**60 + 1, lowest=9),
    Case("Selu", FINITE),
    Case("Acosh", A([1, 1 + 1e-9, 2, 1e200])),
    kept("Atan", A([0, 1e-200, -3, 1e10, np.inf, np.nan])),
    Case("Gelu", X, lowest=9),
    Case("Gelu", X, approximate="tanh"),
    Case("PRelu", X, X[0, 0]),
    Case("ThresholdedRelu", FINITE),
    Case("Shrink", FINITE, bias=0.25),
    Case("IsInf", ODD, detect_positive=0),
    Case("Xor", X > 0, X > 1),
    Case("Where", ODD[:, None] > 0, ODD, ODD[::-1].copy()),
    Case("Where", X > 0, X > 1, X < -1),
    Case("Where", LARGE > 7, LARGE, -LARGE),
    Case("Clip", ODD, -1, 2),
    Case("Clip", X.astype("float64"), 0.1, A(0.7)),
    Case("Clip", LARGE, -5, 2**53 + 1),
    Case("Mod", INTS, INTS[::-1] | 1),
    Case("Mod", LARGE, -1000, fmod=1),
    kept("Mod", X, A(-0.75, "float32"), lowest=10),
    *(Case(op, ODD) for op in ("Abs", "Ceil")),
    Case("Not", X > 0),
    Case("Or", X > 0, X[0] > 1),
    Case("Pow", X, -3.0),
    Case("Tile", X, [2, 1, 3]),
    Case("MaxPool", IMAGE.round(), kernel_shape=[3, 2], strides=[2, 1], pads=[1, 0, 0, 1], outputs=2),
    Case("Sum", X, X[0], X[0, 0]),
    Case("CastLike", X, INTS),
    kept("Add", INTS.astype("int8") * 14, INTS.astype("int8") * 14),
    Case("Pow", X, 2.0),
    kept("Pow", INTS.astype("int64"), 13),
    kept("Pow", INTS.astype("int64"), abs(INTS).astype("int64")),
    kept("MatMul", LARGE, LARGE.T.copy(), lowest=9),
    Case("Gemm", X[0], X[1], transB=1, alpha=2.0),
    kept("ReduceSum", LARGE, [1]),
    Case("ReduceProd", A([[3**20, 3**10, -(3**9)]]), [1]),
    Case("ReduceLogSumExp", X, [1], keepdims=0),
    kept("ReduceSum", X, [], noop_with_empty_axes=1),
    kept("ReduceMax", X, A([-1, 0]), keepdims=0, lowest=11),
    kept("ReduceMax", np.zeros((2, 0), bool), [1]),
    kept("ArgMax", np.round(X), axis=-1, select_last_index=1),
    kept("TopK", X, [2], axis=-2, largest=0, outputs=2),
    kept("CumSum", X, 1, lowest=11),
    Case("CumSum", A([1, 2, 3, 4, 5]), 0, reverse=1, exclusive=1),
    Case("Einsum", X, X, equation="bij,bkj->bik"),
    Case("Einsum", LARGE[None], LARGE[:1], LARGE[0], equation="...ij,ij,k->...ki", lowest=9),
    Case("Einsum", np.arange(18).reshape(3, 2, 3), equation="iji"),
    Case("LayerNormalization", X, X[0], X[1], axis=1),
    Case("InstanceNormalization", X, X[0, :, 0], X[1, :, 0]),
    Case("BatchNormalization", X, *np.abs(X[0].T)),
    Case("Attention", IMAGE, IMAGE[:, :2], IMAGE[:, 2:], is_causal=1),
    Case("Dropout", X),
    Case("RNN", X, normal(2, 3, 4), normal(2, 3, 3), normal(2, 6), hidden_size=3, direction="bidirectional", outputs=2),
    Case("GRU", X, normal(1, 9, 4), normal(1, 9, 3), normal(1, 18), hidden_size=3, linear_before_reset=1, outputs=2),
    Case("LSTM", X, normal(1, 12, 4), normal(1, 12, 3), normal(1, 24), hidden_size=3, outputs=2),
    kept("MaxPool", IMAGE, kernel_shape=[3, 3], strides=[2, 2], ceil_mode=1, dilations=[1, 1]),
    kept("AveragePool", IMAGE, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4, ceil_mode=1),
    kept(
        "AveragePool", IMAGE, kernel_shape=[3, 3], strides=[2, 2], pads=[1, 1, 0, 0], ceil_mode=1, count_include_pad=1
    ),
    Case("DepthToSpace", IMAGE, blocksize=2, mode="CRD"),
    Case("Conv", IMAGE, normal(6, 2, 3, 2), X[:, :, 0].ravel(), group=2, pads=[1, 0, 2, 1], strides=[2, 1]),
    Case("ConvTranspose", IMAGE, normal(4, 3, 3, 2), pads=[1, 0, 2, 1], strides=[2, 3], output_padding=[1, 0]),
    Case("Resize", IMAGE, None, [1.0, 1, 2, 3], coordinate_transformation_mode="asymmetric", nearest_mode="floor"),
    Case("Resize", IMAGE, None, None, [12, 4], axes=[2, 3]),
    Case("Resize", IMAGE, None, [1, 1, 0.6, 1.7], mode="cubic", coordinate_transformation_mode="half_pixel_symmetric"),
    Case("GridSample", IMAGE, normal(1, 3, 2, 2), mode="cubic", padding_mode="reflection"),
    Case("GroupNormalization", IMAGE, X[0, 0], X[1, 0], num_groups=2),
    Case("QuantizeLinear", X * 9, A([0.1, 0.5, 2], "float32"), A([0, 128, 3], "uint8")),
    Case("DequantizeLinear", INTS.astype("int8"), X[0, :2, :2], INTS[:, :2].astype("int8"), block_size=2),
    Case("SpaceToDepth", IMAGE, blocksize=2),
    Case("Expand", X[:, :1], A([2, 1, 3, 1])),
    Case("ConstantOfShape", [200, 300]),
    Case("Range", A(7), A(-2), A(-2), lowest=9),
    Case("Range", A(0.5, "float32"), 3.1, 0.5, lowest=9),
    Case("Trilu", X, A(1), upper=0),
    Case("Split", X, axis=-1, num_outputs=2, outputs=2),
    Case("Split", X, A([1, 3]), axis=-1, outputs=2, lowest=9),
    Case("Slice", X, [-1, 0], [-100, 3], [-1, 1], [-2, 2]),
    Case("Slice", X, A([-3]), A([2**63 - 1]), [2], lowest=9),
    Case("Flatten", X, axis=-1),
    kept("Shape", X, start=1, end=-1),
    kept("Reshape", X, A([4, -1]), allowzero=1),
    kept("Reshape", X[:, :0], A([0, 5, 0]), allowzero=1),
    kept("Unsqueeze", X, [-1, 0]),
    kept("Squeeze", IMAGE, [-4]),
    kept("Unsqueeze", X, A([-1, 1])),
    kept("Squeeze", X[:1, :, None], A([-2, 0])),
    kept("Concat", X, X, axis=-1),
    Case("GatherElements", X, PLACES, axis=1),
    Case("GatherND", X, PLACES[:, 0, :2], batch_dims=1),
    Case("ScatterND", X, A([[1, -1], [0, 0]]), X[0, :2], lowest=9),
    Case("ScatterND", X, A([[1], [1]]), X[::-1] * 2, reduction="max", lowest=11),
    kept("ScatterElements", X, PLACES, X[:, 1:2], axis=1, lowest=9),
    kept("ScatterElements", X, PLACES[..., ::-1] % 2, X[:, 1:2], axis=2, reduction="min", lowest=11),
    kept("ScatterElements", *(np.ones(3, t) for t in ("float16", "int64", "float16")), reduction="add", lowest=11),
    kept("ScatterElements", X, PLACES[..., ::-1] % 2, X[:, 1:2], axis=2, reduction="mul", lowest=11),
    Case("ScatterND", LARGE, A([[1], [0], [1], [-1], [1]]), np.arange(15).reshape(5, 3), reduction="add", lowest=11),
    Case("OneHot", INTS, 10, A([2, 5], "int32"), axis=1),
    Case("Compress", X, A([True, False, True]), axis=-2, lowest=9),
    kept("NonZero", A([0, 1e-300, np.nan]), lowest=9),
]
every_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case.op)


def opsets_that_differ(case):
    changes = [
        opset for opset in range(14, MAX_OPSET) if schema_at(case.op, opset) is not schema_at(case.op, opset + 1)
    ]
    return sorted({*range(case.lowest, 14), *changes[:3], case.lowest, MAX_OPSET} - {*range(case.lowest)})


@every_case
def test_every_opset(case):
    want, seen = case.expected(), set()
    for opset in opsets_that_differ(case):
        module = case.module()
        data = legalized(module, opset)
        assert legalized(module, opset) == data, "a second run changes it"
        key = onnx.load_from_string(data).graph.SerializeToString(), *(schema_at(op, opset) for op in op_types(data))
        if key not in seen:
            assert_same(run_onnx(data, case.feed), want)
            seen.add(key)


@every_case
def test_dynamic_sizes_and_upgrading(case):
    module, want = case.module(dynamic=True), case.expected()
    try:
        data = legalized(module, MIN_OPSET)
    except OpsetTooLow as error:
        data = legalized(module := case.module(dynamic=True), error.lowest_opset)
    assert_same(run_onnx(data, case.feed), want)
    UpgradeOnnx().apply(make_context(), module)
    OptimizeOnnx().apply(make_context(), module)
    assert_same(run_onnx(legalized(module, 21), case.feed), want)


@pytest.mark.parametrize("case", [case for case in CASES if case.lowest > MIN_OPSET], ids=lambda case: case.op)
def test_the_advised_opset_is_the_lowest(case):
    with pytest.raises(OpsetTooLow) as caught:
        legalized(case.module(), MIN_OPSET)
    assert caught.value.lowest_opset == case.lowest


@pytest.mark.parametrize("case", [case for case in CASES if case.avoidable], ids=lambda case: case.op)
def test_avoiding(case):
    data = legalized(case.module(), 24, case.op)
    assert case.op not in op_types(data)
    assert_same(run_onnx(data, case.feed), case.expected())


@pytest.mark.parametrize(
    "case",
    [Case("Clip", X, -1, 1), Case("Tile", X, [1, 2, 1]), Case("Trilu", X), Case("TopK", FINITE, [2], outputs=2)],
    ids=lambda case: case.op,
)
@pytest.mark.parametrize("opset", [13, 17, MAX_OPSET])
def test_bfloat16(case, opset):
    got = run_onnx(legalized(case.module(through=BFLOAT16), opset), case.feed)
    assert_same(got, [BFLOAT16.cast(y) if y.dtype.kind == "f" else y for y in case.expected()], (0, 0))


@pytest.mark.parametrize("op", ["ArgMax", "ArgMin"])
@pytest.mark.parametrize("axis", [0, -1])
def test_searching_int64_on_a_runtime_that_searches_only_floats(op, axis):
    extremes = [[2**63 - 1, -(2**63), 2**63 - 2], [2**53, 2**53 + 1, 2**53 + 1], [-(2**53), -(2**53) - 1, -5]]
    module = (case := Case(op, A([*LARGE, *extremes]), axis=axis, keepdims=0)).module()
    SetTarget("onnxruntime@1.15").apply(make_context(), module)
    data = legalized(module, 17)
    assert "Cast" in op_types(data)
    assert_same(run_onnx(data, case.feed), case.expected())


@pytest.mark.parametrize(
    ("case", "release"),
    [
        (Case("Max", LARGE, 2**31), "1.23"),
        (Case("Min", np.int64([3, 1]), [2**31, 2]), "1.23"),
        (Case("Clip", LARGE, -(2**33), 2**53), "1.23"),
        (Case("Sign", LARGE), "1.23"),
        (Case("ReduceMax", LARGE, [1], keepdims=0), "1.23"),
        (Case("ReduceMin", LARGE), "1.23"),
        (Case("Floor", A([3e9, -1e20, -2.5, np.inf], "float32")), "1.15"),
    ],
    ids=lambda item: getattr(item, "op", item),
)
def test_large_numbers_avoid_the_kernels_that_older_runtimes_get_wrong(case, release):
    SetTarget(f"onnxruntime@{release}").apply(make_context(), module := case.module())
    data = legalized(module, 17)
    assert op_types(data) != [case.op]
    assert_same(run_onnx(data, case.feed), case.expected(), (0, 0))


@pytest.mark.parametrize(("op", "function"), [("Erf", math.erf), ("Expm1", math.expm1), ("Log1p", math.log1p)])
def test_all_the_digits_of_float64(op, function):
    case = Case(op, x := A([*np.linspace(-0.999, 7, 999), 1e-17, -1e-200, 700, np.inf, np.nan]))
    assert_same(run_onnx(legalized(case.module(), 17), case.feed), [A(list(map(function, x)))], (2e-15, 0))


@pytest.mark.parametrize(
    ("case", "mean", "deviation"),
    [
        (Case("RandomUniformLike", np.zeros(9999), low=1.0, high=3.0, seed=1.0), 2, 3**-0.5),
        (Case("RandomNormalLike", np.zeros(9999, "float32"), mean=1.0, scale=0.5, seed=1.0), 1, 0.5),
        (Case("Multinomial", A([[0, -np.inf, np.log(3)]], "float32"), sample_size=9999, seed=1.0), 1.5, 0.75**0.5),
    ],
)
def test_random_ops_that_onnx_runtime_lacks_from_opset_22(case, mean, deviation):
    (draws,) = run_onnx(legalized(case.module(), 22), case.feed)
    assert (draws.mean(), draws.std()) == pytest.approx((mean, deviation), abs=0.03)


@pytest.mark.parametrize("opset", [MIN_OPSET, MAX_OPSET])
def test_no_decompositions_undo_each_other(opset):
    load_rules()
    for case in CASES:
        try:
            data = legalized(case.module(dynamic=True), opset, *AVOIDABLE)
        except P2OError as error:
            assert all(" needs " in diagnostic.message for diagnostic in error.diagnostics)
        else:
            assert not set(op_types(data)) & (AVOIDABLE - {"Identity"})


def test_opset_10_infers_no_false_size_for_a_slice():
    case = Case("Slice", X, [1], [3], [-1])
    data = legalized(case.module(dynamic=True), 10)
    graph = onnx.load_from_string(data).graph
    assert "Slice" not in {node.op_type for node in graph.node if node.input[0] == "x0"}
    assert_same(run_onnx(data, case.feed), case.expected())


@pytest.mark.parametrize("opset", [24, 25, MAX_OPSET])
def test_swish_is_spelled_out_because_onnx_runtime_loads_it_in_one_opset_only(opset):
    case = Case("Swish", X)
    assert_same(run_onnx(legalized(case.module(), opset), case.feed), case.expected())
