"""How much a view can tell."""

import math

import cv2
import numpy as np

from follower_ros.core.encounter import OBJECT_LIKE, Encounter, View

_FULL_SIZE = 128
"""Pixels, as the side of a square, from which a larger view tells no more."""
_TOO_SMALL = 44
_BLURRED = 0.08
"""The Laplacian's spread over the picture's, in the middle of a picture of 64 pixels."""
_EDGE = 2


def smallness(view: View) -> float:
    """0 for a view of full size, and 0.7 more with each halving."""
    return max(math.log(_FULL_SIZE / max(_side(view), 1)), 0)


def faintness(encounter: Encounter) -> float:
    """Likewise for a box that may hold no object, or only a part of one."""
    return max(math.log(OBJECT_LIKE / max(encounter.objectness, 0.05)), 0)


def shortcoming(encounter: Encounter) -> str:
    """Why its best view is too poor to decide by. Empty if it is not."""
    found = [_shortcoming(view, encounter.frame_size) for view in encounter.views]
    return found[0] if all(found) else ""


def _shortcoming(view: View, frame_size: tuple[int, int]) -> str:
    x, y, width, height = view.box
    gaps = (x, y, frame_size[0] - x - width, frame_size[1] - y - height)
    if _side(view) < _TOO_SMALL:
        return "too far away"
    # A close-up reaches to several edges.
    if sum(gap <= _EDGE for gap in gaps) in (1, 2) and min(width, height) < min(frame_size) / 2:
        return "cut off by the picture's edge"
    grey = cv2.imdecode(np.frombuffer(view.picture or b"?", np.uint8), cv2.IMREAD_GRAYSCALE)
    if grey is None:
        return ""
    middle = cv2.resize(grey, (64, 64), interpolation=cv2.INTER_AREA)[12:52, 12:52].astype(
        np.float32
    )
    return "blurred" if cv2.Laplacian(middle, -1).std() < _BLURRED * middle.std() else ""


def _side(view: View) -> float:
    return math.sqrt(view.box.width * view.box.height)
