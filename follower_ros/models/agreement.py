"""Whether a reduced precision gives fp32's outputs, which lets a store move between machines."""

import numpy as np
from numpy.typing import NDArray

from follower_ros.models.network import Arrays

MIN_COSINE = 0.995


def cosine(first: NDArray[np.floating], second: NDArray[np.floating]) -> float:
    a, b = first.ravel().astype(np.float64), second.ravel().astype(np.float64)
    lengths = np.linalg.norm(a) * np.linalg.norm(b)
    return float(a @ b / lengths) if lengths else float(np.array_equal(a, b))


def lowest_cosine(batch: Arrays, reference: Arrays) -> float:
    """Over every output for every member of the batch. It is NaN after an overflow."""
    pairs = (zip(*outputs, strict=True) for outputs in zip(batch, reference, strict=True))
    return float(np.min([cosine(ours, theirs) for pair in pairs for ours, theirs in pair]))


def agrees(batch: Arrays, reference: Arrays) -> bool:
    return lowest_cosine(batch, reference) >= MIN_COSINE
