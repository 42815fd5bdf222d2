"""A slice of `make runtimes`: models whose default file fails on some runtime, run there and compared with Paddle."""

import functools

import numpy as np
import paddle
import pytest
from paddle import nn
from paddle.nn import functional as F

from p2o.passes.targets import find_target
from p2o.runtime import Engine
from p2o.runtime.sessions import open_session
from p2o.support.diagnostics import P2OError
from support import assert_same, normal, run_paddle, save_model, to_onnx

TARGETS = ("openvino", "opencv", "mnn", "tract")
CORNERS = np.abs(normal(1, 12, 2)) * 3
BOXES = np.concatenate([CORNERS, CORNERS + 4], 2)
SCORES = np.random.default_rng(0).random((1, 3, 12), "float32")


class Upsampler(nn.Layer):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2D(3, 4, 3, padding=[1, 0, 0, 2])

    def forward(self, x):
        y = F.interpolate(self.conv(x), scale_factor=2)
        return F.avg_pool2d(y, 3, 2, padding="SAME"), F.interpolate(y, [7, 9], mode="bicubic")


class Tagger(nn.Layer):
    def __init__(self):
        super().__init__()
        self.lstm = nn.LSTM(4, 3, direction="bidirect")

    def forward(self, x, lengths):
        y, (hidden, cell) = self.lstm(x, sequence_length=lengths)
        return y, hidden, cell


def comparisons(x):
    return paddle.round(x), (x < x[0]).astype("float32"), F.softplus(x * 40), x.astype("int64")


def detections(boxes, scores):
    rows, _, counts = paddle._C_ops.multiclass_nms3(boxes, scores, None, 0.5, 10, 8, 0.4, True, 1.0, -1)
    return rows, counts


class WithContext(nn.Layer):
    def __init__(self):
        super().__init__()
        self.first, self.second = nn.Conv2D(3, 4, 1), nn.Conv2D(4, 4, 1)

    def forward(self, x):
        image = F.relu(self.first(x))
        return F.relu(image + self.second(F.adaptive_avg_pool2d(image, 1)))


def averaged(x):
    return x.mean(0)


def pooled(x):
    return F.avg_pool2d(x, 2)


def positives(x):
    return paddle.masked_select(x, x > 0).sum()


def appended(x):
    rows = paddle.tensor.create_array("float32")
    for index in range(paddle.shape(x)[0]):
        paddle.tensor.array_write(x[index].unsqueeze(0) * 2, paddle.tensor.array_length(rows), rows)
    return paddle.concat(rows), paddle.stack(rows, 2)


MODELS = {
    "upsampler": (Upsampler, [{"x": normal(1, 3, 6, 8)}, {"x": normal(1, 3, 9, 5)}]),
    "tagger": (Tagger, [{"x": normal(2, 5, 4), "lengths": np.array(lengths)} for lengths in ([5, 2], [1, 4])]),
    "comparisons": (lambda: comparisons, [{"x": np.arange(-6, 6, dtype="float32").reshape(3, 4)[::-1] / 2}]),
    "detections": (lambda: detections, [{"boxes": BOXES, "scores": scores} for scores in (SCORES, SCORES / 4)]),
    "averaged": (lambda: averaged, [{"x": normal(5)}, {"x": normal(3)}]),
    "pooled": (lambda: pooled, [{"x": normal(1, 3, 5, 4)}, {"x": normal(1, 3, 4, 1)}]),
    "with context": (WithContext, [{"x": normal(1, 3, 5, 4)}, {"x": normal(1, 3, 4, 6)}]),
    "positives": (lambda: positives, [{"x": normal(3, 4)}, {"x": -abs(normal(3, 4))}]),
    "appended": (lambda: appended, [{"x": normal(3, 4)}, {"x": normal(2, 4)}]),
}
REFUSED = {("comparisons", "openvino"): "32 bits", ("comparisons", "mnn"): "32 bits"}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    @functools.cache
    def save(name):
        make, feeds = MODELS[name]
        folder = save_model(make(), tmp_path_factory.mktemp(name), *feeds)
        return folder, [(feed, run_paddle(folder, feed)) for feed in feeds]

    return save


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("target", [find_target(name) for name in TARGETS], ids=TARGETS)
def test_the_result_matches_paddle(target, name, saved, tmp_path):
    folder, runs = saved(name)
    options = {"target": target.name}
    if target.needs_fixed_shapes:
        shapes = {port: list(array.shape) for port, array in runs[0][0].items()}
        runs = [(feed, want) for feed, want in runs if all(list(feed[port].shape) == shapes[port] for port in feed)]
        options["input_shapes"] = shapes
    if reason := REFUSED.get((name, target.name)):
        with pytest.raises(P2OError, match=reason):
            to_onnx(folder, **options)
        options["allow_inexact"] = True  # These numbers are small.
    (file := tmp_path / "model.onnx").write_bytes(to_onnx(folder, **options)[0])
    engine = Engine(target.engine, threads=1)
    session = engine.session_class(engine, file, ())
    for feed, want in runs:
        assert_same(session.run(feed, {}), want, (1e-3, 1e-4))


def test_an_engine_that_may_crash_runs_in_a_child(saved, tmp_path):
    folder, runs = saved("upsampler")
    (file := tmp_path / "model.onnx").write_bytes(to_onnx(folder)[0])  # The default file.
    session = open_session(Engine("opencv"), file)
    assert type(session).__name__ == "ChildSession"
    assert_same(session.run(runs[0][0], {}), runs[0][1], (1e-3, 1e-4))


def test_mnn_leaves_the_working_folder_alone(saved, tmp_path, monkeypatch):
    """Two conversions there would overwrite each other's weights."""
    folder, runs = saved("upsampler")
    (file := tmp_path / "model.onnx").write_bytes(to_onnx(folder, target="mnn")[0])
    (others := tmp_path / ".__convert_external_data.bin").write_text("weights")
    monkeypatch.chdir(tmp_path)
    assert_same(open_session(Engine("mnn"), file).run(runs[0][0], {}), runs[0][1], (1e-3, 1e-4))
    assert others.read_text() == "weights"


@pytest.mark.parametrize(
    ("name", "options", "advice"),
    [
        ("upsampler", {"target": "tract"}, "the input 'x' is dynamic; pass --input-shape x=1,3,N,N"),
        ("upsampler", {"target": "mnn", "opset": 9}, "takes opsets 11 to 17"),
        ("tagger", {"target": "ncnn"}, "takes one float32 sample at a time"),
        ("detections", {"target": "rknn"}, "multiclass_nms3 .* cut before it with --strip-nms"),
    ],
)
def test_a_refusal_says_what_to_do(name, options, advice, saved):
    with pytest.raises(P2OError, match=advice):
        to_onnx(saved(name)[0], **options)
