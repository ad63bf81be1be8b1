from dataclasses import replace

import pytest

from follower_ros.errors import InvalidInput
from follower_ros.tools.evaluation.protocols import strangers
from follower_ros.tools.evaluation.samples import Sample
from follower_ros.tools.evaluation.study import Study
from support.points import point
from support.studies import PAPER, drawn


def study_of(*sequences, runs=2):
    """Each as its object and where its first photo lies. Less than 1 apart is one object."""
    samples = [
        Sample(point(x), name, name[:-1], f"{name}/{at}", (point(x),))
        for at, (name, x) in enumerate(sequences)
    ]
    return Study(samples, PAPER, runs=runs)


def test_the_shares_are_of_the_photos_of_strangers_and_of_taught_objects():
    cups = [("cup1", 0), ("cup1", 0.5), ("cup2", 0.25), ("cup2", -100)]
    study = study_of(*cups, ("box1", 20), ("box1", 0))
    scores = [strangers.scores(study, strangers.run(study, number)) for number in range(2)]
    expected = [(0.5, 0.5, 0.25, 0.5, 0), (1, 0, 0.25, 0, 0)]
    assert sorted(tuple(one.values()) for one in scores) == expected


@pytest.mark.parametrize("seed", range(3))
def test_each_object_is_taught_from_its_first_sequence_once_before_any_is_again(seed):
    study = replace(drawn(6, 2), seed=seed)
    runs = [strangers.run(study, number) for number in range(3)]
    assert sorted(d.sample for run in runs for d in run.taught) == list(range(0, 12, 2))
    for run in runs:
        assert [study.samples[d.sample].category for d in run.taught] == ["kind0", "kind1"]
        assert sorted(d.sample for d in run.decisions()) == list(range(12))


def test_a_photo_that_was_shown_leaves_no_trace():
    study = drawn(3, 3)
    last = strangers.run(study, 0).shown[-1]
    fewer = replace(study, samples=[*study.samples[::3], study.samples[-1]])
    again = strangers.run(fewer, 0).shown[-1]
    assert (again.name, again.probability) == (last.name, last.probability)


def test_a_set_with_no_two_objects_of_a_category_is_refused():
    with pytest.raises(InvalidInput, match="two objects or more of one category"):
        strangers.findings(study_of(("cup1", 0), ("box1", 9)))
