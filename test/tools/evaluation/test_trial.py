import math
from dataclasses import replace

from follower_ros.core.encounter import SECOND
from follower_ros.recognition.recognizer import Recognizer
from follower_ros.recognition.teaching import teach
from follower_ros.storage.memory_store import MemoryStore
from follower_ros.tools.evaluation.protocols import stream
from follower_ros.tools.evaluation.trial import Trial
from support import points
from support.studies import clouds, drawn, on_a_line


def grouped(decisions):
    ids = [decision.object_id for decision in decisions]
    return [ids.index(one) for one in ids]


def test_accuracy_is_of_the_unaided_decision_and_ids_are_those_after_the_answer():
    decisions = stream.run(on_a_line(("cup", 0), ("cup", 5), ("box", 5.5), asking="always"), 0)
    assert [(d.known, d.right, d.asked) for d in decisions] == [
        (False, 1, False),
        (False, 0, True),
        (True, 0, True),
    ]
    assert grouped(decisions) == [0, 0, 2]


def test_the_operator_judges_the_picture_shown_and_not_the_object_that_it_is_filed_under():
    trial = Trial(on_a_line(("cup", 0), ("box", 0.5), ("cup", 0.75)), 0)
    trial.show(0), trial.show(1)
    trial.recognizer.settings = replace(trial.recognizer.settings, asking="always")
    assert trial.show(2).neighbour == 1
    assert grouped(trial.decisions()) == [0, 0, 2]


def test_questions_that_nobody_answers_count_as_asked_and_change_nothing():
    decisions = stream.run(on_a_line(("cup", 0), ("cup", 5), asking="always", operator=False), 0)
    assert [decision.asked for decision in decisions] == [False, True]
    assert grouped(decisions) == [0, 1]


def test_the_hourly_limit_binds_only_at_a_recordings_own_stamps():
    study = clouds(10, 3, 0.3).with_settings(asking="always", max_questions_per_hour=5)
    assert sum(decision.asked for decision in stream.run(study, 0)) == 29
    timed = replace(study, order="recorded", timed=True)
    assert sum(decision.asked for decision in stream.run(timed, 0)) == 5


def test_stamps_say_only_at_which_step_an_encounter_came(monkeypatch):
    met, observe = [], Recognizer.observe
    monkeypatch.setattr(Recognizer, "observe", lambda r, e: met.append(e) or observe(r, e))
    stream.run(clouds(4, 3, 0.3, order="random"), 0)
    assert [(one.start - met[0].start) / SECOND for one in met] == list(range(0, 720, 60))
    assert all(one.views[0].stamp == one.start for one in met)


def test_without_an_operator_other_labels_change_no_decision():
    study = drawn(4, 3, order="random", operator=False)
    relabelled = [replace(s, truth=f"x{at % 5}", source="?") for at, s in enumerate(study.samples)]
    first, second = stream.run(study, 0), stream.run(replace(study, samples=relabelled), 0)
    assert [(d.object_id, d.asked) for d in first] == [(d.object_id, d.asked) for d in second]


def test_an_encounter_that_memory_dropped_keeps_its_object():
    trial = Trial(drawn(1, 16).with_settings(max_encounters_per_object=2, asking="never"), 0)
    for sample in range(16):
        trial.show(sample)
    memory = trial.recognizer.memory
    assert len(memory.encounters) < 16
    assert {decision.object_id for decision in trial.decisions()} == set(memory.objects)


def test_a_probe_and_a_trial_left_alone_leave_memory_as_it_was():
    trial = Trial(on_a_line(("cup", 0), ("cup", 0.5), ("box", 9), asking="always"), 0)
    cup = trial.show(0).object_id
    alone = trial.alone()
    assert trial.probe(1).object_id == alone.show(1).object_id == cup
    assert not alone.show(2).asked
    assert len(trial.recognizer.memory.encounters) == 1


def test_a_stores_named_objects_are_scored_by_name_and_its_others_not_at_all(tmp_path):
    with MemoryStore(tmp_path) as store:
        robot = points.recognizer(store)
        teach(robot, points.point(0), "My Cup")
        robot.observe(points.point(20))
        rows = list(store.rows())
    shown = [("my cup", 0.25), ("box", -0.5), ("pen", 20.5)]
    cup, box, pen = stream.run(on_a_line(*shown, stored=rows), 0)
    assert (cup.name, cup.seen, cup.right, box.right) == ("My Cup", True, 1, 0)
    assert pen.known
    assert math.isnan(pen.right)
