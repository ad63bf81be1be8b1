"""Rectangles of a frame: the fixed region, and what is cropped for a detector's box."""

import math
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from follower_ros.core.encounter import Box
from follower_ros.core.observation import Detection
from follower_ros.sources.rasters import BadFrame
from follower_ros.vision.camera_settings import StreamSettings

Pixel = TypeVar("Pixel", bound=np.generic)

_MARGIN = 0.15


def clipped(box: Box, width: int, height: int) -> Box | None:
    """The part of a box that is inside the frame, if any."""
    left, top = max(box.x, 0), max(box.y, 0)
    right, bottom = min(box.x + box.width, width), min(box.y + box.height, height)
    return Box(left, top, right - left, bottom - top) if right > left and bottom > top else None


def watched_region(settings: StreamSettings, width: int, height: int) -> Box:
    x, y = settings.region_x, settings.region_y
    wanted = Box(x, y, settings.region_width or width, settings.region_height or height)
    region = clipped(wanted, width, height)
    if region is None:
        raise BadFrame(
            f"region_x {x}, region_y {y} is outside the frame, which is {width} x {height}."
        )
    return region


def holds_centre(region: Box, box: Box) -> bool:
    x, y = box.x + box.width / 2 - region.x, box.y + box.height / 2 - region.y
    return 0 <= x <= region.width and 0 <= y <= region.height


def off_centre(box: Box, region: Box) -> tuple[float, int]:
    """Least for what is held up to the camera: the smallest box over the middle, not its holder."""
    x, y = region.x + region.width / 2, region.y + region.height / 2
    across, down = (
        max(box.x - x, x - box.x - box.width, 0),
        max(box.y - y, y - box.y - box.height, 0),
    )
    return math.hypot(across, down), box.width * box.height


def crop_of(detection: Detection, size: tuple[int, int]) -> Box:
    """What is embedded of a frame of that size. The recipe needs a border of background."""
    box, margin = detection.box, _MARGIN * detection.tight
    x, y = round(margin * box.width), round(margin * box.height)
    wider = Box(box.x - x, box.y - y, box.width + 2 * x, box.height + 2 * y)
    return clipped(wider, *size) or box


def outside(region: Box, width: int, height: int) -> list[Box]:
    """The strips of a frame to the left and right of a region, above it and below it."""
    right, bottom = region.x + region.width, region.y + region.height
    strips = (
        Box(0, 0, region.x, height),
        Box(right, 0, width - right, height),
        Box(0, 0, width, region.y),
        Box(0, bottom, width, height - bottom),
    )
    return [strip for strip in strips if strip.width and strip.height]


def cut_out(image: NDArray[Pixel], region: Box) -> NDArray[Pixel]:
    return image[region.y : region.y + region.height, region.x : region.x + region.width]
