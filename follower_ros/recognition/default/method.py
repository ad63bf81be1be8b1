"""The default method: search, compare under the learnt metric, decide, then review."""

from collections.abc import Collection, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from follower_ros.core.encounter import OBJECT_LIKE, Blocks, Encounter
from follower_ros.core.recent import Recent
from follower_ros.recognition.default.asking import OPTIONS, best_question
from follower_ros.recognition.default.calibration import Calibration
from follower_ros.recognition.default.cues import check_cues, cue_sizes, prior_scale
from follower_ros.recognition.default.metric import Appearance, Metric, TrainingSampler
from follower_ros.recognition.default.naming import naming_odds
from follower_ros.recognition.default.review import Review, has_consequences, plan_repairs
from follower_ros.recognition.default.search import Index, Neighbourhood, neighbourhood_of, sketch
from follower_ros.recognition.default.tuning import Tuning
from follower_ros.recognition.memory import Memory
from follower_ros.recognition.method import Ask, Judgement, Merge, Move
from follower_ros.recognition.records import Candidate, Row
from follower_ros.recognition.settings import RecognitionSettings

_APPEARANCES = 1024


class _Search(NamedTuple):
    blocks: Blocks
    number: int
    found: Neighbourhood


class _Ranked(NamedTuple):
    candidate: Candidate
    naming_odds: float


class DefaultMethod:
    def __init__(
        self, memory: Memory, settings: RecognitionSettings, tuning: Tuning | None = None
    ) -> None:
        self._tuning = tuning = tuning or Tuning()
        self.settings = settings
        self._memory = memory
        self._index = Index(tuning, memory.encounters.search_table(partial(sketch, tuning=tuning)))
        self._sampler = TrainingSampler(memory, tuning)
        self._calibration = Calibration(memory, tuning)
        self._appearances: Recent[str, Appearance] = Recent(_APPEARANCES)
        self._metric: Metric | None = None
        self._search: _Search | None = None
        self._review: Review | None = None

    def edited(self, before: Row | None, after: Row | None) -> None:
        self._sampler.edited(before, after)
        self._calibration.edited(before, after)
        self._review = None
        if isinstance(before, Encounter):
            self._search = None
            self._appearances.pop(before.id, None)
            if after:  # It has other features now.
                self._metric = None
            elif self._metric:
                self._metric.forget(before.id)

    def judge(self, encounter: Encounter, excluded: Collection[str]) -> Judgement:
        check_cues(encounter)
        tuning = self._tuning
        ranked = self._ranked(encounter, self._around(encounter, excluded))
        named = self._likeliest_named(encounter, ranked, excluded)
        if not ranked:
            return _if_empty(encounter) or Judgement((), known=False, confidence=1.0)
        best, naming_odds = ranked[0]
        guarded = has_consequences(self._memory, best.object_id)
        needed = logit(self.settings.name_confidence) + (0 if guarded else tuning.joining_caution)
        sure = bool(naming_odds > needed)
        if not sure and (empty := _if_empty(encounter)):
            return empty._replace(named=named)
        # If it is not its likeliest object, it is mostly new, but may be another known one.
        novelty = self._calibration.novelty()
        unseen = (1 - best.probability) * float(expit(tuning.unseen_odds + novelty))
        known = sure if guarded else best.probability > unseen
        candidates = tuple(one.candidate for one in ranked[:OPTIONS])
        confidence = best.probability if known else unseen
        return Judgement(candidates, known, confidence, sure=sure, named=named)

    def question(self, encounter_id: str, judgement: Judgement) -> Ask | None:
        return best_question(self._reviewed(encounter_id), self._memory, self.settings)

    def repairs(self, encounter_id: str) -> Sequence[Merge | Move]:
        repairs = plan_repairs(self._reviewed(encounter_id), self._memory)
        if self.settings.remember == "taught":
            return [step for step in repairs if isinstance(step, Merge) or step.object_id]
        return repairs

    def expendable(self, encounter_ids: Sequence[str]) -> str | None:
        """The older of the two most alike, sparing where it can those that the metric rests on."""
        sizes = cue_sizes(self._memory.encounters[encounter_ids[0]].blocks)
        cues = np.stack([self._appearance(i).cues for i in encounter_ids])
        scaled = cues * prior_scale(sizes, self._tuning.cue_weights)
        cosines = scaled @ scaled.T
        np.fill_diagonal(cosines, -1)
        fitted = {i for members in self._sampler.sample().objects for i in members}
        redundancy = cosines.max(axis=1) - [2 * (i in fitted) for i in encounter_ids]
        return encounter_ids[int(redundancy.argmax())]

    def distance(self, first: str, second: str) -> float:
        metric = self._fitted(self._memory.encounters[first])
        return float(metric.distances([metric.stored(first), metric.stored(second)])[0, 1])

    def compare(self, encounter: Encounter, object_id: str) -> Candidate:
        latest = self._memory.members(object_id)[::-1]
        around = neighbourhood_of(encounter, latest, self._memory, self._fitted(encounter))
        _, groups = around.objects(self._memory)
        distance = float(around.to_groups(groups)[0, 0])
        chance = float(expit(float(self._calibration.logistic().log_odds(distance))))
        return Candidate(object_id, around.closest(groups[0]), distance, chance)

    def _ranked(self, encounter: Encounter, around: Neighbourhood) -> list[_Ranked]:
        """The nearest object first. One that has a name is as likely as that name is right."""
        memory, tuning = self._memory, self._tuning
        object_ids, groups = around.objects(memory)
        if not object_ids:
            return []
        distances = around.to_groups(groups)[0]
        same = self._calibration.logistic().log_odds(distances).astype(np.float64)
        guarded = np.array([has_consequences(memory, i) for i in object_ids])
        named = np.array([bool(memory.objects[i].name) for i in object_ids])
        naming = naming_odds(same, named, encounter.objectness, len(memory.objects), tuning)
        unnamed = same - tuning.novelty_weight * self._calibration.novelty()
        chances = expit(np.where(guarded, naming, unnamed))
        return [
            _Ranked(
                Candidate(
                    object_ids[at],
                    around.closest(groups[at]),
                    float(distances[at]),
                    float(chances[at]),
                ),
                float(naming[at]),
            )
            for at in np.argsort(distances, kind="stable")
        ]

    def _likeliest_named(
        self, encounter: Encounter, ranked: Sequence[_Ranked], excluded: Collection[str]
    ) -> Candidate | None:
        memory = self._memory
        if not any(memory.objects[c.object_id].name for c, _ in ranked):
            ids = [
                i for one in memory.named_ids if one not in excluded for i in memory.members(one)
            ]
            if nearest := self._index.nearest_among(encounter, OPTIONS, ids):
                around = neighbourhood_of(encounter, nearest, memory, self._fitted(encounter))
                ranked = self._ranked(encounter, around)
        return next((c for c, _ in ranked if memory.objects[c.object_id].name), None)

    def _around(self, encounter: Encounter, excluded: Collection[str] = ()) -> Neighbourhood:
        """One search serves a transaction: the decision, the repairs and the question."""
        memory, last = self._memory, self._search
        fresh = last and last.blocks is encounter.blocks and last.number == memory.tally.number
        if last and fresh and not excluded:
            return last.found
        hidden = [i for object_id in excluded for i in memory.members(object_id)]
        nearest = self._index.nearest(encounter, self._tuning.shortlist, hidden)
        if encounter.id in memory.assignments:
            nearest = [encounter.id, *(i for i in nearest if i != encounter.id)]
        found = neighbourhood_of(encounter, nearest, memory, self._fitted(encounter))
        if encounter.final and not excluded:
            self._search = _Search(encounter.blocks, memory.tally.number, found)
        return found

    def _reviewed(self, encounter_id: str) -> Review:
        if self._review is None or self._review.around.ids[0] != encounter_id:
            encounter = self._memory.encounters[encounter_id]
            self._review = Review(
                self._around(encounter), self._memory, self._calibration.logistic()
            )
        return self._review

    def _appearance(self, encounter_id: str) -> Appearance:
        encounters = self._memory.encounters
        return self._appearances.recall(encounter_id, lambda i: Appearance(encounters[i]))

    def _fitted(self, encounter: Encounter) -> Metric:
        sample, sizes = self._sampler.sample(), cue_sizes(encounter.blocks)
        if self._metric is None or (self._metric.training, self._metric.sizes) != (sample, sizes):
            self._metric = Metric(self._appearance, sample, sizes, self._tuning)
        return self._metric


def _if_empty(encounter: Encounter) -> Judgement | None:
    """The judgement of an encounter that probably shows no object."""
    if encounter.objectness >= OBJECT_LIKE:
        return None
    return Judgement((), False, 1 - encounter.objectness, empty=True)
