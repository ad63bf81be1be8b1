"""Images to features: a backbone, a runtime and the recipe behind one call."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from follower_ros.core.encounter import Image
from follower_ros.models.backbones import Features, find_backbone
from follower_ros.models.network import Floats
from follower_ros.models.runtime import open_model
from follower_ros.vision import recipe
from follower_ros.vision.closer_look import closer_crop, sharpened
from follower_ros.vision.settings import EmbedderSettings

MAX_BATCH = 16

Run = Callable[[NDArray[np.uint8]], Sequence[Floats]]

_THREAD_POOLS = ThreadpoolController()


class Embedder:
    """A loaded backbone. Use it from one thread at a time."""

    def __init__(self, settings: EmbedderSettings) -> None:
        backbone = find_backbone(settings.backbone, settings.input_size)
        self._model = open_model(backbone.network, settings)
        self._closer_look = settings.closer_look
        self.size = backbone.size
        self.precision = self._model.precision
        self.fingerprint = fingerprint(settings)
        self.description = f"{backbone.weights.name} at {self.size} px, {self._model.description}"

    def embed(self, images: Sequence[Image]) -> list[recipe.CropEmbedding]:
        """One for each (H, W, 3) RGB image, of any size. Several at once are faster on a GPU."""
        return embed_with(self._model.run, self.size, self._closer_look, images)


def fingerprint(settings: EmbedderSettings) -> str:
    """All that decides the features, and nothing of how they are computed. It loads no model."""
    backbone = find_backbone(settings.backbone, settings.input_size)
    parts = [backbone.weights.name, backbone.weights.digest, f"{backbone.size}px", recipe.NAME]
    return "|".join(parts if settings.closer_look else [*parts, "wide"])


def embed_with(
    run: Run, size: int, closer_look: bool, images: Sequence[Image]
) -> list[recipe.CropEmbedding]:
    """The recipe around any way of running the backbone."""
    embeddings = _embed(run, size, images)
    crops = enumerate(map(closer_crop, images, embeddings)) if closer_look else ()
    small = {index: crop for index, crop in crops if crop is not None}
    for index, close in zip(small, _embed(run, size, list(small.values())), strict=True):
        embeddings[index] = sharpened(embeddings[index], close)
    return embeddings


def _embed(run: Run, size: int, images: Sequence[Image]) -> list[recipe.CropEmbedding]:
    embeddings = []
    for first in range(0, len(images), MAX_BATCH):
        prepared = [recipe.prepare(image, size) for image in images[first : first + MAX_BATCH]]
        batch = run(np.stack(prepared))
        # A second BLAS thread would spin after each small product, and double a frame's cost.
        with _THREAD_POOLS.limit(limits=1, user_api="blas"):
            for image, *features in zip(prepared, *batch, strict=True):
                embeddings.append(recipe.embedding_of(image, Features(*features)))
    return embeddings
