import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from follower_ros.tools.evaluation import metrics


@pytest.mark.parametrize(
    ("neighbour", "seen", "right"),
    [("cup", True, True), ("box", True, False), (None, True, False), (None, False, True)],
)
def test_a_decision_is_right_as_equation_4_has_it(neighbour, seen, right):
    assert metrics.is_right("cup", neighbour, seen) is right


def test_ids_are_scored_by_the_object_that_most_of_their_encounters_show():
    truths, ids = list("aaaabbc"), list("1123133")
    # 1 and 2 stand for a, and so does 3, by its earliest encounter.
    assert metrics.wrong_id_share(truths, ids) == pytest.approx(3 / 7)
    assert metrics.duplicate_ids(truths, ids) == pytest.approx(2 / 3)


def test_clustering_scores_ignore_what_the_ids_are_called():
    assert metrics.ari(list("aabbc"), list("yyxxz")) == metrics.ami(list("aab"), list("yyx")) == 1
    assert metrics.ari(list("aabb"), list("xxxx")) == 0


def test_calibration_error_weighs_each_tenth_by_its_decisions():
    confidences = [0.95] * 3 + [0.55, 0.2]
    error = metrics.calibration_error(confidences, [1, 1, 0, 1, math.nan])
    assert error == pytest.approx((3 * abs(0.95 - 2 / 3) + 0.45) / 4)


def test_what_has_nothing_to_measure_is_not_a_number():
    values = [metrics.mean([]), metrics.ari([], []), metrics.calibration_error([], [])]
    assert np.isnan([*values, metrics.duplicate_ids([], [])]).all()


@given(st.lists(st.tuples(st.integers(0, 5), st.booleans()), max_size=12), st.floats(0.1, 1))
def test_recall_at_a_precision_is_that_of_the_best_threshold(guesses, wanted):
    positives = sum(right for _, right in guesses) + 2
    best = 0.0
    for threshold in range(6):
        named = [right for score, right in guesses if score >= threshold]
        if named and sum(named) / len(named) >= wanted:
            best = max(best, sum(named) / positives)
    curve = metrics.precision_recall([g[0] for g in guesses], [g[1] for g in guesses], positives)
    assert metrics.recall_at(wanted, *curve) == pytest.approx(best)
