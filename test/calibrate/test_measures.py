"""The arithmetic that the search rests on."""

import itertools

import numpy as np
import pytest

from p2o.calibrate.agreement import agreement, assured_agreement
from p2o.calibrate.cut import best_subset
from p2o.calibrate.statistics import Observer
from p2o.passes.precision.rounding import round_filters


@pytest.mark.parametrize(
    ("got", "want", "expected"),
    [
        ([1.0, 1, 0, 0], [0.0, 1, 1, 0], 1 / 3),
        ([3.0, -3], [3.0, -4], 1 - 1 / 25),
        ([3.0, -np.inf], [3.0, -np.inf], 1),
        ([3.0, np.nan], [3.0, 2], 0),
        ([0.0, 0], [0.0, 0], 1),
        ([1, 2, 3, 5], [1, 2, 3, 4], 0.75),
        ([1, 2], [1, 2, 3], 0),
    ],
)
def test_agreement(got, want, expected):
    assert agreement([np.array(got)], [np.array(want)]) == pytest.approx(expected)


def test_errors_that_vary_between_samples_assure_less():
    want = [np.array([10.0])] * 4
    even, uneven = [np.array([11.0])] * 4, [np.array([12.0]), *want[1:]]
    assert agreement(even, want) == agreement(uneven, want) == pytest.approx(assured_agreement(even, want))
    assert assured_agreement(uneven, want) < agreement(uneven, want) - 0.02


@pytest.mark.parametrize("seed", range(20))
def test_the_cut_finds_the_best_subset(seed):
    random = np.random.default_rng(seed)
    profits = dict(enumerate(random.integers(-20, 20, 7).tolist()))
    borders = random.integers(0, [7, 7, 12], (9, 3)).tolist()

    def worth(chosen):
        return sum(map(profits.get, chosen)) - sum(cost for a, b, cost in borders if (a in chosen) != (b in chosen))

    subsets = (subset for count in range(8) for subset in itertools.combinations(profits, count))
    assert worth(best_subset(profits, borders)) == max(map(worth, subsets))


def test_rounding_errors_cancel_on_correlated_inputs_with_a_mean():
    random = np.random.default_rng(0)
    x = 5 + random.standard_normal((2000, 4)) @ random.standard_normal((4, 96)) + random.normal(0, 0.1, (2000, 96))
    filters, bias = random.standard_normal((8, 1, 96)), random.standard_normal(8)
    observer = Observer(axis=-1, samples=1, finds_directions=True)
    observer.add(x)
    levels, steps, corrected = round_filters(filters, bias, observer.channels(), input_step=0.1)

    exact = x @ filters[:, 0].T + bias
    errors = x @ (levels[:, 0].T * steps) + corrected - exact
    errors_of_nearest = x @ (np.round(filters[:, 0].T / steps) * steps) + bias - exact
    assert errors.std(0).mean() < 0.3 * errors_of_nearest.std(0).mean()
    assert np.abs(errors.mean(0)).max() < 1e-4 < np.abs(errors_of_nearest.mean(0)).max()
