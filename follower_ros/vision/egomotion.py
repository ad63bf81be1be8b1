"""Whether the foreground is only scenery, sliding through the frame as the camera moves."""

import cv2
import numpy as np
from numpy.typing import NDArray

from follower_ros.core.encounter import Image

_SIDE = 96
_CORNERS = 80
_FEWEST = 8
_TOLERANCE = 1.5
"""Pixels by which a corner may miss the scene's motion."""
_AGREEING = 0.6
_FIRST_TRAVEL, _FULL_TRAVEL = 0.08, 0.2
"""Shares of the frame's side. A shaking hand stays below the first."""
_FULL_DISCOUNT = 1.75


class Egomotion:
    """What is held up or followed moves against its background. Scenery moves with it."""

    def __init__(self) -> None:
        self._last: NDArray[np.uint8] | None = None
        self._offset = np.zeros(2)
        self._travel = 0.0

    @property
    def discount(self) -> float:
        """How many times more the foreground must stand out, to count as an object."""
        return float(np.interp(self._travel, (_FIRST_TRAVEL, _FULL_TRAVEL), (1, _FULL_DISCOUNT)))

    def add(self, image: Image, extent: tuple[float, float, float, float]) -> None:
        large = cv2.cvtColor(cv2.resize(image, (2 * _SIDE, 2 * _SIDE)), cv2.COLOR_RGB2GRAY)
        grey = cv2.resize(large, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
        if self._last is not None:
            self._offset += _shared_motion(grey, self._last, _SIDE * np.array(extent)) / _SIDE
            self._travel = max(self._travel, float(np.linalg.norm(self._offset)))
        self._last = grey


def _shared_motion(
    now: NDArray[np.uint8], before: NDArray[np.uint8], box: NDArray[np.float64]
) -> NDArray[np.float64]:
    """How far the box's content moved, if the whole scene moved with it, and otherwise zero."""
    corners = cv2.goodFeaturesToTrack(now, _CORNERS, 0.02, 6)
    if corners is None or len(corners) < _FEWEST:
        return np.zeros(2)
    earlier = cv2.calcOpticalFlowPyrLK(now, before, corners, None, winSize=(11, 11))[0]
    motion, agree = cv2.estimateAffinePartial2D(
        corners, earlier, ransacReprojThreshold=_TOLERANCE, maxIters=50
    )
    if motion is None:
        return np.zeros(2)
    inside = ((corners[:, 0] >= box[:2]) & (corners[:, 0] <= box[2:])).all(axis=1)
    for side, fewest in ((inside, 1), (~inside, _FEWEST // 2)):
        if side.sum() < fewest or agree[side].mean() < _AGREEING:
            return np.zeros(2)
    centre = (box[:2] + box[2:]) / 2
    return np.asarray(centre - motion @ np.append(centre, 1))
