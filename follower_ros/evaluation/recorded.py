"""Bags and videos as samples: cut as a live node would cut them, or at their labels."""

import dataclasses
import itertools
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from follower_ros.core.encounter import SECOND, Encounter
from follower_ros.core.observation import Observation
from follower_ros.core.progress import track
from follower_ros.errors import InvalidInput
from follower_ros.evaluation.cache import Cache, Entry, code_digest
from follower_ros.evaluation.samples import (
    CAMERA,
    LazyEmbedder,
    Sample,
    anonymous,
    embedded,
    modules_of,
    with_pictures,
)
from follower_ros.sources.labels import Span, span_at
from follower_ros.sources.recording import Extent, Recording
from follower_ros.vision import stream
from follower_ros.vision.camera_settings import EmbeddingSettings, StreamSettings
from follower_ros.vision.regions import cut_out, watched_region

_FRAMES_OF_A_SPAN = (16, 128)
"""A span is embedded at the live rate, but not at fewer or more frames than this."""

Warn = Callable[[str], None]


def survey(recording: Recording, warn: Warn) -> None:
    """Find a recording's extent, which means reading all of it, unless an earlier run has."""
    if recording.live:
        raise InvalidInput(f"{recording} is a live camera and has no end; record it first.")
    cache = Cache(warn)
    key = cache.key(recording.paths, "extent", str(recording), _first_stamp(recording))
    if entry := cache.get(key):
        extent, recording.damaged = entry.facts
        recording.extent, recording.warnings = Extent(*extent), entry.warnings
    else:
        facts = (dataclasses.astuple(recording.extent), recording.damaged)
        cache.put(key, Entry([], recording.warnings, facts))


def cut_samples(
    recordings: Sequence[Recording], settings: EmbeddingSettings, spans: Sequence[Span], warn: Warn
) -> list[Sample]:
    """The encounters that a live node would make. Each shows what its picture's span does."""
    embedder, cache = LazyEmbedder(settings), Cache(warn)
    settings = dataclasses.replace(settings, cutting="auto")
    cutting = [getattr(settings, name) for name in StreamSettings.specs()]
    code = code_digest(*modules_of(stream))
    samples: list[Sample] = []
    for recording in recordings:
        key = cache.key([], _content(cache, recording), embedder.key, cutting, code)
        if not (entry := cache.get(key)):
            finals = [with_pictures(e, 1) for e in _cut(recording, settings) if e.final]
            entry = Entry(finals, recording.warnings)
            cache.put(key, entry)
        for warning in entry.warnings:
            warn(warning)
        for encounter in anonymous(entry.encounters, key, len(samples)):
            span = span_at(spans, encounter.views[0].stamp) or Span(0, 0, "")
            source = _source(recording, encounter.start, encounter.end)
            samples.append(Sample(encounter, span.object, span.category, source))
    return samples


def labelled_samples(
    recordings: Sequence[Recording], settings: EmbeddingSettings, spans: Sequence[Span], warn: Warn
) -> list[Sample]:
    """Each span as one encounter. Only spans whose times are new are embedded."""
    embedder, cache = LazyEmbedder(settings), Cache(warn)
    region = (settings.region_x, settings.region_y, settings.region_width, settings.region_height)
    contents = {recording: _content(cache, recording) for recording in recordings}
    keys = {}
    for span in spans:
        content = [contents[one] for one in recordings if _overlap(one, span)]
        times = (span.start, span.end, settings.max_rate)
        keys[span] = cache.key([], content, embedder.key, times, region)
    entries = {span: entry for span, key in keys.items() if (entry := cache.get(key))}
    missing = [span for span in spans if span not in entries]
    frames = _frames_of_spans(recordings, missing, settings)
    for span, group in track(itertools.groupby(frames, lambda f: f[0]), "Spans", len(missing)):
        entries[span] = Entry(embedded((frame for _, frame in group), embedder.loaded), [])
        cache.put(keys[span], entries[span])
    samples = []
    for span in spans:
        if span not in entries:
            warn(f"The span in row {span.row} holds no readable frame, and is left out.")
            continue
        whole, *singles = anonymous(entries[span].encounters, keys[span])
        recording = next(one for one in recordings if _overlap(one, span))
        source = _source(recording, span.start, span.end)
        samples.append(Sample(whole, span.object, span.category, source, tuple(singles)))
    return samples


def _first_stamp(recording: Recording) -> int | None:
    return next((frame.stamp for frame in recording.observations()), None)


def _content(cache: Cache, recording: Recording) -> str:
    """A video has no stamps of its own, so the same file may come at another time."""
    return cache.key(recording.paths, recording.topic, recording.extent)


def _cut(recording: Recording, settings: EmbeddingSettings) -> Iterator[Encounter]:
    camera = stream.open_stream(dataclasses.replace(settings, detector=False), CAMERA)
    what = f"Cutting {recording.name}"
    for frame in track(recording.frames(), what, recording.extent.frames):
        yield from camera.push(frame).encounters
    yield from camera.close()


def _frames_of_spans(
    recordings: Sequence[Recording], spans: Sequence[Span], settings: EmbeddingSettings
) -> Iterator[tuple[Span, Observation]]:
    """The first readable frame of each equal part of each span, a span at a time."""
    fewest, most = _FRAMES_OF_A_SPAN
    taken: dict[Span, int] = {}
    needed = [one for one in recordings if any(_overlap(one, span) for span in spans)]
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
            yield span, Observation.of(lazy.stamp, cut_out(image, region), lazy.frame_id)


def _overlap(recording: Recording, span: Span) -> bool:
    return span.start <= recording.extent.last and span.end > recording.extent.first


def _source(recording: Recording, start: int, end: int) -> str:
    first = recording.extent.first
    return f"{recording.name}@{max(start - first, 0) / SECOND:.2f}-{(end - first) / SECOND:.2f}"
