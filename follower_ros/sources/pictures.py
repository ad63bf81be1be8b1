"""Picture files, such as JPEG and PNG, whether they come from a disk, a topic or a service."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from enum import Enum, auto
from typing import Any

import cv2
import numpy as np
import PIL.ExifTags
import PIL.Image
import pillow_heif
from numpy.typing import NDArray

from follower_ros.sources.rasters import MAX_PIXELS, BadFrame, check_size

FORMATS = ("JPEG", "PNG", "HEIF", "AVIF", "WEBP", "BMP", "TIFF", "PPM")
MAX_PHOTO_PIXELS = 256_000_000
"""Phones save up to 200 megapixels."""

_JPEG_END = b"\xff\xd9"
_FILLERS = (b"\x00" * 16, b"\xa5\x5a" * 8)
_MISSING_GREY = 128
_PNG_BITS = 24
_UPRIGHT = {2: (0, True), 3: (2, False), 4: (2, True), 5: (-1, True), 6: (-1, False)}
_UPRIGHT |= {7: (1, True), 8: (1, False)}
"""For each EXIF orientation: quarter turns anticlockwise, and whether to mirror after."""

pillow_heif.register_heif_opener()
PIL.Image.MAX_IMAGE_PIXELS = MAX_PHOTO_PIXELS
warnings.filterwarnings("ignore", module=r"PIL\.(Tiff|Jpeg)ImagePlugin")


class NoPicture(BadFrame):
    """Bytes that do not begin as any picture file does."""


class Alpha(Enum):
    """What becomes of a picture's transparent parts."""

    WHITE = auto()
    WHITE_IF_USED = auto()
    """Simulated cameras leave the fourth channel at zero, and do not mean that they see nothing."""
    IGNORED = auto()

    def whitens(self, used: bool) -> bool:
        return self is Alpha.WHITE or (self is Alpha.WHITE_IF_USED and used)


def open_picture(data: bytes, limit: int = MAX_PIXELS) -> PIL.Image.Image:
    """Read no more than the header, and refuse what should not be decoded."""
    try:
        picture = PIL.Image.open(io.BytesIO(data), formats=FORMATS)
    except PIL.Image.DecompressionBombError as error:
        raise BadFrame(f"The image is over the limit of {limit // 10**6} megapixels.") from error
    except Exception as error:  # A damaged header can make Pillow raise anything.
        raise NoPicture(f"It is not an image ({', '.join(FORMATS)} are read).") from error
    check_size(*picture.size, limit)
    return picture


def read_picture(
    data: bytes, limit: int = MAX_PIXELS, longest: int | None = None, alpha: Alpha = Alpha.WHITE
) -> NDArray[Any]:
    """Upright, with as many bits as the file has: (height, width) grey, or (height, width, 3) RGB.

    It is shrunk until no side is longer than `longest`.
    """
    picture = open_picture(data, limit)
    values: NDArray[Any]
    with _damage_named(picture):
        if _has_deep_colour(picture, data):
            values = _deep_colour(data, alpha)
        elif picture.mode[0] in "IF":
            values = np.asarray(picture)
            values = values.astype(np.uint16 if values.itemsize == 2 else np.float32)
        elif picture.format in ("JPEG", "MPO"):
            values = _jpeg(data, limit, longest)
        else:
            values = _eight_bits(picture, longest, alpha)
    if longest and (scale := longest / max(values.shape[:2])) < 1:
        size = [max(round(side * scale), 1) for side in values.shape[1::-1]]
        values = cv2.resize(values, size, interpolation=cv2.INTER_AREA)
    turns, mirrored = _UPRIGHT.get(_orientation(picture), (0, False))
    return np.ascontiguousarray(np.rot90(values, turns)[:, :: -1 if mirrored else 1])


@contextmanager
def _damage_named(picture: PIL.Image.Image) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Damaged data can make Pillow raise anything.
        reason = str(error).strip().rstrip(".")
        raise BadFrame(f"The {picture.format} image is damaged: {reason}.") from error


def _orientation(picture: PIL.Image.Image) -> int:
    """Only this tag is read. Pillow's own turning rewrites all, and fails on a mistyped one."""
    with suppress(Exception):
        value = picture.getexif()[PIL.ExifTags.Base.Orientation]
        return int(value[0] if isinstance(value, tuple | bytes) else value)
    return 1


def _eight_bits(picture: PIL.Image.Image, longest: int | None, alpha: Alpha) -> NDArray[np.uint8]:
    if longest:
        picture.thumbnail((longest, longest), reducing_gap=1.0)
    if picture.has_transparency_data:
        picture = picture.convert("RGBA")
        if alpha.whitens(used=bool(picture.getchannel("A").getbbox())):
            picture = PIL.Image.alpha_composite(
                PIL.Image.new("RGBA", picture.size, "white"), picture
            )
    return np.array(picture if picture.mode in ("L", "RGB") else picture.convert("RGB"))


def _jpeg(data: bytes, limit: int, longest: int | None) -> NDArray[np.uint8]:
    """Some cameras leave the end marker off a whole picture, and some put it after half of one."""

    def decoded(data: bytes) -> NDArray[np.uint8]:
        return _eight_bits(open_picture(data, limit), longest, Alpha.IGNORED)

    with suppress(OSError):
        if ((values := decoded(data))[-2:, -2:] != _MISSING_GREY).any():
            return values
    # Only if the data ends too soon does it matter what follows it.
    unpadded = data.rstrip(b"\0")
    body = unpadded.removesuffix(_JPEG_END) if unpadded.endswith(_JPEG_END) else data
    one, other = (decoded(body + filler + _JPEG_END) for filler in _FILLERS)
    if not np.array_equal(one, other):
        raise OSError("image file is truncated")
    return one


def _has_deep_colour(picture: Any, data: bytes) -> bool:
    """Pillow would keep only the high bytes, where a 10-bit sensor has nothing."""
    if picture.mode not in ("RGB", "RGBA"):
        return False
    if picture.format == "TIFF":
        return bool(np.max(picture.tag_v2.get(PIL.ExifTags.Base.BitsPerSample, 8)) == 16)
    return picture.format == "PNG" and data[_PNG_BITS] == 16


def _deep_colour(data: bytes, alpha: Alpha) -> NDArray[np.uint16]:
    values = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    if values is None:
        raise OSError("its pixels cannot be read")
    colours, cover = values[..., 2::-1], values[..., 3:]
    if cover.size and alpha.whitens(used=bool(cover.any())):
        colours = 0xFFFF - (0xFFFF - colours) * (cover / np.float32(cover.max() or 1))
    return np.ascontiguousarray(colours, np.uint16)
