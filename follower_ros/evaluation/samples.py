"""Encounters with their truth beside them, and a sequence set as such samples."""

import inspect
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from types import ModuleType

from follower_ros.core.encounter import Encounter
from follower_ros.core.identity import derived_id
from follower_ros.core.observation import Observation
from follower_ros.core.progress import track
from follower_ros.evaluation.cache import Cache, Entry, code_digest
from follower_ros.sources.sequences import SequenceSet
from follower_ros.vision import pooling, recipe
from follower_ros.vision.crops import embed_frames
from follower_ros.vision.embedder import Embedder, fingerprint
from follower_ros.vision.models import backbones
from follower_ros.vision.settings import EmbedderSettings

CAMERA = "camera"
"""The source of every encounter. A folder's name would give the object away."""
_SINGLE_FRAMES = 8


@dataclass(frozen=True, eq=False)
class Sample:
    """Only `encounter` may reach the method. The rest is for the simulated operator and metrics."""

    encounter: Encounter
    truth: str
    """The object that it shows, or empty when nobody labelled it."""
    category: str
    source: str
    """Where a person finds it: OBJECT/SEQUENCE, or FILE@START-END."""
    frames: tuple[Encounter, ...] = ()
    """A few of its frames, evenly spread, each as an encounter of its own."""


class LazyEmbedder:
    """Loads the backbone only when something is not in the cache."""

    def __init__(self, settings: EmbedderSettings) -> None:
        self._settings = settings
        self.fingerprint = fingerprint(settings)
        self.key = (self.fingerprint, code_digest(pooling, *modules_of(recipe)))
        """What, besides the frames, decides an encounter's features."""

    @cached_property
    def loaded(self) -> Embedder:
        return Embedder(self._settings)


def load_samples(sequence_set: SequenceSet, settings: EmbedderSettings) -> list[Sample]:
    """Each sequence as one encounter, from the cache where it can be."""
    embedder, warnings = LazyEmbedder(settings), sequence_set.warnings
    cache = Cache(warnings.append)
    samples: list[Sample] = []
    for sequence in track(sequence_set.sequences, "Embedding", len(sequence_set.sequences)):
        key = cache.key(sequence.paths, embedder.key)
        if not (entry := cache.get(key)):
            sequence = replace(sequence, warnings=[])
            entry = Entry(embedded(sequence.frames(), embedder.loaded), sequence.warnings)
            cache.put(key, entry)
        warnings += entry.warnings
        whole, *frames = anonymous(entry.encounters, key, len(samples))
        source = "/".join(sequence.paths[0].parent.parts[-2:])
        samples.append(Sample(whole, sequence.object, sequence.category, source, tuple(frames)))
    return samples


def embedded(frames: Iterable[Observation], embedder: Embedder) -> list[Encounter]:
    """All the frames as one encounter, followed by a few single ones. Empty without frames."""
    whole = pooling.EncounterBuilder("", CAMERA, embedder.fingerprint)
    singles: list[Encounter] = []
    spacing = 1
    for crop in embed_frames(embedder, frames):
        if whole.frames % spacing == 0:
            single = pooling.pool([crop], id="", source=CAMERA, fingerprint=embedder.fingerprint)
            singles.append(with_pictures(single, 0))
        if len(singles) > _SINGLE_FRAMES:
            singles, spacing = singles[::2], 2 * spacing
        whole.add(crop)
    return [with_pictures(whole.encounter(final=True), 1), *singles] if singles else []


def anonymous(encounters: Iterable[Encounter], *salt: object) -> list[Encounter]:
    """With ids and a source that say nothing of what the encounters show."""
    return [
        replace(encounter, id=derived_id(*salt, number), source=CAMERA)
        for number, encounter in enumerate(encounters)
    ]


def with_pictures(encounter: Encounter, count: int) -> Encounter:
    """Keep the pictures of the first views only: a report shows no others, and they are large."""
    hidden = tuple(replace(view, picture=b"") for view in encounter.views[count:])
    return replace(encounter, views=encounter.views[:count] + hidden)


def modules_of(module: ModuleType) -> list[ModuleType]:
    """A module of `vision` and those that it uses, but for what the fingerprint covers."""
    used = filter(None, map(inspect.getmodule, vars(module).values()))
    own = {one for one in used if one.__name__.startswith("follower_ros.vision.")} - {backbones}
    return sorted(own | {module}, key=lambda one: one.__name__)
