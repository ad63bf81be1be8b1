"""Encounters and answers in, decisions out. The node and the evaluator both run this."""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from follower_ros.core.encounter import OBJECT_LIKE, PHOTOS, SECOND, Encounter
from follower_ros.core.free_space import FreeSpace
from follower_ros.core.identity import match_id
from follower_ros.core.recent import Recent
from follower_ros.core.sighting import Sighting
from follower_ros.core.text import spoken
from follower_ros.core.transactions import Journal
from follower_ros.errors import Conflict
from follower_ros.recognition import grouping, outcomes, questions, retention
from follower_ros.recognition.association import Association
from follower_ros.recognition.events import Event, Events
from follower_ros.recognition.judge import Judge
from follower_ros.recognition.maybes import maybes
from follower_ros.recognition.memory import Memory
from follower_ros.recognition.method import THRESHOLDS, Ask, Decision, Judgement, Method
from follower_ros.recognition.outcomes import MemoryUpdate, Recognition
from follower_ros.recognition.paper import PaperMethod
from follower_ros.recognition.places.absence import Absence
from follower_ros.recognition.places.evidence import PlaceEvidence
from follower_ros.recognition.places.regions import Regions
from follower_ros.recognition.places.register import Places
from follower_ros.recognition.questions import Answer
from follower_ros.recognition.records import (
    IDENTITY,
    Assignment,
    Candidate,
    Operation,
    Preference,
    Question,
    Row,
)
from follower_ros.recognition.settings import RecognitionSettings
from follower_ros.recognition.sightings import Sightings
from follower_ros.recognition.undo import record_operation
from follower_ros.recognition.validation import check_encounter
from follower_ros.recognition.verifier import Verifier
from follower_ros.recognition.view_quality import clearest_first
from follower_ros.recognition.write_buffer import owner_of

_UNLEARNABLE_KEPT = 4096
PREFERENCES = ("paused", "effort")
"""What the operator sets in passing, and expects to find so after a restart."""


def chosen_method(memory: Memory, settings: RecognitionSettings) -> Method:
    if settings.method == "paper":
        return PaperMethod(memory, settings)
    from follower_ros.recognition.default import DefaultMethod

    return DefaultMethod(memory, settings)


class Recognizer:
    """Without a journal nothing is persisted. `clock` times questions and sightings.

    Without a verifier, names rest on the backbone alone, and are fewer.
    """

    def __init__(
        self,
        settings: RecognitionSettings,
        journal: Journal[Row] | None = None,
        clock: Callable[[], float] = time.time,
        build_method: Callable[[Memory, RecognitionSettings], Method] = chosen_method,
        verifier: Verifier | None = None,
    ) -> None:
        self.memory = Memory(journal)
        self._configured = settings
        for row in self.memory.preferences.values():
            configured = getattr(settings, row.id)
            if row.configured == configured:
                settings = settings.updated({row.id: type(configured)(row.value)})
        self.method = build_method(self.memory, settings)
        self.memory.on_edit = self.method.edited
        self.full = False
        """Set while the store is at its limit with nothing left to drop: acts like a pause."""
        self.suggestions: dict[str, str] = {}
        """What the naming node takes objects for, by id. No decision rests on them."""
        self.regions = Regions()
        self.clock = clock
        self.sightings = Sightings(self.memory, clock)
        self.places = Places(self.memory, clock)
        self._absence = Absence(self.memory, self.places)
        self._events = Events(self.memory, self.places)
        self._evidence = PlaceEvidence(self.method, self.memory, self.places)
        self.verifier = verifier or Verifier(None)
        self.judge = Judge(self.memory, self.method, self._evidence, self.verifier)
        self.association = Association(
            self.memory, self.judge, self._evidence, self.sightings, self.places
        )
        self._pause = (clock(), math.inf) if settings.paused else (0.0, 0.0)
        """When the latest pause began and ended."""
        self._unlearnable: Recent[str, None] = Recent(_UNLEARNABLE_KEPT)
        """Open encounters that were seen in a pause, or show what has been forgotten."""

    @property
    def settings(self) -> RecognitionSettings:
        return self.method.settings

    @settings.setter
    def settings(self, settings: RecognitionSettings) -> None:
        if settings.paused != self.settings.paused:
            now = self.clock()
            self._pause = (now, math.inf) if settings.paused else (self._pause[0], now)
        self.method.settings = settings

    def save_preferences(self) -> None:
        """Make the pause and the effort outlive a restart."""
        memory = self.memory
        with memory.transaction():
            for name in PREFERENCES:
                values = (float(getattr(s, name)) for s in (self.settings, self._configured))
                row = Preference(name, *values)
                if row.value != row.configured and row != memory.current(row):
                    memory.put(row)
                elif row.value == row.configured and memory.current(row):
                    memory.remove(row)

    def recognize(self, encounter: Encounter) -> MemoryUpdate:
        """Say what an encounter shows, and change nothing."""
        check_encounter(self.memory, encounter)
        judgement = self.judge.judge(encounter, self.memory.objects_of(encounter.visible_with))
        recognition = outcomes.of_judgement(self.memory, encounter, judgement, encounter.revision)
        return MemoryUpdate([recognition], judgement)

    def compare(self, encounter: Encounter, object_id: str) -> Candidate:
        """How likely an encounter shows one object. It changes nothing."""
        check_encounter(self.memory, encounter)
        return self.judge.compare(encounter, object_id)

    def maybes(self, object_id: str) -> list[Candidate]:
        """The things with no name that may be a named object, the likeliest first."""
        return maybes(self, object_id)

    def recognize_together(self, encounters: Sequence[Encounter]) -> list[MemoryUpdate]:
        """Say what each thing in one picture is, with no object twice, and change nothing."""
        for encounter in encounters:
            check_encounter(self.memory, encounter)
        judged = zip(encounters, self.association.judge_together(encounters), strict=True)
        return [
            MemoryUpdate([outcomes.of_judgement(self.memory, e, j, e.revision)], j)
            for e, j in judged
        ]

    def rehearse(self, encounter: Encounter) -> None:
        """Ask for the verification that observing it will want, and change nothing."""
        if encounter.id not in self.memory.encounters:
            check_encounter(self.memory, encounter)
            self.association.judge(self._evidence.with_other_views(encounter))

    def observe(self, encounter: Encounter, *, seen_paused: bool = False) -> MemoryUpdate:
        """Recognise an encounter and, if it is final, learn from it. A repeat does nothing."""
        if encounter.id in self.memory.receipts or encounter.id in self.memory.encounters:
            return MemoryUpdate()
        check_encounter(self.memory, encounter)
        if not encounter.final:
            self.sightings.heard(encounter.source, encounter.end)
        if seen_paused or self.settings.paused or self._spans_pause(encounter):
            self.never_learn([encounter.id])
        encounter = self._evidence.with_other_views(encounter)
        judgement = self.association.judge(encounter)
        if encounter.final and self._worth_storing(encounter, judgement):
            outcome = self._learn(encounter, judgement)
            self.association.unstored.pop(encounter.id, None)
            self.sightings.note_stored(encounter)
        else:
            outcome = MemoryUpdate(
                [self.association.note_unstored(encounter, judgement)], judgement
            )
        outcome.recognitions += self.association.displace_rivals(outcome.recognitions[0])
        return outcome

    def see(
        self, source: str, stamp: int, sightings: Iterable[Sighting], space: FreeSpace | None = None
    ) -> list[Event]:
        """Note all that one camera has in view now. Nothing is written until `save_sightings`."""
        current = []
        for sighting in sightings:
            # The camera may not have heard it yet.
            found = self.association.unstored.get(sighting.encounter_id)
            current.append(replace(sighting, object_id=found.object_id) if found else sighting)
        self.sightings.see(source, stamp, current)
        self.places.see(source, current, space)
        gone = self._absence.look(current, space) if space else []
        shown = {owner_of(self.memory, s.encounter_id, s.object_id) for s in current} - {""}
        return self._events.after_frame(self.clock(), sorted(shown), gone)

    def save_sightings(self) -> None:
        """Write what was seen, and where. If that fails, it is kept for the next time."""
        self.sightings.save()
        self.places.save(self.settings.approach_distance)

    def reconsider(self) -> MemoryUpdate:
        """Judge the things in view again, now that verification has caught up."""
        memory, association = self.memory, self.association

        def maybes() -> set[tuple[str, str, float]]:
            in_view = self.sightings.encounters_in_view()
            found = ((i, association.maybes.get(i)) for i in in_view if i in memory.assignments)
            return {(i, c.object_id, round(c.probability, 1)) for i, c in found if c}

        before = maybes()
        with self.change() as outcome:
            if not self.settings.paused:
                association.name_stored_in_view()
            for encounter_id, *_ in sorted(maybes() - before):
                assignment = memory.assignments[encounter_id]
                memory.put(replace(assignment, revision=assignment.revision + 1))
        outcome.recognitions += association.judge_again(only_unverified=not outcome.recognitions)
        return outcome

    def never_learn(self, encounter_ids: Iterable[str]) -> None:
        """These encounters are recognised if they come, but not stored."""
        self._unlearnable.update(dict.fromkeys(encounter_ids))

    def answer(self, answer: Answer) -> MemoryUpdate:
        """Apply the first answer to a question. The same one again is fine; another is refused."""
        memory = self.memory
        question_id = answer.question_id
        if question_id not in memory.questions:
            closed = [receipt.id for receipt in memory.receipts.values() if receipt.content]
            question_id = match_id(question_id, [*memory.questions, *closed], "open question")
        if question_id not in memory.questions:
            return self._answer_again(question_id, answer)
        question = memory.questions[question_id]
        chosen = questions.chosen_candidates(memory, question, answer)
        text = questions.wording(memory, question)
        with self.change() as outcome:
            memory.remove(question)
            questions.apply_answer(memory, question, answer.verdict, chosen)
            if answer.verdict != questions.CANT_TELL:
                self.association.repair(self.method.repairs(question.encounter_id))
            outcome.object_id = memory.object_of(question.encounter_id)
            outcome.message = self._thanks(answer.verdict, outcome.object_id)
            if answer.verdict == questions.SAME:
                outcome.message += grouping.changed_ignoring(memory, outcome.object_id)
            outcome.message += grouping.dropped_names(memory)
            outcome.operation_id = self.record_operation(
                f"{text} Answered {spoken(answer.verdict)}."
            )
            content = " ".join([answer.verdict, *(c.object_id for c in chosen)])
            memory.acknowledge(question.id, content, outcome.operation_id)
        return outcome

    def expire(self) -> MemoryUpdate:
        """Close the questions whose time is up. The best guesses stand."""
        with self.change() as outcome:
            questions.expire(self.memory, self.clock())
        return outcome

    def retract_unstored(self, everything: bool) -> list[Recognition]:
        """Take back what was said of unstored encounters whose object is forgotten."""
        memory, unstored = self.memory, self.association.unstored
        self.verifier.forget()
        retractions = [
            outcomes.retracted(found)
            for found in unstored.values()
            if found.object_id and memory.resolve(found.object_id) not in memory.objects
        ]
        unstored.update({found.encounter.id: found for found in retractions})
        self.never_learn(unstored if everything else (r.encounter.id for r in retractions))
        return retractions

    @contextmanager
    def change(self) -> Iterator[MemoryUpdate]:
        """A transaction whose outcome gains the recognitions that it revised.

        After the operator's word, the things in view are judged again at once.
        """
        memory, outcome = self.memory, MemoryUpdate()
        with memory.transaction():
            yield outcome
            questions.keep_as_shown(memory, self.method.distance)
            revised = outcomes.revise(memory, self.sightings.encounters_in_view())
            outcome.recognitions = list(map(self._with_maybe, revised))
            by_operator = any(isinstance(after, Operation) for _, after in memory.edits)
        if by_operator:
            outcome.recognitions += self.association.judge_again()

    def record_operation(self, description: str) -> str:
        """Inside a change, make it one that can be undone. Returns its id, if it did anything."""
        return record_operation(self.memory, description, self.unstored_of)

    def unstored_of(self, object_ids: Iterable[str]) -> dict[str, str]:
        """The encounters of these objects that left only a sighting or a place.

        Each comes with the object's id as it was noted, which may be a former one.
        """
        return {
            record.id: record.object_id
            for object_id in sorted(self.memory.objects.keys() & set(object_ids))
            for records in (self.sightings.records_of, self.places.records_of)
            for record in records(object_id)
            if record.id not in self.memory.assignments
        }

    def store(self, encounter: Encounter, judgement: Judgement, object_id: str | None) -> str:
        """Inside a change, add an encounter to an object or to a new one, whose id is returned."""
        memory = self.memory
        number = memory.next_number()
        object_id = object_id or grouping.new_object(memory, encounter.id, number)
        seen_at = None if encounter.source == PHOTOS else self.sightings.time_of(encounter)
        views, clarity = clearest_first(encounter)
        memory.put(replace(encounter, place=None, views=views))
        before = self.association.stored_predecessor(encounter)
        memory.put(
            Assignment(
                encounter.id,
                number,
                object_id,
                distance=judgement.candidates[0].distance if judgement.candidates else None,
                confidence=judgement.confidence,
                revision=self.association.next_revision(encounter),
                seen_at=seen_at,
                clarity=clarity,
                chain=grouping.chain_key(before)
                if before and before.object_id == object_id
                else "",
            )
        )
        if seen_at is not None:
            self.places.store(encounter.id, encounter.place, seen_at)
        return object_id

    def _learn(self, encounter: Encounter, judgement: Judgement) -> MemoryUpdate:
        memory = self.memory
        with self.change() as outcome:
            outcome.judgement = judgement
            rivals = self.association.outclaimed(encounter) if judgement.match else []
            if (
                rivals
                and judgement.match
                and memory.object_of(rivals[0]) == judgement.match.object_id
            ):
                grouping.move(memory, rivals, None)
            self.association.name_its_track(encounter, judgement)
            encounter, object_id = self._evidence.part_twins(encounter, judgement)
            self.store(encounter, judgement, object_id)
            self.association.note_maybe(encounter.id, judgement)
            memory.acknowledge(encounter.id)
            memory.put(replace(memory.tally, encounters=memory.tally.encounters + 1))
            self.association.repair(self._evidence.repairs(encounter.id, judgement))
            outcome.object_id = memory.object_of(encounter.id)
            if not memory.objects[outcome.object_id].ignored:
                outcome.question = self._ask(encounter.id, judgement)
            limit = self.settings.max_encounters_per_object
            retention.prune(memory, self.method, outcome.object_id, limit)
        return outcome

    def _spans_pause(self, encounter: Encounter) -> bool:
        """By its stamps, which tell only where the camera goes by the robot's clock."""
        began, ended = self._pause
        overlaps = encounter.start / SECOND < ended and encounter.end / SECOND > began
        if self.clock() < ended < math.inf:  # the clock has stepped back, and will pass it again
            self._pause, overlaps = (0.0, 0.0), False
        return overlaps

    def _worth_storing(self, encounter: Encounter, judgement: Judgement) -> bool:
        if encounter.id in self._unlearnable or self.full or judgement.decision is Decision.EMPTY:
            return False
        if encounter.objectness < OBJECT_LIKE and self.settings.method != "paper":
            return False
        if self.settings.remember == "all":
            return True
        return bool(judgement.match and self.memory.objects[judgement.match.object_id].name)

    def _ask(self, encounter_id: str, judgement: Judgement) -> Question | None:
        now = self.clock()
        if not questions.may_ask(self.memory, self.settings, now):
            return None
        ask: Ask | None = Ask(IDENTITY, encounter_id, judgement.candidates)
        if self.settings.asking != "always":
            ask = self._about_a_maybe(encounter_id, judgement)
            ask = ask or self._plausible(self._evidence.question(encounter_id, judgement))
            if ask and questions.must_give_way(self.memory, self.settings, ask, now):
                return None
        return questions.open_question(self.memory, self.settings, ask, now) if ask else None

    def _about_a_maybe(self, encounter_id: str, judgement: Judgement) -> Ask | None:
        """The best question of all: its answer gives a name, or a counter-example."""
        memory, named = self.memory, judgement.named
        own = memory.objects[memory.object_of(encounter_id)]
        if self.settings.method == "paper" or own.name or not named:
            return None
        members = memory.members(own.id)
        asked = (questions.question_about(memory, i) for i in members)
        if any(asked) or any(questions.could_not_tell(memory, i) for i in members):
            return None
        target = memory.resolve(named.object_id)
        if named.probability < THRESHOLDS.worth_a_look or not grouping.may_be_one(
            memory, own.id, target
        ):
            return None
        return Ask(IDENTITY, encounter_id, (named,))

    def _plausible(self, ask: Ask | None) -> Ask | None:
        """Less the names that the thing is not even a maybe for."""
        if ask is None or self.settings.method == "paper":
            return ask
        memory, compare = self.memory, self.association.compare_stored
        shown = tuple(
            c
            for c in ask.candidates
            if not memory.objects[c.object_id].name
            or c.object_id == memory.object_of(ask.encounter_id)
            or compare(ask.encounter_id, c.object_id).probability >= THRESHOLDS.maybe
        )
        return ask._replace(candidates=shown)

    def _with_maybe(self, found: Recognition) -> Recognition:
        named = self.association.maybes.get(found.encounter.id)
        return outcomes.with_maybe(self.memory, found, named)

    def _thanks(self, verdict: str, object_id: str) -> str:
        return {
            questions.SAME: f"Noted: it is {self.memory.label(object_id)}.",
            questions.NONE: f"Noted: it is none of those, but {self.memory.label(object_id)}.",
            questions.NOT_AN_OBJECT: "Noted: it is not an object, and is ignored from now on.",
            questions.CANT_TELL: "The question is closed, and the best guess stands.",
        }[verdict]

    def _answer_again(self, question_id: str, answer: Answer) -> MemoryUpdate:
        receipt = self.memory.receipts[question_id]
        verdict, *chosen = receipt.content.split()
        if verdict == questions.EXPIRED:
            raise Conflict("That question has expired.")
        if verdict == questions.WITHDRAWN:
            raise Conflict("That question was withdrawn, since what it showed has changed.")
        operation = self.memory.operations.get(receipt.operation_id)
        if operation and operation.undone:
            raise Conflict("The answer to that question was undone, and it is asked anew.")
        named = {self.memory.find(text).id for text in answer.object_ids if verdict == "same"}
        if answer.verdict != verdict or not named <= set(map(self.memory.resolve, chosen)):
            raise Conflict(f"That question was already answered: {spoken(verdict)}.")
        return MemoryUpdate(
            message="That answer was already noted.", operation_id=receipt.operation_id
        )
