"""--quantize-weights. The reference is the float model, run by ONNX Runtime."""

import tracemalloc

import numpy as np
import onnx
import pytest

import p2o
from p2o.dialects.context import make_context
from p2o.dialects.weights import blocks
from p2o.formats.onnx.reader import import_onnx
from p2o.formats.onnx.writer.model import write_onnx
from p2o.passes.pipeline import PaddleToOnnxPipeline
from p2o.tools import opt, translate
from support.graphs import build_model, op
from support.precision import converted, error, nodes_of, run, saved, weights
from support.rules import open_session, run_or_stop

IDS = {"ids": np.array([[3, 599, 0], [17, 3, -2]])}
X = {"x": weights(5, 64, seed=9)}


def generator(ids):
    """A tied table and two layers, which are used both before a loop and inside a branch inside it."""
    table, up, down = op.Constant(value=weights(600, 64)), weights(64, 192, seed=1), weights(192, 64, seed=2)
    up, down = op.Constant(value=up), op.Constant(value=down)

    def layer(x):
        return x + op.Tanh(x @ up) @ down

    def trip(index, x):
        return op.If(op.Less(index, 1), lambda: layer(x), lambda: x + op.Gather(table, ids))

    return op.Loop(2, trip, layer(op.Gather(table, ids))) @ op.Transpose(table, perm=[1, 0])


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return saved(build_model(generator, {"ids": ("int64", [2, 3])}, opset=17), tmp_path_factory.mktemp("model"))


@pytest.mark.parametrize(
    ("bits", "options", "product", "most_error", "most_size"),
    [
        ("int8", {}, "MatMulNBits", 0.02, 0.31),
        ("int4", {}, "MatMulNBits", 0.12, 0.27),
        ("int8", {"target": "onnxruntime@1.17"}, "MatMul", 0.02, 0.31),
        ("int8", {"target": "openvino"}, "DequantizeLinear", 0.02, 0.31),
        ("int8", {"target": "tensorrt", "opset": 21}, "DequantizeLinear", 0.02, 0.31),
        ("int4", {"target": "tensorrt", "opset": 21}, "DequantizeLinear", 0.14, 0.27),
    ],
)
def test_every_weight_is_stored_once_and_quantised(model, bits, options, product, most_error, most_size):
    result = converted(model, quantize_weights=bits, **options)
    is_for_onnx_runtime = "onnxruntime" in options.get("target", "onnxruntime")
    got = run(result, IDS) if is_for_onnx_runtime else run_or_stop(open_session(result.SerializeToString()), IDS)[0]
    assert 1e-4 < error(got, run(model, IDS)) < most_error
    assert result.ByteSize() < most_size * model.stat().st_size + 4000
    assert product in {node.op_type for node in nodes_of(result)}


def test_tensorrt_gets_signed_levels_and_no_zero_points(model):
    result = converted(model, quantize_weights="int4", target="tensorrt", opset=21)
    levels = {tensor.data_type for tensor in result.graph.initializer if tensor.name.endswith("levels")}
    assert levels == {onnx.TensorProto.INT4, onnx.TensorProto.INT8}
    assert {len(node.input) for node in nodes_of(result) if node.op_type == "DequantizeLinear"} == {2}


@pytest.mark.parametrize("target", ["onnxruntime", "openvino"])
@pytest.mark.parametrize(
    "formula",
    [
        lambda x: op.Gemm(x, weights(40, 64), weights(40, seed=1), transB=1),
        lambda x: op.Slice(x, [0], [50], [1]) @ weights(50, 33),
        lambda x: op.Slice(x, [0], [48], [1]) @ weights(48, 33),
        lambda x: op.Conv(op.Reshape(x, [5, 16, 2, 2]), weights(24, 16, 3, 3), pads=[1] * 4),
        lambda x: op.LSTM(op.Unsqueeze(x, [1]), weights(1, 128, 64), weights(1, 128, 32, seed=1), hidden_size=32),
    ],
    ids=["gemm", "no blocks fit", "three blocks", "conv", "lstm"],
)
def test_other_layers(tmp_path, formula, target):
    model = saved(build_model(formula, {"x": ("float32", [5, 64])}, opset=17), tmp_path)
    result = converted(model, quantize_weights="int8", target=target)
    assert 0 < error(run(result, X), run(model, X)) < 0.02
    assert result.ByteSize() < 0.4 * model.stat().st_size + 600


def test_four_bits_with_an_odd_number_of_blocks(tmp_path):
    model = saved(build_model(lambda x: x @ (weights(96, 33) + 0.1), {"x": ("float32", [5, 96])}, opset=17), tmp_path)
    feed = {"x": weights(5, 96)}
    assert 0.02 < error(run(converted(model, quantize_weights="int4"), feed), run(model, feed)) < 0.1


def test_the_layer_with_outliers_and_the_head_keep_eight_bits(tmp_path):
    layers = [weights(32, 32, seed=seed) for seed in range(12)]
    layers[4][3, 5] = 9

    def formula(x):
        for layer in layers:
            x = op.Tanh(x @ layer)
        return x @ weights(32, 512)

    model = saved(build_model(formula, {"x": ("float32", [1, 32])}, opset=17), tmp_path)
    products = [n for n in nodes_of(converted(model, quantize_weights="int4")) if n.op_type == "MatMulNBits"]
    assert [onnx.helper.get_node_attr_value(node, "bits") for node in products] == [4] * 4 + [8] + [4] * 7 + [8]


@pytest.mark.parametrize("weight", [weights(64, 8), np.where(np.eye(64), -np.inf, weights(64, 64)).astype("float32")])
def test_small_or_infinite_weights_stay_as_they_are(tmp_path, weight):
    model = saved(build_model(lambda x: x @ weight, {"x": ("float32", [5, 64])}, opset=17), tmp_path)
    with pytest.warns(p2o.ConversionWarning, match="none is quantised"):
        result = converted(model, quantize_weights="int8")
    np.testing.assert_array_equal(run(result, X), run(model, X))


def test_text_gives_the_same_file(model, tmp_path):
    first, second, direct, result = (str(tmp_path / name) for name in ("a.mlir", "b.mlir", "a.onnx", "b.onnx"))
    assert translate.main(["--import-onnx", str(model), "-o", first]) == 0
    assert opt.main([first, "--paddle-to-onnx-pipeline=quantize-weights=int4", "-o", second]) == 0
    assert translate.main(["--export-onnx", second, "-o", result]) == 0
    p2o.convert(model, direct, quantize_weights="int4")
    np.testing.assert_array_equal(run(result, IDS), run(direct, IDS))


@pytest.mark.parametrize("options", [{"quantize_weights": "int4"}, {"fp16": True}, {}])
def test_a_weight_is_never_in_memory_as_floats(tmp_path, options):
    weight = weights(2048, 2048)
    weight[7, 7] = 1e-35
    module = import_onnx(
        saved(build_model(lambda x: x @ weight, {"x": ("float32", [1, 2048])}, opset=17), tmp_path)
    ).module
    tracemalloc.start()
    PaddleToOnnxPipeline.parse(**options).apply(make_context(), module)
    write_onnx(module, tmp_path / "out.onnx")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.75 * weight.nbytes


@pytest.mark.parametrize("axis", [0, 1])
def test_the_search_beats_plain_rounding(axis):
    matrix = weights(128, 128)
    levels, scales, zeros = blocks.quantize(np.split(matrix, 2), matrix.shape, axis, size=32, bits=4, centred=False)
    restored = (levels.astype(float) - zeros.repeat(32, axis)) * scales.repeat(32, axis)
    runs = np.moveaxis(matrix, axis, -1).reshape(-1, 32)
    steps = np.ptp(runs, axis=1, keepdims=True) / 15
    assert levels.max() == 15
    assert np.square(restored - matrix).sum() < 0.92 * np.square(np.round(runs / steps) * steps - runs).sum()
