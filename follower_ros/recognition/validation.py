"""What must hold of an encounter that comes in, and of memory as a whole."""

from collections.abc import Iterator

import numpy as np

from follower_ros.core.encounter import CLASS, MAX_VIEWS, ROTATED, WHOLE, Blocks, Encounter
from follower_ros.core.identity import short, stored_name
from follower_ros.errors import FollowerError, InvalidInput, WrongEmbedder
from follower_ros.recognition.memory import Memory
from follower_ros.recognition.questions import pictured

_MAX_ID_LENGTH = 200
_MAX_BLOCK_LENGTH = 1 << 17
_MAX_PICTURE_BYTES = 2 << 20


def check_embedder(stored: str, offered: str, source: str) -> None:
    if stored and offered != stored:
        raise WrongEmbedder(
            f"{source} embeds with {offered}, but the store was made with {stored}. Go back to "
            "that embedder, use another store, or convert it with `follower memory reembed`."
        )


def check_encounter(memory: Memory, encounter: Encounter) -> None:
    check_embedder(memory.fingerprint, encounter.fingerprint, encounter.source)
    problem = _flaw(memory, encounter)
    if problem:
        raise InvalidInput(f"An encounter from {encounter.source[:200]} {problem}.")


def _flaw(memory: Memory, encounter: Encounter) -> str:
    if not (0 < len(encounter.id) <= _MAX_ID_LENGTH and encounter.fingerprint):
        return "lacks a usable id or fingerprint"
    if not 1 <= len(encounter.views) <= MAX_VIEWS:
        return f"has {len(encounter.views)} views, not 1 to {MAX_VIEWS}"
    if any(len(view.picture) > _MAX_PICTURE_BYTES for view in encounter.views):
        return "has a picture of over 2 MB"
    if WHOLE not in encounter.blocks or CLASS not in encounter.blocks:
        return f"lacks the feature block {WHOLE} or {CLASS}"
    model = memory.encounters.newest() or encounter
    pairs = [(encounter.blocks, model.blocks)]
    pairs += [(view.blocks, model.views[0].blocks) for view in encounter.views]
    for blocks, expected in pairs:
        if _sizes(blocks) != _sizes(expected):
            return f"has features of sizes {_sizes(blocks)}, not {_sizes(expected)}"
    values = [block for blocks, _ in pairs for block in blocks.values()]
    if not all(0 < len(block) <= _MAX_BLOCK_LENGTH for block in values):
        return "has an empty or oversized feature block"
    if not np.isfinite(np.concatenate(values)).all():
        return "has features that are not finite"
    return ""


def _sizes(blocks: Blocks) -> dict[str, int]:
    return {name: len(block) for name, block in blocks.items() if name != ROTATED}


def problems(memory: Memory) -> Iterator[str]:
    """A sentence for each thing that is wrong. A sound memory gives none."""
    yield from _of_encounters(memory)
    yield from _of_objects(memory)
    for pair in memory.pairs.values():
        if not memory.agrees_with(pair):
            yield f"Answer {short(pair.id)} lacks an encounter, or the objects contradict it."
    for question in memory.questions.values():
        if any(i not in memory.assignments for i in pictured(question)):
            yield f"Question {short(question.id)} shows a missing encounter."
    if memory.latest_change > memory.tally.number:
        yield "The log of changes is ahead of its counter."


def _of_encounters(memory: Memory) -> Iterator[str]:
    for encounter_id in memory.encounters.keys() ^ memory.assignments.keys():
        yield f"Encounter {short(encounter_id)} lacks its features or its object."
    for assignment in memory.assignments.values():
        if assignment.object_id not in memory.objects:
            yield f"Encounter {short(assignment.id)} belongs to a missing object."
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
