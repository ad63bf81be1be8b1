"""No path keeps a face's pixels. The face is a green square, which a made-up model finds."""

import numpy as np
import pytest

from follower_ros.core.encounter import SECOND
from follower_ros.core.observation import Observation
from follower_ros.core.turning import turned
from follower_ros.vision.capture import Pointer
from support.mug_and_face import AROUND_BOTH, MUG, assert_mug_and_no_face, opened, picture, pure


@pytest.mark.parametrize("rotation", [0, 90, 180])
def test_the_margin_of_a_thing_in_a_stream_keeps_no_face(rotation):
    stream, image = opened(rotation=rotation), turned(picture(), -rotation // 90)
    for number in range(12):
        stream.push(Observation.of((10 + number) * SECOND // 10, image))
    assert stream.close() and pure(image, 1).any()
    assert_mug_and_no_face(stream)


def test_a_face_just_outside_the_watched_region_is_not_kept():
    stream = opened(region_y=197)
    stream.push(Observation.of(SECOND, picture()))
    assert_mug_and_no_face(stream)


@pytest.mark.parametrize("box", [None, MUG, AROUND_BOTH])
def test_a_capture_keeps_no_face_that_came_after_the_last_keyframe(box):
    stream = opened()
    stream.push(Observation.of(SECOND, picture(face_x=20)))
    stream.start_capture("lesson", Pointer(box=box))
    for number in range(1, 6):
        stream.push(Observation.of((10 + number) * SECOND // 10, picture()))
    assert stream.stop_capture(rest=False)
    assert_mug_and_no_face(stream)


@pytest.mark.parametrize(
    ("part", "box"),
    [(np.s_[:], None), (np.s_[:], AROUND_BOTH), (np.s_[120:420, 240:400], None)],
    ids=["wide", "pointed", "close-up"],
)
def test_a_photo_keeps_no_face(part, box):
    stream = opened()
    assert not pure(stream.subject_of(Observation.of(0, picture()[part]), box).pixels, 1).any()
    assert_mug_and_no_face(stream)


def test_a_survey_keeps_no_face():
    stream = opened()
    stream.examine(Observation.of(0, picture()), "picture")
    assert_mug_and_no_face(stream)
