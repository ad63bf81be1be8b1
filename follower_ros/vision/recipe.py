"""The feature recipe: how an image is prepared, and how a backbone's output becomes blocks."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from follower_ros.vision.backbones import Features
from follower_ros.vision.encounter import CLASS, WHOLE, Blocks, Box, Image

NAME = "foreground-0"
"""Part of the fingerprint. It changes whenever anything in this file changes a feature."""

FOREGROUND = "foreground"


@dataclass(frozen=True, eq=False)
class Look:
    """What one frame shows."""

    blocks: Blocks
    extent: tuple[float, float, float, float]
    """The object's left, top, right and bottom, as fractions of the image."""

    def box(self, region: Box) -> Box:
        """Where the object is in a frame, of which `region` was embedded."""
        left, top, right, bottom = self.extent
        x, y = int(left * region.width), int(top * region.height)
        width, height = round(right * region.width) - x, round(bottom * region.height) - y
        return Box(region.x + x, region.y + y, max(width, 1), max(height, 1))


def prepare(image: Image, size: int) -> Image:
    """The whole image, squeezed into the backbone's square."""
    shrinks = min(image.shape[:2]) > size
    method = cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(image, (size, size), interpolation=method), np.uint8)


def look(image: Image, features: Features) -> Look:
    patches = _unit(features.patches)
    weights = _foreground(patches)
    foreground = _unit(np.tensordot(weights, patches, 2))
    rows, columns = np.nonzero(weights >= 0.3 * weights.max())
    grid = len(weights)
    left, top, right, bottom = (
        float(edge / grid)
        for edge in (columns.min(), rows.min(), columns.max() + 1, rows.max() + 1)
    )
    blocks = {WHOLE: features.whole, CLASS: _unit(features.whole), FOREGROUND: foreground}
    return Look(blocks, (left, top, right, bottom))


def descriptor(look: Look) -> NDArray[np.float32]:
    """A unit vector that is close for two looks when keeping both would add little."""
    return np.asarray(look.blocks[FOREGROUND], np.float32)


def pool(looks: Sequence[Look]) -> tuple[Blocks, list[Blocks]]:
    """The blocks of an encounter, and of each of the looks as a view of it."""
    means = {name: np.mean([o.blocks[name] for o in looks], axis=0) for name in looks[0].blocks}
    return means, [{FOREGROUND: o.blocks[FOREGROUND]} for o in looks]


def _foreground(patches: NDArray[np.float32]) -> NDArray[np.float32]:
    """Weights that favour patches that are central and unlike every border patch."""
    inside = np.zeros(patches.shape[:2], bool)
    inside[1:-1, 1:-1] = True
    novelty = np.clip(1 - (patches @ patches[~inside].T).max(axis=-1), 1e-4, None)
    bell = np.exp(-2 * np.linspace(-1, 1, len(patches)) ** 2)
    return np.asarray(novelty * np.outer(bell, bell), np.float32)


def _unit(vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-12))
