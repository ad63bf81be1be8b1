"""From a distance to the odds of "same": a prior curve, and what the answers make of it."""

import bisect
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from follower_ros.recognition.default.cues import Floats
from follower_ros.recognition.memory import Memory
from follower_ros.recognition.records import Pair, Placement, Row

_THRESHOLD = 0.47
_THRESHOLD_SPREAD = 0.06
_SLOPE = 18.0
_SLOPE_SPREAD = 0.25
"""Of its logarithm."""
_WRONG_ANSWERS = 0.05
_ANSWERS = 200
"""Only the latest count, so that a change of place or light moves the curve."""

_ARRIVALS = 20
_NOVELTY_WEIGHT = 0.4


class Curve(NamedTuple):
    threshold: float
    slope: float

    def log_odds(self, distances: ArrayLike) -> Floats:
        return np.asarray(self.slope * (self.threshold - np.asarray(distances)), np.float32)


def fit_curve(distances: ArrayLike, same: ArrayLike) -> Curve:
    """The posterior mean, over a grid, of a logistic curve under which a few answers are wrong."""
    steps = np.linspace(-4, 4, 41)[:, None], np.linspace(-2, 2, 5)
    thresholds = _THRESHOLD + _THRESHOLD_SPREAD * steps[0]
    slopes = _SLOPE * np.exp(_SLOPE_SPREAD * steps[1])
    margins = np.where(same, 1, -1) * (thresholds[..., None] - np.asarray(distances))
    agreement = _WRONG_ANSWERS + (1 - 2 * _WRONG_ANSWERS) * expit(slopes[:, None] * margins)
    belief = np.log(agreement).sum(axis=-1) - (steps[0] ** 2 + steps[1] ** 2) / 2
    weights = np.exp(belief - belief.max())
    weights /= weights.sum()
    return Curve(float((weights * thresholds).sum()), float((weights * slopes).sum()))


class Odds:
    """An answer keeps the distance measured before it was known, so the fit is out of sample."""

    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._answers = sorted((row.number, row.id) for row in memory.pairs.values())
        self._arrivals = sorted((row.number, row.id) for row in memory.placements.values())
        self._curve: Curve | None = None

    def edited(self, before: Row | None, after: Row | None) -> None:
        row = before or after
        if isinstance(row, Pair):
            self._curve = None
            _update(self._answers, before, after)
        elif isinstance(row, Placement) and not (before and after):
            _update(self._arrivals, before, after)

    @property
    def curve(self) -> Curve:
        if self._curve is None:
            pairs = [self._memory.pairs[i] for _, i in self._answers[-_ANSWERS:]]
            self._curve = fit_curve([p.distance for p in pairs], [p.same for p in pairs])
        return self._curve

    def novelty(self) -> float:
        """What to take off the log odds of "same", for how many of the latest were new objects."""
        memory = self._memory
        latest = [memory.placements[i] for _, i in self._arrivals[-_ARRIVALS:]]
        new = sum(memory.objects[row.object_id].number == row.number for row in latest)
        return _NOVELTY_WEIGHT * float(np.log((new + 2) / (len(latest) - new + 4)))


def _update(ordered: list[tuple[int, str]], before: Row | None, after: Row | None) -> None:
    if isinstance(before, Pair | Placement):
        del ordered[bisect.bisect_left(ordered, (before.number, before.id))]
    if isinstance(after, Pair | Placement):
        bisect.insort(ordered, (after.number, after.id))
