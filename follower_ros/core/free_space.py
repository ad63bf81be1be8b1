"""How far a camera sees in each direction, and what that says of a remembered place."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

import numpy as np
from numpy.typing import NDArray

from follower_ros.core.camera import CameraModel
from follower_ros.core.place import Place
from follower_ros.core.place_tuning import TUNING
from follower_ros.core.pose import Points, Pose

REACH = 4.0
"""Metres. Farther off, depth is too coarse to say that a small thing is not there."""

_PROBE_OFFSETS = np.array([(0, 0, 0), (1, 0, 0), (-1, 0, 0), (0, 1, 0), (0, -1, 0)], float)
_BORDER = 0.05


class Shows(Enum):
    """What a depth image shows at a place."""

    UNKNOWN = auto()
    """It is out of view, too far, hidden or in a hole of the depth."""
    NOTHING = auto()
    """The camera sees right through it."""
    SURFACE = auto()
    """That of the thing, of another, or of the table on which a flat one lay."""


@dataclass(frozen=True, eq=False)
class FreeSpace:
    """A coarse depth image in the map."""

    pose: Pose
    """Of the camera's optical frame."""
    camera: CameraModel
    """In cells."""
    depth: NDArray[np.float32] = field(repr=False)
    """(rows, columns): metres along z to each cell's nearest surface. NaN if not measured."""
    epoch: str

    @classmethod
    def of_millimetres(
        cls, pose: Pose, camera: CameraModel, data: bytes, epoch: str
    ) -> "FreeSpace":
        whole = np.frombuffer(data, np.uint16).reshape(camera.height, camera.width)
        return cls(pose, camera, np.where(whole, whole / 1000, np.nan).astype(np.float32), epoch)

    @property
    def millimetres(self) -> bytes:
        """The depth as it is sent and cached: 16 bits a cell, and 0 for unknown."""
        whole = np.clip(np.nan_to_num(self.depth * 1000), 0, 2**16 - 1).round()
        return bytes(whole.astype(np.uint16).tobytes())

    def shows(self, places: Sequence[Place]) -> list[Shows]:
        """For places in this map frame."""
        if not places:
            return []
        centres = np.array([place.position for place in places])
        ranges = np.linalg.norm(centres - self.pose.translation, axis=1)
        # The pose is never exact, so the spots beside the place must be empty too.
        errors = TUNING.position_error + TUNING.heading_error * ranges
        probes = centres[:, None] + _PROBE_OFFSETS * errors[:, None, None]
        beyond, inside = self._look(probes)
        margins = 2 * depth_noise(ranges)
        reaches = np.array([place.extent / 2 for place in places]) + 2 * margins
        empty = np.asarray((~(beyond <= margins[:, None])).all(axis=1))
        # A hole beside the place may be the thing itself, too near or too dark for the sensor.
        valid = np.where(empty, np.isfinite(beyond).all(axis=1), np.isfinite(beyond[:, 0]))
        measured = (valid & inside.all(axis=1) & (ranges <= REACH)).tolist()
        hidden = beyond[:, 0] < -reaches
        return [
            Shows.UNKNOWN if not known or behind else Shows.NOTHING if free else Shows.SURFACE
            for known, behind, free in zip(measured, hidden, empty, strict=True)
        ]

    def points(self) -> Points:
        """(N, 3): the surfaces, in the map."""
        rows, columns = np.nonzero(np.isfinite(self.depth))
        rays = self.camera.rays(np.stack([columns, rows], axis=-1))
        return self.pose.apply(rays * self.depth[rows, columns, None])

    def beyond(self, points: Points) -> Points:
        """How far the camera sees past each of (..., 3) points in the map. NaN if unknown."""
        return self._look(points)[0]

    def _look(self, in_map: Points) -> tuple[Points, NDArray[np.bool_]]:
        points = self.pose.inverse().apply(in_map)
        cells = np.nan_to_num(self.camera.pixels(points), nan=-1).clip(-1, 1e6).round().astype(int)
        size = np.array(self.depth.shape[::-1])
        inside = ((cells >= _BORDER * size) & (cells < (1 - _BORDER) * size)).all(axis=-1)
        columns, rows = np.moveaxis(cells * inside[..., None], -1, 0)
        return np.where(inside, self.depth[rows, columns], np.nan) - points[..., 2], inside


def depth_noise(z: Points) -> Points:
    """The noise of a depth camera at each range, of any shape. Both are in metres."""
    return 0.007 + 0.004 * z**2
