"""Photos as cameras and phones save them."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from follower_ros.core.encounter import Image
from follower_ros.sources.decoding import Decoder
from follower_ros.sources.levels import Levels
from follower_ros.sources.pictures import FORMATS, MAX_PHOTO_PIXELS, NoPicture, read_picture
from follower_ros.sources.rasters import BadFrame

PHOTO_SUFFIXES = frozenset(
    {".avif", ".bmp", ".heic", ".heif", ".jfif", ".jpeg", ".jpg", ".pgm", ".png", ".ppm"}
    | {".tif", ".tiff", ".webp"}
)
LONGEST_SIDE = 2048
"""A larger photo is shrunk as it is read. No backbone looks at more."""

_FILE_FORMATS = {"", *(suffix[1:] for suffix in PHOTO_SUFFIXES)}
_MOST_BYTES = 4 * MAX_PHOTO_PIXELS


def is_photo(path: Path) -> bool:
    """By its name. Hidden files, such as the "._IMG_1.jpg" that macOS leaves, are not photos."""
    return path.suffix.lower() in PHOTO_SUFFIXES and not path.name.startswith(".")


def decode_photo(data: bytes) -> Image:
    """A photo's pixels, upright, with anything transparent made white."""
    values = read_picture(data, MAX_PHOTO_PIXELS, LONGEST_SIDE)
    values = Levels().eight_bits(values, grey=values.ndim == 2)
    return values if values.ndim == 3 else np.dstack([values] * 3)


def decode_still(message: Any) -> Image:
    """A picture that a service was sent: a photo's file as it is, or else a camera's message."""
    if getattr(message, "format", ";").strip().lower() in _FILE_FORMATS:
        with suppress(NoPicture):
            return decode_photo(bytes(message.data))
    return Decoder()(message)


def read_photo(path: Path | str) -> Image:
    try:
        # A device or a pipe may never end.
        if (size := Path(path).stat().st_size) > _MOST_BYTES:
            raise BadFrame("It is over 1 GB.")
        with Path(path).open("rb") as file:
            return decode_photo(file.read(size or _MOST_BYTES // 8))
    except NoPicture as error:
        raise BadFrame(f"{path} is not an image ({', '.join(FORMATS)} are read).") from error
    except (OSError, ValueError, BadFrame) as error:
        reason = getattr(error, "strerror", None) or str(error)
        raise BadFrame(f"Cannot read {path}: {reason.strip().rstrip('.')}.") from error
