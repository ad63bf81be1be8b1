"""The default method: search, compare under the learnt metric, then review."""

import math
from collections.abc import Collection, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from follower_ros.core.encounter import OBJECT_LIKE, Blocks, Encounter
from follower_ros.core.recent import Recent
from follower_ros.recognition.default.asking import best_question
from follower_ros.recognition.default.calibration import Calibration
from follower_ros.recognition.default.cues import check_cues, cue_sizes, prior_scale
from follower_ros.recognition.default.metric import Appearance, Metric, TrainingSampler
from follower_ros.recognition.default.review import Review, plan_repairs
from follower_ros.recognition.default.search import Index, Neighbourhood, neighbourhood_of, sketch
from follower_ros.recognition.default.tuning import Tuning
from follower_ros.recognition.memory import Memory
from follower_ros.recognition.method import Ask, Decision, Judgement, Merge, Move
from follower_ros.recognition.records import Candidate, Row
from follower_ros.recognition.settings import RecognitionSettings

_APPEARANCES = 1024


class _Search(NamedTuple):
    blocks: Blocks
    number: int
    found: Neighbourhood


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

    def candidates(self, encounter: Encounter, excluded: Collection[str]) -> list[Candidate]:
        check_cues(encounter)
        around = self._around(encounter, excluded)
        novelty = self._tuning.novelty_weight * self._calibration.novelty()
        return sorted(self._objects_in(around, novelty), key=lambda one: one.distance)

    def nearest_named(self, encounter: Encounter, excluded: Collection[str]) -> list[str]:
        check_cues(encounter)
        memory = self._memory
        ids = [i for one in memory.named_ids if one not in excluded for i in memory.members(one)]
        nearest = self._index.nearest_among(encounter, self._tuning.shortlist, ids)
        return list(dict.fromkeys(map(memory.object_of, nearest)))[: self._tuning.nearby_names]

    def decide(self, encounter: Encounter, best: Candidate | None) -> tuple[Decision, float]:
        tuning, chance = self._tuning, best.probability if best else 0.0
        if encounter.objectness < OBJECT_LIKE:
            faintness = math.log(max(encounter.objectness, tuning.faintest) / OBJECT_LIKE)
            if chance <= expit(tuning.doubtful_box_odds - tuning.faint_weight * faintness):
                return Decision.EMPTY, 1 - encounter.objectness
        if best is None:
            return Decision.NEW, 1.0
        # If it is not its likeliest object, it is mostly new, but may be another known one.
        unseen = (1 - chance) * float(expit(tuning.unseen_odds + self._calibration.novelty()))
        return (Decision.KNOWN, chance) if chance > unseen else (Decision.NEW, unseen)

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
        return self._objects_in(around, 0.0)[0]

    def _objects_in(self, around: Neighbourhood, novelty: float) -> list[Candidate]:
        """`novelty` is the log odds that a spell of new objects takes off each."""
        object_ids, groups = around.objects(self._memory)
        if not object_ids:
            return []
        distances = around.to_groups(groups)[0]
        chances = expit(self._calibration.logistic().log_odds(distances).astype(float) - novelty)
        return [
            Candidate(object_id, around.closest(group), float(distance), float(chance))
            for object_id, group, distance, chance in zip(
                object_ids, groups, distances, chances, strict=True
            )
        ]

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
