"""The equations of paper 2 (Boccato, Patten, Vincze and Ghidoni, In the Depths of Hyponymy).

`samples` are (N, D), a `vector` or `mean` is (D,), `means` are (K, D) and a covariance is (D, D).
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]


def entropy(variances: Floats) -> float:
    """Eq. 9 and 28, then H: the bits of variances scaled to sum to one. 0 when nothing varies."""
    positive = variances[variances > 0]
    shares = positive / positive.sum()
    return float(shares @ np.log2(1 / shares))


def covariance(samples: Floats) -> Floats:
    """Eq. 6, of at least two samples, one a row."""
    centred = samples - samples.mean(axis=0)
    return centred.T @ centred / (len(samples) - 1)


def inner_products(samples: Floats) -> Floats:
    """(N, N), of the centred samples. Up to scale they have the nonzero eigenvalues of Eq. 6."""
    centred = samples - samples.mean(axis=0)
    return centred @ centred.T


def diagonal_entropy(diagonal: Floats) -> float:
    """Eq. 12, from the diagonal of a covariance."""
    return entropy(diagonal)


def eigenvalue_entropy(matrix: Floats) -> float:
    """Eq. 29, from a covariance or any matrix with its nonzero eigenvalues, at any scale."""
    return entropy(np.linalg.eigvalsh(matrix))


def nearest_mean(distances: Floats) -> int:
    """Eq. 30 and 31: the class, given the distance to each mean."""
    return int(distances.argmin())


def squared_distances(vector: Floats, means: Floats) -> Floats:
    """Eq. 32: (K,), to each mean."""
    offsets = means - vector
    return np.asarray(np.einsum("ij,ij->i", offsets, offsets))


def class_mean(samples: Floats) -> Floats:
    """Eq. 33."""
    return np.asarray(samples.mean(axis=0))


def updated_mean(mean: Floats, count: int, vector: Floats) -> Floats:
    """Eq. 34: the mean of `count` samples and one more."""
    return (count * mean + vector) / (count + 1)


def updated_covariance(before: Floats, mean: Floats, count: int, vector: Floats) -> Floats:
    """Eq. 35: the covariance of `count` samples and one more. `mean` is theirs without it."""
    offset = vector - mean
    after = before * ((count - 1) / count)
    after += np.outer(offset / (count + 1), offset)
    return after


def below_threshold(variability: float, threshold: float) -> bool:
    """Eq. 36: whether to split."""
    return variability < threshold
