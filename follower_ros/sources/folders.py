"""Folders as people keep them: numbered without padding, and with stray files among the photos."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from follower_ros.core.encounter import SECOND
from follower_ros.core.observation import Observation
from follower_ros.sources.photos import is_photo, read_photo
from follower_ros.sources.recording import Recording

PHOTO_PERIOD = SECOND // 4
"""Photos have no stamps, and are shown this long each."""

_LEFT_BY_TOOLS = (".", "__MACOSX", "@eaDir")


class Photos(Recording):
    """Image files, shown one after the other."""

    def __init__(self, path: Path, paths: list[Path], start: int) -> None:
        super().__init__(path, paths, len(paths))
        self._start = start

    def observations(self) -> Iterator[Observation]:
        for index, path in enumerate(self.paths):
            yield Observation(self._start + index * PHOTO_PERIOD, partial(read_photo, path))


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
