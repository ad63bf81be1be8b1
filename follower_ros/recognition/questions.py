"""When a question may be asked, and what its answer does to memory."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from follower_ros.core.identity import derived_id, match_id
from follower_ros.errors import InvalidInput
from follower_ros.recognition import grouping
from follower_ros.recognition.memory import Memory
from follower_ros.recognition.method import FIRST_QUESTIONS, Ask
from follower_ros.recognition.records import MERGE, SYSTEM, Assignment, Candidate, Question
from follower_ros.recognition.settings import RecognitionSettings

SAME = "same"
NONE = "none"
NOT_AN_OBJECT = "not_an_object"
CANT_TELL = "cant_tell"
VERDICTS = (SAME, NONE, NOT_AN_OBJECT, CANT_TELL)

# What a question's receipt says in place of a verdict.
EXPIRED = "expired"
WITHDRAWN = "withdrawn"

_HOUR = 3600.0
_MAX_OPTIONS = 3
_OPEN_TO_ALL = 0.5
"""The share of the hourly and the open questions that may be about unnamed things alone."""
_KEPT_FOR_NAMES = 2
"""Of the questions that the effort allows."""


@dataclass(frozen=True)
class Answer:
    question_id: str
    verdict: str
    object_ids: tuple[str, ...] = ()
    """With `same`: ids or names of the chosen candidates. May be empty when there is only one."""


def may_ask(memory: Memory, settings: RecognitionSettings, now: float) -> bool:
    if settings.asking == "never" or len(memory.questions) >= settings.max_open_questions:
        return False
    if 0 < settings.max_questions_per_hour <= len(_last_hour(memory, now)):
        return False
    if settings.asking == "always" or settings.method == "paper":
        return True
    return memory.tally.questions + 1 <= _allowed(memory, settings)


def must_give_way(memory: Memory, settings: RecognitionSettings, ask: Ask, now: float) -> bool:
    """Whether a question would use what is kept for named objects and their look-alikes.

    A room holds many more things than were taught, and they would take every question.
    """
    if settings.method == "paper" or not memory.named_ids:
        return False
    shown = memory.objects_of([ask.encounter_id, *(c.encounter_id for c in ask.candidates)])
    if any(memory.objects[i].name for i in shown):
        return False
    return (
        len(memory.questions) >= _OPEN_TO_ALL * settings.max_open_questions
        or 0 < _OPEN_TO_ALL * settings.max_questions_per_hour <= len(_last_hour(memory, now))
        or memory.tally.questions + 1 + _KEPT_FOR_NAMES > _allowed(memory, settings)
    )


def open_question(
    memory: Memory, settings: RecognitionSettings, ask: Ask, now: float
) -> Question | None:
    """Store the question, unless it has nothing to show or its encounter is already asked about."""
    shown = options(memory, [c for c in ask.candidates if c.encounter_id != ask.encounter_id])
    if not shown or question_about(memory, ask.encounter_id):
        return None
    question = Question(
        derived_id("question", ask.encounter_id, memory.next_number()),
        ask.kind,
        ask.encounter_id,
        shown[:_MAX_OPTIONS],
        asked=now,
        expires=now + settings.question_lifetime,
    )
    memory.put(question)
    asked_at = (*_last_hour(memory, now), now) if settings.max_questions_per_hour else ()
    memory.put(replace(memory.tally, questions=memory.tally.questions + 1, asked_at=asked_at))
    return question


def expire(memory: Memory, now: float) -> None:
    """Close the questions whose time is up, on a clock that may have stepped back."""
    for question in list(memory.questions.values()):
        lifetime = question.expires - question.asked
        ahead = question.asked - now if now else 0  # simulated time is 0 until it is first heard
        if question.expires <= now or ahead > lifetime:
            memory.remove(question)
            memory.acknowledge(question.id, EXPIRED)
        elif ahead > 0:
            memory.put(replace(question, asked=now, expires=now + lifetime))


def reopen(memory: Memory, question: Question, now: float) -> None:
    """Ask a closed question again, if its pictures are still there.

    It gets a new id, so that a late repeat of the first answer is not taken for a second one.
    """
    for encounter_id in pictured(question):
        if receipt := memory.receipts.get(derived_id(CANT_TELL, encounter_id)):
            memory.remove(receipt)
    shown = tuple(c for c in question.candidates if c.encounter_id in memory.assignments)
    subject = question.encounter_id
    if shown and subject in memory.assignments and not question_about(memory, subject):
        again = replace(question, asked=now, expires=now + question.expires - question.asked)
        _ask_anew(memory, again, shown)


def keep_as_shown(memory: Memory, distance: Callable[[str, str], float]) -> None:
    """Withdraw each question in which a picture no longer shows the object that it stood for.

    Where those objects have other pictures, it is asked again with them, under a new id.
    """
    opened = {after.id for before, after in memory.edits if after and not before}
    for question in list(memory.questions.values()):
        subject = question.encounter_id
        stale = [c for c in question.candidates if _left(memory, c.encounter_id, c.object_id)]
        of_another = (
            question.kind == MERGE
            and question.id not in opened
            and _left(memory, subject, _object_before(memory, subject))
        )
        if not (stale or of_another):
            continue
        memory.remove(question)
        memory.acknowledge(question.id, WITHDRAWN)
        mended = (
            _pictured_anew(memory, subject, c, distance) if c in stale else c
            for c in question.candidates
        )
        if not of_another and (shown := tuple(filter(None, mended))):
            _ask_anew(memory, question, shown)


def options(memory: Memory, candidates: Sequence[Candidate]) -> tuple[Candidate, ...]:
    """The candidates under their present objects, each once: two may since have been merged."""
    by_object: dict[str, Candidate] = {}
    for candidate in candidates:
        object_id = memory.object_of(candidate.encounter_id)
        by_object.setdefault(object_id, candidate._replace(object_id=object_id))
    return tuple(by_object.values())


def question_about(memory: Memory, encounter_id: str) -> Question | None:
    return next((q for q in memory.questions.values() if q.encounter_id == encounter_id), None)


def pictured(question: Question) -> set[str]:
    """The encounters that a question shows."""
    return {question.encounter_id, *(c.encounter_id for c in question.candidates)}


def could_not_tell(memory: Memory, encounter_id: str) -> bool:
    """Whether a recent question that showed the encounter got "can't tell"."""
    return derived_id(CANT_TELL, encounter_id) in memory.receipts


def wording(memory: Memory, question: Question) -> str:
    labels = " or ".join(memory.label(c.object_id) for c in options(memory, question.candidates))
    if question.kind == MERGE:
        return f"Is {memory.label(memory.object_of(question.encounter_id))} the same as {labels}?"
    return f"Is this {labels}?"


def chosen_candidates(memory: Memory, question: Question, answer: Answer) -> list[Candidate]:
    if answer.verdict not in VERDICTS:
        allowed = ", ".join(VERDICTS)
        raise InvalidInput(f"The verdict must be one of {allowed}, not {answer.verdict[:40]!r}.")
    if answer.verdict != SAME:
        return []
    shown = options(memory, question.candidates)
    if not answer.object_ids and len(shown) > 1:
        raise InvalidInput("The question has several options; say which in object_ids.")
    picked = {_object_meant(memory, question, text) for text in answer.object_ids}
    return [candidate for candidate in shown if candidate.object_id in picked or not picked]


def apply_answer(
    memory: Memory, question: Question, verdict: str, chosen: Sequence[Candidate]
) -> None:
    subject = question.encounter_id
    if verdict == CANT_TELL:
        for encounter_id in sorted(pictured(question)):
            memory.acknowledge(derived_id(CANT_TELL, encounter_id))
        return
    followed = [i for i in grouping.chain_of(memory, subject) if i != subject]
    if verdict == NOT_AN_OBJECT:
        _set_aside(memory, question)
    else:
        _note_pairs(memory, question, chosen)
        if chosen:
            _join(memory, question, chosen)
        elif memory.object_of(subject) in memory.objects_of(pictured(question) - {subject}):
            grouping.move(memory, grouping.linked(memory, subject), None)
        grouping.reconcile(memory, subject)
    grouping.confirm(memory, [subject])
    # The answer is about the thing, so the rest of its track goes too, unless that was in doubt.
    if pictured(question).isdisjoint(followed):
        grouping.move_if_free(memory, followed, memory.object_of(subject))


def _ask_anew(memory: Memory, question: Question, shown: tuple[Candidate, ...]) -> None:
    question_id = derived_id("question", question.encounter_id, memory.next_number())
    memory.put(replace(question, id=question_id, candidates=shown))


def _left(memory: Memory, encounter_id: str, object_id: str) -> bool:
    """Whether the encounter went to another object, and not with all of its own in a merge."""
    return memory.object_of(encounter_id) != memory.resolve(object_id)


def _object_before(memory: Memory, encounter_id: str) -> str:
    """The encounter's object when the open transaction began."""
    earlier = (row for row, _ in memory.edits if isinstance(row, Assignment))
    return next(
        (r for r in earlier if r.id == encounter_id), memory.assignments[encounter_id]
    ).object_id


def _pictured_anew(
    memory: Memory, subject: str, candidate: Candidate, distance: Callable[[str, str], float]
) -> Candidate | None:
    """The candidate with the picture that is least likely to move as well."""
    object_id = memory.resolve(candidate.object_id)
    members = [i for i in memory.members(object_id) if i != subject]
    if not members:
        return None
    picture = min(
        members,
        key=lambda i: (bool(question_about(memory, i)), memory.assignments[i].decided_by == SYSTEM),
    )
    return Candidate(object_id, picture, distance(subject, picture), candidate.probability)


def _allowed(memory: Memory, settings: RecognitionSettings) -> float:
    return max(FIRST_QUESTIONS, settings.effort * memory.tally.encounters)


def _last_hour(memory: Memory, now: float) -> tuple[float, ...]:
    return tuple(time for time in memory.tally.asked_at if now - _HOUR < time <= now)


def _object_meant(memory: Memory, question: Question, text: str) -> str:
    """An option goes by its name, its id, or the id that it had when the question was asked."""
    now = {c.object_id: memory.object_of(c.encounter_id) for c in question.candidates}
    now.update({object_id: object_id for object_id in now.values()})
    named = memory.named(text)
    if named and named.id in now.values():
        return named.id
    return now[match_id(text, now, "option")]


def _note_pairs(memory: Memory, question: Question, chosen: Sequence[Candidate]) -> None:
    subject = question.encounter_id
    shown = options(memory, question.candidates)
    refused = {c.encounter_id for c in shown if c not in chosen}
    if refused.intersection(grouping.linked(memory, subject)):
        # The operator takes back whatever tied the encounter to what it now differs from.
        for pair in memory.pairs_of(subject):
            if pair.same:
                memory.remove(pair)
    for c in shown:
        grouping.add_pair(memory, subject, c.encounter_id, c in chosen, c.distance, "question")


def _stands_for_object(memory: Memory, question: Question) -> bool:
    """Whether the answer is about all of the encounter's object.

    An unnamed object that began with the encounter holds only what was taken for the same thing.
    """
    record = memory.objects[memory.object_of(question.encounter_id)]
    began_it = memory.members(record.id)[0] == question.encounter_id
    in_doubt = record.id in memory.objects_of([c.encounter_id for c in question.candidates])
    return question.kind == MERGE or (began_it and not record.name and not in_doubt)


def _join(memory: Memory, question: Question, chosen: Sequence[Candidate]) -> None:
    subject = question.encounter_id
    own = memory.object_of(subject)
    same = memory.objects_of([candidate.encounter_id for candidate in chosen])
    group = grouping.linked(memory, subject)
    if _stands_for_object(memory, question) or any(memory.assignments[i].taught for i in group):
        same.add(own)
    target, *others = grouping.by_seniority(memory, same)
    for other in others:
        grouping.merge(memory, other, target)
    if own not in same:
        grouping.move(memory, group, target)


def _set_aside(memory: Memory, question: Question) -> None:
    subject = question.encounter_id
    object_id = memory.object_of(subject)
    if memory.objects[object_id].name or not _stands_for_object(memory, question):
        for pair in memory.pairs_of(subject):
            memory.remove(pair)
        object_id = grouping.detach(memory, subject, None)
    memory.put(replace(memory.objects[object_id], ignored=True))
