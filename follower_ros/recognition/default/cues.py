"""What the default method needs of an encounter's cues, and arithmetic on them."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from follower_ros.core.encounter import CLASS, ROTATED, Blocks, Encounter
from follower_ros.errors import InvalidInput
from follower_ros.recognition.default.tuning import CueWeights
from follower_ros.vision.recipe import CUES
from follower_ros.vision.rotations import rotated_length

Floats = NDArray[np.float32]


def check_cues(encounter: Encounter) -> None:
    of_view = encounter.views[0].blocks
    complete = {*CUES, CLASS} <= encounter.blocks.keys() and {*CUES} <= of_view.keys()
    turned = encounter.blocks.get(ROTATED)
    complete &= turned is None or len(turned) == rotated_length(encounter.blocks)
    if not complete or cue_sizes(of_view) != cue_sizes(encounter.blocks):
        raise InvalidInput(
            f"An encounter from {encounter.source[:200]} lacks the default method's features."
        )


def cue_sizes(blocks: Blocks) -> tuple[int, ...]:
    return tuple(len(blocks[name]) for name in CUES)


@cache
def prior_scale(sizes: tuple[int, ...], weights: CueWeights) -> Floats:
    """Multiplies a cue vector, so that a product of two weighs the cues by the prior."""
    return np.repeat(np.sqrt(weights, dtype=np.float32), sizes)


def unit(vector: Floats) -> Floats:
    return vector * np.float32((float(vector @ vector) + 1e-12) ** -0.5)


def cosines_of(products: Floats) -> Floats:
    lengths = np.sqrt(np.maximum(products.diagonal(), 1e-9))
    return np.asarray(np.clip(products / lengths / lengths[:, None], -1, 1))
