"""Optical flow: boxes carried by Median Flow (Kalal et al. 2010), and what is new in a frame."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from follower_ros.core.encounter import Image
from follower_ros.vision.overlap import Corners
from follower_ros.vision.thumbnails import SAME_VIEW

_SIDE = 320
_WINDOW = (11, 11)
_LEVELS = 4
_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.05)
_ROUND_TRIP = 1.0
"""Pixels by which a point, followed forth and back, may miss its start."""
_FEWEST_IN_BOX = 3
_FEWEST_IN_SCENE = 6
_SCENE_TOLERANCE = 3.0
_MOST_GROWTH = 1.15
_STEADY_GAIN = 1.05
_NOISE = 10
"""Grey levels."""
_FEWEST_CHANGED = 4
_NOVELTY_SIDE = 160
_UNEXPLAINED = 32


def _grid(count: int, edge: float) -> NDArray[np.float64]:
    along = np.linspace(edge, 1 - edge, count)
    return np.stack(np.meshgrid(along, along), axis=-1).reshape(-1, 2)


_IN_BOX = _grid(3, 0.27)
_IN_SCENE = _grid(8, 0.08)
_PAIRS = np.triu_indices(len(_IN_BOX), 1)


class Motion(NamedTuple):
    boxes: Corners
    followed: NDArray[np.bool_]
    """For each box: whether its own content was followed. The others moved with the scene."""
    scene: NDArray[np.float64] | None
    """The 2 x 3 matrix of the whole picture's motion. None if the frames have nothing in common."""


class Flow:
    def __init__(self) -> None:
        self._last: NDArray[np.uint8] | None = None

    def advance(self, image: Image, boxes: Corners) -> Motion | None:
        """Where the boxes of the frame before are in this one. None when nothing has moved."""
        scale = min(_SIDE / max(image.shape[:2]), 1)
        now, before = _grey(image, scale), self._last
        if before is not None and not _differ(before, now):
            return None  # The older frame is kept, so that a slow drift adds up.
        self._last = now
        if before is None or not len(boxes):
            return None
        in_boxes = scale * (
            boxes[:, None, :2] + _IN_BOX * (boxes[:, None, 2:] - boxes[:, None, :2])
        )
        starts = np.vstack([in_boxes.reshape(-1, 2), _IN_SCENE * now.shape[::-1]])
        before, now = _equally_exposed(before, now)
        found, sound = _followed(before, now, starts.astype(np.float32))
        starts, ends = starts / scale, found.astype(float) / scale
        scene = _scene_motion(starts[sound], ends[sound], _SCENE_TOLERANCE / scale)
        if scene is None and cv2.matchTemplate(now, before, cv2.TM_CCOEFF_NORMED) >= SAME_VIEW:
            scene = np.eye(2, 3)  # Blur has left no point to follow, but the view has stayed.

        moved = boxes.copy() if scene is None else carried(boxes, scene)
        own = len(boxes) * len(_IN_BOX)
        starts, ends = (points[:own].reshape(len(boxes), -1, 2) for points in (starts, ends))
        sound = sound[:own].reshape(len(boxes), -1)
        followed = np.asarray(sound.sum(axis=1) >= _FEWEST_IN_BOX)
        moved[followed] = _median_flow(*(part[followed] for part in (boxes, starts, ends, sound)))
        return Motion(moved, followed, scene)


class Novelty:
    """How much of the picture is news since `reset`: what the camera's motion does not explain."""

    def __init__(self) -> None:
        self._last: Image | None = None
        self.reset()

    def reset(self) -> None:
        self.changed = 0.0
        """The shares of the frames that differed from the one before, added up."""
        self._motion = np.eye(3)

    @property
    def entered(self) -> float:
        """How far the camera's motion has carried the picture's corners, as a share of its size."""
        size = np.array(self._last.shape[1::-1] if self._last is not None else (1, 1))
        corners = _grid(2, 0) * size
        moved = corners @ self._motion[:2, :2].T + self._motion[:2, 2]
        return float(np.abs((moved - corners) / size).max())

    def advance(self, image: Image) -> None:
        now, before = _shrunk(image, min(_NOVELTY_SIDE / max(image.shape[:2]), 1)), self._last
        self._last = now = np.asarray(cv2.blur(now, (3, 3)), np.uint8)
        if before is None or before.shape != now.shape:
            return
        starts = _IN_SCENE * now.shape[1::-1]
        greys = (cv2.cvtColor(one, cv2.COLOR_RGB2GRAY) for one in (before, now))
        ends, sound = _followed(next(greys), next(greys), starts.astype(np.float32))
        motion = _scene_motion(starts[sound], ends[sound].astype(float), _ROUND_TRIP)
        if motion is not None:
            self._motion = np.vstack([motion, (0, 0, 1)]) @ self._motion
            keep = cv2.BORDER_TRANSPARENT
            before = cv2.warpAffine(before, motion, now.shape[1::-1], now.copy(), borderMode=keep)
        differs = cv2.absdiff(before, now).reshape(-1, 3) > _UNEXPLAINED
        self.changed += float(np.mean(differs[:, 0] | differs[:, 1] | differs[:, 2]))


def carried(boxes: Corners, motion: NDArray[np.float64]) -> Corners:
    """The boxes of things that stand still, after that motion of the picture."""
    centres = (boxes[:, :2] + boxes[:, 2:]) / 2 @ motion[:, :2].T + motion[:, 2]
    halves = (boxes[:, 2:] - boxes[:, :2]) / 2 * np.hypot(*motion[:, 0])
    return np.hstack([centres - halves, centres + halves])


def _shrunk(image: Image, scale: float) -> Image:
    width, height = (max(round(side * scale), 1) for side in image.shape[1::-1])
    # Sampling first makes the cost the same for every size of frame.
    sampled = cv2.resize(image, (2 * width, 2 * height))
    return np.asarray(cv2.resize(sampled, (width, height), interpolation=cv2.INTER_AREA), np.uint8)


def _grey(image: Image, scale: float) -> NDArray[np.uint8]:
    return np.asarray(cv2.cvtColor(_shrunk(image, scale), cv2.COLOR_RGB2GRAY), np.uint8)


def _equally_exposed(
    before: NDArray[np.uint8], now: NDArray[np.uint8]
) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    """Lucas-Kanade takes brightness to be constant. Equalising costs detail, so it is rare."""
    darker, brighter = sorted(cv2.mean(one)[0] for one in (before, now))
    if brighter <= _STEADY_GAIN * darker:
        return before, now
    before, now = (np.asarray(cv2.equalizeHist(one), np.uint8) for one in (before, now))
    return before, now


def _differ(before: NDArray[np.uint8], now: NDArray[np.uint8]) -> bool:
    change = cv2.absdiff(cv2.blur(before, (3, 3)), cv2.blur(now, (3, 3)))
    return int(np.count_nonzero(change > _NOISE)) >= _FEWEST_CHANGED


def _followed(
    before: NDArray[np.uint8], now: NDArray[np.uint8], points: NDArray[np.float32]
) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
    """Where the points went, and which of them lead back to where they began."""
    how = {"winSize": _WINDOW, "maxLevel": _LEVELS, "criteria": _STOP}
    ends, forth, _ = cv2.calcOpticalFlowPyrLK(before, now, points, None, **how)
    again, back, _ = cv2.calcOpticalFlowPyrLK(now, before, ends, None, **how)
    closed = np.linalg.norm(again - points, axis=1) <= _ROUND_TRIP
    return ends, closed & (forth & back).ravel().astype(bool)


def _scene_motion(
    starts: NDArray[np.float64], ends: NDArray[np.float64], tolerance: float
) -> NDArray[np.float64] | None:
    if len(starts) < _FEWEST_IN_SCENE:
        return None
    motion, agree = cv2.estimateAffinePartial2D(
        starts, ends, ransacReprojThreshold=tolerance, maxIters=100
    )
    return None if motion is None or agree.sum() < _FEWEST_IN_SCENE else np.asarray(motion)


def _median_flow(
    boxes: Corners, starts: NDArray[np.float64], ends: NDArray[np.float64], sound: NDArray[np.bool_]
) -> Corners:
    """Each box goes by the median shift of its sound points, and grows as their distances do."""
    first, second = _PAIRS
    before, now = (np.linalg.norm(p[:, first] - p[:, second], axis=2) for p in (starts, ends))
    ratios = _medians(now / before.clip(1e-6), sound[:, first] & sound[:, second])
    growth = ratios.clip(1 / _MOST_GROWTH, _MOST_GROWTH)[:, None]
    centres = (boxes[:, :2] + boxes[:, 2:]) / 2
    guesses = ends - growth[..., None] * (starts - centres[:, None])
    moved = np.column_stack([_medians(guesses[..., axis], sound) for axis in (0, 1)])
    halves = growth * (boxes[:, 2:] - boxes[:, :2]) / 2
    return np.hstack([moved - halves, moved + halves])


def _medians(values: NDArray[np.float64], counted: NDArray[np.bool_]) -> NDArray[np.float64]:
    """Of each row. NumPy's nanmedian takes ten times as long."""
    ordered, counts = np.sort(np.where(counted, values, np.inf), axis=1), counted.sum(axis=1)
    rows = np.arange(len(values))
    return np.asarray((ordered[rows, (counts - 1) // 2] + ordered[rows, counts // 2]) / 2)
