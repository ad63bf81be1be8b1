"""Whether a fast runtime gives eager fp32's features, which lets a store move between machines."""

import cv2
import numpy as np
from numpy.typing import NDArray

from follower_ros.vision.backbones import Features

MIN_COSINE = 0.995


def probe_images(size: int, count: int = 2) -> NDArray[np.uint8]:
    """Always the same drawings: coloured discs on a textured ground."""
    random = np.random.default_rng(0)
    images = []
    for _ in range(count):
        ground = random.integers(40, 216, (12, 12, 3), np.uint8)
        image = cv2.resize(ground, (size, size), interpolation=cv2.INTER_CUBIC)
        for radius in (size // 4, size // 8, size // 12):
            centre = random.integers(size // 3, 2 * size // 3, 2).tolist()
            cv2.circle(image, centre, radius, random.integers(0, 256, 3).tolist(), -1, cv2.LINE_AA)
        images.append(image)
    return np.stack(images)


def cosine(first: NDArray[np.floating], second: NDArray[np.floating]) -> float:
    a, b = first.ravel().astype(np.float64), second.ravel().astype(np.float64)
    lengths = np.linalg.norm(a) * np.linalg.norm(b)
    return float(a @ b / lengths) if lengths else float(np.array_equal(a, b))


def agrees(batch: Features, reference: Features) -> bool:
    """True when every output for every image is close. An overflow (NaN) is not."""
    return all(
        cosine(ours, theirs) >= MIN_COSINE
        for outputs, expected in zip(batch, reference, strict=True)
        for ours, theirs in zip(outputs, expected, strict=True)
    )
