"""FOLLOWER as published (Algorithm 1): nearest neighbour on whole-frame means, and thresholds."""

import bisect
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from follower_ros.recognition.memory import Memory
from follower_ros.recognition.method import FIRST_QUESTIONS, Ask, Judgement, Merge, Move
from follower_ros.recognition.records import IDENTITY, Candidate, Pair, Row
from follower_ros.recognition.settings import RecognitionSettings
from follower_ros.recognition.table import VectorTable
from follower_ros.recognition.thresholds import Band, decision_band, recognition_threshold
from follower_ros.vision.encounter import WHOLE, Encounter

# The threshold before any answer, as a share of the embedding's length. See docs/recognition.md.
_PRIOR_SHARE = {"dinov2": 0.55, "resnet": 0.55}


class _Answer(NamedTuple):
    distance: float
    same: bool


class _Thresholds:
    """What follows from one state of K, each worked out when first needed."""

    def __init__(self, answers: Sequence[_Answer], alpha: float) -> None:
        self.alpha = alpha
        self._distances = np.array([answer.distance for answer in answers])
        self._same = np.array([answer.same for answer in answers], dtype=bool)

    @cached_property
    def single(self) -> float:
        return recognition_threshold(self._distances, self._same)

    @cached_property
    def band(self) -> Band:
        return decision_band(self._distances, self._same, self.alpha)

    @cached_property
    def agreement(self) -> float:
        """The share of answers that the single threshold gets right, by Laplace's rule."""
        right = np.count_nonzero((self._distances < self.single) == self._same)
        return float(right + 1) / (len(self._same) + 2)


class PaperMethod:
    def __init__(self, memory: Memory, settings: RecognitionSettings) -> None:
        self.settings = settings
        self._memory = memory
        self._table = VectorTable()
        self._answers = sorted(_Answer(pair.distance, pair.same) for pair in memory.pairs.values())
        self._solved: _Thresholds | None = None
        for encounter in memory.encounters.values():
            self.edited(None, encounter)

    def edited(self, before: Row | None, after: Row | None) -> None:
        if isinstance(before, Encounter):
            self._table.remove(before.id)
        elif isinstance(before, Pair):
            self._answers.remove(_Answer(before.distance, before.same))
            self._solved = None
        if isinstance(after, Encounter):
            # With -|r|^2 / 2 as a last column, the nearest row has the largest product with (q, 1).
            vector = after.blocks[WHOLE].astype(np.float32)
            self._table.add(after.id, np.append(vector, -0.5 * (vector @ vector)))
        elif isinstance(after, Pair):
            bisect.insort(self._answers, _Answer(after.distance, after.same))
            self._solved = None

    def threshold(self, encounter: Encounter) -> float:
        """The single threshold of Eq. 3, or the prior while K is empty."""
        if self._answers:
            return self._thresholds().single
        share = _PRIOR_SHARE["dinov2" if "dinov2" in encounter.fingerprint else "resnet"]
        length = float(np.linalg.norm(encounter.blocks[WHOLE].astype(np.float32)))
        return self.settings.paper_prior or share * length

    def judge(self, encounter: Encounter, excluded: Collection[str]) -> Judgement:
        nearest = self._nearest(encounter, excluded)
        if nearest is None:
            return Judgement((), known=False, confidence=1.0)
        encounter_id, distance = nearest
        known = distance < self.threshold(encounter)
        confidence = self._thresholds().agreement if self._answers else 0.5
        object_id = self._memory.object_of(encounter_id)
        candidate = Candidate(object_id, encounter_id, distance, confidence if known else 0.0)
        return Judgement((candidate,), known, confidence, settled=self._settled(distance))

    def question(self, encounter_id: str, judgement: Judgement) -> Ask | None:
        if judgement.candidates and judgement.settled is None:
            return Ask(IDENTITY, encounter_id, judgement.candidates)
        return None

    def repairs(self, encounter_id: str) -> Sequence[Merge | Move]:
        return ()

    def expendable(self, encounter_ids: Sequence[str]) -> str | None:
        return None

    def distance(self, first: str, second: str) -> float:
        return float(np.linalg.norm(self._table[first][:-1] - self._table[second][:-1]))

    def _thresholds(self) -> _Thresholds:
        if self._solved is None or self._solved.alpha != self.settings.effort:
            self._solved = _Thresholds(self._answers, self.settings.effort)
        return self._solved

    def _settled(self, distance: float) -> bool | None:
        """Lines 8 to 11 of Algorithm 1. None leaves it to the operator, and meanwhile to Eq. 3."""
        if self.settings.asking != "unsure" or len(self._answers) < FIRST_QUESTIONS:
            return None
        band = self._thresholds().band
        return None if band.lower <= distance <= band.upper else distance < band.lower

    def _nearest(self, encounter: Encounter, excluded: Collection[str]) -> tuple[str, float] | None:
        if not self._table.ids:
            return None
        query = np.append(encounter.blocks[WHOLE].astype(np.float32), np.float32(1))
        closeness = self._table.matrix @ query
        for object_id in excluded:
            closeness[[self._table.positions[i] for i in self._memory.members(object_id)]] = -np.inf
        best = int(np.argmax(closeness))
        if closeness[best] == -np.inf:
            return None
        difference = self._table.matrix[best, :-1] - query[:-1]
        return self._table.ids[best], float(np.sqrt(difference @ difference))
