"""Naming what the operator shows."""

from dataclasses import replace

from follower_ros.core.encounter import Encounter
from follower_ros.core.identity import clean_name
from follower_ros.core.text import count
from follower_ros.recognition import grouping
from follower_ros.recognition.corrections import pair_with_closest
from follower_ros.recognition.method import Judgement
from follower_ros.recognition.outcomes import Outcome
from follower_ros.recognition.recognizer import Recognizer
from follower_ros.recognition.records import TEACHING, ObjectRecord
from follower_ros.recognition.undo import record_operation
from follower_ros.recognition.validation import check_encounter

_RESEMBLANCE = 0.25


def teach(recognizer: Recognizer, encounter: Encounter, name: str, class_name: str = "") -> Outcome:
    """A known name gains views. A new one goes to the unnamed object that matches, or a new one."""
    memory = recognizer.memory
    name = clean_name(name)
    class_name = clean_name(class_name) if class_name.strip() else ""
    if repeat := already_taught(recognizer, encounter.id):
        return repeat
    check_encounter(memory, encounter)
    known = memory.named(name)
    judgement = recognizer.method.judge(encounter, ())
    unnamed = _unnamed_match(recognizer, judgement)
    not_rivals = {row.id for row in memory.objects.values() if not row.name or row is known}
    among_named = recognizer.method.judge(encounter, not_rivals)

    with recognizer.change() as outcome:
        object_id = recognizer.store(encounter, judgement, known.id if known else unnamed)
        memory.put(replace(memory.placements[encounter.id], taught=True))
        grouping.confirm(memory, [encounter.id])
        record = memory.objects[object_id]
        class_name = class_name or record.taught_class
        memory.put(
            replace(record, name=record.name or name, taught_class=class_name, ignored=False)
        )
        _note_answers(recognizer, encounter.id, known, among_named)
        if known and unnamed:
            grouping.merge_if_free(memory, unnamed, object_id)
        grouping.repair(memory, recognizer.method.repairs(encounter.id))
        outcome.judgement = judgement
        outcome.object_id = object_id
        outcome.resembles = _resembled(among_named)
        outcome.message = _sentence(recognizer, outcome, encounter, gained=known is not None)
        outcome.operation_id = record_operation(memory, f"Taught {memory.label(object_id)}.")
        memory.acknowledge(encounter.id, operation_id=outcome.operation_id)
    return outcome


def already_taught(recognizer: Recognizer, encounter_id: str) -> Outcome | None:
    """The reply to a repeated request, if this is one."""
    memory = recognizer.memory
    if encounter_id not in memory.placements:
        return None
    object_id = memory.object_of(encounter_id)
    receipt = memory.receipts.get(encounter_id)
    return Outcome(
        message=f"This was already taught as {memory.label(object_id)}.",
        operation_id=receipt.operation_id if receipt else "",
        object_id=object_id,
    )


def _unnamed_match(recognizer: Recognizer, judgement: Judgement) -> str | None:
    if judgement.match is None:
        return None
    record = recognizer.memory.objects[judgement.match.object_id]
    return None if record.name or record.ignored else record.id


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


def _sentence(recognizer: Recognizer, outcome: Outcome, encounter: Encounter, gained: bool) -> str:
    label = recognizer.memory.label(outcome.object_id)
    views = count(len(encounter.views), "view")
    sentence = f"{label} gained {views}." if gained else f"Learnt {label} from {views}."
    if outcome.resembles:
        others = " and ".join(map(recognizer.memory.label, outcome.resembles))
        sentence += f" It resembles {others}; merge them if they are one object."
    return sentence
