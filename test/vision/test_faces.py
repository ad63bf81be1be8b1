"""No path keeps a face's pixels. The face is a green square, which a made-up model finds."""

import cv2
import numpy as np
import pytest

from follower_ros.core.encounter import SECOND, Box
from follower_ros.core.observation import Observation
from follower_ros.core.turning import turned
from follower_ros.models.tiles import GRID, TILE, Predictions
from follower_ros.vision import recipe
from follower_ros.vision.camera_settings import StreamSettings
from follower_ros.vision.capture import Pointer
from follower_ros.vision.objectness import PHRASES
from follower_ros.vision.scene import SceneProposer
from follower_ros.vision.stream import Stream
from support import looks

MUG, AROUND_BOTH = Box(270, 200, 100, 200), Box(240, 120, 160, 300)


def picture(face_x=290):
    """A red mug, held so close under a face that its crop's margin takes in half of that."""
    image = np.full((480, 640, 3), 120, np.uint8)
    image[200:400, 270:370] = 255, 0, 0
    image[135:195, face_x : face_x + 60] = 0, 255, 0
    image[150:180, face_x + 10 : face_x + 50] = 90  # So that the face's mean colour is not green.
    return image


def pure(image, channel):
    return (image[..., channel] > 230) & (image.sum(axis=2) < 300)


class ByColour:
    description, on_gpu = "", False

    def run(self, tiles):
        rows, columns = (round(GRID * share) for share in tiles.extent[::-1])
        image = tiles.pixels.reshape(rows, columns, TILE, TILE, 3).swapaxes(1, 2)
        image = image.reshape(rows * TILE, columns * TILE, 3)
        boxes, fits = [], np.full((2, len(PHRASES)), -9.0)
        for channel, phrase in enumerate(["a mug", "a human face"]):
            x, y, width, height = cv2.boundingRect(pure(image, channel).astype(np.uint8))
            boxes.append([x + width / 2, y + height / 2, width, height])
            fits[channel, PHRASES.index(phrase)] = 0 if width else -9
        return Predictions(np.array(boxes) / (GRID * TILE), fits)


class Witness:
    """Stored pictures are those that the backbone was shown."""

    fingerprint = looks.FINGERPRINT

    def __init__(self):
        self.shown = []

    def embed(self, images):
        self.shown += images
        return [recipe.look(*looks.frame(0)) for _ in images]


def opened(**settings):
    return Stream(Witness(), SceneProposer(ByColour()), StreamSettings(**settings), "camera")


def assert_mug_and_no_face(stream):
    assert stream.embedder.shown
    assert all(pure(crop, 0).any() and not pure(crop, 1).any() for crop in stream.embedder.shown)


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
        stream.push(Observation.of((10 + number) * SECOND // 10, picture()), behind=True)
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
