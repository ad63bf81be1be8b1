import math
from dataclasses import replace

import pytest

from follower_ros.core.encounter import WHOLE
from follower_ros.errors import InvalidInput
from follower_ros.tools.evaluation.protocols import taught
from follower_ros.tools.evaluation.trial import Trial
from support.points import point
from support.studies import clouds, on_a_line


def test_five_objects_in_six_are_taught_once_and_all_else_is_shown():
    study = clouds(12, 3, 0.3)
    run = taught.run(study, 0)
    assert len({study.truths[decision.sample] for decision in run.taught}) == len(run.taught) == 10
    assert sorted(decision.sample for decision in run.taught + run.shown) == list(range(36))
    assert not any(decision.asked for decision in run.shown)


@pytest.mark.parametrize("condition", ["one_photo", "one_frame"])
def test_single_frames_stand_in_for_the_sequences_on_one_side_only(condition):
    def moved(sample):
        return replace(sample, frames=(point(100 + sample.encounter.blocks[WHOLE][0]),))

    study = on_a_line(("cup", 0), ("cup", 0.25), ("pen", 5), ("pen", 5.25))
    study = replace(study, samples=list(map(moved, study.samples)))
    assert taught.measure(study)["recall"].mean == 1
    assert taught.measure(study, taught.CONDITIONS[condition])["recall"].mean == 0


def test_names_are_scored_at_the_own_threshold_and_at_the_best_one():
    shown = [("cup", 0.25), ("pen", 0.5), ("cup", -0.75), ("cup", -3), ("key", 9)]
    study = on_a_line(("cup", 0), *shown)
    trial = Trial(study, 0)
    run = taught.Naming([trial.teach(0)], [trial.probe(sample) for sample in range(1, 6)])
    assert taught.scores(study, run) == {
        "recall_at_90_precision": 1 / 3,
        "precision": 2 / 3,
        "recall": 2 / 3,
        "misnamed": 1 / 5,
        "strangers_named": 1 / 2,
    }


def test_a_run_whose_taught_objects_never_come_back_has_no_recall():
    study = on_a_line(("cup", 0), ("pen", 5), ("pen", 6))
    trial = Trial(study, 0)
    run = taught.Naming([trial.teach(0)], [trial.probe(1), trial.probe(2)])
    assert math.isnan(taught.scores(study, run)["recall_at_90_precision"])


@pytest.mark.parametrize(("learning", "recall"), [(False, 1 / 3), (True, 1)])
def test_only_a_memory_that_goes_on_learning_follows_an_object_that_drifts(learning, recall):
    shown = [(name, start + 0.75 * n) for name, start in (("a", 0), ("b", 50)) for n in range(4)]
    study = on_a_line(*shown)
    from_its_start = next(n for n in range(50) if taught.run(study, n).taught[0].sample % 4 == 0)
    run = taught.run(study, from_its_start, taught.Condition(learning=learning))
    assert taught.scores(study, run, learning)["recall"] == recall


def test_objects_seen_only_once_are_refused():
    with pytest.raises(InvalidInput, match="seen twice"):
        taught.measure(clouds(4, 1, 0.1))
