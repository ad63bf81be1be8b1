"""What the camera shows in the live benchmark. It is drawn beforehand, to leave the CPU alone."""

import itertools
import random
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from follower_ros.core.encounter import Image
from follower_ros.synthetic import footage

RATE = 30

_THINGS = 8
_FRAMES_DRAWN = 24
_NOISE_PATTERNS = 5
_SENSOR_NOISE = 2.0
_EMPTY_SECONDS, _SHOWN_SECONDS = (0.6, 1.0), (1.2, 1.8)


class Shown(NamedTuple):
    image: Image
    appears: bool = False
    """An object is in view that was not in the frame before."""


class Scenes:
    def __init__(self) -> None:
        things = enumerate(footage.cast(_THINGS))
        self._visits = [(_drawn(None, seed), _drawn(thing, seed)) for seed, thing in things]
        picture, rng = self._visits[0][1][0], np.random.default_rng(0)
        noises = rng.normal(0, _SENSOR_NOISE, (_NOISE_PATTERNS, *picture.shape))
        self._still = list((picture + noises).clip(0, 255).astype(np.uint8))

    def moving(self) -> Iterator[Shown]:
        """Without end: a swaying view of an empty table, then an object turning on it."""
        rng = random.Random(0)
        for empty, shown in itertools.cycle(self._visits):
            yield from map(Shown, _to_and_fro(empty, rng.uniform(*_EMPTY_SECONDS)))
            for number, image in enumerate(_to_and_fro(shown, rng.uniform(*_SHOWN_SECONDS))):
                yield Shown(image, appears=number == 0)

    def still(self) -> Iterator[Shown]:
        """Without end: one object, where only the sensor's noise changes."""
        return map(Shown, itertools.cycle(self._still))


def _drawn(thing: footage.Thing | None, seed: int) -> list[Image]:
    shot = footage.Shot(thing, seed, footage.VGA)
    return [shot.image(number / RATE) for number in range(_FRAMES_DRAWN)]


def _to_and_fro(images: list[Image], seconds: float) -> Iterator[Image]:
    return itertools.islice(itertools.cycle(images + images[-2:0:-1]), round(seconds * RATE))
