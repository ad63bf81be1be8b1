"""Video files and webcams, through OpenCV."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from follower_ros.core.encounter import SECOND, Image
from follower_ros.core.observation import Observation
from follower_ros.errors import InvalidInput, Unavailable
from follower_ros.sources.decoding import BadFrame
from follower_ros.sources.recording import Recording

_SILENT = 0
_USUAL_RATE = 30.0
_COMPLETE = 0.9
"""A file's own frame count is an estimate, so a few frames fewer are no sign of damage."""


class Video(Recording):
    def __init__(self, path: Path, start: int) -> None:
        self._start = start
        self._file = str(path.resolve())
        with _capture(self._file) as capture:
            # FFmpeg would show a text file as a video of a terminal.
            codec = int(capture.get(cv2.CAP_PROP_FOURCC)).to_bytes(4, "little", signed=True)
            if not path.is_file() or codec == b"ansi" or not capture.grab():
                raise InvalidInput(f"{path} is not a bag, a video or an image that can be read.")
            count = int(capture.get(cv2.CAP_PROP_FRAME_COUNT))
        super().__init__(path, [path], count if count > 0 else None)

    def observations(self) -> Iterator[Observation]:
        with _capture(self._file) as capture:
            rate = capture.get(cv2.CAP_PROP_FPS)
            period = round(SECOND / (rate if 0 < rate < 1000 else _USUAL_RATE))
            count, offset = 0, -period
            while capture.grab():
                # Phones record at a varying rate, so the file's own times come first.
                position = round(capture.get(cv2.CAP_PROP_POS_MSEC) * 1000) * 1000
                offset = position if count and position > offset else offset + period
                count += 1
                yield Observation(self._start + offset, partial(_retrieve, capture))
        if count < _COMPLETE * (self.expected_frames or 0):
            self.warn_of_damage(f"{self} ends after {count} of its {self.expected_frames} frames.")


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
        with _capture(str(self.path.resolve()), cv2.CAP_V4L2) as capture:
            while capture.grab():
                yield Observation(time.time_ns(), partial(_retrieve, capture))
        raise Unavailable(f"{self} gives no frames; is it unplugged, or used by another program?")


def is_webcam(path: Path) -> bool:
    """Whether it is a device such as /dev/video0, or that device's number."""
    if str(path).isdecimal():
        return not path.exists()
    return re.fullmatch(r"/dev/(video\d+|v4l/.+)", str(path)) is not None


@contextmanager
def _capture(source: str, backend: int = cv2.CAP_FFMPEG) -> Iterator[cv2.VideoCapture]:
    # Both libraries would print their own lines beside our one sentence.
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    getattr(cv2.utils, "logging", cv2).setLogLevel(_SILENT)  # OpenCV 4.11 has it at the top
    capture = cv2.VideoCapture(source, backend)
    try:
        yield capture
    finally:
        capture.release()


def _retrieve(capture: cv2.VideoCapture) -> Image:
    decoded, pixels = capture.retrieve()
    if not decoded:
        raise BadFrame("The video frame is corrupt.")
    return np.asarray(cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB), np.uint8)
