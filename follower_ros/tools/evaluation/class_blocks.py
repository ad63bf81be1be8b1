"""The class and shape blocks of single images, cached."""

import itertools
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np

from follower_ros.classes.equations import Floats
from follower_ros.core.encounter import CLASS, SHAPE, Box, Encounter, Image, View
from follower_ros.tools.evaluation.cache import Cache, Entry
from follower_ros.vision.embedder import MAX_BATCH


def class_blocks(
    cache: Cache, paths: Sequence[Path], read: Callable[[Path], Iterable[Image]], name: str = CLASS
) -> Floats:
    """(images, dimensions): one row for each image that `read` finds in the files."""

    def embed() -> Entry:
        images = itertools.chain.from_iterable(map(read, paths))
        found, view = [], View(0, Box(0, 0, 0, 0), b"", {})
        while batch := list(itertools.islice(images, MAX_BATCH)):
            for look in cache.embedder.embed(batch):
                blocks = {key: look.blocks[key].astype(np.float16) for key in (CLASS, SHAPE)}
                found.append(Encounter("", "", "", 0, 0, blocks, (view,)))
        return Entry(found)

    entry = cache.entry(cache.key(paths, "blocks", read.__name__), embed)
    return np.array([one.blocks[name] for one in entry.encounters], np.float32)
