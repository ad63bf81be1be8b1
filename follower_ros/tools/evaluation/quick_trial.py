"""The paper's method without memory's bookkeeping, for experiments of thousands of trials.

Its nearest neighbours do not depend on its decisions, so they can be read off one table of
distances. The thresholds are the recognition core's own, and a test holds the two trials equal.
"""

import copy
import math

import numpy as np
from sklearn.metrics.pairwise import euclidean_distances

from follower_ros.core.encounter import WHOLE
from follower_ros.recognition.paper import Supervision
from follower_ros.tools.evaluation import metrics
from follower_ros.tools.evaluation.intervals import Floats
from follower_ros.tools.evaluation.study import Decision, Study


def distances_of(study: Study) -> Floats:
    """(samples, samples): Euclidean, between the whole-frame embeddings."""
    means = np.array([sample.encounter.blocks[WHOLE] for sample in study.samples], float)
    return np.asarray(euclidean_distances(means))


class QuickTrial:
    """A `Trial` with a truthful operator and an empty store."""

    def __init__(self, study: Study, distances: Floats) -> None:
        self._samples, self._truths, self._settings = study.samples, study.truths, study.settings
        self._distances = distances
        self._supervision = Supervision()
        self._nearest = np.zeros(len(distances), int)
        self._gaps = np.full(len(distances), np.inf)
        self._objects: dict[int, str] = {}
        self._seen: set[str] = set()
        self._decisions: list[Decision] = []

    def show(self, sample: int) -> Decision:
        decision, unsettled = self._judge(sample)
        if decision.neighbour is not None and unsettled and self._settings.asking != "never":
            same = self._truths[decision.neighbour] == self._truths[sample]
            self._supervision.add(decision.distance, same)
            object_id = self._objects[decision.neighbour] if same else ""
            decision = decision._replace(asked=True, object_id=object_id)
        if not decision.object_id:
            decision = decision._replace(object_id=self._samples[sample].encounter.id)
        self._objects[sample] = decision.object_id
        self._seen.add(self._truths[sample])
        self._nearest[self._distances[sample] < self._gaps] = sample
        np.minimum(self._gaps, self._distances[sample], out=self._gaps)
        self._decisions.append(decision)
        return decision

    def probe(self, sample: int) -> Decision:
        return self._judge(sample)[0]

    def alone(self) -> "QuickTrial":
        other = copy.copy(self)
        other._settings = self._settings.updated({"asking": "never"})
        other._nearest, other._gaps = self._nearest.copy(), self._gaps.copy()
        other._objects, other._seen, other._decisions = dict(self._objects), set(self._seen), []
        return other

    def decisions(self) -> list[Decision]:
        return list(self._decisions)

    def _judge(self, sample: int) -> tuple[Decision, bool]:
        """The unaided decision, and whether the two thresholds leave it to the operator."""
        if not self._objects:
            return Decision(sample, None, False, math.nan, 0.0, 1.0, False, 1.0), False
        neighbour, distance = self._nearest.item(sample), self._gaps.item(sample)
        encounter, truth = self._samples[sample].encounter, self._truths[sample]
        known, probability, confidence, settled = self._supervision.verdict(
            encounter, distance, self._settings
        )
        seen = truth in self._seen
        right = float(metrics.is_right(truth, self._truths[neighbour] if known else None, seen))
        object_id = self._objects[neighbour] if (known if settled is None else settled) else ""
        unaided = (sample, neighbour, known, distance, probability, confidence, seen, right)
        return Decision(*unaided, object_id=object_id), settled is None
