"""The encounters that were seen lately and not stored, so that a person can see and reject them."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

from follower_ros.core.encounter import Encounter
from follower_ros.core.identity import derived_id, match_id
from follower_ros.recognition.outcomes import Recognition
from follower_ros.recognition.records import OPERATOR, SightingRecord

if TYPE_CHECKING:
    from follower_ros.recognition.recognizer import Recognizer

KEPT = 256
"""Besides those in view, and those by which a named object was last seen."""


class RecentEncounters:
    """Nothing here reaches the disk, since a pause must leave no frame there."""

    def __init__(self, recognizer: "Recognizer") -> None:
        self._sightings, self._memory = recognizer.sightings, recognizer.memory
        self._kept: dict[str, tuple[Encounter, str]] = {}
        """Each with the object that it was last taken for, or may be."""

    def note(self, recognitions: Iterable[Recognition]) -> None:
        for found in recognitions:
            if found.encounter.id in self._memory.assignments:
                self._kept.pop(found.encounter.id, None)
            elif found.object_id or found.decided_by != OPERATOR:  # or else it is forgotten
                maybe = self._memory.named(found.maybe)
                self.add(found.encounter, maybe.id if maybe else found.object_id)

    def add(self, encounter: Encounter, object_id: str) -> None:
        _, earlier = self._kept.pop(encounter.id, (None, ""))
        self._kept[encounter.id] = encounter, object_id or earlier
        if len(self._kept) % KEPT == 0:
            needed = {*self._sightings.encounters_in_view()}
            owners = {self._memory.resolve(owner) for _, owner in self._kept.values()}
            for named in owners.intersection(self._memory.named_ids):
                needed.update(record.id for record in self._last_sightings(named))
            for spare in [i for i in self._kept if i not in needed][:-KEPT]:
                del self._kept[spare]

    def forget(self, everything: bool) -> None:
        """Drop what may show an object that is no longer in memory."""
        memory = self._memory
        self._kept = {
            i: (encounter, owner)
            for i, (encounter, owner) in self._kept.items()
            if not everything and (not owner or memory.resolve(owner) in memory.objects)
        }

    def get(self, encounter_id: str) -> Encounter | None:
        """One of these, or a stored one, whose pictures are in the store."""
        kept, _ = self._kept.get(encounter_id, (None, ""))
        return self._memory.encounters.get(encounter_id) or kept

    def full_id(self, text: str, *others: str) -> str:
        if self.get(text):
            return text
        return match_id(text, {*self._memory.assignments, *self._kept, *others}, "encounter")

    def lineage(self, encounter_id: str) -> list[str]:
        """The encounter, then earlier ones from which its thing was followed without a break."""
        found: dict[str, None] = {}
        while encounter_id and encounter_id not in found:
            found[encounter_id] = None
            row, seen = self._memory.assignments.get(encounter_id), self.get(encounter_id)
            encounter_id = row.chain if row and row.chain else seen.continues if seen else ""
        return list(found)

    def _last_sightings(self, object_id: str) -> list[SightingRecord]:
        """The latest, and the one that takes its place if it is rejected."""
        return sorted(self._sightings.records_of(object_id), key=lambda record: record.rank)[-2:]


def as_probe(encounter: Encounter) -> Encounter:
    """An encounter that may be stored, to be judged as if it came now."""
    # A method may keep its last search under the blocks' identity.
    return replace(encounter, id=derived_id("again", encounter.id), blocks=dict(encounter.blocks))
