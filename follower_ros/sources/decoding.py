"""The one place where the bytes of an image message become RGB pixels."""

import array
import io
from typing import Any

import numpy as np
import PIL.Image
import PIL.ImageOps
from numpy.typing import NDArray
from rosbags.image.image import ENCODINGMAP, convert_color

from follower_ros.core.encounter import Image
from follower_ros.errors import InvalidInput

Data = bytes | bytearray | memoryview | array.array | NDArray[np.uint8]

MAX_PIXELS = 64_000_000
"""About twice an 8K frame."""

PILLOW_ERRORS = (OSError, ValueError, SyntaxError, EOFError, PIL.Image.DecompressionBombError)

# Untyped OpenCV matrices are in OpenCV's channel order.
_ALIASES = {"8uc1": "mono8", "8uc3": "bgr8", "8uc4": "bgra8", "16uc3": "bgr16"}
_DEPTH_MARKS = ("16uc1", "16sc1", "32fc1", "64fc1", "compresseddepth")
_PLANAR = ("nv12", "nv21")


class BadFrame(InvalidInput):
    """An image that cannot be decoded. A stream counts it and goes on."""


class DepthFrame(BadFrame):
    """An image that holds distances rather than colours."""

    def __init__(self, kind: str) -> None:
        super().__init__(f"This is a depth image ({kind[:60]}); use the camera's colour topic.")


def is_depth(encoding: str) -> bool:
    """Whether a raw image's encoding, or a compressed image's format, says that it is depth."""
    return any(mark in encoding.lower() for mark in _DEPTH_MARKS)


def check_size(width: int, height: int, limit: int = MAX_PIXELS) -> None:
    if width <= 0 or height <= 0:
        raise BadFrame(f"The image is empty ({width} x {height}).")
    if width * height > limit:
        raise BadFrame(
            f"The image is {width} x {height}, over the limit of {limit // 10**6} megapixels."
        )


def colour_encoding(encoding: str) -> str:
    """The standard name of an encoding that can be turned into colours."""
    if is_depth(encoding):
        raise DepthFrame(encoding)
    name = encoding.strip().lower()
    name = _ALIASES.get(name, name)
    if name not in ENCODINGMAP:
        raise BadFrame(f"The encoding {encoding[:60]!r} is not one of {', '.join(ENCODINGMAP)}.")
    return name


def check_raw(data: Data, encoding: str, width: int, height: int, step: int) -> NDArray[np.uint8]:
    """Refuse a raw image that cannot be decoded. Returns its rows of bytes, and copies nothing."""
    name = colour_encoding(encoding)
    check_size(width, height)
    _, _, sample_type, channels = ENCODINGMAP[name]
    if channels == 2 or name in _PLANAR:
        _check_even(name, width, height if name in _PLANAR else 0)
    rows = height * 3 // 2 if name in _PLANAR else height
    return _without_padding(data, rows, width * channels * np.dtype(sample_type).itemsize, step)


def decode_raw(
    data: Data, encoding: str, width: int, height: int, step: int, is_bigendian: bool | int
) -> Image:
    """The pixels of a sensor_msgs/Image. They may share memory with `data`."""
    rows = np.ascontiguousarray(check_raw(data, encoding, width, height, step))
    name = colour_encoding(encoding)
    _, _, sample_type, channels = ENCODINGMAP[name]
    sample = np.dtype(sample_type).newbyteorder(">" if is_bigendian else "<")
    samples = rows.view(sample).astype(sample_type, copy=False)
    return _to_rgb(samples.reshape(len(rows), width, channels), name)


def decode_compressed(data: Data, format: str) -> Image:
    """The pixels of a sensor_msgs/CompressedImage. Its bytes, not `format`, tell JPEG from PNG."""
    picture = open_compressed(data, format)
    try:
        picture.load()
        PIL.ImageOps.exif_transpose(picture, in_place=True)
    except PILLOW_ERRORS as error:
        raise BadFrame(f"The {picture.format} image is damaged: {error}.") from error
    source = format.partition(";")[0].strip().lower()
    if source.startswith("bayer_") and source in ENCODINGMAP and picture.mode in ("L", "I;16"):
        # image_transport compresses a Bayer mosaic as if it were a grey picture.
        bits = "8" if picture.mode == "L" else "16"
        return _to_rgb(np.asarray(picture), source.rstrip("168") + bits)
    return pixels_of(picture)


def open_compressed(data: Data, format: str) -> PIL.Image.Image:
    """Read no more than the header, and refuse what should not be decoded."""
    if is_depth(format):
        raise DepthFrame(format)
    try:
        picture = PIL.Image.open(io.BytesIO(bytes(data)), formats=("JPEG", "PNG"))
    except PIL.Image.DecompressionBombError as error:
        raise BadFrame(
            f"The image is over the limit of {MAX_PIXELS // 10**6} megapixels."
        ) from error
    except PILLOW_ERRORS as error:
        raise BadFrame(f"The image (format {format[:60]!r}) is neither JPEG nor PNG.") from error
    check_size(*picture.size)
    if picture.mode.startswith("I") and not format.lower().startswith(("mono16", "bayer_")):
        raise DepthFrame("a 16-bit grey PNG whose format does not say mono16")
    return picture


def pixels_of(picture: PIL.Image.Image) -> Image:
    if picture.mode.startswith("I"):
        # Pillow would clip 16-bit grey at 255 rather than scale it.
        return _to_rgb(np.asarray(picture).astype(np.uint16), "mono16")
    return np.array(picture if picture.mode == "RGB" else picture.convert("RGB"))


def _check_even(name: str, *sides: int) -> None:
    if any(side % 2 for side in sides):
        raise BadFrame(f"A {name} image shares colour between pixels, so its size must be even.")


def _without_padding(data: Data, rows: int, row_bytes: int, step: int) -> NDArray[np.uint8]:
    flat = np.frombuffer(data, np.uint8)
    if flat.size == rows * row_bytes:
        # With no room for padding there is one reading, whatever a careless driver put in step.
        return flat.reshape(rows, row_bytes)
    if step < row_bytes:
        raise BadFrame(f"The image's step is {step}, but a row takes {row_bytes} bytes.")
    if flat.size < rows * step:
        raise BadFrame(
            f"The image has {flat.size} bytes of data, but its size needs {rows * step}."
        )
    return flat[: rows * step].reshape(rows, step)[:, :row_bytes]


def _to_rgb(samples: NDArray[Any], encoding: str) -> Image:
    if samples.dtype == np.uint16:
        # The high byte first: it halves the work, and avoids a pass through float64.
        samples, encoding = (samples >> 8).astype(np.uint8), encoding.removesuffix("16") + "8"
    return np.asarray(convert_color(samples, encoding, "rgb8"), np.uint8)
