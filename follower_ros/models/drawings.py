"""Random drawings, which stand in for photographs when a runtime is calibrated or checked."""

import cv2
import numpy as np
from numpy.typing import NDArray

CALIBRATION_TOKENS = 2000
"""How many patches of them int8 is fitted to."""


def drawings(size: int, count: int, seed: int) -> NDArray[np.uint8]:
    """Square pictures of overlapping, textured shapes of many sizes. A seed repeats them."""
    random = np.random.default_rng(seed)
    return np.stack([_drawing(size, random) for _ in range(count)])


def _drawing(size: int, random: np.random.Generator) -> NDArray[np.uint8]:
    picture = _texture(size, random)
    radii = size / 2 * random.uniform(0.05, 1, int(2 ** random.uniform(1, 6))) ** 2
    for radius in np.sort(radii)[::-1]:
        cover = _shape(size, radius, random)[..., None] / 255
        picture = picture * (1 - cover) + _texture(size, random) * cover
    blurred = cv2.GaussianBlur(picture, (0, 0), random.uniform(0.2, 1.2))
    noise = random.normal(0, random.uniform(0, 4), picture.shape)
    return np.asarray((blurred + noise).clip(0, 255), np.uint8)


def _shape(size: int, radius: float, random: np.random.Generator) -> NDArray[np.uint8]:
    mask = np.zeros((size, size), np.uint8)
    centre = random.uniform(0.1, 0.9, 2) * size
    if random.random() < 0.5:
        axes = radius * random.uniform(0.5, 2.5, 2)
        cv2.ellipse(
            mask, (tuple(centre), tuple(axes), random.uniform(0, 180)), 255, -1, cv2.LINE_AA
        )
    else:
        corners = centre + random.normal(0, radius, (4, 2))
        cv2.fillPoly(mask, [corners.astype(np.int32)], 255, cv2.LINE_AA)
    return mask


def _texture(size: int, random: np.random.Generator) -> NDArray[np.float64]:
    saturation = random.random()
    colour = saturation * random.uniform(0, 255, 3) + (1 - saturation) * random.uniform(0, 255)
    cells = (2 ** (random.uniform(2, 6) + random.uniform(-1, 1, 2))).astype(int)
    grain = random.normal(0, random.uniform(0, 35), cells)
    shading = cv2.resize(grain, (size, size), interpolation=cv2.INTER_CUBIC)
    return np.asarray(colour + shading[..., None])
