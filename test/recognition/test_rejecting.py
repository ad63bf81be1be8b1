"""Rejections and maybes, on a real store and the default method."""

import random
from dataclasses import replace

import pytest

from follower_ros.core.encounter import PHOTOS, SECOND
from follower_ros.core.identity import new_id
from follower_ros.core.place import Place, Vector
from follower_ros.errors import Conflict, NotFound
from follower_ros.recognition import corrections, grouping, recent_encounters, rejecting
from follower_ros.recognition.recent_encounters import RecentEncounters, as_probe
from follower_ros.recognition.recognizer import Recognizer
from follower_ros.recognition.records import REJECTION
from follower_ros.recognition.settings import RecognitionSettings
from follower_ros.recognition.sightings import sighting_of
from follower_ros.recognition.teaching import teach
from follower_ros.recognition.undo import next_to_undo
from follower_ros.recognition.validation import problems
from follower_ros.storage.memory_store import MemoryStore
from support.looks import encounter
from support.points import Clock, meaning

MUG, ALIKE = encounter("mug"), encounter("mug", seed=1, noise=1.5)
NEVER_STORED = {"paused": ({"paused": True}, {}), "doubtful": ({}, {"objectness": 0.45})}
NEVER_STORED["open"] = {}, {"final": False}
WAYS = {"stored": ({}, {}), "only taught": ({"remember": "taught"}, {}), **NEVER_STORED}


class Robot:
    """It hands on what the recognizer says, as the node does."""

    def __init__(self, folder):
        self.folder, self.clock, self.store = folder, Clock(1000.0), None
        self.restart()
        self.mug = teach(self.core, replace(MUG, source=PHOTOS), "mug").object_id

    def restart(self):
        if self.store:
            self.core.save_sightings()
            self.store.close()
        self.store = MemoryStore(self.folder)
        self.core = Recognizer(RecognitionSettings(asking="never"), self.store, self.clock)
        self.memory, self.recent = self.core.memory, RecentEncounters(self.core)

    def set(self, **settings):
        self.core.settings = self.core.settings.updated(settings)

    def heard(self, update):
        self.recent.note(update.recognitions)
        assert not list(problems(self.memory))
        return update

    def meets(self, x, like=MUG, **fields):
        """Returns the recognition of a thing that it sees, `x` metres along the map."""
        self.clock.now += 100
        stamp = round(self.clock.now * SECOND)
        place = Place("map", Vector(x, 0, 0), Vector(0.1, 0.1, 0.1), Vector(x, -1, 0), 5, "epoch")
        fields = {"id": new_id(), "track": new_id(), "start": stamp, "end": stamp} | fields
        seen = rejecting.held_to_rejection(
            self.core, replace(as_probe(like), place=place, **fields)
        )
        found = self.heard(self.core.observe(seen)).recognitions[0]
        self.core.see("camera", stamp, [replace(sighting_of(seen, found.object_id), place=place)])
        return found

    def reject(self, text=""):
        seen = self.recent.get(rejecting.sighted(self.core, self.recent, self.mug, text))
        recognized = self.core.recognize(as_probe(seen))
        return self.heard(rejecting.reject(self.core, self.recent, self.mug, seen, recognized))

    def found(self):
        last, location = self.core.sightings.latest(self.mug), self.core.places.of(self.mug)
        return last and last.sighting.encounter_id, location and round(location.place.position.x)


@pytest.fixture
def robot(tmp_path):
    robot = Robot(tmp_path)
    yield robot
    robot.store.close()


@pytest.mark.parametrize("way", WAYS)
def test_find_falls_back_on_the_sighting_and_place_before_until_it_is_undone(robot, way):
    settings, fields = WAYS[way]
    own = robot.meets(1).encounter.id
    corrections.reassign(robot.core, own, "mug")  # an operator's word, so that no repair moves it
    robot.set(**settings)
    stranger = robot.meets(5, **fields).encounter.id
    robot.core.save_sightings()
    before = meaning(robot.memory)
    assert robot.found() == (stranger, 5)

    outcome = robot.reject()
    assert robot.found() == (own, 1)
    said = {found.encounter.id: found for found in outcome.recognitions}[stranger]
    [pair] = [pair for pair in robot.memory.pairs.values() if pair.origin == REJECTION]
    assert (said.name, said.object_id) == ("", robot.memory.object_of(pair.first))
    assert not pair.same and robot.memory.assignments[pair.second].taught
    assert robot.store.picture(pair.first) == MUG.views[0].picture
    assert not robot.reject(stranger[:8]).operation_id

    robot.restart()
    assert robot.found() == (own, 1)
    robot.heard(corrections.undo(robot.core, outcome.operation_id))
    assert meaning(robot.memory) == before
    robot.restart()
    assert robot.found() == (stranger, 5)


@pytest.mark.parametrize("way", WAYS)
def test_it_holds_for_as_long_as_the_thing_is_followed_and_undo_gives_the_name_back(robot, way):
    settings, fields = WAYS[way]
    robot.set(**settings)
    first = robot.meets(5, **fields | {"final": True}).encounter
    later = robot.meets(5, continues=first.id, track=first.track, **fields).encounter
    outcome = robot.reject(first.id)
    assert robot.found() == (None, None)
    if way == "open":
        assert not robot.meets(5, id=later.id, continues=first.id, revision=9).name
    for _ in range(3):
        found = robot.meets(5, continues=later.id, track=first.track, **fields)
        later = found.encounter
        assert not found.name and robot.found() == (None, None)
        assert rejecting.is_rejected(robot.memory, robot.recent, later.id, robot.mug)
    said = robot.heard(corrections.undo(robot.core, outcome.operation_id)).recognitions
    assert {found.encounter.id: found.name for found in said}[later.id] == "mug"
    assert robot.found() == (later.id, 5)


def test_an_encounter_that_is_rejected_while_open_ends_as_the_stranger(robot):
    seen = robot.meets(5, final=False).encounter
    robot.reject()
    assert not robot.meets(5, id=seen.id, final=False, revision=1).name
    assert not robot.meets(5, id=seen.id, revision=2).name
    assert robot.memory.size(robot.mug) == 1 and len(robot.memory.objects) == 2


def test_earlier_glimpses_of_the_stranger_do_not_keep_its_place(robot):
    robot.set(paused=True)
    own = robot.meets(1).encounter.id
    robot.meets(5), robot.meets(5)
    robot.reject()
    assert robot.found() == (own, 1)


@pytest.mark.parametrize("visits", [2, 4])
def test_earlier_encounters_of_the_stranger_leave_with_it(robot, visits):
    own = robot.meets(1).encounter.id
    seen = [robot.meets(5, like=ALIKE).encounter.id for _ in range(visits)]
    with robot.core.change():
        grouping.move(robot.memory, seen, robot.mug)
    robot.reject()
    assert robot.found() == (own, 1)


def test_a_lesson_cannot_be_rejected_but_what_its_track_slid_onto_can(robot):
    with pytest.raises(NotFound, match="No camera has seen"):
        robot.reject()
    lesson = replace(MUG, id=new_id(), end=round(robot.clock.now * SECOND))
    robot.heard(teach(robot.core, lesson, "mug", seen_as="the camera's id"))
    for text in ("", lesson.id, "the camera's id"):
        with pytest.raises(Conflict, match="taught"):
            robot.reject(text)
    robot.reject(robot.meets(5, continues=lesson.id).encounter.id)
    assert robot.memory.members(robot.mug) == [MUG.id, lesson.id]


def test_a_thing_with_another_name_keeps_it(robot):
    key = encounter("key")
    teach(robot.core, replace(key, source=PHOTOS), "key")
    seen = robot.meets(5, like=key).encounter.id
    assert 'not "mug", but "key"' in robot.reject(seen).message
    assert robot.memory.object_of(seen) == robot.memory.named("key").id


def test_a_sighting_whose_picture_a_restart_lost_is_still_taken_back(robot):
    robot.set(paused=True)
    own, stranger = (robot.meets(x).encounter.id for x in (1, 5))
    robot.restart()
    assert robot.recent.get(stranger) is None
    assert "cannot be undone" in rejecting.drop_sighting(robot.core, robot.mug, stranger).message
    assert robot.found() == (own, 1)
    with pytest.raises(NotFound, match="cannot be undone"):
        corrections.undo(robot.core, "")


def test_the_picture_of_a_latest_sighting_outlasts_any_number_of_other_things(robot, monkeypatch):
    monkeypatch.setattr(recent_encounters, "KEPT", 4)
    robot.set(paused=True)
    own, key = robot.meets(1).encounter.id, encounter("key")
    others = [robot.meets(10 + x, like=key).encounter.id for x in range(30)]
    assert robot.recent.get(own) and robot.recent.get(others[-1])
    assert sum(robot.recent.get(i) is not None for i in others) <= 8


@pytest.mark.parametrize("paused", [False, True])
def test_the_maybes_are_the_look_alikes_with_no_name_less_the_rejected(robot, paused):
    robot.set(paused=paused, name_confidence=0.999)
    robot.meets(3, like=encounter("key"))
    alike = robot.meets(5, like=ALIKE)
    assert not alike.name
    [maybe] = robot.core.maybes(robot.mug)
    assert (maybe.encounter_id, maybe.object_id) == (alike.encounter.id, alike.object_id)
    outcome = robot.reject(maybe.encounter_id)
    assert not robot.core.maybes(robot.mug)
    corrections.undo(robot.core, outcome.operation_id)
    assert [one.encounter_id for one in robot.core.maybes(robot.mug)] == [maybe.encounter_id]


@pytest.mark.parametrize("seed", range(8))
def test_after_any_history_a_rejected_sighting_is_not_the_objects_and_memory_is_sound(robot, seed):
    rng, things, seen = random.Random(seed), [MUG, MUG, ALIKE, encounter("key")], []
    for _ in range(30):
        step = rng.random()
        if step < 0.6 or not seen:
            robot.set(paused=rng.random() < 0.4)
            before = rng.choice(["", *seen[-2:]])
            fields = {"like": rng.choice(things), "continues": before, "final": step < 0.5}
            seen.append(robot.meets(rng.choice([1, 5, 9]), **fields).encounter.id)
        elif step < 0.85:
            stranger = rng.choice(seen)
            robot.reject(stranger)
            assert robot.found()[0] != stranger
            assert robot.memory.objects_of([stranger]) != {robot.mug}
        elif (latest := next_to_undo(robot.memory)).description.startswith("Noted"):
            robot.heard(corrections.undo(robot.core, latest.id))
