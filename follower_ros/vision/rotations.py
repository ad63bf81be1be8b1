"""A thing's looks on its sides and upside down. The backbone takes those for other things."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from follower_ros.core.encounter import CLASS, ROTATED, Blocks, Encounter, Image
from follower_ros.core.turning import turned
from follower_ros.vision import recipe
from follower_ros.vision.embedder import Embedder

_TURNS = (1, 2, 3)
_BLOCKS = (*recipe.CUES, CLASS)
_MOST_VIEWS = 3


def with_rotated_embeddings(
    embedder: Embedder,
    encounter: Encounter,
    pictures: Sequence[Image] = (),
    views: int = _MOST_VIEWS,
) -> Encounter:
    """From its views' pictures, unless those are given."""
    images = pictures[:views] or [_decoded(view.picture) for view in encounter.views[:views]]
    means = [recipe.pool(embedder.embed([turned(i, turns) for i in images]))[0] for turns in _TURNS]
    block = np.concatenate([mean[name] for mean in means for name in _BLOCKS])
    return replace(encounter, blocks={**encounter.blocks, ROTATED: block.astype(np.float16)})


def rotated_length(blocks: Blocks) -> int:
    return len(_TURNS) * sum(len(blocks.get(name, ())) for name in _BLOCKS)


def rotated_blocks(blocks: Blocks) -> list[Blocks]:
    """The cues and the class block for each turn. Empty for an encounter that has none."""
    if ROTATED not in blocks:
        return []
    ends = np.cumsum([len(blocks[name]) for name in _BLOCKS[:-1]])
    turns = np.split(blocks[ROTATED], len(_TURNS))
    return [dict(zip(_BLOCKS, np.split(turn, ends), strict=True)) for turn in turns]


def _decoded(jpeg: bytes) -> Image:
    bgr = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)
    return np.asarray(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB), np.uint8)
