"""The paper's M and K, with names and open questions: tables that change in transactions."""

from collections.abc import Callable, Collection, Iterable, Iterator, MutableMapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from follower_ros.core.encounter import Encounter
from follower_ros.core.identity import match_id, name_key, near_names, short
from follower_ros.core.transactions import Journal, Tables
from follower_ros.errors import NotFound, StoreError
from follower_ros.recognition.encounter_table import EncounterTable, OnDisk
from follower_ros.recognition.places.index import PlaceIndex
from follower_ros.recognition.records import (
    OPERATOR,
    Alias,
    Assignment,
    LogEntry,
    ObjectRecord,
    Operation,
    Pair,
    PlaceRecord,
    Preference,
    Question,
    Receipt,
    Row,
    SightingRecord,
    Tally,
    Tombstone,
    name_tombstone,
)

_RECEIPTS_KEPT = 4096


class Memory(Tables[Row]):
    def __init__(self, journal: Journal[Row] | None = None) -> None:
        self.encounters = EncounterTable(
            journal.encounters if isinstance(journal, OnDisk) else None
        )
        self._on_disk = journal if isinstance(journal, OnDisk) else None
        self.assignments: dict[str, Assignment] = {}
        self.objects: dict[str, ObjectRecord] = {}
        self.aliases: dict[str, Alias] = {}
        self.pairs: dict[str, Pair] = {}
        self.questions: dict[str, Question] = {}
        self.receipts: dict[str, Receipt] = {}
        self.log: dict[str, LogEntry] = {}
        self.operations: dict[str, Operation] = {}
        self.sightings: dict[str, SightingRecord] = {}
        self.places: dict[str, PlaceRecord] = {}
        self.place_index = PlaceIndex()
        self.tombstones: dict[str, Tombstone] = {}
        self.preferences: dict[str, Preference] = {}
        self._tallies = {"tally": Tally()}
        tables: dict[type, MutableMapping[str, Any]] = {
            Encounter: self.encounters,
            Assignment: self.assignments,
            ObjectRecord: self.objects,
            Alias: self.aliases,
            Pair: self.pairs,
            Question: self.questions,
            Receipt: self.receipts,
            LogEntry: self.log,
            Operation: self.operations,
            SightingRecord: self.sightings,
            PlaceRecord: self.places,
            Tombstone: self.tombstones,
            Preference: self.preferences,
            Tally: self._tallies,
        }
        self._members: dict[str, set[str]] = {}
        self._pairs_of: dict[str, set[str]] = {}
        self._merged_into: dict[str, set[str]] = {}
        self._sightings_of: dict[str, set[str]] = {}
        self._named: dict[str, str] = {}
        self.on_edit: Callable[[Row | None, Row | None], None] = lambda before, after: None
        super().__init__(tables, journal)
        self.latest_change = max([self.tally.fresh_start, *(e.number for e in self.log.values())])

    @property
    def tally(self) -> Tally:
        return self._tallies["tally"]

    @property
    def fingerprint(self) -> str:
        """The embedder of all stored encounters; empty while there are none."""
        newest = self.encounters.newest()
        return newest.fingerprint if newest else ""

    @property
    def named_ids(self) -> Collection[str]:
        return self._named.values()

    def with_pictures(self, encounter_id: str) -> Encounter:
        """A store keeps them on disk. A damaged one is as good as none."""
        encounter = self.encounters[encounter_id]
        with suppress(StoreError, NotFound):
            if self._on_disk and not encounter.views[0].picture:
                return self._on_disk.with_pictures(encounter)
        return encounter

    def members(self, object_id: str) -> list[str]:
        """An object's encounters, the oldest first."""
        return sorted(self._members.get(object_id, ()), key=lambda i: self.assignments[i].number)

    def newest(self, object_id: str) -> str:
        """The encounter that was stored last."""
        return max(self._members[object_id], key=lambda i: self.assignments[i].number)

    def seen_last(self, object_id: str) -> str:
        """The encounter that a camera saw last, or else the newest."""
        seen = (self.assignments[i] for i in self._members[object_id])
        return max(seen, key=lambda p: (p.seen_at is not None, p.seen_at or 0.0, p.number)).id

    def size(self, object_id: str) -> int:
        return len(self._members.get(object_id, ()))

    def object_of(self, encounter_id: str) -> str:
        return self.assignments[encounter_id].object_id

    def pairs_of(self, encounter_id: str) -> list[Pair]:
        pairs = (self.pairs[i] for i in self._pairs_of.get(encounter_id, ()))
        return sorted(pairs, key=lambda pair: pair.number)

    def agrees_with(self, pair: Pair) -> bool:
        """Whether both encounters are stored, and grouped as the answer says."""
        first, second = self.assignments.get(pair.first), self.assignments.get(pair.second)
        return bool(first and second and (first.object_id == second.object_id) == pair.same)

    def named(self, name: str) -> ObjectRecord | None:
        return self.objects.get(self._named.get(name_key(name), ""))

    def resolve(self, object_id: str) -> str:
        """The id that an object goes by after any merges."""
        while object_id in self.aliases:
            object_id = self.aliases[object_id].target
        return object_id

    def former_ids(self, object_id: str) -> list[str]:
        """The ids of all objects that were merged into this one, directly or not."""
        found = [object_id]
        for heir in found:
            found += self._merged_into.get(heir, set()) - {object_id}
        return found[1:]

    def departed(self) -> set[str]:
        """The ids of the objects that were forgotten, undone or dropped since the fresh start."""
        logged = {entry.id for entry in self.log.values() if entry.number > self.tally.fresh_start}
        return logged.difference(self.objects, *map(self.former_ids, self.objects))

    def sightings_under(self, object_id: str) -> list[str]:
        """The sightings that were noted under the object's id, or a former one."""
        ids = [object_id, *self.former_ids(object_id)]
        return [i for noted_as in ids for i in self._sightings_of.get(noted_as, ())]

    def places_under(self, object_id: str) -> list[str]:
        """Likewise, the places."""
        ids = [object_id, *self.former_ids(object_id)]
        return [i for noted_as in ids for i in self.place_index.under(noted_as)]

    def find(self, text: str) -> ObjectRecord:
        """The object with that name, id, short id or former id."""
        try:
            found = self.named(text) or self.objects.get(
                self.resolve(match_id(text, [*self.objects, *self.aliases], "object"))
            )
        except NotFound as error:
            near = near_names(text, (self.objects[i].name for i in self._named.values()))
            if not near:
                raise
            options = " or ".join(f'"{name}"' for name in near)
            raise NotFound(f"{error} Did you mean {options}?") from None
        if found is None:
            raise NotFound(f"Object {text!r} is no longer in memory.")
        return found

    def label(self, object_id: str) -> str:
        """What to call an object in a sentence."""
        name = self.objects[object_id].name
        return f'"{name}"' if name else f"object {short(object_id)}"

    def shown(self, object_id: str) -> str:
        """The encounter that best stands for an object."""
        return self.clearest(object_id)[0]

    def clearest(self, object_id: str) -> list[str]:
        """Its lessons in order, then what the operator has confirmed, the clearest first."""

        def rank(encounter_id: str) -> tuple[bool, bool, float]:
            one = self.assignments[encounter_id]
            return not one.taught, one.decided_by != OPERATOR, 0 if one.taught else -one.clarity

        return sorted(self.members(object_id), key=rank)

    def objects_of(self, encounter_ids: Collection[str]) -> set[str]:
        return {self.object_of(i) for i in encounter_ids if i in self.assignments}

    def apart_from(self, encounter_ids: Iterable[str]) -> set[str]:
        """Objects that these encounters cannot show: said to differ, or seen beside them."""
        others: list[str] = []
        for i in encounter_ids:
            others += self.encounters.outline(i).visible_with
            others += (pair.other(i) for pair in self.pairs_of(i) if not pair.same)
        return self.objects_of(others)

    def acknowledge(self, request_id: str, content: str = "", operation_id: str = "") -> None:
        self.put(Receipt(request_id, self.next_number(), content, operation_id))
        if len(self.receipts) > _RECEIPTS_KEPT:
            self.remove(next(iter(self.receipts.values())))

    def _stored_rows(self, journal: Journal[Row]) -> Iterable[Row]:
        return journal.records() if isinstance(journal, OnDisk) else journal.rows()

    def _before_commit(self) -> None:
        rows = [row for edit in self.edits for row in edit]
        changed = {row.object_id: None for row in rows if isinstance(row, Assignment)}
        changed.update({row.id: None for row in rows if isinstance(row, ObjectRecord | Alias)})
        afresh = self.tally.fresh_start > self.tally.number
        for tombstone in [] if afresh else list(self._taken_back()):
            self.put(tombstone)
        self._drop_orphaned_sightings(changed)
        for object_id in changed:
            self.put(LogEntry(object_id, self.next_number()))
        # A fresh start comes after the log's entries for what it erased.
        fresh_start = self._number if afresh else self.tally.fresh_start
        self.put(replace(self.tally, number=self._number, fresh_start=fresh_start))

    def _taken_back(self) -> Iterator[Tombstone]:
        for before, _ in self.edits:
            if isinstance(before, Pair) and before.id not in self.pairs:
                yield Tombstone(before.id)
            elif isinstance(before, ObjectRecord) and before.name:
                now = self.objects.get(before.id)
                if not (now and now.name):
                    yield name_tombstone(before.id)

    def _drop_orphaned_sightings(self, changed: Iterable[str]) -> None:
        for object_id in changed:
            if object_id not in self.objects and object_id not in self.aliases:
                records: list[SightingRecord | PlaceRecord] = [
                    *(self.sightings[i] for i in self.sightings_under(object_id)),
                    *(self.places[i] for i in self.places_under(object_id)),
                ]
                for record in records:
                    if record.id in self.assignments:
                        self.put(replace(record, object_id=self.object_of(record.id)))
                    else:
                        self.remove(record)

    def _after_commit(self) -> None:
        for _, row in self.edits:
            if isinstance(row, LogEntry):
                self.latest_change = row.number
            elif isinstance(row, Tally):
                self.latest_change = max(self.latest_change, row.fresh_start)
        self.encounters.committed()

    def _on_edit(self, before: Row | None, after: Row | None) -> None:
        if before is not None:
            self._unlink(before)
        if after is not None:
            self._link(after)
        self.on_edit(before, after)

    def _link(self, row: Row) -> None:
        if isinstance(row, Assignment):
            self._members.setdefault(row.object_id, set()).add(row.id)
        elif isinstance(row, Pair):
            self._pairs_of.setdefault(row.first, set()).add(row.id)
            self._pairs_of.setdefault(row.second, set()).add(row.id)
        elif isinstance(row, Alias):
            self._merged_into.setdefault(row.target, set()).add(row.id)
        elif isinstance(row, SightingRecord):
            self._sightings_of.setdefault(row.object_id, set()).add(row.id)
        elif isinstance(row, PlaceRecord):
            self.place_index.replace(None, row)
        elif isinstance(row, ObjectRecord) and row.name:
            self._named[name_key(row.name)] = row.id

    def _unlink(self, row: Row) -> None:
        if isinstance(row, Assignment):
            _discard(self._members, row.object_id, row.id)
        elif isinstance(row, Pair):
            _discard(self._pairs_of, row.first, row.id)
            _discard(self._pairs_of, row.second, row.id)
        elif isinstance(row, Alias):
            _discard(self._merged_into, row.target, row.id)
        elif isinstance(row, SightingRecord):
            _discard(self._sightings_of, row.object_id, row.id)
        elif isinstance(row, PlaceRecord):
            self.place_index.replace(row, None)
        elif isinstance(row, ObjectRecord) and self._named.get(name_key(row.name)) == row.id:
            del self._named[name_key(row.name)]


def _discard(index: dict[str, set[str]], key: str, value: str) -> None:
    index[key].discard(value)
    if not index[key]:
        del index[key]
