"""Cheap measures of an image, which tell whether embedding it would add anything."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from follower_ros.core.encounter import Image
from follower_ros.vision.tuning import SELECT

_SIDE = 96
_CELLS = 24


@dataclass(frozen=True, eq=False)
class Thumbnail:
    cells: NDArray[np.float32]
    """(24, 24, 3): mean colours on a coarse grid, where sensor noise has averaged out."""
    sharpness: float

    @cached_property
    def brightness(self) -> float:
        return float(self.cells.mean()) + 1

    def share_unlike(self, other: "Thumbnail") -> float:
        """The share of the picture that differs."""
        return float((self._differences(other) > SELECT.noise_levels).mean())

    def distance(self, other: "Thumbnail") -> float:
        """The mean difference beyond noise, in levels."""
        return float(np.maximum(self._differences(other) - SELECT.noise_levels, 0).mean())

    def correlation(self, other: "Thumbnail") -> float:
        """From -1 to 1. It stays high for the same view under another exposure, or blurred."""
        mine, theirs = (one.cells.mean(axis=2).ravel() for one in (self, other))
        mine, theirs = mine - mine.mean(), theirs - theirs.mean()
        return float(mine @ theirs / (np.linalg.norm(mine) * np.linalg.norm(theirs) + 1e-6))

    def _differences(self, other: "Thumbnail") -> NDArray[np.float32]:
        """Cell by cell, apart from the gain that flicker and automatic exposure change."""
        ratios = (self.cells[::3, ::3] + 1) / (other.cells[::3, ::3] + 1)
        gain = np.clip(np.median(ratios), 1 / SELECT.max_gain, SELECT.max_gain)
        return np.asarray(np.abs(self.cells - np.minimum(gain * other.cells, 255)).max(axis=2))


def resized(image: Image, width: int, height: int) -> Image:
    """Sampling first makes the cost the same for every size of frame."""
    sampled = cv2.resize(image, (2 * width, 2 * height))
    return np.asarray(cv2.resize(sampled, (width, height), interpolation=cv2.INTER_AREA), np.uint8)


def shrunk(image: Image, scale: float) -> Image:
    return resized(image, *(max(round(side * scale), 1) for side in image.shape[1::-1]))


def thumbnail_of(image: Image) -> Thumbnail:
    small = resized(image, _SIDE, _SIDE)
    cells = cv2.resize(small, (_CELLS, _CELLS), interpolation=cv2.INTER_AREA)
    edges = cv2.Laplacian(cv2.cvtColor(small, cv2.COLOR_RGB2GRAY), cv2.CV_32F)
    return Thumbnail(np.asarray(cells, np.float32), float(edges.var()))
