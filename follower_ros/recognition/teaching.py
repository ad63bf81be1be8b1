"""Naming what the operator shows."""

from dataclasses import replace

from follower_ros.core.encounter import Encounter
from follower_ros.core.identity import clean_name, derived_id, short
from follower_ros.core.text import count
from follower_ros.recognition import grouping
from follower_ros.recognition.corrections import pair_with_closest
from follower_ros.recognition.memory import Memory
from follower_ros.recognition.method import Judgement
from follower_ros.recognition.outcomes import MemoryUpdate
from follower_ros.recognition.recognizer import Recognizer
from follower_ros.recognition.records import TEACHING, Alias, ObjectRecord, Placement
from follower_ros.recognition.undo import record_operation
from follower_ros.recognition.validation import check_encounter

_RESEMBLANCE = 0.25
_MOST_JOINED = 4


def teach(
    recognizer: Recognizer, encounter: Encounter, name: str, class_name: str = "", seen_as: str = ""
) -> MemoryUpdate:
    """A known name gains views. A new one goes to the unnamed object that it surely is, if any.

    `seen_as` is the id under which a camera shows the thing, if that is not the encounter's.
    """
    memory = recognizer.memory
    name = clean_name(name)
    class_name = clean_name(class_name) if class_name.strip() else ""
    if repeat := already_taught(recognizer, encounter.id):
        return repeat
    check_encounter(memory, encounter)
    known = memory.named(name)
    beside = memory.objects_of(encounter.visible_with)
    judgement = recognizer.method.judge(encounter, beside)
    twins = _unnamed_matches(recognizer, encounter, judgement, beside)
    before = recognizer.association.stored_predecessor(encounter)
    unnamed = twins[0] if twins and not known else None
    was_ignored = {
        i for i in [*twins, known.id if known else ""] if i and memory.objects[i].ignored
    }
    not_rivals = {row.id for row in memory.objects.values() if not row.name or row is known}
    among_named = recognizer.method.judge(encounter, not_rivals)

    with recognizer.change() as outcome:
        object_id = recognizer.store(encounter, judgement, known.id if known else unnamed)
        placement = replace(memory.placements[encounter.id], taught=True)
        memory.put(placement)
        grouping.confirm(memory, [encounter.id])
        record = memory.objects[object_id]
        if class_name:
            record = replace(record, taught_class=class_name, lesson_number=placement.number)
        memory.put(replace(record, name=record.name or name, ignored=False))
        for twin in twins:
            _join(memory, twin, object_id)
        if before:
            grouping.move_if_free(memory, grouping.chain_of(memory, before.id), object_id)
            if memory.object_of(before.id) == object_id:  # Or a repair would part them by looks.
                memory.put(
                    replace(memory.placements[encounter.id], chain=grouping.chain_key(before))
                )
        _note_answers(recognizer, encounter.id, known, among_named)
        _gather_from_view(recognizer, object_id)
        grouping.repair(memory, recognizer.method.repairs(encounter.id))
        outcome.judgement = judgement
        outcome.object_id = object_id
        outcome.resembles = _resembled(among_named)
        merged = (row.id for _, row in memory.edits if isinstance(row, Alias))
        joined = (i for i in [unnamed, *merged] if i and memory.resolve(i) == object_id)
        outcome.joined = tuple(joined)
        outcome.message = _sentence(recognizer, outcome, encounter, gained=known is not None)
        if object_id in map(memory.resolve, was_ignored):
            outcome.message += " It is no longer ignored."
        outcome.operation_id = record_operation(memory, f"Taught {memory.label(object_id)}.")
        memory.acknowledge(encounter.id, operation_id=outcome.operation_id)
    recognizer.sightings.note_stored(encounter)
    if seen_as:
        shown = replace(encounter, id=seen_as, continues=encounter.id, final=True)
        association = recognizer.association
        found = association.note_unstored(shown, association.judge(shown))
        outcome.recognitions += [found, *association.displace_rivals(found)]
    return outcome


def already_taught(recognizer: Recognizer, encounter_id: str) -> MemoryUpdate | None:
    """The reply to a repeated request, if this is one."""
    memory = recognizer.memory
    if encounter_id not in memory.placements:
        return None
    object_id = memory.object_of(encounter_id)
    receipt = memory.receipts.get(encounter_id)
    return MemoryUpdate(
        message=f"This was already taught as {memory.label(object_id)}.",
        operation_id=receipt.operation_id if receipt else "",
        object_id=object_id,
    )


def _unnamed_matches(
    recognizer: Recognizer, lesson: Encounter, judgement: Judgement, beside: set[str]
) -> list[str]:
    """The unnamed object that it surely is, and any ignored ones that would still claim it."""
    found: list[str] = []
    while judgement.match and judgement.sure and len(found) < _MOST_JOINED:
        record = recognizer.memory.objects[judgement.match.object_id]
        if record.name or (found and not record.ignored):
            break
        found.append(record.id)
        if not any(row.ignored for row in recognizer.memory.objects.values()):
            break
        judgement = recognizer.method.judge(lesson, beside.union(found))
    return found


def _join(memory: Memory, twin: str, taught: str) -> None:
    """The lesson is the operator's later word, so it outweighs having been ignored."""
    record = memory.objects[twin]
    if twin != taught:
        memory.put(replace(record, ignored=False))
        grouping.merge_if_free(memory, twin, taught)
        if twin in memory.objects:
            memory.put(record)


def _gather_from_view(recognizer: Recognizer, taught: str) -> None:
    """What lies still gives no new encounter, so its stored one is judged again."""
    memory, claims = recognizer.memory, []
    for encounter_id in recognizer.sightings.encounters_in_view():
        placement = memory.placements.get(encounter_id)
        if placement is None or placement.object_id == taught:
            continue
        record = memory.objects[placement.object_id]
        if record.name or record.ignored:
            continue
        as_if_new = replace(memory.encounters[encounter_id], id=derived_id("again", encounter_id))
        judgement = recognizer.method.judge(
            as_if_new, {record.id, *memory.apart_from([encounter_id])}
        )
        if judgement.match and judgement.sure and judgement.match.object_id == taught:
            claims.append((judgement.confidence, encounter_id))
    for _, encounter_id in sorted(claims, reverse=True):
        if memory.object_of(encounter_id) not in memory.apart_from(memory.members(taught)):
            grouping.move_if_free(memory, grouping.chain_of(memory, encounter_id), taught)


def _note_answers(
    recognizer: Recognizer, encounter_id: str, known: ObjectRecord | None, among_named: Judgement
) -> None:
    """Teaching says that this is what the name meant before, and is not what other names mean."""
    memory = recognizer.memory
    if known:
        earlier = [i for i in memory.members(known.id) if i != encounter_id]
        taught = [i for i in earlier if memory.placements[i].taught]
        pair_with_closest(recognizer, encounter_id, taught or earlier, True, TEACHING)
    if among_named.candidates:
        rival = memory.members(among_named.candidates[0].object_id)
        taught = [i for i in rival if memory.placements[i].taught]
        pair_with_closest(recognizer, encounter_id, taught or rival, False, TEACHING)


def _resembled(among_named: Judgement) -> tuple[str, ...]:
    return tuple(
        candidate.object_id
        for candidate in among_named.candidates
        if candidate == among_named.match or candidate.probability >= _RESEMBLANCE
    )


def _taken_from_others(memory: Memory, outcome: MemoryUpdate) -> int:
    """How many encounters came over without their whole object."""
    rows = (row for row, _ in memory.edits if isinstance(row, Placement))
    moved = {row.id for row in rows if memory.resolve(row.object_id) != outcome.object_id}
    return len(moved.intersection(memory.members(outcome.object_id)))


def _sentence(
    recognizer: Recognizer, outcome: MemoryUpdate, encounter: Encounter, gained: bool
) -> str:
    label = recognizer.memory.label(outcome.object_id)
    views = count(len(encounter.views), "view")
    sentence = f"{label} gained {views}." if gained else f"Learnt {label} from {views}."
    if outcome.joined:
        others = " and ".join(f"object {short(i)}" for i in outcome.joined)
        sentence += f" It was joined with {others}, seen earlier."
    if taken := _taken_from_others(recognizer.memory, outcome):
        sentence += f" It took {count(taken, 'earlier encounter')} from other objects."
    if outcome.resembles:
        others = " and ".join(map(recognizer.memory.label, outcome.resembles))
        sentence += f" It resembles {others}; merge them if they are one object."
    return sentence
