"""Which patches of a frame show the object: those unlike the border that the backbone heeds."""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from follower_ros.vision.arrays import Array, Library

_BORDER_MATCHES = 4
"""So an object may touch the border with a patch or two, and still be unlike it."""
_TINY = 1e-9
_STRAY = 0.02


class Foreground(NamedTuple):
    """Of N images, each with P = G * G patches, row by row."""

    weights: Array
    """(N, P), summing to 1: how much each patch says about the object."""
    cover: Array
    """(N, P), from 0 to 1: how surely each patch is part of it."""
    novelty: Array
    """(N,): how unlike the border the object is. A wall or a floor scores little."""
    extent: Array
    """(N, 4): left, top, right and bottom, in patches."""


def find_foreground(patches: Array, attention: Array, library: Library) -> Foreground:
    """`patches` is (N, P, C), of unit vectors, and `attention` (N, G, G)."""
    xp, (count, grid, _) = library.xp, attention.shape
    border, off_centre = (library.constant(np.asarray(part)) for part in _layout(grid))

    def peaked(values: Array) -> Array:
        return values / xp.amax(values, axis=1, keepdims=True)

    heeded = attention.reshape(count, -1) + _TINY
    cosines = patches @ patches[:, border].swapaxes(1, 2)
    novelty = (1 - library.sort(cosines)[..., -_BORDER_MATCHES:].mean(axis=2)).clip(1e-4)

    # The surest patches say what the object looks like, and so find the rest of it.
    seed = peaked(novelty**2 * heeded * xp.exp(-1.5 * off_centre))
    rest = (1 - seed) ** 8 * (1.05 - xp.exp(-off_centre)) + _TINY
    contrast = (shares(seed) - shares(rest))[:, None] @ patches
    cover = peaked((contrast @ patches.swapaxes(1, 2))[:, 0].clip(_TINY))

    weights = shares(cover * novelty * heeded * xp.exp(-0.7 * off_centre))
    inside = ((cover >= 0.5) * weights).reshape(count, grid, grid)
    mass = xp.stack([inside.sum(axis=1), inside.sum(axis=2)], 1).cumsum(2)
    first, last = ((mass < end * mass[..., -1:]).sum(axis=2) for end in (_STRAY, 1 - _STRAY))
    return Foreground(weights, cover, (weights * novelty).sum(axis=1), xp.hstack([first, last + 1]))


def shares(values: Array) -> Array:
    return values / values.sum(axis=-1, keepdims=True)


@cache
def _layout(grid: int) -> tuple[NDArray[np.intp], NDArray[np.float32]]:
    """The patches on the border, and each patch's squared distance from the centre."""
    along = np.linspace(-1, 1, grid, dtype=np.float32) ** 2
    return np.flatnonzero(np.maximum.outer(along, along) == 1), np.add.outer(along, along).ravel()
