"""Merges, moves and splits that the evidence warrants without asking."""

import numpy as np

from follower_ros.recognition.default.review import Review
from follower_ros.recognition.grouping import is_free
from follower_ros.recognition.memory import Memory
from follower_ros.recognition.method import Merge, Move

SURE_OF_A_NAME = 1.3
"""The log odds at which an encounter is given a name or ignored: a wrong one is worse than none."""

_JOIN = 0.7
_LEAVE = -1.5
_BETTER = 0.5
"""Log odds. They lie apart, so that no repair is undone by the next."""
_CAUTION = 1.3
"""Until answers have set the curve it leans to parting: a wrong join spreads, a duplicate not."""
_MOST_REPAIRS = 3


def has_consequences(memory: Memory, object_id: str) -> bool:
    record = memory.objects[object_id]
    return bool(record.name) or record.ignored


def plan_repairs(review: Review, memory: Memory) -> list[Merge | Move]:
    """The surest first, and none that touches an object which an earlier one changes."""
    guarded = np.array([has_consequences(memory, i) for i in review.object_ids])
    names = guarded | (guarded[review.home] & review.whole)[:, None]
    log_odds = review.log_odds - _CAUTION * review.doubt
    elsewhere = np.where(review.own, -np.inf, log_odds - SURE_OF_A_NAME * names)
    best, staying = elsewhere.max(axis=1), log_odds[review.own]
    joining = np.minimum(best - _JOIN, best - staying - _BETTER)
    urgency = np.where(review.whole, joining, np.maximum(joining, _LEAVE - staying))

    repairs: list[Merge | Move] = []
    touched: set[str] = set()
    for part in np.argsort(-urgency, kind="stable")[: np.count_nonzero(urgency > 0)]:
        source = review.object_ids[review.home[part]]
        target = review.object_ids[elsewhere[part].argmax()] if joining[part] > 0 else None
        if len(repairs) == _MOST_REPAIRS or source in touched or target in touched:
            continue
        if target and review.whole[part]:
            repairs.append(Merge(source, target))
        elif all(is_free(memory, i) for i in review.members(part)):
            repairs.append(Move(review.members(part), target))
        else:
            continue
        touched |= {source, target or source}
    return repairs
