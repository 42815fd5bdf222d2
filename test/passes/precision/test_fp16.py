"""Float16, run by ONNX's reference evaluator. ONNX Runtime computes most float16 ops in float32, and hides overflow."""

import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator

import p2o
from support.graphs import build_model, op
from support.precision import converted, error, run, sample_folder, saved, weights

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

FEEDS = [{"x": 2 * weights(4, 64, seed=seed)} for seed in (7, 8)]
X = {"x": ("float32", ["n", 64])}


def in_float16(model, feed):
    return ReferenceEvaluator(model).run(None, feed)[0]


def weight_types(model):
    large = [tensor for tensor in model.graph.initializer if np.prod(tensor.dims) >= 4096]
    return sorted(onnx.helper.tensor_dtype_to_np_dtype(tensor.data_type).name for tensor in large)


def layer_norm(x):
    return op.LayerNormalization(x, np.ones(64, "float32"))


def rms_norm(x):
    return x / op.Sqrt(op.ReduceMean(op.Pow(x, 2.0), axes=[-1]) + 1e-6)


@pytest.mark.parametrize("norm", [layer_norm, rms_norm])
@pytest.mark.parametrize("product", [lambda x, w: x @ w, lambda x, w: op.Gemm(x, w.T, 1e5 * weights(64), transB=1)])
def test_the_residual_stream_may_pass_65504(tmp_path, norm, product):
    def formula(x):
        for seed in (1, 3):
            x = x + product(op.Relu(norm(x) @ (800 * weights(64, 64, seed=seed))), 800 * weights(64, 64, seed=seed + 1))
        return norm(x)

    model = saved(build_model(formula, X, opset=17), tmp_path)
    result = converted(model, fp16=True)
    assert error(in_float16(result, FEEDS[0]), run(model, FEEDS[0])) < 5e-3
    assert weight_types(result) == ["float16"] * 4


@pytest.mark.parametrize(("keep", "stored"), [([], "float16"), (["MatMul"], "float32")])
def test_a_tied_table_is_stored_once(tmp_path, keep, stored):
    def formula(ids):
        table = op.Constant(value=weights(5000, 64))
        return op.Gather(table, ids) @ op.Transpose(table, perm=[1, 0])

    model, feed = saved(build_model(formula, {"ids": ("int64", [1, 3])}, 17), tmp_path), {"ids": np.array([[4, 0, 99]])}
    result = converted(model, fp16=True, fp16_keep=keep)
    assert weight_types(result) == [stored]
    assert error(in_float16(result, feed), run(model, feed)) < 2e-3


def swell(x, gain):
    """Its middle is `gain` squared times as large as its ends."""
    for seed, factor in enumerate([gain, gain, 1 / gain, 1 / gain, 1]):
        x = op.Abs(x @ (factor * weights(64, 64, seed=seed)))
    return x


@pytest.mark.parametrize(
    "formula",
    [
        lambda x: swell(x, 1000),
        lambda x: swell(x, 1 / 2000),
        lambda x: op.Loop(2, lambda i, y: op.If(op.Less(i, 1), lambda: op.Neg(y), lambda: swell(y, 1000)), x),
    ],
    ids=["too large", "too small", "in a branch in a loop"],
)
def test_samples_show_which_layers_need_float32(tmp_path, formula):
    model = saved(build_model(formula, X, opset=17), tmp_path)
    want = run(model, FEEDS[1])
    assert not error(in_float16(converted(model, fp16=True), FEEDS[1]), want) < 0.05
    ranges = tmp_path / "ranges.json"
    result = converted(model, fp16_samples=sample_folder(tmp_path, FEEDS[:1]), save_ranges=ranges)
    assert error(in_float16(result, FEEDS[1]), want) < 0.01
    assert weight_types(result) == ["float16"] * 3 + ["float32"] * 2
    assert converted(model, fp16_samples=ranges) == result


def test_a_loop_that_makes_no_trips_can_be_measured(tmp_path):
    model = build_model(lambda x, n: op.Loop(n, lambda _, y: swell(y, 1), x), X | {"n": ("int64", [])}, opset=17)
    samples = sample_folder(tmp_path, [FEEDS[0] | {"n": np.int64(0)}])
    assert weight_types(converted(saved(model, tmp_path), fp16_samples=samples)) == ["float16"] * 5


def test_an_output_that_float16_cannot_hold_is_refused(tmp_path):
    model = saved(build_model(lambda x: x @ (1e6 * weights(64, 64)), X, opset=17), tmp_path)
    with pytest.raises(p2o.P2OError, match="float16 can't hold; convert without --fp16-io"):
        converted(model, fp16_samples=sample_folder(tmp_path, FEEDS), fp16_io=True)
