"""A detector's boxes, followed from frame to frame."""

import itertools
from collections import Counter
from collections.abc import Container, Sequence

import numpy as np

from follower_ros.core.encounter import Box
from follower_ros.core.observation import Detection

MAX_DETECTIONS = 64

_FARTHEST = 1.0
"""How far a box's corners may move between two frames, in lengths of its diagonal."""


class Tracker:
    """Names the track of each box. One without an id continues the nearest earlier box."""

    def __init__(self) -> None:
        self._boxes: dict[str, Box] = {}
        self._numbers = itertools.count(1)

    def follow(self, detections: Sequence[Detection]) -> list[str]:
        # Some detectors put the class into the id, and then it names no track.
        uses = Counter(detection.id for detection in detections)
        tracks = [d.id if uses[d.id] == 1 else "" for d in detections]
        unnamed = [place for place, track in enumerate(tracks) if not track]
        earlier = [track for track in self._boxes if track not in tracks]
        boxes = [detections[place].box for place in unnamed]
        pairs = _pairs(boxes, [self._boxes[track] for track in earlier])
        for row, place in enumerate(unnamed):
            tracks[place] = earlier[pairs[row]] if row in pairs else f"box-{next(self._numbers)}"
        self._boxes.update(zip(tracks, (d.box for d in detections), strict=True))
        return tracks

    def keep(self, tracks: Container[str]) -> None:
        """Forget every other track."""
        self._boxes = {track: box for track, box in self._boxes.items() if track in tracks}


def _pairs(boxes: Sequence[Box], earlier: Sequence[Box]) -> dict[int, int]:
    if not boxes or not earlier:
        return {}
    # Imported here because it takes half a second, and most cameras have no detector.
    from scipy.optimize import linear_sum_assignment

    now, before = np.array(boxes, float)[:, None], np.array(earlier, float)[None]
    moved = now[..., :2] - before[..., :2]
    grown = now[..., 2:] - before[..., 2:]
    diagonal = np.minimum(*(np.linalg.norm(b[..., 2:], axis=-1) for b in (now, before)))
    distance = (np.linalg.norm(moved, axis=-1) + np.linalg.norm(moved + grown, axis=-1)) / 2
    cost = np.minimum(distance / np.maximum(diagonal, 1), _FARTHEST)
    rows, columns = linear_sum_assignment(cost**2)
    return {int(r): int(c) for r, c in zip(rows, columns, strict=True) if cost[r, c] < _FARTHEST}
