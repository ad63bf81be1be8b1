import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from follower_ros.classes import equations
from follower_ros.classes.statistics import Statistics


def filled(rows):
    statistics = Statistics()
    for index, row in enumerate(rows):
        statistics.put(str(index), row)
    return statistics


def test_the_sequential_equations_give_the_batch_values():
    rows = np.random.default_rng(0).normal(5, 2, (40, 6))
    mean, covariance = rows[0], np.zeros((6, 6))
    for count in range(1, len(rows)):
        covariance = equations.updated_covariance(covariance, mean, count, rows[count])
        mean = equations.updated_mean(mean, count, rows[count])
        assert mean == pytest.approx(rows[: count + 1].mean(axis=0))
        assert covariance == pytest.approx(np.cov(rows[: count + 1].T))


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 3)), min_size=20, max_size=120))
def test_any_history_of_objects_coming_changing_and_going_matches_the_batch(steps):
    rng, statistics, kept = np.random.default_rng(0), Statistics(), {}
    for key, keep in steps:
        if keep:
            kept[str(key)] = rng.normal(3, 1, 4)
            statistics.put(str(key), kept[str(key)])
        else:
            kept.pop(str(key), None)
            statistics.remove(str(key))
        if len(kept) > 1:
            rows = np.array(list(kept.values()))
            assert np.allclose(statistics.mean, rows.mean(axis=0))
            assert statistics.variability()[2] == pytest.approx(np.cov(rows.T).trace())
        if len(kept) > 5:
            assert np.allclose(statistics.covariance, np.cov(rows.T))


@pytest.mark.parametrize("count", [5, 17, 60])
def test_variability_is_that_of_the_full_covariance_with_few_samples_or_many(count):
    rows = np.random.default_rng(count).normal(size=(count, 16)) * np.arange(1, 17)
    covariance = np.cov(rows.T)

    def bits(values):
        shares = values[values > 1e-9] / values.sum()
        return -(shares * np.log2(shares)).sum()

    expected = bits(np.diag(covariance)), bits(np.linalg.eigvalsh(covariance)), covariance.trace()
    assert filled(rows).variability() == pytest.approx(expected)


def test_a_ball_has_the_most_entropy_and_a_line_none():
    ball = np.concatenate([np.eye(8), -np.eye(8)])
    assert filled(ball).variability()[:2] == pytest.approx((3, 3))
    line = np.outer(np.arange(20), np.eye(8)[0])
    assert filled(line).variability()[:2] == pytest.approx((0, 0), abs=1e-9)


def test_only_the_eigenvalue_entropy_sees_a_slanted_line():
    slanted = np.outer(np.arange(20), np.ones(8))
    assert filled(slanted).variability()[:2] == pytest.approx((3, 0), abs=1e-9)


def test_identical_objects_have_no_variability():
    assert filled(np.ones((9, 4))).variability() == (0, 0, 0)


def test_a_large_class_builds_its_covariance_once_it_is_looked_at():
    statistics = filled(np.random.default_rng(0).normal(size=(20, 4)))
    assert statistics.covariance is None
    statistics.variability()
    assert statistics.covariance is not None


def test_a_small_class_of_long_vectors_builds_no_covariance():
    rows = np.random.default_rng(0).normal(size=(5, 500_000))  # Its covariance would be 2 TB.
    assert filled(rows).variability()[1] == pytest.approx(2, abs=0.01)
