"""The numbers in an image message, however they are packed. Colour and depth both begin here."""

import array
import struct
import zlib
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from follower_ros.errors import InvalidInput

Data = bytes | bytearray | memoryview | array.array | NDArray[np.uint8]

MAX_PIXELS = 64_000_000
"""About twice an 8K frame."""

_PAGE = 4096
_SPARE_ROWS = 16
_ALIGNMENT = 256
_ROWS_COMPARED = 24
_SHEARED = (8.0, 0.35)
"""Rows differ by more than this many levels, and by under this share of it if read otherwise."""
_DEFLATED = struct.Struct("<IIBII")
"""What zstd_image_transport puts before the encoding and the data, which in Jazzy is gzip."""
_MOST_BYTES = 8 * MAX_PIXELS


class BadFrame(InvalidInput):
    """An image that cannot be used. A stream counts it and goes on."""


class Raw(NamedTuple):
    """The fields of a sensor_msgs/Image."""

    data: Data
    encoding: str
    width: int
    height: int
    step: int
    is_bigendian: bool | int


def check_size(width: int, height: int, limit: int = MAX_PIXELS) -> None:
    if width <= 0 or height <= 0:
        raise BadFrame(f"The image is empty ({width} x {height}).")
    if width * height > limit:
        raise BadFrame(
            f"The image is {width} x {height}, over the limit of {limit // 10**6} megapixels."
        )


def encoding_of(message: Any) -> str:
    """An Image's encoding, or a CompressedImage's format."""
    if not hasattr(message, "format"):
        return str(message.encoding)
    if _is_deflated(message) and len(message.data) >= _DEFLATED.size:
        length = min(_DEFLATED.unpack_from(message.data)[-1], 60)
        return bytes(message.data[_DEFLATED.size :][:length]).decode(errors="replace")
    return str(message.format)


def raw_of(message: Any) -> Raw | None:
    """None if the message is a CompressedImage that holds a picture file."""
    if not hasattr(message, "format"):
        return Raw(*(getattr(message, name) for name in Raw._fields))
    if not _is_deflated(message):
        return None
    try:
        height, width, big_endian, step, length = _DEFLATED.unpack_from(message.data)
        check_size(width, height)
        packed = bytes(message.data[_DEFLATED.size + length :])
        data = zlib.decompressobj(zlib.MAX_WBITS | 32).decompress(packed, _MOST_BYTES)
    except (struct.error, zlib.error) as error:
        raise BadFrame("The image of the zstd transport is damaged.") from error
    return Raw(data, encoding_of(message), width, height, step, big_endian)


def rows_of(raw: Raw, pixel_bytes: int, rows: int) -> NDArray[np.uint8]:
    """(rows, stride) bytes, with their padding. Planar encodings have more rows than `height`.

    Data that disagrees with its header is read only where one reading is plain.
    """
    check_size(raw.width, raw.height)
    flat, row_bytes = np.frombuffer(raw.data, np.uint8), raw.width * pixel_bytes
    if flat.size == rows * row_bytes:
        # With no room for padding there is one stride, whatever a careless driver put in step.
        _refuse_if_swapped(raw, flat, pixel_bytes)
        return flat.reshape(rows, row_bytes)
    if flat.size == (rows - 1) * raw.step + row_bytes:
        flat = np.pad(flat, (0, max(raw.step - row_bytes, 0)))
    strides = []
    if raw.step >= row_bytes and _is_padding(
        flat, rows * raw.step, raw.step * (rows == raw.height)
    ):
        strides.append(raw.step)
    if flat.size % rows == 0 and 0 < flat.size // rows - row_bytes < min(_ALIGNMENT, raw.width):
        strides.append(flat.size // rows)
    if not strides:
        needed = rows * max(raw.step, row_bytes)
        raise BadFrame(f"The image has {flat.size} bytes of data, but its size needs {needed}.")
    stride = strides[0]
    if len(set(strides)) > 1:
        stride = min(strides, key=lambda one: _row_difference(flat, one))
    found = flat[: rows * stride].reshape(rows, stride)
    if stride > row_bytes and stride % raw.width == 0 and np.ptp(found[:, row_bytes:]):
        raise BadFrame(
            f"The image has {stride // raw.width} bytes a pixel, but its encoding"
            f" {raw.encoding[:60]!r} has {pixel_bytes}."
        )
    return found


def values_of(raw: Raw, kind: str, channels: int) -> NDArray[Any]:
    """(height, width, channels) of the NumPy type `kind`. It may share memory with the data."""
    number = np.dtype(kind).newbyteorder(">" if raw.is_bigendian else "<")
    pixel_bytes = channels * number.itemsize
    rows = np.ascontiguousarray(rows_of(raw, pixel_bytes, raw.height)[:, : raw.width * pixel_bytes])
    return rows.view(number).astype(kind, copy=False).reshape(raw.height, raw.width, channels)


def _is_deflated(message: Any) -> bool:
    return bool(message.format.strip().lower() == "zstd")


def _is_padding(flat: NDArray[np.uint8], used: int, step: int) -> bool:
    """Whether what follows the picture is the rest of a driver's buffer, and no part of it."""
    spare = flat.size - used
    if spare < _PAGE:
        return spare >= 0
    return bool(step) and (
        not flat[used:].any() or (spare % step == 0 and spare <= _SPARE_ROWS * step)
    )


def _refuse_if_swapped(raw: Raw, flat: NDArray[np.uint8], pixel_bytes: int) -> None:
    if min(raw.width, raw.height) <= _ROWS_COMPARED:
        return
    given = _row_difference(flat, raw.width * pixel_bytes)
    least, share = _SHEARED
    if given > least and given > _row_difference(flat, raw.height * pixel_bytes) / share:
        raise BadFrame(
            f"The image says that it is {raw.width} x {raw.height}, but its data is"
            f" {raw.height} x {raw.width}."
        )


def _row_difference(flat: NDArray[np.uint8], stride: int) -> float:
    """How much rows differ from the next but one, which in a Bayer mosaic has their colours."""
    rows = flat[: flat.size // stride * stride].reshape(-1, stride)
    every = max(len(rows) // _ROWS_COMPARED, 1)
    differences = np.abs(rows[2::every].astype(np.int16) - rows[:-2:every])
    return float(differences.mean()) if differences.size else 0.0
