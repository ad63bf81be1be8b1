"""Noticing that an object is no longer where it was."""

import math
from collections.abc import Sequence
from dataclasses import replace

from follower_ros.core.free_space import REACH, FreeSpace, Shows
from follower_ros.core.place import Place, Vector
from follower_ros.core.sighting import Sighting
from follower_ros.recognition.memory import Memory
from follower_ros.recognition.places.alignment import Agreement
from follower_ros.recognition.places.register import Places

_GONE = 12
_SEEN_THROUGH, _REPLACED, _OVERLOOKED = 4, 2, 1
"""What one look counts towards it. A camera looks twice a second."""
_FLAT = 0.06
"""Metres. Depth cannot tell a thinner thing from the table, so only its being overlooked does."""
_SAME_SIDE = math.radians(25)
_SAME_RANGE = 1.3


class Absence:
    def __init__(self, memory: Memory, places: Places) -> None:
        self._memory, self._places = memory, places
        self._misses: dict[str, tuple[float, int]] = {}
        """For an object: the time of its last record, and what has spoken against that since."""

    def look(self, sightings: Sequence[Sighting], space: FreeSpace) -> None:
        """Mark as gone what several looks in a row have not found at its place."""
        places, camera = self._places, Vector(*space.pose.translation)
        shown = set(map(self._object_of, sightings))
        expected = {
            i: record
            for i in places.around(space.pose.frame_id, camera, REACH)
            if i not in shown and not self._memory.objects[i].ignored
            if (record := places.last_record(i)) and record.gone_at is None
            if record.place.in_map and record.place.frame_id == space.pose.frame_id
            if places.alignment.between(space.epoch, record.place.epoch) is not Agreement.PARTED
        }
        found = space.shows([record.place for record in expected.values()])
        for (object_id, record), shows in zip(expected.items(), found, strict=True):
            if shows is Shows.UNKNOWN:
                continue
            since, misses = self._misses.pop(object_id, (record.time, 0))
            name = self._memory.objects[object_id].name
            if weight := self._weight(record.place, name, shows, sightings, camera):
                misses = weight + (misses if since == record.time else 0)
                if misses >= _GONE:
                    places.mark_gone(object_id, record.place)
                else:
                    self._misses[object_id] = record.time, misses
        self._misses = {i: m for i, m in self._misses.items() if i in self._memory.objects}

    def _weight(
        self, place: Place, name: str, shows: Shows, sightings: Sequence[Sighting], camera: Vector
    ) -> int:
        """How much one look at a place says that its object is not there."""
        there = [(s, s.place) for s in sightings if s.place and s.place.coincides(place)]
        if there:
            # Until a thing there is stored as another object, or while it is a maybe, it may be it.
            others = all(s.encounter_id in self._memory.assignments for s, _ in there)
            others &= not any(name and s.maybe == name for s, _ in there)
            instead = shows is Shows.NOTHING or any(p.similar_size(place) for _, p in there)
            return _REPLACED if others and instead else 0
        if shows is Shows.NOTHING:
            return _SEEN_THROUGH
        view = replace(place, seen_from=camera)
        as_before = place.turn_to(view) < _SAME_SIDE and view.range < _SAME_RANGE * place.range
        return _OVERLOOKED if as_before and min(place.size) < _FLAT else 0

    def _object_of(self, sighting: Sighting) -> str:
        assignment = self._memory.assignments.get(sighting.encounter_id)
        return assignment.object_id if assignment else self._memory.resolve(sighting.object_id)
