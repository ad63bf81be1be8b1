"""How a camera turns points into pixels, and pixels back into rays."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import ArrayLike

from follower_ros.core.pose import Points

_UNTIL_EXACT = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 1e-4)
_SAME_RAY = 0.02


@dataclass(frozen=True)
class CameraModel:
    """A pinhole with distortion, in its optical frame: x right, y down, z ahead.

    The middle of the top left pixel is (0, 0), as in OpenCV and camera_info.
    """

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    distortion: tuple[float, ...] = ()
    """OpenCV's coefficients. Empty if there is none."""
    fisheye: bool = False
    """The coefficients are those of the equidistant model."""

    @property
    def matrix(self) -> Points:
        """K, (3, 3), in pixels."""
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]], float)

    def resized(self, width: int, height: int) -> "CameraModel":
        """The same view at another resolution."""
        if (width, height) == (self.width, self.height):
            return self
        across, down = width / self.width, height / self.height
        cx, cy = (self.cx + 0.5) * across - 0.5, (self.cy + 0.5) * down - 0.5
        fx, fy = self.fx * across, self.fy * down
        return replace(self, width=width, height=height, fx=fx, fy=fy, cx=cx, cy=cy)

    def rays(self, pixels: ArrayLike) -> Points:
        """Back-project (..., 2) pixels (x, y) to (..., 3) optical-frame points at z = 1."""
        pixels = np.asarray(pixels, float)
        flat, lens = pixels.reshape(-1, 1, 2), (self.matrix, np.array(self.distortion))
        if not self.distortion or not flat.size:
            plane = (flat - (self.cx, self.cy)) / (self.fx, self.fy)
        elif self.fisheye:
            plane = np.asarray(cv2.fisheye.undistortPoints(flat, *lens))
        elif iterate := getattr(cv2, "undistortPointsIter", None):  # OpenCV 4's name
            plane = iterate(flat, *lens, None, None, _UNTIL_EXACT)
        else:
            plane = np.asarray(cv2.undistortPoints(flat, *lens, criteria=_UNTIL_EXACT))
        return np.concatenate([plane.reshape(pixels.shape), np.ones_like(pixels[..., :1])], -1)

    def pixels(self, points: ArrayLike) -> Points:
        """Project (..., 3) optical-frame points to (..., 2) pixels, unclipped. NaN if unseen."""
        points = np.asarray(points, float)
        plane = points[..., :2] / np.where(points[..., 2:] > 0, points[..., 2:], np.nan)
        if not self.distortion or not plane.size:
            return np.asarray(plane * (self.fx, self.fy) + (self.cx, self.cy))
        flat = np.nan_to_num(plane).reshape(-1, 1, 2)
        lens = (self.matrix, np.array(self.distortion))
        if self.fisheye:
            found = cv2.fisheye.distortPoints(flat, *lens)
        else:
            ahead = np.concatenate([flat, np.ones_like(flat[..., :1])], -1)
            found = cv2.projectPoints(ahead, np.zeros(3), np.zeros(3), *lens)[0]
        found = found.reshape(plane.shape)
        # The polynomial folds points from far outside the view back into the picture.
        error = np.linalg.norm(self.rays(found)[..., :2] - plane, axis=-1, keepdims=True)
        return np.where(error < _SAME_RAY, found, np.nan)
