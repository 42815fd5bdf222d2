"""No file is lost, and the output is one whole model at every moment."""

import os
import shutil
import threading
from contextlib import suppress

import numpy as np
import onnx
import onnxruntime
import paddle
import pytest

import p2o
from support import normal, run_paddle, save_model
from support.model_files import EXAMPLE

FEED = {"x": normal(2, 40)}


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """Two models that differ only in their weights, with Paddle's output for each."""
    folders = [tmp_path_factory.mktemp("model") for _ in range(2)]
    for folder in folders:
        save_model(paddle.nn.Linear(40, 40), folder, FEED)
    return folders, [run_paddle(folder, FEED)[0] for folder in folders]


def which(file, models):
    """The index of the model whose numbers the file gives."""
    onnx.checker.check_model(file)
    session = onnxruntime.InferenceSession(file)
    (got,) = session.run(None, FEED)
    return [np.allclose(got, want, atol=1e-5) for want in models[1]].index(True)


def convert(models, index, output):
    return p2o.convert(models[0][index], output, external_data=True)


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_converting_again_keeps_the_usual_names_and_a_private_mode(tmp_path, models):
    convert(models, 0, output := tmp_path / "m.onnx")
    output.chmod(0o600)
    assert convert(models, 1, output).data_file == tmp_path / "m.onnx.data"
    assert which(output, models) == 1 and names(tmp_path) == ["m.onnx", "m.onnx.data"]
    assert {path.stat().st_mode & 0o777 for path in tmp_path.iterdir()} == {0o600}


def test_the_output_is_whole_between_any_two_renames(tmp_path, models, monkeypatch):
    convert(models, 0, output := tmp_path / "m.onnx")
    seen, replace = [], os.replace
    monkeypatch.setattr(os, "replace", lambda *paths: (replace(*paths), seen.append(which(output, models))))
    convert(models, 1, output)
    assert seen == [0, 1, 1, 1]


@pytest.mark.parametrize("renames", range(4))
def test_an_interruption_leaves_one_whole_model(tmp_path, models, monkeypatch, renames):
    convert(models, 0, output := tmp_path / "m.onnx")
    allowed, replace = iter(range(renames)), os.replace

    def interrupted(*paths):
        if next(allowed, None) is None:
            raise KeyboardInterrupt
        replace(*paths)

    monkeypatch.setattr(os, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        convert(models, 1, output)
    assert which(output, models) == (1 if renames > 1 else 0)
    assert renames > 1 or names(tmp_path) == ["m.onnx", "m.onnx.data"]


def test_conversions_at_once_do_not_mix(tmp_path, models, monkeypatch):
    output, replace, both = tmp_path / "m.onnx", os.replace, threading.Barrier(2)

    def in_step(*paths):
        with suppress(threading.BrokenBarrierError):
            both.wait(0.2)
        replace(*paths)

    monkeypatch.setattr(os, "replace", in_step)
    threads = [threading.Thread(target=convert, args=(models, index, output)) for index in (0, 1)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert which(output, models) in (0, 1) and names(tmp_path) == ["m.onnx", "m.onnx.data"]


@pytest.mark.parametrize("keep", [shutil.move, shutil.copy])
def test_a_renamed_or_copied_model_keeps_its_data(tmp_path, models, keep):
    convert(models, 0, output := tmp_path / "m.onnx")
    keep(output, tmp_path / "old.onnx")
    for _ in range(2):
        assert convert(models, 1, output).data_file.name == "m.onnx.1.data"
    assert (which(tmp_path / "old.onnx", models), which(output, models)) == (0, 1)


def test_external_data_that_a_runtime_could_not_find_is_refused(tmp_path, models):
    (tmp_path / "link.onnx").symlink_to(tmp_path / "elsewhere" / "m.onnx")
    for name, cause in (("link.onnx", "a link to another folder"), (os.fsdecode(b"\xff.onnx"), "isn't UTF-8")):
        with pytest.raises(p2o.P2OError, match=cause):
            convert(models, 0, tmp_path / name)
    assert names(tmp_path) == ["link.onnx"]


def test_only_an_empty_file_or_a_model_is_replaced(tmp_path):
    (labels := tmp_path / "labels.txt").write_text("cat")
    with pytest.raises(p2o.P2OError, match="not an ONNX model"):
        p2o.convert(EXAMPLE, labels)
    assert labels.read_text() == "cat"
    labels.write_text("")
    (tmp_path / "broken.ONNX").write_text("cat")
    for output in (labels, labels, tmp_path / "broken.ONNX"):
        p2o.convert(EXAMPLE, output)
        onnx.checker.check_model(output.read_bytes())


def test_a_result_that_fails_its_check_is_kept_under_another_name(tmp_path, models):
    convert(models, 0, output := tmp_path / "m.onnx")
    with pytest.raises(p2o.P2OError, match=r"m.failed.onnx: note"):
        p2o.convert(models[0][1], output, external_data=True, check=lambda _, draft, __: which(draft, models) == 0)
    assert (which(output, models), which(tmp_path / "m.failed.onnx", models)) == (0, 1)


@pytest.mark.skipif(not os.path.isdir("/proc/self/fd"), reason="lists the open files")
def test_the_weight_file_is_closed_afterwards(tmp_path, models):
    convert(models, 0, tmp_path / "m.onnx")
    assert not [link for link in os.scandir("/proc/self/fd") if os.path.realpath(link).endswith(".pdiparams")]
