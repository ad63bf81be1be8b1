"""The paper's T: whether a class should be split, and into what.

Every score of the `default` trigger is a ratio, so none depends on the scale of the features,
and each is divided by its own threshold, so that 1 means "split" for all.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np

from follower_ros.classes import clustering, equations
from follower_ros.classes.clustering import ClassVectors, Labels
from follower_ros.classes.equations import Floats, inner_products
from follower_ros.classes.settings import ClassSettings
from follower_ros.classes.tuning import TUNING
from follower_ros.errors import InvalidInput


class Assessment(NamedTuple):
    score: float
    """Higher means "split"."""
    threshold: float
    reason: str = ""
    labels: Labels | None = None
    """(N,): the part of each object. None unless the trigger fires."""


class _Test(NamedTuple):
    score: float
    reason: str
    labels: Labels


def assess(samples: ClassVectors, entropy: float, settings: ClassSettings) -> Assessment:
    """The trigger that the settings choose. `entropy` is the class's by Eq. 29."""
    if settings.trigger == "paper":
        return _paper(samples, entropy, settings)
    threshold = settings.split_threshold
    if len(samples.vectors) < settings.min_objects:
        return Assessment(0.0, threshold)
    score = 0.0
    firing = []
    for test in filter(None, (_mixture(samples), _spread(samples), _entropy(samples.vectors))):
        labels = test.labels if test.score <= threshold else _distinct(samples.vectors, test.labels)
        if labels is not None:
            score = max(score, test.score)
            if test.score > threshold:
                firing.append((test.reason, labels))
    # Well separated clusters come first: they are a better proposal than old against new.
    return Assessment(score, threshold, *firing[0]) if firing else Assessment(score, threshold)


def added_spread(old: Floats, new: Floats, scatter: float, flatness: float) -> float:
    """By what share of the old variance new objects lie further from the old mean, at the least.

    `old` is (N, D) and `new` (M, D). The result is the shift of their mean plus the growth of their
    variance, each less its sampling error; shrinking makes up for no shift.

    `scatter` counts as old variance, since an object that was seen once lies further out than it
    will after many sightings. `flatness` is the root of the sum of the squared shares of the
    eigenvalues, with which a shift's error grows.
    """
    means = equations.class_mean(old), equations.class_mean(new)
    before, after = (
        equations.squared_distances(mean, rows) * len(rows) / (len(rows) - 1)
        for mean, rows in zip(means, (old, new), strict=True)
    )
    variance = float(before.mean()) + scatter
    if not variance:
        return 0.0
    chance = before.mean() / len(old) + after.mean() / len(new)
    shift = np.square(means[1] - means[0]).sum() - chance * (1 + TUNING.shift_errors * flatness)
    # The new objects' own error keeps one stray among them from counting as growth.
    error = math.sqrt(before.var() / len(old) + max(after.var(), before.var()) / len(new))
    growth = after.mean() - variance - TUNING.growth_errors * error
    return float(shift + max(growth, 0)) / variance


def entropy_change(vectors: Floats, count: int) -> float:
    """Eq. 29 of the last rows of (N, D) less that of as many earlier: it grows with the count."""
    new = inner_products(vectors[-count:])
    old = inner_products(clustering.subsample(vectors[:-count], count))
    return equations.eigenvalue_entropy(new) - equations.eigenvalue_entropy(old)


def _paper(samples: ClassVectors, entropy: float, settings: ClassSettings) -> Assessment:
    """Eq. 36. Both sides are negated, so that a higher score means "split" here too."""
    limit = settings.entropy_threshold
    quiet = Assessment(-entropy, -limit)
    if len(samples.vectors) < settings.min_objects or not equations.below_threshold(entropy, limit):
        return quiet
    try:
        labels = clustering.partition(samples)
    except InvalidInput:
        return quiet
    reason = f"Its eigenvalue entropy is {entropy:.2f} bits, below {limit:g}."
    return quiet._replace(reason=reason, labels=labels)


def _mixture(samples: ClassVectors) -> _Test | None:
    """Sub-groups, whenever their objects came."""
    grouping = clustering.best_grouping(samples)
    if grouping is None:
        return None
    reason = f"Its objects form separate groups (silhouette {grouping.silhouette:.2f})."
    # Three or four objects are often alike by chance, or are one object under several ids.
    threshold = max(TUNING.silhouette_threshold, 1 / int(np.bincount(grouping.labels).min()))
    return _Test(grouping.silhouette / threshold, reason, grouping.labels)


def _spread(samples: ClassVectors) -> _Test | None:
    vectors, scatter = samples
    growing = (round(TUNING.min_new_objects * 1.5**step) for step in itertools.count())
    most = min(len(vectors) - TUNING.min_old_objects, TUNING.max_compared)
    counts = list(itertools.takewhile(lambda new: new <= most, growing))
    if not counts:
        return None
    products = inner_products(clustering.subsample(vectors, TUNING.entropy_window[1]))
    flatness = float(np.linalg.norm(products) / (products.trace() or 1.0))

    def spread_of(new: int) -> float:
        old = clustering.subsample(vectors[:-new], TUNING.max_compared)
        return added_spread(old, vectors[-new:], scatter, flatness)

    added, new = max((spread_of(new), new) for new in counts)
    reason = f"Its newest {new} objects spread at least {added:.0%} wider about the earlier mean."
    return _Test(added / TUNING.spread_threshold, reason, _old_or_new(vectors, new))


def _entropy(vectors: Floats) -> _Test | None:
    fewest, most = TUNING.entropy_window
    count = min(len(vectors) // 2, most)
    if count < fewest:
        return None
    change = entropy_change(vectors, count)
    reason = f"The entropy of its newest {count} objects differs by {change:+.2f} bits."
    return _Test(abs(change) / TUNING.entropy_threshold, reason, _old_or_new(vectors, count))


def _old_or_new(vectors: Floats, new: int) -> Labels:
    means = np.array([equations.class_mean(vectors[:-new]), equations.class_mean(vectors[-new:])])
    return np.asarray(clustering.pairwise(vectors, means).argmin(axis=1))


def _distinct(vectors: Floats, labels: Labels) -> Labels | None:
    """The groups, with those that hold the same objects as one. None unless two are left."""
    if np.bincount(labels, minlength=2).min() < TUNING.min_group_size:
        return None
    joined = labels.copy()
    for first, second in itertools.combinations(range(labels.max() + 1), 2):
        if clustering.is_shifted_copy(vectors[labels == first], vectors[labels == second]):
            joined[joined == joined[labels == second][0]] = joined[labels == first][0]
    return joined if len(np.unique(joined)) > 1 else None
