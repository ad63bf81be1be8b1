"""Ward's clustering of a class's objects, scored by the silhouette."""

import itertools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from follower_ros.classes.equations import Floats
from follower_ros.classes.tuning import TUNING
from follower_ros.errors import InvalidInput

Labels = NDArray[np.intp]


class ClassVectors(NamedTuple):
    """The objects of a class."""

    vectors: Floats
    """(N, D), in the order in which they were first seen."""
    scatter: float = 0.0
    """How much the encounters of one object vary, as a summed variance. 0 if unknown."""


class Grouping(NamedTuple):
    labels: Labels
    silhouette: float


def pairwise(first: Floats, second: Floats) -> Floats:
    """(N, M) squared Euclidean distances between the rows of (N, D) and (M, D)."""
    origin = second.mean(axis=0)  # Far from it, single precision would lose the small distances.
    first, second = first - origin, second - origin
    lengths = np.einsum("ij,ij->i", first, first)[:, None] + np.einsum("ij,ij->i", second, second)
    return np.maximum(lengths - 2 * first @ second.T, 0)


def silhouette(distances: Floats, labels: Labels, scatter: float) -> float:
    """Rousseeuw's mean silhouette of (N,) labels on (N, N) squared distances. One cloud gives 0.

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
    """Of Ward's clusterings, the one with the best silhouette. None if none has two groups.

    A cluster of very few objects is no group, and they join the nearest one.
    """
    vectors, distances, merges = _clustered(samples.vectors)
    smallest = max(TUNING.min_group_size, round(TUNING.min_group_share * len(vectors)))
    best = None
    for count in range(2, TUNING.max_parts + 1):
        labels = fcluster(merges, count, "maxclust")
        kept = np.flatnonzero(np.bincount(labels) >= smallest)
        if len(kept) < 2:
            continue
        means = _means(vectors, labels, kept)
        to_means = pairwise(vectors, means)
        nearest = to_means.argmin(axis=1)
        if np.bincount(nearest, minlength=len(kept)).min() >= smallest:
            score = silhouette(distances, nearest, samples.scatter)
            better = best is None or score > best[0]
            if better and _narrowest_gap(to_means, nearest) > TUNING.min_gap:
                best = score, means
    return best and Grouping(pairwise(samples.vectors, best[1]).argmin(axis=1), best[0])


def partition(samples: ClassVectors, parts: int = 0) -> Labels:
    """(N,) labels, however poor: of `parts` clusters, or with 0 of the best number."""
    if parts and not 2 <= parts <= TUNING.max_parts:
        raise InvalidInput(f"A split has 2 to {TUNING.max_parts} parts, not {parts}.")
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


def is_shifted_copy(first: Floats, second: Floats) -> bool:
    """Whether (N, D) and (M, D) hold the same objects but for one offset, as from other light.

    Without the shift, each is then much closer to one of the others than those are to each other.
    """
    fewer, more = sorted((first, second), key=len)
    shift = np.square(fewer.mean(axis=0) - more.mean(axis=0)).sum()
    if shift > TUNING.max_copy_shift * more.var(axis=0, ddof=1).sum():
        return False
    fewer, among = (subsample(group, TUNING.max_clustered // 4) for group in (fewer, more))
    matches = more[pairwise(fewer - fewer.mean(axis=0), more - more.mean(axis=0)).argmin(axis=1)]
    apart = np.median(np.square(fewer - matches - (fewer - matches).mean(axis=0)).sum(axis=1))
    apart *= len(fewer) / (len(fewer) - 1)  # The shift was fitted to these very pairs.
    neighbours = np.median(np.partition(pairwise(among, more), 1, axis=1)[:, 1])
    # Near copies of each other would all find the same match.
    varied = 2 * len(np.unique(matches, axis=0)) > len(fewer)
    return bool(varied and apart < TUNING.shifted_copy_ratio * neighbours)


def subsample(vectors: Floats, most: int) -> Floats:
    """No more than `most` rows, evenly spaced."""
    if len(vectors) <= most:
        return vectors
    return vectors[np.linspace(0, len(vectors) - 1, most).round().astype(int)]


def _clustered(vectors: Floats) -> tuple[Floats, Floats, Floats]:
    """A subsample (N, D), its (N, N) squared distances, and SciPy's (N - 1, 4) Ward linkage."""
    vectors = subsample(vectors, TUNING.max_clustered)
    distances = pairwise(vectors, vectors)
    np.fill_diagonal(distances, 0)
    return vectors, distances, linkage(np.sqrt(squareform(distances, checks=False)), "ward")


def _narrowest_gap(to_means: Floats, labels: Labels) -> float:
    """Between any two groups, in standard deviations along the line that joins their means.

    `to_means` is (N, K) squared distances. The gap is scaled down for small groups, since the line
    was fitted to these very objects.
    """
    gaps = []
    for first, second in itertools.combinations(range(to_means.shape[1]), 2):
        along = to_means[:, first] - to_means[:, second]
        one, other = along[labels == first], along[labels == second]
        deviation = float(np.sqrt((one.var() + other.var()) / 2))
        deviation *= 1 + TUNING.gap_errors * (1 / len(one) + 1 / len(other)) ** 0.5
        gaps.append(float(other.mean() - one.mean()) / deviation if deviation else np.inf)
    return min(gaps)


def _means(vectors: Floats, labels: Labels, kept: Labels) -> Floats:
    return np.array([vectors[labels == label].mean(axis=0) for label in kept])
