"""Where one coordinate frame lies in another.

SciPy's `Rotation` composes five times slower, which every TF link of every frame would pay, and
would add half a second to the start of nodes that only store poses.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Points = NDArray[np.float64]
"""Coordinates along the last axis: (..., 3) in metres, or (..., 2) in pixels."""


@dataclass(frozen=True)
class Pose:
    """A rigid motion that takes a child frame's points, such as a camera's, into `frame_id`."""

    frame_id: str
    translation: tuple[float, float, float] = (0.0, 0.0, 0.0)
    rotation: tuple[float, float, float, float] = (0.0, 0.0, 0.0, 1.0)
    """A unit quaternion: x, y, z, w."""

    @property
    def matrix(self) -> Points:
        """The rotation, (3, 3)."""
        x, y, z, w = self.rotation
        cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]], float)
        return np.asarray(np.eye(3) + 2 * w * cross + 2 * cross @ cross)

    @property
    def distance(self) -> float:
        return math.hypot(*self.translation)

    @property
    def angle(self) -> float:
        """Of the rotation, in radians from 0 to pi."""
        return 2 * math.atan2(math.hypot(*self.rotation[:3]), abs(self.rotation[3]))

    def apply(self, points: ArrayLike) -> Points:
        """(..., 3) points of the child frame, in `frame_id`."""
        return np.asarray(np.asarray(points, float) @ self.matrix.T + self.translation)

    def inverse(self, child: str = "") -> "Pose":
        """The motion back, into the child frame."""
        x, y, z, w = self.rotation
        return Pose(child, tuple((-self.matrix.T @ self.translation).tolist()), (-x, -y, -z, w))

    def __matmul__(self, inner: "Pose") -> "Pose":
        """First `inner`, then this: (map <- base) @ (base <- camera) is map <- camera."""
        (x, y, z, w), (a, b, c, d) = self.rotation, inner.rotation
        rotation = (
            w * a + x * d + y * c - z * b,
            w * b - x * c + y * d + z * a,
            w * c + x * b - y * a + z * d,
            w * d - x * a - y * b - z * c,
        )
        return Pose(self.frame_id, tuple(self.apply(inner.translation).tolist()), rotation)

    def towards(self, other: "Pose", share: float) -> "Pose":
        """Interpolate: linear in translation, and slerp in rotation."""
        from scipy.spatial.transform import Rotation

        start, end = Rotation.from_quat(self.rotation), Rotation.from_quat(other.rotation)
        rotation = start * Rotation.from_rotvec(share * (start.inv() * end).as_rotvec())
        position = self.translation + share * np.subtract(other.translation, self.translation)
        return Pose(self.frame_id, tuple(position.tolist()), tuple(rotation.as_quat().tolist()))


class Plane(NamedTuple):
    """The points p with normal . p + offset = 0. The normal has unit length."""

    normal: Points
    offset: float

    def height(self, points: Points) -> Points:
        return np.asarray(points @ self.normal + self.offset)

    def moved(self, pose: Pose) -> "Plane":
        """From the pose's child frame into its own."""
        normal = pose.matrix @ self.normal
        return Plane(normal, float(self.offset - normal @ pose.translation))
