"""A second opinion on a neighbourhood, and the merges, moves and splits that it warrants."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from follower_ros.recognition.default.calibration import Logistic
from follower_ros.recognition.default.cues import Floats
from follower_ros.recognition.default.search import Neighbourhood
from follower_ros.recognition.grouping import is_free
from follower_ros.recognition.memory import Memory
from follower_ros.recognition.method import Merge, Move

CERTAIN = 30.0
"""The log odds of what the operator has said."""

_POWER_STEPS = 8


class Review:
    """A part is a whole object, one of its two halves, or one of its encounters.

    `log_odds` has a row for each part and a column for each object. In the column of its own
    object, `home`, a part is compared with the rest of that object. The whole objects come first.
    """

    def __init__(self, around: Neighbourhood, memory: Memory, logistic: Logistic) -> None:
        self.around, self.doubt = around, logistic.doubt
        self.tuning = around.tuning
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
        self.log_odds = self._log_odds(logistic)
        self._heed_operator(memory)

    @property
    def probabilities(self) -> Floats:
        return np.asarray(expit(self.log_odds))

    def members(self, part: int) -> tuple[str, ...]:
        return tuple(self.around.ids[at] for at in np.flatnonzero(self.parts[part]))

    def _distances(self) -> Floats:
        tuning = self.tuning
        parts, groups, among = self.parts, self.groups, self.around.distances
        sizes, others = self.sizes, np.maximum(self.other_sizes, 1)
        reach = parts @ among
        inside = (reach * parts).sum(axis=1, keepdims=True)
        across = reach @ groups.T - self.own * inside
        in_others = ((groups @ among) * groups).sum(axis=1) - self.own * (2 * across + inside)
        mean = across / sizes / others
        # Look-alikes are close, but each one's encounters are closer still among themselves.
        within = (inside + in_others) / np.maximum(sizes * (sizes - 1) + others * (others - 1), 1)
        gap = np.log((mean + tuning.gap_floor) / (np.maximum(within, 0) + tuning.gap_floor))
        of_groups = mean + tuning.gap_weight * (others > 1) * np.clip(gap, 0, tuning.widest_gap)
        of_singles = self.around.to_groups(groups)[parts.argmax(axis=1)]
        # The metric was fitted with the object as it stands, and so flatters it.
        distances = np.where(sizes > 1, of_groups, of_singles) + tuning.home_distance * self.own
        return np.asarray(distances, np.float32)

    def _log_odds(self, logistic: Logistic) -> Floats:
        log_odds = np.clip(logistic.log_odds(self.distances), -CERTAIN, CERTAIN)
        log_odds[self.own & self.whole[:, None]] = -CERTAIN
        # What fits well where it is belongs elsewhere less often.
        settled = np.logaddexp(0, log_odds[self.own])[:, None]
        return np.asarray(log_odds - self.tuning.home_weight * settled * ~self.own)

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
                at, others = (
                    position.get(member, -1),
                    [*memory.encounters.outline(member).visible_with],
                )
                if memory.assignments[member].taught:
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


def has_consequences(memory: Memory, object_id: str) -> bool:
    record = memory.objects[object_id]
    return bool(record.name) or record.ignored


def plan_repairs(review: Review, memory: Memory) -> list[Merge | Move]:
    """The surest first, and none that touches an object which an earlier one changes."""
    tuning = review.tuning
    guarded = np.array([has_consequences(memory, i) for i in review.object_ids])
    names = guarded | (guarded[review.home] & review.whole)[:, None]
    log_odds = review.log_odds - tuning.caution * review.doubt
    elsewhere = np.where(review.own, -np.inf, log_odds - tuning.repair_naming_odds * names)
    best, staying = elsewhere.max(axis=1), log_odds[review.own]
    joining = np.minimum(best - tuning.joining_odds, best - staying - tuning.better_odds)
    urgency = np.where(review.whole, joining, np.maximum(joining, tuning.leaving_odds - staying))

    repairs: list[Merge | Move] = []
    touched: set[str] = set()
    for part in np.argsort(-urgency, kind="stable")[: np.count_nonzero(urgency > 0)]:
        source = review.object_ids[review.home[part]]
        target = review.object_ids[elsewhere[part].argmax()] if joining[part] > 0 else None
        if len(repairs) == tuning.most_repairs or source in touched or target in touched:
            continue
        if target and review.whole[part]:
            repairs.append(Merge(source, target))
        elif all(is_free(memory, i) for i in review.members(part)):
            repairs.append(Move(review.members(part), target))
        else:
            continue
        touched |= {source, target or source}
    return repairs
