"""sensor_msgs/CameraInfo as a camera model."""

import math
from typing import Any

from follower_ros.core.camera import CameraModel
from follower_ros.errors import InvalidInput

_TRANSPORTS = ("compressed", "compressedDepth", "zstd", "ffmpeg")
_FISHEYE = ("equidistant", "fisheye", "kannala_brandt4")
_POLYNOMIAL = ("", "plumb_bob", "rational_polynomial", "brown conrady", "radtan")
_COEFFICIENTS = (4, 5, 8, 12, 14)
_OFF_CENTRE, _FAR_OFF_CENTRE = 0.09, 0.3
"""Of the sensor's width or height. A real principal point is within a few hundredths."""
_USUAL_SIZES = (
    (320, 240),
    (424, 240),
    (640, 360),
    (640, 480),
    (848, 480),
    (1280, 720),
    (1280, 960),
)
_SHORTEST_FOCAL_LENGTH = 0.1
"""In widths of the sensor. A fisheye of 220 degrees has 0.26."""


def is_rectified(image_topic: str) -> bool:
    """No message says so. image_proc and the drivers put "rect" in such a topic's name."""
    words = image_topic.lower().replace("/", "_").split("_")
    return "rect" in words or "rectified" in words


def base_topic(topic: str) -> str:
    """image_transport publishes the same pictures under several names."""
    base, _, last = topic.rpartition("/")
    return base if last in _TRANSPORTS else topic


def sibling_topic(image_topic: str) -> str:
    """Where, by ROS's convention, the camera_info of these images is."""
    return f"{base_topic(image_topic).rpartition('/')[0]}/camera_info"


def camera_model(message: Any, rectified: bool) -> CameraModel:
    """For the part of the sensor that is published. Binning only changes the resolution."""
    k, p, d = (_numbers(message, name) for name in "kpd")
    if rectified and p[0]:
        fx, fy, cx, cy, d = p[0], p[5], p[2], p[6], []
    else:
        fx, fy, cx, cy = k[0], k[4], k[2], k[5]
    roi = message.roi
    width, height = roi.width or message.width, roi.height or message.height
    if not all(map(math.isfinite, (fx, fy, cx, cy, *d))) or min(fx, fy, width, height) <= 0:
        raise InvalidInput("The camera is not calibrated: its camera_info has no focal length.")
    _check_intrinsics(fx, cx, cy, message.width or width, message.height or height)
    name = message.distortion_model.strip().lower()
    sizes = (4,) if name in _FISHEYE else _COEFFICIENTS
    used = max((place for place, value in enumerate(d, 1) if value), default=0)
    if used and (name not in _FISHEYE + _POLYNOMIAL or used > sizes[-1]):
        raise InvalidInput(
            f"The distortion model {name[:60]!r} with {used} coefficients is not plumb_bob,"
            " rational_polynomial or equidistant."
        )
    fisheye = bool(d) and name in _FISHEYE
    size = next(size for size in sizes if size >= used) if used or fisheye else 0
    distortion = tuple((d + [0.0] * size)[:size])
    cx, cy = cx - roi.x_offset, cy - roi.y_offset
    return CameraModel(width, height, fx, fy, cx, cy, distortion, fisheye)


def _check_intrinsics(fx: float, cx: float, cy: float, width: int, height: int) -> None:
    """A calibration for another resolution has its principal point in the middle of that one."""
    across, down = cx / width - 0.5, cy / height - 0.5
    least, most = sorted((abs(across), abs(down)))
    scaled = least > _OFF_CENTRE and across * down > 0
    usual = any(math.dist((2 * cx, 2 * cy), size) < 0.04 * size[0] for size in _USUAL_SIZES)
    if scaled or most > (_OFF_CENTRE if usual else _FAR_OFF_CENTRE):
        raise InvalidInput(
            f"The camera_info's K does not fit its {width} x {height} frames: the principal point"
            f" ({cx:.0f}, {cy:.0f}) is the middle of {2 * cx:.0f} x {2 * cy:.0f}. Calibrate at this"
            " resolution, or give a crop as its roi."
        )
    if fx < _SHORTEST_FOCAL_LENGTH * width:
        raise InvalidInput(f"The camera_info's focal length, {fx:g}, is not in pixels; calibrate.")


def _numbers(message: Any, name: str) -> list[float]:
    """ROS 1 spells these fields in capitals."""
    return [float(value) for value in getattr(message, name, getattr(message, name.upper(), ()))]
