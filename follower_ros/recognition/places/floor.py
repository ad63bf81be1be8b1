"""A grid map of where the robot has stood and what it has seen of the floor, to find a goal in.

The floor is the map's plane z = 0, as in REP 105.
"""

import itertools
import math
from collections.abc import Iterator, Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from follower_ros.core.free_space import REACH, FreeSpace
from follower_ros.core.place import Place
from follower_ros.core.place_tuning import TUNING
from follower_ros.core.pose import Points
from follower_ros.core.recent import Recent
from follower_ros.recognition.records import Standpoint

_CELL = 0.1
_TILE = 64
_TILES_KEPT = 512
_RADIUS = round(REACH / _CELL)
_SIDE = 2 * _RADIUS + 1
_OFFSETS = np.indices((_SIDE, _SIDE)).transpose(1, 2, 0) - _RADIUS
_SIGHTLINE = np.linspace(0, 1, _RADIUS)[:, None]
_SEEN_THROUGH = 0.3

_GRID = np.dtype([("obstacle", np.float32), ("free", bool), ("stood", bool)])
"""`obstacle` is the height of the highest thing in a cell, or 0."""
_Window = NDArray[np.void]
"""(_SIDE, _SIDE) cells, by x and y, round a point."""


class Floor:
    """For one epoch of localisation."""

    def __init__(self) -> None:
        self._tiles: Recent[tuple[int, int], _Window] = Recent(_TILES_KEPT)

    def add(self, space: FreeSpace) -> None:
        """As a costmap does: clear what the camera sees through, then mark what it sees."""
        camera = space.pose.translation
        middle = _cell(camera[:2])
        window = self._window(middle)
        obstacle = window["obstacle"]
        standing = np.nonzero(obstacle)
        tops = np.column_stack([(middle + _OFFSETS[standing]) * _CELL, obstacle[standing]])
        obstacle[standing] *= ~(space.beyond(tops) > _SEEN_THROUGH)

        points = space.points()
        points = points[np.linalg.norm(points - camera, axis=1) < REACH - _CELL]
        heights, (rows, columns) = points[:, 2], (_cell(points[:, :2]) - middle + _RADIUS).T
        raised = (heights > TUNING.floor_tolerance) & (heights < TUNING.max_obstacle_height)
        np.maximum.at(obstacle, (rows[raised], columns[raised]), heights[raised])
        # With much in view below z = 0, that is a table's height or a landing's.
        if (heights < -3 * TUNING.floor_tolerance).sum() <= 0.02 * len(heights):
            level = np.abs(heights) <= TUNING.floor_tolerance
            window["free"][rows[level], columns[level]] = True
        window["stood"][_RADIUS, _RADIUS] = True
        for key, in_tile, in_window in _overlaps(middle):
            tile = self._tiles.recall(key, lambda _: np.zeros((_TILE, _TILE), _GRID))
            tile[in_tile] = window[in_window]

    def standpoint(
        self, place: Place, known: Sequence[Standpoint], distance: float
    ) -> Standpoint | None:
        """The free spot nearest to that `distance` from the place, on the side that was seen.

        `known` were free at some time, and may be from before this map was begun.
        """
        middle, target = _cell(place.position[:2]), np.array(place.position[:2])
        window = self._window(middle)
        unblocked = (window["obstacle"] == 0).astype(np.uint8)
        clearance = cv2.distanceTransform(unblocked, cv2.DIST_L2, 3) * _CELL
        roomy = window["free"] & (clearance > TUNING.robot_radius)
        cells = _OFFSETS[roomy | (window["stood"] & (unblocked > 0))]
        spots = np.vstack([np.reshape(known, (-1, 2)), (middle + cells) * _CELL])

        away, seen = spots - target, np.subtract(place.seen_from[:2], target)
        ranges = np.linalg.norm(away, axis=1)
        turns = np.abs(np.arctan2(seen[0] * away[:, 1] - seen[1] * away[:, 0], away @ seen))
        costs = np.abs(ranges - distance) + TUNING.approach_turn_cost * turns
        possible = (turns <= TUNING.max_approach_turn) & (ranges < REACH - _CELL)
        possible &= ranges > place.extent / 2
        order = np.flatnonzero(possible)[np.argsort(costs[possible], kind="stable")]
        for spot in spots[order]:
            if _is_in_sight(window, middle, spot, place):
                return Standpoint(*spot.tolist())
        return None

    def _window(self, middle: NDArray[np.int64]) -> _Window:
        window = np.zeros((_SIDE, _SIDE), _GRID)
        for key, in_tile, in_window in _overlaps(middle):
            if key in self._tiles:
                window[in_window] = self._tiles[key][in_tile]
        return window


def _is_in_sight(window: _Window, middle: NDArray[np.int64], spot: Points, place: Place) -> bool:
    """Whether the spot is clear, and no wall or cupboard stands between it and the place."""
    line = spot + _SIGHTLINE * (place.position[:2] - spot)
    rows, columns = (_cell(line) - middle + _RADIUS).T
    heights = window["obstacle"][rows, columns]
    between = np.linalg.norm(line - place.position[:2], axis=1) > place.extent / 2 + 2 * _CELL
    too_high = max(place.position.z + place.extent, place.seen_from.z)
    return not (heights[0] or (heights[between] > too_high).any())


def _cell(points: Points | Sequence[float]) -> NDArray[np.int64]:
    return np.rint(np.divide(points, _CELL)).astype(np.int64)


def _overlaps(
    middle: NDArray[np.int64],
) -> Iterator[tuple[tuple[int, int], tuple[slice, slice], tuple[slice, slice]]]:
    """Each tile that a window touches, and their common part in the tile and in the window."""

    def along(first: int) -> Iterator[tuple[int, slice, slice]]:
        for tile in range(first // _TILE, math.ceil((first + _SIDE) / _TILE)):
            low, high = max(first, tile * _TILE), min(first + _SIDE, (tile + 1) * _TILE)
            yield tile, slice(low % _TILE, high - tile * _TILE), slice(low - first, high - first)

    for x, y in itertools.product(*(along(int(at) - _RADIUS) for at in middle)):
        yield (x[0], y[0]), (x[1], y[1]), (x[2], y[2])
