"""Catalogues: a folder of photos for each object that is to be taught."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from follower_ros.core.encounter import Image
from follower_ros.core.files import reading
from follower_ros.core.identity import clean_name, name_key
from follower_ros.core.settings import expanded
from follower_ros.errors import InvalidInput
from follower_ros.sources.folders import entries, folders_in, photos_in
from follower_ros.sources.photos import is_photo, read_photo
from follower_ros.sources.sequences import read_categories
from follower_ros.sources.tables import listed


@dataclass(frozen=True)
class Lesson:
    """One object of a catalogue."""

    name: str
    class_name: str
    """Empty when objects.csv gives none."""
    paths: tuple[Path, ...]

    def photos(self, warn: Callable[[str], None]) -> Iterator[tuple[Path, Image]]:
        """Those that can be read. The others cost a warning each, or an error if none is left."""
        problems = []
        for path in self.paths:
            try:
                image = read_photo(path)
            except InvalidInput as error:
                problems.append(str(error))
            else:
                yield path, image
        if len(problems) == len(self.paths):
            raise InvalidInput(problems[0])
        for problem in problems:
            warn(f"{problem} It is left out.")


class Failure(NamedTuple):
    entry: str
    """The folder or file, as it is spelt in the catalogue."""
    reason: str


@dataclass(frozen=True)
class Catalogue:
    path: Path
    lessons: list[Lesson]
    """In the natural order of their folders."""
    failures: list[Failure]
    """Entries that cannot be taught. They hold up no other."""
    warnings: list[str]


def read_catalogue(folder: Path | str) -> Catalogue:
    """List NAME/PHOTO, with classes from an optional objects.csv. No photo is opened yet."""
    folder = expanded(folder)
    warnings: list[str] = []
    with reading(folder):
        folders, loose = folders_in(folder), photos_in(folder)
        if not folders:
            raise InvalidInput(f"{folder} is not a catalogue: it needs a folder of photos a name.")
        classes = read_categories(folder, [one.name for one in folders], warnings)
    spellings: dict[str, list[str]] = {}
    for one in folders:
        spellings.setdefault(name_key(one.name), []).append(one.name)
    lessons, failures = [], []
    for one in folders:
        key = name_key(one.name)
        try:
            name = _name(one.name, spellings[key])
            lessons.append(Lesson(name, classes.get(key, ""), _photos(one, warnings)))
        except InvalidInput as error:
            failures.append(Failure(one.name, str(error)))
    failures += [Failure(path.name, "Put it in a folder with its object's name.") for path in loose]
    return Catalogue(folder, lessons, failures, warnings)


def _name(folder: str, spellings: list[str]) -> str:
    # They may be one object or two, and either guess would teach something wrong.
    if len(spellings) > 1:
        raise InvalidInput(
            f"The folders {listed(map(repr, spellings))} have one name, since letter case and "
            "spacing do not count. Join them if they show one object, or else rename one."
        )
    return clean_name(folder)


def _photos(folder: Path, warnings: list[str]) -> tuple[Path, ...]:
    try:
        photos, others = photos_in(folder), [one for one in entries(folder) if not is_photo(one)]
    except OSError as error:
        raise InvalidInput(f"Cannot read the folder: {error.strerror}.") from error
    names = listed(one.name for one in others)
    if not photos:
        raise InvalidInput(f"It holds no photo, only {names}." if others else "It is empty.")
    if others:
        warnings.append(f"Left out of {folder}, as not photos: {names}.")
    return tuple(photos)
