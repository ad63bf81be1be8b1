"""The thresholds of "Continual egocentric object recognition" (Erculiani et al.).

Both solvers take K as its distances in rising order and the answer given at each, and run in
time linear in its size. Thresholds lie midway between neighbouring distances.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import entr

_EPSILON = 1e-6


class Band(NamedTuple):
    """Below `lower` an encounter is known, above `upper` it is new, and between it is asked."""

    lower: float
    upper: float


def recognition_threshold(distances: NDArray[np.float64], same: NDArray[np.bool_]) -> float:
    """Eq. 3: the threshold that agrees with most answers; of equals, the lowest. K is not empty."""
    return _cut(distances, _best_cut(distances, same))


def decision_band(distances: NDArray[np.float64], same: NDArray[np.bool_], alpha: float) -> Band:
    """Eq. 1-2: the window of ceil(alpha |K|) answers that is most mixed, with the purest sides.

    No threshold can part equal distances, so when every window would, each grows to hold its
    ties. Of equally good windows, the one nearest to the threshold of Eq. 3 is taken.
    """
    count = len(distances)
    if count == 0:
        return Band(-math.inf, math.inf)
    width = math.ceil(round(alpha * count, 9))  # 0.35 * 20 is a little over 7 in binary
    positions = np.arange(count + 1)
    can_cut = _can_cut(distances)
    starts = np.maximum.accumulate(np.where(can_cut, positions, 0))[: count + 1 - width]
    ends = np.minimum.accumulate(np.where(can_cut, positions, count)[::-1])[::-1][width:]
    exact = ends - starts == width
    if exact.any():
        starts, ends = starts[exact], ends[exact]
    yes = np.concatenate(([0], np.cumsum(same)))
    objective = (
        _entropy(yes[ends] - yes[starts], ends - starts)
        - _entropy(yes[starts], starts)
        - _entropy(yes[count] - yes[ends], count - ends)
    )
    offset = np.abs(starts + ends - 2 * _best_cut(distances, same))
    best = np.argmin(np.where(objective >= objective.max() - 1e-12, offset, np.inf))
    return Band(_cut(distances, int(starts[best])), _cut(distances, int(ends[best])))


def _entropy(yes: NDArray[np.int_], total: NDArray[np.int_]) -> NDArray[np.float64]:
    share = yes / np.maximum(total, 1)
    return (entr(share) + entr(1 - share)) / math.log(2)


def _can_cut(distances: NDArray[np.float64]) -> NDArray[np.bool_]:
    return np.concatenate(([True], distances[1:] > distances[:-1], [True]))


def _best_cut(distances: NDArray[np.float64], same: NDArray[np.bool_]) -> int:
    gain = np.concatenate(([0], np.cumsum(np.where(same, 1, -1))))
    return int(np.argmax(np.where(_can_cut(distances), gain, -np.inf)))


def _cut(distances: NDArray[np.float64], position: int) -> float:
    """The threshold that has `position` distances below it."""
    if position == 0:
        return float(distances[0] - _EPSILON)
    if position == len(distances):
        return float(distances[-1] + _EPSILON)
    return float((distances[position - 1] + distances[position]) / 2)
