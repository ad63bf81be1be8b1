"""Scores of one run. Each is a pure function of labels, and NaN where it is not defined."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.metrics import adjusted_mutual_info_score, adjusted_rand_score

from follower_ros.tools.evaluation.intervals import Floats

Labels = Sequence[Hashable]
CONFIDENCE_BINS = 10


def share(part: float, whole: float) -> float:
    return part / whole if whole else math.nan


def mean(values: Iterable[float]) -> float:
    measured = [value for value in values if not math.isnan(value)]
    return share(sum(measured), len(measured))


def is_right(truth: str, neighbour: str | None, seen: bool) -> bool:
    """Eq. 4. `neighbour` is what the matched encounter shows, or None for "a new object"."""
    return not seen if neighbour is None else neighbour == truth


def ari(truths: Labels, ids: Labels) -> float:
    """The adjusted Rand index: 1 when the ids part encounters as the truth does, 0 by chance."""
    return float(adjusted_rand_score(_codes(truths), _codes(ids))) if truths else math.nan


def ami(truths: Labels, ids: Labels) -> float:
    """Adjusted mutual information over the larger entropy, scikit-learn's default in 2019."""
    if not truths:
        return math.nan
    return float(adjusted_mutual_info_score(_codes(truths), _codes(ids), average_method="max"))


def owners(truths: Sequence[str], ids: Sequence[str]) -> dict[str, str]:
    """The object that each id stands for: its most frequent, and the earliest among equals."""
    counts: dict[str, Counter[str]] = {}
    for truth, object_id in zip(truths, ids, strict=True):
        counts.setdefault(object_id, Counter())[truth] += 1
    return {object_id: count.most_common(1)[0][0] for object_id, count in counts.items()}


def wrong_id_share(truths: Sequence[str], ids: Sequence[str]) -> float:
    """The share of encounters that carry an id which stands for another object."""
    owner = owners(truths, ids)
    return mean(owner[object_id] != truth for truth, object_id in zip(truths, ids, strict=True))


def duplicate_ids(truths: Sequence[str], ids: Sequence[str]) -> float:
    """How many ids past the first stand for an object, on average over the objects."""
    owner = owners(truths, ids)
    return share(len(owner) - len(set(owner.values())), len(set(truths)))


class Reliability(NamedTuple):
    """For each tenth of the confidence scale that holds a decision."""

    confidence: Floats
    accuracy: Floats
    decisions: Floats


def reliability(confidences: ArrayLike, right: ArrayLike) -> Reliability:
    """Both are (N,), from 0 to 1. Decisions whose `right` is NaN are left out."""
    scored = ~np.isnan(np.asarray(right, float))
    stated, right = np.asarray(confidences, float)[scored], np.asarray(right, float)[scored]
    bins = np.minimum((stated * CONFIDENCE_BINS).astype(int), CONFIDENCE_BINS - 1)
    counts = np.bincount(bins).astype(float)
    used = counts > 0
    return Reliability(
        np.bincount(bins, stated)[used] / counts[used],
        np.bincount(bins, right)[used] / counts[used],
        counts[used],
    )


def calibration_error(confidences: ArrayLike, right: ArrayLike) -> float:
    """The expected calibration error: the mean gap between confidence and accuracy, by tenths."""
    stated, accuracy, decisions = reliability(confidences, right)
    return share(float(np.abs(stated - accuracy) @ decisions), float(decisions.sum()))


def precision_recall(scores: ArrayLike, right: ArrayLike, positives: int) -> tuple[Floats, Floats]:
    """Precision and recall of naming all that scores at least t, for each distinct t, falling."""
    order = np.argsort(-np.asarray(scores, float), kind="stable")
    falling = np.asarray(scores, float)[order]
    # No threshold can part equal scores, so only the last of them is a point of the curve.
    last = np.flatnonzero(falling != np.append(falling[1:], np.nan))
    hits = np.cumsum(np.asarray(right, float)[order])[last]
    return hits / (last + 1), hits * share(1, positives)


def recall_at(wanted: float, precision: Floats, recall: Floats) -> float:
    """The best recall of any threshold whose precision is at least `wanted`."""
    return float(recall[precision >= wanted].max(initial=0.0))


def _codes(labels: Labels) -> list[int]:
    codes: dict[Hashable, int] = {}
    return [codes.setdefault(label, len(codes)) for label in labels]
