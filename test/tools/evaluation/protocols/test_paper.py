from collections import Counter
from dataclasses import replace

import pytest

from follower_ros.errors import InvalidInput
from follower_ros.tools.evaluation.protocols import paper
from support.studies import clouds, drawn


@pytest.fixture(scope="module")
def results():
    return paper.measure(clouds(40, 5, 0.55, runs=4))


def test_a_set_of_the_papers_shape_is_split_as_in_the_paper():
    study = clouds(100, 5, 0.1)
    training, held_out, unsupervised = paper.partition(study, 0)

    def shape(samples):
        return Counter(Counter(study.truths[sample] for sample in samples).values())

    assert (shape(training["devel"]), shape(held_out)) == ({4: 90}, {1: 90})
    assert shape(unsupervised["random"]) == {5: 10}
    assert sorted(training["random"] + held_out + unsupervised["devel"]) == list(range(500))


def test_fullower_asks_about_everything_and_follower_less_and_less(results):
    follower, fullower = (results.trainings["devel"][name] for name in ("follower", "fullower"))
    assert fullower.scores["answers"].mean == 36 * 4 - 1
    assert follower.curves["asked"].mean[0] > 0.5 > 0.3 > follower.curves["asked"].mean[-1]


def test_held_out_sequences_turn_from_unseen_to_seen(results):
    curves = results.trainings["devel"]["fullower"].curves
    seen, unseen = curves["held_out_seen"].mean, curves["held_out_unseen"].mean
    assert seen[0] < 0.2 < 0.5 < seen[-1]
    assert unseen[0] > 0.5
    assert unseen[-1] == 0
    assert (seen + unseen <= 1).all()


def test_both_orders_of_training_get_about_as_many_answers(results):
    assert len(results.unsupervised) == 12
    for level in results.unsupervised:
        assert level.scores["asked"].mean == pytest.approx(level.wanted_share, abs=0.08)


def test_decisions_hold_each_encounter_once_and_questions_only_in_training(results):
    for run in results.decisions:
        assert sorted(decision.sample for decision in run) == list(range(200))
        assert {d.columns["phase"] for d in run if d.asked} == {"training"}


def test_objects_may_have_any_number_of_sequences():
    study = clouds(9, 4, 0.5, runs=3)
    uneven = [s for at, s in enumerate(study.samples) if at % 4 <= at // 4 % 4]
    for run in paper.measure(replace(study, samples=uneven)).decisions:
        assert sorted(decision.sample for decision in run) == list(range(len(uneven)))


def test_the_default_method_goes_through_the_same_phases():
    results = paper.measure(drawn(5, 3))
    assert results.trainings["devel"]["fullower"].scores["ari"].mean == 1
    assert Counter(d.columns["phase"] for d in results.decisions[0]) == {
        "training": 6,
        "held_out": 3,
        "unsupervised": 6,
    }


def test_too_few_objects_are_refused():
    with pytest.raises(InvalidInput, match="four objects"):
        paper.measure(clouds(3, 5, 0.1))
