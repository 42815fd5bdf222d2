import numpy as np
import pytest

import p2o
from p2o.calibrate.samples import MOST_SAMPLES, read_samples
from p2o.formats.onnx.reader import import_onnx
from support.graphs import build_model, op
from support.precision import converted, sample_folder, saved, weights

ROW = np.ones((1, 4), "float32")


@pytest.fixture(scope="module")
def module(tmp_path_factory):
    model = build_model(lambda x: op.Neg(x), {"x": ("float32", ["n", 4])}, opset=17)
    return import_onnx(saved(model, tmp_path_factory.mktemp("model"))).module


def test_a_folder_as_people_fill_it(module, tmp_path):
    (tmp_path / "more").mkdir()
    np.save(tmp_path / "a.npy", np.arange(4.0))
    np.savez(tmp_path / "more" / "b.npz", x=ROW, label=3)
    (tmp_path / "more" / "b.npz").rename(tmp_path / "more" / "B.NPZ")
    for junk in ("._a.npy", "labels.txt", "a.png"):
        (tmp_path / junk).write_text("not a sample")
    samples = read_samples(tmp_path, module)
    assert [path.name for path in samples] == ["a.npy", "B.NPZ"]
    np.testing.assert_equal(list(samples.values()), [{"x": np.float32([[0, 1, 2, 3]])}, {"x": ROW}])
    assert all(feed["x"].dtype == "float32" for feed in samples.values())


def test_a_large_folder_is_sampled_from_end_to_end(module, tmp_path):
    for index in range(300):
        np.save(tmp_path / f"{index:03}.npy", ROW)
    names = [path.stem for path in read_samples(tmp_path, module)]
    assert (len(names), names[0], names[-1]) == (MOST_SAMPLES, "000", "299")


@pytest.mark.parametrize(
    ("feeds", "complaint"),
    [
        ([], "samples: error: this folder has no samples"),
        ([{"image": ROW}], "00.npz: error: this sample has nothing for the input 'x'"),
        ([{"x": ROW}, {"x": ROW.T}], r"01.npz: error: 'x' expects float32\[n,4\]"),
        ([{"x": ROW * np.nan}], "00.npz: error: 'x' holds NaN"),
        ([{"x": np.array([print])}], "00.npz: error: this is not a whole NumPy file"),
    ],
)
def test_a_bad_sample_is_named(module, tmp_path, feeds, complaint):
    with pytest.raises(p2o.P2OError, match=complaint):
        read_samples(sample_folder(tmp_path, feeds), module)


def test_a_sample_that_the_model_rejects_is_named(tmp_path):
    model = build_model(lambda ids: op.Gather(weights(9, 4), ids), {"ids": ("int64", ["n"])}, opset=17)
    with pytest.raises(p2o.P2OError, match=r"01\.npz: error: the model can't run on this sample"):
        converted(saved(model, tmp_path), fp16_samples=sample_folder(tmp_path, [{"ids": [8]}, {"ids": [9]}]))
