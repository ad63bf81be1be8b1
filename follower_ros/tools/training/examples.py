"""Labelled class blocks or pictures to train on, from a store or from folders."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from follower_ros.classes.records import APPLIED
from follower_ros.classes.splits import ACCEPT
from follower_ros.classes.taxonomy import Taxonomy
from follower_ros.core.encounter import CLASS, Image
from follower_ros.core.files import reading
from follower_ros.core.progress import track
from follower_ros.errors import InvalidInput
from follower_ros.recognition.memory import Memory
from follower_ros.recognition.records import OPERATOR
from follower_ros.sources.folders import folders_in, photos_in
from follower_ros.sources.photos import decode_photo, read_photo
from follower_ros.sources.rasters import BadFrame
from follower_ros.sources.sequences import SequenceSet, read_sequence_set
from follower_ros.storage.class_transfer import read_classes
from follower_ros.storage.memory_store import FILE_NAME, MemoryStore
from follower_ros.tools.evaluation.cache import Cache, Warn
from follower_ros.tools.evaluation.class_blocks import class_blocks
from follower_ros.tools.evaluation.samples import load_samples
from follower_ros.vision.recipe import prepare
from follower_ros.vision.settings import EmbedderSettings

_HELD_OUT = 5
_MAX_PICTURE_BYTES = 4 << 30


class Example(NamedTuple):
    values: NDArray[Any]
    """A class block, or a picture."""
    class_name: str
    object: str


def read_blocks(source: Path, embedder: EmbedderSettings, warn: Warn) -> tuple[list[Example], str]:
    """With their fingerprint."""
    with reading(source):
        if (source / FILE_NAME).is_file():
            with MemoryStore(source, readonly=True) as store:
                memory = Memory(store)
                said = _vouched_for(memory, read_classes(source))
                found = [Example(memory.encounters.blocks(i)[CLASS], *of) for i, *of in said]
                return found, memory.fingerprint
        if classes := _class_folders(source):
            cache, found = Cache(embedder, warn), []
            for name, paths in track(classes.items(), "Embedding classes", len(classes)):
                blocks = class_blocks(cache, paths, _photo)
                found += [Example(b, name, str(p)) for b, p in zip(blocks, paths, strict=True)]
            return found, cache.fingerprint
        sequence_set = _sequence_set(source)
        samples = [sample for sample in load_samples(sequence_set, embedder) if sample.category]
    for warning in sequence_set.warnings:
        warn(warning)
    found = [Example(s.encounter.blocks[CLASS], s.category, s.truth) for s in samples]
    return found, samples[0].encounter.fingerprint


def read_pictures(source: Path, side: int, warn: Warn) -> list[Example]:
    """Each squeezed into a square, as the backbone will get it."""
    with reading(source):
        wanted = list(_pictures_in(source))
    if len(wanted) * 3 * side**2 > _MAX_PICTURE_BYTES:
        raise InvalidInput(
            f"{len(wanted):,} pictures of {side} px take more than {_MAX_PICTURE_BYTES >> 30} GB."
            " Give fewer, or a smaller --input-size."
        )
    found = []
    for read, class_name, name in track(wanted, "Reading pictures", len(wanted)):
        try:
            found.append(Example(prepare(read(), side), class_name, name))
        except BadFrame as error:
            warn(str(error))
    return found


def columns(examples: Sequence[Example]) -> tuple[NDArray[Any], list[str]]:
    values = np.array([one.values for one in examples])
    values = values if values.dtype == np.uint8 else values.astype(np.float32)
    return values, [one.class_name for one in examples]


def held_out(examples: Sequence[Example]) -> tuple[list[Example], list[Example]]:
    """Those to train on, and those of every fifth object of each class."""
    objects: dict[str, dict[str, None]] = {}
    for example in examples:
        objects.setdefault(example.class_name, {})[example.object] = None
    held = {name for own in objects.values() for name in list(own)[_HELD_OUT - 1 :: _HELD_OUT]}
    return [e for e in examples if e.object not in held], [e for e in examples if e.object in held]


def _pictures_in(source: Path) -> Iterator[tuple[Callable[[], Image], str, str]]:
    if (source / FILE_NAME).is_file():
        with MemoryStore(source, readonly=True) as store:
            memory = Memory(store)
            for encounter_id, class_name, name in _vouched_for(memory, read_classes(source)):
                for view in memory.with_pictures(encounter_id).views:
                    if view.picture:
                        yield partial(decode_photo, view.picture), class_name, name
    elif classes := _class_folders(source):
        for class_name, paths in classes.items():
            yield from ((partial(read_photo, path), class_name, str(path)) for path in paths)
    else:
        for one in (one for one in _sequence_set(source).sequences if one.category):
            yield from ((partial(read_photo, p), one.category, one.object) for p in one.paths)


def _vouched_for(memory: Memory, taxonomy: Taxonomy) -> list[tuple[str, str, str]]:
    """Encounter, class name and object, where the operator said so. The robot's guesses would
    only teach it its own mistakes."""
    accepted = (s for s in taxonomy.splits.values() if (s.state, s.verdict) == (APPLIED, ACCEPT))
    said = {(i, part.id) for split in accepted for part in split.parts for i in part.object_ids}
    said |= {(member.id, member.pinned) for member in taxonomy.members.values() if member.pinned}
    found = []
    for member in taxonomy.members.values():
        record = memory.objects.get(member.id)
        if record and not record.ignored and (member.id, member.class_id) in said:
            assignments = map(memory.assignments.__getitem__, memory.members(member.id))
            own = [one.id for one in assignments if one.taught or one.decided_by == OPERATOR]
            name = taxonomy.classes[member.class_id].name
            found += [(i, name, member.id) for i in own or [memory.shown(member.id)]]
    if not found:
        raise InvalidInput(
            "No object in that store has a class from its operator. Give some with `teach --class`"
            " or `classes assign`, or accept a split."
        )
    return found


def _class_folders(folder: Path) -> dict[str, list[Path]]:
    return {inner.name: paths for inner in folders_in(folder) if (paths := photos_in(inner))}


def _photo(path: Path) -> list[Image]:
    return [read_photo(path)]


def _sequence_set(folder: Path) -> SequenceSet:
    sequence_set = read_sequence_set(folder)
    if not sequence_set or not any(sequence.category for sequence in sequence_set.sequences):
        raise InvalidInput(
            f"{folder} is no store, no folder of CLASS/PICTURE.jpg, and no sequence set with"
            " categories in objects.csv."
        )
    return sequence_set
