"""p2o.export compares the saved program with the live layer."""

import io
import warnings

import paddle
import pytest
from paddle.static import InputSpec

import p2o

SPEC = [InputSpec([2, 3], name="x")]


class WritesThroughAView(paddle.nn.Layer):
    def forward(self, x):
        y = x * 2
        row = y[0]
        row[1] = 5.0
        return y


class Counter(paddle.nn.Layer):
    def __init__(self):
        super().__init__()
        self.register_buffer("calls", paddle.zeros([1]))

    def forward(self, x):
        self.calls[0] = self.calls[0] + 1
        return x + self.calls


def test_a_write_that_saving_loses_is_refused(tmp_path):
    with pytest.raises(p2o.P2OError, match=r"WritesThroughAView: error: paddle.jit.save changed what it computes"):
        p2o.export(WritesThroughAView(), tmp_path / "a.onnx", SPEC)
    assert not list(tmp_path.iterdir())
    assert p2o.export(WritesThroughAView(), tmp_path / "a.onnx", SPEC, verify=False).nodes


def test_the_check_leaves_a_layers_state_alone():
    p2o.export(layer := Counter(), io.BytesIO(), SPEC, state_io=True)
    assert layer.calls.item() == 0


def test_example_inputs_serve_where_seeded_ones_do_not_fit():
    def sevens(x):
        return x.reshape([-1, 77])

    spec = [InputSpec([None], name="x")]
    with pytest.warns(p2o.ConversionWarning, match="was not compared with the live one.*give example_inputs"):
        p2o.export(sevens, io.BytesIO(), spec)
    with warnings.catch_warnings(action="error", category=p2o.ConversionWarning):
        p2o.export(sevens, io.BytesIO(), spec, example_inputs={"x": paddle.ones([77])})
