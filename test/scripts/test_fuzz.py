"""A seeded slice of scripts/fuzz.py: mutated programs, weights, archives and MLIR text never give a traceback."""

import runpy
from pathlib import Path

from formats.pdmodel.archives import FOLDER as RECORDINGS

from support import normal, save_model
from support.model_files import copy_example

fuzz = runpy.run_path(Path(__file__).parents[2] / "scripts" / "fuzz.py")["fuzz"]


def with_control_flow(x):
    while x.sum() < 10:
        x = x * 2 if x.max() > 1 else x + 1
    return x


def test_each_mutant_converts_or_is_refused(tmp_path):
    example = copy_example(tmp_path / "example")
    (example / "inference.yml").write_text("Global:\n  model_name: a\nPostProcess:\n  character_dict: [a, b]\n")
    looping = save_model(with_control_flow, tmp_path / "looping", {"x": normal(3)})
    assert fuzz([example, looping], count=300, seed=0).keys() == {"converted", "refused"}


def test_each_legacy_mutant_converts_or_is_refused():
    assert fuzz(sorted(RECORDINGS.iterdir()), count=150, seed=0).keys() == {"converted", "refused"}


def test_a_fault_is_counted(tmp_path, monkeypatch):
    monkeypatch.setattr("p2o.convert", lambda *_: 1 / 0)
    assert any(outcome.startswith("ZeroDivisionError") for outcome in fuzz([copy_example(tmp_path)], count=9, seed=0))
