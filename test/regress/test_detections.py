import numpy as np
import pytest

from p2o import P2OError
from p2o.comparison import Tolerance
from p2o.regress.detections import read_compare_config
from p2o.regress.fields import Field

ROWS = np.float32([[0, 0.9, 10], [1, 0.8, 20], [0, 0.7, 30]])
MASKS = np.arange(12).reshape(3, 2, 2)
SHUFFLE = [2, 0, 1]
MATCH = {"mode": "instance_row_match", "match_columns": [1, 2], "exact_columns": [0], "reorder_outputs": [0, 1]}


def passes(config, got, want):
    differences = read_compare_config(Field(config)).compare(got, want, Tolerance(scaled=False))
    return [difference.passed for difference in differences]


@pytest.mark.parametrize(
    "config", [MATCH, {"mode": "instance_row_sort", "sort_columns": [1], "reorder_outputs": [0, 1]}]
)
def test_rows_are_paired_and_the_other_outputs_follow(config):
    assert passes(config, [ROWS[SHUFFLE], MASKS[SHUFFLE]], [ROWS, MASKS]) == [True, True]
    assert passes(config, [ROWS[SHUFFLE], MASKS], [ROWS, MASKS]) == [True, False]
    assert passes(config, [ROWS[[0, 0, 1]], MASKS], [ROWS, MASKS])[0] is False
    assert passes(config, [ROWS[:2], MASKS[:2]], [ROWS, MASKS]) == [False, False]
    assert passes(config, [ROWS[:0], MASKS[:0]], [ROWS[:0], MASKS[:0]]) == [True, True]


def test_rows_that_tie_are_paired_by_their_masks():
    got, want = [ROWS[[0, 0, 0]], MASKS[SHUFFLE]], [ROWS[[0, 0, 0]], MASKS]
    assert passes(MATCH, got, want) == [True, False]
    assert passes(MATCH | {"tie_group_columns": [0, 1], "tie_aware_outputs": [1]}, got, want) == [True, True]


@pytest.mark.parametrize(
    ("rule", "column", "passed"),
    [
        ("permutation_columns", [1, 5, 6], True),
        ("permutation_columns", [1, 1, 6], True),
        ("permutation_columns", [5, 1, 6], False),
        ("pairwise_order_columns", [1, 5, 6], True),
        ("pairwise_order_columns", [1, 1, 6], False),
    ],
)
def test_columns_that_hold_an_order(rule, column, passed):
    got = np.float32(np.column_stack([ROWS[:, :2], column]))
    assert passes({"per_output": {"0": {rule: [2]}}}, [got], [ROWS]) == [passed]


@pytest.mark.parametrize(("error", "passed"), [(MASKS == 0, True), (2 * (MASKS == 0), False), (1, False)])
def test_integer_tolerance(error, passed):
    config = {"per_output": {"0": {"int_tolerance": {"max_abs": 1, "mean_abs": 0.5}}}}
    assert passes(config, [MASKS + error], [MASKS]) == [passed]


def test_a_column_that_is_not_there():
    with pytest.raises(P2OError, match="names an output or a column that is not there"):
        passes(MATCH | {"match_columns": [7]}, [ROWS, MASKS], [ROWS, MASKS])
