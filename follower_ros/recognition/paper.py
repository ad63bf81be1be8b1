"""FOLLOWER as published (Algorithm 1): nearest neighbour on whole-frame means, and thresholds."""

import bisect
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from follower_ros.core.encounter import WHOLE, Encounter
from follower_ros.recognition.memory import Memory
from follower_ros.recognition.method import FIRST_QUESTIONS, Ask, Decision, Judgement, Merge, Move
from follower_ros.recognition.records import IDENTITY, Candidate, Pair, Row
from follower_ros.recognition.settings import RecognitionSettings
from follower_ros.recognition.thresholds import Band, decision_band, recognition_threshold

_PRIOR_SHARE = 0.4
"""The threshold before any answer, as a share of the embedding's length."""


class Verdict(NamedTuple):
    """What the thresholds make of the distance to the nearest neighbour."""

    known: bool
    probability: float
    confidence: float
    settled: bool | None
    """Overrules `known`, as the two thresholds do outside their band."""


class _Thresholds:
    """What follows from one state of K, each worked out when first needed."""

    def __init__(self, distances: Sequence[float], same: Sequence[bool], alpha: float) -> None:
        self.alpha = alpha
        self._distances = np.array(distances)
        self._same = np.array(same, dtype=bool)
        self.single = recognition_threshold(self._distances, self._same)
        right = np.count_nonzero((self._distances < self.single) == self._same)
        self.agreement = float(right + 1) / (len(same) + 2)
        """The share of answers that the single threshold gets right, by Laplace's rule."""

    @cached_property
    def band(self) -> Band:
        return decision_band(self._distances, self._same, self.alpha)


class Supervision:
    """The paper's K, sorted by distance."""

    def __init__(self) -> None:
        self._distances: list[float] = []
        self._same: list[bool] = []
        self._solved: _Thresholds | None = None

    def add(self, distance: float, same: bool) -> None:
        position = bisect.bisect(self._distances, distance)
        self._distances.insert(position, distance)
        self._same.insert(position, same)
        self._solved = None

    def remove(self, distance: float, same: bool) -> None:
        position = self._same.index(same, bisect.bisect_left(self._distances, distance))
        del self._distances[position], self._same[position]
        self._solved = None

    def threshold(self, encounter: Encounter, settings: RecognitionSettings) -> float:
        """The single threshold of Eq. 3, or the prior while K is empty."""
        if self._same:
            return self._thresholds(settings.effort).single
        length = float(np.linalg.norm(encounter.blocks[WHOLE].astype(np.float32)))
        return settings.paper_prior or _PRIOR_SHARE * length

    def verdict(
        self, encounter: Encounter, distance: float, settings: RecognitionSettings
    ) -> Verdict:
        known = distance < self.threshold(encounter, settings)
        confidence = self._thresholds(settings.effort).agreement if self._same else 0.5
        probability = confidence if known else 0.0
        return Verdict(known, probability, confidence, self.settled(distance, settings))

    def settled(self, distance: float, settings: RecognitionSettings) -> bool | None:
        """Lines 8 to 11 of Algorithm 1. None leaves it to the operator, and meanwhile to Eq. 3."""
        if settings.asking != "unsure" or len(self._same) < FIRST_QUESTIONS:
            return None
        band = self._thresholds(settings.effort).band
        return None if band.lower <= distance <= band.upper else distance < band.lower

    def _thresholds(self, alpha: float) -> _Thresholds:
        if self._solved is None or self._solved.alpha != alpha:
            self._solved = _Thresholds(self._distances, self._same, alpha)
        return self._solved


def _search_vector(encounter: Encounter) -> NDArray[np.float32]:
    """With -|r|^2 / 2 as a last column, the nearest row has the largest product with (q, 1)."""
    vector = encounter.blocks[WHOLE].astype(np.float32)
    return np.append(vector, -0.5 * (vector @ vector))


class PaperMethod:
    def __init__(self, memory: Memory, settings: RecognitionSettings) -> None:
        self.settings = settings
        self._memory = memory
        self._table = memory.encounters.search_table(_search_vector)
        self._supervision = Supervision()
        for pair in memory.pairs.values():
            self.edited(None, pair)

    def edited(self, before: Row | None, after: Row | None) -> None:
        if isinstance(before, Pair):
            self._supervision.remove(self.distance(before.first, before.second), before.same)
        if isinstance(after, Pair):
            # Measured again, since another method or embedder may have made the pair.
            self._supervision.add(self.distance(after.first, after.second), after.same)

    def threshold(self, encounter: Encounter) -> float:
        return self._supervision.threshold(encounter, self.settings)

    def candidates(self, encounter: Encounter, excluded: Collection[str]) -> list[Candidate]:
        """Its probability is 0 unless Eq. 3's threshold, which Eq. 4 scores, takes it for known."""
        nearest = self._nearest(encounter, excluded)
        if nearest is None:
            return []
        encounter_id, distance = nearest
        verdict = self._supervision.verdict(encounter, distance, self.settings)
        object_id = self._memory.object_of(encounter_id)
        return [Candidate(object_id, encounter_id, distance, verdict.probability)]

    def nearest_named(self, encounter: Encounter, excluded: Collection[str]) -> list[str]:
        memory = self._memory
        ids = [i for one in memory.named_ids if one not in excluded for i in memory.members(one)]
        if not ids:
            return []
        stored = self._table.matrix[[self._table.positions[i] for i in ids], :-1]
        distances = np.linalg.norm(stored - encounter.blocks[WHOLE].astype(np.float32), axis=1)
        return [memory.object_of(ids[int(distances.argmin())])]

    def compare(self, encounter: Encounter, object_id: str) -> Candidate:
        return self.candidates(encounter, self._memory.objects.keys() - {object_id})[0]

    def decide(self, encounter: Encounter, best: Candidate | None) -> tuple[Decision, float]:
        if best is None:
            return Decision.NEW, 1.0
        verdict = self._supervision.verdict(encounter, best.distance, self.settings)
        known = verdict.known if verdict.settled is None else verdict.settled
        return Decision.KNOWN if known else Decision.NEW, verdict.confidence

    def question(self, encounter_id: str, judgement: Judgement) -> Ask | None:
        """What is followed is settled, and so is what lies outside the band."""
        for best in judgement.candidates:
            followed = judgement.evidence[best.object_id].track > 0
            if not followed and self._supervision.settled(best.distance, self.settings) is None:
                return Ask(IDENTITY, encounter_id, judgement.candidates)
        return None

    def repairs(self, encounter_id: str) -> Sequence[Merge | Move]:
        return ()

    def expendable(self, encounter_ids: Sequence[str]) -> str | None:
        return None

    def distance(self, first: str, second: str) -> float:
        return float(np.linalg.norm(self._table[first][:-1] - self._table[second][:-1]))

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
