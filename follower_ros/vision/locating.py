"""From a box and a depth image to the centre and size of the thing that the box outlines.

A box also holds the table behind the thing, and perhaps a bottle before it. Both go on outside
the box, and that is how they are told from the thing.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from follower_ros.core.camera import CameraModel
from follower_ros.core.encounter import Box
from follower_ros.core.free_space import depth_noise
from follower_ros.core.observation import Depth
from follower_ros.core.place import OrientedBox, Place, Vector
from follower_ros.core.pose import Plane, Points, Pose
from follower_ros.vision.shapes import UP, ransac_plane, upright_box
from follower_ros.vision.tuning import LOCATE

Mask = NDArray[np.bool_]

_SAMPLES = 36
"""Along each side of the box and its surround."""
_PLANE_TRIALS, _LAYERS = 48, 16
_LEAST_SIZE = 0.01

_ACROSS = np.linspace(-LOCATE.surround, LOCATE.surround, _SAMPLES)
_GRID = np.stack(np.meshgrid(_ACROSS, _ACROSS), axis=-1).reshape(-1, 2)
"""The box runs from -1 to 1."""


class _Samples(NamedTuple):
    points: Points
    """(N, 3), in metres in the camera's optical frame."""
    grid: Points
    inside: Mask
    weights: Points
    """Highest in the middle of the box, and 0 around it."""


def locate(
    box: Box, depth: Depth, camera: CameraModel, pose: Pose, in_map: bool = False
) -> Place | None:
    """In the pose's frame, from (H, W) metres. None if too little of the thing was measured.

    `in_map` says that the frame's z points up.
    """
    middle = np.array([box.x + (box.width - 1) / 2, box.y + (box.height - 1) / 2])
    half = np.array([box.width, box.height]) / 2
    samples = _sample(middle, half, depth, camera)
    if samples is None:
        return None
    ray, *edges = camera.rays(middle + half * [(0, 0), (-1, 0), (1, 0), (0, -1), (0, 1)])
    sides = np.array([np.linalg.norm(edges[i] - edges[i + 1]) for i in (0, 2)])

    background = _background(samples)
    raised = np.ones_like(samples.inside)
    if background:
        raised = background.height(samples.points) > depth_noise(samples.points[:, 2])
    own, fit = _layer(samples, raised, float(sides.max()))
    if background and fit < LOCATE.min_raised:
        level = np.abs(background.height(samples.points)) <= depth_noise(samples.points[:, 2])
        if _coverage(samples, level & samples.inside) > _coverage(samples, own):
            if samples.weights.sum() < LOCATE.min_measured_flat:
                return None
            own = level & samples.inside
    if own.sum() < LOCATE.min_points:
        return None

    points = samples.points[own]
    surface = float(np.median(points[:, 2]))
    behind = (
        LOCATE.thickness * float((sides * np.ptp(samples.grid[own], axis=0) / 2).min()) * surface
    )
    if background and (slope := float(ray @ background.normal)) < 0:
        # The thing ends where the plane begins, so its centre is at most half way there.
        behind = min(behind, max(-background.offset / slope - surface, 0) / 2)
    centre = pose.apply(ray * (surface + behind))
    points = pose.apply(points)
    size = 2 * np.percentile(np.abs(points - centre), 95, axis=0)
    return Place(
        pose.frame_id,
        Vector(*centre.tolist()),
        Vector(*np.maximum(size, _LEAST_SIZE).tolist()),
        Vector(*pose.translation),
        box=_standing_box(points, centre, background and background.moved(pose), in_map),
    )


def _standing_box(
    points: Points, centre: Points, plane: Plane | None, in_map: bool
) -> OrientedBox | None:
    """The far side is hidden, and is taken to mirror the near one."""
    if plane and in_map and plane.normal[2] < LOCATE.level:
        plane = None  # A wall.
    if not (plane or in_map):
        return None
    ground = plane or Plane(UP, 0.0)
    if in_map:
        ground = Plane(UP, float(ground.height(centre) - centre[2]))
    sideways = (points - centre) - np.outer((points - centre) @ ground.normal, ground.normal)
    whole = np.vstack([points, points - 2 * sideways])
    reach = max(LOCATE.standing_gap, float(ground.height(centre))) if plane else 0.0
    return upright_box(whole, ground, reach, trim=2)


def _sample(middle: Points, half: Points, depth: Depth, camera: CameraModel) -> _Samples | None:
    pixels = (middle + _GRID * half).round().astype(int)
    shown = ((pixels >= 0) & (pixels < depth.shape[::-1])).all(axis=1)
    pixels, grid = pixels[shown], _GRID[shown]
    z, inside = depth[pixels[:, 1], pixels[:, 0]], np.abs(grid).max(axis=1) <= 1
    weights = inside * np.exp(-(grid**2).sum(axis=1))
    known = np.isfinite(z) & (z > 0)
    if weights[known].sum() <= LOCATE.min_measured * weights.sum():
        return None
    points = camera.rays(pixels[known]) * z[known, None]
    return _Samples(points, grid[known], inside[known], weights[known] / weights.sum())


def _background(samples: _Samples) -> Plane | None:
    """The table or wall around the box, by RANSAC. It hides nothing of what is in the box."""
    around = samples.points[~samples.inside]
    found = ransac_plane(around, depth_noise(around[:, 2]), _PLANE_TRIALS)
    if found is None or found[1] < LOCATE.min_plane * len(around):
        return None
    plane = found[0]
    beyond = plane.height(samples.points) < -3 * depth_noise(samples.points[:, 2])
    return plane if samples.weights[beyond].sum() < samples.weights.sum() / 2 else None


def _layer(samples: _Samples, raised: Mask, width: float) -> tuple[Mask, float]:
    """The slab of depth, as thick as the box is wide, that fills the box best and stays in it.

    Also how well it does so, from 0 to 1.
    """
    z = samples.points[:, 2]
    ordered = np.sort(z[raised & samples.inside])
    if not ordered.size:
        return np.zeros_like(raised), 0.0
    levels = ordered[np.linspace(0, ordered.size - 1, _LAYERS).astype(int), None]
    off = np.abs(z - levels) / (LOCATE.slab * width * levels + depth_noise(levels))
    within = raised & (off < 1) & samples.inside
    # An upright thing that is seen from above leaves its slab as it leaves the box.
    inner, outer = within.sum(axis=1), (raised & (off < 2) & ~samples.inside).sum(axis=1)
    fits = _coverage(samples, within) * (inner / (inner + outer)) ** 2
    return within[fits.argmax()], float(fits.max())


def _coverage(samples: _Samples, masks: Mask) -> Points:
    """From 0 to 1: the share of the box, discounted unless it reaches the box's sides."""
    inside = masks[..., samples.inside]
    spans = [np.ptp(inside * along, axis=-1) / 2 for along in samples.grid[samples.inside].T]
    reach = np.maximum(*spans) * np.sqrt(np.minimum(*spans))
    return np.asarray((inside @ samples.weights[samples.inside]) * reach)
