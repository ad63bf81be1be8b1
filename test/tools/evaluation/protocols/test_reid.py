from dataclasses import replace

import numpy as np
import pytest

from follower_ros.core.encounter import WHOLE
from follower_ros.errors import InvalidInput
from follower_ros.tools.evaluation.protocols import reid
from support.studies import clouds, drawn


def test_rank_1_is_that_of_a_plain_nearest_neighbour_search():
    study = clouds(12, 3, 0.9, runs=1)
    results = reid.measure(study)
    means = np.array([sample.encounter.blocks[WHOLE] for sample in study.samples], float)
    samples = [decision.sample for decision in results.decisions[0]]
    stored, queries = means[samples[:12]], means[samples[12:]]
    nearest = np.linalg.norm(queries[:, None] - stored, axis=2).argmin(axis=1)
    assert len(set(samples)) == 24
    assert 0 < results.all_objects["sequences"].mean[-1] == np.mean(nearest == range(12)) < 1


def test_sequences_beat_noisy_frames_and_more_objects_are_harder():
    results = reid.measure(clouds(12, 2, 0.1, frame_noise=1.2, runs=6))
    sequences, frames = results.all_objects["sequences"], results.all_objects["frames"]
    assert (sequences.x[0], sequences.x[-1]) == (2, 12)
    assert frames.mean[-1] < min(sequences.mean[-1], frames.mean[0]) - 0.1
    assert results.one_category["frames"].x.tolist() == [2, 3]


def test_without_categories_the_default_method_is_scored_among_all_objects():
    study = drawn(4, 2)
    results = reid.measure(replace(study, samples=[replace(s, category="") for s in study.samples]))
    assert results.all_objects["sequences"].mean[-1] == 1
    assert results.one_category == {}


def test_objects_seen_only_once_are_refused():
    with pytest.raises(InvalidInput, match="seen twice"):
        reid.measure(clouds(4, 1, 0.1))
