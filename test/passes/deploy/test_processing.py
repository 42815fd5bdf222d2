"""--preprocess and --postprocess, against Paddle with the steps done in NumPy."""

import io

import numpy as np
import paddle
import pytest
from PIL import Image

import p2o
from p2o.formats.model import import_model
from p2o.runtime import pictures
from support import assert_same, normal, run_onnx, run_paddle, save_model
from support.model_files import copy_example, refusal

MEAN, STD = np.array([0.1, 0.4, 0.7]), np.array([0.2, 0.3, 0.5])
CLASSIFIER = """
PreProcess:
  transform_ops:
  - ResizeImage: {resize_short: 12}
  - CropImage: {size: 10}
  - NormalizeImage: {mean: [0.1, 0.4, 0.7], std: [0.2, 0.3, 0.5], scale: 1./255.}
  - ToCHWImage: null
PostProcess:
  Topk: {topk: 2}
"""
DETECTOR = """
Preprocess:
- {type: Resize, target_size: [8, 16], keep_ratio: false}
- {type: NormalizeImage, mean: [0.1, 0.4, 0.7], std: [0.2, 0.3, 0.5], is_scale: False}
- {type: Permute}
"""
RECOGNISER = """
PreProcess:
  transform_ops:
  - DecodeImage: {img_mode: BGR}
  - MultiLabelEncode: null
  - RecResizeImg: {image_shape: [3, 4, 16]}
PostProcess: {name: CTCLabelDecode, character_dict: [a, b, c]}
"""
PIXELS = np.random.default_rng(0).integers(0, 256, (2, 4, 9, 3), np.uint8)


def configured(folder, config):
    (copy_example(folder) / "inference.yml").write_text(config)
    return folder


def convert(folder, **options):
    done = p2o.convert(folder, stream := io.BytesIO(), **options)
    return stream.getvalue(), done


def channels_first(picture):
    return np.ascontiguousarray(picture.transpose(0, 3, 1, 2), np.float32)


@pytest.mark.parametrize(("config", "scale"), [(CLASSIFIER, 1 / 255), (DETECTOR, 1)], ids=["classifier", "detector"])
def test_the_graph_normalises_pixels(tmp_path, config, scale):
    data, done = convert(configured(tmp_path, config), preprocess=True)
    assert done.inputs[0][:2] == ("image", "uint8") and "RGB pixels; left to the caller: Resize" in done.notes[0]
    expected = run_paddle(tmp_path, {"image": channels_first((PIXELS * scale - MEAN) / STD)})
    assert_same(run_onnx(data, {"image": PIXELS}), expected)


@pytest.mark.parametrize("shape", [[1, 3, "h", 8], [1, "h", 8, 3]])
def test_a_shape_may_be_given_in_either_order(tmp_path, shape):
    _, done = convert(configured(tmp_path, CLASSIFIER), preprocess=True, input_shapes=shape)
    assert done.inputs[0].shape == (1, "h", 8, 3)


def test_a_classifier_returns_its_top_classes(tmp_path):
    feed = {"image": normal(3, 3, 8, 8)}
    data, done = convert(configured(tmp_path, CLASSIFIER), postprocess=True)
    (scores,) = run_paddle(tmp_path, feed)
    assert [port.name for port in done.outputs] == ["indices", "scores"]
    assert_same(run_onnx(data, feed), [np.argsort(-scores)[:, :2], -np.sort(-scores)[:, :2]])


class Recogniser(paddle.nn.Layer):
    def __init__(self):
        super().__init__()
        self.conv = paddle.nn.Conv2D(3, 5, 3, padding=1)

    def forward(self, x):
        return paddle.nn.functional.softmax(self.conv(x).mean(2).transpose([0, 2, 1]))


@pytest.mark.parametrize("opset", [11, 18])
def test_a_recogniser_goes_from_pixels_to_indices(tmp_path, opset):
    picture = channels_first(PIXELS / 127.5 - 1)
    save_model(Recogniser(), tmp_path, {"x": picture})
    (tmp_path / "inference.yml").write_text(RECOGNISER)
    data, done = convert(tmp_path, preprocess=True, postprocess=True, opset=opset)
    (probabilities,) = run_paddle(tmp_path, {"x": picture})
    assert_same(run_onnx(data, {"x": PIXELS}), [probabilities.argmax(2), probabilities.max(2)])
    assert "BGR pixels; left to the caller: RecResizeImg, padding with the pixel (128, 128, 128)" in done.notes[0]


def test_a_step_that_is_not_built_is_named(tmp_path):
    _, done = convert(configured(tmp_path, DETECTOR + "PostProcess: {name: DBPostProcess}"), postprocess=True)
    assert done.notes == ["the outputs are as they were; left to the caller: DBPostProcess"]


def test_what_the_file_does_not_say_is_not_guessed(tmp_path):
    assert "needs the steps in the model's inference.yml" in refusal(copy_example(tmp_path), preprocess=True)
    unknown = "PreProcess: {transform_ops: [{OwnNormalize: null}, {ToCHWImage: null}]}"
    assert "no step that p2o knows" in refusal(configured(tmp_path, unknown), preprocess=True)
    assert "reads one output of 3 axes" in refusal(configured(tmp_path, RECOGNISER), postprocess=True)


def test_a_scale_is_never_evaluated(tmp_path):
    with pytest.warns(p2o.ConversionWarning, match="NormalizeImage has a wrong or missing value"):
        convert(configured(tmp_path, CLASSIFIER.replace("1./255.", "'exit(1)'")))


@pytest.mark.parametrize(
    ("config", "sides", "colour"),
    [
        (CLASSIFIER, (10, 10), (np.array([200, 100, 0]) / 255 - MEAN) / STD),
        (DETECTOR, (8, 16), (np.array([200, 100, 0]) - MEAN) / STD),
        (RECOGNISER, (4, 16), np.array([0, 100, 200]) / 127.5 - 1),
    ],
    ids=["classifier", "detector", "recogniser"],
)
def test_a_picture_is_prepared_as_the_file_says(tmp_path, config, sides, colour):
    Image.new("RGB", (60, 20), (200, 100, 0)).save(picture := tmp_path / "a.png")
    (fed,) = pictures.feed(picture, import_model(configured(tmp_path, config))).values()
    assert fed.shape == (1, 3, *sides)
    np.testing.assert_allclose(fed[0, :, 1, 1], colour, atol=1e-4)
    np.testing.assert_allclose(fed[0, :, 1, -1], 0 if config is RECOGNISER else colour, atol=0.005)


def test_a_damaged_picture_is_named(tmp_path):
    (picture := tmp_path / "a.png").write_text("not a picture")
    with pytest.raises(p2o.P2OError, match=r"a\.png: error: can't be read"):
        pictures.feed(picture, import_model(configured(tmp_path, CLASSIFIER)))
