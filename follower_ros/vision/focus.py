"""The tiles of a keyframe that are worth running. The detector's time goes with their count."""

import cv2
import numpy as np
from numpy.typing import NDArray

from follower_ros.core.encounter import Box
from follower_ros.models.tiles import GRID, TILE, Tiles
from follower_ros.vision.overlap import Corners, box_of
from follower_ros.vision.tuning import DETECT

_CELL = 4
"""Pixels that are averaged before detail is measured, which takes the sensor's noise out."""
_BORDER = 1.5
"""In tiles: the eight neighbours."""


def in_focus(tiles: Tiles, focus: Corners, size: tuple[int, int]) -> tuple[Tiles, list[Box]]:
    """Those with detail in some boxes of a picture of that size, and a border round them.

    Also the boxes of what has detail and is left out.
    """
    columns, rows = (round(share * GRID) for share in tiles.extent)
    detailed = _detail(tiles).reshape(rows, columns) >= DETECT.bare_levels
    scale, others = np.tile(np.divide(size, (columns, rows)), 2), np.ones_like(detailed)
    for left, top, right, bottom in np.rint(focus / scale).clip(0).astype(int):
        others[top:bottom, left:right] = ~detailed[top:bottom, left:right]
    distances = cv2.distanceTransform(others.astype(np.uint8), cv2.DIST_L2, 3).ravel()
    count = -(-max(int((distances <= _BORDER).sum()), 1) // DETECT.tile_step) * DETECT.tile_step
    chosen = np.sort(np.argsort(distances, kind="stable")[:count])
    detailed.flat[chosen] = False
    runs = np.argwhere(np.diff(detailed, axis=1, prepend=False, append=False)).reshape(-1, 4)
    left_out = [box_of(scale * (left, y, right, y + 1)) for y, left, _, right in runs]
    return Tiles(tiles.pixels[chosen], tiles.patch_indices[chosen], tiles.extent), left_out


def _detail(tiles: Tiles) -> NDArray[np.float32]:
    """Each tile's largest second difference, in levels. Shading and soft shadows have none."""
    side, column = TILE // _CELL, tiles.pixels.reshape(-1, TILE, 3)
    small = cv2.resize(column, (side, len(column) // _CELL), interpolation=cv2.INTER_AREA)
    curvature = np.abs(cv2.Laplacian(small, cv2.CV_32F)).reshape(-1, side, side, 3)
    return np.asarray(curvature[:, 1:-1, 1:-1].max(axis=(1, 2, 3)) / 8)
