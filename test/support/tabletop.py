"""Depth images of blocks on a table, whose top is the plane z = 0 of the map."""

import itertools
import math
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from follower_ros.core.camera import CameraModel
from follower_ros.core.encounter import SECOND, Box
from follower_ros.core.observation import KnownGeometry, Observation
from follower_ros.core.pose import Pose
from follower_ros.core.sighting import Sighting
from follower_ros.vision.proposals import Step

SIZE = (320, 240)
CAMERA = CameraModel(*SIZE, 280.0, 280.0, 159.5, 119.5)
_BLACK = np.zeros((*SIZE[::-1], 3), np.uint8)


class Block(NamedTuple):
    x: float
    y: float
    size: tuple = (0.08, 0.08, 0.1)

    @property
    def centre(self):
        return np.array([self.x, self.y, self.size[2] / 2])


def looking_at(x, y, distance=1.0, bearing=0.0, tilt=0.5):
    """The pose of a camera that looks down at a spot, from -y when `bearing` is 0."""
    turn = Rotation.from_euler("xz", [-math.pi / 2 - tilt, bearing])
    position = np.array([x, y, 0.05]) - distance * turn.apply([0, 0, 1])
    return Pose("map", tuple(position.tolist()), tuple(turn.as_quat().tolist()))


def depth_of(blocks, pose, camera=CAMERA):
    pixels = np.stack(np.meshgrid(*map(np.arange, SIZE)), axis=-1)
    rays, origin = camera.rays(pixels) @ pose.matrix.T, np.array(pose.translation)
    with np.errstate(divide="ignore", invalid="ignore"):
        depth = np.where(rays[..., 2] < 0, -origin[2] / rays[..., 2], np.inf)
        for block in blocks:
            ends = [(block.centre + s * np.array(block.size) / 2 - origin) / rays for s in (-1, 1)]
            near, far = np.minimum(*ends).max(axis=-1), np.maximum(*ends).min(axis=-1)
            depth = np.where((near > 0) & (near < far), np.minimum(depth, near), depth)
    return np.where(depth < 8, depth, np.nan).astype(np.float32)


def box_of(block, pose, camera=CAMERA):
    """None when it is out of view."""
    corners = block.centre + np.array([*itertools.product((-0.5, 0.5), repeat=3)]) * block.size
    pixels = camera.pixels(pose.inverse().apply(corners))
    low, high = (np.clip(end, 0, SIZE).round() for end in (pixels.min(0), pixels.max(0) + 1))
    return Box(*map(int, (*low, *(high - low)))) if (high - low > 2).all() else None


def step_at(seconds, geometry):
    stamp = round(seconds * SECOND)
    seen = Observation(stamp, _BLACK.view, "lens", geometry=geometry)
    return Step(seen, stamp, SIZE, Box(0, 0, *SIZE))


def frame(seconds, blocks, pose, believed=None, source="camera"):
    """A step and its sightings. The keys of `blocks` are their tracks and their encounters."""
    step = step_at(
        seconds, KnownGeometry(depth_of(blocks.values(), pose), CAMERA, believed or pose)
    )
    return step, [
        Sighting(step.time, source, "lens", SIZE, box, name, name)
        for name, block in blocks.items()
        if (box := box_of(block, pose))
    ]
