"""What a depth image says of where one thing ends: the plane beneath, depth jumps and creases.

Things are mostly convex, so where two touch there is a concave crease (Stein et al. 2014).
"""

import math
from collections.abc import Sequence
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from follower_ros.core.encounter import Box
from follower_ros.core.free_space import depth_noise
from follower_ros.core.observation import Observation
from follower_ros.core.pose import Plane, Points, Pose
from follower_ros.vision.shapes import UP, ransac_plane
from follower_ros.vision.tuning import LOCATE, OUTLINE

Mask = NDArray[np.bool_]

_PLANE_SAMPLES, _PLANE_TRIALS, _PLANES = 3000, 256, 3
_IMAGE_UP = np.array([(0.0, -1, 0), (-1, 0, 0), (0, 1, 0), (1, 0, 0)])
"""By the quarter turns that make the picture upright."""
_CREASE_SPAN = 3


class Surfaces:
    """A window of one frame, at every `step`-th pixel. Arrays are (rows, columns) of those cells.

    Points are in the camera's optical frame, and all NaN without depth.
    """

    def __init__(self, frame: Observation, window: Box, things: Sequence[Box] = ()) -> None:
        """The plane is looked for outside the boxes of the `things`, and beneath the first."""
        self.window, self.step = window, max(round(max(window[2:]) / OUTLINE.cells), 1)
        columns = np.arange(window.x, window.x + window.width, self.step)
        rows = np.arange(window.y, window.y + window.height, self.step)
        self._pixels = np.stack(np.meshgrid(columns, rows), axis=-1)
        self.points = points_at(frame, self._pixels)
        self.measured = np.isfinite(self.points[..., 2])
        self._noise = depth_noise(self.points[..., 2])
        self.plane = self._support(frame.pose, _IMAGE_UP[frame.turns % 4], things)
        self.heights = self.plane.height(self.points) if self.plane else self.points[..., 2]
        self.on_plane = np.abs(self.heights) < OUTLINE.plane_tolerance * self._noise
        self.raised = self.measured & ~self.on_plane

    @cached_property
    def edges(self) -> Mask:
        """Jumps in depth, and concave creases."""
        weights = cv2.blur(self.measured.astype(float), (3, 3))
        smooth = cv2.blur(np.nan_to_num(self.points), (3, 3)) / weights.clip(1e-6)[..., None]
        smooth[~self.measured] = np.nan
        normals = _unit(np.cross(_across(smooth, 0, 1), _across(smooth, 1, 1)))
        z, edges = self.points[..., 2], np.zeros_like(self.measured)
        for axis in (0, 1):
            along = _unit(_across(smooth, axis, _CREASE_SPAN))
            edges |= (_across(normals, axis, _CREASE_SPAN) * along).sum(axis=-1) < -OUTLINE.crease
            edges |= np.abs(np.roll(z, 1, axis) - z) > OUTLINE.jump * self._noise
        return edges

    def convex_parts(self) -> list[Box]:
        """Boxes in the frame round what stands on the plane, lies whole in view and is no wall."""
        smooth = self.raised & ~self.edges & (self.heights > 0)
        _, labels, stats, _ = cv2.connectedComponentsWithStats(
            smooth.astype(np.uint8), connectivity=4
        )
        found, (rows, columns) = [], smooth.shape
        for label in 1 + np.argsort(-stats[1:, 4], kind="stable"):
            x, y, width, height, area = stats[label].tolist()
            if area < OUTLINE.min_part_cells:
                break
            inside = min(x, y, columns - x - width, rows - y - height) > _CREASE_SPAN
            if (
                inside
                and np.ptp(self.points[labels == label], axis=0).max() < OUTLINE.max_part_size
            ):
                x, y, width, height = (self.step * n for n in (x - 2, y - 2, width + 4, height + 4))
                found.append(Box(self.window.x + x, self.window.y + y, width, height))
        return found

    def cells_in(self, box: Box) -> Mask:
        return np.asarray(
            ((self._pixels >= box[:2]) & (self._pixels < np.add(box[:2], box[2:]))).all(axis=-1)
        )

    def _support(self, pose: Pose | None, image_up: Points, things: Sequence[Box]) -> Plane | None:
        """The largest of a few planes that face upwards, or a higher one that is parallel to it."""
        free = self.measured.copy()
        for box in things:
            free &= ~self.cells_in(box)
        samples = self.points[free if free.sum() >= 0.1 * self.measured.sum() else self.measured]
        samples = samples[:: max(math.ceil(len(samples) / _PLANE_SAMPLES), 1)]
        thing = self.points[self.measured & self.cells_in(things[0])] if things else samples[:0]
        up, found = UP @ pose.matrix if pose else None, []
        for _ in range(_PLANES):
            noise = depth_noise(samples[:, 2])
            if not (fit := ransac_plane(samples, noise / 2, _PLANE_TRIALS, up)):
                break
            plane, members = fit
            samples = samples[np.abs(plane.height(samples)) > noise]
            below = plane.height(thing) < -depth_noise(thing[:, 2])
            if below.sum() <= len(thing) / 2 and (up is None or plane.normal @ up > 0):
                found.append((members * (0.3 + max(float(plane.normal @ image_up), 0)), plane))
        if not found:
            return None
        most, largest = max(found, key=lambda one: one[0])
        # Beside a thing at a table's edge there is more floor than table.
        rivals = (
            p
            for n, p in found
            if things and n > most / 5 and p.normal @ largest.normal > LOCATE.level
        )
        return min(rivals, key=lambda plane: plane.offset, default=largest)


def points_at(frame: Observation, pixels: NDArray[np.int64]) -> Points:
    """(..., 3) in the optical frame, for (..., 2) pixels x and y. NaN where there is no depth."""
    depth, camera = frame.depth, frame.camera
    if depth is None or camera is None:
        return np.full((*pixels.shape[:-1], 3), np.nan)
    return np.asarray(camera.rays(pixels) * depth[pixels[..., 1], pixels[..., 0], None])


def _across(values: Points, axis: int, span: int) -> Points:
    return np.roll(values, -span, axis) - np.roll(values, span, axis)


def _unit(vectors: Points) -> Points:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-12))
