"""A model as paddle.quantization saves it. The reference is the eager model, since the predictor drops its ops."""

import paddle
import pytest
from paddle import nn
from paddle.quantization import PTQ, QuantConfig
from paddle.quantization.observers import AbsmaxObserver

from support import assert_same, normal, op_types, run_onnx, save_model, to_onnx


@pytest.mark.parametrize("remain_weight", [False, True])
def test_a_calibrated_model_matches_in_integer_kernels(tmp_path, remain_weight):
    paddle.seed(0)
    model = nn.Sequential(nn.Conv2D(3, 8, 3), nn.ReLU(), nn.Flatten(), nn.Linear(32, 4))
    model.eval()
    calibration = PTQ(QuantConfig(activation=AbsmaxObserver(), weight=AbsmaxObserver()))
    x = normal(2, 3, 4, 4)
    (model := calibration.quantize(model))(paddle.to_tensor(x))
    model = calibration.convert(model, remain_weight=remain_weight)
    want = model(paddle.to_tensor(x)).numpy()

    data, warnings = to_onnx(save_model(model, tmp_path, {"x": x}))
    ops = op_types(data)
    assert not warnings and "Cast" not in ops
    assert ops.count("DequantizeLinear") == ops.count("QuantizeLinear") + 2, "each weight is stored quantised"
    assert_same(run_onnx(data, {"x": x}), [want])
