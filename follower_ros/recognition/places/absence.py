"""Noticing that an object is no longer where it was."""

from collections.abc import Sequence
from dataclasses import replace

from follower_ros.core.free_space import REACH, FreeSpace, Shows
from follower_ros.core.place import Place, Vector
from follower_ros.core.place_tuning import TUNING
from follower_ros.core.sighting import Sighting
from follower_ros.recognition.memory import Memory
from follower_ros.recognition.places.alignment import Agreement
from follower_ros.recognition.places.register import Places
from follower_ros.recognition.write_buffer import owner_of


class Absence:
    def __init__(self, memory: Memory, places: Places) -> None:
        self._memory, self._places = memory, places
        self._misses: dict[str, tuple[float, int]] = {}
        """For an object: the time of its last record, and the weight of the misses since."""

    def look(self, sightings: Sequence[Sighting], space: FreeSpace) -> list[str]:
        """Mark as gone, and return, what several depth frames in a row have not found."""
        gone = []
        places, camera = self._places, Vector(*space.pose.translation)
        shown = {owner_of(self._memory, s.encounter_id, s.object_id) for s in sightings}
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
                if misses >= TUNING.gone_threshold:
                    places.mark_gone(object_id, record.place)
                    gone.append(object_id)
                else:
                    self._misses[object_id] = record.time, misses
        self._misses = {i: m for i, m in self._misses.items() if i in self._memory.objects}
        return gone

    def _weight(
        self, place: Place, name: str, shows: Shows, sightings: Sequence[Sighting], camera: Vector
    ) -> int:
        """The evidence from one frame that a place's object is not there."""
        there = [(s, s.place) for s in sightings if s.place and s.place.coincides(place)]
        if there:
            # Until a thing there is stored as another object, or while it is a maybe, it may be it.
            others = all(s.encounter_id in self._memory.assignments for s, _ in there)
            others &= not any(name and s.maybe == name for s, _ in there)
            instead = shows is Shows.NOTHING or any(p.similar_size(place) for _, p in there)
            return TUNING.replaced_weight if others and instead else 0
        if shows is Shows.NOTHING:
            return TUNING.free_space_weight
        view = replace(place, seen_from=camera)
        same_side = place.turn_to(view) < TUNING.max_view_angle
        as_before = same_side and view.range < TUNING.max_range_ratio * place.range
        flat = min(place.size) < TUNING.flat_thickness
        return TUNING.undetected_weight if as_before and flat else 0
