"""The stored encounters by id. Their features stay on disk, and those in use are cached."""

import itertools
from collections.abc import Callable, Iterable, Iterator, MutableMapping
from dataclasses import replace
from typing import Any, NamedTuple, Protocol, runtime_checkable

from numpy.typing import NDArray

from follower_ros.core.encounter import Blocks, Encounter
from follower_ros.core.recent import Recent
from follower_ros.recognition.records import Row
from follower_ros.recognition.table import VectorTable

CACHED = 2048
"""Encounters. One takes about 20 kB."""

SearchVector = Callable[[Encounter], NDArray[Any]]
"""What a method searches by. It may depend on the encounter alone."""


class Outline(NamedTuple):
    """What is asked of many encounters at a time, and can be read without their features."""

    end: int
    visible_with: tuple[str, ...]


class EncounterSource(Protocol):
    """The encounters that have been committed to a store."""

    def ids(self) -> Iterable[str]:
        """The oldest first."""

    def read(self, encounter_id: str) -> Encounter: ...

    def blocks(self, encounter_id: str) -> Blocks: ...

    def outline(self, encounter_id: str) -> Outline: ...

    def search_table(self, vector_of: SearchVector) -> VectorTable: ...


@runtime_checkable
class OnDisk(Protocol):
    """A journal from which encounters can be read one at a time."""

    @property
    def encounters(self) -> EncounterSource: ...

    def records(self) -> Iterable[Row]:
        """All rows but the encounters."""

    def with_pictures(self, encounter: Encounter) -> Encounter: ...


class EncounterTable(MutableMapping[str, Encounter]):
    """Without a source it holds every encounter. With one, that must stay open."""

    def __init__(self, source: EncounterSource | None) -> None:
        self._source = source
        self._ids = dict.fromkeys(source.ids() if source else ())
        self._uncommitted: dict[str, Encounter] = {}
        self._cache: Recent[str, Encounter] = Recent(CACHED)
        self._searches: list[tuple[SearchVector, VectorTable]] = []
        # The latest are the likeliest to be needed, and damage to them shows at the start.
        for encounter_id in list(itertools.islice(reversed(self._ids), CACHED))[::-1]:
            self[encounter_id]

    def __len__(self) -> int:
        return len(self._ids)

    def __iter__(self) -> Iterator[str]:
        return iter(self._ids)

    def __contains__(self, encounter_id: object) -> bool:
        return encounter_id in self._ids

    def __getitem__(self, encounter_id: str) -> Encounter:
        if found := self._uncommitted.get(encounter_id):
            return found
        return self._cache.recall(encounter_id, lambda i: self._source_of(i).read(i))

    def __setitem__(self, encounter_id: str, encounter: Encounter) -> None:
        self._ids[encounter_id] = None
        self._uncommitted[encounter_id] = encounter
        for vector_of, table in self._searches:
            table.remove(encounter_id)
            table.add(encounter_id, vector_of(encounter))

    def __delitem__(self, encounter_id: str) -> None:
        del self._ids[encounter_id]
        self._uncommitted.pop(encounter_id, None)
        self._cache.pop(encounter_id, None)
        for _, table in self._searches:
            table.remove(encounter_id)

    def newest(self) -> Encounter | None:
        return self[next(reversed(self._ids))] if self._ids else None

    def blocks(self, encounter_id: str) -> Blocks:
        """For going through many: it is quicker, and pushes nothing out of the cache."""
        found = self._at_hand(encounter_id)
        return found.blocks if found else self._source_of(encounter_id).blocks(encounter_id)

    def outline(self, encounter_id: str) -> Outline | Encounter:
        return self._at_hand(encounter_id) or self._source_of(encounter_id).outline(encounter_id)

    def search_table(self, vector_of: SearchVector) -> VectorTable:
        """A vector for each encounter, kept up to date from now on. Call it between changes."""
        table = self._source.search_table(vector_of) if self._source else VectorTable()
        for encounter in self._uncommitted.values():
            table.remove(encounter.id)
            table.add(encounter.id, vector_of(encounter))
        self._searches.append((vector_of, table))
        return table

    def committed(self) -> None:
        """The journal has all of them now, with their pictures."""
        if self._source:
            for encounter in self._uncommitted.values():
                views = tuple(replace(view, picture=b"") for view in encounter.views)
                self._cache[encounter.id] = replace(encounter, views=views)
            self._uncommitted = {}

    def _at_hand(self, encounter_id: str) -> Encounter | None:
        return self._uncommitted.get(encounter_id) or self._cache.get(encounter_id)

    def _source_of(self, encounter_id: str) -> EncounterSource:
        if self._source is None or encounter_id not in self._ids:
            raise KeyError(encounter_id)
        return self._source
