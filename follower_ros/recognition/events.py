"""What a program may react to: a named object has appeared, moved or gone."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from follower_ros.core.place import Place
from follower_ros.recognition.memory import Memory
from follower_ros.recognition.places.register import WELL_MEASURED, Places
from follower_ros.recognition.sightings import IN_VIEW_SECONDS

APPEARED, MOVED, GONE = "appeared", "moved", "gone"


class Event(NamedTuple):
    kind: str
    object_id: str
    previous_place: Place | None = None


class Events:
    def __init__(self, memory: Memory, places: Places) -> None:
        self._memory, self._places = memory, places
        self._seen_at: dict[str, float] = {}
        self._began = max((record.time for record in memory.places.values()), default=-math.inf)
        """What was recorded until then is from before this start, and no news."""
        self._told: dict[str, Place] = {}
        """Where each object was when it was last in view."""

    def after_frame(self, now: float, shown: Iterable[str], gone: Iterable[str]) -> list[Event]:
        """From the objects that a frame showed, and those that it proved gone."""
        objects = self._memory.objects
        events = [Event(GONE, i) for i in gone if objects[i].name]
        for i in shown:
            if objects[i].name and not objects[i].ignored:
                events += self._of_sighting(now, i)
        if len(self._seen_at) > 2 * len(self._memory.named_ids):
            self._seen_at = {i: at for i, at in self._seen_at.items() if i in objects}
            self._told = {i: place for i, place in self._told.items() if i in objects}
        return events

    def _of_sighting(self, now: float, object_id: str) -> Iterator[Event]:
        if abs(now - self._seen_at.get(object_id, -math.inf)) > IN_VIEW_SECONDS:
            yield Event(APPEARED, object_id)
        self._seen_at[object_id] = now
        last, told = self._places.last_record(object_id), self._told.get(object_id)
        if not (last and last.place.in_map and last.place.measurements >= WELL_MEASURED):
            return
        if told and told.coincides(last.place):
            return
        self._told[object_id] = last.place
        # The history tells, and not `told`: a rejected sighting has left no place to move from.
        *earlier, present = self._places.history(object_id)
        if earlier and (told or present.first_seen > self._began):
            previous = earlier[-1].place
            news = not told or told.coincides(previous)
            moved = news and not previous.coincides(last.place)
            if moved and not self._places.alignment.is_doubtful(previous.epoch):
                yield Event(MOVED, object_id, previous)
