"""The deployment options, on models that run."""

import numpy as np
import onnx
import onnx.reference
import onnxruntime
import paddle
import paddle.nn.functional as F
import pytest
from paddle import nn

from p2o.dialects.context import make_context
from p2o.dialects.onnx import ConstantOp
from p2o.dialects.weights import Derived
from p2o.formats.model import import_model
from p2o.passes.pipeline import PaddleToOnnxPipeline
from support import assert_same, normal, op_types, run_onnx, run_paddle, save_model
from support.model_files import converted, refusal

FEED = {"x": normal(2, 3, 8, 12)}
HALF_TOLERANCE = (2e-2, 2e-2)


class Recognizer(nn.Layer):
    """Has the shape arithmetic of an OCR model."""

    def __init__(self):
        super().__init__()
        self.conv, self.norm, self.head = nn.Conv2D(3, 16, 3, 2, 1), nn.LayerNorm(16), nn.Linear(16, 1024)

    def features(self, x):
        return F.relu(self.conv(x))

    def forward(self, x):
        y = F.interpolate(self.features(x), size=paddle.shape(x)[2:])
        steps = y.reshape([paddle.shape(y)[0], 16, paddle.shape(y)[2] * paddle.shape(y)[3]]).transpose([0, 2, 1])
        return self.head(self.norm(steps)), steps.mean(1)


@pytest.fixture(scope="module")
def layer():
    paddle.seed(0)
    return Recognizer()


@pytest.fixture(scope="module")
def model(layer, tmp_path_factory):
    return save_model(layer, tmp_path_factory.mktemp("model"), FEED, shapes={"x": [None, 3, 8, None]})


@pytest.fixture(scope="module")
def expected(model):
    return run_paddle(model, FEED)


def graph_of(data):
    return onnx.load_from_string(data).graph


def shapes(ports):
    return [[dim.dim_param or dim.dim_value for dim in port.type.tensor_type.shape.dim] for port in ports]


@pytest.mark.parametrize("optimize", [False, True])
def test_fixed_inputs_leave_no_shape_arithmetic(model, expected, optimize):
    assert "Shape" in op_types(converted(model))
    data = converted(model, input_shapes=["2,3,8,12"], optimize=optimize)
    assert not {"Shape", "Concat", "Gather", "Slice", "Cast"} & set(op_types(data))
    assert shapes(graph_of(data).output) == [[2, 96, 1024], [2, 16]]
    assert_same(run_onnx(data, FEED), expected)


def test_named_and_freed_axes(model):
    data = converted(model, input_shapes={"x": ["batch", 3, -1, "width"]}, rename={"x": "image"})
    assert shapes(graph_of(data).input) == [["batch", 3, "image_dim2", "width"]]
    assert shapes(graph_of(data).output)[1] == ["batch", 16]
    assert_same(run_onnx(data, {"image": (x := normal(1, 3, 6, 4))}), run_paddle(model, {"x": x}))


def test_outputs_by_every_kind_of_name(model, layer, expected):
    features, plain = layer.features(paddle.to_tensor(FEED["x"])).numpy(), graph_of(converted(model))
    in_onnx = next(node.output[0] for node in plain.node if node.op_type == "Relu")
    for name in ("relu", in_onnx):
        data = converted(model, outputs=[plain.output[1].name, name])
        assert [port.name for port in graph_of(data).output] == [plain.output[1].name, name]
        assert "MatMul" not in op_types(data)
        assert_same(run_onnx(data, FEED), [expected[1], features])
    assert f"the nearest names are: {in_onnx}" in refusal(model, outputs=[f"{in_onnx}s"])


def test_strip_nms_returns_what_paddle_suppresses(tmp_path):
    def decode(x):
        return x[:, :, :4].cumsum(2), F.sigmoid(x[:, :, 4:]).transpose([0, 2, 1])

    def detector(x):
        return paddle.vision.ops.matrix_nms(*decode(x), 0.3, 0.3, 10, 10)[:2]

    feed = {"x": np.abs(normal(2, 9, 7))}
    data = converted(save_model(detector, tmp_path, feed), strip_nms=True)
    assert [port.name for port in graph_of(data).output] == ["boxes", "scores"]
    assert_same(run_onnx(data, feed), [value.numpy() for value in decode(paddle.to_tensor(feed["x"]))])


@pytest.mark.parametrize("opset", [11, 17])
def test_fp16_halves_the_file_and_keeps_the_interface(model, expected, opset):
    data = converted(model, fp16=True, opset=opset)
    assert len(data) < 0.6 * len(converted(model, opset=opset))
    assert_same(run_onnx(data, FEED), expected, HALF_TOLERANCE)


def test_fp16_inputs_and_outputs(model, expected):
    outputs = run_onnx(converted(model, fp16=True, fp16_io=True), {"x": FEED["x"].astype("float16")})
    assert_same(outputs, [array.astype("float16") for array in expected], HALF_TOLERANCE)


@pytest.mark.parametrize("name", ["MatMul", "matmul", "{layer}"])
def test_fp16_keeps_an_onnx_op_a_paddle_op_or_a_layer(model, name):
    (product,) = (node for node in graph_of(converted(model)).node if node.op_type == "MatMul")
    name = name.format(layer=product.name.partition("/")[0])
    weights = graph_of(converted(model, fp16=True, fp16_keep=[name])).initializer
    types = {tuple(weight.dims): onnx.helper.tensor_dtype_to_np_dtype(weight.data_type) for weight in weights}
    assert (types[16, 3, 3, 3], types[16, 1024]) == ("float16", "float32")
    assert "there is no op or layer" in refusal(model, fp16=True, fp16_keep=[f"{name}s"])


def test_fp16_weights_stay_on_disk_until_written(model):
    PaddleToOnnxPipeline(fp16=True).apply(make_context(), module := import_model(model))
    (weight,) = (op.tensor for op in module.walk() if isinstance(op, ConstantOp) and op.tensor.shape == (16, 1024))
    assert isinstance(weight, Derived) and weight.dtype.name == "float16"


def test_fp16_survives_squares_and_loops(tmp_path):
    def model(x, w):
        def trip(step, x):
            y = x @ w
            return step - 1, y * paddle.rsqrt((y * y).mean(-1, keepdim=True) + 1e-12) * 300

        # Written with `for`, this loop now and then crashes Paddle's tracer.
        return paddle.static.nn.while_loop(lambda step, _: step > 0, trip, [paddle.shape(x)[0], x])[1] / 300

    feed = {"x": normal(2, 4) * 300, "w": normal(4, 4)}
    data = converted(save_model(model, tmp_path, feed, shapes={"x": [None, 4]}), fp16=True)
    assert {"Loop", "Cast"} <= set(op_types(data))
    # ONNX Runtime computes float16 in float32 on a CPU, which would hide an overflow.
    outputs = onnx.reference.ReferenceEvaluator(data).run(None, feed)
    assert_same(outputs, run_paddle(tmp_path, feed), HALF_TOLERANCE)


def test_fp16_loads_where_a_time_major_tensor_meets_a_linear_layer(tmp_path):
    class Model(nn.Linear):
        def forward(self, x):
            return F.softmax(F.linear(x.transpose([1, 0, 2]), self.weight, self.bias + 1))

    x = normal(3, 2, 64)
    save_model(Model(64, 64), tmp_path, {"x": x}, shapes={"x": [None, None, 64]})
    (output,) = run_onnx(converted(tmp_path, fp16=True, fp16_io=True), {"x": x.astype("float16")})
    assert_same([output.astype("float32")], run_paddle(tmp_path, {"x": x}), (2e-2, 1e-4))


def test_outputs_take_the_names_of_the_float16_file(model):
    whole = onnx.load_from_string(converted(model, fp16=True))
    names = [node.output[0] for node in whole.graph.node if node.op_type == "Cast"][:4]
    whole.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    tensors = onnxruntime.InferenceSession(whole.SerializeToString()).run(names, FEED)
    for name, tensor in zip(names, tensors, strict=True):
        (got,) = run_onnx(converted(model, fp16=True, outputs=[name]), FEED)
        assert got.dtype != np.float16
        np.testing.assert_allclose(got, tensor, rtol=2e-3, atol=2e-3)


def test_an_outputs_batch_is_the_inputs_through_a_loop_and_a_mask(tmp_path):
    def extend(ids, mask, steps):
        for _ in range(steps):
            ids = paddle.concat([ids, (ids[:, :1] * mask[:, :1])], 1)
        return ids + mask[:, :1]

    feeds = [{"ids": np.ones((n, n), "int64"), "mask": np.ones((n, n), "int64"), "steps": np.array(2)} for n in (2, 3)]
    save_model(extend, tmp_path, *feeds)
    assert shapes(graph_of(converted(tmp_path)).output) == [["ids_dim0", "fetch_name_0_dim1"]]


def test_a_broadcast_of_two_floats_is_neither_ones_size(tmp_path):
    def add(x, y):
        return x + y

    save_model(add, tmp_path, *[{"x": normal(n, 4), "y": normal(n, 4)} for n in (2, 3)])
    assert shapes(graph_of(converted(tmp_path)).output) == [["fetch_name_0_dim0", 4]]
