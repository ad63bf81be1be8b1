"""What must always hold of memory."""

from collections.abc import Iterator

from follower_ros.core.identity import short, stored_name
from follower_ros.errors import FollowerError
from follower_ros.recognition.memory import Memory
from follower_ros.recognition.questions import pictured
from follower_ros.recognition.validation import check_encounter


def problems(memory: Memory) -> Iterator[str]:
    """A sentence for each thing that is wrong. A sound memory gives none."""
    yield from _of_encounters(memory)
    yield from _of_objects(memory)
    for pair in memory.pairs.values():
        if not memory.agrees_with(pair):
            yield f"Answer {short(pair.id)} lacks an encounter, or the objects contradict it."
    for question in memory.questions.values():
        if any(i not in memory.placements for i in pictured(question)):
            yield f"Question {short(question.id)} shows a missing encounter."
    if memory.latest_change > memory.tally.number:
        yield "The log of changes is ahead of its counter."


def _of_encounters(memory: Memory) -> Iterator[str]:
    for encounter_id in memory.encounters.keys() ^ memory.placements.keys():
        yield f"Encounter {short(encounter_id)} lacks its features or its object."
    for placement in memory.placements.values():
        if placement.object_id not in memory.objects:
            yield f"Encounter {short(placement.id)} belongs to a missing object."
    for encounter in memory.encounters.values():
        try:
            check_encounter(memory, encounter)
        except FollowerError as error:
            yield str(error)


def _of_objects(memory: Memory) -> Iterator[str]:
    for record in memory.objects.values():
        if not memory.size(record.id):
            yield f"Object {short(record.id)} has no encounter."
        if record.id not in memory.log or record.id in memory.aliases:
            yield f"Object {short(record.id)} is missing from the log, or is also an alias."
        if record.name and memory.named(record.name) is not record:
            yield f"Two objects are called {record.name!r}."
        try:
            for name in filter(None, (record.name, record.taught_class)):
                stored_name(name)
        except FollowerError as error:
            yield f"Object {short(record.id)}: {error}"
    for alias in memory.aliases.values():
        seen = {alias.id}
        while alias.target in memory.aliases and alias.target not in seen:
            seen.add(alias.target)
            alias = memory.aliases[alias.target]
        if alias.target in seen:
            yield f"The former id {short(alias.id)} leads to itself."
