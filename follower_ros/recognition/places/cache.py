"""Every object's location, kept up to date by fusing again only those that may have changed."""

from typing import NamedTuple

from follower_ros.recognition.memory import Memory
from follower_ros.recognition.places.register import Location, Places
from follower_ros.recognition.records import PlaceRecord

_FUSED_AT_ONCE = 1000
"""More would hold up the node's replies, at a start or after a jump of localisation."""


class Located(NamedTuple):
    name: str
    location: Location


class LocationCache:
    def __init__(self, memory: Memory, places: Places) -> None:
        self.objects: dict[str, Located] = {}
        """Those that have a place and are not ignored, as of the last `update`."""
        self._memory, self._places = memory, places
        self._change = -1
        self._saved: dict[str, PlaceRecord] = {}
        self._seen: set[PlaceRecord] = set()
        self._fused: dict[str, list[PlaceRecord]] = {}
        """What each location was made from."""
        self._stale: dict[str, None] = {}

    def update(self) -> bool:
        """True if `objects` changed."""
        for object_id in self._touched():
            self._stale.pop(object_id, None)
            self._stale[object_id] = None
        count = min(len(self._stale), _FUSED_AT_ONCE)
        return sum(self._locate(self._stale.popitem()[0]) for _ in range(count)) > 0

    def _touched(self) -> list[str]:
        """The most urgent last."""
        memory, places = self._memory, self._places
        touched = self._in_other_doubt()
        if memory.latest_change != self._change:
            touched += (entry.id for entry in memory.log.values() if entry.number > self._change)
            self._change = memory.latest_change
        records = []
        if memory.places != self._saved:
            before, self._saved = self._saved, dict(memory.places)
            records = [r for i, r in self._saved.items() if before.get(i) is not r]
        seen, self._seen = self._seen, {record for _, record in places.seen_lately()}
        touched += map(places.owner, [*records, *(seen ^ self._seen)])
        fused = self._fused.items()
        return touched + [i for i, own in fused for r in own if places.record(r.id) is not r]

    def _in_other_doubt(self) -> list[str]:
        """Doubt falls on a whole epoch of localisation, so one object tells for all in it."""
        epochs: dict[tuple[str, bool], list[str]] = {}
        for object_id, (_, location) in self.objects.items():
            epochs.setdefault((location.place.epoch, location.doubtful), []).append(object_id)
        return [
            object_id
            for was, ids in epochs.items()
            if not (now := self._places.of(ids[0])) or (now.place.epoch, now.doubtful) != was
            for object_id in ids
        ]

    def _locate(self, object_id: str) -> bool:
        before, record = self.objects.pop(object_id, None), self._memory.objects.get(object_id)
        self._fused.pop(object_id, None)
        if record and not record.ignored and (location := self._places.of(object_id)):
            self.objects[object_id] = Located(record.name, location)
            self._fused[object_id] = self._places.records_of(object_id)
        return self.objects.get(object_id) != before
