"""What a release wrote opens in every later one. The files in v1/ are never regenerated."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from p2o.tools import opt, regress, translate
from support import assert_same, run_onnx

STORED = Path(__file__).with_name("v1")


@pytest.fixture
def stored(tmp_path):
    """A copy, since a folder may be moved as a whole."""
    return shutil.copytree(STORED, tmp_path / "moved")


@pytest.mark.parametrize("name", [file.relative_to(STORED).as_posix() for file in sorted(STORED.glob("*/*.mlir"))])
def test_text_opens_and_gives_paddles_outputs(stored, name):
    text, result = stored / name, stored / "result.onnx"
    again = text.with_name("again.mlir")
    passes = ["--paddle-to-onnx-pipeline"] if text.stem == "paddle" else []
    assert opt.main([str(text), *passes, "-o", str(again)]) == 0
    sample = dict(np.load(text.with_name("sample.npz")))
    expected = sample.pop("output_0")
    for exported in (again,) if passes else (text, again):
        assert translate.main(["--export-onnx", str(exported), "-o", str(result)]) == 0
        assert_same(run_onnx(result.read_bytes(), sample), [expected])


def test_a_manifest_opens_whole(stored):
    report = stored / "report.json"
    assert regress.main(["diff", "--manifest", str(stored / "manifest.json"), "--json-out", str(report)]) == 0
    assert all(name in json.dumps(json.loads(report.read_text())) for name in ("layers", "loop", "baseline"))
