"""Synthetic, labelled footage for the demo, benchmarks and tests. It needs no files.

Rendered objects turn on a table before a swaying camera. The same arguments give the same pixels.
"""

import io
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import PIL.Image

from follower_ros.core.encounter import SECOND, Image
from follower_ros.core.observation import Observation
from follower_ros.sources.labels import Span
from follower_ros.sources.recording import FIRST_STAMP, Recording
from follower_ros.tools.synthetic.rooms import ROOMS, background
from follower_ros.tools.synthetic.solids import composite, render
from follower_ros.tools.synthetic.things import KINDS, Thing, cast

__all__ = ["KINDS", "VGA", "Footage", "Shot", "Thing", "cast", "jpeg", "view"]

Size = tuple[int, int]
QVGA, VGA = (320, 240), (640, 480)
_SWAY = 0.03
"""How far the camera moves, as a share of the frame's height."""


class Shot:
    """One showing of an object, or with None of an empty table. The seed picks place and pose."""

    def __init__(self, thing: Thing | None, seed: int = 0, size: Size = QVGA) -> None:
        rng = np.random.default_rng(seed)
        self._thing, self._size, self._room = thing, size, seed % ROOMS
        self._tilt = rng.uniform(0.3, 0.46)
        self._turn = rng.uniform(-0.7, 0.7) + np.pi * rng.integers(2)
        self._spin = rng.choice((-1, 1)) * rng.uniform(0.25, 0.45)
        self._scale = rng.uniform(0.88, 1.0)
        self._offset = rng.uniform(-1, 1, 2) * (0.07, 0.02)
        self._phases = rng.uniform(0, 2 * np.pi, 3)
        self._light = np.diag(rng.uniform(0.92, 1.06) * rng.uniform(0.97, 1.03, 3))

    def image(self, seconds: float = 0.0) -> Image:
        """The frame at that time since the showing began."""
        width, height = self._size
        margin = int(_SWAY * height) + 1
        sway = np.sin(self._phases + seconds * np.array((1.1, 0.8, 0.9)))
        left, top = (margin * (1 + sway[:2])).astype(int)
        room = background(self._room, width + 2 * margin, height + 2 * margin)
        image = room[top : top + height, left : left + width]
        if self._thing:
            side = round(0.94 * min(width, height))
            turn = self._turn + self._spin * seconds
            sprite = render(self._thing, side, self._tilt, turn).sprite
            place = cv2.getRotationMatrix2D((side / 2, side / 2), 2.5 * sway[2], self._scale)
            centre = (width / 2, 0.52 * height) + height * (self._offset - _SWAY * sway[:2])
            place[:, 2] += centre - side / 2
            image = composite(cv2.warpAffine(sprite, place, self._size), image)
        return np.asarray(cv2.transform(image, self._light), np.uint8)


class Footage(Recording):
    """The objects one after another, each for `seconds`; None shows an empty table.

    After each, `pause` seconds pass with no frames. `spans` are its labels.
    """

    def __init__(
        self,
        shown: Sequence[Thing | None],
        *,
        seconds: float = 3.0,
        pause: float = 0.0,
        rate: float = 10.0,
        size: Size = QVGA,
        seed: int = 0,
        start: int = FIRST_STAMP,
    ) -> None:
        self._period, self._frames = round(SECOND / rate), max(round(seconds * rate), 1)
        super().__init__(Path("synthetic footage"), [], self._frames * len(shown))
        length = self._frames * self._period
        starts = [start + index * (length + round(pause * SECOND)) for index in range(len(shown))]
        self._shots = {
            first: Shot(thing, 1000 * seed + index, size)
            for index, (first, thing) in enumerate(zip(starts, shown, strict=True))
        }
        self.spans = [
            Span(first, first + length, thing.name, thing.kind)
            for first, thing in zip(starts, shown, strict=True)
            if thing
        ]

    def observations(self) -> Iterator[Observation]:
        for first, shot in self._shots.items():
            for offset in range(0, self._frames * self._period, self._period):
                yield Observation(first + offset, partial(shot.image, offset / SECOND))


def view(thing: Thing | None, seed: int = 0, size: Size = QVGA) -> Image:
    """A single picture of the object. Each seed gives another place and pose."""
    return Shot(thing, seed, size).image()


def jpeg(image: Image) -> bytes:
    file = io.BytesIO()
    PIL.Image.fromarray(image).save(file, "JPEG", quality=90)
    return file.getvalue()
