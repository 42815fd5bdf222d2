"""Programs whose header names an older format. The expected values are what Paddle 3.0 to 3.2 gave."""

import json

import numpy as np
import paddle
import paddle.incubate.nn.functional as fused
import paddle.nn.functional as F
import pytest

from consistency.harness import trace
from consistency.table import Sample
from p2o import P2OError
from support import assert_same, normal, run_onnx, run_paddle, to_onnx

NEWEST = 4


def floats(*values):
    return np.array(values, "float32")


def nearest(grid):
    """In an image of 4 pixels, the points lie halfway between two."""
    image = paddle.arange(1.0, 5).reshape([1, 1, 1, 4])
    points = paddle.stack([grid, grid * 0], -1).reshape([1, 1, -1, 2])
    return paddle.concat([F.grid_sample(image, points, "nearest", p, False) for p in ("zeros", "border", "reflection")])


def resized(x):
    """Older files hold the scale in float32, which is a little below 0.7."""
    return F.interpolate(x.reshape([1, 1, 1, -1]), scale_factor=[1, float(np.float32(0.7))], mode="nearest")


# By name: the last version with the old meaning, a function, its input, and its result in that version.
CHANGES = {
    "round": (1, paddle.round, floats(-2.5, -0.5, 0.5, 1.5, 2.5), [-3, -1, 1, 2, 3]),
    "equal": (1, lambda x: x == 0, floats(1e-20, 1e-9, 1e-7), [True, True, False]),
    "hardshrink": (1, F.hardshrink, floats(0.5, -0.5, 1), [0, 0, 1]),
    "trace": (1, lambda x: paddle.trace(x, 1, 1, 0), floats([1, 2], [3, 4]), [2]),
    "angle": (1, paddle.angle, floats(np.nan, 1), [0, 0]),
    "digamma": (1, lambda x: paddle.digamma(x).isnan(), floats(0, 1), [True, False]),
    "heaviside": (1, lambda x: paddle.heaviside(x, paddle.full([1, 3], 5.0)), floats(-1, 0, 2), [1, 1, 1]),
    "grid_sample": (2, nearest, floats(-1, -0.5, 0.5, 1.5), [0, 2, 4, 0, 1, 2, 4, 4, 1, 2, 4, 4]),
    "lone pixel": (3, lambda x: F.interpolate(x, [1], mode="linear", data_format="NCW"), floats([[1, 2, 4]]), [1]),
    "resize": (3, resized, floats(*range(10)), [0, 1, 2, 4, 5, 7, 8]),
}


def as_version(folder, version, old="", new=""):
    document = json.loads((file := folder / "inference.json").read_text().replace(old, new))
    document["base_code"]["version"] = version
    file.write_text(json.dumps(document))
    return to_onnx(folder)[0]


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize(("last", "function", "x", "old"), CHANGES.values(), ids=CHANGES)
def test_an_op_means_what_its_release_computed(last, function, x, old, dynamic, tmp_path):
    feed = trace(Sample(function, x), dynamic, tmp_path)
    (new,) = run_paddle(tmp_path, feed)
    assert not np.array_equal(new.ravel(), old)
    for version in range(1, NEWEST + 1):
        (got,) = run_onnx(as_version(tmp_path, version), feed)
        np.testing.assert_array_equal(got.ravel(), old if version <= last else new.ravel(), f"in version {version}")


def test_unique_stops_at_nan_where_its_release_had_no_order_for_it(tmp_path):
    feed = trace(Sample(paddle.unique, floats(2, np.nan, 1, 2)), True, tmp_path)
    [name], data = feed, as_version(tmp_path, 2)
    assert_same(run_onnx(data, {name: floats(2, 3, 1, 2)}), [floats(1, 2, 3)])
    with pytest.raises(Exception, match="got NaN"):
        run_onnx(data, feed)


def test_a_row_of_integers_was_blended(tmp_path):
    x = np.array([[[10, 50, 90, 130]]], "uint8")
    feed = trace(Sample(F.interpolate, x, size=[7], mode="linear", data_format="NCW"), False, tmp_path)
    assert run_onnx(as_version(tmp_path, 3), feed)[0].tolist() == [[[10, 24, 47, 70, 92, 115, 130]]]
    with pytest.raises(P2OError, match="truncates the weights"):
        as_version(tmp_path, NEWEST)


def test_rms_norm_was_the_fused_op(tmp_path):
    x, weight = normal(3, 4), normal(4)
    feed = trace(Sample(lambda x, w: fused.fused_rms_norm(x, w, None, 1e-5, 1)[0], x, weight), False, tmp_path)
    data = as_version(tmp_path, 3, "fused_rms_norm_quant", "rms_norm")
    assert_same(run_onnx(data, feed), [x / np.sqrt((x * x).mean(1, keepdims=True) + np.float32(1e-5)) * weight])
