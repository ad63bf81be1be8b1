"""Random objects in random rooms and light, from which the prior whitening is learnt.

An object is a few superquadrics, which range from balls over cans to boxes. A showing has one
seed for each thing that can differ between two sights of it, so that one can change at a time.
"""

import string
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from follower_ros.core.encounter import Image
from follower_ros.models.drawings import drawings
from follower_ros.tools.synthetic.rooms import ROOMS, background
from follower_ros.tools.synthetic.solids import Floats, view_rotation

SIDE = 160
_SPRITE = 112
_POINTS = 36_000
_PROPS = 60
_FONTS = (cv2.FONT_HERSHEY_SIMPLEX, cv2.FONT_HERSHEY_DUPLEX, cv2.FONT_HERSHEY_TRIPLEX)


class Showing(NamedTuple):
    """Seeds, but for `quarter_turns`."""

    specimen: int
    pose: int
    room: int
    light: int
    framing: int
    """Its size and place in the picture, blur, noise, and a finger before it."""
    quarter_turns: int = 0


def picture(showing: Showing) -> Image:
    rng = np.random.default_rng([0, showing.framing])
    canvas = _room(showing.room).copy()
    sprite = _sprite(showing.specimen, showing.pose)
    centre = SIDE * (0.5 + rng.uniform(-0.08, 0.08, 2))
    _paste(canvas, sprite, centre, rng.uniform(0.55, 1.05), rng.normal(0, 10))
    if rng.random() < 0.5:
        _add_finger(canvas, rng)
    canvas = _lit(canvas, np.random.default_rng([1, showing.light]))
    blurred = cv2.GaussianBlur(canvas, (0, 0), 0.4 + rng.exponential(0.5))
    noisy = blurred + rng.uniform(0, 3) * rng.standard_normal(blurred.shape, np.float32)
    return np.ascontiguousarray(np.rot90(noisy.clip(0, 255), showing.quarter_turns), np.uint8)


def _colour(rng: np.random.Generator) -> Floats:
    saturation = rng.random() ** 0.7
    mixed = saturation * 255 * rng.beta(0.7, 0.7, 3) + (1 - saturation) * rng.uniform(20, 255)
    return np.asarray(mixed, np.float32)


def _print(rng: np.random.Generator, colour: Floats) -> Floats:
    """Plain, mottled, or a label with pictures and words."""
    sheet = np.tile(colour, (128, 256, 1)) * _grain(rng, 128, 256, rng.exponential(0.05))
    if rng.random() < 0.45:
        return np.asarray(sheet, np.float32)
    inks = [_colour(rng).tolist() for _ in range(3)]
    page = sheet.clip(0, 255).astype(np.uint8)
    for _ in range(rng.integers(2, 16)):
        x, y, ink = int(rng.integers(256)), int(rng.integers(128)), inks[rng.integers(3)]
        size = int(3 + rng.exponential(9))
        match rng.integers(6):
            case 0:
                cv2.rectangle(page, (0, y), (256, y + size), ink, -1)
            case 1:
                cv2.circle(page, (x, y), size, ink, -1, cv2.LINE_AA)
            case 2:
                patch = page[y : y + 40, x : x + 40]
                patch[:] = _drawing(int(rng.integers(_PROPS)))[::4, ::4][: len(patch), : 256 - x]
            case _:
                word = "".join(rng.choice(list(string.ascii_letters), 6))
                font = int(rng.choice(_FONTS))
                cv2.putText(page, word, (x - 30, y), font, size / 22, ink, 1 + size // 12, 16)
    return page.astype(np.float32)


@lru_cache(maxsize=2)
def _surface(specimen: int) -> tuple[Floats, Floats, Floats]:
    """Points, normals and colours. The first part is the body, and the others stick out of it."""
    rng = np.random.default_rng([2, specimen])
    colour, body = _colour(rng), rng.uniform(0.25, 1, 3)
    if rng.random() < 0.5:
        body[2] = body[0]
    parts = [_part(rng, body, colour, _POINTS)]
    for _ in range(rng.choice((0, 0, 1, 1, 2, 4, 7))):
        own = colour if rng.random() < 0.5 else _colour(rng)
        points, normals, colours = _part(rng, rng.uniform(0.07, 0.45, 3), own, _POINTS // 5)
        direction = np.eye(3)[1] if rng.random() < 0.3 else rng.normal(size=3)
        parts.append((points + body * direction / np.linalg.norm(direction), normals, colours))
    points, normals, colours = (
        np.vstack(each, dtype=np.float32) for each in zip(*parts, strict=True)
    )
    return points - (points.max(axis=0) + points.min(axis=0)) / 2, normals, colours


def _part(
    rng: np.random.Generator, radii: NDArray[np.float64], colour: Floats, count: int
) -> tuple[Floats, Floats, Floats]:
    rays = _sphere(count)
    around, along = rng.choice((2, 2, 10)), rng.choice((2, 3, 10, 10))
    x, y, z = np.abs(rays).T + 1e-3
    ring = x**around + z**around
    reach = (ring ** (along / around) + y**along) ** (-1 / along)
    outward = ring ** (along / around - 1)
    slopes = np.stack([outward * x ** (around - 1), y ** (along - 1), outward * z ** (around - 1)])
    normals = np.sign(rays) * slopes.T / radii
    points = rays * reach[:, None]
    columns = (np.arctan2(rays[:, 0], rays[:, 2]) / np.pi + 1) * 127.9
    colours = _print(rng, colour)[
        ((1 - points[:, 1].clip(-1, 1)) * 63.9).astype(int), columns.astype(int)
    ]
    points[:, ::2] *= 1 + rng.normal(0, 0.15) * points[:, 1:2]
    return points * radii, normals / np.linalg.norm(normals, axis=1, keepdims=True), colours


@lru_cache(maxsize=2)
def _sphere(count: int) -> Floats:
    """Directions that are evenly spread: a Fibonacci lattice."""
    height, angle = np.linspace(-1, 1, count), np.arange(count) * np.pi * (3 - 5**0.5)
    radius = np.sqrt(1 - height**2)
    return np.stack([radius * np.sin(angle), height, radius * np.cos(angle)], 1, dtype=np.float32)


@lru_cache(maxsize=8 * _PROPS)
def _sprite(specimen: int, pose: int) -> Floats:
    """Colours multiplied by their opacity, and the opacity."""
    rng = np.random.default_rng([3, pose])
    points, normals, colours = _surface(specimen)
    tilt, turn = rng.uniform(0, 0.9), rng.normal(0, 1.2)
    rotation = view_rotation(tilt, turn).T
    facing = normals @ rotation[:, 2] > 0
    points, normals = points[facing] @ rotation, normals[facing] @ rotation
    lamp = np.array((rng.normal(0, 0.5), 0.6, 0.8))
    lamp /= np.linalg.norm(lamp)
    halfway = (lamp + np.eye(3)[2]) / np.linalg.norm(lamp + np.eye(3)[2])
    shaded = colours[facing] * (0.45 + 0.6 * np.maximum(normals @ lamp, 0))[:, None]
    shaded += rng.exponential(35) * np.maximum(normals @ halfway, 0)[:, None] ** 40
    across = points[:, :2] * (1, -1) * (0.92 / np.abs(points[:, :2]).max())
    column, row = ((across + 1) * (_SPRITE / 2)).astype(int).T
    sprite = np.zeros((_SPRITE, _SPRITE, 4), np.float32)
    far_first = np.argsort(points[:, 2])
    column, row, shaded = column[far_first], row[far_first], shaded[far_first]
    # Each point covers four pixels, which leaves no gap for a farther one to show through.
    rows, columns = row[:, None] + (0, 0, 1, 1), column[:, None] + (0, 1, 0, 1)
    sprite[rows, columns] = np.hstack([shaded, np.ones((len(shaded), 1))])[:, None]
    return np.asarray(cv2.GaussianBlur(sprite, (3, 3), 0.6))


@lru_cache(maxsize=_PROPS)
def _drawing(seed: int) -> Image:
    return np.asarray(drawings(SIDE, 1, seed)[0])


def _grain(rng: np.random.Generator, height: int, width: int, strength: float) -> Floats:
    """Factors around 1, which vary at a random scale in each direction."""
    cells = (2 ** (rng.uniform(1.5, 6) + rng.uniform(-1, 1, 2))).astype(int) + 1
    noise = cv2.resize(
        rng.normal(0, strength, cells), (width, height), interpolation=cv2.INTER_CUBIC
    )
    return np.asarray(1 + noise[..., None], np.float32)


@lru_cache(maxsize=2)
def _room(seed: int) -> Floats:
    rng = np.random.default_rng([4, seed])
    match rng.integers(5):
        case 0:
            canvas = drawings(SIDE, 1, seed)[0].astype(np.float32)
        case 1:
            whole = background(int(rng.integers(ROOMS)), 320, 240)
            left, top = rng.integers(320 - SIDE), rng.integers(240 - SIDE)
            canvas = whole[top : top + SIDE, left : left + SIDE].astype(np.float32)
        case 2:
            canvas = _tiling(rng)
        case 3:
            canvas = _foliage(rng)
        case _:
            canvas = _colour(rng) * _grain(rng, SIDE, SIDE, rng.exponential(0.05))
    if rng.random() < 0.4:
        canvas[rng.integers(40, 120) :] = _colour(rng)
        canvas *= _grain(rng, SIDE, SIDE, 0.05)
    for prop in rng.integers(_PROPS, size=rng.choice((0, 0, 0, 2, 6, 20))):
        sprite = _sprite(10**9 + int(prop), 0)
        _paste(canvas, sprite, rng.uniform(0, SIDE, 2), rng.uniform(0.15, 0.55), rng.normal(0, 20))
    return np.asarray(cv2.GaussianBlur(canvas, (0, 0), 0.3 + rng.exponential(1)), np.float32)


def _tiling(rng: np.random.Generator) -> Floats:
    """Bricks, tiles, planks or windows, at a slant."""
    canvas = np.tile(_colour(rng), (SIDE, SIDE, 1))
    colour, spread = _colour(rng), rng.exponential(15)
    width, height, joint = rng.integers((10, 8, 1), (90, 50, 7)).tolist()
    stagger = int(rng.integers(2)) * width // 2
    for row, top in enumerate(range(0, SIDE, height)):
        for left in range(-stagger * (row % 2), SIDE, width):
            corner = (left + width - joint, top + height - joint)
            cv2.rectangle(
                canvas, (left, top), corner, (colour + rng.normal(0, spread)).tolist(), -1
            )
    slant = cv2.getRotationMatrix2D((SIDE / 2, SIDE / 2), rng.normal(0, 12), 1)
    turned = cv2.warpAffine(canvas, slant, (SIDE, SIDE), borderMode=cv2.BORDER_REFLECT)
    return np.asarray(turned * _grain(rng, SIDE, SIDE, 0.08), np.float32)


def _foliage(rng: np.random.Generator) -> Floats:
    """Leaves, grass, gravel or a carpet: many small shapes in two colours."""
    colours = _colour(rng), _colour(rng)
    canvas = np.tile(colours[0] / 2, (SIDE, SIDE, 1))
    size = rng.uniform((1, 3), (10, 22))
    for x, y, scale, angle, shade, which in rng.random((500, 6)):
        shape = ((SIDE * x, SIDE * y), tuple(size * (0.5 + scale)), 180 * angle)
        cv2.ellipse(canvas, shape, (colours[int(which < 0.3)] * (0.4 + 0.8 * shade)).tolist(), -1)
    return np.asarray(canvas, np.float32)


def _paste(
    canvas: Floats, sprite: Floats, centre: NDArray[np.float64], size: float, degrees: float
) -> None:
    place = cv2.getRotationMatrix2D((_SPRITE / 2, _SPRITE / 2), degrees, size * SIDE / _SPRITE)
    place[:, 2] += centre - _SPRITE / 2
    layer = cv2.warpAffine(sprite, place, (SIDE, SIDE))
    canvas *= 1 - layer[..., 3:]
    canvas += layer[..., :3]


def _add_finger(canvas: Floats, rng: np.random.Generator) -> None:
    skin = np.array((235, 180, 150)) * rng.uniform(0.45, 1.05) + rng.normal(0, 10, 3)
    angle, width = rng.uniform(0, 2 * np.pi), int(rng.integers(12, 32))
    direction = np.array((np.cos(angle), np.sin(angle)))
    for finger in range(rng.choice((1, 1, 2, 4))):
        beside = SIDE / 2 + finger * width * 0.8 * direction[::-1] * (1, -1)
        tip, root = (
            (beside + SIDE * reach * direction).astype(int).tolist()
            for reach in (rng.uniform(0.18, 0.4), 1)
        )
        cv2.line(canvas, tip, root, (0.85 * skin).tolist(), width)
        cv2.line(canvas, tip, root, skin.tolist(), width * 2 // 3)


def _lit(canvas: Floats, rng: np.random.Generator) -> Floats:
    """Exposure, a colour cast, contrast, and light that falls off to one side."""
    gain = np.exp(rng.normal(-0.08, 0.2) + rng.normal(0, 0.1, 3))
    ramp = np.linspace(-1, 1, SIDE)
    falloff = 1 + np.add.outer(*np.outer(rng.normal(0, 0.08, 2), ramp))[..., None]
    exposed = (canvas * gain * falloff / 255).clip(0, 1).astype(np.float32)
    return np.asarray(255 * exposed ** np.float32(np.exp(rng.normal(0, 0.15))))
