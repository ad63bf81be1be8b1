"""Several things in view, each followed by its track, under the default method."""

from dataclasses import replace

import pytest

from follower_ros.core.identity import new_id
from follower_ros.recognition import corrections, grouping, questions
from follower_ros.recognition.method import Ask, Move
from follower_ros.recognition.questions import Answer
from follower_ros.recognition.records import IDENTITY, Candidate
from follower_ros.recognition.sightings import sighting_of
from follower_ros.recognition.teaching import teach
from support.looks import encounter, look_alike
from support.points import Clock, meaning, recognizer


@pytest.fixture
def robot():
    return recognizer(method="default", clock=Clock(1.8e9))


def see(robot, thing, after=None, **fields):
    seen = encounter(thing, continues=after.encounter.id if after else "", **fields)
    return robot.observe(seen).recognitions[0]


def follow(robot, *sides):
    """One track through a thing's sides, which look nothing like each other."""
    found = [None]
    for side in sides:
        found.append(see(robot, side, found[-1]))
    return found[1:]


def lesson(robot, thing, name=None, seen_as="", **fields):
    return teach(robot, encounter(thing, seed="lesson", **fields), name or thing, "", seen_as)


def in_view(robot, *found):
    robot.see("camera", 0, [sighting_of(one.encounter, "") for one in found])


def said_of(update, found):
    return [r for r in update.recognitions if r.encounter.id == found.encounter.id][-1]


def homes(robot, found):
    return [robot.memory.object_of(one.encounter.id) for one in found]


def ask_about(robot, subject, shown):
    candidate = Candidate(robot.memory.object_of(shown), shown, 1.0, 0.5)
    return Ask(IDENTITY, subject.encounter.id, (candidate,))


def answer(robot, ask, verdict):
    with robot.change():
        question = questions.open_question(robot.memory, robot.settings, ask, robot.clock())
    return robot.answer(Answer(question.id, verdict))


def test_a_faint_proposal_is_recognised_but_never_stored_or_asked_about():
    robot = recognizer(method="default", asking="always")
    lesson(robot, "mug")
    known, unknown = (see(robot, thing, objectness=0.3) for thing in ("mug", "floor"))
    assert (known.name, unknown.status, unknown.object_id) == ("mug", "ignored", "")
    assert (len(robot.memory.encounters), robot.memory.questions) == (1, {})


def test_a_thing_that_is_followed_stays_one_object_whatever_side_it_shows(robot):
    lesson(robot, "front", "mug")
    track = follow(robot, "front", "side", "back", "bottom")
    assert [found.name for found in track] == ["mug"] * 4
    assert len(set(homes(robot, track))) == len(robot.memory.objects) == 1
    assert see(robot, "something else").status == "new"


def test_a_track_keeps_its_object_while_nothing_is_stored(robot):
    lesson(robot, "front", "mug")
    robot.settings = replace(robot.settings, paused=True)
    assert [found.name for found in follow(robot, "front", "side", "back")] == ["mug"] * 3


@pytest.mark.parametrize("first", ["mug", "unnamed"])
def test_a_track_that_slides_onto_another_known_object_takes_its_name(robot, first):
    for name in ("mug", "key"):
        lesson(robot, name)
    before, after = follow(robot, first, "key")
    assert after.name == "key"
    assert homes(robot, [before]) == [before.object_id] != [after.object_id]


def test_a_correction_holds_for_the_rest_of_the_track_against_its_looks(robot):
    for name in ("mug", "key"):
        lesson(robot, name)
    mistaken = see(robot, "mug")
    corrections.reassign(robot, mistaken.encounter.id, "key")
    assert see(robot, "mug", mistaken, seed=1).name == "key"


def test_a_track_does_not_keep_an_object_that_is_seen_beside_it(robot):
    first = see(robot, "mug")
    other = see(robot, "mug", seed=1)
    assert other.object_id == first.object_id
    assert see(robot, "side", first, visible_with=(other.encounter.id,)).status == "new"


def test_a_repair_moves_a_track_whole_or_not_at_all(robot):
    earlier, track = see(robot, "front"), follow(robot, "front", "side", "back")
    ids = tuple(found.encounter.id for found in track)
    with robot.change():
        grouping.repair(robot.memory, [Move(ids[:2], None)])
    assert set(homes(robot, track)) == {earlier.object_id}
    with robot.change():
        grouping.repair(robot.memory, [Move(ids, None)])
    [home] = set(homes(robot, track))
    assert homes(robot, [earlier]) == [earlier.object_id] != [home]


def test_an_answer_about_one_encounter_goes_for_its_track(robot):
    lesson(robot, "front", "mug")
    key = lesson(robot, "key").object_id
    track = follow(robot, "front", "side", "back")
    answer(robot, ask_about(robot, track[1], robot.memory.shown(key)), "same")
    assert homes(robot, track) == [key] * 3


def test_the_operator_can_say_that_a_track_held_two_things(robot):
    track = follow(robot, "mug", "key")
    answer(robot, ask_about(robot, track[1], track[0].encounter.id), "none")
    assert len(set(homes(robot, track))) == 2


def test_a_lesson_keeps_the_track_that_it_continues_however_unlike_they_look(robot):
    track = follow(robot, "front")
    taught = lesson(robot, "back", "cup", continues=track[0].encounter.id)
    with robot.change():
        grouping.repair(robot.memory, [Move((track[0].encounter.id,), None)])
    assert homes(robot, track) == [taught.object_id]


def test_teaching_a_misnamed_thing_in_view_takes_its_track_and_leaves_the_other_name(robot):
    lesson(robot, "front", "mug")
    track = follow(robot, "front", "side")
    before, capture = meaning(robot.memory), new_id()
    taught = lesson(robot, "back", "cup", capture, continues=track[-1].encounter.id)
    assert homes(robot, track) == [taught.object_id] * 2
    assert "took 2 earlier encounters" in taught.message
    assert robot.memory.size(robot.memory.find("mug").id) == 1
    [shown] = [found for found in taught.recognitions if found.encounter.id == capture]
    assert (shown.name, see(robot, "bottom", shown, final=False).name) == ("cup", "cup")
    corrections.undo(robot, "")
    assert meaning(robot.memory) == before


@pytest.mark.parametrize("fields", [{"final": False}, {"objectness": 0.3}, {}])
def test_what_is_in_view_gets_its_name_with_the_lesson_and_loses_it_with_the_undo(robot, fields):
    mug, key = see(robot, "mug", **fields), see(robot, "key", **fields)
    in_view(robot, mug, key)
    taught = lesson(robot, "mug", source="photos")
    assert (said_of(taught, mug).name, said_of(taught, mug).revised) == ("mug", True)
    assert key.encounter.id not in {found.encounter.id for found in taught.recognitions}
    assert robot.sightings.latest(taught.object_id).in_view
    assert said_of(corrections.rename(robot, "mug", "cup"), mug).name == "cup"
    corrections.undo(robot, "")
    assert said_of(corrections.undo(robot, ""), mug).name == ""


def test_a_stored_thing_in_view_that_is_surely_what_was_taught_gains_the_name(robot):
    lesson(robot, "other side", "mug")
    still = see(robot, "mug")
    in_view(robot, still)
    assert said_of(lesson(robot, "mug"), still).name == "mug"


def test_of_two_alike_things_in_view_only_one_gets_a_lessons_name(robot):
    ids = new_id(), new_id()
    both = [
        see(robot, "mug", id=i, seed=i, final=False, visible_with=(j,)) for i, j in (ids, ids[::-1])
    ]
    in_view(robot, *both)
    lesson(robot, "mug", source="photos")
    assert sorted(robot.association.unstored[i].name for i in ids) == ["", "mug"]


def test_in_one_picture_an_object_goes_to_the_surest_box_alone(robot):
    for name in ("mug", "key"):
        lesson(robot, name)
    things = [encounter("mug", noise=0.5), encounter("key"), encounter("mug"), encounter("box")]
    assert robot.recognize(things[0]).recognitions[0].name == "mug"
    found = robot.recognize_together(things)
    assert [one.recognitions[0].name for one in found] == ["", "key", "mug", ""]


@pytest.mark.parametrize(
    ("limits", "open_to_all"),
    [
        ({"max_open_questions": 4}, 2),
        ({"max_questions_per_hour": 6}, 3),
        ({"max_open_questions": 50}, 8),
    ],
)
def test_unnamed_things_leave_questions_for_named_ones(monkeypatch, limits, open_to_all):
    robot = recognizer(method="default", asking="unsure", effort=0.0, **limits)
    mug = robot.memory.shown(lesson(robot, "mug").object_id)
    monkeypatch.setattr(robot.method, "question", lambda *_: None)
    shown = see(robot, "clutter").encounter.id

    def unsure(encounter_id, _):
        return Ask(
            IDENTITY, encounter_id, (Candidate(robot.memory.object_of(shown), shown, 1, 0.5),)
        )

    monkeypatch.setattr(robot.method, "question", unsure)
    assert sum(see(robot, thing).status == "asking" for thing in range(12)) == open_to_all
    shown = mug
    assert see(robot, "unlike").status == "new"
    maybe = look_alike(robot, encounter("mug"), robot.memory.object_of(mug), 0.1)
    assert robot.observe(maybe).question


def test_a_look_alike_that_came_first_loses_the_name_to_the_thing_itself(robot):
    other = look_alike(robot, encounter("mug"), lesson(robot, "mug").object_id, 0.65)
    first = robot.observe(other).recognitions[0]
    assert first.name == "mug"
    real = see(robot, "mug", visible_with=(first.encounter.id,))
    assert real.name == "mug" and len(set(homes(robot, [first, real]))) == 2


def test_in_one_picture_a_second_box_of_a_thing_is_no_likely_guess_at_its_name(robot):
    lesson(robot, "mug")
    updates = robot.recognize_together([encounter("mug", seed=seed) for seed in (1, 2)])
    low, high = sorted(update.judgement.named.probability for update in updates)
    assert low < 0.15 < 0.85 < high
