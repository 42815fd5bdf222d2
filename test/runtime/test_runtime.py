import functools
import logging
import re
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import paddle
import pytest

from p2o import P2OError
from p2o.runtime import Device, Engine, EngineError, RuntimeBuilder, Tensor, TensorError, engines
from p2o.runtime.inputs import seeded_feeds
from p2o.runtime.tensors import Spec
from p2o.tools.run import main
from support import assert_same, normal, run_paddle, save_model

X = normal(2, 3)

TWO_ENTRY_POINTS = """
func.func @double(%x: tensor<2xf32>) -> tensor<2xf32> {
  %y = "paddle.add"(%x, %x) : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  func.return %y : tensor<2xf32>
}
func.func @square(%x: tensor<2xf32>) -> tensor<2xf32> {
  %y = "onnx.Mul"(%x, %x) : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  func.return %y : tensor<2xf32>
}
"""


class Squash(paddle.nn.Tanh):
    """A name that Paddle has not numbered for another test."""


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    layers = paddle.nn.Sequential(Squash(), paddle.nn.Linear(3, 4))
    return save_model(layers, tmp_path_factory.mktemp("model"), {"x": X}, {"x": normal(5, 3)})


@pytest.fixture(scope="module")
def onnx_file(model):
    RuntimeBuilder(model).serialize(model / "model.onnx")
    return model / "model.onnx"


@pytest.fixture(scope="module")
def expected(model):
    return run_paddle(model, {"x": X})


@pytest.mark.parametrize("engine", ["onnxruntime", "openvino", "reference", "paddle"])
def test_each_engine_gives_outputs_and_intermediate_values(model, expected, engine):
    builder = RuntimeBuilder(model, Engine(engine, threads=1))
    assert "Squash/tanh" in builder.tensor_names()
    runtime = builder.reserve("Squash/tanh").create_runtime()
    assert_same(list(runtime.run({"x": X}).values()), expected)
    assert_same([runtime.tensor("Squash/tanh").buffer], [np.tanh(X)])
    assert runtime.devices == [Device("cpu")]


@pytest.mark.parametrize("engine", ["onnxruntime", "openvino", "reference"])
def test_bound_buffers_of_an_onnx_file(onnx_file, expected, engine):
    runtime = RuntimeBuilder(onnx_file, engine).reserve("Squash/tanh_out").create_runtime()
    x, y = np.zeros_like(X), np.zeros((2, 4), "float32")
    runtime.inputs["x"].bind(x)
    runtime.outputs[0].bind_address(y.ctypes.data, y.shape)
    x[:] = X
    runtime.run()
    assert_same([y, runtime.tensor("Squash/tanh_out").buffer], [*expected, np.tanh(X)])
    assert (runtime.inputs[0].address, runtime.outputs[0].address) == (x.ctypes.data, y.ctypes.data)
    with pytest.raises(P2OError):
        runtime.run({"x": normal(5, 3)})


def test_tensors_describe_and_convert(onnx_file):
    x = RuntimeBuilder(onnx_file).create_runtime().inputs[0]
    assert (x.name, x.dtype, x.shape[1], x.device) == ("x", np.float32, 3, Device("cpu"))
    x.copy_from([[1, 2, 3]])
    assert (x.dtype, x.shape, x.to_numpy("int8").dtype, x.to_numpy().tolist()) == ("f4", (1, 3), "i1", [[1, 2, 3]])


def test_runtimes_are_independent_and_prepared_once(onnx_file, expected, caplog):
    with caplog.at_level(logging.INFO, "p2o.runtime"):
        builder = RuntimeBuilder(onnx_file).preprocess()
        runtimes = [builder.create_runtime() for _ in X]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda runtime, row: runtime.run({"x": [row]}), runtimes, X))
    assert_same([np.concatenate([runtime.outputs[0].buffer for runtime in runtimes])], expected)
    assert caplog.text.count("prepared 'main_graph'") == 1


def test_the_first_engine_that_can_load_the_model_gets_it(onnx_file):
    preferred = ["paddle", Engine("onnxruntime", device="abacus")]
    assert RuntimeBuilder(onnx_file, [*preferred, "reference"]).create_runtime().engine.name == "reference"
    with pytest.raises(EngineError, match=r"(?s)only models that Paddle saved.*no provider for 'abacus'.*CPUExec"):
        RuntimeBuilder(onnx_file, preferred).create_runtime()


def test_entry_points_of_one_module_and_of_two_models(onnx_file, expected, tmp_path):
    (tmp_path / "two.mlir").write_text(TWO_ENTRY_POINTS)
    builder = RuntimeBuilder(tmp_path / "two.mlir").load(onnx_file, entry_point="layers")
    results = [builder.create_runtime(name).run({"input_0": [3, 4]})["output_0"] for name in ("double", "square")]
    assert [result.tolist() for result in results] == [[6, 8], [9, 16]]
    assert_same(list(builder.create_runtime("layers").run({"x": X}).values()), expected)
    with pytest.raises(P2OError, match="several entry points: double, square, layers"):
        builder.create_runtime()


def test_a_missing_engine_is_passed_over_or_lists_those_present(onnx_file, monkeypatch):
    monkeypatch.setattr(engines, "is_installed", lambda package: package != "openvino")
    with pytest.raises(EngineError, match=r"'openvino' is not installed.*here are: onnxruntime, reference, paddle"):
        RuntimeBuilder(onnx_file, "openvino").create_runtime()
    assert RuntimeBuilder(onnx_file, ["openvino", "onnxruntime"]).create_runtime().engine.name == "onnxruntime"


def test_threads_that_share_a_builder_convert_once_and_get_right_numbers(model, expected, caplog):
    builder, start = RuntimeBuilder(model), threading.Barrier(4)

    def run(_):
        start.wait()
        return builder.create_runtime().run({"x": X})

    with caplog.at_level(logging.INFO, "p2o.runtime"), ThreadPoolExecutor(4) as pool:
        for outputs in pool.map(run, range(4)):
            assert_same(list(outputs.values()), expected)
    assert caplog.text.count("prepared 'main_graph'") == 1


def test_options_reach_the_engines_library(onnx_file, expected, tmp_path):
    builder = RuntimeBuilder(onnx_file, ["onnxruntime", "openvino"])
    builder.configure("onnxruntime", threads=1, optimized_model_filepath=str(tmp_path / "optimized.onnx"))
    assert builder.create_runtime().engine.threads == 1 and (tmp_path / "optimized.onnx").exists()
    builder.configure("onnxruntime", enable_profilin=True).configure("openvino", NO_SUCH_KEY=1)
    with pytest.raises(EngineError, match=r"(?s)did you mean.*enable_profiling.*NO_SUCH_KEY"):
        builder.create_runtime()


def test_a_tensor_is_written_and_read_in_either_layout():
    tensor, picture = Tensor(Spec("x", np.dtype("float32"), (1, 3, None, None))), normal(1, 4, 5, 3)
    tensor.copy_from(picture, layout="NHWC")
    assert_same([tensor.buffer, tensor.to_numpy(layout="NHWC")], [np.moveaxis(picture, 3, 1), picture])
    tensor.layout = "NHWC"
    assert tensor.to_numpy(layout="NCHW").shape == (1, 5, 3, 4)


def test_a_result_stays_on_the_device_and_is_the_next_input(tmp_path):
    (tmp_path / "two.mlir").write_text(TWO_ENTRY_POINTS)
    runtime = RuntimeBuilder(tmp_path / "two.mlir").create_runtime("double")
    (x,), (y,) = runtime.inputs, runtime.outputs
    x.keep_on_device()
    y.keep_on_device()
    x.copy_from([1, 3])
    for _ in range(3):
        assert runtime.run() == {}
        x.share(y)
        assert x.address == y.address
    assert (y.to_numpy().tolist(), y.device) == ([8, 24], Device("cpu"))
    with pytest.raises(TensorError, match="only onnxruntime"):
        RuntimeBuilder(tmp_path / "two.mlir", "reference").create_runtime("double").inputs[0].keep_on_device()


def test_paddles_optimised_predictor_is_an_engine_too(model, expected):
    runtime = RuntimeBuilder(model, Engine("paddle", optimization="basic")).create_runtime()
    assert_same(list(runtime.run({"x": X}).values()), expected)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda r: r.run(), "the input 'x' has no data; it expects float32["),
        (lambda r: r.run({"y": X}), "there is no input 'y'; there is: x"),
        (lambda r: r.run({"x": X.T}), ",3], not float32[3,2]"),
        (lambda r: r.run({"x": [["a"] * 3]}), "can't be converted"),
        (lambda r: r.inputs[0].bind(X.astype(float)), "not float64[2,3]"),
        (lambda r: r.inputs[0].bind(X[:, ::-1]), "contiguous"),
        (lambda r: r.outputs[0].buffer, "no data until the model has run"),
        (lambda r: r.tensor("Squash/tanh_out"), "call reserve('Squash/tanh_out')"),
        (lambda _: Spec("ids", np.dtype("int8")).convert([300]), "'ids' expects int8[...], which can't hold"),
        (lambda r: r.run({"x": X + 1j}), "can't hold these complex64 values"),
        (lambda r: r.run({"x": X.astype(float) * 1e60}), "can't hold these float64 values"),
    ],
)
def test_mistakes_name_the_tensor_and_what_was_expected(onnx_file, mistake, message):
    with pytest.raises(TensorError, match=re.escape(message)):
        mistake(RuntimeBuilder(onnx_file).create_runtime())


def test_seeded_inputs_suit_a_detector_and_a_vocabulary():
    floats = {"im_shape": (None, 2), "image": (None, 3, None, None), "scale_factor": (None, 2)}
    specs = [Spec(name, np.dtype("float32"), shape) for name, shape in floats.items()]
    specs += [Spec(name, np.dtype("int64"), (None, 99)) for name in ("ids", "attention_mask")]
    feed = next(seeded_feeds(specs, 0, {"image": normal(2, 3, 8, 9)}, {"ids": 3}))[0]
    assert (feed["im_shape"].tolist(), feed["scale_factor"].tolist()) == ([[8, 9]] * 2, [[1, 1]] * 2)
    assert set(feed["ids"].flat) == {0, 1, 2} and feed["attention_mask"].all()


def test_p2o_run_saves_outputs_and_benchmarks(model, expected, tmp_path, capsys):
    np.save(tmp_path / "x.npy", X)
    options = ["--input", f"x={tmp_path / 'x.npy'}", "--save-outputs", str(tmp_path / "y.npz"), "--benchmark"]
    assert main([str(model), *options]) == 0
    assert_same(list(np.load(tmp_path / "y.npz").values()), expected)
    assert re.search(r"over 30 runs: .* p50 .* p99 ", capsys.readouterr().out)


def test_p2o_run_takes_the_options_of_a_conversion(model, capsys):
    assert main([str(model), "--rename", "x=features", "--fp16", "--fp16-io"]) == 0
    assert "input   features: float16[1,3]" in capsys.readouterr().out


def test_p2o_run_stops_an_endless_loop(tmp_path, capsys):
    onnx.save(endless_loop(), tmp_path / "endless.onnx")
    assert main([str(tmp_path / "endless.onnx"), "--timeout", "1"]) == 1
    assert "did not finish within 1 seconds" in capsys.readouterr().err


def test_ctrl_c_stops_an_endless_loop(tmp_path):
    onnx.save(endless_loop(), tmp_path / "endless.onnx")
    command = [Path(sys.executable).with_name("p2o-run"), tmp_path / "endless.onnx", "-v"]
    # A test run in the background has SIGINT ignored, and its children would inherit that.
    listen = functools.partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=listen) as process:
        try:
            assert any("prepared" in line for line in process.stderr)
            time.sleep(0.3)
            process.send_signal(signal.SIGINT)
            assert process.wait(20) == 130
        finally:
            process.kill()


def endless_loop():
    return onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["" : 17]>
        endless (float[1] x) => (float[1] y) {
            going = Constant<value = bool {1}>()
            y = Loop("", going, x) <body = trip (int64 i, bool c, float[1] a) => (bool d, float[1] b) {
                d = Identity(c)
                b = Neg(a)
            }>
        }""")


def test_p2o_run_seeds_its_inputs(onnx_file, capsys):
    def printed(seed):
        assert main([str(onnx_file), "--seed", seed, "--input-shape", "x=7,3"]) == 0
        return capsys.readouterr().out

    assert printed("1") == printed("1") != printed("2")
    assert "float32[7,4]" in printed("1")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["cut.onnx"], "cut.onnx: error: this is not a whole ONNX model"),
        (["none.onnx"], "none.onnx: error: can't be read"),
        (["model.onnx", "--input", "x=pickled.npy"], "pickled.npy: error: this is not a whole NumPy file of numbers"),
        (["model.onnx", "--save-outputs", "model.onnx"], "would overwrite an input"),
        (["model.onnx", "--input-shape", "x=4000000000,3"], "seeded inputs may have 268,435,456 elements"),
        (["model.onnx", "--engine", "abacus"], "the engines here are: onnxruntime"),
        (["model.onnx", "--tensor", "Squash/tanh_ou"], "did you mean: Squash/tanh_out"),
    ],
)
def test_p2o_run_explains_bad_input(onnx_file, tmp_path, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "model.onnx").write_bytes(onnx_file.read_bytes())
    (tmp_path / "cut.onnx").write_bytes(onnx_file.read_bytes()[:50])
    np.save("pickled.npy", np.array([{}]))
    assert main(arguments) == 1 and message in capsys.readouterr().err
