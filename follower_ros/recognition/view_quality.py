"""How much a view can tell."""

import math

import cv2
import numpy as np

from follower_ros.core.encounter import OBJECT_LIKE, PHOTOS, Encounter, View

_FULL_SIZE = 128
"""Pixels, as the side of a square, from which a larger view tells no more."""
_TOO_SMALL = 44
_BLURRED = 0.08
"""The sharpness at 64 pixels."""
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


def clearest_first(encounter: Encounter) -> tuple[tuple[View, ...], float]:
    """Its views, led by the one that is largest, sharpest and whole, and how clear that one is."""

    def clarity(view: View) -> float:
        whole = 0.4 if _edges_touched(view, encounter.frame_size) else 1.0
        return whole * math.exp(-smallness(view)) * _sharpness(view, _FULL_SIZE, unknown=0.0)

    views = encounter.views
    scores = list(map(clarity, views))
    # A lesson's photos are the operator's choice, and its first is the most typical.
    best = 0 if encounter.source == PHOTOS else int(np.argmax(scores))
    return (views[best], *views[:best], *views[best + 1 :]), scores[best] * encounter.objectness


def _shortcoming(view: View, frame_size: tuple[int, int]) -> str:
    if _side(view) < _TOO_SMALL:
        return "too far away"
    # A close-up reaches to several edges.
    if _edges_touched(view, frame_size) in (1, 2) and min(view.box[2:]) < min(frame_size) / 2:
        return "cut off by the picture's edge"
    return "blurred" if _sharpness(view, 64, unknown=math.inf) < _BLURRED else ""


def _edges_touched(view: View, frame_size: tuple[int, int]) -> int:
    x, y, width, height = view.box
    return sum(g <= _EDGE for g in (x, y, frame_size[0] - x - width, frame_size[1] - y - height))


def _sharpness(view: View, side: int, unknown: float) -> float:
    """The Laplacian's spread over the picture's, in the middle of the picture at that size."""
    grey = cv2.imdecode(np.frombuffer(view.picture or b"?", np.uint8), cv2.IMREAD_GRAYSCALE)
    if grey is None:
        return unknown
    inner = slice(3 * side // 16, -3 * side // 16)
    scaled = cv2.resize(grey, (side, side), interpolation=cv2.INTER_AREA)
    middle = scaled[inner, inner].astype(np.float32)
    return float(cv2.Laplacian(middle, -1).std() / middle.std()) if middle.std() else unknown


def _side(view: View) -> float:
    return math.sqrt(view.box.width * view.box.height)
