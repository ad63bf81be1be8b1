"""Backgrounds (a wall, out of focus, behind a table top), and the surfaces of a whole room."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from follower_ros.core.encounter import Image

_Canvas = NDArray[np.float32]
_WIDTH, _HEIGHT, _HORIZON = 480, 360, 200


@lru_cache(maxsize=8)
def background(room: int, width: int, height: int) -> Image:
    rng = np.random.default_rng(room)
    paint_wall, table_colour, grain = _ROOMS[room]
    wall = cv2.GaussianBlur(paint_wall(rng), (0, 0), 3)
    picture = np.vstack([wall, _table(rng, table_colour, grain)])
    y, x = np.mgrid[-1 : 1 : _HEIGHT * 1j, -1 : 1 : _WIDTH * 1j]
    light = 1.06 - 0.1 * x - 0.13 * (x**2 + y**2)
    light -= 0.22 * np.exp(-np.abs(np.arange(_HEIGHT) - _HORIZON) / 9)[:, None]
    lit = cv2.GaussianBlur(picture * light[..., None], (0, 0), 0.9).clip(0, 255).astype(np.uint8)
    return np.asarray(cv2.resize(lit, (width, height), interpolation=cv2.INTER_LINEAR), np.uint8)


class Surfaces(NamedTuple):
    """Each as it looks from straight ahead."""

    table: Image
    wall: Image
    floor: Image


@lru_cache(maxsize=4)
def surfaces(room: int) -> Surfaces:
    rng = np.random.default_rng(room)
    _, colour, (rows, columns) = _ROOMS[room]
    grain = 0.04 * _noise(rng, (rows, columns), 600, 900) + 0.02 * _noise(rng, (150, 220), 600, 900)
    floor = 1 + 0.03 * _noise(rng, (90, 90), 400, 400)
    table, wall = np.array(colour) * (1 + grain), _plaster(rng, (206, 204, 196))
    return Surfaces(
        *(each.clip(0, 255).astype(np.uint8) for each in (table, wall, floor * (98, 102, 110)))
    )


def _noise(rng: np.random.Generator, cells: tuple[int, int], height: int, width: int) -> _Canvas:
    coarse = rng.standard_normal(cells).astype(np.float32)
    return np.asarray(cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC))[..., None]


def _plaster(rng: np.random.Generator, colour: tuple[int, int, int]) -> _Canvas:
    return np.array(colour, np.float32) * (1 + 0.015 * _noise(rng, (5, 9), _HORIZON, _WIDTH))


def _tiles(rng: np.random.Generator) -> _Canvas:
    wall = _plaster(rng, (214, 222, 220))
    for row, top in enumerate(range(-20, _HORIZON, 44)):
        for left in range(-44 * (row % 2), _WIDTH, 88):
            cv2.rectangle(wall, (left, top), (left + 88, top + 44), (165, 172, 172), 2)
    return wall


def _shelf(rng: np.random.Generator) -> _Canvas:
    wall = _plaster(rng, (196, 184, 166))
    left = 0
    while left < _WIDTH:
        width, top = int(rng.integers(10, 24)), int(rng.integers(8, 45))
        wall[top:105, left : left + width - 2] = rng.uniform(80, 160) + rng.uniform(-22, 22, 3)
        left += width + (40 if rng.random() < 0.1 else 0)
    wall[105:117] = (128, 98, 70)
    wall[117:130] *= 0.8
    return wall


def _window(rng: np.random.Generator) -> _Canvas:
    wall = _plaster(rng, (170, 182, 196))
    leaves = np.clip(_noise(rng, (7, 7), 150, 150) + np.linspace(-1, 1.5, 150)[:, None, None], 0, 1)
    wall[:150, 20:170] = (226, 238, 250) - leaves * (80, 55, 110)
    for left in (20, 95):
        cv2.rectangle(wall, (left, -10), (left + 75, 150), (240, 240, 236), 7)
    return wall


def _table(
    rng: np.random.Generator, colour: tuple[int, int, int], grain: tuple[int, int]
) -> _Canvas:
    """Seen in perspective: the far edge shows three times as much of it as the near edge."""
    top = np.array(colour, np.float32) * (1 + 0.045 * _noise(rng, grain, 400, 900))
    nearness = np.linspace(1, 3, _HEIGHT - _HORIZON, dtype=np.float32)[:, None]
    x = 450 + np.linspace(-440, 440, _WIDTH, dtype=np.float32) / nearness
    y = np.broadcast_to(590 * (1 - 1 / nearness), x.shape)
    return np.asarray(cv2.remap(top, x, y, cv2.INTER_LINEAR))


_Room = tuple[Callable[[np.random.Generator], _Canvas], tuple[int, int, int], tuple[int, int]]
_ROOMS: tuple[_Room, ...] = (
    (_tiles, (190, 150, 104), (4, 220)),
    (_shelf, (132, 96, 70), (130, 6)),
    (_window, (188, 188, 184), (120, 260)),
)
ROOMS = len(_ROOMS)
