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
from follower_ros.recognition.places.evidence import TWINS
from follower_ros.recognition.recognizer import Recognizer
from follower_ros.recognition.records import SYSTEM, TEACHING, Alias, Assignment, ObjectRecord
from follower_ros.recognition.validation import check_encounter

_RESEMBLANCE = 0.25
_MOST_JOINED = 4


def teach(
    recognizer: Recognizer, encounter: Encounter, name: str, class_name: str = "", seen_as: str = ""
) -> MemoryUpdate:
    """A known name gains views. A new one goes to the unnamed object that it surely is, if any.

    Where a known name is on another thing beside it, the name moves to the one that is shown.
    `seen_as` is the id under which a camera shows the thing, if that is not the encounter's.
    """
    memory = recognizer.memory
    name = clean_name(name)
    class_name = clean_name(class_name) if class_name.strip() else ""
    if repeat := already_taught(recognizer, encounter.id):
        return repeat
    check_encounter(memory, encounter)
    known = memory.named(name)
    namesakes = _namesakes(recognizer, encounter, known.id, seen_as) if known else []
    beside = memory.objects_of(encounter.visible_with)
    beside.update([known.id] if known and namesakes else [])
    judgement = recognizer.judge.by_appearance(encounter, beside)
    twins = _unnamed_matches(recognizer, encounter, beside)
    before = recognizer.association.stored_predecessor(encounter)
    unnamed = None if known else next(iter(twins), None)
    was_ignored = {
        i for i in [*twins, known.id if known else ""] if i and memory.objects[i].ignored
    }
    not_rivals = {row.id for row in memory.objects.values() if not row.name or row is known}
    among_named = recognizer.judge.by_appearance(encounter, not_rivals)

    with recognizer.change() as outcome:
        object_id = recognizer.store(encounter, judgement, known.id if known else unnamed)
        assignment = replace(memory.assignments[encounter.id], taught=True)
        memory.put(assignment)
        grouping.confirm(memory, [encounter.id])
        record = memory.objects[object_id]
        if class_name:
            record = replace(record, taught_class=class_name, lesson_number=assignment.number)
        memory.put(replace(record, name=record.name or name, ignored=False))
        other = _part_from(recognizer, encounter, namesakes) if namesakes else ""
        for twin, confidence in twins.items():
            _join(memory, twin, object_id, confidence)
        if before:
            with grouping.naming(memory, object_id, 1.0):
                grouping.move_if_free(memory, grouping.chain_of(memory, before.id), object_id)
            if memory.object_of(before.id) == object_id:  # Or a repair would part them by looks.
                memory.put(
                    replace(memory.assignments[encounter.id], chain=grouping.chain_key(before))
                )
        _note_answers(recognizer, encounter.id, known, among_named)
        recognizer.association.name_stored_in_view()
        recognizer.association.repair(recognizer.method.repairs(encounter.id))
        outcome.judgement = judgement
        outcome.object_id = object_id
        outcome.resembles = _resembled(among_named)
        merged = (row.id for _, row in memory.edits if isinstance(row, Alias))
        joined = (i for i in [unnamed, *merged] if i and memory.resolve(i) == object_id)
        outcome.joined = tuple(joined)
        outcome.message = _sentence(recognizer, outcome, encounter, gained=known is not None)
        if namesakes:
            fate = f"is now {memory.label(memory.resolve(other))}" if other else "has lost it"
            outcome.message += f" Another thing in view had that name, and {fate}."
        if object_id in map(memory.resolve, was_ignored):
            outcome.message += " It is no longer ignored."
        outcome.operation_id = recognizer.record_operation(f"Taught {memory.label(object_id)}.")
        memory.acknowledge(encounter.id, operation_id=outcome.operation_id)
    recognizer.sightings.note_stored(encounter)
    association = recognizer.association
    for namesake in (one for one in namesakes if one.id in association.unstored):
        apart = replace(namesake, visible_with=(*namesake.visible_with, encounter.id))
        found = association.note_unstored(apart, association.judge(apart))
        outcome.recognitions.append(replace(found, revised=True))
    if seen_as:
        shown = replace(encounter, id=seen_as, continues=encounter.id, final=True)
        found = association.note_unstored(shown, association.judge(shown))
        outcome.recognitions += [found, *association.displace_rivals(found)]
    return outcome


def rehearse(recognizer: Recognizer, lesson: Encounter) -> None:
    """Ask for the verification that teaching it will want, and change nothing."""
    check_encounter(recognizer.memory, lesson)
    _unnamed_matches(recognizer, lesson, recognizer.memory.objects_of(lesson.visible_with))


def already_taught(recognizer: Recognizer, encounter_id: str) -> MemoryUpdate | None:
    """The reply to a repeated request, if this is one."""
    memory = recognizer.memory
    if encounter_id not in memory.assignments:
        return None
    object_id = memory.object_of(encounter_id)
    receipt = memory.receipts.get(encounter_id)
    return MemoryUpdate(
        message=f"This was already taught as {memory.label(object_id)}.",
        operation_id=receipt.operation_id if receipt else "",
        object_id=object_id,
    )


def _namesakes(
    recognizer: Recognizer, lesson: Encounter, object_id: str, seen_as: str
) -> list[Encounter]:
    """The things beside the lesson's that are taken for the object, each with its place."""
    memory, unstored, found = recognizer.memory, recognizer.association.unstored, []
    for i in (i for i in lesson.visible_with if i not in (seen_as, lesson.continues)):
        if memory.objects_of([i]) == {object_id}:
            record = recognizer.places.record(i)
            found.append(replace(memory.encounters[i], place=record.place if record else None))
        elif i in unstored and memory.resolve(unstored[i].object_id) == object_id:
            found.append(unstored[i].encounter)
    return found


def _part_from(recognizer: Recognizer, lesson: Encounter, namesakes: list[Encounter]) -> str:
    """Move what the lesson's object holds of the other things to a new one, and return its id.

    A track goes by what it was followed to, and else by which of them it is more like.
    """
    memory, association = recognizer.memory, recognizer.association
    taught = memory.object_of(lesson.id)
    earlier = [i for i in memory.members(taught) if i != lesson.id]

    def tracks(things: list[Encounter]) -> set[str]:
        rows = [memory.assignments.get(one.id) for one in things]
        rows += map(association.stored_predecessor, things)
        return {grouping.chain_key(row) for row in rows if row}

    def remoteness(thing: Encounter, own: str) -> float:
        probe = replace(thing, id=derived_id("again", thing.id))
        lies = recognizer.places.of(own)
        there = bool(lies and thing.place and lies.place.coincides(thing.place))
        return recognizer.method.compare(probe, own).distance - 2 * TWINS * there

    theirs, ours, leaving = tracks(namesakes), tracks([lesson]), []
    for own, chain in grouping.isolate_chains(memory, earlier).items():
        track = grouping.chain_key(memory.assignments[chain[0]])
        # An earlier lesson is given up only for a clear difference.
        margin = TWINS * any(memory.assignments[i].taught for i in chain)
        nearer = min(remoteness(one, own) for one in namesakes) + margin < remoteness(lesson, own)
        if track in theirs or (nearer and track not in ours):
            leaving += chain
        grouping.dissolve(memory, own, taught)
    if not leaving:
        return ""
    other = grouping.move(memory, leaving, None)
    for encounter_id in leaving:
        memory.put(replace(memory.assignments[encounter_id], taught=False, decided_by=SYSTEM))
        for pair in memory.pairs_of(encounter_id):
            if not memory.agrees_with(pair):
                memory.remove(pair)
    pair_with_closest(recognizer, lesson.id, leaving, False, TEACHING)
    return other


def _unnamed_matches(
    recognizer: Recognizer, lesson: Encounter, beside: set[str]
) -> dict[str, float]:
    """The unnamed object that it surely is, and any ignored ones that would still claim it.

    Each comes with the confidence that passed the gate.
    """
    judge, memory = recognizer.judge, recognizer.memory
    found: dict[str, float] = {}
    while len(found) < _MOST_JOINED:
        judgement = judge.by_appearance(lesson, beside.union(found))
        if not judgement.match:
            break
        record = memory.objects[judgement.match.object_id]
        if record.name or (found and not record.ignored):
            break
        if not judge.passes(confidence := judge.joining_confidence(lesson, record.id)):
            break
        found[record.id] = confidence
    return found


def _join(memory: Memory, twin: str, taught: str, confidence: float) -> None:
    """The lesson is the operator's later word, so it outweighs having been ignored."""
    record = memory.objects[twin]
    for row in (memory.assignments[i] for i in memory.members(twin)):
        if row.decided_by == SYSTEM:
            memory.put(replace(row, confidence=confidence))
    if twin != taught:
        memory.put(replace(record, ignored=False))
        grouping.merge_if_free(memory, twin, taught)
        if twin in memory.objects:
            memory.put(record)


def _note_answers(
    recognizer: Recognizer, encounter_id: str, known: ObjectRecord | None, among_named: Judgement
) -> None:
    """Teaching says that this is what the name meant before, and is not what other names mean."""
    memory = recognizer.memory
    if known:
        earlier = [i for i in memory.members(known.id) if i != encounter_id]
        taught = [i for i in earlier if memory.assignments[i].taught]
        pair_with_closest(recognizer, encounter_id, taught or earlier, True, TEACHING)
    if among_named.candidates:
        rival = memory.members(among_named.candidates[0].object_id)
        taught = [i for i in rival if memory.assignments[i].taught]
        pair_with_closest(recognizer, encounter_id, taught or rival, False, TEACHING)


def _resembled(among_named: Judgement) -> tuple[str, ...]:
    return tuple(
        candidate.object_id
        for candidate in among_named.candidates
        if candidate == among_named.match or candidate.probability >= _RESEMBLANCE
    )


def _taken_from_others(memory: Memory, outcome: MemoryUpdate) -> int:
    """How many encounters came over without their whole object."""
    were_in = {
        row.id: row.object_id for row, _ in memory.edits[::-1] if isinstance(row, Assignment)
    }
    moved = {i for i, own in were_in.items() if memory.resolve(own) != outcome.object_id}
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
