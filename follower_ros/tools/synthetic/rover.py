"""A depth camera on wheels, in a hall of tables, that drives where it is told."""

import math
import threading
from collections.abc import Iterator, Mapping

import numpy as np

from follower_ros.core.encounter import SECOND
from follower_ros.core.observation import KnownGeometry, Observation
from follower_ros.core.pose import Pose
from follower_ros.errors import Unavailable
from follower_ros.tools.synthetic.table import MAP, MIDDLE, Table, looking, pinhole

_RATE = 5
_SPEED, _TURN_RATE = 0.7, 1.0
_HEIGHT, _LOOKS_AHEAD = 1.25, 0.72
_DWELL_FRAMES = 3 * _RATE


class Rover:
    """One thread takes its `frames`, and another may `drive` and change the `tables` meanwhile.

    `tables` are by how far each stands from the usual place, along x. Only the nearest is drawn.
    """

    def __init__(self, tables: Mapping[float, Table], start: float = 0.0) -> None:
        self.tables = dict(tables)
        self._at = self._goal = np.array(self.before(start))
        self._frames_there, self._closed = 0, False
        self._changed = threading.Condition()

    @staticmethod
    def before(table: float) -> tuple[float, float, float]:
        """The x, y and yaw from which that table is seen whole."""
        return MIDDLE[0] + table, MIDDLE[1] - _LOOKS_AHEAD, math.pi / 2

    def drive(self, x: float, y: float, yaw: float) -> None:
        """Returns when it has arrived, and has had a good look."""
        with self._changed:
            self._goal, self._frames_there = np.array([x, y, yaw]), 0
            self._changed.wait_for(lambda: self._frames_there >= _DWELL_FRAMES or self._closed)
            if self._closed:
                raise Unavailable("The rendered camera has stopped.")

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def frames(self, stamp: int) -> Iterator[Observation]:
        camera = pinhole()
        while True:
            x, y, yaw = self._advance()
            ahead = x + _LOOKS_AHEAD * math.cos(yaw), y + _LOOKS_AHEAD * math.sin(yaw), MIDDLE[2]
            pose = looking((x, y, _HEIGHT), ahead)
            shift = min(self.tables, key=lambda table: abs(MIDDLE[0] + table - x))
            image, depth, _ = self.tables[shift].picture(Pose(MAP, (-shift, 0, 0)) @ pose, camera)
            yield Observation(stamp, image.view, geometry=KnownGeometry(depth, camera, pose))
            stamp += SECOND // _RATE

    def _advance(self) -> list[float]:
        with self._changed:
            left = self._goal - self._at
            left[2] = math.remainder(left[2], math.tau)
            steps = _RATE * max(math.hypot(*left[:2]) / _SPEED, abs(left[2]) / _TURN_RATE)
            self._at = self._at + left / max(steps, 1)
            self._frames_there += steps <= 1
            self._changed.notify_all()
            return list(self._at.tolist())
