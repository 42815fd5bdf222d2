"""What must not pass as verified, and who must not be blamed."""

import re

import numpy as np
import onnx
import paddle
import pytest
from paddle import nn
from paddle.nn import functional as F

from p2o.passes.options import Options
from p2o.runtime.pir_reference import PirReference
from p2o.verify import verify_conversion
from support import normal, save_model, to_onnx
from support.faults import break_batch_norm_folding, deep_model, replace_lowering


def test_rounding_is_no_excuse_for_an_op_that_is_wrong_alone(verify, monkeypatch, tmp_path):
    class Shifted(nn.Linear):
        def forward(self, x):
            return F.gelu(super().forward((x - 250) / 0.25))

    paddle.seed(0)
    model = save_model(Shifted(16, 16), tmp_path, {"x": normal(8, 16)})
    np.save(tmp_path / "x.npy", 250 + normal(8, 16) / 4)
    replace_lowering(monkeypatch, "gelu", lambda onnx, x, *, approximate: x * onnx.Sigmoid(x * 1.702))
    status, report = verify(model, "--verify-input", f"x={tmp_path / 'x.npy'}")
    assert status == 1 and "first divergent op: paddle.gelu" in report


def test_an_op_is_not_blamed_where_paddle_disagrees_with_itself(verify, monkeypatch, tmp_path):
    def run(self, *arguments, **keywords):
        outputs, seen = faithful(self, *arguments, **keywords)
        seen = {point: [a + point.is_result for a in history] for point, history in seen.items()}
        return type(faithful(self, *arguments, **keywords))([output + 1 for output in outputs], seen)

    faithful = PirReference.run
    monkeypatch.setattr(PirReference, "run", run)
    status, report = verify(save_model(nn.Tanh(), tmp_path, {"x": normal(5)}))
    assert status == 1 and "disagrees with itself" in report and "divergent" not in report


class Wide(nn.Layer):
    """Its values pass 65504 between the two layers, and are small again at the end."""

    class Up(nn.Linear):
        pass

    class Down(nn.Linear):
        pass

    def __init__(self):
        super().__init__()
        weights = nn.initializer.Normal(std=100)
        self.up, self.down = self.Up(64, 64, weights), self.Down(64, 64, weights)

    def forward(self, x):
        return F.layer_norm(self.down(F.relu(self.up(x))), 64)


def test_float16_overflow_is_found_and_the_advice_cures_it(verify, tmp_path):
    paddle.seed(0)
    model = save_model(Wide(), tmp_path, {"x": normal(1, 8, 64)})
    status, report = verify(model, "--fp16")
    assert status == 1 and re.search(r"Down reaches [\d,]{7}", report) and "Up reaches" not in report
    assert verify(model, "--fp16", "--fp16-keep", re.search(r"--fp16-keep (\S+)", report)[1])[0] == 0


def test_the_search_follows_fp16_keep(verify, tmp_path):
    class First(nn.Linear):
        pass

    class Second(nn.Linear):
        pass

    class Phases(nn.Layer):
        def __init__(self):
            super().__init__()
            weights = nn.initializer.Normal(std=100)
            self.first, self.second = First(16, 16, weights), Second(16, 16, weights)

        def forward(self, x):
            return paddle.sin(self.first(x)), paddle.sin(self.second(x))

    model = save_model(Phases(), tmp_path, {"x": normal(4, 16)})
    status, report = verify(model, "--fp16", "--fp16-keep", "First")
    assert status == 1 and "--fp16-keep First,Second" in report
    assert verify(model, "--fp16", "--fp16-keep", "First,Second")[0] == 0


class Accumulator(nn.Layer):
    def __init__(self):
        super().__init__()
        self.register_buffer("total", paddle.zeros([3]))

    def forward(self, x):
        self.total[:] = self.total + x
        return self.total * 2


def test_state_is_verified_over_several_runs(verify, tmp_path):
    model = save_model(Accumulator(), tmp_path, {"x": normal(3)})
    status, report = verify(model, "--allow-inexact")
    assert status == 1 and "because it keeps state" in report
    assert verify(model, "--state-io")[0] == 0


def test_a_file_that_returns_the_old_state_is_not_verified(tmp_path, capsys):
    model = save_model(Accumulator(), tmp_path, {"x": normal(3)})
    broken = onnx.load_from_string(to_onnx(model, state_io=True)[0])
    broken.graph.node.append(onnx.helper.make_node("Identity", [broken.graph.input[1].name], ["old"]))
    for names in (names for node in broken.graph.node for names in (node.input, node.output)):
        names[:] = [{"old": (last := broken.graph.output[1].name), last: "new"}.get(name, name) for name in names]
    onnx.save(broken, tmp_path / "broken.onnx")
    assert not verify_conversion(model, tmp_path / "broken.onnx", Options(state_io=True))
    assert "run number 2 on the same inputs differs" in capsys.readouterr().out


class Quantized(nn.Layer):
    def __init__(self):
        super().__init__()
        self.layers = nn.LayerList(nn.Linear(64, 64) for _ in range(4))
        self.register_buffer("scale", paddle.full([1], 3.0))
        self.register_buffer("zero", paddle.zeros([1]))

    def forward(self, x):
        for layer in self.layers:
            for op in (paddle._C_ops.quantize_linear, paddle._C_ops.dequantize_linear):
                x = op(x, self.scale, self.zero, self.zero, self.zero, -1, 8, -128, 127, 0, True, False)[0]
            x = paddle.tanh(layer(x))
        return x


def test_a_quantised_model_may_flip_levels_but_have_no_wrong_op(verify, monkeypatch, tmp_path):
    paddle.seed(0)
    model = save_model(Quantized(), tmp_path, {"x": normal(512, 64)})
    replace_lowering(monkeypatch, "tanh", lambda onnx, x: onnx.Tanh(x) * 1.00001)
    status, report = verify(model)
    assert status == 0 and "rounding to other levels" in report
    replace_lowering(monkeypatch, "tanh", lambda onnx, x: onnx.Tanh(x) * 1.003)
    status, report = verify(model)
    assert status == 1 and "first divergent op: paddle.tanh" in report


def test_the_op_that_another_engine_gets_wrong_is_named(verify, monkeypatch, tmp_path):
    def large(x):
        return paddle.tanh(x).astype("int64") + 1, (x > 0).astype("int64") * (1 << 40)

    model = save_model(large, tmp_path, {"x": normal(9)})
    status, report = verify(model, "--engine", "openvino")
    assert status == 1 and "first divergent op: paddle.scale" in report and "so openvino is at fault" in report
    assert "verified on openvino" in verify(deep_model(), "--target", "openvino")[1]


@pytest.fixture
def onnx_original(tmp_path):
    def write(model):
        (tmp_path / "original.onnx").write_bytes(to_onnx(model, optimize=0)[0])
        return tmp_path / "original.onnx"

    return write


def test_an_onnx_file_is_compared_with_its_original(verify, onnx_original, monkeypatch):
    original = onnx_original(deep_model())
    status, report = verify(original)
    assert status == 0 and "the outputs match the original's" in report
    break_batch_norm_folding(monkeypatch)
    status, report = verify(original)
    assert status == 1 and "first divergent op: onnx.BatchNormalization" in report and "right with -O0" in report


def test_a_random_onnx_file_is_verified(verify, onnx_original, tmp_path):
    def noisy(x):
        return paddle.tanh(x + paddle.randn([9]) * paddle.rand([9]))

    status, report = verify(onnx_original(save_model(noisy, tmp_path, {"x": normal(9)})))
    assert status == 0 and "onnx.RandomNormal" in report


@pytest.fixture(scope="module")
def perceptron(tmp_path_factory):
    paddle.seed(0)
    folder = tmp_path_factory.mktemp("perceptron")
    (folder / "samples").mkdir()
    for seed in range(8):
        np.save(folder / "samples" / f"{seed}.npy", normal(16, 128, seed=seed))
    return save_model(
        nn.Sequential(nn.Linear(128, 128), nn.Tanh(), nn.Linear(128, 128)), folder, {"x": normal(16, 128)}
    )


@pytest.mark.parametrize("flag", ["--int8", "--quantize-weights"])
def test_quantisation_is_scored_and_hides_no_fault(verify, perceptron, monkeypatch, flag):
    options = flag, perceptron / "samples" if flag == "--int8" else "int4"
    status, report = verify(perceptron, *options)
    assert status == 0 and re.search(r"ok +fetch_name_0: agreement 0\.9", report)
    replace_lowering(monkeypatch, "tanh", lambda onnx, x: onnx.Tanh(x) * 1.01)
    status, report = verify(perceptron, *options)
    assert status == 1 and "first divergent op: paddle.tanh" in report


def test_a_file_that_lost_more_than_its_option_allows_is_not_verified(perceptron, tmp_path, capsys):
    broken = onnx.load_from_string(to_onnx(perceptron, quantize_weights="int8")[0])
    next(node for node in broken.graph.node if node.op_type == "Tanh").op_type = "Softsign"
    onnx.save(broken, tmp_path / "broken.onnx")
    assert not verify_conversion(perceptron, tmp_path / "broken.onnx", Options(quantize_weights="int8"))
    assert "DIFFERS fetch_name_0: agreement" in capsys.readouterr().out
