"""What the operator can put right. Each correction is one transaction, and safe to repeat."""

import heapq
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from follower_ros.core.identity import clean_name, match_id, short
from follower_ros.core.text import count
from follower_ros.errors import Conflict, NeedsConfirmation, StoreError
from follower_ros.recognition import grouping, outcomes, rejudging, retention
from follower_ros.recognition import undo as history
from follower_ros.recognition.memory import Memory
from follower_ros.recognition.outcomes import MemoryUpdate
from follower_ros.recognition.questions import pictured
from follower_ros.recognition.recognizer import Recognizer
from follower_ros.recognition.records import MERGE, REJECTION, ObjectRecord, Pair, Row, Tally

_RETRACTED = 64
"""Of forgotten encounters, those that a live view may still show with their object's name."""


def rename(recognizer: Recognizer, target: str, name: str) -> MemoryUpdate:
    memory = recognizer.memory
    record, name = memory.find(target), clean_name(name)
    holder = memory.named(name)
    if holder and holder.id != record.id:
        raise Conflict(f'Another object is called "{holder.name}". Merge them if they are one.')
    with recognizer.change() as outcome:
        message = f'Renamed {memory.label(record.id)} to "{name}".'
        remark = " It is no longer ignored." * (record.ignored and not record.name)
        memory.put(replace(record, name=name, ignored=record.ignored and bool(record.name)))
        if not record.name:  # The name is for what was shown, so no repair may part the two.
            grouping.confirm(memory, [memory.shown(record.id)])
        conclude(recognizer, outcome, record.id, message, remark)
    return outcome


def merge(recognizer: Recognizer, source: str, into: str) -> MemoryUpdate:
    memory = recognizer.memory
    going, staying = memory.find(source).id, memory.find(into).id
    if going == staying:
        return MemoryUpdate(message="Those are one object already.", object_id=staying)
    with recognizer.change() as outcome:
        message = f"Merged {memory.label(going)} into {memory.label(staying)}."
        moved, there = memory.members(going), memory.members(staying)
        for encounter_id in moved:
            _take_back(memory, encounter_id, same=False, about=staying)
        taught = [i for i in there if memory.assignments[i].taught]
        pair_with_closest(recognizer, memory.shown(going), taught or there, True, "correction")
        grouping.merge(memory, going, staying)
        grouping.confirm(memory, [*moved, *there])  # or a repair would part them again
        remark = grouping.changed_ignoring(memory, staying) + grouping.dropped_names(memory)
        conclude(recognizer, outcome, staying, message, remark)
    return outcome


def reassign(recognizer: Recognizer, encounter: str, to: str) -> MemoryUpdate:
    """Move one encounter to an object, or with no `to` to a new one."""
    memory = recognizer.memory
    encounter_id = match_id(encounter, memory.assignments, "stored encounter")
    source = memory.object_of(encounter_id)
    target = memory.find(to).id if to.strip() else None
    left = [i for i in memory.members(source) if i != encounter_id]
    with recognizer.change() as outcome:
        if target != source:
            _take_back(memory, encounter_id, same=True, about=source)
            pair_with_closest(recognizer, encounter_id, left, False, "correction")
        if target and target != source:
            _take_back(memory, encounter_id, same=False, about=target)
            pair_with_closest(recognizer, encounter_id, memory.members(target), True, "correction")
        object_id = source if target == source else grouping.detach(memory, encounter_id, target)
        grouping.confirm(memory, [encounter_id])
        message = f"Moved encounter {short(encounter_id)} to {memory.label(object_id)}."
        remark = grouping.changed_ignoring(memory, object_id) + grouping.dropped_names(memory)
        conclude(recognizer, outcome, object_id, message, remark)
    return outcome


def ignore(recognizer: Recognizer, target: str, ignored: bool = True) -> MemoryUpdate:
    memory = recognizer.memory
    record = memory.find(target)
    with recognizer.change() as outcome:
        memory.put(replace(record, ignored=ignored))
        verb = "Ignoring" if ignored else "No longer ignoring"
        conclude(recognizer, outcome, record.id, f"{verb} {memory.label(record.id)}.")
    return outcome


def forget(recognizer: Recognizer, target: str | None, confirmed: bool) -> MemoryUpdate:
    """Erase one object, or with no `target` all of them, leaving nothing that could restore it."""
    memory = recognizer.memory
    records = list(memory.objects.values()) if target is None else [memory.find(target)]
    ids = {record.id for record in records}
    members = {i for object_id in ids for i in memory.members(object_id)}
    what = count(len(ids), "object") if target is None else memory.label(records[0].id)
    what += f", with {count(len(members), 'encounter')}"
    if not confirmed:
        raise NeedsConfirmation(f"This would erase {what}, for good. Confirm it to go ahead.")
    latest = heapq.nlargest(_RETRACTED, members, key=lambda i: memory.assignments[i].number)
    retractions = [outcomes.retracted(outcomes.of_stored(memory, i)) for i in reversed(latest)]
    with recognizer.change() as outcome:
        if target is None:
            _erase_all(memory)
        else:
            _erase_object(memory, records[0])
        history.mark_irreversible(memory)
        memory.put(replace(memory.tally, has_traces=True))
        outcome.message = f"Erased {what}."
    outcome.recognitions += retractions + recognizer.retract_unstored(everything=target is None)
    unstored = recognizer.association.unstored
    for found in [one for one in unstored.values() if one.maybe and not memory.named(one.maybe)]:
        now = replace(found, revision=found.revision + 1, maybe="", maybe_confidence=0.0)
        unstored[found.encounter.id] = now
        outcome.recognitions.append(replace(now, revised=True))
    return outcome


def undo(recognizer: Recognizer, operation_id: str) -> MemoryUpdate:
    """Take an operation back, and judge anew what the robot has learnt that may rest on it."""
    memory = recognizer.memory
    operation = history.find_operation(memory, operation_id)
    if operation.undone:
        return MemoryUpdate(message=f"That was already undone: {operation.description}")
    rejection = any(isinstance(row, Pair) and row.origin == REJECTION for _, row in operation.edits)
    with recognizer.change() as outcome:
        meanwhile = history.undo(memory, operation, recognizer.clock())
        # The sightings that a rejection gave to the stranger would otherwise go with its object.
        returned = meanwhile.owners.keys() - memory.assignments.keys() if rejection else set()
        for table in (memory.sightings, memory.places):
            for encounter_id in returned & table.keys():
                memory.put(replace(table[encounter_id], object_id=meanwhile.owners[encounter_id]))
        rejudging.rejudge_stored(recognizer, meanwhile)
        outcome.message = f"Undone: {operation.description}"
    for encounter_id in returned:
        recognizer.association.reassign(encounter_id, meanwhile.owners[encounter_id])
    outcome.recognitions += rejudging.rejudge_unstored(recognizer, meanwhile)
    with suppress(StoreError):  # The undo is on disk, and the next save tries these again.
        recognizer.save_sightings()
    return outcome


def pair_with_closest(
    recognizer: Recognizer, encounter_id: str, others: Sequence[str], same: bool, origin: str
) -> None:
    """Count something that the operator did as an answer about the closest of the others."""
    if others:
        distance, other = min((recognizer.method.distance(encounter_id, i), i) for i in others)
        grouping.add_pair(recognizer.memory, encounter_id, other, same, distance, origin)


def _erase_object(memory: Memory, record: ObjectRecord) -> None:
    members, former_ids = memory.members(record.id), memory.former_ids(record.id)
    history.drop_operations_on(memory, {record.id, *members, *former_ids}, record.name)
    for former in former_ids:
        memory.remove(memory.aliases[former])
    for encounter_id in members:
        retention.erase_encounter(memory, encounter_id)


def _erase_all(memory: Memory) -> None:
    """Only the operator's preferences stay, and the receipts that keep a retry from counting."""
    for object_id in list(memory.objects):
        retention.drop_object(memory, object_id)
    rows: list[Row] = [*memory.operations.values(), *memory.aliases.values()]
    rows += [*memory.sightings.values(), *memory.places.values(), *memory.tombstones.values()]
    for row in rows:
        memory.remove(row)
    memory.put(Tally(number=memory.tally.number, fresh_start=memory.next_number()))


def _take_back(memory: Memory, encounter_id: str, *, same: bool, about: str) -> None:
    """Remove the answers between an encounter and an object that a correction contradicts."""
    for pair in memory.pairs_of(encounter_id):
        if pair.same == same and memory.object_of(pair.other(encounter_id)) == about:
            memory.remove(pair)


def conclude(
    recognizer: Recognizer,
    outcome: MemoryUpdate,
    object_id: str,
    message: str,
    remark: str = "",
    unstored: Mapping[str, str] | None = None,
) -> None:
    """End a correction. `unstored` has the objects of any sightings that it takes from them.

    An undo repeats the `message`, and not the `remark` on how things stand, which is false by then.
    """
    memory = recognizer.memory
    # A question about what the operator has just settled would only be asked in vain.
    settled = {after.id for _, after in memory.edits if after is not None}
    for question in list(memory.questions.values()):
        own = memory.objects[memory.object_of(question.encounter_id)]
        joined = question.kind == MERGE and memory.objects_of(pictured(question)) == {own.id}
        if question.encounter_id in settled or own.ignored or joined:
            memory.remove(question)
    outcome.object_id = object_id
    outcome.message = message + remark
    outcome.operation_id = history.record_operation(
        memory, message, lambda regrouped: {**recognizer.unstored_of(regrouped), **(unstored or {})}
    )
