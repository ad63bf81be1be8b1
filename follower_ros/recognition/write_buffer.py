"""A write-behind buffer for sightings and places, so that frames do not become writes.

A record is keyed by its encounter, and so follows that through merges, corrections and undo.
"""

from collections import ChainMap
from collections.abc import Callable, Iterable
from typing import Generic

from follower_ros.recognition.memory import Memory
from follower_ros.recognition.places.index import ObjectIndex, Record

_TRIM_ABOVE = 1024


def owner_of(memory: Memory, encounter_id: str, object_id: str) -> str:
    """The encounter's object if it is stored, or else `object_id` after any merges. "" if gone."""
    assignment = memory.assignments.get(encounter_id)
    owner = assignment.object_id if assignment else memory.resolve(object_id)
    return owner if owner in memory.objects else ""


class WriteBuffer(Generic[Record]):
    """`saved` is a table of memory, and `saved_under` lists its ids by the object noted in them.

    `surplus` gives the records of an object that are not worth keeping.
    """

    def __init__(
        self,
        memory: Memory,
        saved: dict[str, Record],
        saved_under: Callable[[str], Iterable[str]],
        surplus: Callable[[str], Iterable[Record]],
        index: ObjectIndex[Record],
    ) -> None:
        self._memory, self._saved, self._saved_under = memory, saved, saved_under
        self._surplus, self._index, self._limit = surplus, index, _TRIM_ABOVE
        self._unsaved: dict[str, Record] = {}
        self.records = ChainMap(self._unsaved, saved)
        """By encounter id, saved or not. Only for reading."""

    def owner(self, record: Record) -> str:
        return owner_of(self._memory, record.id, record.object_id)

    def get(self, encounter_id: str) -> Record | None:
        return self._unsaved.get(encounter_id) or self._saved.get(encounter_id)

    def of(self, object_id: str) -> list[Record]:
        """An object's records, the saved ones first."""
        memory = self._memory
        ids = {*memory.members(object_id), *self._saved_under(object_id)}
        ids.update(*map(self._index.under, (object_id, *memory.former_ids(object_id))))
        found = filter(None, map(self.get, sorted(ids, key=lambda i: (i in self._unsaved, i))))
        return [record for record in found if self.owner(record) == object_id]

    def put(self, record: Record) -> None:
        self._index.replace(self._unsaved.get(record.id), record)
        self._unsaved[record.id] = record
        if len(self._unsaved) > self._limit:
            self._trim()

    def discard(self, encounter_id: str) -> None:
        """Drop the unsaved record, which uncovers any saved one."""
        self._index.replace(self._unsaved.pop(encounter_id, None), None)

    def save(self) -> None:
        """Write all in one transaction. If that fails, it is kept for the next time."""
        memory = self._memory
        with memory.transaction():
            for record in self._unsaved.values():
                if self.owner(record):
                    memory.put(record)
            for encounter_id in self._unwanted():
                if encounter_id in self._saved:
                    memory.remove(self._saved[encounter_id])
        for encounter_id in list(self._unsaved):
            self.discard(encounter_id)
        self._limit = _TRIM_ABOVE

    def _unwanted(self) -> list[str]:
        """The unsaved records with no object, and the surplus of the objects of the others."""
        owners = {i: self.owner(record) for i, record in self._unsaved.items()}
        surplus = (
            r.id for owner in sorted({*owners.values()} - {""}) for r in self._surplus(owner)
        )
        return [*(i for i, owner in owners.items() if not owner), *surplus]

    def _trim(self) -> None:
        """Where nothing saves, as on a full disk. A record that overrides a saved one stays."""
        for encounter_id in self._unwanted():
            if encounter_id not in self._saved:
                self.discard(encounter_id)
        self._limit = max(_TRIM_ABOVE, 2 * len(self._unsaved))
