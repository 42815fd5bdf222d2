"""Legacy .pdmodel programs."""

import paddle
import pytest

from support import assert_same, normal, run_command, run_onnx
from support.model_files import refusal, starting_with


def old_op(name, x, extra=None, **attrs):
    """Appends an op that Paddle runs, but has no function and no translation for."""
    block = x.block
    outputs = {key: block.create_var(dtype=dtype) for key, dtype in {"Out": "float32", **(extra or {})}.items()}
    block.append_op(type=name, inputs={"X": x}, outputs=outputs, attrs=attrs)
    return outputs["Out"]


def old_ops(x):
    resizing = {"align_corners": False, "out_h": -1, "out_w": -1}
    x = old_op("nearest_interp", x, interp_method="nearest", scale=2.0, **resizing)
    x = old_op("bilinear_interp", x, interp_method="bilinear", scale=3.0, align_mode=0, **resizing)
    x = old_op("bilinear_interp", x, interp_method="bilinear", out_h=5, out_w=7)
    x = old_op("flatten2", old_op("expand", x, expand_times=[1, 2, 1, 1]), {"XShape": "float32"}, axis=1)
    return old_op("top_k", x, {"Indices": "int64"}, k=100)


@pytest.fixture(scope="module")
def legacy(tmp_path_factory):
    """A model that declares 8x8 images, as old OCR models declare one size, and Paddle's result on a larger one."""
    folder, feed = tmp_path_factory.mktemp("legacy"), {"x": normal(2, 3, 6, 10)}
    with paddle.pir_utils.OldIrGuard():
        paddle.enable_static()
        try:
            main, start, executor = paddle.static.Program(), paddle.static.Program(), paddle.static.Executor("cpu")
            with paddle.static.program_guard(main, start):
                x = paddle.static.data("x", [-1, 3, 8, 8])
                y = paddle.static.nn.batch_norm(paddle.static.nn.conv2d(x, 4, 3), act="relu", is_test=True)
                results = [y, old_ops(y)]
            executor.run(start)
            paddle.static.save_inference_model(str(folder / "model"), [x], results, executor, program=main)
            x.desc.set_need_check_feed(False)
            return folder, feed, executor.run(main, feed, results)
        finally:
            paddle.disable_static()


def test_it_matches_paddle_at_a_size_that_it_does_not_declare(legacy, tmp_path):
    folder, feed, expected = legacy
    run = run_command("p2o", folder, "-o", tmp_path / "model.onnx")
    assert (run.returncode, run.stderr) == (0, "")
    assert_same(run_onnx((tmp_path / "model.onnx").read_bytes(), feed), expected)


def test_a_truncated_program(legacy, tmp_path):
    (program := tmp_path / "model.pdmodel").write_bytes((legacy[0] / "model.pdmodel").read_bytes()[:300])
    message = refusal(program)
    assert message.startswith(f"{program}: error: Paddle's translator") and "check that the file is whole" in message


def test_without_paddle_the_error_says_what_to_install(legacy, tmp_path):
    environment = starting_with("import sys; sys.modules['paddle'] = None", tmp_path / "site")
    run = run_command("p2o", legacy[0], "-o", tmp_path / "model.onnx", env=environment)
    assert run.returncode == 1
    assert "model.pdmodel: error: " in run.stderr and "needs paddlepaddle; run `pip install" in run.stderr
