"""Which patches of a frame show the object: those unlike the border that the backbone heeds."""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

_BORDER_MATCHES = 4
"""So an object may touch the border with a patch or two, and still be unlike it."""
_TINY = 1e-9


class Foreground(NamedTuple):
    weights: Floats
    """(G, G), summing to 1: how much each patch says about the object."""
    cover: Floats
    """(G, G), from 0 to 1: how surely each patch is part of it."""
    novelty: float
    """How unlike the border the object is. A wall or a floor scores little."""

    @property
    def extent(self) -> tuple[float, float, float, float]:
        """Left, top, right and bottom, as fractions of the image."""
        inside = (self.cover >= 0.5) * self.weights
        (left, right), (top, bottom) = _span(inside.sum(axis=0)), _span(inside.sum(axis=1))
        return left, top, right, bottom


def find_foreground(patches: Floats, attention: Floats) -> Foreground:
    """`patches` is (G, G, C), of unit vectors, and `attention` (G, G)."""
    grid = len(patches)
    flat = patches.reshape(grid * grid, -1)
    border, off_centre = _layout(grid)
    heeded = attention.ravel() + _TINY
    likeness = np.sort(flat @ flat[border].T, axis=1)[:, -_BORDER_MATCHES:].mean(axis=1)
    novelty = np.maximum(1 - likeness, 1e-4)

    # The surest patches say what the object looks like, and so find the rest of it.
    seed = _peaked(novelty**2 * heeded * np.exp(-1.5 * off_centre))
    rest = (1 - seed) ** 8 * (1.05 - np.exp(-off_centre)) + _TINY
    contrast = (seed / seed.sum() - rest / rest.sum()) @ flat
    cover = _peaked(np.maximum(flat @ contrast, _TINY))

    weights = cover * novelty * heeded * np.exp(-0.7 * off_centre)
    weights /= weights.sum()
    return Foreground(
        weights.reshape(grid, grid), cover.reshape(grid, grid), float(weights @ novelty)
    )


@cache
def _layout(grid: int) -> tuple[NDArray[np.bool_], Floats]:
    """For each patch: whether it is on the border, and its squared distance from the centre."""
    along = np.linspace(-1, 1, grid, dtype=np.float32) ** 2
    return np.maximum.outer(along, along).ravel() == 1, np.add.outer(along, along).ravel()


def _peaked(values: Floats) -> Floats:
    return np.asarray(values / values.max(), np.float32)


def _span(mass: Floats) -> tuple[float, float]:
    """Where all but the stray ends of the mass lie, as fractions of its length."""
    first, last = np.searchsorted(np.cumsum(mass), np.array([0.02, 0.98]) * mass.sum())
    return float(first / len(mass)), float((last + 1) / len(mass))
