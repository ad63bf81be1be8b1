"""The feature recipe: how an image is prepared, and how a backbone's output becomes blocks."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from follower_ros.core.encounter import CLASS, SHAPE, WHOLE, Blocks, Box, Image
from follower_ros.models.backbones import Features
from follower_ros.models.dinov2 import PATCH
from follower_ros.vision.colour import histograms
from follower_ros.vision.foreground import Floats, Foreground, find_foreground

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


def embedding_of(image: Image, features: Features) -> CropEmbedding:
    """`image` is (S, S, 3), as `prepare` gave it, and `features` are the backbone's of it."""
    patches = _unit(features.patches)
    foreground = find_foreground(patches, features.attention)
    colour, tint = histograms(image, foreground)
    blocks = {
        WHOLE: features.whole,
        CLASS: _unit(features.whole),
        SHAPE: _pooled(patches, foreground.weights),
        TEXTURE: _pooled(features.middle, foreground.weights / _lengths(features.middle)),
        COLOUR: colour,
        TINT: tint,
        PROMINENCE: np.array([_prominence(image, foreground)], np.float32),
    }
    return CropEmbedding(blocks, foreground.extent)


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


def _prominence(image: Image, foreground: Foreground) -> float:
    """The foreground's novelty, over the most that a bare surface has under this backbone."""
    grid = len(foreground.weights)
    # On a coarser grid the border holds more of the object. A ResNet's cells are all less alike.
    bare = min(0.031 * grid, 0.34) if len(image) == grid * PATCH else 0.5
    spread = float(cv2.meanStdDev(image)[1].max())
    return foreground.novelty / bare * min(spread / _BLANK, 1)


def _pooled(patches: Floats, weights: Floats) -> Floats:
    """The weighted mean as a unit vector. A wide one is folded, which nearly keeps its angles."""
    mean = weights.ravel() @ patches.reshape(weights.size, -1)
    while len(mean) > _WIDEST_CUE:
        mean = mean[0::2] - mean[1::2]
    return _unit(mean)


def _lengths(vectors: Floats) -> Floats:
    return np.asarray(np.sqrt(np.einsum("...i,...i", vectors, vectors)) + 1e-12, np.float32)


def _unit(vectors: Floats) -> Floats:
    return vectors / _lengths(vectors)[..., None]
