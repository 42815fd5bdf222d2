import numpy as np
import paddle
import pytest
from PIL import Image

from p2o.passes.conversion.registry import load_lowerings
from support import normal, save_model
from support.faults import break_batch_norm_folding, deep_model, replace_lowering, wrong_hardswish


def test_a_dynamic_model_is_verified_at_two_sizes(verify):
    status, report = verify(deep_model())
    assert status == 0
    assert "on 'x' float32[1,4,6,6]" in report and "on 'x' float32[2,4,6,6]" in report
    assert report.count("largest error") == 2


def test_the_users_input_is_the_only_one(verify, tmp_path):
    np.save(tmp_path / "x.npy", normal(3, 4, 6, 6, dtype="float64"))
    status, report = verify(deep_model(), "--verify-input", f"x={tmp_path / 'x.npy'}")
    assert status == 0 and "float32[3,4,6,6]" in report and report.count("largest error") == 1
    np.save(tmp_path / "x.npy", normal(3, 4))
    status, report = verify(deep_model(), "--verify-input", f"x={tmp_path / 'x.npy'}")
    assert status == 1 and "'x' expects float32[?,4,6,6], not float32[3,4]" in report


def test_the_first_use_of_a_broken_lowering_is_named(verify, monkeypatch):
    replace_lowering(monkeypatch, "hardswish", wrong_hardswish)
    status, report = verify(deep_model())
    assert status == 1
    assert "first divergent op: paddle.hardswish at Rung_17/Hardswish\n" in report
    assert '"paddle.hardswish"(' in report and "the fault is in this op" in report


def test_a_lowering_that_fails_at_run_time_is_named(verify, monkeypatch):
    def out_of_range(onnx, x):
        return x + onnx.Gather(x, onnx.ArgMax(onnx.Reshape(x, [-1]), axis=0, keepdims=1) + 9, axis=1)

    replace_lowering(monkeypatch, "hardswish", out_of_range)
    status, report = verify(deep_model())
    assert status == 1 and "onnxruntime can't run" in report and "first divergent op: paddle.hardswish" in report


def test_a_broken_optimisation_is_told_from_a_broken_lowering(verify, monkeypatch):
    break_batch_norm_folding(monkeypatch)
    status, report = verify(deep_model())
    assert status == 1 and "first divergent op: paddle.batch_norm_" in report and "right with -O0" in report


def test_a_small_fault_is_named_and_not_the_op_that_magnifies_it(verify, monkeypatch, tmp_path):
    def magnify(x):
        return (paddle.tanh(x) * 300).sin()

    model = save_model(magnify, tmp_path, {"x": normal(50)})
    replace_lowering(monkeypatch, "tanh", lambda onnx, x: onnx.Tanh(x) * 1.0005)
    status, report = verify(model)
    assert status == 1 and "first divergent op: paddle.tanh" in report


def test_rounding_that_the_model_magnifies_is_no_fault(verify, monkeypatch, tmp_path):
    def magnify(x):
        return (paddle.tanh(x) * 1000).sin()

    model = save_model(magnify, tmp_path, {"x": normal(500)})
    replace_lowering(monkeypatch, "tanh", lambda onnx, x: onnx.Tanh(x) * 1.0000003)
    status, report = verify(model)
    assert status == 0 and "this is rounding" in report


def test_a_fault_inside_a_loop_is_named(verify, monkeypatch, tmp_path):
    def repeat(x):
        count = paddle.zeros([1], "int64")
        while count < 3:
            x, count = paddle.nn.functional.hardswish(x + 1), count + 1
        return x

    model = save_model(repeat, tmp_path, {"x": normal(5)})
    replace_lowering(monkeypatch, "hardswish", wrong_hardswish)
    status, report = verify(model)
    assert status == 1 and "first divergent op: paddle.hardswish, inside paddle.while" in report


def test_a_value_that_is_changed_in_place_later_is_not_blamed(verify, monkeypatch, tmp_path):
    def overwrite(x):
        y = paddle.tanh(x)
        y[1:3] = 2.0
        return paddle.nn.functional.hardswish(y)

    model = save_model(overwrite, tmp_path, {"x": normal(5)})
    replace_lowering(monkeypatch, "hardswish", wrong_hardswish)
    assert "first divergent op: paddle.hardswish" in verify(model)[1]


def _sorted_by_sign(x):
    return paddle.tanh(paddle.take_along_axis(x, paddle.argsort((x > 0).astype("int32")), -1))


def test_a_tie_is_no_fault_but_hides_none(verify, monkeypatch, tmp_path):
    model = save_model(_sorted_by_sign, tmp_path, {"x": normal(200)})
    status, report = verify(model)
    assert status == 0 and "paddle.argsort: some values are equal" in report
    replace_lowering(monkeypatch, "tanh", lambda onnx, x: x * 2.0)
    status, report = verify(model)
    assert status == 1 and "first divergent op: paddle.tanh" in report


def test_a_wrong_sort_is_no_tie(verify, monkeypatch, tmp_path):
    model, right = save_model(_sorted_by_sign, tmp_path, {"x": normal(200)}), load_lowerings()["argsort"].function

    def backwards(onnx, x, *, axis, descending, stable):
        return right(onnx, x, axis=axis, descending=not descending)

    replace_lowering(monkeypatch, "argsort", backwards)
    status, report = verify(model)
    assert status == 1 and "first divergent op: paddle.argsort" in report


def test_a_near_tie_is_no_fault(verify, monkeypatch, tmp_path):
    def best(x):
        return paddle.topk(paddle.tanh(x), 1)[1]

    model = save_model(best, tmp_path, {"x": normal(2)})
    np.save(tmp_path / "x.npy", [0.5, 0.500001])
    rounding = np.float32([1e-5, 0])
    replace_lowering(monkeypatch, "tanh", lambda onnx, x: onnx.Tanh(x) + onnx.constant(rounding, x.dtype))
    status, report = verify(model, "--verify-input", f"x={tmp_path / 'x.npy'}")
    assert status == 0 and "paddle.topk: a near-tie" in report


def test_what_follows_a_random_op_is_still_verified(verify, monkeypatch, tmp_path):
    def noisy(x):
        return paddle.tanh(x + paddle.rand([9]))

    model = save_model(noisy, tmp_path, {"x": normal(9)})
    status, report = verify(model)
    assert status == 0 and "paddle.uniform: it is random" in report
    replace_lowering(monkeypatch, "tanh", lambda onnx, x: x * 2.0)
    assert "first divergent op: paddle.tanh" in verify(model)[1]


@pytest.mark.parametrize(
    ("options", "shown"),
    [
        (["--input-shape", "x=5,4,7,w"], "float32[5,4,7,224]"),
        (["--rename", "x=image", "--rename", "fetch_name_0=y"], "ok      y:"),
        (["--outputs", "Rung_3/Conv2D/conv2d"], "ok      Rung_3/Conv2D/conv2d:"),
        (["--outputs", "Rung_3/ReLU/relu_out"], "the whole model is verified"),
        (["--fp16", "--fp16-io"], "ok      fetch_name_0:"),
    ],
)
def test_options_that_change_the_interface(verify, options, shown):
    status, report = verify(deep_model(), *options)
    assert status == 0 and shown in report


def test_a_detector_with_and_without_its_nms(verify, monkeypatch, tmp_path):
    def detect(corners, logits):
        boxes = paddle.concat([corners, corners + 1], -1)
        return paddle._C_ops.multiclass_nms3(boxes, paddle.tanh(logits), None, 0.1, 9, 9, 0.5, True, 1.0, -1)[0]

    model = save_model(detect, tmp_path, {"corners": normal(1, 20, 2), "logits": normal(1, 2, 20)})
    assert verify(model)[0] == 0
    status, report = verify(model, "--strip-nms")
    assert status == 0 and "ok      boxes: float32[1,20,4]" in report and "ok      scores:" in report
    replace_lowering(monkeypatch, "tanh", lambda onnx, x: onnx.Sigmoid(x))
    assert "first divergent op: paddle.tanh" in verify(model)[1]


def test_sizes_and_indices_that_the_model_rejects_are_avoided(verify, tmp_path):
    def lookup(ids, x, index):
        return paddle.nn.functional.embedding(ids.unsqueeze(0), paddle.eye(3)).sum() + paddle.gather(
            x.reshape([-1, 64]), index
        )

    feeds = [{"ids": np.zeros((n, n), "int64"), "x": normal(n, n * 64), "index": np.zeros(n, "int32")} for n in (1, 2)]
    status, report = verify(save_model(lookup, tmp_path, *feeds))
    assert status == 0 and "'x' float32[1,64]" in report and "'x' float32[8,8]" in report


RECOGNISER_YML = """
PreProcess:
  transform_ops:
  - DecodeImage: {img_mode: BGR}
  - RecResizeImg: {image_shape: [3, 8, 12]}
PostProcess: {name: CTCLabelDecode, character_dict: [a, b, c, d, e, f, g, h, i, j]}
"""


@pytest.fixture(scope="module")
def recogniser(tmp_path_factory):
    def read(x):
        return paddle.nn.functional.softmax(paddle.tanh(x).sum(1) * 3)

    folder = save_model(read, tmp_path_factory.mktemp("recogniser"), {"x": normal(1, 3, 8, 12)})
    (folder / "inference.yml").write_text(RECOGNISER_YML)
    Image.fromarray(np.random.default_rng(0).integers(256, size=(16, 24, 3), dtype="uint8")).save(folder / "line.png")
    return folder


@pytest.mark.parametrize("options", [[], ["--preprocess", "--postprocess"]])
def test_a_picture_is_prepared_as_inference_yml_says(verify, recogniser, options):
    status, report = verify(recogniser, "--verify-input", recogniser / "line.png", *options)
    assert status == 0 and report.count("on 'x' float32[1,3,8,12]") == 1
    assert ("ok      indices: int64[1,8]" in report) == bool(options)


def test_a_fault_is_found_between_preprocessing_and_postprocessing(verify, recogniser, monkeypatch):
    replace_lowering(monkeypatch, "tanh", lambda onnx, x: onnx.Sin(x * 3.0))
    status, report = verify(recogniser, "--preprocess", "--postprocess")
    assert status == 1 and "DIFFERS indices" in report and "first divergent op: paddle.tanh" in report
