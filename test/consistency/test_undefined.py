from pathlib import Path

import numpy as np
import pytest

from consistency.harness import trace
from consistency.undefined import UNDEFINED, format_table
from support import run_onnx, run_paddle, to_onnx


@pytest.mark.parametrize("entry", UNDEFINED, ids=[entry.case for entry in UNDEFINED])
def test_the_model_does_what_the_table_says(entry, tmp_path):
    feed = trace(entry.example, True, tmp_path)
    ours = run_onnx(to_onnx(tmp_path)[0], feed)[0]
    assert entry.holds(ours), ours
    if entry.is_repeatable:
        theirs = run_paddle(tmp_path, feed)[0]
        assert not np.array_equal(ours, theirs, equal_nan=True), "it matches Paddle, so take it off the list"


def test_the_docs_have_the_table():
    page = Path(__file__).parents[2] / "docs/exactness.md"
    assert page.read_text("utf-8").endswith(format_table()), "run make generate"
