"""Whether a fast runtime gives eager fp32's features, which lets a store move between machines."""

import numpy as np
from numpy.typing import NDArray

from follower_ros.vision.models.backbones import Features
from follower_ros.vision.models.drawings import drawings

MIN_COSINE = 0.995


def probe_images(size: int) -> NDArray[np.uint8]:
    return drawings(size, count=4, seed=1)


def cosine(first: NDArray[np.floating], second: NDArray[np.floating]) -> float:
    a, b = first.ravel().astype(np.float64), second.ravel().astype(np.float64)
    lengths = np.linalg.norm(a) * np.linalg.norm(b)
    return float(a @ b / lengths) if lengths else float(np.array_equal(a, b))


def lowest_cosine(batch: Features, reference: Features) -> float:
    """Over every output for every image. It is NaN after an overflow."""
    pairs = (zip(*outputs, strict=True) for outputs in zip(batch, reference, strict=True))
    return float(np.min([cosine(ours, theirs) for pair in pairs for ours, theirs in pair]))


def agrees(batch: Features, reference: Features) -> bool:
    return lowest_cosine(batch, reference) >= MIN_COSINE
