from dataclasses import replace

import pytest

from follower_ros.core.encounter import PHOTOS, SECOND
from follower_ros.recognition import browsing, corrections
from follower_ros.recognition.sightings import sighting_of
from follower_ros.recognition.teaching import teach
from follower_ros.storage.memory_store import MemoryStore
from support.looks import encounter
from support.points import Clock, recognizer

NOON = 1_800_000_000


@pytest.fixture
def store(tmp_path):
    with MemoryStore(tmp_path) as store:
        yield store


@pytest.fixture
def robot(store):
    robot = recognizer(store, Clock(NOON), method="default")
    teach(robot, encounter("mug", source=PHOTOS), "mug")
    return robot


def shown(thing, at, seconds=0, **fields):
    return encounter(thing, start=(at - seconds) * SECOND, end=at * SECOND, **fields)


def keep_in_view(robot, seen, seconds, object_id=""):
    for _ in range(seconds):
        robot.clock.now += 1
        stamp = int(robot.clock.now) * SECOND
        robot.see("camera", stamp, [replace(sighting_of(seen, object_id), stamp=stamp)])


def last(robot, name="mug"):
    return robot.sightings.latest(robot.memory.find(name).id)


def test_a_teaching_photo_is_no_sighting_and_replaces_none(robot):
    assert last(robot) is None
    assert "No camera has seen" in browsing.whereabouts(robot, robot.memory.find("mug").id)
    robot.observe(shown("mug", NOON))
    robot.clock.now += 180
    teach(robot, shown("mug", NOON + 180, source=PHOTOS), "mug")
    assert (last(robot).sighting.source, last(robot).seconds_ago) == ("camera", 180)
    assert "3 minutes ago" in browsing.whereabouts(robot, robot.memory.find("mug").id)


def test_what_lies_still_stays_in_view_and_is_written_only_when_saved(robot, store):
    seen = shown("mug", NOON)
    robot.observe(seen)
    keep_in_view(robot, seen, 600)
    assert last(robot)[1:] == (NOON + 600, 0, True)
    assert not robot.memory.sightings
    robot.see("camera", (NOON + 600) * SECOND, [])
    assert not last(robot).in_view
    robot.sightings.save()
    restarted = recognizer(store, Clock(NOON + 700), method="default")
    assert last(restarted) == last(robot)._replace(seconds_ago=100)


def test_a_flood_of_unsaved_sightings_is_trimmed_and_costs_no_other_object_its_latest(robot):
    teach(robot, encounter("key", source=PHOTOS), "key")
    mug, key = (robot.memory.find(name).id for name in ("mug", "key"))
    robot.sightings.note(sighting_of(shown("mug", NOON), mug), NOON)
    passing = sighting_of(shown("key", NOON), key)
    for number in range(1100):
        robot.clock.now += 1
        robot.sightings.note(replace(passing, encounter_id=str(number)), robot.clock.now)
    assert (last(robot).seen_at, last(robot, "key").seen_at) == (NOON, NOON + 1100)
    assert len(robot.sightings.records_of(key)) < 100


def test_a_silent_camera_has_nothing_in_view(robot):
    keep_in_view(robot, shown("mug", NOON), 1, robot.memory.find("mug").id)
    robot.clock.now += 60
    assert last(robot)[2:] == (60, False)


@pytest.mark.parametrize("resting", ["paused", "full"])
def test_sightings_go_on_while_nothing_is_learnt_and_do_not_pile_up(robot, resting):
    robot.full = resting == "full"
    robot.settings = replace(robot.settings, paused=resting == "paused")
    for _ in range(6):
        robot.clock.now += 50
        robot.observe(shown("mug", int(robot.clock.now)))
        robot.sightings.save()
    assert (last(robot).seen_at, len(robot.memory.encounters)) == (NOON + 300, 1)
    assert len(robot.memory.sightings) == 2


@pytest.mark.parametrize("newer", [NOON, 5000])
def test_a_late_backlog_does_not_replace_a_newer_sighting(robot, newer):
    robot.settings = replace(robot.settings, max_encounters_per_object=2)
    robot.observe(shown("mug", newer, source="head"))
    for late in range(4):
        robot.observe(shown("mug", newer - 900 + late, source="wrist", seed=late))
    assert (last(robot).sighting.source, last(robot).seconds_ago) == ("head", 0)


def test_a_camera_whose_stamps_start_again_is_still_believed(robot):
    for stamp in (5000, 10):
        robot.clock.now += 60
        seen = shown("mug", stamp, final=False)
        robot.observe(seen)
        robot.observe(replace(seen, final=True))
    assert (last(robot).sighting.stamp, last(robot).seconds_ago) == (10 * SECOND, 0)


def test_a_sighting_after_the_clock_stepped_back_is_the_latest(robot):
    robot.observe(shown("mug", NOON))
    robot.clock.now -= 3600
    assert last(robot).seconds_ago is None
    robot.observe(shown("mug", NOON - 3600))
    robot.clock.now += 7200
    assert last(robot).seconds_ago == 7200


def test_a_first_guess_that_is_revised_leaves_no_sighting(robot):
    guess = shown("mug", NOON, final=False)
    robot.observe(guess)
    robot.sightings.save()
    assert last(robot)
    robot.observe(shown("box", NOON, id=guess.id, final=False))
    assert last(robot) is None


@pytest.mark.parametrize("stored", [True, False])
def test_a_sighting_follows_merge_undo_and_forget(robot, stored):
    seen = shown("box", NOON)
    box = robot.observe(seen).object_id
    keep_in_view(robot, seen if stored else shown("box", NOON), 9, box)
    robot.sightings.save()
    corrections.merge(robot, box, "mug")
    assert last(robot)[1:] == (NOON + 9, 0, True)
    corrections.undo(robot, "")
    assert (last(robot), last(robot, box).seen_at) == (None, NOON + 9)
    corrections.merge(robot, box, "mug")
    keep_in_view(robot, seen, 1, box)
    corrections.forget(robot, "mug", confirmed=True)
    assert not robot.memory.sightings
    robot.sightings.save()
    assert not (robot.memory.sightings or robot.sightings.in_view())


def test_a_sighting_goes_with_its_encounter_when_that_is_reassigned(robot):
    seen = shown("mug", NOON)
    keep_in_view(robot, seen, 9, robot.observe(seen).object_id)
    robot.sightings.save()
    other = corrections.reassign(robot, seen.id, "").object_id
    assert (last(robot), last(robot, other).seen_at) == (None, NOON + 9)


def test_nothing_seen_in_a_pause_is_stored_afterwards(robot):
    robot.settings = replace(robot.settings, paused=True)
    heard = shown("box", 7, final=False)
    robot.observe(heard)
    robot.clock.now += 10
    robot.settings = replace(robot.settings, paused=False)
    robot.observe(replace(heard, final=True))
    robot.observe(shown("key", NOON + 10, seconds=3))
    robot.observe(shown("cup", 9), seen_paused=True)
    assert len(robot.memory.encounters) == 1
    robot.observe(shown("key", NOON + 13, seconds=3))
    assert len(robot.memory.encounters) == 2


def test_pause_and_effort_outlive_a_restart_unless_the_start_says_otherwise(robot, store):
    robot.settings = replace(robot.settings, paused=True, effort=0.05)
    robot.save_preferences()
    again, changed = recognizer(store).settings, recognizer(store, effort=0.5).settings
    assert (again.paused, again.effort, changed.paused, changed.effort) == (True, 0.05, True, 0.5)
