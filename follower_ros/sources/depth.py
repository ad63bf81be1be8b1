"""Depth images as metres, and as seen from a camera that has moved a little."""

import struct
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from follower_ros.core.camera import CameraModel
from follower_ros.core.observation import Depth
from follower_ros.core.pose import Pose
from follower_ros.sources.pictures import read_picture
from follower_ros.sources.rasters import BadFrame, Raw, check_size, raw_of, values_of

_TYPES = {"16uc1": "u2", "mono16": "u2", "z16": "u2", "16sc1": "i2", "32fc1": "f4", "64fc1": "f8"}
_QUANTISATION = struct.Struct("<4xff")
"""What compressed_depth_image_transport puts before the picture."""
_POSSIBLE = (0.02, 50.0)
"""Metres. No depth camera has four fifths of its picture nearer than the one, or past the other."""
_USUAL = {True: (0.2, 3.0), False: (0.05, 15.0)}
"""The same for what is merely rare: of whole numbers, whose units vary more, and of floats."""
_WARPED_WIDTH = 320


class Decoded(NamedTuple):
    metres: Depth
    doubt: str
    """A sentence if the distances suggest another unit."""


def depth_values(message: Any) -> NDArray[Any]:
    """(height, width) of an Image or CompressedImage, in the driver's own units."""
    return _values(raw) if (raw := raw_of(message)) else _decompressed(message)


def decode_depth(message: Any, scale: float = 0.0) -> Decoded:
    """`scale` is metres per unit. Without it the units are REP 118's, if the distances allow."""
    return in_metres(depth_values(message), scale)


def in_metres(values: NDArray[Any], scale: float = 0.0) -> Decoded:
    whole = values.dtype.kind != "f"
    # Some cameras mark what is out of range with the largest number, not with zero.
    measured = (values > 0) & (values < (0xFFFF if whole else np.inf))
    per_metre = np.float32(1 / scale if scale else 1000 if whole else 1)
    metres = np.where(measured, values / per_metre, np.nan).astype(np.float32)
    sample = metres[::4, ::4][measured[::4, ::4]]
    if scale or not sample.size:
        return Decoded(metres, "")
    near, middle, far = np.percentile(sample, (20, 50, 80))
    unit = "millimetres" if whole else "metres"
    reads = f"Read as {unit}, it shows a scene {middle:,.4g} m away"
    remedy = "set the parameter depth_scale to the metres in one unit"
    if far < _POSSIBLE[0] or near > _POSSIBLE[1]:
        raise BadFrame(f"{reads}, so it is not in {unit}; {remedy}, as 0.001 for millimetres.")
    if far < _USUAL[whole][0] or near > _USUAL[whole][1]:
        return Decoded(
            metres,
            f"The depth may be in other units, and places off by that factor. {reads}; {remedy},"
            f" as 0.0001 for tenths of a millimetre, or {1 / per_metre:g} if that is right.",
        )
    return Decoded(metres, "")


def resized(depth: Depth, size: tuple[int, int]) -> Depth:
    """Without interpolation, which would invent distances between a thing and the wall behind."""
    if depth.shape[::-1] == size:
        return depth
    return np.asarray(cv2.resize(depth, size, interpolation=cv2.INTER_NEAREST_EXACT), np.float32)


def warped(depth: Depth, camera: CameraModel, motion: Pose) -> Depth:
    """(height, width) metres, reprojected after `motion` in the optical frame; up to 320 wide."""
    width = min(depth.shape[1], _WARPED_WIDTH)
    height = max(round(depth.shape[0] * width / depth.shape[1]), 1)
    depth, camera = resized(depth, (width, height)), camera.resized(width, height)
    rows, columns = np.nonzero(np.isfinite(depth))
    points = motion.apply(camera.rays(np.stack([columns, rows], -1)) * depth[rows, columns, None])
    pixels = np.rint(camera.pixels(points))
    inside = ((pixels >= 0) & (pixels < (width, height))).all(-1)
    columns, rows = pixels[inside].astype(int).T
    nearest = np.full(depth.size, np.inf, np.float32)
    np.minimum.at(nearest, rows * width + columns, points[inside, 2].astype(np.float32))
    nearest[np.isinf(nearest)] = np.nan
    return nearest.reshape(height, width)


def _values(raw: Raw) -> NDArray[Any]:
    if not (kind := _TYPES.get(raw.encoding.strip().lower())):
        raise BadFrame(f"Its encoding is {raw.encoding[:60]!r}, not 16UC1 or 32FC1.")
    return values_of(raw, kind, 1)[..., 0]


def _decompressed(message: Any) -> NDArray[Any]:
    data, format = bytes(message.data), message.format.lower()
    if "compresseddepth" not in format or data.startswith(b"\x89PNG"):
        return _picture(data)
    body = data[_QUANTISATION.size :]
    values = _rvl(body) if "rvl" in format else _picture(body)
    if not format.startswith("32fc1"):
        return values
    scale, offset = _QUANTISATION.unpack_from(data)
    with np.errstate(all="ignore"):
        return np.where(values > 0, scale / (values.astype(np.float32) - offset), np.nan)


def _picture(data: bytes) -> NDArray[Any]:
    values = read_picture(data)
    if values.ndim != 2 or values.itemsize == 1:
        raise BadFrame(
            "It is a picture of 8 bits, which holds no distances; use the raw depth topic or its"
            " compressedDepth."
        )
    return values


def _rvl(data: bytes) -> NDArray[np.uint16]:
    """Wilson, "Fast Lossless Depth Image Compression" (2017), after a width and a height."""
    width, height = (int.from_bytes(data[at : at + 4], "little") for at in (0, 4))
    check_size(width, height)
    numbers = _variable_length_numbers(data[8 : len(data) // 4 * 4])
    is_step, measured = np.zeros(len(numbers), bool), np.zeros(width * height, bool)
    read = filled = 0
    while filled < measured.size and read + 2 <= len(numbers):
        holes, run = numbers[read : read + 2].tolist()
        is_step[read + 2 : read + 2 + run] = measured[filled + holes : filled + holes + run] = True
        read, filled = read + 2 + run, filled + holes + run
    if filled != measured.size or read > len(numbers):
        raise BadFrame("Its RVL data is damaged.")
    steps, values = numbers[is_step], np.zeros(measured.size, np.uint16)
    values[measured] = np.cumsum(np.where(steps % 2, -(steps + 1), steps) // 2)
    return values.reshape(height, width)


def _variable_length_numbers(data: bytes) -> NDArray[np.int64]:
    """Three bits to a nibble, the lowest first. A nibble's fourth bit says that more follow."""
    octets = np.frombuffer(data, "<u4").astype(">u4").view(np.uint8)
    nibbles = np.stack([octets >> 4, octets & 15], -1).ravel()
    ends = np.flatnonzero(nibbles < 8)
    if not ends.size:
        return np.zeros(0, np.int64)
    lengths = np.diff(ends, prepend=-1)
    starts = ends - lengths + 1
    digit = np.minimum(np.arange(ends[-1] + 1) - np.repeat(starts, lengths), 10)
    return np.add.reduceat((nibbles[: ends[-1] + 1] & 7).astype(np.int64) << 3 * digit, starts)
