"""A red mug and a green face, with made-up models that find them by colour."""

import cv2
import numpy as np

from follower_ros.core.encounter import Box
from follower_ros.models.tiles import GRID, TILE, Predictions
from follower_ros.vision.camera_settings import StreamSettings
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

    def __init__(self):
        self.counts = []

    def run(self, tiles):
        self.counts.append(len(tiles.pixels))
        grid = np.zeros((GRID * GRID, TILE * TILE * 3), np.uint8)
        grid[tiles.patch_indices] = tiles.pixels
        image = grid.reshape(GRID, GRID, TILE, TILE, 3).swapaxes(1, 2).reshape(GRID * TILE, -1, 3)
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
        self.shown += [image.pixels for image in images]
        return [looks.embedding_of(*looks.frame(0)) for _ in images]


def opened(**settings):
    return Stream(Witness(), SceneProposer(ByColour()), StreamSettings(**settings), "camera")


def assert_mug_and_no_face(stream):
    assert stream.embedder.shown
    assert all(pure(crop, 0).any() and not pure(crop, 1).any() for crop in stream.embedder.shown)
