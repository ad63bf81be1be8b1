"""Where encounters begin and end, in the looks of each track."""

import zlib
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from follower_ros.core.encounter import SECOND, Box, Encounter
from follower_ros.core.identity import derived_id
from follower_ros.sources.timeline import Moment
from follower_ros.vision import recipe
from follower_ros.vision.camera_settings import StreamSettings
from follower_ros.vision.crops import Crop
from follower_ros.vision.pooling import EncounterBuilder
from follower_ros.vision.proposals import Proposal

Descriptor = NDArray[np.float32]

_NOTHING_NEW = 0.95
_RECENT_LOOKS = 6
_REMEMBERED_LOOKS = 128


def appearance(look: recipe.Look) -> Descriptor:
    """A unit vector. Shape alone would not cut between two mugs, nor colour between red things."""
    cues = np.concatenate([look.blocks[recipe.SHAPE], look.blocks[recipe.COLOUR]])
    return np.asarray(cues / np.sqrt(2), np.float32)


class Segment:
    """An encounter while its thing is in view, which may be long after it was closed."""

    def __init__(
        self, builder: EncounterBuilder, time: int, known: Iterable[Descriptor] = ()
    ) -> None:
        self.builder = builder
        self.open = True
        self.began = self.seen = self.changed = time
        self.known: deque[Descriptor] = deque(known, _REMEMBERED_LOOKS)
        """Unlike looks of this thing, also from the encounters that this one continues."""
        self._recent: deque[Descriptor] = deque(maxlen=_RECENT_LOOKS)

    def similarity(self, descriptor: Descriptor) -> float:
        mean = np.mean(self._recent, axis=0)
        return float(mean @ descriptor / (np.linalg.norm(mean) + 1e-12))

    def is_new(self, descriptor: Descriptor) -> bool:
        return not self.known or float((np.stack(self.known) @ descriptor).max()) < _NOTHING_NEW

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
        return [self.builder.encounter(final=True)] if was_open else []


class Cutter:
    """An unlike look begins a newcomer, which ends the current encounter only if it stays.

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
        since its last look, for it may have gone already.
        """
        finals: list[Encounter] = []
        if self.shown and (unchanged or not (self._current and self._newcomer)):
            self.shown.seen = time
        if self._newcomer and self._newcomer.lasted(settings.min_seconds):
            finals = self._current.close() if self._current else []
            self._current, self._newcomer = self._newcomer, None
        current = self._current
        if current and (
            time - current.seen > settings.gap_seconds * SECOND
            or (not self._newcomer and time - current.changed >= settings.still_seconds * SECOND)
            or current.lasted(settings.max_seconds)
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
        """The encounter that a look belongs to, or None when it only repeats a closed one."""
        segments = [s for s in (self._current, self._newcomer) if s]
        closest = max(segments, key=lambda s: s.similarity(descriptor), default=None)
        if closest is None or closest.similarity(descriptor) < threshold:
            closest = self._newcomer = Segment(begin(), time)
        elif not closest.open and closest.is_new(descriptor):
            closest = Segment(begin(), time, closest.known)
            self._current, self._newcomer = closest, None
        elif closest is self._current:
            self._newcomer = None
        closest.note(time, descriptor)
        return closest.builder if closest.open else None

    def close(self, keep_brief: bool) -> list[Encounter]:
        """The frames have ended. `keep_brief` keeps a short encounter if it is the only one."""
        last = self._current or (self._newcomer if keep_brief else None)
        self._current = self._newcomer = None
        return last.close() if last else []


@dataclass
class _Track:
    proposal: Proposal
    seen: int
    cutter: Cutter = field(default_factory=Cutter)
    box: Box | None = None
    """Where its last embedding found the object."""


class Cutting:
    """The cutting stage. The encounters that it makes wait here until they are taken."""

    def __init__(self, source: str, fingerprint: str) -> None:
        self.tracks: dict[str, _Track] = {}
        self._source, self._fingerprint = source, fingerprint
        self._held: Segment | None = None
        self._ready: list[Encounter] = []

    def take(self) -> list[Encounter]:
        ready, self._ready = self._ready, []
        return ready

    def drop_lost(self, time: int, present: Sequence[Proposal], settings: StreamSettings) -> None:
        here = {proposal.track for proposal in present}
        for name, track in list(self.tracks.items()):
            if name not in here and time - track.seen > settings.gap_seconds * SECOND:
                self._ready += self.tracks.pop(name).cutter.close(keep_brief=False)

    def advance(
        self,
        time: int,
        present: Sequence[Proposal],
        unchanged: Callable[[str], bool],
        settings: StreamSettings,
    ) -> None:
        for proposal in present:
            track = self.tracks.setdefault(proposal.track, _Track(proposal, time))
            track.proposal, track.seen = proposal, time
            self._ready += track.cutter.advance(time, unchanged(proposal.track), settings)

    def add(
        self,
        now: Moment,
        crops: Sequence[Crop],
        present: Sequence[Proposal],
        settings: StreamSettings,
    ) -> None:
        """Put one frame's crops into their encounters, and make a revision of each."""
        builders = []
        for crop in crops:
            self.tracks[crop.proposal.track].box = crop.box
            if builder := self._builder_for(now, crop, settings):
                builder.add(crop)
                builders.append(builder)
        together = [segment for proposal in present if (segment := self._segment(proposal))]
        for one in (segment for segment in together if segment.open):
            one.builder.visible_with.update(s.builder.id for s in together if s is not one)
        self._ready += [builder.encounter(final=False) for builder in builders]

    def shown(self, proposal: Proposal) -> list[tuple[Box, str]]:
        """A track's box and the id of its encounter, unless nothing is known of where it is."""
        box = proposal.box if proposal.outlines else self.tracks[proposal.track].box
        segment = self._segment(proposal)
        return [(box, segment.builder.id if segment else "")] if box else []

    def close(self, now: Moment, settings: StreamSettings) -> None:
        """The frames have ended, and the last one was shown for as long as the one before it."""
        for track in self.tracks.values():
            if track.seen == now.time:
                self._ready += track.cutter.advance(now.time + now.period, True, settings)
            # A box that came and went may be a proposer's mistake, unless it is all there is.
            keep_brief = not (track.proposal.outlines and now.period)
            self._ready += track.cutter.close(keep_brief)
        self.tracks = {}

    def hold(self, encounter_id: str, time: int) -> None:
        """Cut nothing until `release`, and put every look into one encounter."""
        self._held = Segment(EncounterBuilder(encounter_id, self._source, self._fingerprint), time)

    def release(self, resting: str | None) -> Encounter | None:
        """The held encounter, if it got a look. The `resting` track goes on from it."""
        held, self._held = self._held, None
        if not held or not held.builder.frames:
            return None
        if resting in self.tracks:
            self.tracks[resting].cutter = Cutter(held)
        else:
            self.tracks.clear()
        return held.close()[0]

    def _segment(self, proposal: Proposal) -> Segment | None:
        return self._held or self.tracks[proposal.track].cutter.shown

    def _builder_for(
        self, now: Moment, crop: Crop, settings: StreamSettings
    ) -> EncounterBuilder | None:
        track, descriptor = crop.proposal.track, appearance(crop.look)
        if self._held:
            self._held.note(now.time, descriptor)
            return self._held.builder

        def begin() -> EncounterBuilder:
            # Pixels are in the id because simulated time gives every run the same stamps.
            pixels = zlib.crc32(crop.observation.image[::8, ::8].tobytes())
            encounter_id = derived_id(*now.playhead, now.time, track, pixels)
            return EncounterBuilder(encounter_id, self._source, self._fingerprint, track)

        cutter = self.tracks[track].cutter
        return cutter.place(now.time, descriptor, settings.cut_similarity, begin)
