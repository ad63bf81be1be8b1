"""The feature recipe: how an image is prepared, and how a backbone's output becomes blocks."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from follower_ros.core.encounter import CLASS, SHAPE, WHOLE, Blocks, Box, Image
from follower_ros.models.backbones import Features
from follower_ros.models.dinov2 import PATCH
from follower_ros.models.network import Floats
from follower_ros.vision.arrays import NUMPY, Array, Library
from follower_ros.vision.colour import histograms
from follower_ros.vision.foreground import Foreground, find_foreground

NAME = "foreground-3"
"""Part of the fingerprint. It changes whenever a feature does, here or in what this imports."""

TEXTURE = "texture"
"""The foreground in an earlier layer, which knows surfaces and heeds the room less."""
COLOUR = "colour"
TINT = "tint"
"""The foreground's colours with the light's cast and strength partly taken out."""
CUES = (SHAPE, TEXTURE, COLOUR, TINT)
"""The blocks that tell objects apart. A view has these alone, each a unit vector."""
PROMINENCE = "prominence"
"""One number: how much the foreground stands out from its surroundings."""
LEAST_PROMINENCE = 1.0
"""Walls, floors and table tops stay below this, and objects above it."""

_OBJECTNESS_SLOPE = 10.0
_WIDEST_CUE = 512
_BLANK = 3.0
"""Grey levels. In a frame with less spread, the backbone sees only its own position codes."""


@dataclass(frozen=True, eq=False)
class CropEmbedding:
    """The features of one crop."""

    blocks: Blocks
    extent: tuple[float, float, float, float]
    """The object's left, top, right and bottom, as fractions of the image."""

    def box(self, region: Box) -> Box:
        """Where the object is in a frame, of which `region` was embedded."""
        left, top, right, bottom = self.extent
        x, y = int(left * region.width), int(top * region.height)
        width, height = round(right * region.width) - x, round(bottom * region.height) - y
        return Box(region.x + x, region.y + y, max(width, 1), max(height, 1))


def prepare(image: Image, size: int) -> Image:
    """The whole image, squeezed into the backbone's square."""
    # Averaging over areas is quick only by whole factors, so a large image is halved in steps.
    while min(image.shape[:2]) >= 4 * size:
        image = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    if min(image.shape[:2]) >= 2 * size:
        image = cv2.resize(image, (2 * size, 2 * size), interpolation=cv2.INTER_LINEAR)
    shrinks = min(image.shape[:2]) > size
    method = cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(image, (size, size), interpolation=method), np.uint8)


def embeddings_of(
    images: Array, features: Features, library: Library = NUMPY
) -> list[CropEmbedding]:
    """`images` is (N, S, S, 3), as `prepare` gives them, and `features` are the backbone's."""
    xp, (count, grid, _) = library.xp, features.attention.shape
    patches, middle = (
        one.reshape(count, grid**2, -1) for one in (features.patches, features.middle)
    )
    patches = _unit(patches, library)
    foreground = find_foreground(patches, features.attention, library)
    planes = xp.asarray(xp.stack([images[..., at] for at in range(3)], 1), dtype=xp.float32)
    colour, tint = histograms(planes, foreground, library)
    directions = {
        CLASS: features.whole,
        SHAPE: _pooled(patches, foreground.weights),
        TEXTURE: _pooled(middle, foreground.weights / _lengths(middle, library)),
        COLOUR: colour,
        TINT: tint,
    }
    blocks = {
        WHOLE: features.whole,
        **{name: _unit(block, library) for name, block in directions.items()},
        PROMINENCE: _prominence(planes, foreground, grid, library)[:, None],
    }
    held = {name: library.numpy(block).astype(np.float32) for name, block in blocks.items()}
    return [
        CropEmbedding({name: block[at] for name, block in held.items()}, tuple(extent))
        for at, extent in enumerate((library.numpy(foreground.extent) / grid).tolist())
    ]


def descriptor(embedding: CropEmbedding) -> Floats:
    """A unit vector that is close for two crops when keeping both would add little."""
    return np.asarray(embedding.blocks[SHAPE], np.float32)


def pool(embeddings: Sequence[CropEmbedding]) -> tuple[Blocks, list[Blocks]]:
    """The blocks of an encounter, and of each embedding as a view of it."""
    means = {
        name: np.mean([o.blocks[name] for o in embeddings], axis=0) for name in embeddings[0].blocks
    }
    return means, [{name: o.blocks[name] for name in CUES} for o in embeddings]


def objectness(blocks: Blocks) -> float:
    """From 0 to 1, for an encounter that had no tight box: a half at LEAST_PROMINENCE."""
    excess = float(blocks[PROMINENCE][0]) - LEAST_PROMINENCE
    return 1 / (1 + math.exp(-_OBJECTNESS_SLOPE * excess))


def _prominence(planes: Array, foreground: Foreground, grid: int, library: Library) -> Array:
    """The foreground's novelty, over the most that a bare surface has under this backbone."""
    # On a coarser grid the border holds more of the object. A ResNet's cells are all less alike.
    bare = min(0.031 * grid, 0.34) if planes.shape[-1] == grid * PATCH else 0.5
    levels = planes.reshape(len(planes), 3, -1)
    spreads = _lengths(levels - levels.mean(axis=2, keepdims=True), library) / planes.shape[-1]
    return foreground.novelty / bare * (library.xp.amax(spreads, axis=1) / _BLANK).clip(0, 1)


def _pooled(patches: Array, weights: Array) -> Array:
    """The weighted mean. A wide one is folded, which nearly keeps its angles."""
    mean = (weights[:, None] @ patches)[:, 0]
    while mean.shape[1] > _WIDEST_CUE:
        mean = mean[:, 0::2] - mean[:, 1::2]
    return mean


def _lengths(vectors: Array, library: Library) -> Array:
    return library.xp.einsum("...i,...i->...", vectors, vectors) ** 0.5 + 1e-12


def _unit(vectors: Array, library: Library) -> Array:
    return vectors / _lengths(vectors, library)[..., None]
