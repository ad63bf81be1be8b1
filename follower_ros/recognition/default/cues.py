"""An encounter's cues side by side, as the one vector that the default method compares."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from follower_ros.core.encounter import Blocks, Encounter
from follower_ros.errors import InvalidInput
from follower_ros.recognition.default.tuning import CueWeights
from follower_ros.vision.recipe import CUES, PROMINENCE

Floats = NDArray[np.float32]


def check_cues(encounter: Encounter) -> None:
    of_view = encounter.views[0].blocks
    complete = {*CUES, PROMINENCE} <= encounter.blocks.keys() and {*CUES} <= of_view.keys()
    if not complete or cue_sizes(of_view) != cue_sizes(encounter.blocks):
        raise InvalidInput(
            f"An encounter from {encounter.source[:200]} lacks the default method's features."
        )


def cue_vector(blocks: Blocks) -> Floats:
    return np.concatenate([blocks[name] for name in CUES], dtype=np.float32)


def cue_sizes(blocks: Blocks) -> tuple[int, ...]:
    return tuple(len(blocks[name]) for name in CUES)


@cache
def prior_scale(sizes: tuple[int, ...], weights: CueWeights) -> Floats:
    """Multiplies a cue vector, so that a product of two weighs the cues by the prior."""
    return np.repeat(np.sqrt(weights, dtype=np.float32), sizes)


def plain_cosines(vectors: Floats, sizes: tuple[int, ...], weights: CueWeights) -> Floats:
    """Between every two of these cue vectors, with nothing learnt."""
    scaled = vectors * prior_scale(sizes, weights)
    return cosines_of(scaled @ scaled.T)


def cosines_of(products: Floats) -> Floats:
    lengths = np.sqrt(np.maximum(products.diagonal(), 1e-9))
    return np.asarray(np.clip(products / lengths / lengths[:, None], -1, 1))
