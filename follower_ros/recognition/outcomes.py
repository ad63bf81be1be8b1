"""What the recognizer tells its callers."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from follower_ros.core.encounter import Encounter
from follower_ros.core.sighting import Sighting
from follower_ros.recognition import grouping
from follower_ros.recognition.memory import Memory
from follower_ros.recognition.method import THRESHOLDS, Decision, Judgement
from follower_ros.recognition.questions import question_about
from follower_ros.recognition.records import (
    OPERATOR,
    SYSTEM,
    Assignment,
    Candidate,
    ObjectRecord,
    Question,
)
from follower_ros.recognition.sightings import sighting_of

KNOWN = "known"
NEW = "new"
ASKING = "asking"
IGNORED = "ignored"


@dataclass(frozen=True)
class Recognition:
    """What an encounter is taken to show. See msg/Recognition.msg."""

    encounter: Encounter
    revision: int
    status: str
    object_id: str
    name: str
    distance: float | None
    confidence: float
    decided_by: str = SYSTEM
    question_id: str = ""
    revised: bool = False
    maybe: str = ""
    maybe_confidence: float = 0.0


@dataclass
class MemoryUpdate:
    """All that one call did."""

    recognitions: list[Recognition] = field(default_factory=list)
    """To publish: first the encounter that the call was about, then any that changed with it."""
    judgement: Judgement | None = None
    """The unaided decision, before the encounter was stored."""
    question: Question | None = None
    """A question that the call opened."""
    message: str = ""
    operation_id: str = ""
    object_id: str = ""
    resembles: tuple[str, ...] = ()
    joined: tuple[str, ...] = ()
    """The unnamed objects that a lesson was taken for."""


def of_judgement(
    memory: Memory, encounter: Encounter, judgement: Judgement, revision: int
) -> Recognition:
    """The recognition of an encounter that is not stored."""
    record = memory.objects[judgement.match.object_id] if judgement.match else ObjectRecord("", 0)
    status = (
        IGNORED
        if judgement.decision is Decision.EMPTY or record.ignored
        else KNOWN
        if record.id
        else NEW
    )
    distance = judgement.candidates[0].distance if judgement.candidates else None
    found = Recognition(
        encounter, revision, status, record.id, record.name, distance, judgement.confidence
    )
    return with_maybe(memory, found, judgement.named)


def with_maybe(memory: Memory, found: Recognition, named: Candidate | None) -> Recognition:
    """`named` is the likeliest object that has a name."""
    record = memory.objects.get(memory.resolve(named.object_id)) if named else None
    if not (named and record and record.name) or found.name or named.probability < THRESHOLDS.maybe:
        return found
    stored = found.encounter.id in memory.assignments
    if stored and not grouping.may_be_one(memory, found.object_id, record.id):
        return found
    return replace(found, maybe=record.name, maybe_confidence=named.probability)


def retracted(found: Recognition) -> Recognition:
    """The next revision of a recognition whose object is forgotten."""
    return Recognition(
        found.encounter, found.revision + 1, NEW, "", "", None, 1.0, OPERATOR, revised=True
    )


def revise(memory: Memory, in_view: Iterable[str]) -> list[Recognition]:
    """Give a new revision to each stored encounter that the open transaction has news of.

    News of a whole object goes out with its latest encounter, and with those in view.
    """
    changed: dict[str, None] = {}
    added = set()
    for before, after in memory.edits:
        row = after or before
        if isinstance(after, Assignment):
            changed[after.id] = None
            if before is None:
                added.add(after.id)
        elif isinstance(row, Question) and not (before and after):
            changed[row.encounter_id] = None
        elif isinstance(after, ObjectRecord) and before is not None and memory.size(after.id):
            changed[memory.newest(after.id)] = None
            changed.update({i: None for i in in_view if memory.objects_of([i]) == {after.id}})
    recognitions = []
    for encounter_id in sorted(changed, key=lambda i: i not in added):
        assignment = memory.assignments.get(encounter_id)
        if assignment is None:
            continue
        if encounter_id not in added:
            memory.put(replace(assignment, revision=assignment.revision + 1))
        recognitions.append(
            replace(of_stored(memory, encounter_id), revised=encounter_id not in added)
        )
    return recognitions


def of_stored(memory: Memory, encounter_id: str) -> Recognition:
    assignment = memory.assignments[encounter_id]
    record = memory.objects[assignment.object_id]
    question = question_about(memory, encounter_id)
    if record.ignored:
        status = IGNORED
    elif question:
        status = ASKING
    else:
        status = NEW if record.number == assignment.number else KNOWN
    return Recognition(
        memory.encounters[encounter_id],
        assignment.revision,
        status,
        record.id,
        record.name,
        assignment.distance,
        assignment.confidence,
        assignment.decided_by,
        question.id if status == ASKING and question else "",
    )


def as_sighting(found: Recognition) -> Sighting:
    seen = sighting_of(found.encounter, found.object_id, found.confidence)
    seen = replace(seen, maybe=found.maybe, maybe_confidence=found.maybe_confidence)
    return replace(seen, name=found.name, status=found.status)


def wording(memory: Memory, judgement: Judgement) -> str:
    """What pictures of one thing show, as a sentence."""
    sure = f"({judgement.confidence:.0%} sure)"
    if judgement.match:
        return f"It is {memory.label(judgement.match.object_id)} {sure}."
    likely = [c for c in judgement.candidates if c.probability >= THRESHOLDS.worth_a_look]
    if (named := judgement.named) and named.probability >= THRESHOLDS.maybe:
        likely = [named, *(c for c in likely if c != named)]
    if likely:
        options = " or ".join(f"{memory.label(c.object_id)} ({c.probability:.0%})" for c in likely)
        return f"It may be {options}, but the robot is not sure enough to say so."
    empty = judgement.decision is Decision.EMPTY
    return f"It is {'no object' if empty else 'nothing that the robot knows'} {sure}."
