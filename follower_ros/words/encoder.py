"""SigLIP in a process of its own, which can have a low priority and never holds a node's GIL."""

import functools
import io
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from follower_ros.core.subprocesses import Subprocess
from follower_ros.errors import InvalidInput
from follower_ros.models import hub
from follower_ros.models.network import Model, Network
from follower_ros.models.runtime import open_model
from follower_ros.models.settings import RuntimeSettings

Vectors = NDArray[np.float32]

FINGERPRINT = f"{hub.SIGLIP.name}@{hub.SIGLIP.revision[:12]}/1"
"""What made a vector. The last number rises when pictures or texts are prepared differently."""

BACKGROUND = 10
"""A niceness that leaves nine tenths of a contested core to others, and still gets work done."""


class Encoder(Subprocess):
    """The first call downloads the weights if need be. Each tower is loaded when first used."""

    def __init__(self, device: str = "cpu", niceness: int = 0, threads: int = 1) -> None:
        super().__init__(niceness, OPENBLAS_NUM_THREADS="1", TOKENIZERS_PARALLELISM="false")
        self._settings = RuntimeSettings(device=device, threads=threads)

    def fetch(self) -> None:
        """See that the weights are on this machine."""
        self.call("fetch SigLIP", f"{hub.__name__}:find_model", hub.SIGLIP)

    def picture(self, jpeg: bytes) -> Vectors:
        """A unit vector [768]."""
        return np.asarray(self.call("run SigLIP", f"{__name__}:_picture", self._settings, jpeg))

    def texts(self, texts: Sequence[str]) -> Vectors:
        """Unit vectors [texts, 768]."""
        return np.asarray(
            self.call("run SigLIP", f"{__name__}:_texts", self._settings, list(texts))
        )

    def describe(self, jpeg: bytes, turns: int) -> Any:
        """The `Descriptor` that verification compares, after that many quarter turns."""
        return self.call("run SigLIP", f"{__name__}:_describe", self._settings, jpeg, turns)


def unit(vectors: Vectors) -> Vectors:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True), np.float32)


def _picture(settings: RuntimeSettings, jpeg: bytes) -> Vectors:
    from PIL import Image

    from follower_ros.models import siglip

    try:
        image = Image.open(io.BytesIO(jpeg)).convert("RGB")
    except (OSError, Image.DecompressionBombError) as error:
        raise InvalidInput("The picture cannot be read.") from error
    square = image.resize((siglip.SIDE, siglip.SIDE), Image.Resampling.BICUBIC)
    return unit(_model(siglip.IMAGE_TOWER, settings).run(np.array(square)[None])[0][0])


def _texts(settings: RuntimeSettings, texts: list[str]) -> Vectors:
    from follower_ros.models import siglip

    return unit(_model(siglip.TEXT_TOWER, settings).run(siglip.token_embeddings(texts))[0])


def _describe(settings: RuntimeSettings, jpeg: bytes, turns: int) -> object:
    from follower_ros.vision.matching import describe

    return describe(jpeg, turns, _patch_features(settings))


@functools.cache
def _patch_features(settings: RuntimeSettings) -> Callable[[NDArray[np.uint8]], Vectors]:
    from follower_ros.models import siglip

    model = _model(siglip.IMAGE_TOWER, settings)
    return lambda image: np.vstack([part[0] for part in model.run(image[None])[1:]])


@functools.cache
def _model(tower: Network, settings: RuntimeSettings) -> Model:
    return open_model(tower, settings)
