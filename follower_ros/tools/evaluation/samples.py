"""Encounters with their truth beside them, and sequences and labelled spans as such samples.

These are embedded whole, as in FOLLOWER's experiments, whichever proposer the camera has.
"""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from follower_ros.core.encounter import SECOND, Encounter
from follower_ros.core.identity import derived_id
from follower_ros.core.observation import Observation
from follower_ros.core.progress import track
from follower_ros.core.turning import turned
from follower_ros.errors import InvalidInput
from follower_ros.sources import sequences
from follower_ros.sources.labels import span_at
from follower_ros.sources.recording import Recording, Span
from follower_ros.tools.evaluation.cache import Cache, Entry, Warn
from follower_ros.vision import pooling
from follower_ros.vision.camera_settings import EmbeddingSettings
from follower_ros.vision.crops import embed_frames
from follower_ros.vision.embedder import Embedder
from follower_ros.vision.regions import cut_out, watched_region
from follower_ros.vision.settings import EmbedderSettings

CAMERA = "camera"
"""The source of every encounter. A folder's name would give the object away."""
_SINGLE_FRAMES = 8
_FRAMES_OF_A_SPAN = (16, 128)
"""A span is embedded at the live rate, but not at fewer or more frames than this."""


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
    undecided: bool = False
    """It has no truth because the labels do not say which of the things in view it is."""


def load_samples(sequence_set: sequences.SequenceSet, settings: EmbedderSettings) -> list[Sample]:
    """Each sequence as one encounter, from the cache where it can be."""
    cache = Cache(settings, sequence_set.warnings.append)
    samples: list[Sample] = []
    for sequence in track(sequence_set.sequences, "Embedding", len(sequence_set.sequences)):
        key = cache.key(sequence.paths, "sequence")
        entry = cache.entry(key, partial(_of_sequence, sequence, cache))
        whole, *frames = anonymous(entry.encounters, "sequence", len(samples))
        labels = (sequence.object, sequence.category, sequence.source)
        samples.append(Sample(whole, *labels, tuple(frames)))
    return samples


def _of_sequence(sequence: sequences.Sequence, cache: Cache) -> Entry:
    sequence = replace(sequence, warnings=[])
    return Entry(embedded(sequence.frames(), cache.embedder), sequence.warnings)


def labelled_samples(
    recordings: Sequence[Recording], settings: EmbeddingSettings, spans: Sequence[Span], warn: Warn
) -> list[Sample]:
    """Each span as one encounter. They must not overlap. Only new times are embedded."""
    cache = Cache(settings, warn)
    region = (settings.region_x, settings.region_y, settings.region_width, settings.region_height)
    contents = {recording: content_key(cache, recording) for recording in recordings}
    keys = {}
    for span in spans:
        content = [contents[one] for one in recordings if one.extent.overlaps(span.start, span.end)]
        times = (span.start, span.end, settings.max_rate)
        keys[span] = cache.key([], "span", content, times, region, settings.turns)
    entries = {span: entry for span, key in keys.items() for entry in cache.get(key) or ()}
    missing = [span for span in spans if span not in entries]
    frames = _frames_of_spans(recordings, missing, settings)
    for span, group in track(itertools.groupby(frames, lambda f: f[0]), "Spans", len(missing)):
        made = Entry(embedded((frame for _, frame in group), cache.embedder))
        (entries[span],) = cache.put(keys[span], [made])
    samples: list[Sample] = []
    for span in spans:
        if span not in entries:
            warn(f"The span in row {span.row} holds no readable frame, and is left out.")
            continue
        whole, *singles = anonymous(entries[span].encounters, "span", len(samples))
        recording = next(one for one in recordings if one.extent.overlaps(span.start, span.end))
        source = source_of(recording, span.start, span.end)
        samples.append(Sample(whole, span.object, span.category, source, tuple(singles)))
    return samples


def embedded(frames: Iterable[Observation], embedder: Embedder) -> list[Encounter]:
    """All the frames as one encounter, followed by a few single ones. Empty without frames."""
    whole = pooling.EncounterBuilder("whole", CAMERA, embedder.fingerprint)
    singles: list[Encounter] = []
    spacing = 1
    for crop in embed_frames(embedder, frames):
        if whole.frames % spacing == 0:
            name = f"frame {whole.frames}"
            single = pooling.pool([crop], id=name, source=CAMERA, fingerprint=embedder.fingerprint)
            singles.append(single)
        if len(singles) > _SINGLE_FRAMES:
            singles, spacing = singles[::2], 2 * spacing
        whole.add(crop)
    return [whole.encounter(final=True), *singles] if singles else []


def anonymous(encounters: Iterable[Encounter], *salt: object) -> list[Encounter]:
    """With a source and ids that say nothing of what they show, and that no store has met."""
    return [
        replace(
            one,
            id=anonymous_id(one.id, *salt),
            source=CAMERA,
            visible_with=tuple(anonymous_id(other, *salt) for other in one.visible_with),
            continues=one.continues and anonymous_id(one.continues, *salt),
        )
        for one in encounters
    ]


def anonymous_id(encounter_id: str, *salt: object) -> str:
    return derived_id("evaluation", *salt, encounter_id)


def content_key(cache: Cache, recording: Recording) -> str:
    """A video has no stamps of its own, so the same file may come at another time."""
    return cache.key(recording.paths, recording.reading, recording.extent, type(recording).__name__)


def source_of(recording: Recording, start: int, end: int) -> str:
    first = recording.extent.first
    return f"{recording.name}@{max(start - first, 0) / SECOND:.2f}-{(end - first) / SECOND:.2f}"


def _frames_of_spans(
    recordings: Sequence[Recording], spans: Sequence[Span], settings: EmbeddingSettings
) -> Iterator[tuple[Span, Observation]]:
    """The first readable frame of each equal part of each span, a span at a time."""
    fewest, most = _FRAMES_OF_A_SPAN
    taken: dict[Span, int] = {}
    needed = [r for r in recordings if any(r.extent.overlaps(s.start, s.end) for s in spans)]
    for lazy in itertools.chain.from_iterable(one.observations() for one in needed):
        span = span_at(spans, lazy.stamp)
        if span is None or (span in taken and span != next(reversed(taken))):
            continue
        length = span.end - span.start
        parts = min(max(round(length / SECOND * settings.max_rate), fewest), most)
        part = (lazy.stamp - span.start) * parts // length
        image = None
        if part > taken.get(span, -1):
            with suppress(InvalidInput):  # Cutting reports these.
                image = lazy.decode()
        if image is not None:
            taken[span] = part
            region = watched_region(settings, image.shape[1], image.shape[0])
            upright = turned(cut_out(image, region), settings.turns)
            yield span, Observation.of(lazy.stamp, upright, lazy.frame_id)
