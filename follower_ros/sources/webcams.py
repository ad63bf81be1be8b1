"""A camera that is plugged into this computer."""

import os
import re
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from follower_ros.core.encounter import Image
from follower_ros.core.observation import Observation
from follower_ros.errors import Unavailable
from follower_ros.sources.rasters import BadFrame
from follower_ros.sources.recording import Recording

_SILENT = 0


class Webcam(Recording):
    live = stamped = True

    def __init__(self, path: Path) -> None:
        device = Path(f"/dev/video{path}") if str(path).isdecimal() else path
        super().__init__(device, [], None)
        if not device.exists():
            raise Unavailable(f"There is no webcam {device}.")
        if not os.access(device, os.R_OK | os.W_OK):
            raise Unavailable(f"You may not use {device}; join the group video.")

    def observations(self) -> Iterator[Observation]:
        # OpenCV would print its own lines beside our one sentence.
        getattr(cv2.utils, "logging", cv2).setLogLevel(_SILENT)  # OpenCV 4.11 has it at the top
        capture = cv2.VideoCapture(str(self.path.resolve()), cv2.CAP_V4L2)
        try:
            while capture.grab():
                yield Observation(time.time_ns(), partial(_retrieve, capture))
        finally:
            capture.release()
        raise Unavailable(f"{self} gives no frames; is it unplugged, or used by another program?")


def is_webcam(path: Path) -> bool:
    """Whether it is a device such as /dev/video0, or that device's number."""
    if str(path).isdecimal():
        return not path.exists()
    return re.fullmatch(r"/dev/(video\d+|v4l/.+)", str(path)) is not None


def _retrieve(capture: cv2.VideoCapture) -> Image:
    decoded, pixels = capture.retrieve()
    if not decoded:
        raise BadFrame("The webcam's frame is corrupt.")
    return np.asarray(cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB), np.uint8)
