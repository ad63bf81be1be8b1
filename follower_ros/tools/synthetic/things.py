"""The made-up objects: each has a kind, which is its shape, and a print of its own."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray

from follower_ros.core.encounter import Image

KINDS = ("mug", "ball", "bottle")
PRINT_WIDTH, PRINT_HEIGHT = 768, 256

_COLOURS = {
    "red": (205, 42, 40),
    "blue": (36, 84, 190),
    "yellow": (245, 200, 36),
    "green": (38, 145, 70),
    "black": (38, 38, 44),
    "orange": (242, 124, 28),
    "purple": (118, 56, 160),
    "teal": (30, 178, 182),
    "pink": (244, 140, 178),
    "brown": (116, 72, 42),
    "white": (236, 234, 226),
}
_PATTERNS = ("dotted", "striped", "chequered", "wavy", "starry", "zigzag", "lettered")
_WORDS = ("ROBO", "JAZZY", "TURTLE", "NODE", "ECHO")
_DISTINCT = len(_COLOURS) * len(_PATTERNS)


@dataclass(frozen=True)
class Thing:
    """The same kind and number always look the same. Numbers of one kind all look different."""

    kind: str
    number: int

    @property
    def name(self) -> str:
        """Such as "red dotted mug"."""
        series = f" {self.number // _DISTINCT + 1}" if self.number >= _DISTINCT else ""
        return f"{self._colour_name} {self.pattern} {self.kind}{series}"

    @property
    def colour(self) -> tuple[int, int, int]:
        return _COLOURS[self._colour_name]

    @property
    def pattern(self) -> str:
        return _PATTERNS[(self.number + 3 * KINDS.index(self.kind)) % len(_PATTERNS)]

    def rng(self) -> np.random.Generator:
        return np.random.default_rng([KINDS.index(self.kind), self.number])

    @property
    def _colour_name(self) -> str:
        return list(_COLOURS)[(self.number + 5 * KINDS.index(self.kind)) % len(_COLOURS)]


def cast(count: int, kinds: tuple[str, ...] = KINDS) -> list[Thing]:
    """That many different objects, taking the kinds in turn."""
    return [Thing(kinds[index % len(kinds)], index // len(kinds)) for index in range(count)]


@lru_cache(maxsize=64)
def printed(thing: Thing) -> Image:
    """What is wrapped around the object. Its left and right edges meet without a seam."""
    rng = thing.rng()
    colour = np.array(thing.colour, np.float32)
    ink = np.array((30, 36, 70) if colour @ (0.3, 0.6, 0.1) > 150 else (246, 242, 228), np.float32)
    mask = _pattern(thing.pattern, rng).astype(np.float32)
    mask = cv2.GaussianBlur(mask, (0, 0), 1.0)[..., None]
    return np.asarray(colour + mask * (ink - colour), np.uint8)


def _pattern(name: str, rng: np.random.Generator) -> NDArray[np.bool_]:
    cell = PRINT_WIDTH / rng.choice((8, 10, 12))
    y, x = np.mgrid[:PRINT_HEIGHT, :PRINT_WIDTH].astype(np.float32) / cell
    across, down = (x + np.floor(y) / 2) % 1 - 0.5, y % 1 - 0.5
    if name == "dotted":
        return np.hypot(across, down) < rng.uniform(0.2, 0.3)
    if name == "starry":
        spike = np.abs((np.arctan2(across, -down) * 5 / (2 * np.pi) + 0.5) % 1 - 0.5)
        return np.hypot(across, down) * (1 + 2.6 * spike) < 0.42
    if name == "striped":
        return (x + y * rng.choice((0, 0.7))) % 1 < rng.uniform(0.3, 0.5)
    if name == "chequered":
        return (np.floor(x) + np.floor(y)) % 2 == 0
    if name == "wavy":
        return (1.6 * y + 0.25 * np.sin(np.pi * x)) % 1 < 0.35
    if name == "zigzag":
        return (y + np.abs(x % 1 - 0.5)) % 1 < 0.4
    return _lettering(str(rng.choice(_WORDS)))


def _lettering(word: str) -> NDArray[np.bool_]:
    font, weight = cv2.FONT_HERSHEY_DUPLEX, 9
    (width, height), _ = cv2.getTextSize(word, font, 3, weight)
    text = np.zeros((3 * height, width + height), np.uint8)
    cv2.putText(text, word, (height // 2, 2 * height), font, 3, 255, weight)
    text[height // 4 : height // 2] = text[-height // 2 : -height // 4] = 255
    return np.asarray(cv2.resize(np.tile(text, 3), (PRINT_WIDTH, PRINT_HEIGHT)) > 127)
