"""From a distance to the odds of "same": a prior curve, and what the answers make of it."""

import bisect
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit, softmax

from follower_ros.recognition.default.cues import Floats
from follower_ros.recognition.default.index import Index
from follower_ros.recognition.memory import Memory
from follower_ros.recognition.records import Pair, Placement, Row
from follower_ros.vision.encounter import Encounter

_THRESHOLD = 0.42
_THRESHOLD_SPREAD = 0.09
_SLOPE = 18.0
_SLOPE_SPREAD = 0.25
"""Of its logarithm."""
_WRONG_ANSWERS = 0.02
_ANSWERS = 200
"""Only the latest count, so that a change of place or light moves the curve."""
_ALIKE = (0.65, 0.88)
_UNLIKE_WEIGHT = 0.12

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

    def __init__(self, memory: Memory, index: Index) -> None:
        self._memory, self._index = memory, index
        self._answers = sorted((row.number, row.id) for row in memory.pairs.values())
        self._arrivals = sorted((row.number, row.id) for row in memory.placements.values())
        self._evidence: tuple[list[str], Floats] | None = None

    def edited(self, before: Row | None, after: Row | None) -> None:
        row = before or after
        if isinstance(row, Pair):
            self._evidence = None
            _update(self._answers, before, after)
        elif isinstance(row, Placement) and not (before and after):
            _update(self._arrivals, before, after)

    def curve(self, encounter: Encounter) -> Curve:
        """The posterior mean. Answers about like things count most: tomatoes say little of mugs."""
        thresholds, slopes, belief = _prior()
        if self._answers:
            if self._evidence is None:
                pairs = [self._memory.pairs[i] for _, i in self._answers[-_ANSWERS:]]
                self._evidence = [pair.first for pair in pairs], _log_likelihoods(pairs)
            subjects, log_likelihoods = self._evidence
            likeness = self._index.likeness(encounter, subjects)
            belief = belief + log_likelihoods @ np.interp(likeness, _ALIKE, (_UNLIKE_WEIGHT, 1))
        weights = softmax(belief)
        threshold, slope = float(weights @ thresholds), float(weights @ slopes)
        return Curve(
            threshold, slope, slope * float(weights @ (thresholds - threshold) ** 2) ** 0.5
        )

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


def _log_likelihoods(pairs: Sequence[Pair]) -> Floats:
    """For each curve of the grid and each answer, given that a few answers are wrong."""
    thresholds, slopes, _ = _prior()
    distances = np.array([pair.distance for pair in pairs])
    signs = np.array([1 if pair.same else -1 for pair in pairs])
    margins = slopes[:, None] * signs * (thresholds[:, None] - distances)
    agreement = _WRONG_ANSWERS + (1 - 2 * _WRONG_ANSWERS) * expit(margins)
    return np.log(agreement, dtype=np.float32)


def _update(ordered: list[tuple[int, str]], before: Row | None, after: Row | None) -> None:
    if isinstance(before, Pair | Placement):
        del ordered[bisect.bisect_left(ordered, (before.number, before.id))]
    if isinstance(after, Pair | Placement):
        bisect.insort(ordered, (after.number, after.id))
