"""The things with no name that may be a named object."""

import itertools
from collections.abc import Iterator
from typing import TYPE_CHECKING

from follower_ros.core.encounter import Encounter
from follower_ros.recognition.method import THRESHOLDS
from follower_ros.recognition.outcomes import IGNORED
from follower_ros.recognition.recent_encounters import as_probe
from follower_ros.recognition.records import Candidate

if TYPE_CHECKING:
    from follower_ros.recognition.recognizer import Recognizer

_MOST_LISTED = 5
_MOST_COMPARED = 32
_MOST_SCANNED = 1024


def maybes(recognizer: "Recognizer", object_id: str) -> list[Candidate]:
    """The likeliest first, of the things that cameras saw last.

    Each has the thing's own encounter, and its unnamed object, which is empty if it is not stored.
    """
    things = itertools.islice(_things(recognizer, object_id), _MOST_COMPARED)
    scored = (
        recognizer.compare(as_probe(seen), object_id)._replace(object_id=own, encounter_id=seen.id)
        for own, seen in things
    )
    likely = [one for one in scored if one.probability >= THRESHOLDS.maybe]
    return sorted(likely, key=lambda one: -one.probability)[:_MOST_LISTED]


def _things(recognizer: "Recognizer", object_id: str) -> Iterator[tuple[str, Encounter]]:
    """One encounter of each, but none that is known to be another thing or to have gone."""
    memory = recognizer.memory
    done: set[object] = {*memory.apart_from(memory.members(object_id))}
    for owner, encounter_id in _seen_last(recognizer, memory.objects[object_id].name):
        own = memory.objects.get(memory.resolve(owner))
        if own and (own.name or own.ignored or own.id in done):
            continue
        found = recognizer.association.unstored.get(encounter_id)
        seen = found.encounter if found else memory.with_pictures(encounter_id)
        key = own.id if own else (seen.source, seen.track or seen.id)
        location = recognizer.places.of(own.id) if own else None
        if key not in done and not (location and location.gone):
            yield own.id if own else "", seen
        done.add(key)


def _seen_last(recognizer: "Recognizer", name: str) -> Iterator[tuple[str, str]]:
    """Objects and encounters: those with that maybe, then the other unstored and stored in turn."""
    recent = list(reversed(recognizer.association.unstored.values()))
    yield from ((one.object_id, one.encounter.id) for one in recent if one.maybe == name)
    unstored = ((one.object_id, one.encounter.id) for one in recent if one.status != IGNORED)
    rows = itertools.islice(reversed(recognizer.memory.assignments.values()), _MOST_SCANNED)
    stored = ((row.object_id, row.id) for row in rows if row.seen_at is not None)
    yield from filter(None, itertools.chain(*itertools.zip_longest(unstored, stored)))
