"""A picture as the tiles that OWL-ViT takes, and what it says of each."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from follower_ros.core.encounter import Image

TILE = 32
GRID = 24
"""Tiles along each side of the square that the model was trained on."""


class Tiles(NamedTuple):
    pixels: NDArray[np.uint8]
    """[tiles, TILE * TILE * 3], RGB."""
    patch_indices: NDArray[np.int64]
    """Their numbers on the grid, row by row."""
    extent: tuple[float, float]
    """The shares of the grid's width and height that the picture covers, from the top left."""


class Predictions(NamedTuple):
    boxes: NDArray[np.float32]
    """[tiles, 4]: a centre, width and height, as shares of the grid."""
    logits: NDArray[np.float32]
    """[tiles, phrases]: that the box holds such a thing."""


def tiles_of(image: Image, longest: int = GRID) -> Tiles:
    """The picture with about its own proportions, and `longest` tiles along its longer side."""
    rows, columns = (
        max(round(longest * side / max(image.shape[:2])), 1) for side in image.shape[:2]
    )
    shrinks = max(image.shape[:2]) > longest * TILE
    method = cv2.INTER_AREA if shrinks else cv2.INTER_CUBIC
    fitted = cv2.resize(image, (columns * TILE, rows * TILE), interpolation=method)
    pixels = fitted.reshape(rows, TILE, columns, -1).swapaxes(1, 2).reshape(rows * columns, -1)
    patch_indices = np.add.outer(np.arange(rows) * GRID, np.arange(columns)).ravel()
    return Tiles(np.asarray(pixels, np.uint8), patch_indices, (columns / GRID, rows / GRID))
