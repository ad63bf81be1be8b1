"""A second opinion on a neighbourhood: where each object, half object and encounter belongs."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from follower_ros.recognition.default.cues import Floats
from follower_ros.recognition.default.neighbourhood import Neighbourhood
from follower_ros.recognition.default.odds import Curve
from follower_ros.recognition.memory import Memory

CERTAIN = 30.0
"""The log odds of what the operator has said."""

_GAP_WEIGHT = 0.26
_GAP_FLOOR = 0.15
_WIDEST_GAP = 1.0
_HOME_DISTANCE = 0.03
_HOME_WEIGHT = 0.3
_POWER_STEPS = 8


class Review:
    """A part is a whole object, one of its two halves, or one of its encounters.

    `log_odds` has a row for each part and a column for each object. In the column of its own
    object, `home`, a part is compared with the rest of that object. The whole objects come first.
    """

    def __init__(self, around: Neighbourhood, memory: Memory, curve: Curve) -> None:
        self.around, self.doubt = around, curve.doubt
        self.object_ids, self.groups = around.objects(memory)
        shared = np.flatnonzero(self.groups.sum(axis=1) @ self.groups > 1)
        singles = np.eye(len(around.ids), dtype=np.float32)[shared]
        self.parts: Floats = np.vstack(
            [self.groups, singles, _halves(around.distances, self.groups)]
        )
        self.own: NDArray[np.bool_] = self.parts @ self.groups.T > 0
        self.home = self.own.argmax(axis=1)
        self.whole = np.arange(len(self.parts)) < len(self.groups)
        self.sizes = self.parts.sum(axis=1, keepdims=True)
        self.other_sizes = self.groups.sum(axis=1) - self.own * self.sizes
        self.distances = self._distances()
        self.log_odds = self._log_odds(curve)
        self._heed_operator(memory)

    @property
    def probabilities(self) -> Floats:
        return np.asarray(expit(self.log_odds))

    def members(self, part: int) -> tuple[str, ...]:
        return tuple(self.around.ids[at] for at in np.flatnonzero(self.parts[part]))

    def _distances(self) -> Floats:
        parts, groups, among = self.parts, self.groups, self.around.distances
        sizes, others = self.sizes, np.maximum(self.other_sizes, 1)
        reach = parts @ among
        inside = (reach * parts).sum(axis=1, keepdims=True)
        across = reach @ groups.T - self.own * inside
        in_others = ((groups @ among) * groups).sum(axis=1) - self.own * (2 * across + inside)
        mean = across / sizes / others
        # Look-alikes are close, but each one's encounters are closer still among themselves.
        within = (inside + in_others) / np.maximum(sizes * (sizes - 1) + others * (others - 1), 1)
        gap = np.log((mean + _GAP_FLOOR) / (np.maximum(within, 0) + _GAP_FLOOR))
        of_groups = mean + _GAP_WEIGHT * (others > 1) * np.clip(gap, 0, _WIDEST_GAP)
        of_singles = self.around.to_groups(groups)[parts.argmax(axis=1)]
        # The metric was fitted with the object as it stands, and so flatters it.
        distances = np.where(sizes > 1, of_groups, of_singles) + _HOME_DISTANCE * self.own
        return np.asarray(distances, np.float32)

    def _log_odds(self, curve: Curve) -> Floats:
        log_odds = np.clip(curve.log_odds(self.distances), -CERTAIN, CERTAIN)
        log_odds[self.own & self.whole[:, None]] = -CERTAIN
        # What fits well where it is belongs elsewhere less often.
        settled = np.logaddexp(0, log_odds[self.own])[:, None]
        return np.asarray(log_odds - _HOME_WEIGHT * settled * ~self.own)

    def _heed_operator(self, memory: Memory) -> None:
        ids = self.around.ids
        position = {encounter_id: at for at, encounter_id in enumerate(ids)}
        column = {object_id: at for at, object_id in enumerate(self.object_ids)}
        # The last row or column of each stands for all that is outside the neighbourhood.
        apart = np.zeros((len(ids) + 1, len(column) + 1), np.float32)
        tied = np.zeros((len(ids) + 1, len(ids) + 1), np.float32)
        named = np.array([bool(memory.objects[i].name) for i in self.object_ids])
        objects_apart = np.pad(np.outer(named, named), (0, 1))
        for object_id, home in column.items():
            for member in memory.members(object_id):
                at, others = position.get(member, -1), [*memory.encounters[member].visible_with]
                if memory.placements[member].taught:
                    tied[at, -1] = 1
                for pair in memory.pairs_of(member):
                    if pair.same:
                        tied[at, position.get(pair.other(member), -1)] = 1
                    else:
                        others.append(pair.other(member))
                for other in memory.objects_of(others) if others else ():
                    there = column.get(other, -1)
                    apart[at, there] = objects_apart[home, there] = objects_apart[there, home] = 1

        ruled_out = self.parts @ apart[:-1, :-1] > 0
        ruled_out[self.whole] = objects_apart[:-1, :-1]
        outside = 1 - np.pad(self.parts, ((0, 0), (0, 1)))
        held = (((self.parts @ tied[:-1] * outside).sum(axis=1) > 0) & ~self.whole)[:, None]
        self.log_odds[ruled_out & ~self.own | held] = -CERTAIN
        self.log_odds[self.own & held] = CERTAIN


def _halves(distances: Floats, groups: Floats) -> Floats:
    """Each group cut across its widest direction, where that leaves two encounters on each side."""
    together = groups.T @ groups
    centring = np.eye(len(together), dtype=np.float32) - together / together.sum(axis=1)
    scatter = -centring @ (distances * together) @ centring
    direction = scatter.diagonal()
    for _ in range(_POWER_STEPS):  # The power method, for all groups at once.
        direction = scatter @ direction
        direction /= together @ np.abs(direction) + 1e-12
    one, other = groups * (direction > 0), groups * (direction <= 0)
    cut = np.minimum(one.sum(axis=1), other.sum(axis=1)) >= 2
    return np.vstack([one[cut], other[cut]])
