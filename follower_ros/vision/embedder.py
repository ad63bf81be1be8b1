"""Images to features: a backbone, a runtime and the recipe behind one call."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from follower_ros.vision import recipe
from follower_ros.vision.backbones import Backbone, Features, find_backbone
from follower_ros.vision.encounter import Image
from follower_ros.vision.runtimes.choice import choose, open_runtime
from follower_ros.vision.settings import EmbedderSettings

MAX_BATCH = 16


class Embedder:
    """A loaded backbone. Use it from one thread at a time."""

    def __init__(self, settings: EmbedderSettings) -> None:
        choice = choose(settings)
        backbone = find_backbone(settings)
        self._runtime = open_runtime(backbone, choice, settings)
        self.size = backbone.size
        self.precision = self._runtime.precision
        self.fingerprint = _fingerprint(backbone)
        self.description = f"{backbone.weights.name} at {self.size} px, {self._runtime.description}"

    def embed(self, images: Sequence[Image]) -> list[recipe.Look]:
        """One look for each image, of any size. Several images at once are faster on a GPU."""
        return embed_with(self._runtime.run, self.size, images)


def embed_with(
    run: Callable[[NDArray[np.uint8]], Features], size: int, images: Sequence[Image]
) -> list[recipe.Look]:
    """The recipe around any way of running the backbone."""
    looks = []
    for first in range(0, len(images), MAX_BATCH):
        prepared = [recipe.prepare(image, size) for image in images[first : first + MAX_BATCH]]
        for image, *features in zip(prepared, *run(np.stack(prepared)), strict=True):
            looks.append(recipe.look(image, Features(*features)))
    return looks


def fingerprint(settings: EmbedderSettings) -> str:
    """What an `Embedder` of these settings would give as its own, without loading the model."""
    return _fingerprint(find_backbone(settings))


def _fingerprint(backbone: Backbone) -> str:
    weights = backbone.weights
    return f"{weights.name}|{weights.digest}|{backbone.size}px|{recipe.NAME}"
