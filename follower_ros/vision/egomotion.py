"""Whether the foreground is only scenery, sliding through the frame as the camera moves."""

import cv2
import numpy as np

from follower_ros.core.encounter import Image
from follower_ros.vision.flow import Floats, Grey, estimate_flow
from follower_ros.vision.thumbnails import resized
from follower_ros.vision.tuning import CUT

_SIDE, _CORNERS, _FEWEST = 96, 80, 8
_TOLERANCE = 1.5
_AGREEING = 0.6


class Egomotion:
    """What is held up or followed moves against its background. Scenery moves with it."""

    def __init__(self) -> None:
        self._last: Grey | None = None
        self._offset = np.zeros(2)
        self._travel = 0.0

    @property
    def discount(self) -> float:
        """How many times more the foreground must stand out, to count as an object."""
        return float(np.interp(self._travel, CUT.scenery_travel, (1, CUT.scenery_discount)))

    def add(self, image: Image, extent: tuple[float, float, float, float]) -> None:
        grey = np.asarray(cv2.cvtColor(resized(image, _SIDE, _SIDE), cv2.COLOR_RGB2GRAY), np.uint8)
        if self._last is not None:
            self._offset += _shared_motion(grey, self._last, _SIDE * np.array(extent)) / _SIDE
            self._travel = max(self._travel, float(np.linalg.norm(self._offset)))
        self._last = grey


def _shared_motion(now: Grey, before: Grey, box: Floats) -> Floats:
    """(2,) pixels by which the (4,) box's content moved with the whole scene, or else zero."""
    corners = cv2.goodFeaturesToTrack(now, _CORNERS, 0.02, 6)
    if corners is None or len(corners) < _FEWEST:
        return np.zeros(2)
    points = corners[:, 0].astype(float)
    flow = estimate_flow(now, before, points, _TOLERANCE)
    inside = ((points >= box[:2]) & (points <= box[2:])).all(axis=1)
    for side, fewest in ((inside, 1), (~inside, _FEWEST // 2)):
        if side.sum() < fewest or flow.inliers[side].mean() < _AGREEING:
            return np.zeros(2)
    centre = (box[:2] + box[2:]) / 2
    return np.asarray(centre - flow.scene[:2] @ np.append(centre, 1))
