"""Programs that Paddle 1.8.5 and 2.6.2 wrote and ran. scripts/legacy/cases has their source."""

import pytest
from formats.pdmodel.archives import FOLDER, read_archive, recorded

from p2o.formats.mlir.reader import read_mlir
from p2o.formats.mlir.writer import to_text
from p2o.formats.model import import_model
from support import assert_same, run_onnx, to_onnx

CASES = [(file.stem.removeprefix("paddle-"), name) for file in sorted(FOLDER.iterdir()) for name in read_archive(file)]


@pytest.mark.parametrize(("release", "name"), CASES)
def test_it_matches_the_release_that_wrote_it(release, name, tmp_path):
    recording = recorded(name, release)
    model, warnings = to_onnx(import_model(recording.save(tmp_path)))
    assert not warnings
    for feed, expected in recording.samples():
        assert_same(run_onnx(model, feed), expected)


@pytest.mark.parametrize(("release", "name"), [("1.8.5", "static_rnn"), ("2.6.2", "traced_python"), ("2.6.2", "lstm")])
def test_a_trip_through_text_changes_nothing(release, name, tmp_path):
    module = import_model(recorded(name, release).save(tmp_path))
    (tmp_path / "model.mlir").write_text(to_text(module, folder=tmp_path))
    assert to_onnx(read_mlir(tmp_path / "model.mlir")) == to_onnx(module)
