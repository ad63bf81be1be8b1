"""Image files as cameras and phones save them."""

from pathlib import Path

import PIL.Image
import PIL.ImageOps
import pillow_heif

from follower_ros.core.encounter import Image
from follower_ros.sources.decoding import PILLOW_ERRORS, BadFrame, check_size, pixels_of

PHOTO_SUFFIXES = frozenset(
    {".avif", ".bmp", ".heic", ".heif", ".jfif", ".jpeg", ".jpg", ".pgm", ".png", ".ppm"}
    | {".tif", ".tiff", ".webp"}
)
MAX_PHOTO_PIXELS = 256_000_000
"""Phones save up to 200 megapixels."""

LONGEST_SIDE = 2048
"""A larger photo is shrunk as it is read. No backbone looks at more."""

_FORMATS = ("JPEG", "PNG", "HEIF", "AVIF", "WEBP", "BMP", "TIFF", "PPM")

pillow_heif.register_heif_opener()
PIL.Image.MAX_IMAGE_PIXELS = MAX_PHOTO_PIXELS


def is_photo(path: Path) -> bool:
    """By its name. Hidden files, such as the "._IMG_1.jpg" that macOS leaves, are not photos."""
    return path.suffix.lower() in PHOTO_SUFFIXES and not path.name.startswith(".")


def read_photo(path: Path | str) -> Image:
    """A photo's pixels, upright, with anything transparent made white."""
    try:
        with PIL.Image.open(path, formats=_FORMATS) as picture:
            check_size(*picture.size, limit=MAX_PHOTO_PIXELS)
            picture.thumbnail((LONGEST_SIDE, LONGEST_SIDE), reducing_gap=1.0)
            return pixels_of(_on_white(PIL.ImageOps.exif_transpose(picture)))
    except PIL.UnidentifiedImageError as error:
        raise BadFrame(f"{path} is not an image ({', '.join(_FORMATS)} are read).") from error
    except (*PILLOW_ERRORS, BadFrame) as error:
        reason = getattr(error, "strerror", None) or str(error)
        raise BadFrame(f"Cannot read {path}: {reason.strip().rstrip('.')}.") from error


def _on_white(picture: PIL.Image.Image) -> PIL.Image.Image:
    if not picture.has_transparency_data:
        return picture
    white = PIL.Image.new("RGBA", picture.size, "white")
    return PIL.Image.alpha_composite(white, picture.convert("RGBA"))
