import math

import pytest
from scipy import stats

from follower_ros.tools.evaluation.intervals import Estimate, binned_curve, estimate


def test_the_interval_is_students_over_the_runs_that_were_measured():
    values = [0.2, 0.5, 0.4, 0.9]
    found = estimate([*values, math.nan])
    low, high = stats.t.interval(0.95, 3, 0.5, stats.sem(values))
    assert (found.mean - found.ci95, found.mean + found.ci95) == pytest.approx((low, high))
    assert found.runs == 4


def test_a_curve_averages_neighbouring_steps_of_runs_of_any_length():
    curve = binned_curve([[0, 1] * 8, [0] * 14])
    assert curve.x.tolist() == [1.5 + 2 * point for point in range(8)]
    assert curve.mean.tolist() == [0.25] * 7 + [0.5]


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (Estimate(0.4567, 0.0123, 5), "0.457 ± 0.012"),
        (Estimate(-0.0001, math.nan, 1), "0.000"),
        (Estimate(41.25, 2.04, 5), "41.2 ± 2.0"),
        (estimate([]), "n/a"),
        (estimate([7, 17]), "12.0 (7.0 to 17.0)"),
        (estimate([0.5, 0.5]), "0.500"),
    ],
)
def test_an_estimate_is_written_with_no_more_than_it_knows(value, text):
    assert value.text() == text
