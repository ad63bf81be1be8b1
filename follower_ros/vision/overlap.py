"""How boxes overlap, and which of them are one thing."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from follower_ros.core.encounter import Box

Corners = NDArray[np.float64]
"""(..., 4): left, top, right and bottom, in pixels."""

_DUPLICATE = 0.5
"""The intersection over union from which two boxes outline the same thing."""
_INSIDE = 0.8
"""The share of a box that must lie in another, for it to be nested there."""
_SMALLEST_PART = 0.25
"""A smaller share of a detector's box is a thing before it or upon it, such as a mug on a table."""


def corners_of(boxes: Sequence[Box]) -> Corners:
    sides = np.array(boxes, float).reshape(-1, 4)
    return np.hstack([sides[:, :2], sides[:, :2] + sides[:, 2:]])


def box_of(corners: ArrayLike) -> Box:
    left, top, right, bottom = np.rint(corners).astype(int).tolist()
    return Box(left, top, right - left, bottom - top)


def areas(boxes: Corners) -> NDArray[np.float64]:
    return np.asarray((boxes[..., 2:] - boxes[..., :2]).clip(0).prod(axis=-1))


def inside(boxes: Corners, others: Corners) -> NDArray[np.float64]:
    """(N, M): the share of each of N boxes that lies in each of M others."""
    return _intersections(boxes, others) / areas(boxes).clip(1e-9)[:, None]


def iou(boxes: Corners, others: Corners) -> NDArray[np.float64]:
    """Intersection over union, (N, M), of (N, 4) and (M, 4)."""
    shared = _intersections(boxes, others)
    return np.asarray(shared / (areas(boxes)[:, None] + areas(others) - shared).clip(1e-9))


def box_iou(one: Box, other: Box) -> float:
    return float(iou(corners_of([one]), corners_of([other]))[0, 0])


def nested(boxes: Corners) -> NDArray[np.bool_]:
    """(N, N): whether one lies in the other, and so may be a part of it."""
    shares = inside(boxes, boxes)
    return np.asarray(np.maximum(shares, shares.T) >= _INSIDE)


def apart(boxes: Corners) -> NDArray[np.bool_]:
    """(N, N): whether they are surely two things."""
    return ~nested(boxes) & (iou(boxes, boxes) < _DUPLICATE)


def without_duplicates(boxes: Corners, limit: float = _DUPLICATE) -> list[int]:
    """Non-maximum suppression, of boxes that come likeliest first."""
    return _first_of_each(iou(boxes, boxes) >= limit)


def one_box_a_thing(boxes: Corners) -> list[int]:
    """Of boxes that come likeliest first, those that are no duplicate or part of another."""
    sizes = areas(boxes).clip(1e-9)
    ratios = sizes[:, None] / sizes
    alike = np.minimum(ratios, ratios.T) >= _SMALLEST_PART
    return _first_of_each((iou(boxes, boxes) >= _DUPLICATE) | nested(boxes) & alike)


def _first_of_each(same: NDArray[np.bool_]) -> list[int]:
    kept: list[int] = []
    for index, row in enumerate(same):
        if not row[kept].any():
            kept.append(index)
    return kept


def _intersections(boxes: Corners, others: Corners) -> NDArray[np.float64]:
    first, second = boxes[:, None], others[None]
    low = np.maximum(first[..., :2], second[..., :2])
    high = np.minimum(first[..., 2:], second[..., 2:])
    return np.asarray((high - low).clip(0).prod(axis=-1))
