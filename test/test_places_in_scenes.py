"""Rendered tables through the real stream, backbone and recognizer, with the true boxes."""

import math
from dataclasses import replace

import pytest

from follower_ros.core.encounter import SECOND
from follower_ros.core.observation import Detection
from follower_ros.recognition.recognizer import Recognizer
from follower_ros.recognition.settings import RecognitionSettings
from follower_ros.tools.synthetic.table import Table
from follower_ros.tools.synthetic.things import cast
from follower_ros.tools.synthetic.tour import Tour, Visit
from follower_ros.vision.camera_settings import EmbeddingSettings
from follower_ros.vision.stream import open_stream
from support.points import Clock

MUG, BOTTLE, BALL = THINGS = cast(3)
TABLE = Table().added(MUG, -0.25, 0).added(BOTTLE, -0.05, 0.1).added(BALL, 0.12, -0.05)
FREE = (0.3, 0.1)
CLOSE = 0.04


def seen(stream, visits, start):
    tour, frames = Tour(visits, rate=4, size=(480, 360), start=round(start * SECOND)), []
    for frame in tour.frames():
        boxes = [Detection(truth.box) for truth in tour.truths(frame.stamp)]
        frames.append(
            (frame.stamp, *stream.push(replace(frame, detections=boxes)), stream.free_space)
        )
    return [*frames, (frame.stamp, stream.close(), [], None)]


class Robot:
    def __init__(self):
        self.clock = Clock(1_800_000_000.0)
        self.brain = Recognizer(RecognitionSettings(), clock=self.clock)

    def watch(self, stream, *visits):
        """Some seconds after the last time, and with no break between the visits."""
        self.hear(seen(stream, visits, self.clock.now + 9))

    def hear(self, frames):
        for stamp, encounters, sightings, space in frames:
            self.clock.now = stamp / SECOND
            for encounter in encounters:
                self.brain.observe(encounter)
            self.brain.see("camera", stamp, sightings, space)

    def at(self, table, thing, shift=0.0):
        x, y, z = table.where(thing).centre
        [found] = (
            object_id
            for object_id, location in self.brain.places.all().items()
            if not location.gone and math.dist(location.place.position, (x + shift, y, z)) < CLOSE
        )
        return found

    def ids(self, table, things=THINGS, shift=0.0):
        return [self.at(table, thing, shift) for thing in things]

    @property
    def objects(self):
        return len(self.brain.memory.objects)


@pytest.fixture(scope="module")
def stream():
    return open_stream(EmbeddingSettings(detector=True, threads=1), "camera")


@pytest.fixture(scope="module")
def first_visit(stream):
    return seen(stream, [Visit(TABLE, 2)], Robot().clock.now)


@pytest.fixture
def robot(first_visit):
    robot = Robot()
    robot.hear(first_visit)
    assert robot.objects == 3
    return robot


def test_a_moved_thing_keeps_its_id_and_its_place_moves(stream, robot):
    before, table = robot.ids(TABLE), TABLE.moved(MUG, *FREE)
    robot.watch(stream, Visit(table, 2))
    assert (robot.ids(table), robot.objects) == (before, 3)


def test_a_removed_thing_is_gone_and_the_others_are_not(stream, robot):
    mug, *others = robot.ids(TABLE)
    robot.watch(stream, Visit(TABLE.removed(MUG), 2.5, angle=0.5))
    assert robot.brain.places.of(mug).gone
    assert (robot.ids(TABLE, [BOTTLE, BALL]), robot.objects) == (others, 3)


def test_swapped_things_keep_their_ids(stream, robot):
    before, table = robot.ids(TABLE), TABLE.swapped(MUG, BALL)
    robot.watch(stream, Visit(table, 2))
    assert (robot.ids(table), robot.objects) == (before, 3)


def test_another_thing_in_its_place_is_not_the_old_one(stream, robot):
    stranger = cast(4)[-1]
    mug, table = robot.at(TABLE, MUG), TABLE.removed(MUG).added(stranger, -0.25, 0)
    robot.watch(stream, Visit(table, 2))
    assert robot.brain.memory.size(mug) == 1
    assert robot.objects == 4


def test_a_doubled_thing_is_two_objects_and_the_first_stays_where_it_was(stream, robot):
    before = robot.ids(TABLE)
    robot.watch(stream, Visit(TABLE.added(MUG, *FREE), 2))
    assert (robot.ids(TABLE), robot.objects) == (before, 4)
    assert robot.at(TABLE.moved(MUG, *FREE), MUG) not in before


def test_a_jump_of_two_metres_moves_the_places_and_changes_no_object(stream, robot):
    before = robot.ids(TABLE)
    robot.watch(stream, Visit(TABLE, 1), Visit(TABLE, 2, jump=(2, 0, 0)))
    assert (robot.ids(TABLE, shift=2), robot.objects) == (before, 3)
    assert not any(location.doubtful for location in robot.brain.places.all().values())
