"""Boxes on the command line. They are in pixels of a photo as it is saved, not as it is sent."""

import io
import re
from collections.abc import Sequence
from dataclasses import astuple, replace
from pathlib import Path
from typing import TYPE_CHECKING

from follower_ros.errors import InvalidInput

if TYPE_CHECKING:
    from follower_ros.nodes.replies import Sighting

_NUMBER = r"\s*(-?\d{1,9}(?:\.\d+)?)"
_BOX = re.compile(r"[\s(\[]*" + r"\s*[,; ]".join([_NUMBER] * 4) + r"[\s)\]]*")


def parse_box(text: str) -> list[int]:
    if not (found := _BOX.fullmatch(text)):
        raise InvalidInput(f"Give the box as X,Y,WIDTH,HEIGHT in pixels, not {text[:60]!r}.")
    return [round(float(number)) for number in found.groups()]


def as_sent(box: Sequence[int], files: Sequence[Path], jpeg: bytes) -> list[int]:
    """A box of photos, in the smaller picture that is sent for them."""
    import PIL.Image

    size, *others = set(map(_upright_size, files))
    if others:
        raise InvalidInput("One box cannot fit photos of different sizes. Teach them one by one.")
    return _scaled(box, PIL.Image.open(io.BytesIO(jpeg)).width / size[0])


def as_saved(thing: "Sighting", file: Path) -> "Sighting":
    from follower_ros.nodes.replies import Box

    width, height = _upright_size(file)
    box = Box(*_scaled(astuple(thing.box), width / thing.frame_width))
    return replace(thing, box=box, frame_width=width, frame_height=height)


def _upright_size(file: Path) -> tuple[int, int]:
    """Of a photo that has been read, and so is known to be one."""
    import PIL.ExifTags
    import PIL.Image

    with PIL.Image.open(file) as picture:
        width, height = picture.size
        on_its_side = picture.getexif().get(PIL.ExifTags.Base.Orientation) in (5, 6, 7, 8)
    return (height, width) if on_its_side else (width, height)


def _scaled(box: Sequence[int], factor: float) -> list[int]:
    return [round(number * factor) for number in box]
