"""Two colour histograms of the foreground: one as it is lit, and one that tolerates the light."""

import math
from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from follower_ros.vision.arrays import Array, Library
from follower_ros.vision.foreground import Foreground, shares

_SIDE = 33
_COLOUR_BINS = (6, 6, 6)
_TINT_BINS = (7, 7, 3)
_DARK = 12.0
"""Added to each channel, since the hue of a nearly black pixel is noise."""
_BALANCE = 0.6
"""The share of the estimated cast that is taken out. The rest may be the object's own colour."""


def histograms(images: Array, foreground: Foreground, library: Library) -> tuple[Array, Array]:
    """The colour and the tint of (N, 3, S, S) floats. Each is (N, bins), not yet normalised."""

    def resized(maps: Array) -> Array:
        taps = library.constant(_taps(maps.shape[-1]))
        return (taps @ maps @ taps.T).reshape(*maps.shape[:-2], -1)

    count, grid = len(images), math.isqrt(foreground.weights.shape[1])
    channels = resized(images).round()
    inside, outside = (
        shares(resized(weights.reshape(count, grid, grid)))
        for weights in (foreground.weights, (1 - 3 * foreground.cover).clip(0, 1) + 1e-3)
    )
    return (
        _histogram(channels / 256, _COLOUR_BINS, inside, outside, library),
        _histogram(_tints(channels, inside, library), _TINT_BINS, inside, outside, library),
    )


@cache
def _taps(length: int) -> NDArray[np.float32]:
    """(_SIDE, length): OpenCV's resizing along one axis. Many pixels are averaged in fours."""
    taps = cv2.resize(
        np.eye(length, dtype=np.float32), (length, _SIDE * (4 if length > _SIDE else 1))
    )
    return np.asarray(taps.reshape(_SIDE, -1, length).mean(axis=1), np.float32)


def _tints(channels: Array, weights: Array, library: Library) -> Array:
    """Red against green, yellow against blue, and lightness, each from 0 to about 1.

    The object's brightest parts stand in for the light (shades of grey, Finlayson and Trezzi).
    """
    xp, cubes = library.xp, (channels + 4) ** 2 * (channels + 4)
    light = xp.log((cubes * cubes) @ weights[..., None]) / 6
    balanced = channels * xp.exp(-_BALANCE * (light - light.mean(axis=1, keepdims=True))) + _DARK
    red, green, blue = xp.log(balanced).swapaxes(0, 1)
    value = xp.amax(balanced, axis=1)
    exposure = ((value * value) ** 2 * weights).sum(axis=1, keepdims=True) ** 0.25
    opponents = (0.5 + 0.5 * xp.tanh(0.75 * o) for o in (red - green, (red + green) / 2 - blue))
    return xp.stack([*opponents, value / (1.4 * exposure**0.7 * 170**0.3)], 1)


def _histogram(
    values: Array, bins: tuple[int, ...], inside: Array, outside: Array, library: Library
) -> Array:
    """All N are counted at once, each in its own run of cells."""
    xp, count = library.xp, len(values)
    cells = library.constant(np.arange(count)[:, None])
    for axis, size in enumerate(bins):
        cells = cells * size + xp.asarray(values[:, axis] * size, dtype=xp.int64).clip(0, size - 1)
    own, around = (
        xp.bincount(cells.ravel(), weights.ravel(), count * math.prod(bins)).reshape(count, -1)
        for weights in (inside, outside)
    )
    # A patch on the outline is part background, so colours that abound around it count less.
    return (own * own / (own + around + 1e-6)) ** 0.4
