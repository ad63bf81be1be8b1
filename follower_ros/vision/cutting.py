"""Where encounters begin and end, in the embeddings of each track."""

import itertools
import zlib
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from follower_ros.core.encounter import SECOND, Box, Encounter
from follower_ros.core.identity import derived_id
from follower_ros.core.observation import Detection
from follower_ros.sources.timeline import Moment
from follower_ros.vision import recipe
from follower_ros.vision.camera_settings import StreamSettings
from follower_ros.vision.crops import Crop
from follower_ros.vision.overlap import apart, corners_of
from follower_ros.vision.pooling import EncounterBuilder
from follower_ros.vision.tracking import Tracked
from follower_ros.vision.tuning import CUT

Descriptor = NDArray[np.float32]


def appearance(embedding: recipe.CropEmbedding) -> Descriptor:
    """A unit vector. Shape alone would not cut between two mugs, nor colour between red things."""
    cues = np.concatenate([embedding.blocks[recipe.SHAPE], embedding.blocks[recipe.COLOUR]])
    return np.asarray(cues / np.sqrt(2), np.float32)


class Segment:
    """An encounter while its thing is in view, which may be long after it was closed."""

    def __init__(self, builder: EncounterBuilder, time: int) -> None:
        self.builder = builder
        self.open = True
        self.should_store = False
        """Whether its track has been confirmed and object-like. If not, it never becomes final."""
        self.began = self.seen = self.changed = time
        self.known: deque[Descriptor] = deque(maxlen=CUT.known_embeddings)
        """Unlike embeddings of this thing, also from the encounters that this one continues."""
        self._recent: deque[Descriptor] = deque(maxlen=CUT.recent_embeddings)

    def continuation(self, builder: EncounterBuilder, time: int) -> "Segment":
        """For a new side of the same thing."""
        segment = Segment(builder, time)
        segment.known, segment.should_store = self.known.copy(), self.should_store
        builder.continue_from(self.builder)
        return segment

    def rate(self, tracked: Tracked, unchanged: bool = False) -> None:
        """One crop may be a blur or half a thing. A second like it shows that it is not."""
        self.builder.rate(tracked)
        borne_out = not tracked.tight or unchanged or self.builder.frames > 1
        self.should_store |= tracked.confirmed and borne_out and not tracked.doubtful

    def similarity(self, descriptor: Descriptor) -> float:
        mean = np.mean(self._recent, axis=0)
        return float(mean @ descriptor / (np.linalg.norm(mean) + 1e-12))

    def is_new(self, descriptor: Descriptor) -> bool:
        return not self.known or float((np.stack(self.known) @ descriptor).max()) < CUT.same_side

    def note(self, time: int, descriptor: Descriptor) -> None:
        if self.is_new(descriptor):
            self.known.append(descriptor)
            self.changed = time
        self._recent.append(descriptor)
        self.seen = time

    def lasted(self, seconds: float) -> bool:
        return self.seen - self.began >= seconds * SECOND

    def close(self) -> list[Encounter]:
        was_open, self.open = self.open, False
        return [self.builder.encounter(final=True)] if was_open and self.should_store else []


class Cutter:
    """An unlike crop begins a newcomer, which ends the current encounter only if it stays.

    So a passing hand cuts nothing, and yet a new object is recognised from its first frame.
    """

    def __init__(self, current: Segment | None = None) -> None:
        self._current = current
        self._newcomer: Segment | None = None

    @property
    def shown(self) -> Segment | None:
        """What the last embedded frame belonged to."""
        return self._newcomer or self._current

    def advance(self, time: int, unchanged: bool, settings: StreamSettings) -> list[Encounter]:
        """Let time pass, and return the encounters that this ends.

        Against a current encounter, a newcomer gains time only while the picture is `unchanged`
        since its last embedding, for it may have gone already.
        """
        finals: list[Encounter] = []
        if self.shown and (unchanged or not (self._current and self._newcomer)):
            self.shown.seen = time
        if self._newcomer and self._newcomer.lasted(settings.min_seconds):
            finals = self._current.close() if self._current else []
            self._current, self._newcomer = self._newcomer, None
        current = self._current
        if (
            current
            and current.should_store
            and (
                time - current.seen > settings.gap_seconds * SECOND
                or (
                    not self._newcomer and time - current.changed >= settings.still_seconds * SECOND
                )
                or current.lasted(settings.max_seconds)
            )
        ):
            finals += current.close()
        return finals

    def place(
        self,
        time: int,
        descriptor: Descriptor,
        threshold: float,
        begin: Callable[[], EncounterBuilder],
    ) -> EncounterBuilder | None:
        """The encounter that an embedding belongs to, or None when it only repeats a closed one."""
        segments = [s for s in (self._current, self._newcomer) if s]
        closest = max(segments, key=lambda s: s.similarity(descriptor), default=None)
        if closest is None or closest.similarity(descriptor) < threshold:
            closest = self._newcomer = Segment(begin(), time)
        elif not closest.open and closest.is_new(descriptor):
            closest = closest.continuation(begin(), time)
            self._current, self._newcomer = closest, None
        elif closest is self._current:
            self._newcomer = None
        closest.note(time, descriptor)
        return closest.builder if closest.open else None

    def close(self, keep_brief: bool) -> list[Encounter]:
        """The frames have ended. `keep_brief` keeps a short encounter if it is the only one."""
        last = self._current or (self._newcomer if keep_brief else None)
        self._current, self._newcomer = last, None
        return last.close() if last else []


@dataclass
class _Track:
    tracked: Tracked
    seen: int
    cutter: Cutter = field(default_factory=Cutter)
    box: Box | None = None
    """Where its last embedding found the object."""
    compared: bool = False
    """The frame before was compared with its last crop, and was not that crop itself."""


class Shown(NamedTuple):
    """What a sighting says of a track."""

    box: Box
    encounter_id: str
    continues: str
    doubtful: bool


class Cutting:
    """The cutting stage. The encounters that it makes wait here until they are taken."""

    def __init__(self, source: str, fingerprint: str) -> None:
        self.tracks: dict[str, _Track] = {}
        self._source, self._fingerprint = source, fingerprint
        self._held: Segment | None = None
        self._subject = ""
        self._ready: list[Encounter] = []

    def take(self) -> list[Encounter]:
        ready, self._ready = self._ready, []
        return ready

    def drop_lost(self, time: int, present: Sequence[Tracked], settings: StreamSettings) -> None:
        here = {tracked.track for tracked in present}
        for name, track in list(self.tracks.items()):
            if name not in here and time - track.seen > settings.gap_seconds * SECOND:
                self._ready += self.tracks.pop(name).cutter.close(keep_brief=False)

    def advance(
        self,
        time: int,
        present: Sequence[Tracked],
        unchanged: Callable[[str], bool],
        settings: StreamSettings,
    ) -> None:
        for tracked in present:
            track = self.tracks.setdefault(tracked.track, _Track(tracked, time))
            # Between keyframes nobody compares a track with its last embedding.
            still = track.tracked.detected and unchanged(tracked.track)
            track.tracked, track.seen = tracked, time
            if segment := track.cutter.shown:
                segment.rate(tracked, still and track.compared)
            self._ready += track.cutter.advance(time, still, settings)
            track.compared = True

    def add(
        self,
        now: Moment,
        crops: Sequence[Crop],
        present: Sequence[Tracked],
        settings: StreamSettings,
    ) -> None:
        """Put one frame's crops into their encounters, and make a revision of each."""
        builders, by_track = [], {one.track: one for one in present}
        for number, crop in enumerate(crops):
            track = self.tracks[crop.detection.track]
            track.box, track.compared = crop.box, False
            if builder := self._builder_for(now, number, crop, settings):
                builder.add(crop)
                builders.append(builder)
            if segment := self._segment(crop.detection):
                segment.rate(by_track[crop.detection.track])
        if crops:
            self._note_neighbours(present)
        self._ready += [builder.encounter(final=False) for builder in builders]

    def shown(self, tracked: Tracked) -> Shown | None:
        """None while nothing is known of where the track's object is."""
        box = tracked.box if tracked.tight else self.tracks[tracked.track].box
        if not box:
            return None
        if segment := self._segment(tracked):
            doubtful = tracked.doubtful and not segment.should_store
            return Shown(box, segment.builder.id, segment.builder.continues, doubtful)
        return Shown(box, "", "", tracked.doubtful)

    def close(self, now: Moment, settings: StreamSettings) -> None:
        """The frames have ended, and the last one was shown for as long as the one before it."""
        for track in self.tracks.values():
            if track.seen == now.time:
                self._ready += track.cutter.advance(now.time + now.period, True, settings)
            # A box that came and went may be a proposer's mistake, unless it is all there is.
            keep_brief = not (track.tracked.tight and now.period)
            if not now.period and (segment := track.cutter.shown):
                segment.rate(replace(track.tracked, confirmed=True), unchanged=True)
            self._ready += track.cutter.close(keep_brief)
        self.tracks = {}

    def rest(self, now: Moment, settings: StreamSettings) -> None:
        """Close what is open. What is outlined stays known as the encounter that it was."""
        outlined = {name: track for name, track in self.tracks.items() if track.tracked.tight}
        self.close(now, settings)
        self.tracks = outlined

    def hold(self, encounter_id: str, time: int) -> None:
        """Until `release`, put every embedding into one encounter, and cut none."""
        self._held = Segment(EncounterBuilder(encounter_id, self._source, self._fingerprint), time)
        self._held.should_store, self._subject = True, ""

    def release(self, rest: bool) -> Encounter | None:
        """The held encounter, if it got a crop. With `rest`, its thing begins no other one."""
        held, self._held = self._held, None
        if not held or not held.builder.frames:
            return None
        track = self.tracks.get(self._subject)
        if track and (rest or track.tracked.tight):
            track.cutter = Cutter(held)
        else:
            self.tracks.pop(self._subject, None)
        return replace(held.close()[0], track=self._subject)

    def _segment(self, tracked: Detection) -> Segment | None:
        if self._held and tracked.track == self._subject:
            return self._held
        return self.tracks[tracked.track].cutter.shown

    def _note_neighbours(self, present: Sequence[Tracked]) -> None:
        """Things that share a frame are two objects, unless one may be a part of the other."""
        segments = [self._segment(tracked) for tracked in present]
        certain = [not tracked.doubtful and tracked.detected for tracked in present]
        rows = apart(corners_of([tracked.box for tracked in present]))
        for tracked, one, row in zip(present, segments, rows, strict=True):
            # A box that was only followed may have slid off its thing, which another now has.
            if one and one.open and tracked.detected:
                others = itertools.compress(segments, row & certain)
                one.builder.visible_with.update(other.builder.id for other in others if other)

    def _builder_for(
        self, now: Moment, number: int, crop: Crop, settings: StreamSettings
    ) -> EncounterBuilder | None:
        track, descriptor = crop.detection.track, appearance(crop.embedding)
        cutter = self.tracks[track].cutter
        if held := self._held:
            before = None if held.builder.frames else cutter.shown
            if before and before.similarity(descriptor) >= settings.cut_similarity:
                held.builder.continue_from(before.builder)
            self._subject = track
            held.note(now.time, descriptor)
            return held.builder

        def begin() -> EncounterBuilder:
            # Pixels are in the id because simulated time gives every run the same stamps.
            pixels = zlib.crc32(crop.observation.image[::8, ::8].tobytes())
            encounter_id = derived_id(*now.playhead, now.time, number, pixels)
            return EncounterBuilder(encounter_id, self._source, self._fingerprint, track)

        return cutter.place(now.time, descriptor, settings.cut_similarity, begin)
