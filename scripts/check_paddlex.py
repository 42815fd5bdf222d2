"""Converts through the real PaddleX and paddle.onnx.export, with the stand-in installed, and compares with Paddle."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import paddle

PICTURE = np.random.default_rng(0).normal(size=(1, 3, 8, 12)).astype(np.float32)
SPEC = [paddle.static.InputSpec([None, 3, None, None], "float32", "x")]


def check(file: Path, layer: paddle.nn.Layer, route: str) -> None:
    model = onnx.load(file)
    assert (model.producer_name, model.opset_import[0].version) == ("p2o", 11), f"{route} wrote something else"
    (got,) = onnxruntime.InferenceSession(file).run(None, {"x": PICTURE})
    np.testing.assert_allclose(got, layer(paddle.to_tensor(PICTURE)).numpy(), atol=1e-5)
    print(f"{route} matches Paddle")


def main(folder: Path) -> None:
    layer = paddle.nn.Sequential(paddle.nn.Conv2D(3, 4, 3), paddle.nn.Upsample(scale_factor=2))
    layer.eval()
    paddle.jit.save(layer, str(folder / "model" / "inference"), SPEC)
    (folder / "model" / "inference.yml").write_text("Global: {model_name: tiny}")
    command = ["--paddle2onnx", "--paddle_model_dir", folder / "model", "--onnx_model_dir", folder / "out"]
    subprocess.run([shutil.which("paddlex") or sys.exit("paddlex is not on PATH"), *command], check=True)
    check(folder / "out" / "inference.onnx", layer, "paddlex --paddle2onnx")
    paddle.onnx.export(layer, str(folder / "layer"), SPEC, enable_verbose=True, clip_extra=True)
    check(folder / "layer.onnx", layer, "paddle.onnx.export")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
