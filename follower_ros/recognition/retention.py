"""What leaves memory: surplus encounters, unnamed objects when the disk is short, the forgotten."""

from dataclasses import replace

from follower_ros.recognition.memory import Memory
from follower_ros.recognition.method import Method
from follower_ros.recognition.questions import pictured
from follower_ros.recognition.records import OPERATOR, Tombstone
from follower_ros.recognition.sightings import Sightings

_EVICTED_AT_ONCE = 20


def drop_encounter(memory: Memory, encounter_id: str) -> None:
    """Remove an encounter with its answers, its questions, and its object if that is left empty."""
    for question in list(memory.questions.values()):
        if encounter_id in pictured(question):
            memory.remove(question)
    for pair in memory.pairs_of(encounter_id):
        memory.remove(pair)
    assignment = memory.assignments[encounter_id]
    if sighting := memory.sightings.get(encounter_id):
        memory.put(replace(sighting, object_id=assignment.object_id))
    if place := memory.places.get(encounter_id):
        memory.put(replace(place, object_id=assignment.object_id))
    memory.remove(assignment)
    memory.remove(memory.encounters[encounter_id])
    if not memory.size(assignment.object_id) and assignment.object_id in memory.objects:
        memory.remove(memory.objects[assignment.object_id])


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
    So does the one by which the operator named it.
    """
    if memory.size(object_id) <= limit:
        return
    in_questions = set().union(*map(pictured, memory.questions.values()))
    *earlier, latest = memory.members(object_id)
    kept, shown = {memory.seen_last(object_id)}, memory.shown(object_id)
    if memory.objects[object_id].name and memory.assignments[shown].decided_by == OPERATOR:
        kept.add(shown)
    spare = [
        i
        for i in earlier
        if i not in kept
        if not (memory.assignments[i].taught or i in in_questions or memory.pairs_of(i))
    ]
    while len(spare) >= limit and (dropped := method.expendable(spare)):
        spare.remove(dropped)
        heir = memory.assignments[latest]
        times = heir.stands_for + memory.assignments[dropped].stands_for
        drop_encounter(memory, dropped)
        memory.put(replace(heir, stands_for=times))


def evict(memory: Memory, sightings: Sightings) -> int:
    """Drop a few unnamed objects that are not in view, and say how many.

    Those that no answer refers to go first, and among them the longest unseen.
    """
    unnamed = {row.id for row in memory.objects.values() if not (row.name or row.ignored)}
    by_age = reversed(sightings.most_recent_first(sorted(unnamed - sightings.in_view())))
    batch = min(_EVICTED_AT_ONCE + len(unnamed) // 200, 1 + len(unnamed) // 10)
    dropped = sorted(by_age, key=lambda i: any(map(memory.pairs_of, memory.members(i))))[:batch]
    for object_id in dropped:
        drop_object(memory, object_id)
    return len(dropped)
