import io
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import paddle
import pytest

import p2o
from p2o.dialects.context import make_context
from p2o.dialects.weights.file import WeightFile
from p2o.formats.model import import_model
from p2o.formats.onnx.writer import model as writer
from p2o.passes.pipeline import PaddleToOnnxPipeline
from p2o.support.diagnostics import P2OError
from support import assert_same, normal, run_command, run_paddle, save_model, to_onnx

FEED = {"图像": normal(2, 3, 6, 6), "a": normal(2, 96)}


class Block(paddle.nn.Layer):
    def __init__(self):
        super().__init__()
        self.conv = paddle.nn.Conv2D(3, 96, 3)
        self.norm = paddle.nn.BatchNorm2D(96)
        self.linear = paddle.nn.Linear(96, 3000)

    def forward(self, image, a):
        features = self.norm(self.conv(image))
        return self.linear(features.mean([2, 3]) + a), features, -a


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    paddle.seed(0)
    shapes = {"图像": [None, 3, None, None], "a": [None, 96]}
    return save_model(Block(), tmp_path_factory.mktemp("model"), FEED, shapes=shapes)


def run_file(path):
    onnx.checker.check_model(path, full_check=True)
    return onnxruntime.InferenceSession(path).run(None, FEED)


def test_inputs_outputs_axes_and_nodes_have_names(model):
    graph = onnx.load_from_string(to_onnx(model)[0]).graph
    assert [port.name for port in graph.input] == ["图像", "a"]
    assert [port.name for port in graph.output] == ["fetch_name_0", "fetch_name_1", "fetch_name_2"]
    axes = {port.name: list(port.type.tensor_type.shape.dim) for port in (*graph.input, *graph.output)}
    assert all(dim.dim_param or dim.dim_value for dims in axes.values() for dim in dims)
    assert axes["fetch_name_1"][0] == axes["图像"][0] != axes["图像"][2]
    assert [node.name for node in graph.node if node.op_type == "Conv"] == ["Conv2D/conv2d"]


@pytest.mark.parametrize(("opset", "version"), [(7, 4), (9, 4), (11, 6), (14, 7), (17, 8), (21, 10), (28, 14)])
def test_the_ir_version_is_the_lowest_that_fits(model, opset, version):
    assert onnx.load_from_string(to_onnx(model, opset=opset)[0]).ir_version == version


def test_text_gives_the_same_bytes_whatever_the_hash_seed(model, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONHASHSEED", "1")
    text = run_command("p2o-translate", "--import-pir", model).stdout
    assert len(text) < (model / "inference.pdiparams").stat().st_size / 100
    text = run_command("p2o-opt", "--paddle-to-onnx-pipeline", input=text).stdout
    run_command("p2o-translate", "--export-onnx", "-o", tmp_path / "text.onnx", input=text, check=True)
    assert (tmp_path / "text.onnx").read_bytes() == to_onnx(model)[0]


@pytest.mark.parametrize("on_request", [True, False])
def test_external_data(model, tmp_path, monkeypatch, on_request):
    if not on_request:
        monkeypatch.setattr(writer, "LARGEST_MODEL", 1 << 20)
    p2o.convert(model, tmp_path / "out.onnx", external_data=on_request)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out.onnx", "out.onnx.data"]
    assert (tmp_path / "out.onnx").stat().st_size < 4096
    assert_same(run_file(tmp_path / "out.onnx"), run_paddle(model, FEED))


def test_a_stream_cannot_have_external_data(model):
    PaddleToOnnxPipeline().apply(make_context(), module := import_model(model))
    with pytest.raises(P2OError, match="the output must be a file"):
        writer.write_onnx(module, io.BytesIO(), external_data=True)


def test_a_weight_that_no_pass_rewrites_is_never_in_memory_whole(model, tmp_path, monkeypatch):
    sizes, read = [], WeightFile.read
    monkeypatch.setattr(WeightFile, "read", lambda file, offset, size: sizes.append(size) or read(file, offset, size))
    p2o.convert(model, tmp_path / "out.onnx")
    assert max(sizes) < np.empty((96, 3000), "float32").nbytes < sum(sizes)


def test_a_failure_while_writing_leaves_the_old_file(model, tmp_path):
    def fail(count, total):
        raise OSError(28, "No space left on device")

    PaddleToOnnxPipeline().apply(make_context(), module := import_model(model))
    Path(output := tmp_path / "out.onnx").write_text("old")
    with pytest.raises(P2OError, match="No space left"):
        writer.write_onnx(module, output, external_data=True, progress=fail)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
