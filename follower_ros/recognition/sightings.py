"""When and where a camera last saw each object, and what is in view now.

An encounter that a camera gave counts as a sighting. Later ones, of a thing that lies still or
that is not being learnt, wait in memory until `save`, so that frames do not become writes.
"""

import math
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from typing import NamedTuple

from follower_ros.core.encounter import SECOND, Encounter
from follower_ros.core.recent import Recent
from follower_ros.core.sighting import Sighting
from follower_ros.recognition.memory import Memory
from follower_ros.recognition.places.index import ObjectIndex
from follower_ros.recognition.records import Assignment, SightingRecord
from follower_ros.recognition.write_buffer import WriteBuffer

SAVE_SECONDS = 10.0
"""How often a robot saves its sightings, and so the most that a crash can lose."""

IN_VIEW_SECONDS = 5.0
"""What a camera last had in view stays in view for this long, unless it says otherwise."""

_EARLIEST_DATE = 1e9
_CLOCK_TOLERANCE = 2.0
_JUST_AFTER = 1e-3
_KEPT_PER_OBJECT = 2  # the later one may yet turn out to show another object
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
        self._buffer = WriteBuffer(
            memory, memory.sightings, memory.sightings_under, self._surplus, ObjectIndex()
        )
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
        earlier = self._buffer.get(key)
        if not (earlier or sighting.object_id or key in memory.assignments):
            return
        bare = replace(sighting, object_id="", name="", status="", place=None)
        record = SightingRecord(key, sighting.object_id, seen_at, seen_at, bare)
        if earlier and seen_at < earlier.seen_at <= self._clock():
            record = replace(earlier, object_id=sighting.object_id)
        elif (ahead := self._rank_ahead_of_clock(self._buffer.owner(record))) is not None:
            record = replace(record, rank=ahead + _JUST_AFTER)
        self._buffer.put(record)

    def note_stored(self, encounter: Encounter) -> None:
        """A stored encounter needs no note, unless the clock has stepped back behind others."""
        assignment = self._memory.assignments[encounter.id]
        behind = self._rank_ahead_of_clock(assignment.object_id) is not None
        if behind and assignment.seen_at is not None:
            self.note(sighting_of(encounter, assignment.object_id), assignment.seen_at)

    def reassign(self, encounter_id: str, object_id: str) -> None:
        """What was noted under the encounter shows that object, or with an empty id none."""
        if record := self._buffer.get(encounter_id):
            self._buffer.put(replace(record, object_id=object_id))

    def records_of(self, object_id: str) -> list[SightingRecord]:
        return self._buffer.of(object_id)

    def latest(self, object_id: str) -> LastSighting | None:
        """None if no camera of this robot has seen it."""
        entry = self._latest(object_id)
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
        records = filter(None, map(self._buffer.get, ids))
        return memory.objects_of(ids).union(map(self._buffer.owner, records)) - {""}

    def encounters_in_view(self) -> Collection[str]:
        """Of all the things that some camera sees now, known or not."""
        now = self._clock()
        fresh = (ids for at, ids in self._views.values() if abs(now - at) <= IN_VIEW_SECONDS)
        return {i: None for ids in fresh for i in ids}

    def most_recent_first(self, object_ids: Iterable[str], seen_first: bool = False) -> list[str]:
        """An object that no camera has seen goes by the stamp of its latest encounter, or last."""
        memory = self._memory

        def recency(object_id: str) -> tuple[float, float]:
            if entry := self._latest(object_id):
                return entry.rank, entry.number
            newest = memory.newest(object_id)
            stamp = -math.inf if seen_first else memory.encounters.outline(newest).end / SECOND
            return stamp, memory.assignments[newest].number

        return sorted(object_ids, key=recency, reverse=True)

    def save(self) -> None:
        self._buffer.save()

    def _surplus(self, object_id: str) -> list[SightingRecord]:
        return sorted(self.records_of(object_id), key=lambda one: one.rank)[:-_KEPT_PER_OBJECT]

    def _latest(self, object_id: str) -> _Entry | None:
        assignments = (self._memory.assignments[i] for i in self._memory.members(object_id))
        entries = [_Entry(p.seen_at, p.number, p) for p in assignments if p.seen_at is not None]
        entries += (_Entry(one.rank, math.inf, one) for one in self.records_of(object_id)[::-1])
        return max(entries, key=lambda entry: entry[:2], default=None)

    def _rank_ahead_of_clock(self, object_id: str) -> float | None:
        entry = self._latest(object_id) if object_id else None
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
