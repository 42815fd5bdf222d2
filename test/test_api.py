"""p2o.convert and p2o.export."""

import io

import onnx
import paddle
import pytest
from paddle import nn
from paddle.static import InputSpec

import p2o
from support import assert_same, normal, run_onnx
from support.model_files import EXAMPLE

FEED = {"x": normal(5, 30)}
SPEC = [InputSpec([None, 30], name="x")]


def test_convert_tells_what_it_wrote(tmp_path):
    calls = []
    done = p2o.convert(
        EXAMPLE,
        tmp_path / "a.onnx",
        input_shapes={"image": ["n", 3, 8, None]},
        progress=lambda *call: calls.append(call),
    )
    assert done.inputs == [("image", "float32", ("n", 3, 8, "image_dim3"))]
    assert done.outputs[0].shape[0] == "n" and (done.opset, done.data_file) == (17, None)
    assert (done.nodes, done.size) == (
        len(onnx.load(tmp_path / "a.onnx").graph.node),
        (tmp_path / "a.onnx").stat().st_size,
    )
    assert calls[0][:2] == ("convert", 0) and calls[-1] == ("write", done.size, done.size)


def test_export_uses_evaluation_mode_and_leaves_the_layer_as_it_was(tmp_path):
    layer = nn.Sequential(nn.Linear(30, 20), nn.BatchNorm1D(20), nn.Dropout(0.5))
    layer[1].eval()
    done = p2o.export(layer, tmp_path / "a.onnx", SPEC, external_data=True)
    assert [inner.training for inner in layer.sublayers(include_self=True)] == [True, True, False, True]
    assert sorted(tmp_path.iterdir()) == [tmp_path / "a.onnx", done.data_file]
    layer.eval()
    data = onnx.load(tmp_path / "a.onnx").SerializeToString()
    assert_same(run_onnx(data, FEED), [layer(paddle.to_tensor(FEED["x"])).numpy()])


def softmax_of_double(x):
    return nn.functional.softmax(x * 2)


def test_export_takes_a_function():
    p2o.export(softmax_of_double, stream := io.BytesIO(), SPEC)
    assert_same(run_onnx(stream.getvalue(), FEED), [softmax_of_double(paddle.to_tensor(FEED["x"])).numpy()])


def test_errors_name_the_layer():
    with pytest.raises(p2o.P2OError, match=r"^Linear: error: --rename: there is no input or output 'y'"):
        p2o.export(nn.Linear(30, 2), io.BytesIO(), SPEC, rename={"y": "z"})
