"""From a thing's mask to what a grasp needs: its points, its box, and what lies on it."""

from typing import NamedTuple

import cv2
import numpy as np

from follower_ros.core.free_space import depth_noise
from follower_ros.core.observation import Observation
from follower_ros.core.place import OrientedBox
from follower_ros.core.pose import Plane, Points, Pose
from follower_ros.vision.shapes import UP, upright_box
from follower_ros.vision.surfaces import Mask, Surfaces, points_at
from follower_ros.vision.tuning import LOCATE, OUTLINE

_MAX_POINTS = 50_000


class Solid(NamedTuple):
    """In the map if the frame has a pose, and else in the camera's optical frame."""

    frame_id: str
    points: Points
    """(N, 3), of its visible surface."""
    box: OrientedBox
    plane: Plane | None
    cover: Mask
    """In the cells of the `Surfaces`: what lies on it."""


def solid_of(
    frame: Observation, mask: Mask, surfaces: Surfaces, *, trimmed: bool = True
) -> Solid | None:
    """None if too little of it has depth. `trimmed` drops what the mask holds of the background."""
    pose = frame.pose or Pose(frame.geometry.optical_frame or frame.frame_id)
    pixels = np.argwhere(_own_surface(frame, mask) if trimmed else mask)[:, ::-1]
    seen = points_at(frame, pixels[:: len(pixels) // _MAX_POINTS + 1])
    seen = seen[np.isfinite(seen[:, 2])]
    if len(seen) < LOCATE.min_points:
        return None
    points, plane = pose.apply(seen), surfaces.plane and surfaces.plane.moved(pose)
    middle = points.mean(axis=0)
    if frame.pose:
        ground = Plane(UP, float(plane.height(middle) - middle[2]) if plane else 0.0)
    else:
        ground = plane or Plane(np.array([0.0, -1.0, 0.0]), 0.0)
    box = upright_box(points, ground, LOCATE.standing_gap if plane else 0.0, OUTLINE.trim)
    return Solid(pose.frame_id, points, box, plane, _cover(points, box, mask, surfaces, pose))


def _own_surface(frame: Observation, mask: Mask) -> Mask:
    """Less the strips along its rim that lie beyond a jump in depth."""
    if frame.depth is None:
        return mask
    z = np.nan_to_num(frame.depth)
    square = np.ones((3, 3), np.uint8)
    nearest = -cv2.dilate(np.where(z > 0, -z, -np.inf), square)
    smooth = mask & (z > 0) & (z - nearest < OUTLINE.jump * depth_noise(z.astype(float)))
    count, labels = cv2.connectedComponents(smooth.astype(np.uint8), connectivity=4)
    core = cv2.erode(mask.astype(np.uint8), square, iterations=3) > 0
    weights = np.bincount(labels[core & smooth], minlength=count)
    if not weights.any():
        weights = np.bincount(labels[smooth], minlength=count)
    return np.asarray(smooth & (weights >= OUTLINE.min_patch * weights.max())[labels])


def _cover(points: Points, box: OrientedBox, mask: Mask, surfaces: Surfaces, pose: Pose) -> Mask:
    """What is over its footprint and no part of it, and reaches down to it."""
    to_box = Pose("", box.centre, box.rotation).inverse()
    own, around = to_box.apply(points), (to_box @ pose).apply(surfaces.points)
    (x, y, width, height), step = surfaces.window, surfaces.step
    others = surfaces.raised & ~mask[y : y + height : step, x : x + width : step]
    others &= (np.abs(around[..., :2]) < np.divide(box.size[:2], 2)).all(axis=-1)
    others &= (around[..., 2] > 0) & (around[..., 2] < box.size.z / 2 + OUTLINE.cover_gap)
    hull = cv2.convexHull(own[:, :2].astype(np.float32))
    others[others] = [
        cv2.pointPolygonTest(hull, at, True) > OUTLINE.cover_margin
        for at in around[others][:, :2].tolist()
    ]
    solid = cv2.morphologyEx(others.astype(np.uint8), cv2.MORPH_OPEN, np.ones((5, 5), np.uint8))
    rises = (around[solid > 0][:, 2] > box.size.z / 2 - OUTLINE.cover_margin).any()
    return np.asarray(solid > 0) & rises
