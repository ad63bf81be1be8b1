import numpy as np
import pytest

from follower_ros.classes import clustering, triggers
from follower_ros.classes.clustering import ClassVectors
from follower_ros.classes.settings import ClassSettings
from follower_ros.errors import InvalidInput
from support.kinds import WIDTH, vector


def cloud(kind, count, spread=0.3, first=0):
    return np.array([vector(kind, n, spread) for n in range(first, first + count)])


def assess(*clouds, scatter=0.0, entropy=9.0, **settings):
    samples = ClassVectors(np.concatenate(clouds), scatter)
    return triggers.assess(samples, entropy, ClassSettings(**settings))


@pytest.mark.parametrize("kind", range(4))
def test_a_class_of_one_kind_never_fires_however_it_grows(kind):
    vectors = cloud(kind, 150)
    assert all(assess(vectors[:count]).labels is None for count in range(1, 151))


def test_a_small_class_in_few_dimensions_seldom_forms_groups_by_chance():
    clouds = np.random.default_rng(0).normal(size=(200, 14, 6))
    assert sum(assess(one).labels is not None for one in clouds) < len(clouds) / 10


def test_a_class_that_was_mixed_from_its_first_day_is_parted_by_kind():
    vectors = np.array([vector(number % 3, number) for number in range(600)])
    found = assess(vectors)
    assert found.score > found.threshold
    assert (found.labels == np.tile(found.labels[:3], 200)).all()
    assert len(set(found.labels)) == 3


def test_one_or_two_strays_are_no_reason_to_split():
    assert assess(cloud("mug", 40), cloud("ball", 2)).labels is None
    assert assess(cloud("mug", 40), cloud("ball", 3)).labels is not None


def test_a_drift_too_faint_to_form_groups_shows_in_the_spread():
    old, new = cloud("mug", 150), cloud("mug", 100, first=150) + 0.17
    found = assess(old, new)
    assert "spread" in found.reason
    assert np.mean(found.labels == np.repeat([0, 1], [150, 100])) > 0.9
    shuffled = np.random.default_rng(0).permutation(np.concatenate([old, new]))
    assert assess(shuffled).labels is None


@pytest.mark.parametrize("sign", ["+", "-"])
def test_a_change_of_shape_at_equal_spread_shows_in_the_entropy_either_way(sign):
    rng = np.random.default_rng(0)
    ball = rng.normal(size=(100, WIDTH))
    disc = rng.normal(size=(100, WIDTH)) * np.repeat([2, 0], [WIDTH // 4, WIDTH - WIDTH // 4])
    found = assess(disc, ball) if sign == "+" else assess(ball, disc)
    assert f"differs by {sign}" in found.reason


def test_the_same_objects_in_other_light_are_no_reason_to_split():
    day, light = cloud("mug", 8), 0.5 * vector("evening", 0)
    evening = day + light + 0.1 * np.random.default_rng(0).normal(size=day.shape)
    assert assess(day, evening).labels is None
    assert assess(day, cloud("mug", 8, first=8) + light).labels is not None


def test_groups_no_further_apart_than_two_views_of_one_object_stay_together():
    near = cloud("mug", 5, 0.02), cloud("mug", 5, 0.02, first=5) + 0.1
    assert assess(*near, scatter=0.01).labels is not None
    assert assess(*near, scatter=5.0).labels is None


@pytest.mark.parametrize("scale", [1e-3, 1e3])
def test_the_score_does_not_depend_on_the_scale_or_the_origin_of_the_features(scale):
    for vectors in (cloud("mug", 60), np.concatenate([cloud("mug", 30), cloud("ball", 9)])):
        moved = assess(scale * (vectors + 7), scatter=scale**2)
        assert moved.score == pytest.approx(assess(vectors, scatter=1).score, rel=1e-3)


@pytest.mark.parametrize("trigger", ["default", "paper"])
def test_identical_objects_cannot_be_split(trigger):
    assert assess(np.ones((60, 8)), entropy=0.0, trigger=trigger).labels is None


def test_the_papers_trigger_fires_strictly_below_its_threshold():
    vectors = cloud("mug", 12)
    assert assess(vectors, entropy=3.0, trigger="paper").labels is None
    found = assess(vectors, entropy=2.9, trigger="paper")
    assert found.labels is not None
    assert found.score > found.threshold
    assert assess(vectors, entropy=2.9, trigger="paper", min_objects=13).labels is None


def test_a_higher_threshold_holds_a_split_back():
    assert assess(cloud("mug", 4), cloud("ball", 4), split_threshold=10).labels is None


def test_a_forced_partition_has_the_parts_asked_for_or_says_why_not():
    samples = ClassVectors(cloud("mug", 5))
    assert [len(set(clustering.partition(samples, parts))) for parts in (0, 3, 5)] == [2, 3, 5]
    for parts, cause in ((1, "2 to 8"), (9, "2 to 8"), (6, "too few")):
        with pytest.raises(InvalidInput, match=cause):
            clustering.partition(samples, parts)
