"""A live stream whose models are held up. They are made up: a mug is red, and a face green."""

import threading
from contextlib import contextmanager

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from follower_ros.core.encounter import ROTATED, SECOND
from follower_ros.core.observation import Observation
from follower_ros.errors import Unavailable
from follower_ros.vision.capture import Pointer
from follower_ros.vision.model_queue import ModelQueue
from follower_ros.vision.proposals import CentreProposer
from support.mug_and_face import AROUND_BOTH, MUG, assert_mug_and_no_face, opened, picture

_GRAIN = np.random.default_rng(0).integers(0, 20, (60, 80, 3), np.uint8)
_ROOM = cv2.resize(5 * _GRAIN, (640, 480))
SPEED = 6


def frame(number, speed=SPEED, **where):
    """A tenth of a second apart, while the camera pans left."""
    image = cv2.subtract(picture(**where), cv2.resize(_GRAIN, (640, 480)))
    image[220:380:16, 280:360], image[220:380, 280:360:16] = (140, 0, 0), (140, 0, 0)
    return Observation.of((10 + number) * SECOND // 10, np.roll(image, speed * number, axis=1))


@contextmanager
def held_up(models):
    release = threading.Event()
    waited = models.submit(release.wait, 20)
    try:
        yield
    finally:
        release.set()
    assert waited.result(), "something waited for the models"
    models.submit(bool).result()


@pytest.fixture
def stream():
    stream = opened()
    stream.lock_step = False
    return stream


@pytest.mark.parametrize("late", [1, 8, 40])
def test_a_late_detection_is_carried_to_the_newest_frame_and_cropped_from_its_own(stream, late):
    with held_up(stream.models):
        assert not any(stream.push(frame(number)).sightings for number in range(late + 1))
    assert stream.resume(wait=True) and stream.keyframes == 1
    (seen,), (encounter,) = stream.sightings(), stream.take()
    assert seen.stamp == frame(late).stamp and seen.encounter_id == encounter.id
    assert seen.box.x == pytest.approx(MUG.x + SPEED * late, abs=6)
    assert encounter.latest.stamp == frame(0).stamp
    assert encounter.latest.box.x == pytest.approx(MUG.x, abs=2)
    assert_mug_and_no_face(stream)


def test_boxes_go_out_while_the_models_are_held_up_and_keep_their_track(stream):
    stream.push(frame(0))
    stream.resume(wait=True)
    with held_up(stream.models):
        seen = [stream.push(frame(number)).sightings[0] for number in range(1, 40)]
    assert stream.keyframes == 2 and stream.resume(wait=True)
    assert {one.track for one in seen + stream.sightings()} == {seen[0].track}
    assert seen[-1].box.x == pytest.approx(MUG.x + SPEED * 39, abs=6)


def test_a_final_encounter_waits_for_its_rotated_views_but_no_frame_does(stream):
    for number in range(12):
        stream.push(frame(number, speed=0))
        stream.resume(wait=True)
    woken = threading.Event()
    stream.on_result = woken.set
    with held_up(stream.models):
        updates = [stream.push(frame(number, speed=0)) for number in range(12, 60)]
    assert all(update.sightings and not update.encounters for update in updates)
    assert woken.is_set() and [ROTATED in one.blocks for one in stream.take()] == [True]


@pytest.mark.parametrize("lost_by", ["capture", "failure"])
def test_the_faces_of_an_older_keyframe_never_stand_in_for_a_lost_one(stream, lost_by, monkeypatch):
    def fail(step):
        raise Unavailable("No memory.")

    stream.push(frame(0, 0, face_x=20))
    stream.resume(wait=True)
    with monkeypatch.context() as patch, held_up(stream.models):
        patch.setattr(stream.proposer, "detect", fail)
        stream.push(frame(10, 0))
        assert stream.keyframes == 2
        if lost_by == "capture":
            stream.start_capture("lesson")
    if lost_by == "failure":
        with pytest.raises(Unavailable):
            stream.resume()
    for number in range(11, 30):
        stream.push(frame(number, 0))
        stream.resume(wait=True)
    assert stream.keyframes == 3 and len(stream.embedder.shown) > 1
    assert_mug_and_no_face(stream)


_EVENTS = st.sampled_from(["pan", "still", "wait", "blank", "away", "start", "point", "stop"])


@settings(max_examples=15, deadline=None)
@given(st.lists(st.lists(_EVENTS, max_size=4), max_size=8), st.booleans())
def test_however_late_the_models_are_each_encounter_ends_once_and_last(rounds, centre):
    stream, number, made = opened(), 0, []
    stream.lock_step, stream.proposer = False, CentreProposer() if centre else stream.proposer
    for events in rounds:
        with held_up(stream.models):
            for event in events:
                number += 12 if event == "wait" else 3
                seen = frame(number, SPEED * (event == "pan"))
                if event in ("blank", "away"):
                    seen = Observation.of(seen.stamp, seen.image * 0 if event == "blank" else _ROOM)
                made += stream.push(seen).encounters
                if event in ("start", "point", "stop"):
                    made += filter(None, [stream.stop_capture(rest=True)])
                if event in ("start", "point"):
                    pointer = Pointer(box=AROUND_BOTH if event == "point" else None)
                    made += stream.start_capture(f"lesson {number}", pointer)
        if stream.resume():
            assert all(one.stamp == seen.stamp for one in stream.sightings())
        made += stream.take()
    made += stream.close()
    for final in (one for one in made if one.final):
        assert [e.revision for e in made if e.id == final.id] == [*range(final.revision + 1)]


def test_images_that_wait_together_are_one_batch_and_each_caller_gets_its_own():
    batches = []
    models = ModelQueue(lambda images: batches.append(images) or [-one for one in images])
    with held_up(models):
        first, unwanted, second = models.embed([1, 2]), models.embed([3]), models.embed([4])
        unwanted.cancel()
    assert (first.result(), second.result()) == ([-1, -2], [-4])
    assert batches == [[1, 2, 4]]
