"""Optical flow: pyramidal Lucas-Kanade, and boxes carried by Median Flow (Kalal et al. 2010)."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from follower_ros.core.encounter import Image
from follower_ros.vision.overlap import Corners
from follower_ros.vision.thumbnails import shrunk
from follower_ros.vision.tuning import SELECT, TRACK

Grey = NDArray[np.uint8]
Floats = NDArray[np.float64]

_LUCAS_KANADE = {
    "winSize": (11, 11),
    "maxLevel": 4,
    "criteria": (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.05),
}


def grid(count: int, edge: float) -> Floats:
    """(count², 2): points of the unit square, that far from its edges."""
    along = np.linspace(edge, 1 - edge, count)
    return np.stack(np.meshgrid(along, along), axis=-1).reshape(-1, 2)


_IN_BOX, _IN_SCENE = grid(3, 0.27), grid(8, 0.08)
_PAIRS = np.triu_indices(len(_IN_BOX), 1)


class Flow(NamedTuple):
    """Of N points, from one frame to the next."""

    ends: Floats
    """(N, 2)"""
    valid: NDArray[np.bool_]
    """(N,): followed back, it returns to its start."""
    scene: Floats
    """(3, 3): the similarity transform that most valid points share, or else the identity."""
    inliers: NDArray[np.bool_]
    """(N,): those that share it. None does if the images have nothing in common."""


class Motion(NamedTuple):
    """Of N boxes, from one frame to the next, in the frames' pixels."""

    boxes: Corners
    followed: NDArray[np.bool_]
    """(N,): whether a box's own content was followed. The others moved with the scene."""
    scene: Floats
    """(3, 3)"""
    cut: bool = False
    """The frames have nothing in common."""


def estimate_flow(
    before: Grey, now: Grey, starts: Floats, tolerance: float, scale: float = 1
) -> Flow:
    """Images are (H, W) and `starts` (N, 2). An inlier misses the scene by under `tolerance` px.

    The result is in the pixels of the frames that were shrunk by `scale` to give the images.
    """
    points = starts.astype(np.float32)
    ends, forth, _ = cv2.calcOpticalFlowPyrLK(before, now, points, None, **_LUCAS_KANADE)
    again, back, _ = cv2.calcOpticalFlowPyrLK(now, before, ends, None, **_LUCAS_KANADE)
    valid = np.linalg.norm(again - points, axis=1) <= TRACK.max_round_trip
    valid &= (forth & back).ravel().astype(bool)
    starts, ends = starts / scale, ends.astype(float) / scale
    scene, inliers = np.eye(3), np.zeros_like(valid)
    if valid.sum() >= TRACK.min_scene_points:
        fitted, agree = cv2.estimateAffinePartial2D(
            starts[valid], ends[valid], ransacReprojThreshold=tolerance / scale, maxIters=100
        )
        if fitted is not None and agree.sum() >= TRACK.min_scene_points:
            scene[:2], inliers[valid] = fitted, agree.ravel()
    return Flow(ends, valid, scene, inliers)


def flow_image(image: Image) -> tuple[Grey, float]:
    """A frame as flow is measured in it, and its scale."""
    scale = min(TRACK.flow_side / max(image.shape[:2]), 1)
    return np.asarray(cv2.cvtColor(shrunk(image, scale), cv2.COLOR_RGB2GRAY), np.uint8), scale


def differ(before: Grey, now: Grey) -> bool:
    change = cv2.absdiff(cv2.blur(before, (3, 3)), cv2.blur(now, (3, 3)))
    return int(np.count_nonzero(change > TRACK.noise_levels)) >= TRACK.min_changed_pixels


def box_motion(before: Grey, now: Grey, scale: float, boxes: Corners) -> Motion:
    """`boxes` is (N, 4), in the pixels of the frame of which `before` is the `flow_image`."""
    darker, brighter = sorted(cv2.mean(one)[0] for one in (before, now))
    if brighter > TRACK.max_steady_gain * darker:
        # Lucas-Kanade takes brightness to be constant. Equalising costs detail, so it is rare.
        before, now = (np.asarray(cv2.equalizeHist(one), np.uint8) for one in (before, now))
    in_boxes = boxes[:, None, :2] + _IN_BOX * (boxes[:, None, 2:] - boxes[:, None, :2])
    starts = np.vstack([scale * in_boxes.reshape(-1, 2), _IN_SCENE * now.shape[::-1]])
    flow = estimate_flow(before, now, starts, TRACK.scene_tolerance, scale)
    ends = flow.ends[: -len(_IN_SCENE)].reshape(in_boxes.shape)
    valid = flow.valid[: -len(_IN_SCENE)].reshape(in_boxes.shape[:2])
    moved, followed = (
        carried(boxes, flow.scene),
        np.asarray(valid.sum(axis=1) >= TRACK.min_box_points),
    )
    moved[followed] = _median_flow(*(part[followed] for part in (boxes, in_boxes, ends, valid)))
    if flow.inliers.mean() >= TRACK.sure_inliers or (valid.mean(axis=1) >= TRACK.sure_box).any():
        return Motion(moved, followed, flow.scene)
    # A few points agree by chance, and blur may leave none although the view has stayed.
    small = flow.scene[:2] * (1, 1, scale)
    aligned = cv2.warpAffine(before, small, now.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
    likeness = cv2.matchTemplate(now, aligned, cv2.TM_CCOEFF_NORMED).item()
    least = TRACK.min_likeness if flow.inliers.any() or followed.any() else SELECT.same_view
    return Motion(moved, followed, flow.scene, cut=likeness < least)


def carried(boxes: Corners, scene: Floats) -> Corners:
    """The (N, 4) boxes of things that stand still, after that (3, 3) motion of the picture."""
    centres = (boxes[:, :2] + boxes[:, 2:]) / 2 @ scene[:2, :2].T + scene[:2, 2]
    halves = (boxes[:, 2:] - boxes[:, :2]) / 2 * np.hypot(*scene[:2, 0])
    return np.hstack([centres - halves, centres + halves])


def _median_flow(boxes: Corners, starts: Floats, ends: Floats, valid: NDArray[np.bool_]) -> Corners:
    """Each box goes by the median shift of its valid points, and grows as their distances do.

    `boxes` is (N, 4), `starts` and `ends` (N, 9, 2), and `valid` (N, 9).
    """
    first, second = _PAIRS
    before, now = (np.linalg.norm(p[:, first] - p[:, second], axis=2) for p in (starts, ends))
    ratios = _medians(now / before.clip(1e-6), valid[:, first] & valid[:, second])
    growth = ratios.clip(1 / TRACK.max_growth, TRACK.max_growth)[:, None]
    centres = (boxes[:, :2] + boxes[:, 2:]) / 2
    guesses = ends - growth[..., None] * (starts - centres[:, None])
    moved = np.column_stack([_medians(guesses[..., axis], valid) for axis in (0, 1)])
    halves = growth * (boxes[:, 2:] - boxes[:, :2]) / 2
    return np.hstack([moved - halves, moved + halves])


def _medians(values: Floats, counted: NDArray[np.bool_]) -> Floats:
    """Of each row. NumPy's nanmedian takes ten times as long."""
    ordered, counts = np.sort(np.where(counted, values, np.inf), axis=1), counted.sum(axis=1)
    rows = np.arange(len(values))
    return np.asarray((ordered[rows, (counts - 1) // 2] + ordered[rows, counts // 2]) / 2)
