"""Labelled class blocks to train a head on, from a store or from a folder of pictures."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from follower_ros.classes.equations import Floats
from follower_ros.core.encounter import CLASS, Image
from follower_ros.core.progress import track
from follower_ros.errors import InvalidInput
from follower_ros.recognition.memory import Memory
from follower_ros.sources.folders import folders_in, photos_in
from follower_ros.sources.photos import read_photo
from follower_ros.sources.sequences import read_sequence_set
from follower_ros.storage.class_transfer import read_classes
from follower_ros.storage.memory_store import FILE_NAME, MemoryStore
from follower_ros.tools.evaluation.cache import Cache
from follower_ros.tools.evaluation.class_blocks import class_blocks
from follower_ros.tools.evaluation.samples import load_samples
from follower_ros.tools.training.head import Training, accuracy, train_head
from follower_ros.vision.settings import EmbedderSettings

_HELD_OUT = 5


class Example(NamedTuple):
    block: Floats
    class_name: str
    object: str


class Examples(NamedTuple):
    all: list[Example]
    fingerprint: str


def read_examples(
    source: Path, embedder: EmbedderSettings, warn: Callable[[str], None]
) -> Examples:
    """From a store, a sequence set with categories, or a folder of CLASS/PICTURE."""
    try:
        if (source / FILE_NAME).is_file():
            return _of_store(source)
        return _of_folders(source, embedder, warn) or _of_sequence_set(source, embedder, warn)
    except OSError as error:
        raise InvalidInput(f"Cannot read {error.filename}: {error.strerror}.") from error


def columns(examples: list[Example]) -> tuple[Floats, list[str]]:
    return np.array([one.block for one in examples], np.float32), [e.class_name for e in examples]


def held_out_accuracy(examples: Examples, how: Training) -> tuple[float, float] | None:
    """Without a head and with one, on every fifth object of each class. None if too few."""
    objects: dict[str, dict[str, None]] = {}
    for example in examples.all:
        objects.setdefault(example.class_name, {})[example.object] = None
    held = {name for own in objects.values() for name in list(own)[_HELD_OUT - 1 :: _HELD_OUT]}
    if not held:
        return None
    known, known_classes = columns([one for one in examples.all if one.object not in held])
    tested, tested_classes = columns([one for one in examples.all if one.object in held])
    head = train_head(known, known_classes, examples.fingerprint, how)
    return (
        accuracy(known, known_classes, tested, tested_classes),
        accuracy(head.project(known), known_classes, head.project(tested), tested_classes),
    )


def _of_store(folder: Path) -> Examples:
    with MemoryStore(folder, readonly=True) as store:
        return _of_memory(Memory(store), folder)


def _of_memory(memory: Memory, folder: Path) -> Examples:
    taxonomy = read_classes(folder)
    found = [
        Example(
            memory.encounters.blocks(i)[CLASS], taxonomy.classes[member.class_id].name, member.id
        )
        for member in taxonomy.members.values()
        if member.class_id and member.id in memory.objects and not memory.objects[member.id].ignored
        for i in memory.members(member.id)
    ]
    return Examples(found, memory.fingerprint)


def _of_folders(
    folder: Path, embedder: EmbedderSettings, warn: Callable[[str], None]
) -> Examples | None:
    classes = {inner.name: paths for inner in folders_in(folder) if (paths := photos_in(inner))}
    if not classes:
        return None
    cache, found = Cache(embedder, warn), []
    for name, paths in track(classes.items(), "Embedding classes", len(classes)):
        blocks = class_blocks(cache, paths, _photo)
        found += [Example(b, name, str(path)) for b, path in zip(blocks, paths, strict=True)]
    return Examples(found, cache.fingerprint)


def _photo(path: Path) -> list[Image]:
    return [read_photo(path)]


def _of_sequence_set(
    folder: Path, embedder: EmbedderSettings, warn: Callable[[str], None]
) -> Examples:
    sequence_set = read_sequence_set(folder)
    if not sequence_set or not any(sequence.category for sequence in sequence_set.sequences):
        raise InvalidInput(
            f"{folder} is no store, no folder of CLASS/PICTURE.jpg, and no sequence set with"
            " categories in objects.csv."
        )
    samples = [sample for sample in load_samples(sequence_set, embedder) if sample.category]
    for warning in sequence_set.warnings:
        warn(warning)
    found = [Example(s.encounter.blocks[CLASS], s.category, s.truth) for s in samples]
    return Examples(found, samples[0].encounter.fingerprint)
