"""Encounters without a backbone: made-up patch features, put through the real recipe."""

import uuid
import zlib
from dataclasses import replace

import numpy as np
from scipy.optimize import brentq

from follower_ros.core.encounter import SECOND
from follower_ros.core.observation import Observation
from follower_ros.models.backbones import Features
from follower_ros.vision import recipe
from follower_ros.vision.crops import Crop
from follower_ros.vision.pooling import EncounterBuilder
from follower_ros.vision.proposals import whole_frame

FINGERPRINT = "made-up-dinov2|0|154px|" + recipe.NAME
GRID, PATCH, WIDTH = 11, 14, 64


def _rng(*key):
    return np.random.default_rng(zlib.crc32(repr(key).encode()))


def frame(thing, place="room", *, seed=0, noise=0.15, at=(3, 3), side=5):
    """An image and its features: `thing` (None for nothing) as a square of patches in `place`."""
    rng = _rng("frame", thing, place, seed)
    patches = np.tile(_rng("place", place).normal(size=WIDTH), (GRID, GRID, 1))
    colours = np.tile(_rng("wall", place).uniform(60, 200, 3), (GRID, GRID, 1))
    if thing is not None:
        square = np.s_[at[0] : at[0] + side, at[1] : at[1] + side]
        patches[square] = _rng("thing", thing).normal(size=WIDTH) + noise * rng.normal(size=WIDTH)
        colours[square] = _rng("paint", thing).uniform(20, 235, (side, side, 3))
    patches = (patches + 0.1 * rng.normal(size=patches.shape)).astype(np.float32)
    image = colours.repeat(PATCH, 0).repeat(PATCH, 1).astype(np.uint8)
    return image, Features(
        patches.mean(axis=(0, 1)), patches, patches, np.ones((GRID, GRID), np.float32)
    )


def encounter(thing, place="room", *, seed=0, frames=3, noise=0.15, **fields):
    """A final encounter of `thing`, with a fresh id. `fields` replace the encounter's own."""
    builder = EncounterBuilder(str(uuid.uuid4()), "camera", FINGERPRINT)
    for number in range(frames):
        image, features = frame(thing, place, seed=(seed, number), noise=noise)
        seen = Observation.of(number * SECOND // 5, image)
        builder.add(Crop(seen, whole_frame(seen), embedding_of(image, features)))
    return replace(builder.encounter(final=True), **fields)


def blend(one, other, share):
    """The first encounter, with that share of the other's features."""

    def mixed(first, second):
        return {k: (1 - share) * v + share * second.blocks[k] for k, v in first.blocks.items()}

    views = tuple(replace(view, blocks=mixed(view, other.views[0])) for view in one.views)
    return replace(one, blocks=mixed(one, other), views=views)


def look_alike(recognizer, seen, object_id, probability):
    """The encounter, changed until by its looks it shows the object with that probability."""
    other = encounter("something else")

    def excess(share):
        return recognizer.compare(blend(seen, other, share), object_id).probability - probability

    return blend(seen, other, brentq(excess, 0, 1, xtol=1e-3))


def embedding_of(image, features):
    return recipe.embeddings_of(image[None], Features(*(part[None] for part in features)))[0]
