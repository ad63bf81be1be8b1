"""What leaves memory: surplus encounters, unnamed objects when the disk is short, the forgotten."""

import heapq
from dataclasses import replace

from follower_ros.recognition.memory import Memory
from follower_ros.recognition.method import Method
from follower_ros.recognition.questions import pictured
from follower_ros.recognition.records import Tombstone

_EVICTED_AT_ONCE = 20


def drop_encounter(memory: Memory, encounter_id: str) -> None:
    """Remove an encounter with its answers, its questions, and its object if that is left empty."""
    for question in list(memory.questions.values()):
        if encounter_id in pictured(question):
            memory.remove(question)
    for pair in memory.pairs_of(encounter_id):
        memory.remove(pair)
    placement = memory.placements[encounter_id]
    if sighting := memory.sightings.get(encounter_id):
        memory.put(replace(sighting, object_id=placement.object_id))
    if place := memory.places.get(encounter_id):
        memory.put(replace(place, object_id=placement.object_id))
    memory.remove(placement)
    memory.remove(memory.encounters[encounter_id])
    if not memory.size(placement.object_id) and placement.object_id in memory.objects:
        memory.remove(memory.objects[placement.object_id])


def erase_encounter(memory: Memory, encounter_id: str) -> None:
    """Drop an encounter at the operator's word, so that no import brings it back."""
    drop_encounter(memory, encounter_id)
    if encounter_id in memory.sightings:
        memory.remove(memory.sightings[encounter_id])
    if encounter_id in memory.places:
        memory.remove(memory.places[encounter_id])
    memory.put(Tombstone(encounter_id))


def drop_object(memory: Memory, object_id: str) -> None:
    for encounter_id in memory.members(object_id):
        drop_encounter(memory, encounter_id)


def prune(memory: Memory, method: Method, object_id: str, limit: int) -> None:
    """Keep at most `limit` encounters of the object, besides those the operator has a part in.

    The one stored last and the one seen last always stay. After a backlog they differ.
    """
    if memory.size(object_id) <= limit:
        return
    in_questions = set().union(*map(pictured, memory.questions.values()))
    *earlier, latest = memory.members(object_id)
    seen_last = memory.seen_last(object_id)
    spare = [
        i
        for i in earlier
        if i != seen_last
        if not (memory.placements[i].taught or i in in_questions or memory.pairs_of(i))
    ]
    while len(spare) >= limit and (dropped := method.expendable(spare)):
        spare.remove(dropped)
        heir = memory.placements[latest]
        times = heir.stands_for + memory.placements[dropped].stands_for
        drop_encounter(memory, dropped)
        memory.put(replace(heir, stands_for=times))


def evict(memory: Memory) -> int:
    """Drop a few unnamed objects, and say how many.

    Those that no answer refers to go first, and among them the longest unseen.
    """

    def worth(object_id: str) -> tuple[bool, int]:
        members = memory.members(object_id)
        return any(map(memory.pairs_of, members)), memory.placements[members[-1]].number

    unnamed = [row.id for row in memory.objects.values() if not (row.name or row.ignored)]
    batch = min(_EVICTED_AT_ONCE + len(unnamed) // 200, 1 + len(unnamed) // 10)
    dropped = heapq.nsmallest(batch, unnamed, key=worth)
    for object_id in dropped:
        drop_object(memory, object_id)
    return len(dropped)
