"""Where each object is: its encounters' places, fused, and whether it has gone from there.

The place of a stored encounter is written with it. Later ones wait in memory until `save`.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from follower_ros.core.free_space import FreeSpace
from follower_ros.core.place import Place, Vector, fuse
from follower_ros.core.place_tuning import TUNING
from follower_ros.core.recent import Recent
from follower_ros.core.sighting import Sighting
from follower_ros.recognition.memory import Memory
from follower_ros.recognition.places.alignment import Agreement, Alignment
from follower_ros.recognition.places.floor import Floor
from follower_ros.recognition.places.history import Stay, stays_of
from follower_ros.recognition.places.index import PlaceIndex
from follower_ros.recognition.records import EarlierPlace, PlaceRecord, Standpoint
from follower_ros.recognition.write_buffer import WriteBuffer

WELL_MEASURED = TUNING.min_measurements
_SEEN_KEPT = 128
_FLOORS_KEPT = 8
_RESTING_SECONDS = 1.0
_CLOCK_TOLERANCE = 2.0
_CLOCK_RESET_GAP = 3600.0
_JUST_AFTER = 1e-5


class Location(NamedTuple):
    """Where an object was last seen."""

    place: Place
    gone_at: float | None
    """When a camera looked there and it was not there, in seconds on the robot's clock."""
    doubtful: bool
    """Localisation has since jumped, or the map is another."""
    time: float
    """That of its latest record."""

    @property
    def gone(self) -> bool:
        return self.gone_at is not None


class Approach(NamedTuple):
    """Where to drive in order to face a thing: metres, and radians about z."""

    frame_id: str
    x: float
    y: float
    yaw: float


class Places:
    def __init__(self, memory: Memory, clock: Callable[[], float]) -> None:
        by_time = sorted(memory.places.values(), key=lambda record: record.time)
        self.alignment = Alignment([record.place.epoch for record in by_time])
        self._memory, self._clock = memory, clock
        self._index = PlaceIndex()
        """Of the unsaved records."""
        self._buffer = WriteBuffer(
            memory, memory.places, memory.places_under, self._surplus, self._index
        )
        self._latest = max((record.time for record in memory.places.values()), default=-math.inf)
        self._offset = 0.0
        self._seen_by: Recent[str, str] = Recent(_SEEN_KEPT)
        """The encounters that were in view last, each with its camera."""
        self._floors: Recent[tuple[str, str], Floor] = Recent(_FLOORS_KEPT)
        """By frame and epoch."""

    def __bool__(self) -> bool:
        return bool(self._buffer.records)

    def of(self, object_id: str, without: str = "") -> Location | None:
        """None if it has never been located. `without` is an encounter to leave out."""
        records = [record for record in self.records_of(object_id) if record.id != without]
        if not records:
            return None
        last = self._anchor(records)
        there = [r.place for r in records if r.time <= last.time and self.same_spot(last, r)]
        doubtful = self.alignment.is_doubtful(last.place.epoch)
        return Location(fuse(there), last.gone_at, doubtful and last.place.in_map, last.time)

    def history(self, object_id: str) -> list[Stay]:
        """The oldest first. The last is where `of` has it."""
        records = self.records_of(object_id)
        return stays_of(records, self._anchor(records)) if records else []

    def approach(self, place: Place, distance: float, object_id: str = "") -> Approach | None:
        """None for a place in a camera's frame. `object_id` adds that object's earlier views."""
        if not place.in_map:
            return None
        own = self.records_of(object_id) if object_id else []
        there = [r for r in own if self.aligned(r.place, place) and r.place.coincides(place)]
        x, y = map(float, self._standpoint(place, there, distance))
        return Approach(
            place.frame_id, x, y, math.atan2(place.position.y - y, place.position.x - x)
        )

    def all(self) -> dict[str, Location]:
        """By object."""
        owners = {self.owner(record) for record in self._buffer.records.values()}
        return {i: location for i in sorted(owners - {""}) if (location := self.of(i))}

    def around(self, frame_id: str, point: Vector, reach: float) -> list[str]:
        """The objects that have ever been seen within that many metres."""
        indexes = self._index, self._memory.place_index
        found = self._records({i for index in indexes for i in index.near(frame_id, point, reach)})
        near = (record for record in found if math.dist(record.place.position, point) <= reach)
        return sorted(set(map(self.owner, near)) - {""})

    def at(self, place: Place, without: str = "") -> dict[str, Location]:
        """The objects that were last seen at a place, in whichever epoch."""
        reach = min(2 * place.tolerance(place), TUNING.max_search_radius)
        return {
            i: location
            for i in self.around(place.frame_id, place.position, reach)
            if (location := self.of(i, without)) and location.place.coincides(place)
        }

    def seen_lately(self) -> Iterable[tuple[str, PlaceRecord]]:
        """What the cameras had in view last, each with its camera."""
        return ((self._seen_by[record.id], record) for record in self._records(self._seen_by))

    def last_record(self, object_id: str) -> PlaceRecord | None:
        """The one that says where it is."""
        records = self.records_of(object_id)
        return self._anchor(records) if records else None

    def record(self, encounter_id: str) -> PlaceRecord | None:
        return self._buffer.get(encounter_id)

    def records_of(self, object_id: str) -> list[PlaceRecord]:
        """The oldest first."""
        own = self._buffer.of(object_id) if self else []
        return sorted(own, key=lambda record: (record.time, record.id))

    def owner(self, record: PlaceRecord) -> str:
        return self._buffer.owner(record)

    def aligned(self, one: Place, other: Place) -> bool:
        return one.in_map and self.alignment.root(one.epoch) == self.alignment.root(other.epoch)

    def same_spot(self, one: PlaceRecord, other: PlaceRecord) -> bool:
        alike = self.aligned(one.place, other.place) and one.place.coincides(other.place)
        return one is other or (alike and other.gone_at is None)

    def now(self) -> float:
        """The robot's clock, carried on from the latest record if it has stepped back."""
        if self._clock() + self._offset < self._latest - _CLOCK_TOLERANCE:
            self._offset = self._latest + _CLOCK_RESET_GAP - self._clock()
        self._latest = max(self._latest + _JUST_AFTER, self._clock() + self._offset)
        return self._latest

    def note(self, encounter_id: str, object_id: str, place: Place | None, seen_at: float) -> None:
        """Where an encounter's thing was at a time of the robot's clock, and what it now shows."""
        if record := self._updated_record(encounter_id, object_id, place, seen_at):
            self._buffer.put(record)

    def store(self, encounter_id: str, place: Place | None, seen_at: float) -> None:
        """As `note`, inside the transaction that stores the encounter."""
        object_id = self._memory.object_of(encounter_id)
        if record := self._updated_record(encounter_id, object_id, place, seen_at):
            self._memory.put(record)
            self._buffer.discard(encounter_id)
            for surplus in self._surplus(object_id):
                if surplus.id in self._memory.places:
                    self._memory.remove(surplus)

    def see(self, source: str, sightings: Sequence[Sighting], space: FreeSpace | None) -> None:
        """Note the place of everything that a camera has in view."""
        for sighting in sightings:
            if sighting.encounter_id and sighting.place:
                self.note(sighting.encounter_id, sighting.object_id, sighting.place, self._clock())
                self._seen_by[sighting.encounter_id] = source
        if space:
            self.alignment.follow(source, space.epoch)
            self._floors.recall((space.pose.frame_id, space.epoch), lambda _: Floor()).add(space)

    def mark_gone(self, object_id: str, place: Place) -> None:
        for record in self.records_of(object_id):
            if record.gone_at is None and record.place.coincides(place):
                self._buffer.put(replace(record, gone_at=self._clock()))

    def vote(self, object_id: str, earlier: Place, present: Place) -> None:
        """An object was recognised by appearance alone, which shows whether the map has shifted."""
        if not (earlier.in_map and present.in_map and earlier.frame_id == present.frame_id):
            return
        in_place = earlier.coincides(present)
        if joined := self.alignment.vote(present.epoch, earlier.epoch, object_id, in_place):
            # Saved under one name, the two are still known to be aligned after a restart.
            for record in list(self._buffer.records.values()):
                if record.place.epoch == joined:
                    self._buffer.put(replace(record, place=self._in_root_epoch(record.place)))

    def save(self, approach_distance: float) -> None:
        """The places of what was seen lately are written with their standpoints."""
        for record in list(self._records(self._seen_by)):
            if record.place.in_map and record.gone_at is None:
                spot = self._standpoint(record.place, [record], approach_distance)
                if spot != record.standpoint:
                    self._buffer.put(replace(record, standpoint=spot))
        self._buffer.save()

    def follow_import(self) -> None:
        """Another robot's clock may be ahead, and must not outrank what is seen from now on."""
        self._latest = max(
            [self._latest, *(record.time for record in self._memory.places.values())]
        )

    def clear(self, object_id: str | None) -> int:
        """Erase the places of one object, or of all. Returns how many objects had one."""
        memory = self._memory
        everything = self._buffer.records.values()
        records = list(everything) if object_id is None else self.records_of(object_id)
        owners = {self.owner(record) for record in records} - {""}
        if object_id is None:
            self._floors.clear()
        with memory.transaction():
            for record in records:
                if record.id in memory.places:
                    memory.remove(record)
        for record in records:
            self._buffer.discard(record.id)
        return len(owners)

    def _records(self, encounter_ids: Iterable[str]) -> Iterable[PlaceRecord]:
        return filter(None, map(self.record, encounter_ids))

    def _standpoint(
        self, place: Place, there: Sequence[PlaceRecord], distance: float
    ) -> Standpoint:
        """On free floor if any is known, and else the best of the camera's own viewpoints."""
        known = [Standpoint(*one.seen_from[:2]) for one in (place, *(r.place for r in there))]
        known += [record.standpoint for record in there if record.standpoint]

        def miss(spot: Standpoint) -> float:
            return abs(math.dist(spot, place.position[:2]) - distance)

        found = (
            floor.standpoint(place, known, distance)
            for (frame_id, epoch), floor in self._floors.items()
            if frame_id == place.frame_id
            if self.alignment.between(epoch, place.epoch) is Agreement.ALIGNED
        )
        return min(list(filter(None, found)) or known, key=miss)

    def _anchor(self, records: Sequence[PlaceRecord]) -> PlaceRecord:
        """The latest. A glimpse may be a mistake, so it moves a good place only when it was
        stored, and is too far off to be a poor measurement of that place."""
        good = next((r for r in reversed(records) if r.place.measurements >= WELL_MEASURED), None)
        if good is None or good.gone_at is not None:
            return records[-1]
        for record in reversed(records):
            stored = record.id in self._memory.assignments
            if record is good or not self.aligned(record.place, good.place):
                return record
            if stored and record.place.is_far_from(good.place):
                return record
        return good

    def _updated_record(
        self, encounter_id: str, object_id: str, place: Place | None, seen_at: float
    ) -> PlaceRecord | None:
        earlier = self.record(encounter_id)
        time = self.now() - max(self._clock() - seen_at, 0)
        if earlier and (place is None or time < earlier.time):
            return replace(earlier, object_id=object_id)
        if place is None:
            return None
        if earlier and object_id and earlier.place.coincides(place):
            self.vote(object_id, earlier.place, place)
        record = PlaceRecord(encounter_id, object_id, time, self._in_root_epoch(place))
        if earlier is None:
            return record
        left = earlier.earlier
        if earlier.place.coincides(place):
            return replace(record, since=earlier.began, earlier=left, standpoint=earlier.standpoint)
        rested = earlier.time - earlier.began >= _RESTING_SECONDS
        if (
            rested
            and earlier.place.measurements >= WELL_MEASURED
            and self.aligned(earlier.place, place)
        ):
            left = (*left, EarlierPlace(earlier.place, earlier.began, earlier.time))
        return replace(record, earlier=left[-TUNING.max_stays :])

    def _in_root_epoch(self, place: Place) -> Place:
        return replace(place, epoch=self.alignment.root(place.epoch))

    def _surplus(self, object_id: str) -> list[PlaceRecord]:
        records = self.records_of(object_id)
        unstored = [record for record in records if record.id not in self._memory.assignments]
        if not (older := unstored[: -TUNING.max_unstored_records]):
            return []
        anchor = self._anchor(records)
        kept = {anchor.id, *(i for stay in stays_of(records, anchor) for i in stay.record_ids)}
        return [record for record in older if record.id not in kept]
