"""The class and shape blocks of single images, cached."""

import itertools
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np

from follower_ros.classes.equations import Floats
from follower_ros.core.encounter import CLASS, SHAPE, Box, Encounter, Image, View
from follower_ros.core.parameter_file import read_parameter_file
from follower_ros.evaluation.cache import Cache, Entry
from follower_ros.evaluation.samples import LazyEmbedder
from follower_ros.vision.camera_settings import EmbeddingSettings
from follower_ros.vision.embedder import MAX_BATCH
from follower_ros.vision.settings import EmbedderSettings


class BlockCache:
    def __init__(self, settings: EmbedderSettings, warn: Callable[[str], None]) -> None:
        self._embedder = LazyEmbedder(settings)
        self._cache = Cache(warn)
        self.fingerprint = self._embedder.fingerprint

    def blocks(
        self, paths: Sequence[Path], read: Callable[[Path], Iterable[Image]], name: str = CLASS
    ) -> Floats:
        """One row for each image that `read` finds in the files."""
        key = self._cache.key(paths, self._embedder.key(BlockCache, read))
        if not (entry := self._cache.get(key)):
            images, entry = itertools.chain.from_iterable(map(read, paths)), Entry([], [])
            view = View(0, Box(0, 0, 0, 0), b"", {})
            while batch := list(itertools.islice(images, MAX_BATCH)):
                for look in self._embedder.loaded.embed(batch):
                    blocks = {key: look.blocks[key].astype(np.float16) for key in (CLASS, SHAPE)}
                    entry.encounters.append(Encounter("", "", "", 0, 0, blocks, (view,)))
            self._cache.put(key, entry)
        return np.array([one.blocks[name] for one in entry.encounters], np.float32)


def embedder_settings(params: Path | None, **flags: object) -> EmbedderSettings:
    """Flags that are not None come first, then the robot's parameter file."""
    settings = EmbeddingSettings()
    if params:
        settings = read_parameter_file(params, "embedding", settings)
    return settings.updated({name: value for name, value in flags.items() if value is not None})
