"""The one place where an image message becomes RGB pixels, live, from a bag or in a service."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from rosbags.image.image import ENCODINGMAP, convert_color

from follower_ros.core.encounter import Image
from follower_ros.sources.levels import Levels
from follower_ros.sources.pictures import Alpha, NoPicture, open_picture, read_picture
from follower_ros.sources.rasters import BadFrame, Raw, encoding_of, raw_of, rows_of, values_of

Convert = Callable[[NDArray[np.uint8], str], Image]
"""From the 8-bit values of a ROS encoding to RGB."""

_LAYOUTS = {name: (kind, channels) for name, (*_, kind, channels) in ENCODINGMAP.items()}
_LAYOUTS["nv24"] = ("uint8", 1)
# Untyped OpenCV matrices are in OpenCV's channel order.
_ALIASES = {"8uc1": "mono8", "8uc3": "bgr8", "8uc4": "bgra8", "16uc3": "bgr16", "16uc4": "bgra16"}
_ALIASES |= {"y8": "mono8", "y16": "mono16", "yuy2": "yuyv"}
_FLOATS = {f"{bits}fc{n}": (f"float{bits}", n) for bits in (32, 64) for n in (3, 4)}
_DEPTH_MARKS = ("16uc1", "16sc1", "32fc1", "64fc1", "compresseddepth")
_ROWS_OF_TWO = {"nv12": 3, "nv21": 3, "nv24": 6}
"""The planar encodings: how many rows of bytes two rows of pixels take."""
_BT601 = np.array([[1.164, 0, 1.596], [1.164, -0.391, -0.813], [1.164, 2.018, 0]])
_FILE_MARKS = (b"\xff\xd8\xff", b"\x89PN")
_CODECS = {"h264": r"[hx]\.?264|avc", "hevc": r"[hx]\.?265|hevc", "vp9": "vp9", "libdav1d": "av1"}


class DepthFrame(BadFrame):
    """An image that holds distances rather than colours."""

    def __init__(self, kind: str) -> None:
        super().__init__(f"This is a depth image ({kind[:60]}); use the camera's colour topic.")


def is_depth(encoding: str) -> bool:
    """Whether a raw image's encoding, or a compressed image's format, says that it is depth."""
    return any(mark in encoding.lower() for mark in _DEPTH_MARKS)


def video_codec(message: Any) -> str:
    """FFmpeg's name for the decoder of a message that is a packet of video; otherwise empty."""
    encoding = encoding_of(message).lower()
    codec = next((name for name, marks in _CODECS.items() if re.search(marks, encoding)), "")
    return "" if not codec or _is_file(message.data) else codec


def _with_rosbags(values: NDArray[np.uint8], encoding: str) -> Image:
    return np.asarray(convert_color(values, encoding, "rgb8"), np.uint8)


class Decoder:
    """One camera's. It takes an Image or a CompressedImage, from rclpy or from a bag.

    Whatever is wrong with a message, it raises BadFrame and nothing else.
    """

    def __init__(self, convert: Convert = _with_rosbags) -> None:
        self._convert, self._levels = convert, Levels()

    def __call__(self, message: Any) -> Image:
        """The pixels may share memory with the message."""
        content = _content(message)
        try:
            if isinstance(content, Raw):
                return self._to_rgb(*_values(content))
            return self._picture(content, encoding_of(message).lower())
        except cv2.error as error:
            raise BadFrame(f"The image cannot be converted: {error.err}.") from error

    def check(self, message: Any) -> None:
        """Refuse a message for what can be seen without decoding it."""
        if getattr(message, "format", "") != "zstd" and isinstance(raw := _content(message), Raw):
            _values(raw)

    def _picture(self, data: bytes, format: str) -> Image:
        source, _, packing = (part.strip() for part in format.partition(";"))
        values = read_picture(data, alpha=Alpha.IGNORED if packing else Alpha.WHITE_IF_USED)
        if values.ndim == 2:
            # image_transport compresses a Bayer mosaic as if it were a grey picture.
            mosaic = source.startswith("bayer_") and source in _LAYOUTS
            return self._to_rgb(values, source if mosaic else "mono8")
        # Its TIFF alone is not first put into OpenCV's order, and so has red and blue exchanged.
        exchanged = source.startswith("rgb") and packing == "tiff compressed"
        return self._to_rgb(values, "bgr8" if exchanged else "rgb8")

    def _to_rgb(self, values: NDArray[Any], encoding: str) -> Image:
        if values.dtype != np.uint8 and values.shape[2:] == (4,):
            values, encoding = values[..., :3], encoding.replace("a", "")
        values = self._levels.eight_bits(values, grey=encoding.startswith("mono"))
        encoding = re.sub("16$", "8", encoding)
        if encoding == "nv24":
            shift = -_BT601 @ (16, 128, 128)
            return np.asarray(cv2.transform(values, np.column_stack([_BT601, shift])), np.uint8)
        return values if encoding == "rgb8" else self._convert(values, encoding)


def _is_file(data: Any) -> bool:
    return bytes(data[:3]) in _FILE_MARKS


def _content(message: Any) -> Raw | bytes:
    """Raw pixels, or a picture file. The bytes decide which, since labels are often wrong."""
    encoding = encoding_of(message)
    if is_depth(encoding):
        raise DepthFrame(encoding)
    if codec := video_codec(message):
        raise BadFrame(f"This is one packet of {codec} video, which is no picture by itself.")
    if raw := raw_of(message):
        if _is_file(raw.data):
            with suppress(NoPicture):
                open_picture(bytes(raw.data))
                return bytes(raw.data)
        return raw
    try:
        picture = open_picture(data := bytes(message.data))
    except NoPicture as error:
        problem = f"The image (format {encoding[:60]!r}) is not JPEG, PNG, TIFF or another"
        raise BadFrame(f"{problem} picture file, nor H.264 or H.265.") from error
    if picture.mode[0] in "IF" and not encoding.lower().startswith(("mono16", "bayer_")):
        raise DepthFrame("a deep grey picture whose format does not say mono16")
    return data


def _values(raw: Raw) -> tuple[NDArray[Any], str]:
    """With the standard name of their encoding."""
    name = raw.encoding.strip().lower()
    if name in _FLOATS:
        return values_of(raw, *_FLOATS[name]), "bgr8"
    if (name := _ALIASES.get(name, name)) not in _LAYOUTS:
        raise BadFrame(f"The encoding {raw.encoding[:60]!r} is not one of {', '.join(_LAYOUTS)}.")
    kind, channels = _LAYOUTS[name]
    halved = name in ("nv12", "nv21")
    if ((halved or channels == 2) and raw.width % 2) or (halved and raw.height % 2):
        raise BadFrame(f"A {name} image shares colour between pixels, so its size must be even.")
    if name not in _ROWS_OF_TWO:
        return values_of(raw, kind, channels), name
    rows = rows_of(raw, 1, raw.height * _ROWS_OF_TWO[name] // 2)
    if halved:
        return np.ascontiguousarray(rows[:, : raw.width]), name
    colours = rows[raw.height :].reshape(raw.height, -1)[:, : 2 * raw.width]
    return np.dstack([rows[: raw.height, : raw.width], colours.reshape(raw.height, -1, 2)]), name
