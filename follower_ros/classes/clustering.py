"""Sub-groups of a class, and how cleanly they part."""

import itertools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from follower_ros.classes.equations import Floats
from follower_ros.errors import InvalidInput

Labels = NDArray[np.intp]

MIN_GROUP = 3
MAX_PARTS = 8
_MOST_CLUSTERED = 256
_MIN_SHARE = 0.05
_GAP = 3.5  # The halves of one bell-shaped cloud are 2.7 apart, and of an even one 3.46.
_GAP_ERRORS = 1.4  # Few objects show a wider gap by chance, above all in a head's few dimensions.
_TWIN_RATIO = 0.5
_LARGEST_SHIFT = 5.0  # In variances. Further apart are two kinds that come in the same colours.


class ClassVectors(NamedTuple):
    """The objects of a class."""

    vectors: Floats
    """One row each, in the order in which they were first seen."""
    scatter: float = 0.0
    """How much the encounters of one object vary, as a summed variance. 0 if unknown."""


class Grouping(NamedTuple):
    labels: Labels
    silhouette: float


def pairwise(first: Floats, second: Floats) -> Floats:
    """Squared distances, from each row of `first` to each of `second`."""
    origin = second.mean(axis=0)  # Far from it, single precision would lose the small distances.
    first, second = first - origin, second - origin
    lengths = np.einsum("ij,ij->i", first, first)[:, None] + np.einsum("ij,ij->i", second, second)
    return np.maximum(lengths - 2 * first @ second.T, 0)


def silhouette(distances: Floats, labels: Labels, scatter: float) -> float:
    """Rousseeuw's mean silhouette on squared distances: near 0 for one cloud, 1 at the most.

    `scatter` is added to every distance, so that a gap no wider than that between two views of
    one object counts for little. While it is unknown, a third of the group's own width stands in.
    """
    member = np.eye(labels.max() + 1, dtype=bool)[labels]
    sums, sizes = distances @ member.astype(distances.dtype), member.sum(axis=0)
    own = sums[member] / np.maximum(sizes[labels] - 1, 1)
    other = np.where(member, np.inf, sums / sizes).min(axis=1)
    scale = np.maximum(own, other) + (scatter or own / 3)
    counted = (scale > 0) & (sizes[labels] > 1)
    return float(((other - own)[counted] / scale[counted]).sum() / len(labels))


def best_grouping(samples: ClassVectors) -> Grouping | None:
    """Of Ward's clusterings, the one that parts most cleanly. None if none has two groups.

    A cluster of very few objects is no group, and they join the nearest one.
    """
    vectors, distances, merges = _clustered(samples.vectors)
    smallest = max(MIN_GROUP, round(_MIN_SHARE * len(vectors)))
    best = None
    for count in range(2, MAX_PARTS + 1):
        labels = fcluster(merges, count, "maxclust")
        kept = np.flatnonzero(np.bincount(labels) >= smallest)
        if len(kept) < 2:
            continue
        means = _means(vectors, labels, kept)
        to_means = pairwise(vectors, means)
        nearest = to_means.argmin(axis=1)
        if np.bincount(nearest, minlength=len(kept)).min() >= smallest:
            score = silhouette(distances, nearest, samples.scatter)
            if (best is None or score > best[0]) and _narrowest_gap(to_means, nearest) > _GAP:
                best = score, means
    return best and Grouping(pairwise(samples.vectors, best[1]).argmin(axis=1), best[0])


def partition(samples: ClassVectors, parts: int = 0) -> Labels:
    """Groups however badly they part: as many as `parts`, or with 0 as suit the class best."""
    if parts and not 2 <= parts <= MAX_PARTS:
        raise InvalidInput(f"A split has 2 to {MAX_PARTS} parts, not {parts}.")
    count, wanted = len(samples.vectors), parts or 2
    if count < wanted:
        raise InvalidInput(f"The class has too few objects ({count}) for {wanted} parts.")
    if not parts and (grouping := best_grouping(samples)):
        return grouping.labels
    vectors, _, merges = _clustered(samples.vectors)
    labels = fcluster(merges, wanted, "maxclust")
    nearest = pairwise(samples.vectors, _means(vectors, labels, np.unique(labels))).argmin(axis=1)
    if len(np.unique(nearest)) < wanted:
        raise InvalidInput(f"The objects of the class are too much alike for {wanted} parts.")
    return np.asarray(nearest)


def are_twins(first: Floats, second: Floats) -> bool:
    """Whether one group is objects of the other again, all shifted alike, as by other light.

    Without the shift, each is then much closer to one of the others than those are to each other.
    """
    fewer, more = sorted((first, second), key=len)
    shift = np.square(fewer.mean(axis=0) - more.mean(axis=0)).sum()
    if shift > _LARGEST_SHIFT * more.var(axis=0, ddof=1).sum():
        return False
    fewer, among = evenly(fewer, _MOST_CLUSTERED // 4), evenly(more, _MOST_CLUSTERED // 4)
    twins = more[pairwise(fewer - fewer.mean(axis=0), more - more.mean(axis=0)).argmin(axis=1)]
    apart = np.median(np.square(fewer - twins - (fewer - twins).mean(axis=0)).sum(axis=1))
    apart *= len(fewer) / (len(fewer) - 1)  # The shift was fitted to these very pairs.
    neighbours = np.median(np.partition(pairwise(among, more), 1, axis=1)[:, 1])
    # Near copies of each other would all find the same twin.
    varied = 2 * len(np.unique(twins, axis=0)) > len(fewer)
    return bool(varied and apart < _TWIN_RATIO * neighbours)


def evenly(vectors: Floats, most: int) -> Floats:
    """No more than `most` rows, evenly spaced."""
    if len(vectors) <= most:
        return vectors
    return vectors[np.linspace(0, len(vectors) - 1, most).round().astype(int)]


def _clustered(vectors: Floats) -> tuple[Floats, Floats, Floats]:
    """An even sample of the objects, their squared distances, and Ward's merges of them."""
    vectors = evenly(vectors, _MOST_CLUSTERED)
    distances = pairwise(vectors, vectors)
    np.fill_diagonal(distances, 0)
    return vectors, distances, linkage(np.sqrt(squareform(distances, checks=False)), "ward")


def _narrowest_gap(to_means: Floats, labels: Labels) -> float:
    """Between any two groups, in standard deviations along the line that joins their means.

    It is scaled down for small groups, since the line was fitted to these very objects.
    """
    gaps = []
    for first, second in itertools.combinations(range(to_means.shape[1]), 2):
        along = to_means[:, first] - to_means[:, second]
        one, other = along[labels == first], along[labels == second]
        deviation = float(np.sqrt((one.var() + other.var()) / 2))
        deviation *= 1 + _GAP_ERRORS * (1 / len(one) + 1 / len(other)) ** 0.5
        gaps.append(float(other.mean() - one.mean()) / deviation if deviation else np.inf)
    return min(gaps)


def _means(vectors: Floats, labels: Labels, kept: Labels) -> Floats:
    return np.array([vectors[labels == label].mean(axis=0) for label in kept])
