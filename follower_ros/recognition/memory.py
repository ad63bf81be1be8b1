"""The paper's M and K, with names and open questions: tables that change in transactions."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from typing import Any

from follower_ros.core.encounter import Encounter
from follower_ros.core.identity import match_id, name_key, short
from follower_ros.core.transactions import Journal, Tables
from follower_ros.errors import NotFound
from follower_ros.recognition.records import (
    Alias,
    LogEntry,
    ObjectRecord,
    Operation,
    Pair,
    Placement,
    Question,
    Receipt,
    Row,
    Tally,
)

_RECEIPTS_KEPT = 4096


class Memory(Tables[Row]):
    def __init__(self, journal: Journal[Row] | None = None) -> None:
        self.encounters: dict[str, Encounter] = {}
        self.placements: dict[str, Placement] = {}
        self.objects: dict[str, ObjectRecord] = {}
        self.aliases: dict[str, Alias] = {}
        self.pairs: dict[str, Pair] = {}
        self.questions: dict[str, Question] = {}
        self.receipts: dict[str, Receipt] = {}
        self.log: dict[str, LogEntry] = {}
        self.operations: dict[str, Operation] = {}
        self._tallies = {"tally": Tally()}
        tables: dict[type, dict[str, Any]] = {
            Encounter: self.encounters,
            Placement: self.placements,
            ObjectRecord: self.objects,
            Alias: self.aliases,
            Pair: self.pairs,
            Question: self.questions,
            Receipt: self.receipts,
            LogEntry: self.log,
            Operation: self.operations,
            Tally: self._tallies,
        }
        self._members: dict[str, set[str]] = {}
        self._pairs_of: dict[str, set[str]] = {}
        self._named: dict[str, str] = {}
        self.on_edit: Callable[[Row | None, Row | None], None] = lambda before, after: None
        super().__init__(tables, journal)
        self.latest_change = max((entry.number for entry in self.log.values()), default=0)

    @property
    def tally(self) -> Tally:
        return self._tallies["tally"]

    @property
    def fingerprint(self) -> str:
        """The embedder of all stored encounters; empty while there are none."""
        return next(reversed(self.encounters.values())).fingerprint if self.encounters else ""

    def members(self, object_id: str) -> list[str]:
        """An object's encounters, the oldest first."""
        return sorted(self._members.get(object_id, ()), key=lambda i: self.placements[i].number)

    def last_seen(self, object_id: str) -> str:
        """The encounter stored last. Not by stamp: bags and rebooted cameras turn those back."""
        return max(self._members[object_id], key=lambda i: self.placements[i].number)

    def size(self, object_id: str) -> int:
        return len(self._members.get(object_id, ()))

    def object_of(self, encounter_id: str) -> str:
        return self.placements[encounter_id].object_id

    def pairs_of(self, encounter_id: str) -> list[Pair]:
        pairs = (self.pairs[i] for i in self._pairs_of.get(encounter_id, ()))
        return sorted(pairs, key=lambda pair: pair.number)

    def agrees_with(self, pair: Pair) -> bool:
        """Whether both encounters are stored, and grouped as the answer says."""
        first, second = self.placements.get(pair.first), self.placements.get(pair.second)
        return bool(first and second and (first.object_id == second.object_id) == pair.same)

    def named(self, name: str) -> ObjectRecord | None:
        return self.objects.get(self._named.get(name_key(name), ""))

    def resolve(self, object_id: str) -> str:
        """The id that an object goes by after any merges."""
        while object_id in self.aliases:
            object_id = self.aliases[object_id].target
        return object_id

    def find(self, text: str) -> ObjectRecord:
        """The object with that name, id, short id or former id."""
        found = self.named(text) or self.objects.get(
            self.resolve(match_id(text, [*self.objects, *self.aliases], "object"))
        )
        if found is None:
            raise NotFound(f"Object {text!r} is no longer in memory.")
        return found

    def label(self, object_id: str) -> str:
        """What to call an object in a sentence."""
        name = self.objects[object_id].name
        return f'"{name}"' if name else f"object {short(object_id)}"

    def shown(self, object_id: str) -> str:
        """The encounter that best stands for an object: the first taught, or else the first."""
        members = self.members(object_id)
        return next((i for i in members if self.placements[i].taught), members[0])

    def objects_of(self, encounter_ids: Collection[str]) -> set[str]:
        return {self.object_of(i) for i in encounter_ids if i in self.placements}

    def apart_from(self, encounter_ids: Iterable[str]) -> set[str]:
        """Objects that these encounters cannot show: said to differ, or seen beside them."""
        others: list[str] = []
        for i in encounter_ids:
            others += self.encounters[i].visible_with
            others += (pair.other(i) for pair in self.pairs_of(i) if not pair.same)
        return self.objects_of(others)

    def acknowledge(self, request_id: str, content: str = "", operation_id: str = "") -> None:
        self.put(Receipt(request_id, self.next_number(), content, operation_id))
        if len(self.receipts) > _RECEIPTS_KEPT:
            self.remove(next(iter(self.receipts.values())))

    def _before_commit(self) -> None:
        rows = [row for edit in self.edits for row in edit]
        changed = {row.object_id: None for row in rows if isinstance(row, Placement)}
        changed.update({row.id: None for row in rows if isinstance(row, ObjectRecord | Alias)})
        for object_id in changed:
            self.put(LogEntry(object_id, self.next_number()))
        self.put(replace(self.tally, number=self._number))

    def _after_commit(self) -> None:
        for _, row in self.edits:
            if isinstance(row, LogEntry):
                self.latest_change = row.number
            elif isinstance(row, Encounter) and self._journal and row.id in self.encounters:
                # The journal has the pictures now.
                views = tuple(replace(view, picture=b"") for view in row.views)
                self.encounters[row.id] = replace(row, views=views)

    def _on_edit(self, before: Row | None, after: Row | None) -> None:
        if before is not None:
            self._unlink(before)
        if after is not None:
            self._link(after)
        self.on_edit(before, after)

    def _link(self, row: Row) -> None:
        if isinstance(row, Placement):
            self._members.setdefault(row.object_id, set()).add(row.id)
        elif isinstance(row, Pair):
            self._pairs_of.setdefault(row.first, set()).add(row.id)
            self._pairs_of.setdefault(row.second, set()).add(row.id)
        elif isinstance(row, ObjectRecord) and row.name:
            self._named[name_key(row.name)] = row.id

    def _unlink(self, row: Row) -> None:
        if isinstance(row, Placement):
            _discard(self._members, row.object_id, row.id)
        elif isinstance(row, Pair):
            _discard(self._pairs_of, row.first, row.id)
            _discard(self._pairs_of, row.second, row.id)
        elif isinstance(row, ObjectRecord) and self._named.get(name_key(row.name)) == row.id:
            del self._named[name_key(row.name)]


def _discard(index: dict[str, set[str]], key: str, value: str) -> None:
    index[key].discard(value)
    if not index[key]:
        del index[key]
