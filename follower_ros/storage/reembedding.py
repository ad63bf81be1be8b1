"""Giving a store the features of another embedder, from its pictures."""

import io
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np
import PIL.Image

from follower_ros.core.encounter import ROTATED, Encounter
from follower_ros.errors import StoreError
from follower_ros.recognition.memory import Memory
from follower_ros.storage.memory_store import MemoryStore
from follower_ros.vision import recipe
from follower_ros.vision.embedder import Embedder
from follower_ros.vision.pooling import halved
from follower_ros.vision.rotations import with_rotated_embeddings

Progress = Callable[[Sequence[Encounter]], Iterable[Encounter]]


def reembed(store: MemoryStore, embedder: Embedder, progress: Progress = iter) -> int:
    """Nothing is written until every encounter is done. Returns how many there were."""
    memory = Memory(store)
    stale = [e for e in memory.encounters.values() if e.fingerprint != embedder.fingerprint]
    with memory.transaction():
        for encounter in progress(stale):
            memory.put(_embedded(store, encounter, embedder))
    return len(stale)


def _embedded(store: MemoryStore, encounter: Encounter, embedder: Embedder) -> Encounter:
    pictures = [io.BytesIO(view.picture) for view in store.with_pictures(encounter).views]
    try:
        images = [np.asarray(PIL.Image.open(picture).convert("RGB")) for picture in pictures]
    except OSError as error:
        raise StoreError(
            f"Encounter {encounter.id} has no usable picture. Forget its object, and try again."
        ) from error
    blocks, of_views = recipe.pool(embedder.embed(images))
    views = tuple(
        replace(view, blocks=halved(own))
        for view, own in zip(encounter.views, of_views, strict=True)
    )
    new = replace(encounter, fingerprint=embedder.fingerprint, blocks=halved(blocks), views=views)
    return with_rotated_embeddings(embedder, new, images) if ROTATED in encounter.blocks else new
