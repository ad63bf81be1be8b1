"""From a distance to the odds of "same": a prior curve, and what the answers make of it."""

import bisect
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit, softmax

from follower_ros.recognition.default.cues import Floats
from follower_ros.recognition.memory import Memory
from follower_ros.recognition.records import TEACHING, Pair, Placement, Row

_THRESHOLD = 0.42
_THRESHOLD_SPREAD = 0.09
_SLOPE = 18.0
_SLOPE_SPREAD = 0.25
"""Of its logarithm."""
_WRONG_ANSWERS = 0.02
_ANSWERS = 200
"""Only the latest count, so that a change of place or light moves the curve."""
_TEACHING_WEIGHT = 0.35
"""New names say only what differs. At full weight they would push the threshold down for good."""

_ARRIVALS = 20


class Curve(NamedTuple):
    threshold: float
    slope: float
    doubt: float
    """How far off its log odds may be: the standard deviation that the answers leave."""

    def log_odds(self, distances: ArrayLike) -> Floats:
        return np.asarray(self.slope * (self.threshold - np.asarray(distances)), np.float32)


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

    def curve(self) -> Curve:
        if self._curve is None:
            self._curve = _fitted([self._memory.pairs[i] for _, i in self._answers[-_ANSWERS:]])
        return self._curve

    def novelty(self) -> float:
        """The log odds of a new object, going by the latest encounters. New ones come in spells."""
        memory = self._memory
        latest = [memory.placements[i] for _, i in self._arrivals[-_ARRIVALS:]]
        latest = [row for row in latest if not row.taught]
        new = sum(memory.objects[row.object_id].number == row.number for row in latest)
        return float(np.log((new + 2) / (len(latest) - new + 4)))


@cache
def _prior() -> tuple[NDArray[np.float64], ...]:
    """A grid of curves: the threshold, the slope and the log prior of each."""
    shift, steepness = np.linspace(-4, 4, 33).repeat(5), np.tile(np.linspace(-2, 2, 5), 33)
    return (
        _THRESHOLD + _THRESHOLD_SPREAD * shift,
        _SLOPE * np.exp(_SLOPE_SPREAD * steepness),
        -(shift**2 + steepness**2) / 2,
    )


def _fitted(pairs: Sequence[Pair]) -> Curve:
    """The posterior mean over the grid, given that a few answers are wrong."""
    thresholds, slopes, belief = _prior()
    distances = np.array([pair.distance for pair in pairs])
    signs = np.array([1 if pair.same else -1 for pair in pairs])
    margins = slopes[:, None] * signs * (thresholds[:, None] - distances)
    agreement = _WRONG_ANSWERS + (1 - 2 * _WRONG_ANSWERS) * expit(margins)
    counts = [_TEACHING_WEIGHT if p.origin == TEACHING and not p.same else 1 for p in pairs]
    weights = softmax(belief + np.log(agreement) @ counts)
    threshold, slope = float(weights @ thresholds), float(weights @ slopes)
    return Curve(threshold, slope, slope * float(weights @ (thresholds - threshold) ** 2) ** 0.5)


def _update(ordered: list[tuple[int, str]], before: Row | None, after: Row | None) -> None:
    if isinstance(before, Pair | Placement):
        del ordered[bisect.bisect_left(ordered, (before.number, before.id))]
    if isinstance(after, Pair | Placement):
        bisect.insort(ordered, (after.number, after.id))
