"""Folders as people keep them: numbered without padding, and with stray files among the photos."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from pathlib import Path
from statistics import median

from follower_ros.core.encounter import SECOND
from follower_ros.core.observation import Observation
from follower_ros.sources.photos import is_photo, read_photo
from follower_ros.sources.recording import Recording

PHOTO_PERIOD = SECOND // 4
"""Photos have no stamps, and are shown this long each."""

_STAMP = re.compile(
    r"(?<![0-9])(?:(?P<date>[12][0-9]{9})(?:(?:[._-]|(?=(?:[0-9]{3}){1,3}(?![0-9])))"
    r"(?P<fraction>[0-9]{1,9}))?|(?P<uptime>[0-9]{1,7})\.(?P<fine>[0-9]{6,9})$)(?![0-9])"
)
"""Seconds since 1970, with or without a mark before the fraction; or a simulator's seconds."""
_DIGITS = 9
_SLOWEST = 10 * SECOND
_LEFT_BY_TOOLS = (".", "__MACOSX", "@eaDir")


class Photos(Recording):
    """Image files, shown one after the other."""

    def __init__(self, path: Path, paths: list[Path], stamps: int | list[int]) -> None:
        """`stamps` are the photos' own, or else the one at which showing them starts."""
        super().__init__(path, paths, len(paths))
        self.stamped = not isinstance(stamps, int)
        self._stamps = (
            range(stamps, stamps + len(paths) * PHOTO_PERIOD, PHOTO_PERIOD)
            if isinstance(stamps, int)
            else stamps
        )

    def observations(self) -> Iterator[Observation]:
        for stamp, path in zip(self._stamps, self.paths, strict=True):
            yield Observation(stamp, partial(read_photo, path))


def photo_folder(folder: Path, paths: list[Path], start: int) -> Photos:
    """Frames that were saved under their stamps keep them."""
    found = [match for path in paths if (match := _STAMP.search(path.stem))]
    if len(found) <= max(len(paths) / 2, 1):
        return Photos(folder, paths, start)
    stamps = _stamps([match.groupdict() for match in found])
    steps = [later - earlier for earlier, later in pairwise(sorted(stamps))]
    if len(found) == len(paths) and min(steps) and median(steps) <= _SLOWEST:
        return Photos(
            folder, [path for _, path in sorted(zip(stamps, paths, strict=True))], sorted(stamps)
        )
    photos = Photos(folder, paths, start)
    photos.warn(
        f"The stamps in the names in {folder} are not used, since some are missing, repeated or far"
        f" apart. The pictures count as {SECOND // PHOTO_PERIOD} a second."
    )
    return photos


def _stamps(names: list[dict[str, str | None]]) -> list[int]:
    parts = [(n["date"] or n["uptime"] or "", n["fraction"] or n["fine"] or "") for n in names]
    # Nanoseconds that were written as a number of their own have lost their leading zeros.
    unpadded = any(len(fraction) == _DIGITS for _, fraction in parts)
    pad = str.rjust if unpadded else str.ljust
    return [int(seconds + pad(fraction, _DIGITS, "0")) for seconds, fraction in parts]


def natural_key(name: str) -> tuple[list[str | int], str]:
    """Sorts frame2 before frame10."""
    parts = re.split(r"([0-9]+)", name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name


def entries(folder: Path) -> list[Path]:
    """What a person put in the folder, in natural order."""
    found = (path for path in folder.iterdir() if not path.name.startswith(_LEFT_BY_TOOLS))
    return sorted(found, key=lambda path: natural_key(path.name))


def photos_in(folder: Path) -> list[Path]:
    return [path for path in entries(folder) if is_photo(path) and path.is_file()]


def folders_in(folder: Path) -> list[Path]:
    return [path for path in entries(folder) if path.is_dir()]
