"""Encounters and answers in, decisions out. The node and the evaluator both run this."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from follower_ros.core.encounter import Encounter
from follower_ros.core.identity import match_id
from follower_ros.core.transactions import Journal
from follower_ros.errors import Conflict
from follower_ros.recognition import grouping, outcomes, questions, retention
from follower_ros.recognition.memory import Memory
from follower_ros.recognition.method import Ask, Judgement, Method
from follower_ros.recognition.outcomes import Outcome, Recognition
from follower_ros.recognition.paper import PaperMethod
from follower_ros.recognition.questions import Answer
from follower_ros.recognition.records import IDENTITY, Placement, Question, Row
from follower_ros.recognition.settings import RecognitionSettings
from follower_ros.recognition.undo import record_operation
from follower_ros.recognition.validation import check_encounter

_OPEN_ENCOUNTERS_KEPT = 256
_EXPIRED = "expired"


def _method(memory: Memory, settings: RecognitionSettings) -> Method:
    if settings.method == "paper":
        return PaperMethod(memory, settings)
    from follower_ros.recognition.default import DefaultMethod

    return DefaultMethod(memory, settings)


class Recognizer:
    """Without a journal nothing is persisted. `clock` gives seconds, and times only questions."""

    def __init__(
        self,
        settings: RecognitionSettings,
        journal: Journal[Row] | None = None,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self.memory = Memory(journal)
        self.method = _method(self.memory, settings)
        self.memory.on_edit = self.method.edited
        self.full = False
        """Set while the store is at its limit with nothing left to drop: acts like a pause."""
        self._clock = clock
        self._open: dict[str, Recognition] = {}

    @property
    def settings(self) -> RecognitionSettings:
        return self.method.settings

    @settings.setter
    def settings(self, settings: RecognitionSettings) -> None:
        self.method.settings = settings

    def recognize(self, encounter: Encounter) -> Outcome:
        """Say what an encounter shows, and change nothing."""
        check_encounter(self.memory, encounter)
        judgement = self.method.judge(encounter, self.memory.objects_of(encounter.visible_with))
        recognition = outcomes.of_judgement(self.memory, encounter, judgement, encounter.revision)
        return Outcome([recognition], judgement)

    def observe(self, encounter: Encounter) -> Outcome:
        """Recognise an encounter and, if it is final, learn from it. A repeat does nothing."""
        if encounter.id in self.memory.receipts or encounter.id in self.memory.encounters:
            return Outcome()
        check_encounter(self.memory, encounter)
        judgement = self._judge_beside_others(encounter)
        if encounter.final and self._worth_storing(judgement):
            outcome = self._learn(encounter, judgement)
            self._open.pop(encounter.id, None)
        else:
            outcome = Outcome([self._note_unstored(encounter, judgement)], judgement)
        outcome.recognitions += self._displace_rivals(outcome.recognitions[0])
        return outcome

    def answer(self, answer: Answer) -> Outcome:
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
                grouping.repair(memory, self.method.repairs(question.encounter_id))
            outcome.object_id = memory.object_of(question.encounter_id)
            outcome.message = self._thanks(answer.verdict, outcome.object_id)
            outcome.operation_id = record_operation(memory, f"{text} Answered {answer.verdict}.")
            content = " ".join([answer.verdict, *(c.object_id for c in chosen)])
            memory.acknowledge(question.id, content, outcome.operation_id)
        return outcome

    def expire(self) -> Outcome:
        """Close the questions whose time is up. The best guesses stand."""
        now = self._clock()
        with self.change() as outcome:
            for question in list(self.memory.questions.values()):
                if question.expires <= now:
                    self.memory.remove(question)
                    self.memory.acknowledge(question.id, _EXPIRED)
        return outcome

    def retract_unstored(self) -> list[Recognition]:
        """Take back what was said of unstored encounters whose object is gone."""
        memory = self.memory
        retractions = [
            outcomes.retracted(found)
            for found in self._open.values()
            if found.object_id and memory.resolve(found.object_id) not in memory.objects
        ]
        self._open.update({found.encounter.id: found for found in retractions})
        return retractions

    @contextmanager
    def change(self) -> Iterator[Outcome]:
        """A transaction whose outcome gains the recognitions that it revised."""
        outcome = Outcome()
        with self.memory.transaction():
            yield outcome
            outcome.recognitions = outcomes.revise(self.memory)

    def store(self, encounter: Encounter, judgement: Judgement, object_id: str | None) -> str:
        """Inside a change, add an encounter to an object or to a new one, whose id is returned."""
        memory = self.memory
        number = memory.next_number()
        object_id = object_id or grouping.new_object(memory, encounter.id, number)
        memory.put(encounter)
        memory.put(
            Placement(
                encounter.id,
                number,
                object_id,
                distance=judgement.candidates[0].distance if judgement.candidates else None,
                confidence=judgement.confidence,
                revision=self._next_revision(encounter),
            )
        )
        return object_id

    def _learn(self, encounter: Encounter, judgement: Judgement) -> Outcome:
        memory = self.memory
        with self.change() as outcome:
            outcome.judgement = judgement
            self.store(encounter, judgement, judgement.match.object_id if judgement.match else None)
            memory.acknowledge(encounter.id)
            memory.put(replace(memory.tally, encounters=memory.tally.encounters + 1))
            grouping.repair(memory, self.method.repairs(encounter.id))
            outcome.object_id = memory.object_of(encounter.id)
            if not memory.objects[outcome.object_id].ignored:
                outcome.question = self._ask(encounter.id, judgement)
            limit = self.settings.max_encounters_per_object
            retention.prune(memory, self.method, outcome.object_id, limit)
        return outcome

    def _worth_storing(self, judgement: Judgement) -> bool:
        if self.settings.paused or self.full or judgement.empty:
            return False
        if self.settings.remember == "all":
            return True
        return bool(judgement.match and self.memory.objects[judgement.match.object_id].name)

    def _ask(self, encounter_id: str, judgement: Judgement) -> Question | None:
        now = self._clock()
        if not questions.may_ask(self.memory, self.settings, now):
            return None
        ask: Ask | None = Ask(IDENTITY, encounter_id, judgement.candidates)
        if self.settings.asking != "always":
            ask = self.method.question(encounter_id, judgement)
        return questions.open_question(self.memory, self.settings, ask, now) if ask else None

    def _thanks(self, verdict: str, object_id: str) -> str:
        return {
            questions.SAME: f"Noted: it is {self.memory.label(object_id)}.",
            questions.NONE: f"Noted: it is none of those, but {self.memory.label(object_id)}.",
            questions.NOT_AN_OBJECT: "Noted: it is not an object, and is ignored from now on.",
            questions.CANT_TELL: "The question is closed, and the best guess stands.",
        }[verdict]

    def _answer_again(self, question_id: str, answer: Answer) -> Outcome:
        receipt = self.memory.receipts[question_id]
        verdict, *chosen = receipt.content.split()
        if verdict == _EXPIRED:
            raise Conflict("That question has expired.")
        named = {self.memory.find(text).id for text in answer.object_ids if verdict == "same"}
        if answer.verdict != verdict or not named <= set(map(self.memory.resolve, chosen)):
            raise Conflict(f"That question was already answered ({verdict}).")
        return Outcome(message="That answer was already noted.", operation_id=receipt.operation_id)

    def _next_revision(self, encounter: Encounter) -> int:
        last = self._open.get(encounter.id)
        return max(encounter.revision, last.revision + 1 if last else 0)

    def _note_unstored(self, encounter: Encounter, judgement: Judgement) -> Recognition:
        revision = self._next_revision(encounter)
        recognition = outcomes.of_judgement(self.memory, encounter, judgement, revision)
        self._open.pop(encounter.id, None)
        self._open[encounter.id] = recognition
        if len(self._open) > _OPEN_ENCOUNTERS_KEPT:
            del self._open[next(iter(self._open))]
        return recognition

    def _rivals(self, encounter: Encounter) -> list[Recognition]:
        """Unstored encounters that share a frame with this one and claim an object."""
        beside = (self._open.get(i) for i in encounter.visible_with)
        return [rival for rival in beside if rival and rival.object_id]

    def _judge_beside_others(self, encounter: Encounter, *taken: str) -> Judgement:
        """Two things in one frame are never one object: the surer of them gets it."""
        excluded = self.memory.objects_of(encounter.visible_with).union(taken)
        while True:
            judgement = self.method.judge(encounter, excluded)
            lost = {
                self.memory.resolve(rival.object_id)
                for rival in self._rivals(encounter)
                if taken or rival.encounter.final or rival.confidence >= judgement.confidence
            }
            if not judgement.match or judgement.match.object_id not in lost:
                return judgement
            excluded.add(judgement.match.object_id)

    def _displace_rivals(self, winner: Recognition) -> list[Recognition]:
        return [
            self._note_unstored(
                rival.encounter, self._judge_beside_others(rival.encounter, winner.object_id)
            )
            for rival in self._rivals(winner.encounter)
            if self.memory.resolve(rival.object_id) == winner.object_id
        ]
