"""Brightness: deep pixels as 8 bits, and pictures that show nothing."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from follower_ros.core.encounter import Image

BLANK = "The picture is blank; is the lens covered, or the room dark?"

_SENSOR_BITS = (8, 10, 12, 14, 16)
_ENDS = (0.1, 99.9)
"""Percentiles, so that a few dead or hot pixels decide nothing."""
_NARROW = 1 / 8
_STRUCTURE = 0.3
_THUMBNAIL = (32, 24)
_FLAT, _BLACK = 5, 10
_OVEREXPOSED = 4.0


class Levels:
    """One camera's. It remembers the most bits that were in use, so a dark scene stays dark."""

    def __init__(self) -> None:
        self._bits = _SENSOR_BITS[0]

    def eight_bits(self, values: NDArray[Any], grey: bool) -> NDArray[np.uint8]:
        """(height, width[, 3]), with no alpha. Floats may run to 1, or as integers do."""
        if values.dtype == np.uint8:
            return values
        if values.dtype != np.uint16:
            values = np.nan_to_num(values.astype(np.float32), posinf=0)
            if np.percentile(_subsample(values), _ENDS[1]) <= _OVEREXPOSED:
                return np.asarray(np.rint(values.clip(0, 1) * 255), np.uint8)
            values = values.clip(0, 0xFFFF).astype(np.uint16)
        low, high = np.percentile(_subsample(values), _ENDS)
        self._bits = max(self._bits, next(bits for bits in _SENSOR_BITS if high < 1 << bits))
        narrow = grey and 0 < high - low < min(low, _NARROW * (1 << self._bits))
        # A thermal camera's narrow band. Mere noise in such a band has no large shapes.
        if narrow and np.ptp(_thumbnail(values)) > _STRUCTURE * (high - low):
            stretched = (values.astype(np.float32) - low) * (255 / (high - low))
            return np.asarray(stretched.clip(0, 255), np.uint8)
        return np.asarray(np.minimum(values >> (self._bits - 8), 255), np.uint8)


def is_blank(image: Image) -> bool:
    """Whether it is of one colour or all but black, apart from noise."""
    small = _thumbnail(image)
    return bool(small.max() <= _BLACK or np.ptp(small, axis=(0, 1)).max() <= _FLAT)


def _subsample(values: NDArray[Any]) -> NDArray[Any]:
    """An odd stride meets every colour of a Bayer mosaic."""
    stride = max(values.shape[:2]) // 256 | 1
    return values[::stride, ::stride]


def _thumbnail(values: NDArray[Any]) -> NDArray[Any]:
    return cv2.resize(values, _THUMBNAIL, interpolation=cv2.INTER_AREA)
