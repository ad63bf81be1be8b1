"""Embeddings of a thing on its sides and upside down, which the backbone takes for others."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

import cv2
import numpy as np

from follower_ros.core.encounter import CLASS, ROTATED, Blocks, Encounter, Image
from follower_ros.vision import recipe
from follower_ros.vision.cutouts import Cutout
from follower_ros.vision.embedder import Embedder

_TURNS = (1, 2, 3)
_BLOCKS = (*recipe.CUES, CLASS)
_MOST_VIEWS = 3


def with_rotated_embeddings(
    embedder: Embedder, encounter: Encounter, pictures: Sequence[bytes | Image] = ()
) -> Encounter:
    """From its views' pictures, unless those are given."""
    shown = [*(pictures or (view.picture for view in encounter.views))][:_MOST_VIEWS]
    return with_rotations(encounter, iter(embedder.embed(rotated_views(shown))), len(shown))


def rotated_views(pictures: Sequence[bytes | Image]) -> list[Cutout]:
    """Each JPEG or image after one, two and three quarter turns."""
    images = (_decoded(one) if isinstance(one, bytes) else one for one in pictures)
    return [Cutout.of(image)._replace(turns=turns) for image in images for turns in _TURNS]


def with_rotations(
    encounter: Encounter, embeddings: Iterator[recipe.CropEmbedding], views: int = 1
) -> Encounter:
    """It takes the embeddings of that many pictures' `rotated_views`."""
    own = list(islice(embeddings, views * len(_TURNS)))
    means = [recipe.pool(own[at :: len(_TURNS)])[0] for at in range(len(_TURNS))]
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
