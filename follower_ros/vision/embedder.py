"""Images to features: a backbone, a runtime and the recipe behind one call."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import cast

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from follower_ros.core.encounter import Image
from follower_ros.errors import Unavailable
from follower_ros.models.agreement import agrees
from follower_ros.models.backbones import Features, find_backbone
from follower_ros.models.drawings import drawings
from follower_ros.models.network import Floats, Model
from follower_ros.models.runtime import open_model
from follower_ros.vision import recipe
from follower_ros.vision.closer_look import closer_crop, sharpened
from follower_ros.vision.cutouts import Cutout
from follower_ros.vision.settings import EmbedderSettings

MAX_BATCH = 16
_MOST_AT_ONCE = 32
"""A keyframe has no more crops."""

Run = Callable[[NDArray[np.uint8]], Sequence[Floats]]
Embed = Callable[[Sequence[Cutout]], list[recipe.CropEmbedding]]

_THREAD_POOLS = ThreadpoolController()


class Embedder:
    """A loaded backbone. Use it from one thread at a time."""

    def __init__(self, settings: EmbedderSettings) -> None:
        backbone = find_backbone(settings.backbone, settings.input_size)
        self._model = open_model(
            backbone.network, settings, partial(_check_the_recipe, size=backbone.size)
        )
        self._embed = _embedding_by(self._model, backbone.size)
        self._closer_look = settings.closer_look
        self.size = backbone.size
        self.precision = self._model.precision
        self.fingerprint = fingerprint(settings)
        self.description = f"{backbone.weights.name} at {self.size} px, {self._model.description}"

    def embed(self, images: Sequence[Image | Cutout]) -> list[recipe.CropEmbedding]:
        """One for each (H, W, 3) RGB image, of any size. Several at once are faster on a GPU."""
        return embed_with(self._embed, self._closer_look, images)


def fingerprint(settings: EmbedderSettings) -> str:
    """All that decides the features, and nothing of how they are computed. It loads no model."""
    backbone = find_backbone(settings.backbone, settings.input_size)
    parts = [backbone.weights.name, backbone.weights.digest, f"{backbone.size}px", recipe.NAME]
    return "|".join(parts if settings.closer_look else [*parts, "wide"])


def embed_with(
    embed: Embed, closer_look: bool, images: Sequence[Image | Cutout]
) -> list[recipe.CropEmbedding]:
    """Both looks, by any way of embedding a batch."""

    def batched(cutouts: Sequence[Cutout]) -> list[recipe.CropEmbedding]:
        starts = range(0, len(cutouts), _MOST_AT_ONCE)
        return [one for first in starts for one in embed(cutouts[first : first + _MOST_AT_ONCE])]

    cutouts = list(map(Cutout.of, images))
    embeddings = batched(cutouts)
    crops = enumerate(map(closer_crop, cutouts, embeddings)) if closer_look else ()
    small = {index: crop for index, crop in crops if crop is not None}
    for index, close in zip(small, batched(list(small.values())), strict=True):
        embeddings[index] = sharpened(embeddings[index], close)
    return embeddings


def embed_on_host(run: Run, size: int, cutouts: Sequence[Cutout]) -> list[recipe.CropEmbedding]:
    """One by one, which on a CPU is as fast, and makes no result depend on its batch."""
    embeddings = []
    # A second BLAS thread would spin after each small product, and double a frame's cost.
    with _THREAD_POOLS.limit(limits=1, user_api="blas"):
        for cutout in cutouts:
            image = recipe.prepare(cutout.pixels, size)[None]
            embeddings += recipe.embeddings_of(image, Features(*run(image)))
    return embeddings


def _embedding_by(model: Model, size: int) -> Embed:
    if model.runtime != "torch":
        return partial(embed_on_host, model.run, size)
    from follower_ros.models.pytorch import TorchModel
    from follower_ros.vision.on_device import embed_on_device

    return partial(embed_on_device, cast(TorchModel, model), size)


def _check_the_recipe(model: Model, size: int) -> None:
    """Cutting and pooling run on the device too, so they are checked against the CPU's."""
    cutouts = list(map(Cutout.of, drawings(size, 2, seed=1)))
    found = _embedding_by(model, size)(cutouts), embed_on_host(model.run, size, cutouts)
    ours, expected = (
        [np.stack([one.blocks[n] for one in own]) for n in recipe.CUES] for own in found
    )
    if not agrees(ours, expected):
        raise Unavailable("its features are not the CPU's")
