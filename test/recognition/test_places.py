"""Real depth images and the real locator, with made-up looks whose likeness a test can choose."""

import re
import uuid
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from follower_ros.core.encounter import PHOTOS, SECOND
from follower_ros.core.identity import name_key
from follower_ros.recognition import browsing, corrections
from follower_ros.recognition.method import Move
from follower_ros.recognition.places.frames import frame_of
from follower_ros.recognition.teaching import teach
from follower_ros.storage import transfer
from follower_ros.storage.memory_store import MemoryStore
from follower_ros.vision.places import Locator
from support.looks import encounter, look_alike
from support.points import Clock, recognizer
from support.tabletop import Block, frame, looking_at

NOON = 1_800_000_000
HERE, THERE, BESIDE = Block(0, 0), Block(2, 0), Block(0.3, 0)
FLAT = Block(0, 0, (0.2, 0.3, 0.005))


class Robot:
    def __init__(self, store=None, start=NOON, **settings):
        self.clock, self.locator, self.source = Clock(start), Locator(), "camera"
        self.brain = recognizer(store, self.clock, **{"method": "default", **settings})

    def look(self, *things, at=None, bearing=0.0, seconds=2, shift=0.0, jump=False, alike=None):
        """Drive to a spot and watch (look, block) pairs. Returns the object of each.

        The map is off by `shift` metres. With `jump` it has just become so. With `alike`, a thing
        has that probability, by its looks, of being the first object that the robot met.
        """
        spot = at or things[0][1]
        pose, believed = (looking_at(spot.x + x, spot.y, bearing=bearing) for x in (0, shift))
        if not jump:
            self.drive_to(believed)
        ids = [str(uuid.uuid4()) for _ in things]
        blocks = {i: block for i, (_, block) in zip(ids, things, strict=True)}
        step, sightings = frame(self.clock.now, blocks, pose, believed, self.source)
        for _ in range(3 * seconds):
            self.show(step, sightings)
        end = round(self.clock.now * SECOND)
        for own, (thing, _) in zip(ids, things, strict=True):
            beside = tuple(i for i in ids if i != own)
            seen = encounter(thing, seed=end, id=own, track=own, visible_with=beside)
            if alike:
                seen = look_alike(self.brain, seen, next(iter(self.brain.memory.objects)), alike)
            seen = replace(seen, source=self.source, start=end - seconds * SECOND, end=end)
            self.brain.observe(self.locator.placed([seen])[0])
        self.pose = believed
        return [self.brain.memory.object_of(i) for i in ids]

    def drive_to(self, pose):
        """Without a break in localisation, and looking at nothing."""
        start = getattr(self, "pose", pose)
        step, _ = frame(0, {}, pose)
        for share in np.linspace(0, 1, 12):
            geometry = replace(step.observation.geometry, pose=start.towards(pose, share))
            moving = replace(step.observation, geometry=geometry)
            self.show(step._replace(observation=moving), [], complete=False)

    def show(self, step, sightings, complete=True):
        self.clock.now += 1 / 3
        stamp = round(self.clock.now * SECOND)
        placed = self.locator.follow(step._replace(time=stamp), sightings, complete)
        self.brain.see(self.source, stamp, placed, self.locator.free_space)

    def where(self, object_id):
        return self.brain.places.of(object_id)

    def is_at(self, object_id, block):
        location = self.where(object_id)
        return not location.gone and np.linalg.norm(location.place.position - block.centre) < 0.03

    @property
    def objects(self):
        return set(self.brain.memory.objects)


@pytest.fixture
def robot():
    return Robot()


def test_a_moved_object_is_the_same_one_at_its_new_place(robot):
    [mug] = robot.look(("mug", HERE))
    assert robot.is_at(mug, HERE)
    assert robot.look(("mug", THERE)) == [mug]
    robot.look(at=HERE, seconds=3)
    assert robot.is_at(mug, THERE)
    assert "(2.00, " in browsing.whereabouts(robot.brain, mug)


@pytest.mark.parametrize(("block", "seconds"), [(HERE, 3), (FLAT, 9)], ids=["tall", "flat"])
def test_a_removed_object_is_gone_once_its_place_is_looked_at_and_until_it_is_back(
    robot, block, seconds
):
    [thing] = robot.look(("thing", block))
    robot.look(at=THERE, seconds=seconds)
    assert robot.is_at(thing, block)
    robot.look(at=block, seconds=seconds)
    assert robot.where(thing).gone
    assert "It is gone" in browsing.whereabouts(robot.brain, thing)
    assert robot.look(("thing", block)) == [thing]
    assert robot.is_at(thing, block)


@pytest.mark.parametrize(("bearing", "objects"), [(2.0, 1), (0.0, 2)], ids=["sides", "swapped"])
def test_unlike_looks_that_take_turns_at_one_spot_are_one_thing_if_each_has_its_side(
    robot, bearing, objects
):
    for _ in range(3):
        robot.look(("front", HERE))
        robot.look(("back", HERE), bearing=bearing)
    assert len(robot.objects) == objects


def test_an_object_that_is_hidden_or_only_not_proposed_is_not_gone(robot):
    [mug] = robot.look(("mug", HERE))
    robot.look(("carton", Block(0, -0.3, (0.3, 0.05, 0.4))), at=HERE, seconds=9)
    step, _ = frame(0, {"mug": HERE}, robot.pose)
    for _ in range(30):
        robot.show(step, [])
    assert robot.is_at(mug, HERE)


@pytest.mark.parametrize(("alike", "bearing"), [(None, 1.5), (0.002, 1.5), (0.1, 0.0)])
def test_a_different_thing_in_its_place_is_another_object_and_the_first_is_gone(
    robot, alike, bearing
):
    """Even a look-alike, if from the same side the first would have looked as it did."""
    [mug] = robot.look(("mug", HERE))
    [tin] = robot.look(("mug" if alike else "tin", HERE), bearing=bearing, alike=alike)
    step, sightings = frame(0, {robot.brain.memory.newest(tin): HERE}, robot.pose)
    for _ in range(15):
        robot.show(step, sightings)
    assert tin != mug
    assert robot.is_at(tin, HERE)
    assert robot.where(mug).gone


def test_two_objects_that_swap_places_keep_their_ids(robot):
    mug, tin = robot.look(("mug", HERE), ("tin", BESIDE))
    assert robot.look(("mug", BESIDE), ("tin", HERE)) == [mug, tin]
    assert robot.is_at(mug, BESIDE)
    assert robot.is_at(tin, HERE)


@pytest.mark.parametrize(
    ("settings", "block", "objects"),
    [
        ({}, HERE, 1),
        ({}, THERE, 2),
        ({}, Block(0, 0, (0.25, 0.25, 0.12)), 2),
        ({"place_evidence": False}, HERE, 2),
    ],
    ids=["same place", "elsewhere", "other size", "switched off"],
)
@pytest.mark.parametrize("thing", range(3))
def test_a_new_side_is_a_free_lesson_only_at_the_same_place(settings, block, objects, thing):
    robot = Robot(**settings)
    robot.look((thing, HERE))
    robot.look((thing, block), bearing=2, alike=0.1)
    assert len(robot.objects) == objects


def test_twins_in_one_view_are_told_apart_by_place_when_each_is_seen_alone(robot):
    left, right = robot.look(("mug", HERE), ("mug", BESIDE))
    assert left != right
    for _ in range(2):
        assert robot.look(("mug", BESIDE)) == [right]
        assert robot.look(("mug", HERE)) == [left]


def test_a_thing_that_is_still_here_after_its_like_was_seen_there_has_a_twin(robot):
    [first] = robot.look(("mug", HERE))
    corrections.rename(robot.brain, first, "my mug")
    robot.look(("mug", THERE))
    assert robot.look(("mug", HERE)) == [first]
    [second] = robot.objects - {first}
    assert robot.look(("mug", THERE)) == [second]
    assert robot.is_at(first, HERE)
    robot.brain.places.clear(None)
    robot.brain.observe(encounter("mug", seed=9))
    assert robot.objects == {first, second}


def test_a_thing_that_is_taken_away_and_brought_back_later_has_no_twin(robot):
    [mug] = robot.look(("mug", HERE))
    robot.look(("mug", THERE), seconds=25)
    robot.look(at=Block(5, 0), seconds=40)
    assert robot.look(("mug", HERE)) == [mug]
    assert robot.objects == {mug}


def test_twins_that_two_cameras_see_at_once_are_two_objects(robot):
    [first] = robot.look(("mug", HERE))
    step, sightings = frame(0, {robot.brain.memory.newest(first): HERE}, robot.pose)
    other = Locator()
    far_step, far = frame(robot.clock.now, {"far": THERE}, looking_at(2, 0), source="other")
    other.follow(far_step, far, True)
    robot.show(step, sightings)
    end = round(robot.clock.now * SECOND)
    robot.brain.observe(other.placed([encounter("mug", id="far", source="other", end=end)])[0])
    assert len(robot.objects) == 2


@pytest.mark.parametrize(("pause", "objects"), [(0, 2), (12, 1)], ids=["at once", "4 s later"])
def test_a_like_that_is_seen_sooner_than_it_could_be_carried_is_another(robot, pause, objects):
    blocks, pose = {"near": HERE, "far": Block(0.5, 2.2, (0.2, 0.2, 0.2))}, looking_at(0, 0)
    step, sightings = frame(robot.clock.now, blocks, pose)
    for sighting in sightings:
        for _ in range(3):
            robot.show(step, [sighting], complete=False)
        end = round(robot.clock.now * SECOND)
        seen = encounter("mug", id=sighting.encounter_id, start=end - SECOND, end=end)
        robot.brain.observe(robot.locator.placed([seen])[0])
        for _ in range(pause):
            robot.show(step, [], complete=False)
    assert len(robot.brain.memory.encounters) == 2
    assert len(robot.objects) == objects


def test_looks_do_not_move_a_sighting_from_its_place_to_an_object_without_one(robot, monkeypatch):
    [mug] = robot.look(("mug", HERE))
    robot.look(("mug", HERE))
    memory = robot.brain.memory
    robot.brain.observe(encounter("tin", id="never located"))
    move = Move([memory.newest(mug)], memory.object_of("never located"))
    monkeypatch.setattr(robot.brain.method, "repairs", lambda _: [move])
    assert robot.look(("mug", HERE)) == [mug]
    assert len(memory.members(mug)) == 3


def test_a_jump_of_the_map_neither_merges_nor_doubles_nor_loses_objects(robot):
    mug, tin = robot.look(("mug", HERE), ("tin", BESIDE))
    [far] = robot.look(("bowl", THERE))
    robot.look(at=Block(0, 3))
    robot.look(at=Block(0, 3), shift=2, jump=True)
    # The map now puts these two where the bowl is remembered.
    assert robot.look(("mug", HERE), ("tin", BESIDE), shift=2, seconds=6) == [mug, tin]
    robot.look(at=Block(-2, 0), shift=2, seconds=4)
    assert (robot.where(far).gone, robot.where(far).doubtful) == (False, True)
    assert robot.look(("bowl", THERE), shift=2) == [far]
    assert robot.objects == {mug, tin, far}
    assert robot.is_at(far, Block(4, 0))
    assert not any(robot.where(i).doubtful for i in robot.objects)


@pytest.mark.parametrize("events", ["jump gap", "gap jump", "jump gap gap", "jump gap restart"])
def test_a_place_stays_doubtful_through_gaps_until_the_map_is_seen_to_be_back(tmp_path, events):
    with MemoryStore(tmp_path) as store:
        robot, shift = Robot(store), 0
        [mug], [tin] = robot.look(("mug", HERE)), robot.look(("tin", THERE))
        robot.look(at=Block(0, 3))
        for event in events.split():
            shift = 2 if event == "jump" else shift
            robot.clock.now += 0 if event == "jump" else 10
            robot = Robot(store, robot.clock.now) if event == "restart" else robot
            robot.look(("bowl", Block(0, 3)), shift=shift, jump=True)
        assert robot.where(mug).doubtful
        robot.clock.now += 10
        assert robot.look(("tin", THERE), jump=True) == [tin]
        assert not robot.where(mug).doubtful


@pytest.mark.parametrize("restart", [False, True], ids=["jump", "new map"])
def test_a_look_alike_that_a_changed_map_puts_at_an_objects_place_is_not_it(tmp_path, restart):
    with MemoryStore(tmp_path) as store:
        robot = Robot(store)
        [first] = robot.look(("mug", THERE))
        robot.look(at=Block(0, 3))
        robot = Robot(store, NOON + 99) if restart else robot
        robot.look(at=Block(0, 3), shift=2, jump=True)
        assert robot.look(("mug", HERE), shift=2, bearing=2, alike=0.1) != [first]


def test_after_a_restart_one_object_at_its_place_makes_the_others_count_again(tmp_path):
    with MemoryStore(tmp_path) as store:
        robot = Robot(store)
        [mug], [tin] = robot.look(("mug", HERE)), robot.look(("tin", THERE))
        robot = Robot(store, start=5)  # with nothing saved on purpose, and a clock that is back
        assert robot.is_at(mug, HERE)
        assert robot.look(("tin", THERE)) == [tin]
        assert robot.look(("mug", HERE), bearing=2, alike=0.1) == [mug]
        robot.look(("tin", Block(3, 0)))
        robot.look(at=HERE, seconds=3, bearing=2)
        robot.brain.save_sightings()
        robot = Robot(store, start=5)
        assert robot.is_at(tin, Block(3, 0))
        assert robot.where(mug).gone


def test_places_follow_merge_undo_and_forget(tmp_path):
    with MemoryStore(tmp_path) as store:
        robot = Robot(store)
        [mug], [tin] = robot.look(("mug", HERE)), robot.look(("tin", THERE))
        corrections.merge(robot.brain, tin, mug)
        assert robot.is_at(mug, THERE)
        corrections.undo(robot.brain, "")
        assert robot.is_at(mug, HERE)
        assert robot.is_at(tin, THERE)
        corrections.forget(robot.brain, tin, True)
        robot.brain.save_sightings()
        assert [row.object_id for row in Robot(store).brain.memory.places.values()] == [mug]
        corrections.forget(robot.brain, None, True)
        assert not Robot(store).brain.places


def test_clearing_erases_places_and_nothing_else(tmp_path):
    with MemoryStore(tmp_path) as store:
        robot = Robot(store)
        [mug], [tin] = robot.look(("mug", HERE)), robot.look(("tin", THERE))
        robot.brain.save_sightings()
        assert robot.brain.places.clear(mug) == 1
        assert set(Robot(store).brain.places.all()) == {tin}
        assert robot.brain.places.clear(None) == 1
        again = Robot(store)
        assert (again.brain.places.all(), again.objects) == ({}, {mug, tin})
        assert again.brain.sightings.latest(mug).sighting.place is None


def test_an_import_brings_no_place_of_another_map(tmp_path):
    with MemoryStore(tmp_path / "theirs") as store:
        theirs = Robot(store)
        [mug] = theirs.look(("mug", HERE))
        theirs.brain.save_sightings()
    transfer.export(tmp_path / "theirs", tmp_path / "file")
    transfer.import_file(tmp_path / "file", tmp_path / "ours")
    with MemoryStore(tmp_path / "ours") as store:
        ours = Robot(store)
        assert (ours.objects, ours.where(mug)) == ({mug}, None)


def test_an_object_taught_from_a_photo_is_located_while_learning_is_paused():
    robot = Robot(paused=True)
    mug = teach(robot.brain, encounter("mug", source=PHOTOS), "mug").object_id
    assert robot.where(mug) is None
    step, sightings = frame(NOON, {"open": HERE}, looking_at(0, 0))
    robot.brain.observe(encounter("mug", seed=1, id="open", final=False))
    robot.show(step, sightings)
    assert robot.is_at(mug, HERE)


def test_the_places_of_a_long_life_stay_few(tmp_path):
    with MemoryStore(tmp_path) as store:
        robot = Robot(store, max_encounters_per_object=2)
        for _ in range(10):
            [mug] = robot.look(("mug", HERE), seconds=1)
        robot.brain.save_sightings()
        assert len(robot.brain.memory.places) <= robot.brain.memory.size(mug) + 4


NAMES = st.text("ab _-/é杯A1.", min_size=1, max_size=5) | st.text(min_size=1, max_size=100)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(NAMES, NAMES)
@example("my mug", "my_mug")
@example("my mug", "my__mug")
@example("café", "cafe")
@example("杯子", "碗")
def test_any_name_gives_a_valid_frame_of_its_own(one, other):
    assert re.fullmatch(r"robot/object/[a-z0-9][a-z0-9_]*", frame_of(one, "/robot"))
    assert (frame_of(one) == frame_of(other)) == (name_key(one) == name_key(other))
