"""One run: the recognition core on one side, the truth and the simulated operator on the other."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from follower_ros.core.encounter import SECOND, Encounter, View
from follower_ros.core.identity import name_key
from follower_ros.core.transactions import Edit
from follower_ros.recognition import method
from follower_ros.recognition.outcomes import MemoryUpdate
from follower_ros.recognition.questions import CANT_TELL, Answer
from follower_ros.recognition.recognizer import Recognizer
from follower_ros.recognition.records import Question, Row
from follower_ros.recognition.teaching import teach
from follower_ros.recognition.verifier import Verifier
from follower_ros.sources.recording import FIRST_STAMP
from follower_ros.tools.evaluation import metrics
from follower_ros.tools.evaluation.simulated_operator import NOTHING, SimulatedOperator
from follower_ros.tools.evaluation.study import Decision, Study

_PAUSE = 60 * SECOND
"""Between encounters that are not shown at their own stamps."""


@dataclass(frozen=True)
class _Snapshot:
    """A journal that gives memory its first rows and is never written to."""

    stored: Sequence[Row]

    def rows(self) -> Iterable[Row]:
        return self.stored

    def commit(self, edits: Sequence[Edit[Row]]) -> None:
        pass


class Trial:
    """Samples are named by their position in the study. Each is shown or taught at most once."""

    def __init__(self, study: Study, run: int) -> None:
        self._study, self._run = study, run
        self._now = FIRST_STAMP
        settings = study.settings
        if not study.timed:
            settings = replace(settings, max_questions_per_hour=0)
        journal = _Snapshot(study.stored) if study.stored else None
        self.recognizer = Recognizer(
            settings,
            journal,
            lambda: self._now / SECOND,
            study.build_method,
            Verifier(study.describe),
        )
        self.operator = SimulatedOperator(study.error_rate, (study.seed, run, 1))
        self.positions = {sample.encounter.id: at for at, sample in enumerate(study.samples)}
        """Of each encounter among the samples."""
        self.on_update: Callable[[MemoryUpdate], None] = lambda _: None
        """Hears all that the recognition node would publish."""
        for lesson in study.lessons:
            teach(self.recognizer, *lesson)
        self._truths = self._truths_of_stored()
        self._seen = set(self._truths.values())
        self._decisions: list[Decision] = []
        self._last_object: dict[str, str] = {}
        for question_id in list(self.recognizer.memory.questions):
            self.recognizer.answer(Answer(question_id, CANT_TELL))

    def show(self, sample: int, pictured: Sequence[View] = ()) -> Decision:
        """Let the robot meet the sample, learn from it, and get an answer if it asks.

        `pictured` are its views with the pictures that the study does not hold.
        """
        encounter = self._next(sample)
        if pictured:
            pairs = zip(encounter.views, pictured, strict=True)
            views = tuple(replace(view, picture=own.picture) for view, own in pairs)
            encounter = replace(encounter, views=views)
        if self.recognizer.memory.questions:
            self.recognizer.expire()
        outcome = self.recognizer.observe(encounter)
        decision = self._record(sample, outcome)
        if outcome.question and self._study.operator:
            self._follow(self.recognizer.answer(self._answer(outcome.question)))
        return decision

    def preview(self, provisional: Encounter) -> None:
        """Let the robot see an encounter that is still open."""
        self._follow(self.recognizer.observe(provisional))

    def wait_until(self, stamp: int) -> None:
        """Things that were in view together end in any order, which sets no clock back."""
        if not 0 <= self._now - stamp < _PAUSE:
            self._now = stamp

    def teach(self, sample: int) -> Decision:
        """Show the sample and give it its label as a name."""
        name = self._study.truths[sample]
        return self._record(sample, teach(self.recognizer, self._next(sample), name))

    def probe(self, sample: int) -> Decision:
        """What the robot would take the sample for. It learns nothing."""
        encounter = _starting_at(self._study.samples[sample].encounter, self._now + _PAUSE)
        return self._decision(sample, self.recognizer.recognize(encounter))

    def alone(self) -> "Trial":
        """Another trial that starts from what this one knows, and never asks."""
        memory = self.recognizer.memory
        tables = (
            memory.encounters,
            memory.objects,
            memory.assignments,
            memory.aliases,
            memory.pairs,
        )
        rows: list[Row] = [memory.tally, *(row for table in tables for row in table.values())]
        study = replace(self._study.with_settings(asking="never"), stored=rows, lessons=())
        other = Trial(study, self._run)
        other._now = self._now
        return other

    def decisions(self) -> list[Decision]:
        """One for each step so far, with the object that the encounter belongs to now."""
        samples = self._study.samples
        return [
            decision._replace(object_id=self.object_of(samples[decision.sample].encounter.id))
            for decision in self._decisions
        ]

    def object_of(self, encounter_id: str) -> str:
        """As things stand. Empty if it was neither stored nor recognised."""
        return self.recognizer.memory.resolve(self._last_object.get(encounter_id, ""))

    def _next(self, sample: int) -> Encounter:
        encounter = self._study.samples[sample].encounter
        if not self._study.timed:
            # Its own stamps would tell which encounters were recorded side by side.
            encounter = _starting_at(encounter, self._now + _PAUSE)
        self.wait_until(encounter.end)
        return encounter

    def _record(self, sample: int, outcome: MemoryUpdate) -> Decision:
        decision = self._decision(sample, outcome)
        self._decisions.append(decision)
        self._follow(outcome)
        encounter_id = self._study.samples[sample].encounter.id
        stored = encounter_id in self.recognizer.memory.assignments
        if stored and not self._study.samples[sample].undecided:
            self._truths[encounter_id] = self._study.truths[sample]
            self._seen.add(self._study.truths[sample])
        return decision

    def _follow(self, outcome: MemoryUpdate) -> None:
        """Memory drops surplus encounters, so their objects are known only from what was said."""
        for recognition in outcome.recognitions:
            self._last_object[recognition.encounter.id] = recognition.object_id
        self.on_update(outcome)

    def _decision(self, sample: int, outcome: MemoryUpdate) -> Decision:
        judgement, truth = outcome.judgement, self._study.truths[sample]
        assert judgement is not None, "Every sample is new to memory."
        best = judgement.candidates[0] if judgement.candidates else None
        known, empty = judgement.match is not None, judgement.decision is method.Decision.EMPTY
        if self._study.settings.method == "paper":  # Eq. 4 scores the single threshold.
            known = bool(best and best.probability)
        matched = self._truths.get(best.encounter_id) if best and known else None
        seen = truth in self._seen
        if truth == NOTHING or (known and matched is None):
            right = math.nan
        else:
            right = float(not empty and metrics.is_right(truth, matched, seen))
        return Decision(
            sample,
            self.positions.get(best.encounter_id) if best else None,
            known,
            best.distance if best else math.nan,
            best.probability if best else 0.0,
            judgement.confidence,
            seen,
            right,
            outcome.recognitions[0].name,
            outcome.question is not None,
            outcome.recognitions[0].object_id,
            maybe=outcome.recognitions[0].maybe,
        )

    def _answer(self, question: Question) -> Answer:
        options = [self._truths.get(c.encounter_id) for c in question.candidates]
        verdict, chosen = self.operator.reply(self._truths.get(question.encounter_id), options)
        return Answer(question.id, verdict, tuple(question.candidates[i].object_id for i in chosen))

    def _truths_of_stored(self) -> dict[str, str]:
        """A store has no labels, so a named object in it is taken to be what its name says."""
        memory = self.recognizer.memory
        labels = {name_key(truth): truth for truth in set(self._study.truths)}
        truths = {}
        for encounter_id in memory.assignments:
            record = memory.objects[memory.object_of(encounter_id)]
            if encounter_id in self.positions:
                truths[encounter_id] = self._study.truths[self.positions[encounter_id]]
            elif record.ignored:
                truths[encounter_id] = NOTHING
            elif record.name:
                truths[encounter_id] = labels.get(name_key(record.name), record.name)
        return truths


def _starting_at(encounter: Encounter, start: int) -> Encounter:
    shift = start - encounter.start
    views = tuple(replace(view, stamp=view.stamp + shift) for view in encounter.views)
    return replace(encounter, start=start, end=encounter.end + shift, views=views)
