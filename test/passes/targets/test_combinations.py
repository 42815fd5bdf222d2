"""Models whose default file is wrong on some runtime, because of how it treats several ops together."""

import numpy as np
import onnx
import paddle
import pytest
from paddle import nn
from paddle.nn import functional as F
from paddle.static.nn import cond, while_loop

from p2o.passes.targets import find_target
from p2o.runtime import Engine
from p2o.support.diagnostics import P2OError
from support import assert_same, normal, run_onnx, run_paddle, save_model, to_onnx

COUNTS = np.arange(1, 241, dtype="float32").reshape(4, 60)
LONG = np.random.default_rng(0).integers(-(2**28), 2**28, (2, 40), "int32")
SMALL = np.random.default_rng(1).choice(np.array([-7, -3, 2, 5, 7], "int32"), (2, 40))
X, IMAGE, LARGER = normal(2, 3, 4), normal(6, 6, 6, 6), normal(6, 6, 9, 6)


@paddle.jit.not_to_static
def weight(*shape):
    return paddle.assign(normal(*shape, seed=5))


def quotients(a, b):
    return (a / b).floor(), (a * 41 / 41).floor()


def remainders(a, b):
    return a % b, a // b


def product_less(a, b, product):
    return (a * b - product).floor()


def inverse_root(x):
    return paddle.rsqrt(x)


def normalized_twice(x):
    y = F.batch_norm(x @ weight(4, 3), weight(3), weight(3).abs(), weight(3), weight(3), data_format="NCL")
    return y, y + 0


def volume(x):
    return F.interpolate(x, [4, 7, 5], mode="trilinear", data_format="NDHWC")


def long_integers(a, b):
    return a * b, a // b, a % b, paddle.maximum(a, a + b), paddle.minimum(a, a + b)


def last_places(x):
    return (x > 0).cast("int32").sum(1, dtype="int32") - 1


def best(x):
    return paddle.topk(x, 9)[0], paddle.argsort(x, descending=True, stable=True)


def scaled_norm(x):
    return x / (x.pow(2).mean(-1, keepdim=True) + 0.5).sqrt() * weight(1)


def norm_of_fourth_powers(x):
    return x / (x.pow(4).mean(-1, keepdim=True) + 0.5).sqrt() * weight(4)


def sum_of_products(x, y):
    return x * (y * 2) + x * x


def output_read_again(x):
    return (y := x @ weight(4, 5)), y.sin()


def with_a_new_axis(x):
    return F.conv2d(x, weight(3, 6, 1, 1)) - weight(1, 1, 1, 1, 1)


def biased_by_channel(x):
    return weight(6, 1, 1) + x @ weight(6, 5), x[0] @ weight(6, 5) + weight(1, 1, 5)


def times_vector(x):
    return (x @ weight(6)).transpose([2, 0, 1])


def strided_points(x):
    row = x.reshape([1, 1, -1]) * 1.2
    return F.conv2d(x.sin() - 1, weight(3, 6, 1, 1), stride=2, padding=1), F.conv1d(row, weight(2, 1, 1), stride=2)


def after_a_branch(x):
    image = F.conv2d(x, weight(6, 6, 1, 1))
    y = cond(paddle.shape(x)[2] < 7, lambda: image.sin(), lambda: image * image)
    return F.conv2d(y, weight(12, 1, 1, 1), groups=6), y.mean(3)


def repeated(x, trips):
    start = [paddle.zeros([], "int64"), weight(2, 3, 4), x.cos()]
    return while_loop(lambda i, *_: i < trips.sum(), lambda i, total, _: [i + 1, total + x, x.sin()], start)[1:]


def guarded_in_a_branch(x):
    return cond(paddle.shape(x)[0] > 2, lambda: x + x[2:].max(0), lambda: x * 2)


class Deep(nn.Sequential):
    def __init__(self):
        super().__init__(*(nn.Conv2D(32, 32, size, padding=pads) for size, pads in [(3, 1), (2, "SAME"), (3, 0)] * 3))


class Recurrent(nn.Layer):
    def __init__(self):
        super().__init__()
        self.lstm = nn.LSTM(4, 2)

    def forward(self, x):
        return self.lstm(x)[0]


def trips(*counts):
    return [{"x": X * (1 + index), "trips": np.array([count])} for index, count in enumerate(counts)]


EXACT, CLOSE = (0, 0), (1e-4, 1e-5)
MODELS = {
    quotients: (EXACT, [{"a": COUNTS * 3, "b": COUNTS}]),
    remainders: (EXACT, [{"a": (COUNTS - 99) / 10, "b": np.array([[0.1], [-0.1], [0.3], [0.7]], "float32")}]),
    product_less: (EXACT, [{"a": X, "b": X + 1, "product": X * (X + 1)}]),
    long_integers: (EXACT, [{"a": LONG, "b": SMALL}]),
    last_places: (EXACT, [{"x": X}]),
    best: (EXACT, [{"x": normal(2, 40).round()}]),
    F.gelu: (CLOSE, [{"x": X * 3}, {"x": np.array([[[-1e20, -1e6, -40, 9], [40, 1e6, 1e20, 0]]], "float32")}]),
    scaled_norm: (CLOSE, [{"x": X}]),
    sum_of_products: (CLOSE, [{"x": X, "y": X + 1}]),
    output_read_again: (CLOSE, [{"x": X}]),
    with_a_new_axis: (CLOSE, [{"x": IMAGE}]),
    biased_by_channel: (CLOSE, [{"x": IMAGE}, {"x": LARGER}]),
    times_vector: (CLOSE, [{"x": IMAGE}, {"x": LARGER}]),
    strided_points: (CLOSE, [{"x": IMAGE}]),
    after_a_branch: ((1e-4, 1e-4), [{"x": IMAGE}, {"x": LARGER}]),
    repeated: (CLOSE, trips(0, 2, 0, 2)),
    guarded_in_a_branch: (CLOSE, [{"x": normal(4, 2, 6)}, {"x": normal(2, 2, 5)}]),
    Deep: ((1e-4, 1e-4), [{"x": normal(1, 32, 72, 96)}, {"x": normal(1, 32, 40, 33)}]),
    Recurrent: (CLOSE, [{"x": normal(3, 5, 4)}]),
}
REFUSED = {(repeated, "tract"): "needs Loop"}


@pytest.mark.parametrize("model", MODELS, ids=lambda model: model.__name__)
def test_the_result_matches_paddle(model, tmp_path, subtests):
    tolerance, feeds = MODELS[model]
    folder = save_model(model() if isinstance(model, type) else model, tmp_path / "model", *feeds)
    runs = [(feed, run_paddle(folder, feed)) for feed in feeds]
    for target in map(find_target, ("openvino", "opencv", "mnn", "tract")):
        with subtests.test(target.name):
            shapes = {port: list(array.shape) for port, array in feeds[0].items() if target.needs_fixed_shapes}
            if reason := REFUSED.get((model, target.name)):
                with pytest.raises(P2OError, match=reason):
                    to_onnx(folder, target=target.name, input_shapes=shapes)
                continue
            (file := tmp_path / f"{target.name}.onnx").write_bytes(
                to_onnx(folder, target=target.name, input_shapes=shapes)[0]
            )
            engine = Engine(target.engine, threads=1)
            session = engine.session_class(engine, file, ())
            for feed, want in runs[:1] if shapes else runs:
                assert_same(session.run(feed, {}), want, tolerance)


def test_what_pnnx_would_merge_stays_apart(tmp_path):
    feed = {"x": X[:1]}
    folder = save_model(normalized_twice, tmp_path, feed)
    data = to_onnx(folder, target="ncnn")[0]
    assert [node.op_type for node in onnx.load_from_string(data).graph.node].count("Max") == 2
    assert_same(run_onnx(data, feed), run_paddle(folder, feed))


def test_allow_inexact_keeps_the_faster_convolutions(tmp_path):
    folder = save_model(Deep(), tmp_path, {"x": normal(1, 32, 9, 9)})

    def kernels(**options):
        graph = onnx.load_from_string(to_onnx(folder, target="mnn", **options)[0]).graph
        return {tuple(weight.dims[2:]) for weight in graph.initializer if len(weight.dims) == 4}

    assert kernels() == {(3, 4), (2, 3)}
    assert kernels(allow_inexact=True) == {(3, 3), (2, 2)}


@pytest.mark.parametrize(
    ("model", "x", "cure"),
    [
        (inverse_root, np.array([-0.0, 0, 4], "float32"), b"Sign"),
        (volume, normal(2, 3, 4, 6, 3), b"Gather"),
        (norm_of_fourth_powers, X, b"Max"),
    ],
)
def test_a_cure_for_an_older_onnx_runtime_keeps_the_result(model, x, cure, tmp_path):
    folder = save_model(model, tmp_path, feed := {"x": x})
    data = to_onnx(folder, target="onnxruntime@1.15")[0]
    assert cure in data
    assert_same(run_onnx(data, feed), run_paddle(folder, feed))


def test_a_remainder_stops_where_it_would_be_inexact(tmp_path):
    feed = {"a": np.array([1e9, 5], "float32"), "b": np.array([0.3, 2], "float32")}
    data = to_onnx(save_model(remainders, tmp_path, feed), target="openvino")[0]
    with pytest.raises(Exception, match="quotient too large"):
        run_onnx(data, feed)
