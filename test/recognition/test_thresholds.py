import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from follower_ros.recognition.thresholds import decision_band, recognition_threshold

# Few different distances, so that ties are common.
answers = st.lists(st.tuples(st.integers(0, 9).map(lambda n: n / 4), st.booleans()), max_size=16)
untied = st.lists(st.booleans(), min_size=1, max_size=24).map(
    lambda same: [(float(i), s) for i, s in enumerate(same)]
)
alphas = st.sampled_from([0.0, 0.05, 0.2, 0.35, 0.5, 0.9, 1.0])


def arrays(k):
    k = sorted(k, key=lambda answer: answer[0])
    return np.array([d for d, _ in k], float), np.array([s for _, s in k], bool)


def cuts(k):
    """Every threshold that parts K in another way."""
    values = sorted({d for d, _ in k})
    return [values[0] - 1, *(value + 0.01 for value in values)]


def agreement(k, threshold):
    return sum((d < threshold) == same for d, same in k)


def entropy(labels):
    shares = [labels.count(value) / len(labels) for value in set(labels)]
    return -sum(share * math.log2(share) for share in shares)


def parts(k, lower, upper):
    return (
        [same for d, same in k if d < lower],
        [same for d, same in k if lower <= d <= upper],
        [same for d, same in k if d > upper],
    )


def objective(k, lower, upper):
    below, inside, above = parts(k, lower, upper)
    return entropy(inside) - entropy(below) - entropy(above)


def width(k, alpha):
    return math.ceil(Fraction(str(alpha)) * len(k))


@given(answers.filter(len))
@example([(1.0, True), (2.0, True)])
@example([(1.0, False), (2.0, False)])
@example([(1.0, True), (1.0, False), (1.0, True)])
def test_single_threshold_agrees_with_as_many_answers_as_any(k):
    best = max(agreement(k, threshold) for threshold in cuts(k))
    assert agreement(k, recognition_threshold(*arrays(k))) == best


@given(st.one_of(answers.filter(len), untied), alphas)
@example([(float(i), True) for i in range(20)], 0.35)
@example([(float(i), False) for i in range(20)], 0.35)
@example([(1.0, True), (1.0, False), (1.0, True)], 0.5)
def test_band_is_the_best_window_of_the_stated_size(k, alpha):
    windows = [
        (lower, upper)
        for lower in cuts(k)
        for upper in cuts(k)
        if lower <= upper and len(parts(k, lower, upper)[1]) == width(k, alpha)
    ]
    band = decision_band(*arrays(k), alpha)
    assert band.lower <= band.upper
    if windows:
        assert len(parts(k, *band)[1]) == width(k, alpha)
        assert objective(k, *band) == pytest.approx(max(objective(k, *w) for w in windows))
    else:  # every window of that size would part equal distances
        assert len(parts(k, *band)[1]) > width(k, alpha)


@given(untied)
def test_alpha_of_one_asks_about_every_distance_seen(k):
    assert len(parts(k, *decision_band(*arrays(k), 1.0))[1]) == len(k)


@given(untied)
def test_alpha_of_zero_closes_the_band(k):
    band = decision_band(*arrays(k), 0.0)
    assert band.lower == band.upper


@given(alphas)
def test_with_no_answers_everything_is_in_the_band(alpha):
    assert decision_band(*arrays([]), alpha) == (-math.inf, math.inf)


def test_thresholds_lie_midway_between_distances():
    k = [(1.0, True), (2.0, True), (4.0, False), (5.0, True), (8.0, False), (9.0, False)]
    assert recognition_threshold(*arrays(k)) == 3.0
    assert decision_band(*arrays(k), 1 / 3) == (3.0, 6.5)
