"""Frames in, encounters out. The node and the evaluator both run this, and it goes by stamps."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from follower_ros.core.encounter import SECOND, Box, Encounter, Image
from follower_ros.core.identity import derived_id
from follower_ros.core.observation import Detection, Observation
from follower_ros.sources.timeline import Moment, Place, moment_after
from follower_ros.vision import recipe
from follower_ros.vision.camera_settings import StreamSettings
from follower_ros.vision.cutting import Cutter, Sighting, appearance
from follower_ros.vision.embedder import MAX_BATCH, Embedder
from follower_ros.vision.frame_selection import Budget, Need, Selector
from follower_ros.vision.glances import glance_at
from follower_ros.vision.pooling import Gatherer, crop
from follower_ros.vision.regions import (
    clipped,
    holds_centre,
    off_centre,
    watched_region,
    with_margin,
    within,
)
from follower_ros.vision.tracking import Tracker

__all__ = ["Place", "Seen", "Stream"]

_GLANCE_RATE = 17.0
"""Frames decoded per second at most: every other one of a 30 Hz camera."""
_BATCH_SECONDS = 0.5
"""A frame's crops may take this much of the budget, so that a crowd does not stall the stream."""
_FIXED = ""
"""The track of the whole frame or the fixed region."""


class Seen(NamedTuple):
    """Something in the latest frame."""

    box: Box | None
    encounter_id: str
    """Empty until it has been embedded."""


@dataclass
class _Watch:
    seen: int
    selector: Selector = field(default_factory=Selector)
    cutter: Cutter = field(default_factory=Cutter)
    box: Box | None = None
    """Where the recipe last found the object."""


class Stream:
    """One camera. Use it from one thread; `settings` may be replaced between frames."""

    def __init__(
        self, embedder: Embedder, settings: StreamSettings, source: str, place: Place | None = None
    ) -> None:
        self.settings = settings
        self.seen: list[Seen] = []
        """One for each detection of the latest frame, or one for the fixed region."""
        self.embedded = 0
        self.embedder, self._source = embedder, source
        self._now = Moment(place or Place())
        self._ended = True
        self._size = (0, 0)
        self._glanced = 0
        self._budget, self._tracker = Budget(), Tracker()
        self._watches: dict[str, _Watch] = {}
        self._capture: Sighting | None = None
        self._captured_track = _FIXED
        self._ready: list[Encounter] = []

    @property
    def place(self) -> Place:
        return self._now.place

    def push(
        self,
        stamp: int,
        decode: Callable[[], Image],
        frame_id: str = "",
        detections: Sequence[Detection] | None = None,
    ) -> list[Encounter]:
        """Take the next frame, and return the provisional and final encounters that it brings.

        `decode` is called only if the frame is worth it. If that or the backbone fails, the
        error is passed on and only this frame is lost.
        """
        settings = self.settings
        if settings.cutting == "manual" and not self._capture:
            return self.close()
        now = moment_after(self._now, stamp, settings.gap_seconds, self._ended)
        waited = (now.time - self._glanced) / SECOND
        due = not now.period or waited * max(_GLANCE_RATE, 1.1 * settings.max_rate) >= 1
        frame = Observation.of(stamp, decode(), frame_id) if due else None
        size = (frame.image.shape[1], frame.image.shape[0]) if frame else self._size
        region = watched_region(settings, *size)
        if not now.period or size != self._size:
            self._close_watches()
        self._now, self._size, self._ended = now, size, False

        tracks = [_FIXED] if detections is None else self._tracker.follow(detections)
        boxes = [region] if detections is None else [detection.box for detection in detections]
        present = self._follow(dict(zip(tracks, boxes, strict=True)), region)
        if frame:
            self._glanced = now.time
            self._look(frame, present)
        self.seen = [self._seen(track, present.get(track)) for track in tracks]
        return self._take()

    def close(self) -> list[Encounter]:
        """The frames have ended, for now. A capture stays open."""
        self._close_watches()
        self._ended = True
        return self._take()

    def start_capture(self, encounter_id: str) -> list[Encounter]:
        """Close what is open, and put all frames into one encounter until `stop_capture`."""
        self._close_watches()
        gatherer = Gatherer(encounter_id, self._source, self.embedder.fingerprint)
        self._capture = Sighting(gatherer, self._now.time)
        return self._take()

    def stop_capture(self, rest: bool) -> Encounter | None:
        """The captured encounter, if a frame came. With `rest`, its thing begins no other one."""
        capture, self._capture = self._capture, None
        if not capture or not capture.gatherer.frames:
            return None
        if rest and self._captured_track in self._watches:
            self._watches[self._captured_track].cutter = Cutter(capture)
        else:
            self._watches.clear()
        return capture.close()[0]

    def _follow(self, boxes: dict[str, Box], region: Box) -> dict[str, Box]:
        """Move every track on to now, and return the boxes that are to be watched."""
        time = self._now.time
        inside = {t: clipped(b, *self._size) for t, b in boxes.items() if holds_centre(region, b)}
        present = {track: box for track, box in inside.items() if box}
        for track, watch in list(self._watches.items()):
            if track not in present and time - watch.seen > self.settings.gap_seconds * SECOND:
                self._ready += self._watches.pop(track).cutter.close(keep_brief=False)
        self._tracker.keep(boxes.keys() | self._watches.keys())
        if self._capture and present:
            if self._captured_track not in self._watches:
                self._captured_track = min(present, key=lambda t: off_centre(present[t], region))
            present = {t: box for t, box in present.items() if t == self._captured_track}
        for track in present:
            watch = self._watches.setdefault(track, _Watch(time))
            watch.seen = time
            self._ready += watch.cutter.advance(time, watch.selector.up_to_date, self.settings)
        return present

    def _look(self, frame: Observation, present: dict[str, Box]) -> None:
        regions = {t: with_margin(b, *self._size) if t else b for t, b in present.items()}
        chosen = self._choose(frame, regions)
        if chosen:
            self._budget.spend(self._now.time, len(chosen), self.settings.max_rate)
        looks = self.embedder.embed([crop(frame.image, regions[track]) for track in chosen])
        self.embedded += len(looks)
        gatherers = []
        for track, look in zip(chosen, looks, strict=True):
            if track != _FIXED:
                look = replace(look, extent=within(present[track], regions[track]))
            watch = self._watches[track]
            watch.selector.embedded(self._now.time)
            watch.box = look.box(regions[track])
            if gatherer := self._gatherer_for(track, frame, look):
                gatherer.add(frame, look, regions[track])
                gatherers.append(gatherer)
        together = [sighting for track in present if (sighting := self._shown(track))]
        for one in (sighting for sighting in together if sighting.open):
            one.gatherer.visible_with.update(s.gatherer.id for s in together if s is not one)
        self._ready += [gatherer.encounter(final=False) for gatherer in gatherers]

    def _choose(self, frame: Observation, regions: dict[str, Box]) -> list[str]:
        """The tracks to embed now: the urgent first, then those that have waited longest."""
        time, settings = self._now.time, self.settings
        needs: dict[str, Need] = {}
        for track, region in regions.items():
            glance = glance_at(crop(frame.image, region))
            needs[track] = self._watches[track].selector.need(time, glance, settings.min_change)
        allowed = [t for t in needs if self._budget.allows(time, needs[t], settings.max_rate)]
        allowed.sort(key=lambda t: (-needs[t], self._watches[t].selector.embedded_at))
        return allowed[: min(max(int(settings.max_rate * _BATCH_SECONDS), 1), MAX_BATCH)]

    def _gatherer_for(self, track: str, frame: Observation, look: recipe.Look) -> Gatherer | None:
        time, descriptor = self._now.time, appearance(look)
        if self._capture:
            self._capture.note(time, descriptor)
            return self._capture.gatherer

        def begin() -> Gatherer:
            # Pixels are in the id because simulated time gives every run the same stamps.
            pixels = zlib.crc32(frame.image[::8, ::8].tobytes())
            encounter_id = derived_id(*self.place, time, track, pixels)
            return Gatherer(encounter_id, self._source, self.embedder.fingerprint, track)

        cutter = self._watches[track].cutter
        return cutter.place(time, descriptor, self.settings.cut_similarity, begin)

    def _shown(self, track: str) -> Sighting | None:
        return self._capture or self._watches[track].cutter.shown

    def _seen(self, track: str, box: Box | None) -> Seen:
        if box is None:
            return Seen(None, "")
        sighting = self._shown(track)
        box = self._watches[track].box if track == _FIXED else box
        return Seen(box, sighting.gatherer.id if sighting else "")

    def _close_watches(self) -> None:
        now = self._now
        for track, watch in self._watches.items():
            if watch.seen == now.time:
                self._ready += watch.cutter.advance(now.time + now.period, True, self.settings)
            self._ready += watch.cutter.close(keep_brief=track == _FIXED or not now.period)
        self._watches, self.seen = {}, []
        self._budget = Budget()
        self._tracker.keep(())

    def _take(self) -> list[Encounter]:
        ready, self._ready = self._ready, []
        return ready
