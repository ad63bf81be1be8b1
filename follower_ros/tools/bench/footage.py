"""What the camera shows in the live benchmarks. It is drawn beforehand, to leave the CPU alone."""

import itertools
import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from follower_ros.core.encounter import Box, Image
from follower_ros.core.observation import KnownGeometry, Observation
from follower_ros.tools.synthetic import footage
from follower_ros.tools.synthetic.table import Table, photos
from follower_ros.tools.synthetic.tour import Tour, Visit

T = TypeVar("T")

RATE = 30
_NOISE_PATTERNS = 5
_SENSOR_NOISE = 2.0


class Shown(NamedTuple):
    frame: Observation
    name: str = ""
    """The taught object that is awaited in it."""
    box: Box | None = None
    """Where that is, if the frame holds other things too."""
    appears: bool = False
    """It was not in the frame before."""


class Script(Protocol):
    lessons: dict[str, list[Image]]

    def moving(self) -> Iterator[Shown]:
        """Without end."""

    def still(self) -> Iterator[Shown]:
        """Without end, and only the sensor's noise changes."""


class OneAtATime:
    """A swaying view of an empty table, then an object turning on it."""

    THINGS = 8
    _FRAMES_DRAWN = 24
    _EMPTY_SECONDS, _SHOWN_SECONDS = (0.6, 1.0), (1.2, 1.8)

    def __init__(self) -> None:
        things = footage.cast(self.THINGS)
        self.lessons = {t.name: [footage.view(t, 100 + n) for n in range(4)] for t in things}
        self._visits = [(self._drawn(None, n), self._drawn(t, n)) for n, t in enumerate(things)]
        self._still = _with_noise(self._visits[0][1][0])

    def moving(self) -> Iterator[Shown]:
        rng = random.Random(0)
        for empty, shown in itertools.cycle(self._visits):
            yield from itertools.islice(_to_and_fro(empty), _frames(rng, self._EMPTY_SECONDS))
            yield shown[0]._replace(appears=True)
            yield from itertools.islice(_to_and_fro(shown), 1, _frames(rng, self._SHOWN_SECONDS))

    def still(self) -> Iterator[Shown]:
        return itertools.cycle(self._still)

    def _drawn(self, thing: footage.Thing | None, seed: int) -> list[Shown]:
        shot, name = footage.Shot(thing, seed, footage.VGA), thing.name if thing else ""
        images = (shot.image(number / RATE) for number in range(self._FRAMES_DRAWN))
        return [Shown(Observation.of(0, image, "bench"), name) for image in images]


class TableOfThings:
    """A depth camera sweeps before ten things. Two taught ones take turns to be the tenth."""

    THINGS = 11
    SECONDS_DRAWN = 3.0
    _SHOWN_SECONDS = (3.0, 4.0)

    def __init__(self) -> None:
        things = footage.cast(self.THINGS)
        table = Table.laid(things)
        # In the front row, where nothing hides them.
        first, second = (one.thing for one in table.things[1:3])
        self.lessons = {thing.name: photos(thing, seed=1) for thing in things}
        self._takes = [
            self._drawn(table.removed(absent), present)
            for present, absent in ((first, second), (second, first))
        ]
        self._still = _with_noise(self._takes[1][0])

    def moving(self) -> Iterator[Shown]:
        rng, path = random.Random(0), _to_and_fro(range(len(self._takes[0])))
        for take in itertools.cycle(self._takes):
            for number, at in enumerate(itertools.islice(path, _frames(rng, self._SHOWN_SECONDS))):
                yield take[at]._replace(appears=number == 0)

    def still(self) -> Iterator[Shown]:
        return itertools.cycle(self._still)

    def _drawn(self, table: Table, awaited: footage.Thing) -> list[Shown]:
        tour, shown = Tour([Visit(table, self.SECONDS_DRAWN, distance=1.0)], rate=RATE, seed=3), []
        for frame in tour.observations():
            geometry = KnownGeometry(frame.depth, frame.camera, frame.pose)
            box = next(truth.box for truth in tour.truths(frame.stamp) if truth.thing == awaited)
            shown.append(Shown(replace(frame.decoded(), geometry=geometry), awaited.name, box))
        return shown


def _with_noise(shown: Shown) -> list[Shown]:
    picture, rng = shown.frame.image, np.random.default_rng(0)
    noises = rng.normal(0, _SENSOR_NOISE, (_NOISE_PATTERNS, *picture.shape))
    images = (picture + noises).clip(0, 255).astype(np.uint8)
    return [shown._replace(frame=replace(shown.frame, decode=image.view)) for image in images]


def _frames(rng: random.Random, seconds: tuple[float, float]) -> int:
    return round(RATE * rng.uniform(*seconds))


def _to_and_fro(items: Sequence[T]) -> Iterator[T]:
    return itertools.cycle([*items, *items[-2:0:-1]])
