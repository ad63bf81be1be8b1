"""What a camera's `Stream` makes of recordings, pictures and lessons, kept in the cache.

Nothing here knows of labels or of recognition, so a change to those costs no embedding.
"""

import dataclasses
import functools
import itertools
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from follower_ros.core.camera import CameraModel
from follower_ros.core.codec import from_plain
from follower_ros.core.encounter import PHOTOS, Encounter
from follower_ros.core.free_space import FreeSpace
from follower_ros.core.observation import Observation
from follower_ros.core.pose import Pose
from follower_ros.core.progress import track
from follower_ros.core.sighting import Sighting
from follower_ros.errors import InvalidInput
from follower_ros.sources import sequences
from follower_ros.sources.catalogue import Catalogue, Failure, Lesson
from follower_ros.sources.levels import BLANK
from follower_ros.sources.photos import read_photo
from follower_ros.sources.recording import FIRST_STAMP, Extent, Recording
from follower_ros.tools.evaluation.cache import Cache, Entry, Parts, Warn
from follower_ros.tools.evaluation.samples import (
    CAMERA,
    Sample,
    anonymous,
    anonymous_id,
    content_key,
)
from follower_ros.tools.evaluation.study import EmbeddedLesson
from follower_ros.vision.camera_settings import EmbeddingSettings
from follower_ros.vision.pooling import pool
from follower_ros.vision.rotations import with_rotated_embeddings
from follower_ros.vision.stream import Stream, open_stream

T = TypeVar("T")
_OF_THE_NODE = ("autostart", "transport", "store", "outbox_limit", "threads")
"""Parameters that change nothing in what the stream gives."""
_FRAMES_A_PART = 100


class FrameOutput(NamedTuple):
    """What the embedding node would send for one frame."""

    recording: int
    """Its position among the inputs."""
    frame: int
    """From 0, and on through all inputs. Frames that cannot be read have a number too."""
    stamp: int
    encounters: list[Encounter]
    """Provisional and final ones."""
    sightings: tuple[Sighting, ...] | None
    """None for a frame that the stream did not look at, of which nothing is published."""
    free_space: FreeSpace | None = None


class Watched:
    """Frame by frame, read from disk each time: an hour's features would fill the memory.

    The last frame of a recording also brings what its end closes.
    """

    def __init__(self, recordings: Sequence[tuple[Parts, int]]) -> None:
        """Each with its number of frames."""
        self._recordings = recordings

    def __length_hint__(self) -> int:
        return sum(frames for _, frames in self._recordings)

    def __iter__(self) -> Iterator[FrameOutput]:
        first = 0
        for position, (parts, frames) in enumerate(self._recordings):
            for part in parts:
                encounters = iter(anonymous(part.encounters, "recording", position))
                for number, stamp, count, sightings, space in part.facts:
                    own = list(itertools.islice(encounters, count))
                    seen = None if sightings is None else _renamed(sightings, "recording", position)
                    free = _free_space(*space) if space else None
                    yield FrameOutput(position, first + number, stamp, own, seen, free)
            first += frames


class Perception:
    """It loads the models only for what is not in the cache."""

    def __init__(self, settings: EmbeddingSettings, warn: Warn) -> None:
        self._settings = replace(settings, cutting="auto")
        self._cache, self._warn = Cache(settings, warn), warn
        values = dataclasses.asdict(self._settings).items()
        self._parameters = [value for value in values if value[0] not in _OF_THE_NODE]

    def watch(self, recordings: Sequence[Recording]) -> Watched:
        watched, cache = [], self._cache
        for recording in recordings:
            key = cache.key([], "recording", content_key(cache, recording), self._parameters)
            parts = cache.get(key) or cache.put(key, _watched(self._settings, recording))
            for warning in (warning for part in parts for warning in part.warnings):
                self._warn(warning)
            watched.append((parts, recording.extent.frames))
        return Watched(watched)

    def examine(self, pictures: Sequence[Path]) -> list[list[Encounter]]:
        """All that each picture holds. One that cannot be read holds nothing, and is warned of."""
        found = []
        for position, path in enumerate(track(pictures, "Pictures", len(pictures))):
            entry = self._cached(_examined, path, [path])
            found.append(anonymous(entry.encounters, "picture", position))
        return found

    def lessons(self, catalogue: Catalogue) -> list[EmbeddedLesson]:
        """As `follower teach --from` would embed them."""
        for warning in catalogue.warnings:
            self._warn(warning)
        failures, lessons = list(catalogue.failures), []
        for position, lesson in enumerate(
            track(catalogue.lessons, "Lessons", len(catalogue.lessons))
        ):
            try:
                encounter = self._of_photos(lesson.paths, "lesson", position)
            except InvalidInput as error:
                failures.append(Failure(lesson.name, str(error)))
                continue
            lessons.append(EmbeddedLesson(encounter, lesson.name, lesson.class_name))
        problems = [f"{catalogue.path / entry} is not taught: {why}" for entry, why in failures]
        if not lessons:
            raise InvalidInput(problems[0])
        for problem in problems:
            self._warn(problem)
        return lessons

    def first_photos(self, sequence_set: sequences.SequenceSet) -> list[Sample]:
        """A sample's one frame is its sequence's first photo, as `recognize` would embed it.

        So is its encounter, but for an object's first sequence: that is a lesson, as from `teach`.
        """
        samples: list[Sample] = []
        for one in track(sequence_set.sequences, "Embedding", len(sequence_set.sequences)):
            whole = photo = self._of_photos(one.paths[:1], "photo", len(samples))
            if not samples or samples[-1].truth != one.object:
                whole = self._of_photos(one.paths, "lesson", len(samples))
            samples.append(Sample(whole, one.object, one.category, one.source, (photo,)))
        return samples

    def _of_photos(self, paths: tuple[Path, ...], *salt: object) -> Encounter:
        entry = self._cached(_taught, Lesson("", "", paths), paths)
        return replace(anonymous(entry.encounters, *salt)[0], source=PHOTOS)

    @functools.cached_property
    def _stream(self) -> Stream:
        """For pictures, which leave no trace in it."""
        return open_stream(self._settings, CAMERA)

    def _cached(
        self, make: Callable[[Stream, T], Entry], subject: T, files: Sequence[Path]
    ) -> Entry:
        key = self._cache.key(files, make.__name__, self._parameters)
        return self._cache.entry(key, lambda: make(self._stream, subject))


def survey(recording: Recording, cache: Cache) -> None:
    """Find a recording's extent, which means reading all of it, unless an earlier run has."""
    if recording.live:
        raise InvalidInput(f"{recording} is a live camera and has no end; record it first.")
    first = next((frame.stamp for frame in recording.observations()), None)

    def read_through() -> Entry:
        extent = dataclasses.astuple(recording.extent)
        return Entry(facts=(extent, recording.damaged, recording.warnings))

    key = cache.key(recording.paths, "extent", str(recording), first, recording.reading)
    extent, recording.damaged, recording.warnings = cache.entry(key, read_through).facts
    recording.extent = Extent(*extent)


def _watched(settings: EmbeddingSettings, recording: Recording) -> Iterator[Entry]:
    stream = open_stream(settings, CAMERA)
    encounters: list[Encounter] = []
    rows: list[list[Any]] = []
    what, frames, blank = f"Watching {recording.name}", 0, 0
    for number, frame in track(recording.numbered_frames(), what, recording.extent.frames):
        if len(rows) == _FRAMES_A_PART:
            yield Entry(encounters, facts=rows)
            encounters, rows = [], []
        decode = functools.cache(frame.decode)
        update = stream.push(replace(frame, decode=decode))
        looked = decode.cache_info().currsize or stream.free_space
        frames, blank = frames + 1, blank + stream.intake.blank
        encounters += update.encounters
        seen, space = update.sightings if looked else None, stream.free_space
        plain = space and (
            space.pose,
            space.camera,
            b64encode(space.millimetres).decode(),
            space.epoch,
        )
        rows.append([number, frame.stamp, len(update.encounters), seen, plain])
    last = stream.close()
    rows[-1][2] += len(last)
    if blank:
        recording.warn(f"Nothing is learnt from {blank} of {frames} frames of {recording}. {BLANK}")
    yield Entry(encounters + last, recording.warnings, rows)


def _examined(stream: Stream, path: Path) -> Entry:
    try:
        picture = Observation.of(FIRST_STAMP, read_photo(path))
    except InvalidInput as error:
        return Entry([], [f"{error} It counts as a picture in which nothing was found."])
    return Entry(stream.examine(picture, CAMERA))


def _taught(stream: Stream, lesson: Lesson) -> Entry:
    warnings: list[str] = []
    photos = (Observation.of(FIRST_STAMP, image) for _, image in lesson.photos(warnings.append))
    crops = map(stream.subject_of, photos)
    encounter = pool(crops, id="", source=CAMERA, fingerprint=stream.embedder.fingerprint)
    return Entry([with_rotated_embeddings(stream.embedder, encounter)], warnings)


def _free_space(pose: object, camera: object, depth: str, epoch: str) -> FreeSpace:
    return FreeSpace.of_millimetres(
        from_plain(Pose, pose), from_plain(CameraModel, camera), b64decode(depth), epoch
    )


def _renamed(sightings: object, *salt: object) -> tuple[Sighting, ...]:
    """With the ids that `anonymous` gives their encounters."""
    return tuple(
        replace(
            one,
            encounter_id=one.encounter_id and anonymous_id(one.encounter_id, *salt),
            continues=one.continues and anonymous_id(one.continues, *salt),
        )
        for one in from_plain(tuple[Sighting, ...], sightings)
    )
