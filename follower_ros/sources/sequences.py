"""Sequence sets: a folder of frames for each time that an object was shown."""

import random
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from follower_ros.core.encounter import SECOND
from follower_ros.core.identity import name_key
from follower_ros.core.observation import Observation
from follower_ros.errors import InvalidInput
from follower_ros.sources.folders import (
    PHOTO_PERIOD,
    Photos,
    folders_in,
    natural_key,
    photos_in,
)
from follower_ros.sources.labels import Span
from follower_ros.sources.photos import read_photo
from follower_ros.sources.recording import FIRST_STAMP, Recording
from follower_ros.sources.tables import listed, read_table, respelled

CATEGORIES_FILE = "objects.csv"
_SYNONYMS = {"name": "object", "class": "category"}
_PAUSE = 3 * SECOND
_SHORTEST_SHOWING = 3 * SECOND


@dataclass(frozen=True)
class Sequence:
    object: str
    name: str
    """Its own folder's name, which other objects' sequences may share."""
    category: str
    """Empty when objects.csv gives none."""
    paths: tuple[Path, ...]
    warnings: list[str] = field(default_factory=list, compare=False, repr=False)
    """Those of its set, which hears of frames that had to be skipped."""

    @property
    def source(self) -> str:
        """Its folder within the set."""
        return "/".join(self.paths[0].parent.parts[-2:])

    def frames(self) -> Iterator[Observation]:
        photos = Photos(self.paths[0].parent, list(self.paths), FIRST_STAMP)
        photos.warnings = self.warnings
        return photos.frames()


@dataclass(frozen=True)
class SequenceSet:
    path: Path
    sequences: list[Sequence]
    """By object and then by name, in natural order."""
    warnings: list[str]


class Showing(Recording):
    """A sequence set as a camera would see it: one sequence after another, with a pause between."""

    def __init__(self, sequence_set: SequenceSet) -> None:
        self._sequences = list(sequence_set.sequences)
        random.Random(0).shuffle(self._sequences)
        paths = [path for sequence in self._sequences for path in sequence.paths]
        super().__init__(sequence_set.path, paths, None)
        self.warnings = sequence_set.warnings
        start = FIRST_STAMP
        for row, sequence in enumerate(self._sequences, 1):
            end = start + max(len(sequence.paths) * PHOTO_PERIOD, _SHORTEST_SHOWING)
            self.spans.append(Span(start, end, sequence.object, sequence.category, row))
            start = end + _PAUSE

    def observations(self) -> Iterator[Observation]:
        for sequence, span in zip(self._sequences, self.spans, strict=True):
            # A short sequence repeats its frames, or it would be dropped as a passing glimpse.
            stamps = range(span.start, span.end, PHOTO_PERIOD)
            for index, stamp in enumerate(stamps):
                path = sequence.paths[index * len(sequence.paths) // len(stamps)]
                yield Observation(stamp, partial(read_photo, path))


def read_sequence_set(folder: Path) -> SequenceSet | None:
    """Read OBJECT/SEQUENCE/FRAME, or CORe50's sN/oN/FRAME. None if the folder is neither."""
    warnings: list[str] = []
    outer_folders = folders_in(folder)
    found = [
        Sequence(outer.name, inner.name, "", tuple(paths), warnings)
        for outer in outer_folders
        for inner in folders_in(outer)
        if (paths := photos_in(inner))
    ]
    if not found:
        return None
    used = {sequence.object for sequence in found}
    if unused := [outer.name for outer in outer_folders if outer.name not in used]:
        warnings.append(f"Left out of {folder}, with no SEQUENCE/FRAME inside: {listed(unused)}.")
    if all(re.fullmatch(r"s\d+/o\d+", f"{one.object}/{one.name}") for one in found):
        found = [replace(one, object=one.name, name=one.object) for one in found]
        found.sort(key=lambda one: natural_key(one.object))
    categories = read_categories(folder, [one.object for one in found], warnings)
    found = [replace(one, category=categories.get(name_key(one.object), "")) for one in found]
    return SequenceSet(folder, found, warnings)


def read_categories(folder: Path, objects: list[str], warnings: list[str]) -> dict[str, str]:
    """From the folder's objects.csv, if it has one, by the key of each object's name."""
    path = next((file for file in folder.iterdir() if file.name.lower() == CATEGORIES_FILE), None)
    if path is None:
        return {}
    table = read_table(path, required=("object", "category"), synonyms=_SYNONYMS)
    names = respelled((row["object"] for row in table.rows), objects)
    for row in table.rows:
        row.cells["object"] = names[row["object"]]
    categories = table.categories()
    keys = {name_key(name): name for name in objects}
    if not keys.keys() & categories.keys():
        raise InvalidInput(f"{path} gives a category to no object of the set ({listed(objects)}).")
    if unknown := [row.number for row in table.rows if name_key(row["object"]) not in keys]:
        warnings.append(f"{path}: no folder has the name in row {listed(unknown)}.")
    if missing := [name for key, name in keys.items() if key not in categories]:
        warnings.append(f"{path} gives no category to {listed(missing)}.")
    return categories
