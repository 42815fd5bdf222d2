"""Models that write a buffer, which Paddle keeps from one run to the next."""

import numpy as np
import onnxruntime
import paddle
import pytest

from p2o.support.diagnostics import P2OError
from support import assert_same, normal, run_onnx, run_paddle, save_model, to_onnx

FEEDS = [{"x": normal(2, seed=step), "step": np.array(step)} for step in range(3)]


class History(paddle.nn.Layer):
    def __init__(self, fill):
        super().__init__()
        self.register_buffer("history", paddle.full([3, 2], fill))

    def forward(self, x, step):
        self.history[step] = x * 2
        return self.history.sum(0)


def runs_of_one_predictor(folder):
    config = paddle.inference.Config(str(folder / "inference.json"), str(folder / "inference.pdiparams"))
    config.disable_glog_info()
    config.switch_ir_optim(False)
    predictor = paddle.inference.create_predictor(config)
    for feed in FEEDS:
        for name, array in feed.items():
            predictor.get_input_handle(name).copy_from_cpu(array)
        predictor.run()
        yield predictor.get_output_handle(predictor.get_output_names()[0]).copy_to_cpu()


def test_state_is_refused_unless_inexact_results_are_allowed(tmp_path):
    save_model(History(0.0), tmp_path, *FEEDS)
    with pytest.raises(P2OError, match=r"which Paddle keeps for the next run.*--state-io"):
        to_onnx(tmp_path)
    data, (warning,) = to_onnx(tmp_path, allow_inexact=True)
    assert "which Paddle keeps for the next run" in warning.message
    assert_same(run_onnx(data, FEEDS[1]), run_paddle(tmp_path, FEEDS[1]))


@pytest.mark.parametrize("fill", [0.0, 1.5])
def test_state_io_follows_paddle_from_run_to_run(fill, tmp_path):
    save_model(History(fill), tmp_path, *FEEDS)
    data, warnings = to_onnx(tmp_path, state_io=True)
    assert not warnings
    session = onnxruntime.InferenceSession(data)
    (port,) = session.get_overridable_initializers() if fill else session.get_inputs()[2:]
    assert session.get_outputs()[1].name == f"{port.name}_next"
    state = {} if fill else {port.name: np.zeros((3, 2), "float32")}
    for feed, want in zip(FEEDS, runs_of_one_predictor(tmp_path)):
        got, state[port.name] = session.run(None, feed | state)
        assert_same([got], [want])
