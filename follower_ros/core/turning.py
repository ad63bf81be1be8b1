"""Between a camera's own pixels and the upright picture. Turns are quarters, clockwise."""

import numpy as np

from follower_ros.core.encounter import Box, Image


def turned(image: Image, turns: int) -> Image:
    return np.ascontiguousarray(np.rot90(image, -turns)) if turns % 4 else image


def turned_size(size: tuple[int, int], turns: int) -> tuple[int, int]:
    return (size[1], size[0]) if turns % 2 else size


def turned_box(box: Box, size: tuple[int, int], turns: int) -> Box:
    """Where a box of a picture of that size lies once the picture is turned."""
    for _ in range(turns % 4):
        box = Box(size[1] - box.y - box.height, box.x, box.height, box.width)
        size = turned_size(size, 1)
    return box
