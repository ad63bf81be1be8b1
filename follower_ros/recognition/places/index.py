"""Ids of sightings and places by the object noted in them, and of places in a spatial hash."""

import itertools
import math
from collections.abc import Iterator
from typing import Generic, TypeVar

from follower_ros.core.place import Vector
from follower_ros.recognition.records import PlaceRecord, SightingRecord

K = TypeVar("K")
Record = TypeVar("Record", bound=SightingRecord | PlaceRecord)
Cell = tuple[str, int, int]

_CELL = 1.0
"""Metres. Cells are columns, since a map is much wider than it is high."""


class ObjectIndex(Generic[Record]):
    def __init__(self) -> None:
        self._by_object: dict[str, set[str]] = {}

    def replace(self, before: Record | None, after: Record | None) -> None:
        if before:
            _discard(self._by_object, before.object_id, before.id)
        if after:
            self._by_object.setdefault(after.object_id, set()).add(after.id)

    def under(self, object_id: str) -> set[str]:
        return self._by_object.get(object_id, set())


class PlaceIndex(ObjectIndex[PlaceRecord]):
    def __init__(self) -> None:
        super().__init__()
        self._by_cell: dict[Cell, set[str]] = {}

    def replace(self, before: PlaceRecord | None, after: PlaceRecord | None) -> None:
        super().replace(before, after)
        if before:
            _discard(self._by_cell, _cell(before), before.id)
        if after:
            self._by_cell.setdefault(_cell(after), set()).add(after.id)

    def near(self, frame_id: str, point: Vector, reach: float) -> Iterator[str]:
        """The records within that many metres of a point, and some beyond."""
        spans = (range(_step(at - reach), _step(at + reach) + 1) for at in point[:2])
        for column, row in itertools.product(*spans):
            yield from self._by_cell.get((frame_id, column, row), ())


def _step(metres: float) -> int:
    return math.floor(metres / _CELL)


def _cell(record: PlaceRecord) -> Cell:
    place = record.place
    return place.frame_id, _step(place.position.x), _step(place.position.y)


def _discard(index: dict[K, set[str]], key: K, value: str) -> None:
    index[key].discard(value)
    if not index[key]:
        del index[key]
