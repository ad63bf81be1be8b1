from dataclasses import replace

import numpy as np
import pytest

from follower_ros.core.encounter import CLASS, WHOLE
from follower_ros.errors import Conflict, InvalidInput, NotFound, WrongEmbedder
from follower_ros.recognition import retention, teaching
from follower_ros.recognition.changes import changes_after
from follower_ros.recognition.questions import Answer
from support import looks
from support.points import meaning, point, recognizer


def seen(robot, *args, **fields):
    return robot.observe(point(*args, **fields)).recognitions[0]


def test_with_no_operator_the_prior_tells_known_from_new():
    robot = recognizer()
    first, near, far = seen(robot, 0), seen(robot, 0.5), seen(robot, 5)
    assert [first.status, near.status, far.status] == ["new", "known", "new"]
    assert near.object_id == first.object_id != far.object_id
    assert near.distance == 0.5


def test_the_paper_asks_ten_questions_and_then_only_inside_the_band():
    robot = recognizer(asking="unsure", effort=0.2)
    robot.observe(point(0))
    x = 0
    for step in range(1, 11):  # steps of up to 5 are the same object
        x += step
        question = robot.observe(point(x)).question
        robot.answer(Answer(question.id, "same" if step <= 5 else "none"))
    below, inside, above = (robot.observe(point(x, y)) for x, y in [(0, 2), (21, 5.75), (55, 9)])
    assert [outcome.question is not None for outcome in (below, inside, above)] == [0, 1, 0]
    assert [o.recognitions[0].status for o in (below, inside, above)] == ["known", "asking", "new"]


def test_always_asking_asks_about_everything_but_the_first():
    robot = recognizer(asking="always")
    asked = []
    for x in range(30):
        question = robot.observe(point(x)).question
        asked.append(question is not None)
        if question:
            robot.answer(Answer(question.id, "same"))
    assert asked == [False] + [True] * 29
    assert len(robot.memory.objects) == 1


def test_the_paper_measures_stored_answers_in_its_own_units():
    robot = recognizer(asking="always")
    robot.observe(point(0))
    robot.answer(Answer(robot.observe(point(4)).question.id, "same"))
    with robot.change():
        for pair in list(robot.memory.pairs.values()):
            robot.memory.put(replace(pair, distance=0.01))  # as another method or embedder had it
    assert robot.recognize(point(7)).recognitions[0].status == "known"


def test_an_answer_publishes_a_new_revision_decided_by_the_operator():
    robot = recognizer(asking="always")
    first = seen(robot, 0)
    asked = robot.observe(point(5))
    revised = robot.answer(Answer(asked.question.id, "same")).recognitions[0]
    assert asked.recognitions[0].object_id != first.object_id == revised.object_id
    assert revised.revision > asked.recognitions[0].revision
    assert (revised.status, revised.decided_by) == ("known", "operator")


def test_the_first_answer_wins_and_may_be_repeated():
    robot = recognizer(asking="always")
    robot.observe(point(0))
    question = robot.observe(point(0.5)).question
    first = robot.answer(Answer(question.id[:8], "none"))
    after = meaning(robot.memory)
    assert robot.answer(Answer(question.id, "none")).operation_id == first.operation_id
    with pytest.raises(Conflict):
        robot.answer(Answer(question.id, "same"))
    with pytest.raises(NotFound):
        robot.answer(Answer("0123456789", "same"))
    assert meaning(robot.memory) == after
    assert len(robot.memory.objects) == 2


def test_not_an_object_is_ignored_from_then_on():
    robot = recognizer(asking="always")
    robot.observe(point(0))
    robot.answer(Answer(robot.observe(point(5)).question.id, "not_an_object"))
    again = robot.observe(point(5.1))
    assert (again.recognitions[0].status, again.question) == ("ignored", None)


def test_an_operator_who_never_answers_gets_a_capped_list_that_expires():
    now = [0.0]
    limits = {"max_open_questions": 3, "question_lifetime": 60.0}
    robot = recognizer(clock=lambda: now[0], asking="always", **limits)
    for x in range(20):
        robot.observe(point(3 * x))
    questions = list(robot.memory.questions)
    assert len(questions) == 3
    now[0] = 61.0
    assert [r.status for r in robot.expire().recognitions] == ["new"] * 3
    with pytest.raises(Conflict, match="expired"):
        robot.answer(Answer(questions[0], "same"))
    assert robot.observe(point(-9)).question


def test_questions_are_capped_in_any_hour():
    now = [0.0]
    robot = recognizer(clock=lambda: now[0], asking="always", max_questions_per_hour=2)
    times = []
    for minute in range(0, 130, 10):
        now[0] = 60.0 * minute
        times += [minute] if robot.observe(point(minute)).question else []
    assert times == [10, 20, 70, 80]


def test_a_repeated_encounter_counts_once():
    robot, encounter = recognizer(), point(0)
    robot.observe(encounter)
    assert robot.observe(encounter).recognitions == []
    assert robot.memory.tally.encounters == 1


def test_provisional_encounters_are_recognised_but_not_stored():
    robot = recognizer()
    known = seen(robot, 0)
    provisional = point(0.25, final=False)
    early = robot.observe(provisional).recognitions[0]
    assert (early.object_id, len(robot.memory.encounters)) == (known.object_id, 1)
    assert robot.observe(replace(provisional, final=True)).recognitions[0].revision > early.revision


@pytest.mark.parametrize("final", [True, False])
def test_two_things_in_one_frame_are_never_one_object(final):
    robot = recognizer()
    known = seen(robot, 0)
    left, right = point(0.25, final=final), point(0.5, final=final)
    latest = {}
    for one, other in [(left, right), (right, left)]:
        for found in robot.observe(replace(one, visible_with=(other.id,))).recognitions:
            latest[found.encounter.id] = found.object_id
    assert list(latest.values()).count(known.object_id) == 1


@pytest.mark.parametrize("settings", [{"paused": True}, {"remember": "taught"}])
def test_strangers_are_not_stored_when_paused_or_remembering_only_the_taught(settings):
    robot = recognizer(asking="always", **settings)
    teaching.teach(robot, point(0), "mug")
    stranger = robot.observe(point(9))
    assert (stranger.recognitions[0].object_id, stranger.question) == ("", None)
    assert seen(robot, 0.5).name == "mug"
    assert len(robot.memory.objects) == 1


@pytest.mark.parametrize("vector", [[np.nan, 0], [np.inf, 0], [1, 2, 3], []])
def test_bad_features_are_refused_and_leave_no_trace(vector):
    robot = recognizer()
    robot.observe(point(0))
    before, bad = meaning(robot.memory), np.array(vector, np.float16)
    with pytest.raises(InvalidInput, match="feature"):
        robot.observe(point(0, blocks={WHOLE: bad, CLASS: bad}))
    assert meaning(robot.memory) == before


def test_another_embedder_is_refused_by_name_with_the_way_out():
    robot = recognizer()
    robot.observe(point(0))
    with pytest.raises(WrongEmbedder, match=r"/arm/embedding embeds with other.*memory reembed"):
        robot.observe(point(0, fingerprint="other", source="/arm/embedding"))


def test_an_object_seen_often_keeps_few_encounters_but_its_count_and_lesson():
    robot = recognizer(method="default", max_encounters_per_object=4)
    lesson = looks.encounter("mug")
    mug = teaching.teach(robot, lesson, "mug").object_id
    for seed in range(1, 31):
        robot.observe(looks.encounter("mug", seed=seed))
    members = robot.memory.members(mug)
    assert lesson.id in members
    assert len(members) <= 5
    assert sum(robot.memory.assignments[i].stands_for for i in members) == 31


def test_shedding_drops_the_longest_unseen_and_never_a_named_object():
    robot = recognizer()
    teaching.teach(robot, point(0), "mug")
    old, recent = seen(robot, 10).object_id, seen(robot, 20).object_id
    with robot.change():
        retention.evict(robot.memory, robot.sightings)
    assert (old in robot.memory.objects, recent in robot.memory.objects) == (False, True)
    with robot.change():
        while retention.evict(robot.memory, robot.sightings):
            pass
    assert [record.name for record in robot.memory.objects.values()] == ["mug"]


def test_the_log_gives_each_changed_object_once_as_it_is_now():
    robot = recognizer()
    first, second = seen(robot, 0).object_id, seen(robot, 9).object_id
    place = robot.memory.latest_change
    robot.observe(point(0.5))
    assert [summary.id for _, summary in changes_after(robot.memory, 0, 10)] == [second, first]
    [(number, summary)] = changes_after(robot.memory, place, 10)
    assert number == robot.memory.latest_change
    assert (summary.vector.tolist(), summary.scatter) == ([0.25, 0], 0.125)
