"""The default method: search, compare under the learnt metric, decide, then review."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from follower_ros.core.encounter import OBJECT_LIKE, Blocks, Encounter
from follower_ros.recognition.default.asking import OPTIONS, best_question
from follower_ros.recognition.default.calibration import Calibration
from follower_ros.recognition.default.cues import check_cues, cue_sizes, cue_vector, plain_cosines
from follower_ros.recognition.default.metric import Metric, TrainingSampler
from follower_ros.recognition.default.review import Review, has_consequences, plan_repairs
from follower_ros.recognition.default.search import Index, Neighbourhood, neighbourhood_of, sketch
from follower_ros.recognition.default.tuning import Tuning
from follower_ros.recognition.memory import Memory
from follower_ros.recognition.method import Ask, Judgement, Merge, Move
from follower_ros.recognition.records import Candidate, Row
from follower_ros.recognition.settings import RecognitionSettings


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
        self._metric: Metric | None = None
        self._search: _Search | None = None
        self._review: Review | None = None

    def edited(self, before: Row | None, after: Row | None) -> None:
        self._sampler.edited(before, after)
        self._calibration.edited(before, after)
        self._review = None
        if isinstance(before, Encounter):
            self._search = None

    def judge(self, encounter: Encounter, excluded: Collection[str]) -> Judgement:
        check_cues(encounter)
        judgement = self._judge(encounter, excluded)
        unnamed = self._memory.objects.keys() - self._memory.named_ids
        named = self._judge(replace(encounter, objectness=1, final=False), {*excluded, *unnamed})
        return judgement._replace(named=next(iter(named.candidates), None))

    def _judge(self, encounter: Encounter, excluded: Collection[str]) -> Judgement:
        around = self._around(encounter, excluded)
        object_ids, groups = around.objects(self._memory)
        if not object_ids:
            return _if_empty(encounter) or Judgement((), known=False, confidence=1.0)
        distances = around.to_groups(groups)[0]
        log_odds, novelty = (
            self._calibration.logistic().log_odds(distances),
            self._calibration.novelty(),
        )
        chances = expit(log_odds.astype(np.float64) - self._tuning.novelty_weight * novelty)
        candidates = tuple(
            Candidate(
                object_ids[at], around.closest(groups[at]), float(distances[at]), float(chances[at])
            )
            for at in np.argsort(distances, kind="stable")[:OPTIONS]
        )
        best, sure = candidates[0], bool(log_odds.max() > self._tuning.naming_odds)
        if not sure and (empty := _if_empty(encounter)):
            return empty
        # If it is not its likeliest object, it is mostly new, but may be another known one.
        unseen = (1 - best.probability) * float(expit(self._tuning.unseen_odds + novelty))
        known = (
            sure if has_consequences(self._memory, best.object_id) else best.probability > unseen
        )
        return Judgement(candidates, known, best.probability if known else unseen, sure=sure)

    def question(self, encounter_id: str, judgement: Judgement) -> Ask | None:
        return best_question(self._reviewed(encounter_id), self._memory, self.settings)

    def repairs(self, encounter_id: str) -> Sequence[Merge | Move]:
        repairs = plan_repairs(self._reviewed(encounter_id), self._memory)
        if self.settings.remember == "taught":
            return [step for step in repairs if isinstance(step, Merge) or step.object_id]
        return repairs

    def expendable(self, encounter_ids: Sequence[str]) -> str | None:
        """The older of the two most alike, sparing where it can those that the metric rests on."""
        blocks = [self._memory.encounters[i].blocks for i in encounter_ids]
        cosines = plain_cosines(
            np.stack([cue_vector(b) for b in blocks]),
            cue_sizes(blocks[0]),
            self._tuning.cue_weights,
        )
        np.fill_diagonal(cosines, -1)
        fitted = {i for members in self._sampler.sample().objects for i in members}
        redundancy = cosines.max(axis=1) - [2 * (i in fitted) for i in encounter_ids]
        return encounter_ids[int(redundancy.argmax())]

    def distance(self, first: str, second: str) -> float:
        both = [self._memory.encounters[first], self._memory.encounters[second]]
        return float(self._fitted(both[0]).distances(both)[0, 1])

    def compare(self, encounter: Encounter, object_id: str) -> Candidate:
        latest = self._memory.members(object_id)[::-1]
        around = neighbourhood_of(encounter, latest, self._memory, self._fitted(encounter))
        _, groups = around.objects(self._memory)
        distance = float(around.to_groups(groups)[0, 0])
        chance = float(expit(float(self._calibration.logistic().log_odds(distance))))
        return Candidate(object_id, around.closest(groups[0]), distance, chance)

    def _around(self, encounter: Encounter, excluded: Collection[str] = ()) -> Neighbourhood:
        """One search serves a transaction: the decision, the repairs and the question."""
        memory, last = self._memory, self._search
        fresh = last and last.blocks is encounter.blocks and last.number == memory.tally.number
        if last and fresh and not excluded:
            return last.found
        hidden = [i for object_id in excluded for i in memory.members(object_id)]
        nearest = self._index.nearest(encounter, self._tuning.shortlist, hidden)
        if encounter.id in memory.placements:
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

    def _fitted(self, encounter: Encounter) -> Metric:
        sample, sizes = self._sampler.sample(), cue_sizes(encounter.blocks)
        if self._metric is None or (self._metric.training, self._metric.sizes) != (sample, sizes):
            self._metric = Metric(self._memory, sample, sizes, self._tuning)
        return self._metric


def _if_empty(encounter: Encounter) -> Judgement | None:
    """The judgement of an encounter that probably shows no object."""
    if encounter.objectness >= OBJECT_LIKE:
        return None
    return Judgement((), False, 1 - encounter.objectness, empty=True)
