"""What a camera's `Stream` makes of recordings, pictures and lessons, kept in the cache.

Nothing here knows of labels or of recognition, so a change to those costs no embedding.
"""

import dataclasses
import functools
from base64 import b64decode, b64encode
from collections.abc import Callable, Sequence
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
from follower_ros.evaluation.cache import Cache, Entry, Warn
from follower_ros.evaluation.code_digest import code_digest
from follower_ros.evaluation.samples import (
    CAMERA,
    anonymous,
    anonymous_id,
    content_key,
    with_pictures,
)
from follower_ros.evaluation.study import EmbeddedLesson
from follower_ros.sources.catalogue import Catalogue, Failure, Lesson
from follower_ros.sources.levels import BLANK
from follower_ros.sources.photos import read_photo
from follower_ros.sources.recording import FIRST_STAMP, Extent, Recording
from follower_ros.vision.camera_settings import EmbeddingSettings
from follower_ros.vision.embedder import fingerprint
from follower_ros.vision.pooling import pool
from follower_ros.vision.stream import Stream, open_stream
from follower_ros.vision.turned_looks import with_turned_looks

T = TypeVar("T")
_OF_THE_NODE = ("autostart", "transport", "store", "outbox_limit", "threads")
"""Parameters that change nothing in what the stream gives."""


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


class Perception:
    """It loads the models only for what is not in the cache."""

    def __init__(self, settings: EmbeddingSettings, warn: Warn) -> None:
        self._settings = replace(settings, cutting="auto")
        self._cache, self._warn = Cache(warn), warn
        values = dataclasses.asdict(self._settings).items()
        self._key = (fingerprint(settings), [v for v in values if v[0] not in _OF_THE_NODE])

    def watch(self, recordings: Sequence[Recording]) -> list[FrameOutput]:
        """Frame by frame. The last frame of a recording also brings what its end closes."""
        outputs: list[FrameOutput] = []
        for position, recording in enumerate(recordings):
            content = content_key(self._cache, recording)
            entry = self._cached(_watched, recording, content, fresh=True)
            encounters = iter(anonymous(entry.encounters, "recording", position))
            first = sum(earlier.extent.frames for earlier in recordings[:position])
            for number, stamp, count, sightings, space in entry.facts:
                own = [next(encounters) for _ in range(count)]
                seen = None if sightings is None else _renamed(sightings, "recording", position)
                free = _free_space(*space) if space else None
                outputs.append(FrameOutput(position, first + number, stamp, own, seen, free))
        return outputs

    def examine(self, pictures: Sequence[Path]) -> list[list[Encounter]]:
        """All that each picture holds. One that cannot be read holds nothing, and is warned of."""
        found = []
        for position, path in enumerate(track(pictures, "Pictures", len(pictures))):
            entry = self._cached(_examined, path, self._cache.key([path]))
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
                entry = self._cached(_taught, lesson, self._cache.key(lesson.paths))
            except InvalidInput as error:
                failures.append(Failure(lesson.name, str(error)))
                continue
            encounter = replace(anonymous(entry.encounters, "lesson", position)[0], source=PHOTOS)
            lessons.append(EmbeddedLesson(encounter, lesson.name, lesson.class_name))
        problems = [f"{catalogue.path / entry} is not taught: {why}" for entry, why in failures]
        if not lessons:
            raise InvalidInput(problems[0])
        for problem in problems:
            self._warn(problem)
        return lessons

    @functools.cached_property
    def _stream(self) -> Stream:
        """For pictures, which leave no trace in it."""
        return open_stream(self._settings, CAMERA)

    def _cached(
        self,
        make: Callable[[Stream, T], Entry],
        subject: T,
        content: str,
        fresh: bool = False,
    ) -> Entry:
        key = self._cache.key([], content, self._key, code_digest(open_stream, make))
        if not (entry := self._cache.get(key)):
            stream = open_stream(self._settings, CAMERA) if fresh else self._stream
            entry = self._cache.put(key, make(stream, subject))
        for warning in entry.warnings:
            self._warn(warning)
        return entry


def survey(recording: Recording, warn: Warn) -> None:
    """Find a recording's extent, which means reading all of it, unless an earlier run has."""
    if recording.live:
        raise InvalidInput(f"{recording} is a live camera and has no end; record it first.")
    cache, first = Cache(warn), next((frame.stamp for frame in recording.observations()), None)
    reader = (recording.reading, code_digest(type(recording)))
    key = cache.key(recording.paths, str(recording), first, reader)
    if entry := cache.get(key):
        extent, recording.damaged = entry.facts
        recording.extent, recording.warnings = Extent(*extent), entry.warnings
    else:
        facts = (dataclasses.astuple(recording.extent), recording.damaged)
        cache.put(key, Entry([], recording.warnings, facts))


def _watched(stream: Stream, recording: Recording) -> Entry:
    encounters: list[Encounter] = []
    rows: list[list[Any]] = []
    what, blank = f"Watching {recording.name}", 0
    for number, frame in track(recording.numbered_frames(), what, recording.extent.frames):
        decode = functools.cache(frame.decode)
        update = stream.push(replace(frame, decode=decode))
        looked = decode.cache_info().currsize or stream.free_space
        blank += stream.intake.blank
        encounters += (with_pictures(one, int(one.final)) for one in update.encounters)
        seen, space = update.sightings if looked else None, stream.free_space
        plain = space and (
            space.pose,
            space.camera,
            b64encode(space.millimetres).decode(),
            space.epoch,
        )
        rows.append([number, frame.stamp, len(update.encounters), seen, plain])
    last = [with_pictures(one, 1) for one in stream.close()]
    rows[-1][2] += len(last)
    if blank:
        recording.warn(
            f"Nothing is learnt from {blank} of {len(rows)} frames of {recording}. {BLANK}"
        )
    return Entry(encounters + last, recording.warnings, rows)


def _examined(stream: Stream, path: Path) -> Entry:
    try:
        picture = Observation.of(FIRST_STAMP, read_photo(path))
    except InvalidInput as error:
        return Entry([], [f"{error} It counts as a picture in which nothing was found."])
    return Entry([with_pictures(one, 0) for one in stream.examine(picture, CAMERA)], [])


def _taught(stream: Stream, lesson: Lesson) -> Entry:
    warnings: list[str] = []
    photos = (Observation.of(FIRST_STAMP, image) for _, image in lesson.photos(warnings.append))
    crops = map(stream.subject_of, photos)
    encounter = pool(crops, id="", source=CAMERA, fingerprint=stream.embedder.fingerprint)
    return Entry([with_pictures(with_turned_looks(stream.embedder, encounter), 1)], warnings)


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
