"""Place as evidence of identity, on top of what a method makes of an encounter's looks.

It is FOLLOWER's persistence, in space: things mostly stay where they are. A place only ever
weighs with the looks, so a different thing put there is still another object.
"""

import itertools
import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from follower_ros.core.encounter import Encounter
from follower_ros.core.place import Place
from follower_ros.recognition import grouping
from follower_ros.recognition.memory import Memory
from follower_ros.recognition.method import Ask, Evidence, Judgement, Merge, Method, Move
from follower_ros.recognition.places.alignment import Agreement
from follower_ros.recognition.places.register import WELL_MEASURED, Location, Places
from follower_ros.recognition.records import Candidate, PlaceRecord

_SAME_SIDE, _NEW_SIDE, _FAINT = 1.5, 5.0, 0.5
"""Log odds that lying at an object's place adds. From the side that it was seen from, a thing
that has not moved should also look as it did. Faint is for a place that may be out of date."""
_FOR_A_NAME = 1.5
"""The most that a place says for a name: a stranger can be put where the thing was."""
_ELSEWHERE = 3.5
"""Log odds against an unnamed object that was seen far away just now."""
_NEW_SIDE_TURN = math.radians(45)
_SURE = math.log(0.8 / 0.2)
TWINS = 0.08
"""In the method's distance. Looks that differ by less do not tell two objects apart."""
_MOST_RESIDENTS = 3
_TURNS = 3
_AT_ONCE = 60.0
"""Seconds. Nobody carries a thing off and back that fast without the robot seeing it gone."""
_SAME_MOMENT = 3.0
_CAMERAS_DIFFER, _CARRIED = 0.5, 1.5
"""Metres by which two sightings of one thing may differ, and more for each second between them."""


class PlaceEvidence:
    """An encounter without a place in the map passes through every step untouched."""

    def __init__(self, method: Method, memory: Memory, places: Places) -> None:
        self._method, self._memory, self._places = method, memory, places

    def with_other_views(self, encounter: Encounter) -> Encounter:
        """What was seen too far off, too short a time ago, to have been carried is another object.

        Cameras that work at the same time share their map, whatever their epochs.
        """
        if not (encounter.place and self._counts(encounter.place)):
            return encounter
        own = self._own_record(encounter, encounter.place)
        others = [
            record.id
            for source, record in self._places.seen_lately()
            if record.id not in (encounter.id, encounter.continues)
            if (seconds := abs(own.time - record.time)) < _SAME_MOMENT
            if _CAMERAS_DIFFER + _CARRIED * seconds < own.place.distance(record.place) < math.inf
            if source != encounter.source or self._is_elsewhere(own, record)
        ]
        return _beside(encounter, others)

    def residents(self, encounter: Encounter, excluded: Collection[str]) -> dict[str, float]:
        """The objects of its size that lie at its place, each with the log odds that this adds."""
        place = encounter.place
        if not (place and self._counts(place)):
            return {}
        found = self._places.at(place, without=encounter.id)
        alike = [i for i in found if i not in excluded and found[i].place.similar_size(place)]
        alike.sort(key=lambda i: (found[i].gone, found[i].place.distance(place)))
        return {i: s for i in alike[:_MOST_RESIDENTS] if (s := self._support(place, found[i]))}

    def log_odds(
        self, encounter: Encounter, candidates: Mapping[str, Candidate], residents: dict[str, float]
    ) -> dict[str, float]:
        """What its place says for or against each candidate."""
        if not (encounter.place and self._counts(encounter.place)):
            return {}
        memory, own = self._memory, self._own_record(encounter, encounter.place)
        odds = dict(residents)
        for object_id, candidate in candidates.items():
            named = memory.objects[object_id].name
            if object_id in residents:
                odds[object_id] = min(odds[object_id], _FOR_A_NAME if named else math.inf)
            elif named and any(self._is_twin(candidates[i], candidate) for i in residents):
                odds[object_id] = -math.inf
            elif not (named or encounter.continues) and self._stays_elsewhere(object_id, own):
                odds[object_id] = -_ELSEWHERE
        return odds

    def vouches_for(self, evidence: Evidence) -> bool:
        return evidence.place > 0 and evidence.looks + evidence.place > _SURE

    def check_the_map(self, encounter: Encounter, object_id: str) -> None:
        """A thing that is surely that object says whether the map still agrees with its place."""
        place, known = encounter.place, self._places.of(object_id, without=encounter.id)
        if not (place and self._counts(place) and known):
            return
        if known.gone or self._places.aligned(known.place, place):
            return
        # One of two twins may lie where the other lay before a jump.
        if not any(c.probability > 0.5 for c in self._method.candidates(encounter, {object_id})):
            self._places.vote(object_id, known.place, place)

    def part_twins(
        self, encounter: Encounter, judgement: Judgement
    ) -> tuple[Encounter, str | None]:
        """Inside the change that stores an encounter: it as it is to be stored, and its object.

        A thing that is still here, after its like was seen elsewhere, has not moved: there are two.
        """
        object_id = judgement.match.object_id if judgement.match else None
        if not (encounter.place and self._counts(encounter.place)):
            return encounter, object_id
        memory, own = self._memory, self._own_record(encounter, encounter.place)
        records = self._places.records_of(object_id) if object_id else []
        here = [r for r in records if r.id != own.id and self._places.same_spot(own, r)] + [own]
        if object_id and (twins := self._seen_meanwhile(here, records)):
            object_id = self._split(object_id, here, twins, records)
            encounter = _beside(encounter, [twins[0].id])
        rivals = {c.object_id for c in judgement.candidates if c.probability > 0.5} - {object_id}
        apart = [
            record.id
            for rival in sorted(rivals & memory.objects.keys())
            for record in self._seen_meanwhile(here, self._places.records_of(rival))[:1]
        ]
        return _beside(encounter, apart), object_id

    def repairs(self, encounter_id: str, judgement: Judgement) -> Sequence[Merge | Move]:
        """The method's that agree with the places, then the merges of what shares a place."""
        by_looks, record = self._method.repairs(encounter_id), self._places.record(encounter_id)
        if not (record and self._counts(record.place)):
            return by_looks
        home = self._memory.object_of(encounter_id)
        sharing = [
            i for i, own in judgement.evidence.items() if i != home and self.vouches_for(own)
        ]
        others = sorted(self._places.at(record.place).keys() - {home, *sharing})
        sharing += [i for i in others if self._take_turns(record, home, i)]
        kept = [step for step in by_looks if not self._conflicts_with_position(step)]
        return [*kept, *(Merge(home, object_id) for object_id in sharing)]

    def question(self, encounter_id: str, judgement: Judgement) -> Ask | None:
        """The method's, less what places answer."""
        ask = self._method.question(encounter_id, judgement)
        record = self._places.record(ask.encounter_id) if ask else None
        if not (ask and record and self._counts(record.place)):
            return ask
        home = self._memory.object_of(ask.encounter_id)
        others = [c for c in ask.candidates if c.object_id != home]
        open_ = [c for c in others if not self._stays_elsewhere(c.object_id, record)]
        if not open_ and (others or self._is_held(record)):
            return None
        shown = tuple(c for c in ask.candidates if c in open_ or c.object_id == home)
        return ask._replace(candidates=shown)

    def _counts(self, place: Place) -> bool:
        settings = self._method.settings
        return place.in_map and settings.place_evidence and settings.method != "paper"

    # Weighing.

    def _support(self, place: Place, resident: Location) -> float:
        agreement = self._places.alignment.between(place.epoch, resident.place.epoch)
        if agreement is Agreement.PARTED or not resident.place.in_map:
            return 0.0
        if agreement is Agreement.UNKNOWN or resident.gone:
            return _FAINT
        newness = min(place.turn_to(resident.place) / _NEW_SIDE_TURN, 1.0)
        return _SAME_SIDE + newness * (_NEW_SIDE - _SAME_SIDE)

    def _is_twin(self, resident: Candidate, candidate: Candidate) -> bool:
        """Whether what lies here is known to be another object, and fits about as well."""
        alike = resident.probability > 0.5 and resident.distance - candidate.distance < TWINS
        return alike and not grouping.may_be_one(
            self._memory, resident.object_id, candidate.object_id
        )

    # Two places at once.

    def _own_record(self, encounter: Encounter, place: Place) -> PlaceRecord:
        noted = self._places.record(encounter.id)
        return PlaceRecord(encounter.id, "", noted.time if noted else self._places.now(), place)

    def _is_elsewhere(self, one: PlaceRecord, other: PlaceRecord) -> bool:
        """And so far as the robot knows, still there."""
        return (
            other.gone_at is None
            and min(one.place.measurements, other.place.measurements) >= WELL_MEASURED
            and self._places.aligned(one.place, other.place)
            and one.place.is_far_from(other.place)
        )

    def _stays_elsewhere(self, object_id: str, record: PlaceRecord) -> bool:
        location = self._places.of(object_id, without=record.id)
        if not location or abs(record.time - location.time) > _AT_ONCE:
            return False
        last = PlaceRecord("", object_id, location.time, location.place, location.gone_at)
        return self._is_elsewhere(record, last)

    def _seen_meanwhile(
        self, here: Sequence[PlaceRecord], records: Sequence[PlaceRecord]
    ) -> list[PlaceRecord]:
        """Those stored ones that were elsewhere between two visits to one spot."""
        visits = [
            (earlier.time, later.time)
            for earlier, later in itertools.pairwise(sorted(here, key=lambda record: record.time))
            if later.time - earlier.time <= _AT_ONCE and earlier.gone_at is None
        ]
        tracks = {self._track_of(record) for record in here} - {None}
        return [
            record
            for record in records
            if record.id in self._memory.assignments and self._is_elsewhere(here[-1], record)
            if any(before < record.time < after for before, after in visits)
            if self._track_of(record) not in tracks
        ]

    def _track_of(self, record: PlaceRecord) -> tuple[str, str] | None:
        """A thing that was followed from here to there was carried."""
        seen = self._memory.encounters.get(record.id)
        return (seen.source, seen.track) if seen and seen.track else None

    def _split(
        self,
        object_id: str,
        here: Sequence[PlaceRecord],
        twins: Sequence[PlaceRecord],
        records: Sequence[PlaceRecord],
    ) -> str:
        """Make an object of one of the two sides. Returns the object of the side that is here."""
        memory = self._memory
        there = [record for record in records if self._places.same_spot(twins[0], record)]
        sides = [[r.id for r in side if r.id in memory.assignments] for side in (there, here)]
        lessons = [i for i in memory.members(object_id) if memory.assignments[i].taught]

        def claim(side: list[str]) -> tuple[float, int]:
            nearest = min((self._method.distance(i, j) for i in side for j in lessons), default=0.0)
            return -round(nearest / TWINS), -min(memory.assignments[i].number for i in side)

        free = [side for side in sides if side and all(grouping.is_free(memory, i) for i in side)]
        if not (free and all(sides)):
            return object_id
        leaving = min(free, key=claim)
        new = grouping.move(memory, leaving, None)
        return new if leaving is sides[1] else object_id

    # Repairs.

    def _take_turns(self, record: PlaceRecord, *object_ids: str) -> bool:
        """Whether two unnamed objects keep being seen at one spot in turn, each from its own side.

        They are then two sides of one thing, however unlike.
        """
        places, objects = self._places, self._memory.objects
        if any(objects[i].name or objects[i].ignored for i in object_ids):
            return False
        ours, theirs = (
            [
                one
                for one in places.records_of(object_id)
                if one.id in self._memory.assignments and places.aligned(record.place, one.place)
                if one.place.coincides(record.place) and one.place.similar_size(record.place)
            ]
            for object_id in object_ids
        )
        order = [one in ours for one in sorted([*ours, *theirs], key=lambda one: one.time)]
        return sum(a != b for a, b in itertools.pairwise(order)) >= _TURNS and all(
            one.place.turn_to(other.place) >= _NEW_SIDE_TURN / 2 for one in ours for other in theirs
        )

    def _is_held(self, record: PlaceRecord) -> bool:
        """Whether its object was seen at that spot in another encounter too."""
        others = self._places.records_of(self._places.owner(record))
        return any(r.id != record.id and self._places.same_spot(record, r) for r in others)

    def _conflicts_with_position(self, step: Merge | Move) -> bool:
        places = self._places
        if isinstance(step, Merge):
            moving, target = places.records_of(step.first), step.second
        else:
            moving, target = list(filter(None, map(places.record, step.encounter_ids))), ""
            source = self._memory.object_of(step.encounter_ids[0])
            staying = [r for r in places.records_of(source) if r.id not in step.encounter_ids]
            held = any(places.same_spot(one, other) for one in moving for other in staying)
            target = step.object_id or ""
            # Only an object that has a name or a place can speak against its lying there.
            if held and not (target and (self._memory.objects[target].name or places.of(target))):
                return True
        theirs = places.records_of(target) if target else []
        return any(
            self._seen_meanwhile([r for r in one if places.same_spot(one[-1], r)], other)
            for one, other in ((moving, theirs), (theirs, moving))
            if one
        )


def _beside(encounter: Encounter, others: Sequence[str]) -> Encounter:
    """Being seen at once, in two places, counts as sharing a frame."""
    ids = tuple(dict.fromkeys((*encounter.visible_with, *others)))
    return replace(encounter, visible_with=ids) if others else encounter
