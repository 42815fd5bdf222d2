import numpy as np
import pytest

from p2o.comparison import Tolerance, compare


@pytest.mark.parametrize(
    ("got", "want", "passed"),
    [
        ([1.0005, np.nan, np.inf], [1.0, np.nan, np.inf], True),
        ([1.002], [1.0], False),
        ([np.nan], [1.0], False),
        ([np.inf], [-np.inf], False),
        ([0.0, 0.0], [1e-5, 2e-5], False),
        ([0.005, 300.0, 500.0], [0.0, 300.0, 500.0], True),
        ([0.1, 0.2, 0.35, -1e9], [0.1, 0.2, 0.3, -1e9], False),
        ([[0.51, 300.0, 400.0], [0.5, 500.0, 600.0]], [[0.5, 300.0, 400.0], [0.5, 500.0, 600.0]], False),
        ([2**60 + 1], [2**60], False),
        ([1], [1.0], False),
        ([[1.0]], [1.0], False),
        ([], [], True),
        (True, True, True),
    ],
)
def test_what_passes(got, want, passed):
    assert compare(np.array(got), np.array(want), Tolerance()).passed is passed


def test_errors_are_measured():
    difference = compare(np.float32([1, 2, 3, 4]), np.float32([1, 2, 3, 6]), Tolerance())
    assert str(difference) == "float32[4], largest error 2, mean 0.5, 1 of 4 values differ"
