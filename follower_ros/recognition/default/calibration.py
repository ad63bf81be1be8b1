"""From a distance to the odds of "same": a prior, and what the answers make of it."""

import bisect
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit, softmax

from follower_ros.recognition.default.cues import Floats
from follower_ros.recognition.default.tuning import Tuning
from follower_ros.recognition.memory import Memory
from follower_ros.recognition.records import Assignment, Pair, Row


class Logistic(NamedTuple):
    threshold: float
    slope: float
    doubt: float
    """How far off its log odds may be: the standard deviation that the answers leave."""

    def log_odds(self, distances: ArrayLike) -> Floats:
        return np.asarray(self.slope * (self.threshold - np.asarray(distances)), np.float32)


class Calibration:
    """An answer keeps the distance measured before it was known, so the fit is out of sample."""

    def __init__(self, memory: Memory, tuning: Tuning) -> None:
        self._memory, self._tuning = memory, tuning
        self._answers = sorted(
            (row.number, row.id) for row in memory.pairs.values() if _informs(row)
        )
        self._arrivals = sorted((row.number, row.id) for row in memory.assignments.values())
        self._logistic: Logistic | None = None

    def edited(self, before: Row | None, after: Row | None) -> None:
        row = before or after
        if isinstance(row, Pair):
            self._logistic = None
            _update(self._answers, *(one if _informs(one) else None for one in (before, after)))
        elif isinstance(row, Assignment) and not (before and after):
            _update(self._arrivals, before, after)

    def logistic(self) -> Logistic:
        if self._logistic is None:
            latest = self._answers[-self._tuning.latest_answers :]
            self._logistic = _fitted([self._memory.pairs[i] for _, i in latest], self._tuning)
        return self._logistic

    def novelty(self) -> float:
        """The log odds of a new object, going by the latest encounters. New ones come in spells."""
        memory = self._memory
        latest = [memory.assignments[i] for _, i in self._arrivals[-self._tuning.latest_arrivals :]]
        latest = [row for row in latest if not row.taught]
        new = sum(memory.objects[row.object_id].number == row.number for row in latest)
        return float(np.log((new + 2) / (len(latest) - new + 4)))


def _informs(row: Row | None) -> bool:
    """A lesson or a rejection is no sample of what the robot is unsure of, and would bias it."""
    return isinstance(row, Pair) and row.origin in ("question", "correction")


@cache
def _prior(tuning: Tuning) -> tuple[NDArray[np.float64], ...]:
    """A grid of logistics: the threshold, the slope and the log prior of each."""
    shift, steepness = np.linspace(-4, 4, 33).repeat(5), np.tile(np.linspace(-2, 2, 5), 33)
    return (
        tuning.threshold + tuning.threshold_spread * shift,
        tuning.slope * np.exp(tuning.slope_spread * steepness),
        -(shift**2 + steepness**2) / 2,
    )


def _fitted(pairs: Sequence[Pair], tuning: Tuning) -> Logistic:
    """The posterior mean over the grid, given that a few answers are wrong."""
    thresholds, slopes, belief = _prior(tuning)
    distances = np.array([pair.distance for pair in pairs])
    signs = np.array([1 if pair.same else -1 for pair in pairs])
    margins = slopes[:, None] * signs * (thresholds[:, None] - distances)
    agreement = tuning.wrong_answers + (1 - 2 * tuning.wrong_answers) * expit(margins)
    weights = softmax(belief + np.log(agreement).sum(axis=1))
    threshold, slope = float(weights @ thresholds), float(weights @ slopes)
    return Logistic(threshold, slope, slope * float(weights @ (thresholds - threshold) ** 2) ** 0.5)


def _update(ordered: list[tuple[int, str]], before: Row | None, after: Row | None) -> None:
    if isinstance(before, Pair | Assignment):
        del ordered[bisect.bisect_left(ordered, (before.number, before.id))]
    if isinstance(after, Pair | Assignment):
        bisect.insort(ordered, (after.number, after.id))
