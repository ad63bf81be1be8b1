"""A recording of a camera that sweeps to and fro before a table, with depth and poses."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from follower_ros.core.camera import CameraModel
from follower_ros.core.encounter import SECOND, Image
from follower_ros.core.observation import Depth, Observation
from follower_ros.core.pose import Pose
from follower_ros.sources.recording import FIRST_STAMP, Recording
from follower_ros.tools.synthetic.table import MAP, Picture, Table, Truth, pinhole, viewpoint

_SWEEP, _SWEEP_SECONDS = 0.3, 16.0  # Radians to either side, and the time for there and back.
_DEPTH_NOISE = 0.002  # Metres at a metre. It grows with the square, as in a stereo camera.


class Visit(NamedTuple):
    """Some time before a table that does not change."""

    table: Table
    seconds: float = 4.0
    angle: float = 0.0
    """Radians around the table, about which the camera sweeps."""
    distance: float = 0.85
    jump: tuple[float, float, float] = (0.0, 0.0, 0.0)
    """By how much the map is off, as after a jump in localisation. It shifts poses and centres."""


class Tour(Recording):
    """The visits one after another. After each, `pause` seconds pass with no frames.

    The same arguments give the same pixels. A frame is rendered when it is first looked at.
    """

    stamped = True

    def __init__(
        self,
        visits: Sequence[Visit],
        *,
        pause: float = 0.0,
        rate: float = 10.0,
        size: tuple[int, int] = (640, 480),
        seed: int = 0,
        start: int = FIRST_STAMP,
    ) -> None:
        period, phase = round(SECOND / rate), np.random.default_rng(seed).uniform(0, 2 * math.pi)
        self._camera, self._seed = pinhole(*size), seed
        self._shots: dict[int, tuple[Visit, float]] = {}
        stamp = start
        for visit in visits:
            for _ in range(max(round(visit.seconds * rate), 1)):
                cycles = (stamp - start) / SECOND / _SWEEP_SECONDS
                self._shots[stamp] = visit, _SWEEP * math.sin(phase + 2 * math.pi * cycles)
                stamp += period
            stamp += round(pause * SECOND)
        super().__init__(Path("synthetic footage"), [], len(self._shots))

    def observations(self) -> Iterator[Observation]:
        for stamp in self._shots:
            frame = self._frame(stamp)
            yield Observation(stamp, frame.image, geometry=frame)

    def truths(self, stamp: int) -> list[Truth]:
        """What the frame with that stamp shows, the nearest first. Centres are in its map."""
        frame = self._frame(stamp)
        return [
            truth._replace(centre=tuple(np.add(truth.centre, frame.visit.jump).tolist()))
            for truth in frame.picture.truths
        ]

    def _frame(self, stamp: int) -> "_Frame":
        visit, swept = self._shots[stamp]
        in_room = viewpoint(visit.angle + swept, visit.distance)
        return _Frame(visit, in_room, self._camera, (self._seed, stamp))


@dataclass(frozen=True)
class _Frame:
    """The `Geometry` of an observation."""

    visit: Visit
    in_room: Pose
    camera: CameraModel
    seed: tuple[int, int]
    has_map: bool = True
    optical_frame: str = ""

    @cached_property
    def picture(self) -> Picture:
        return _picture(self.visit.table, self.in_room, self.camera)

    @property
    def pose(self) -> Pose:
        return Pose(MAP, self.visit.jump) @ self.in_room

    def image(self) -> Image:
        return self.picture.image

    def camera_for(self, size: tuple[int, int]) -> CameraModel:
        return self.camera

    def depth_for(self, size: tuple[int, int]) -> Depth:
        return self._measured

    @cached_property
    def _measured(self) -> Depth:
        exact = self.picture.depth
        noise = np.random.default_rng(self.seed).standard_normal(exact.shape, np.float32)
        return np.asarray(exact + _DEPTH_NOISE * exact**2 * noise)


# A frame's truths are mostly asked for along with it.
_picture = lru_cache(maxsize=2)(Table.picture)
