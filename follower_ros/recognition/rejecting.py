"""That is not it: the stranger becomes a counter-example, and gives back the name and place."""

import math
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import replace

from follower_ros.core.encounter import Encounter
from follower_ros.core.identity import new_id
from follower_ros.errors import Conflict, NotFound, StoreError
from follower_ros.recognition import corrections, grouping, outcomes
from follower_ros.recognition.memory import Memory
from follower_ros.recognition.outcomes import MemoryUpdate
from follower_ros.recognition.recent_encounters import RecentEncounters, as_probe
from follower_ros.recognition.recognizer import Recognizer
from follower_ros.recognition.records import REJECTION
from follower_ros.recognition.undo import mark_irreversible


def sighted(recognizer: Recognizer, recent: RecentEncounters, object_id: str, text: str) -> str:
    """The encounter with that id or short id, or with none that of the object's latest sighting."""
    if text.strip():
        return recent.full_id(text, *_unstored_sightings(recognizer, object_id))
    if last := recognizer.sightings.latest(object_id):
        return last.sighting.encounter_id
    label = recognizer.memory.label(object_id)
    raise NotFound(f"No camera has seen {label}, so there is no sighting to reject. Give photos.")


def reject(
    recognizer: Recognizer,
    recent: RecentEncounters,
    object_id: str,
    seen: Encounter,
    recognized: MemoryUpdate,
) -> MemoryUpdate:
    """It goes for all the encounters through which the thing was followed, back to a lesson.

    `recognized` is what `Recognizer.recognize` makes of `seen`.
    """
    memory, unstored = recognizer.memory, recognizer.association.unstored
    label, lessons = memory.label(object_id), _lessons(memory, object_id)
    if seen.id in lessons or _repeats_a_lesson(memory, seen, lessons):
        raise Conflict(f"That is what was taught as {label}. Undo the lesson, or forget it.")
    if is_rejected(memory, recent, seen.id, object_id):
        return MemoryUpdate(message=f"That was already rejected as {label}.", object_id=object_id)
    said = memory.assignments.get(seen.id) or unstored.get(seen.id) or recognized.recognitions[0]
    other = memory.objects.get(memory.resolve(said.object_id))
    home = other.id if other and other.id != object_id else None
    has_other_name = bool(home and memory.objects[home].name)
    noted = _unstored_sightings(recognizer, object_id)
    track = [] if has_other_name else _followed(memory, recent, seen, lessons, [*unstored, *noted])
    leaving = [i for i in track if i in memory.assignments]
    taken = {*track, *_at_its_place(recognizer, seen.id, noted)} - {*leaving, *seen.visible_with}

    with recognizer.change() as outcome:
        if leaving:
            home = grouping.move(memory, leaving, home)
        stranger = seen.id
        if stranger not in memory.assignments:
            # Under an id of its own, since the camera may go on with the encounter.
            stranger = new_id()
            assert recognized.judgement is not None
            kept = replace(as_probe(seen), id=stranger, final=True)
            recognizer.store(kept, recognized.judgement, home)
        home = memory.object_of(stranger)
        if leaving and stranger not in leaving:
            chain = grouping.chain_key(memory.assignments[leaving[-1]])
            memory.put(replace(memory.assignments[stranger], chain=chain))
        for pair in {pair for i in leaving for pair in memory.pairs_of(i)}:
            if not memory.agrees_with(pair):
                memory.remove(pair)
        if not has_other_name:
            grouping.confirm(memory, {stranger, *leaving})
        corrections.pair_with_closest(recognizer, stranger, lessons, False, REJECTION)
        recognizer.association.repair(recognizer.method.repairs(stranger))
        home = memory.object_of(stranger)
        message = f"Noted: that is not {label}, but {memory.label(home)}."
        owners = dict.fromkeys(taken.intersection(noted), object_id)
        corrections.conclude(recognizer, outcome, object_id, message, unstored=owners)

    for encounter_id in [i for i in unstored if i in taken]:
        found = unstored[encounter_id]
        held, before = found.encounter, found.encounter.continues
        if not (before in taken and before in unstored) and memory.objects_of([before]) != {home}:
            held = replace(held, continues=stranger)
        now = outcomes.of_stored(memory, stranger)
        now = replace(now, encounter=held, revision=found.revision + 1, revised=True)
        unstored[encounter_id] = now
        outcome.recognitions.append(now)
    _give(recognizer, taken, home)
    return outcome


def drop_sighting(recognizer: Recognizer, object_id: str, encounter_id: str) -> MemoryUpdate:
    """All that can be done about an unstored sighting whose picture a restart has lost."""
    noted, label = _unstored_sightings(recognizer, object_id), recognizer.memory.label(object_id)
    if encounter_id not in noted:
        raise NotFound(f"That is no sighting of {label}, and its picture is no longer kept.")
    with recognizer.change() as outcome:
        mark_irreversible(recognizer.memory)
    _give(recognizer, {encounter_id, *_at_its_place(recognizer, encounter_id, noted)}, "")
    outcome.object_id = object_id
    outcome.message = (
        f"Erased that sighting of {label}, which cannot be undone."
        " Its picture is no longer kept, so nothing was learnt."
    )
    return outcome


def held_to_rejection(recognizer: Recognizer, encounter: Encounter) -> Encounter:
    """The next revision of an encounter. One that was rejected while open stays the stranger."""
    earlier = recognizer.association.unstored.get(encounter.id)
    stranger = earlier.encounter.continues if earlier else ""
    if any(pair.origin == REJECTION for pair in recognizer.memory.pairs_of(stranger)):
        return replace(encounter, continues=stranger)
    return encounter


def is_rejected(
    memory: Memory, recent: RecentEncounters, encounter_id: str, object_id: str
) -> bool:
    """Whether the operator said so of this thing, and it has been followed ever since."""
    stored = next((i for i in recent.lineage(encounter_id) if i in memory.assignments), None)
    return stored is not None and any(
        pair.origin == REJECTION and memory.object_of(pair.second) == object_id
        for i in grouping.chain_of(memory, stored)
        for pair in memory.pairs_of(i)
        if pair.first == i
    )


def _lessons(memory: Memory, object_id: str) -> list[str]:
    taught = [i for i in memory.members(object_id) if memory.assignments[i].taught]
    return taught or [memory.shown(object_id)]


def _repeats_a_lesson(memory: Memory, seen: Encounter, lessons: Collection[str]) -> bool:
    """A camera goes on showing a lesson under an id of its own."""
    return seen.continues in lessons and memory.encounters[seen.continues].end == seen.end


def _followed(
    memory: Memory,
    recent: RecentEncounters,
    seen: Encounter,
    lessons: list[str],
    unstored: Iterable[str],
) -> list[str]:
    """Those of the thing's encounters that are unstored or the object's, the oldest stored first.

    A track that holds a lesson has slid onto or off the object, so one side of the lesson stays.
    """
    lineage = set(recent.lineage(seen.id))
    members = memory.members(memory.object_of(lessons[0]))
    track = [i for i in (*members, *unstored) if not lineage.isdisjoint(recent.lineage(i))]

    def number(encounter_id: str) -> float:
        row = memory.assignments.get(encounter_id)
        return row.number if row else math.inf

    taught_at = max((number(i) for i in lessons if i in track), default=0)
    after = number(seen.id) > taught_at
    return [i for i in track if i not in lessons and (number(i) > taught_at) == after]


def _unstored_sightings(recognizer: Recognizer, object_id: str) -> set[str]:
    """The encounters that left nothing but a sighting or a place of the object."""
    return set(recognizer.unstored_of([object_id]))


def _at_its_place(recognizer: Recognizer, encounter_id: str, others: Iterable[str]) -> list[str]:
    """Earlier glimpses there would only give the object the same place again."""
    places = recognizer.places
    spot, records = places.record(encounter_id), filter(None, map(places.record, others))
    return [record.id for record in records if spot and places.same_spot(spot, record)]


def _give(recognizer: Recognizer, encounter_ids: Iterable[str], object_id: str) -> None:
    for encounter_id in encounter_ids:
        recognizer.association.reassign(encounter_id, object_id)
    with suppress(StoreError):  # The next save tries again.
        recognizer.save_sightings()
