"""Nearest objects by their foreground, with a threshold that answers move."""

from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from follower_ros.recognition.memory import Memory
from follower_ros.recognition.method import Ask, Judgement, Merge, Move
from follower_ros.recognition.records import IDENTITY, Candidate, Row
from follower_ros.recognition.settings import RecognitionSettings
from follower_ros.recognition.table import VectorTable
from follower_ros.vision.encounter import Encounter
from follower_ros.vision.recipe import SHAPE

_PRIOR_THRESHOLD = 0.15
_SLOPE = 30.0
_SURE = 0.9


class DefaultMethod:
    def __init__(self, memory: Memory, settings: RecognitionSettings) -> None:
        self.settings = settings
        self._memory = memory
        self._table = VectorTable()
        for encounter in memory.encounters.values():
            self.edited(None, encounter)

    def edited(self, before: Row | None, after: Row | None) -> None:
        if isinstance(before, Encounter):
            self._table.remove(before.id)
        if isinstance(after, Encounter):
            self._table.add(after.id, _vector(after))

    def judge(self, encounter: Encounter, excluded: Collection[str]) -> Judgement:
        found: dict[str, Candidate] = {}
        if self._table.ids:
            distances = 1 - self._table.matrix @ _vector(encounter)
            threshold = self._threshold()
            for position in np.argsort(distances):
                other, distance = self._table.ids[position], max(float(distances[position]), 0.0)
                object_id = self._memory.object_of(other)
                if object_id not in excluded and object_id not in found:
                    probability = float(expit(_SLOPE * (threshold - distance)))
                    found[object_id] = Candidate(object_id, other, distance, probability)
                    if len(found) == 3:
                        break
        candidates = tuple(found.values())
        best = candidates[0].probability if candidates else 0.0
        return Judgement(candidates, best > 0.5, max(best, 1 - best))

    def question(self, encounter_id: str, judgement: Judgement) -> Ask | None:
        if judgement.confidence < _SURE:
            return Ask(IDENTITY, encounter_id, judgement.candidates)
        return None

    def repairs(self, encounter_id: str) -> Sequence[Merge | Move]:
        return ()

    def expendable(self, encounter_ids: Sequence[str]) -> str | None:
        vectors = np.stack([self._table[i] for i in encounter_ids])
        return encounter_ids[int(np.triu(vectors @ vectors.T, 1).max(axis=1).argmax())]

    def distance(self, first: str, second: str) -> float:
        return max(float(1 - self._table[first] @ self._table[second]), 0.0)

    def _threshold(self) -> float:
        pairs = self._memory.pairs.values()
        distances = np.array([pair.distance for pair in pairs])
        signs = np.array([1.0 if pair.same else -1.0 for pair in pairs])
        tried = np.linspace(0.02, 0.6, 59)
        misfit = np.logaddexp(0, -_SLOPE * signs * (tried[:, None] - distances)).sum(axis=1)
        return float(tried[np.argmin(misfit + 200 * (tried - _PRIOR_THRESHOLD) ** 2)])


def _vector(encounter: Encounter) -> NDArray[np.float32]:
    vector = encounter.blocks[SHAPE].astype(np.float32)
    return np.asarray(vector / (np.linalg.norm(vector) + 1e-12))
