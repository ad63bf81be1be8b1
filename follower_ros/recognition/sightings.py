"""When and where a camera last saw each object, and what is in view now.

An encounter that a camera gave counts as a sighting. Later ones, of a thing that lies still or
that is not being learnt, wait in memory until `save`, so that frames do not become writes.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from follower_ros.core.encounter import SECOND, Encounter
from follower_ros.core.recent import Recent
from follower_ros.core.sighting import Sighting
from follower_ros.recognition.memory import Memory
from follower_ros.recognition.records import Assignment, SightingRecord

SAVE_SECONDS = 10.0
"""How often a robot saves its sightings, and so the most that a crash can lose."""

IN_VIEW_SECONDS = 5.0
"""What a camera last had in view stays in view for this long, unless it says otherwise."""

_EARLIEST_DATE = 1e9
_CLOCK_TOLERANCE = 2.0
_JUST_AFTER = 1e-3
_KEPT_PER_OBJECT = 2  # the later one may yet turn out to show another object
_MAX_UNSAVED = 1024
_MAX_CAMERAS = 1024


class LastSighting(NamedTuple):
    sighting: Sighting
    seen_at: float
    """Seconds on the robot's clock."""
    seconds_ago: float | None
    """None when the clock has since stepped back to before it."""
    in_view: bool


class _Entry(NamedTuple):
    rank: float
    number: float
    row: Assignment | SightingRecord


class Sightings:
    def __init__(self, memory: Memory, clock: Callable[[], float]) -> None:
        self._memory, self._clock = memory, clock
        self._unsaved: Recent[str, SightingRecord] = Recent(_MAX_UNSAVED)
        self._views: Recent[str, tuple[float, list[str]]] = Recent(_MAX_CAMERAS)
        """When each camera was last heard, and the encounters that it had in view."""
        self._offsets: Recent[str, float] = Recent(_MAX_CAMERAS)
        """The robot's clock less each camera's stamps, as last heard live."""
        self._highest = (-math.inf, 0.0)
        """Of cameras never heard live: the highest stamp so far, and when it came."""

    def see(self, source: str, stamp: int, sightings: Iterable[Sighting]) -> None:
        """Note all that one camera has in view now."""
        self.heard(source, stamp)
        now = self._clock()
        embedded = [sighting for sighting in sightings if sighting.encounter_id]
        for sighting in embedded:
            self.note(sighting, now)
        self._views[source] = now, [sighting.encounter_id for sighting in embedded]

    def heard(self, source: str, stamp: int) -> None:
        """A camera's present frame has that stamp, whichever clock it goes by."""
        self._offsets[source] = self._clock() - stamp / SECOND

    def time_of(self, encounter: Encounter) -> float:
        """When it ended, on the robot's clock. It may have waited long in an outbox."""
        now, stamp = self._clock(), encounter.end / SECOND
        if encounter.source in self._offsets:
            return min(now, stamp + self._offsets[encounter.source])
        if stamp <= now + _CLOCK_TOLERANCE and (stamp > _EARLIEST_DATE) == (now > _EARLIEST_DATE):
            return min(now, stamp)
        if stamp >= self._highest[0]:
            self._highest = stamp, now
        return min(now, self._highest[1] - (self._highest[0] - stamp))

    def note(self, sighting: Sighting, seen_at: float) -> None:
        """Note one sighting. It replaces what was noted before under its encounter."""
        memory, key = self._memory, sighting.encounter_id
        earlier = self._unsaved.get(key) or memory.sightings.get(key)
        if not (earlier or sighting.object_id or key in memory.assignments):
            return
        bare = replace(sighting, object_id="", name="", status="", place=None)
        record = SightingRecord(key, sighting.object_id, seen_at, seen_at, bare)
        if earlier and seen_at < earlier.seen_at <= self._clock():
            record = replace(earlier, object_id=sighting.object_id)
        elif (ahead := self._rank_ahead_of_clock(self._owner(record))) is not None:
            record = replace(record, rank=ahead + _JUST_AFTER)
        self._unsaved[key] = record

    def note_stored(self, encounter: Encounter) -> None:
        """A stored encounter needs no note, unless the clock has stepped back behind others."""
        assignment = self._memory.assignments[encounter.id]
        behind = self._rank_ahead_of_clock(assignment.object_id) is not None
        if behind and assignment.seen_at is not None:
            self.note(sighting_of(encounter, assignment.object_id), assignment.seen_at)

    def reassign(self, encounter_id: str, object_id: str) -> None:
        """What was noted under the encounter shows that object, or with an empty id none."""
        if record := self._unsaved.get(encounter_id) or self._memory.sightings.get(encounter_id):
            self._unsaved[encounter_id] = replace(record, object_id=object_id)

    def records_of(self, object_id: str) -> list[SightingRecord]:
        saved = (record for record in self._saved_of(object_id) if record.id not in self._unsaved)
        return [*saved, *self._unsaved_of(object_id)]

    def latest(self, object_id: str) -> LastSighting | None:
        """None if no camera of this robot has seen it."""
        entry = self._latest(object_id, self._unsaved_of(object_id))
        if entry is None:
            return None
        row, now = entry.row, self._clock()
        assert row.seen_at is not None
        if isinstance(row, Assignment):
            seen = sighting_of(self._memory.encounters[row.id], object_id, row.confidence)
        else:
            seen = row.sighting
        record = self._memory.objects[object_id]
        status = "ignored" if record.ignored else "known"
        seen = replace(seen, object_id=object_id, name=record.name, status=status)
        ago = max(now - row.seen_at, 0.0) if row.seen_at <= now + _CLOCK_TOLERANCE else None
        return LastSighting(seen, row.seen_at, ago, object_id in self.in_view())

    def in_view(self) -> set[str]:
        """The objects that some camera sees now."""
        memory, ids = self._memory, self.encounters_in_view()
        records = filter(None, (self._unsaved.get(i) or memory.sightings.get(i) for i in ids))
        return memory.objects_of(ids).union(map(self._owner, records)) - {""}

    def encounters_in_view(self) -> Collection[str]:
        """Of all the things that some camera sees now, known or not."""
        now = self._clock()
        fresh = (ids for at, ids in self._views.values() if abs(now - at) <= IN_VIEW_SECONDS)
        return {i: None for ids in fresh for i in ids}

    def most_recent_first(self, object_ids: Iterable[str], seen_first: bool = False) -> list[str]:
        """An object that no camera has seen goes by the stamp of its latest encounter, or last."""
        memory, unsaved = self._memory, self._unsaved_by_owner()

        def recency(object_id: str) -> tuple[float, float]:
            if entry := self._latest(object_id, unsaved.get(object_id, ())):
                return entry.rank, entry.number
            newest = memory.newest(object_id)
            stamp = -math.inf if seen_first else memory.encounters.outline(newest).end / SECOND
            return stamp, memory.assignments[newest].number

        return sorted(object_ids, key=recency, reverse=True)

    def save(self) -> None:
        """Write what was noted, in one transaction. If that fails, it is kept for the next time."""
        memory = self._memory
        with memory.transaction():
            for owner, records in self._unsaved_by_owner().items():
                for record in records:
                    if owner:
                        memory.put(record)
                    elif record.id in memory.sightings:
                        memory.remove(record)
                kept = sorted(self._saved_of(owner), key=lambda record: record.rank)
                for record in kept[:-_KEPT_PER_OBJECT]:
                    memory.remove(record)
        self._unsaved.clear()

    def _owner(self, record: SightingRecord) -> str:
        """A sighting goes wherever its encounter goes, and else wherever its object does."""
        assignment = self._memory.assignments.get(record.id)
        owner = assignment.object_id if assignment else self._memory.resolve(record.object_id)
        return owner if owner in self._memory.objects else ""

    def _unsaved_by_owner(self) -> dict[str, list[SightingRecord]]:
        found = defaultdict(list)
        for record in self._unsaved.values():
            found[self._owner(record)].append(record)
        return found

    def _unsaved_of(self, object_id: str) -> list[SightingRecord]:
        return [record for record in self._unsaved.values() if self._owner(record) == object_id]

    def _saved_of(self, object_id: str) -> list[SightingRecord]:
        memory = self._memory
        ids = {i for i in memory.members(object_id) if i in memory.sightings}
        ids.update(i for i in memory.sightings_under(object_id) if i not in memory.assignments)
        return [memory.sightings[i] for i in sorted(ids)]

    def _latest(self, object_id: str, unsaved: Sequence[SightingRecord]) -> _Entry | None:
        assignments = (self._memory.assignments[i] for i in self._memory.members(object_id))
        entries = [_Entry(p.seen_at, p.number, p) for p in assignments if p.seen_at is not None]
        saved = (record for record in self._saved_of(object_id) if record.id not in self._unsaved)
        entries += (_Entry(record.rank, math.inf, record) for record in (*unsaved, *saved))
        return max(entries, key=lambda entry: entry[:2], default=None)

    def _rank_ahead_of_clock(self, object_id: str) -> float | None:
        entry = self._latest(object_id, self._unsaved_of(object_id)) if object_id else None
        return entry.rank if entry and entry.rank > self._clock() else None


def sighting_of(encounter: Encounter, object_id: str, confidence: float = 1.0) -> Sighting:
    return Sighting(
        encounter.end,
        encounter.source,
        encounter.frame_id,
        encounter.frame_size,
        encounter.latest.box,
        encounter.track,
        encounter.id,
        object_id,
        confidence=confidence,
    )
