"""One class in one space, through both scenarios (paper 2, sections V-C and V-D)."""

from dataclasses import dataclass

import numpy as np

from follower_ros.classes import triggers
from follower_ros.classes.clustering import ClassVectors
from follower_ros.classes.equations import Floats
from follower_ros.classes.settings import ClassSettings
from follower_ros.classes.statistics import Statistics
from follower_ros.tools.evaluation.drift.tiles import SuperClass

MEASURES = ("diagonal_entropy", "eigenvalue_entropy", "default")
_POINTS = 10


@dataclass(frozen=True)
class Scenario:
    """A class as its new samples come. Each is put in it by its label, as in the paper."""

    name: str
    drift: bool
    samples: list[int]
    """How many new samples it had at each point of `curves`."""
    curves: dict[str, list[float]]
    """By measure: the entropies in bits, and the `default` trigger's score."""
    fired_at: int | None
    """The new sample after which the `default` trigger first fired."""
    fired_on_old: bool
    """Whether it would have fired while the old samples came one by one."""

    def score(self, measure: str) -> float:
        """At the end. Higher means "split", so by Eq. 36 it is an entropy negated."""
        return self.curves[measure][-1] * (1 if measure == "default" else -1)


def scenarios(data: SuperClass, settings: ClassSettings) -> list[Scenario]:
    """The constant scenario and the drifting one. `settings` choose the `default` trigger."""
    on_old = _first_firing(data.old, 0, settings) is not None
    found = []
    for drift, new in ((False, data.constant), (True, data.drift)):
        vectors = np.concatenate([data.old, new])
        counts = sorted({round(at) for at in np.linspace(0, len(new), _POINTS + 1)})
        curves = _curves(vectors, [len(data.old) + count for count in counts], settings)
        fired_at = _first_firing(vectors, len(data.old), settings)
        found.append(Scenario(data.name, drift, counts, curves, fired_at, on_old))
    return found


def _curves(vectors: Floats, counts: list[int], settings: ClassSettings) -> dict[str, list[float]]:
    statistics, points = Statistics(), []
    for count, vector in enumerate(vectors, 1):
        statistics.put(str(count), vector)
        if count in counts:
            diagonal, eigenvalue, _ = statistics.variability()
            score = triggers.assess(ClassVectors(vectors[:count]), eigenvalue, settings).score
            points.append((diagonal, eigenvalue, score))
    return dict(zip(MEASURES, map(list, zip(*points, strict=True)), strict=True))


def _first_firing(vectors: Floats, old: int, settings: ClassSettings) -> int | None:
    for count in range(old + 1, len(vectors) + 1):
        # Only the paper's trigger reads the entropy of the whole class.
        if triggers.assess(ClassVectors(vectors[:count]), np.nan, settings).labels is not None:
            return count - old
    return None
