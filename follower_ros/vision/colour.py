"""Two colour histograms of the foreground: one as it is lit, and one that tolerates the light."""

import cv2
import numpy as np
from numpy.typing import NDArray

from follower_ros.core.encounter import Image
from follower_ros.vision.foreground import Floats, Foreground

_SIDE = 33
_COLOUR_BINS = (6, 6, 6)
_TINT_BINS = (7, 7, 3)
_DARK = 12.0
"""Added to each channel, since the hue of a nearly black pixel is noise."""
_BALANCE = 0.6
"""The share of the estimated cast that is taken out. The rest may be the object's own colour."""


def histograms(image: Image, foreground: Foreground) -> tuple[Floats, Floats]:
    """The colour and the tint, each a unit vector."""
    # Shrinking by a whole factor is several times faster.
    large = cv2.resize(image, (4 * _SIDE, 4 * _SIDE))
    small = cv2.resize(large, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
    channels = np.ascontiguousarray(small.reshape(-1, 3).T, np.float32)
    inside = _per_pixel(foreground.weights)
    outside = _per_pixel(np.clip(1 - 3 * foreground.cover, 0, 1) + 1e-3)
    return (
        _histogram(channels / np.float32(256), _COLOUR_BINS, inside, outside),
        _histogram(_tints(channels, inside), _TINT_BINS, inside, outside),
    )


def _per_pixel(weights: Floats) -> Floats:
    spread = cv2.resize(weights, (_SIDE, _SIDE)).ravel()
    return np.asarray(spread / spread.sum(), np.float32)


def _tints(channels: Floats, weights: Floats) -> Floats:
    """Red against green, yellow against blue, and lightness, each from 0 to about 1.

    The object's brightest parts stand in for the light (shades of grey, Finlayson and Trezzi).
    """
    cubes = (channels + 4) ** 2 * (channels + 4)
    light = np.log((cubes * cubes) @ weights) / 6
    balanced = channels * np.exp(-_BALANCE * (light - light.mean()))[:, None] + _DARK
    red, green, blue = np.log(balanced)
    value = balanced.max(axis=0)
    exposure = float((value * value) ** 2 @ weights) ** 0.25
    opponents = np.stack([red - green, (red + green) / 2 - blue])
    lightness = value / (1.4 * exposure**0.7 * 170**0.3)
    return np.vstack([0.5 + 0.5 * np.tanh(0.75 * opponents), lightness])


def _histogram(values: Floats, bins: tuple[int, ...], inside: Floats, outside: Floats) -> Floats:
    sizes = np.array(bins)
    cells: NDArray[np.intp] = np.ravel_multi_index(
        tuple((values * sizes[:, None]).astype(np.intp)), bins, mode="clip"
    )
    own, around = (np.bincount(cells, weights, sizes.prod()) for weights in (inside, outside))
    # A patch on the outline is part background, so colours that abound around it count less.
    counts = (own * own / (own + around + 1e-6)) ** 0.4
    return np.asarray(counts / np.linalg.norm(counts), np.float32)
