"""Planes and upright boxes, fitted to points. Lengths are metres."""

import math

import cv2
import numpy as np

from follower_ros.core.place import OrientedBox, Vector
from follower_ros.core.pose import Plane, Points, Pose
from follower_ros.vision.tuning import LOCATE

UP = np.array([0.0, 0.0, 1.0])

_TRIALS = np.random.default_rng(0).random((256, 3))
_LEAST_SIZE = 0.01


def ransac_plane(
    points: Points, tolerances: Points, trials: int, up: Points | None = None
) -> tuple[Plane, int] | None:
    """The plane that most of (N, 3) camera points lie on, facing the camera, and how many do.

    With `up`, a unit vector in that frame, only level planes count.
    """
    if len(points) < LOCATE.min_points:
        return None
    a, b, c = points[(_TRIALS[:trials] * len(points)).astype(int)].transpose(1, 0, 2)
    normals = np.cross(b - a, c - a)
    lengths = np.linalg.norm(normals, axis=1, keepdims=True)
    normals /= np.where(lengths > 0, lengths, np.nan)
    if up is not None:
        normals[np.abs(normals @ up) < LOCATE.level] = np.nan
    on_plane = np.abs(points @ normals.T - (a * normals).sum(axis=1)) < tolerances[:, None]
    members = points[on_plane[:, on_plane.sum(axis=0).argmax()]]
    if len(members) < LOCATE.min_points:
        return None
    mean = members.mean(axis=0)
    normal = np.linalg.eigh(np.cov(members.T))[1][:, 0]
    normal = -normal if normal @ mean > 0 else normal
    return Plane(normal, float(-normal @ mean)), len(members)


def upright_box(points: Points, ground: Plane, reach: float, trim: float = 0.0) -> OrientedBox:
    """The box of least footprint round (N, 3) points, with its z along the ground's normal.

    It stands on the ground if its lowest point is within `reach` of that, and never goes through
    it. `trim` is the percentage of the points that may stick out of each face.
    """
    level = _turned_up(ground.normal)
    local = points @ level.matrix
    (_, _), (along, across), degrees = cv2.minAreaRect((local - local[0])[:, :2].astype(np.float32))
    yaw = (math.radians(degrees + 90 * (across > along)) + math.pi / 2) % math.pi - math.pi / 2
    axes = level @ Pose("", rotation=(0, 0, math.sin(yaw / 2), math.cos(yaw / 2)))
    low, high = np.percentile(points @ axes.matrix, (trim, 100 - trim), axis=0)
    if reach and low[2] + ground.offset <= reach:
        low[2] = -ground.offset
    high = np.maximum(high, low + _LEAST_SIZE)
    centre = axes.apply((low + high) / 2)
    return OrientedBox(Vector(*centre.tolist()), axes.rotation, Vector(*(high - low).tolist()))


def _turned_up(normal: Points) -> Pose:
    """The shortest rotation that takes z to the normal."""
    x, y, z = normal.tolist()
    quaternion = np.array([-y, x, 0, 1 + z] if z > -1 + 1e-9 else [1, 0, 0, 0])
    return Pose("", rotation=tuple((quaternion / np.linalg.norm(quaternion)).tolist()))
