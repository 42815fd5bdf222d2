"""--int8, from samples to the file. The reference is the float model, run by ONNX Runtime."""

import io
import json
from collections import Counter

import numpy as np
import onnx
import pytest

import p2o
from support.graphs import build_model, op
from support.precision import converted, error, nodes_of, run, sample_folder, saved, session, weights

C = 64
PICTURE = {"x": ("float32", ["n", C, "h", "w"])}
UNEVEN = np.geomspace(0.05, 5, C, dtype="float32")


def feeds(count, shape=(1, C, 12, 10), seed=0):
    random = np.random.default_rng(seed)
    return [{"x": random.standard_normal(shape, "float32") + 0.5} for _ in range(count)]


def conv(x, seed, inputs=C, size=3, group=1, gains=1):
    filters = weights(C, inputs // group, size, size, seed=seed) * np.reshape(gains, (-1, 1, 1, 1)).astype("float32")
    return op.Conv(x, filters, weights(C, seed=seed) * gains, pads=[size // 2] * 4, group=group)


def batch_norm(x, scale, shift):
    scale, shift, zeros, ones = (np.broadcast_to(np.float32(v), C).copy() for v in (scale, shift, 0, 1))
    return op.BatchNormalization(x, scale, shift, zeros, ones, epsilon=0.0)


def network(x):
    """Every kind of op that can run in int8, with channels of uneven sizes."""
    x = op.Relu(conv(x, 1, gains=UNEVEN))
    x = batch_norm(op.HardSwish(conv(conv(x, 2, group=C, gains=1 / UNEVEN), 3, gains=2)), 0.5, 0.4)
    x = batch_norm(op.HardSwish(conv(x, 4, group=C, gains=UNEVEN)), -1 / UNEVEN, weights(C))
    x = op.Clip(conv(x, 5), 0.0, 1.5)
    x = x * op.Sigmoid(conv(op.GlobalAveragePool(x), 6, size=1))
    small = conv(op.MaxPool(x, kernel_shape=[2, 1], strides=[2, 1]), 7, group=2)
    large = op.Resize(small, None, [1.0, 1, 2, 1], coordinate_transformation_mode="asymmetric", nearest_mode="floor")
    return conv(op.Concat(op.Relu(conv(x, 8) + large), conv(x, 9), axis=1), 10, inputs=2 * C)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """With the model, its samples, and the file and ranges that calibration gave."""
    folder = tmp_path_factory.mktemp("int8")
    model, samples = saved(build_model(network, PICTURE, opset=17), folder), sample_folder(folder, feeds(12))
    done = p2o.convert(model, folder / "int8.onnx", int8=samples, save_ranges=folder / "ranges.json")
    (folder / "notes.txt").write_text("\n".join(done.notes))
    return folder


def edited_ranges(folder, tmp_path, edit):
    edit(ranges := json.loads((folder / "ranges.json").read_text()))
    (tmp_path / "edited.json").write_text(json.dumps(ranges))
    return tmp_path / "edited.json"


def kernels(model, tmp_path):
    session(model, tmp_path / "optimized.onnx")
    return Counter(node.op_type for node in onnx.load(tmp_path / "optimized.onnx").graph.node)


def test_it_agrees_on_other_inputs_and_sizes(folder):
    [feed] = feeds(1, (2, C, 16, 7), seed=1)
    assert 0 < error(run(folder / "int8.onnx", feed), run(folder / "model.onnx", feed)) < 0.05
    assert (folder / "int8.onnx").stat().st_size < 0.4 * (folder / "model.onnx").stat().st_size
    assert "on 3 held out of the samples" in (folder / "notes.txt").read_text()


def test_onnx_runtime_keeps_int8_from_layer_to_layer(folder, tmp_path):
    counts = kernels(folder / "int8.onnx", tmp_path)
    assert counts["QLinearConv"] >= 9 and counts["QuantizeLinear"] <= 3 and counts["DequantizeLinear"] <= 3, counts
    assert all(counts[name] for name in ("QLinearAdd", "QLinearConcat", "QLinearMul", "Gather")), counts


def test_no_two_neighbouring_weights_can_overflow_16_bits(folder):
    model = onnx.load(folder / "int8.onnx")
    arrays = [onnx.numpy_helper.to_array(t) for t in model.graph.initializer if t.name.endswith("levels")]
    rows = [np.moveaxis(a, 1, -1).reshape(C, -1).astype(int) for a in arrays if a.shape[1] > 1]
    assert max(np.abs(row[:, 1:] + row[:, :-1]).max() for row in rows) * 255 < 1 << 15
    assert max(np.abs(row).max() for row in rows) > 120


def test_the_ranges_file_gives_the_same_model(folder):
    assert converted(folder / "model.onnx", int8=folder / "ranges.json") == onnx.load(folder / "int8.onnx")


@pytest.mark.parametrize("mode", ["static", "channels"])
def test_both_spellings_of_hard_swish(folder, tmp_path, mode):
    def edit(ranges):
        swishes = [layer for name, layer in ranges["layers"].items() if "HardSwish" in name]
        assert len(swishes) == 2
        for layer in swishes:
            layer["mode"] = mode

    result, [feed] = converted(folder / "model.onnx", int8=edited_ranges(folder, tmp_path, edit)), feeds(1, seed=2)
    assert error(run(result, feed), run(folder / "model.onnx", feed)) < (0.05 if mode == "channels" else 0.2)
    clips = sum(node.op_type == "Clip" for node in nodes_of(result)) - 1  # The model has one of its own.
    assert clips == (2 if mode == "static" else 0)


@pytest.mark.parametrize(
    ("edit", "complaint"),
    [
        (lambda ranges: ranges.pop("tensors"), "not a ranges file .it lacks 'tensors'"),
        (lambda ranges: ranges["tensors"].popitem(), "they lack the tensor"),
        (lambda ranges: next(iter(ranges["tensors"].values()))["low"].pop(), "not a ranges file"),
        (lambda ranges: ranges["layers"].update(Elsewhere={"mode": "static"}), "there is no layer 'Elsewhere'"),
        (lambda ranges: next(iter(ranges["layers"].values())).update(mode="fast"), "'fast' is not one of the modes"),
        (lambda ranges: next(iter(ranges["layers"].values())).update(norm=1), "no longer has the weight"),
    ],
)
def test_ranges_that_do_not_fit_are_refused(folder, tmp_path, edit, complaint):
    with pytest.raises(p2o.P2OError, match=f"edited.json: error: .*{complaint}"):
        converted(folder / "model.onnx", int8=edited_ranges(folder, tmp_path, edit))


def two_convs(x):
    return conv(op.Relu(conv(x, 1)), 2)


@pytest.mark.parametrize(("target", "dtype"), [("openvino", "uint8"), ("tensorrt", "int8")])
def test_other_targets_get_only_the_inputs_quantised(tmp_path, target, dtype):
    model, [feed] = saved(build_model(two_convs, PICTURE, opset=17), tmp_path), feeds(1, seed=3)
    result = converted(model, int8=sample_folder(tmp_path, feeds(4)), target=target)
    assert 0 < error(run(result, feed), run(model, feed)) < 0.05
    constants = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in result.graph.initializer}
    zeros = [constants[node.input[2]] for node in nodes_of(result) if node.op_type == "QuantizeLinear"]
    assert [zero.dtype for zero in zeros] == [dtype] * 2 and (dtype == "uint8" or not any(zeros))


def test_a_sensitive_layer_stays_float(tmp_path):
    def formula(x):
        """The second product's large results all but cancel, which leaves its rounding errors."""
        y, common = op.Tanh(x @ weights(256, 256)), 100 * weights(256, 128, seed=1)
        y = op.Tanh(y @ np.hstack([common, common + weights(256, 128, seed=2)]) / 1e4) * 1e4
        return op.Tanh(op.Sub(*op.Split(y, outputs=2, axis=1))) @ weights(128, 200, seed=3)

    model = saved(build_model(formula, {"x": ("float32", ["n", 256])}, opset=17), tmp_path)
    result, [feed] = converted(model, int8=sample_folder(tmp_path, feeds(8, (32, 256)))), feeds(1, (32, 256), seed=1)
    assert error(run(result, feed), run(model, feed)) < 0.1
    matrices = [tensor.data_type for tensor in result.graph.initializer if len(tensor.dims) == 2]
    assert matrices == [onnx.TensorProto.INT8, onnx.TensorProto.FLOAT, onnx.TensorProto.INT8]


@pytest.mark.parametrize(("spread", "kernel"), [(1, "QGemm"), (100, "DynamicQuantizeMatMul")])
def test_a_product_is_dynamic_if_its_range_varies_between_samples(tmp_path, spread, kernel):
    model = build_model(lambda x: x @ weights(256, 96) + weights(96), {"x": ("float32", [1, 40, 256])}, opset=17)
    signs = [{"x": np.sign(feed["x"])} for feed in feeds(9, (1, 40, 256))]
    signs[-1]["x"][0, 0] *= spread
    model = saved(model, tmp_path)
    result = converted(model, int8=sample_folder(tmp_path, signs), int8_tolerance=0.001)
    assert kernels(result, tmp_path)[kernel] == 1
    assert error(run(result, signs[0]), run(model, signs[0])) < 0.03


def test_an_embedding_is_stored_in_bytes(tmp_path):
    model = build_model(lambda ids: op.Gather(weights(2048, 64), ids), {"ids": ("int64", ["n", "t"])}, opset=17)
    model, feed = saved(model, tmp_path), {"ids": np.array([[5, 2047, 0]])}
    result = converted(model, int8=sample_folder(tmp_path, [feed]))
    assert result.ByteSize() < 0.3 * model.stat().st_size and error(run(result, feed), run(model, feed)) < 0.01


def test_models_are_compared_before_a_discrete_choice(tmp_path):
    model = build_model(lambda x: op.NonZero(op.Greater(two_convs(x), 1.0)), PICTURE, opset=17)
    result = converted(saved(model, tmp_path), int8=sample_folder(tmp_path, feeds(4)))
    assert kernels(result, tmp_path)["QLinearConv"] == 2


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"int8_tolerance": 1e-9}, "do the most harm are Conv"),
        ({"int8_keep": ["Conv"]}, "found no float32 convolution"),
        ({"int8_keep": ["Head"]}, "there is no op or layer 'Head'"),
        ({"avoid_ops": ["QuantizeLinear"]}, "needs QuantizeLinear"),
    ],
)
def test_refusals(tmp_path, options, complaint):
    model, output = saved(build_model(two_convs, PICTURE, opset=17), tmp_path), io.BytesIO()
    with pytest.raises(p2o.P2OError, match=complaint):
        p2o.convert(model, output, int8=sample_folder(tmp_path, feeds(4)), **options)
    assert not output.getvalue()
