"""Observations in, encounters and sightings out: propose, track, select, embed, cut.

The node and the evaluator both run this, and it goes by stamps alone.
"""

import logging
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

from follower_ros.core.encounter import Box, Encounter
from follower_ros.core.free_space import FreeSpace
from follower_ros.core.identity import derived_id
from follower_ros.core.observation import Observation
from follower_ros.core.sighting import Sighting
from follower_ros.errors import Conflict, FollowerError, Unavailable
from follower_ros.models.box_model import BoxModel
from follower_ros.sources.intake import Intake
from follower_ros.sources.levels import BLANK, is_blank
from follower_ros.sources.rasters import BadFrame
from follower_ros.sources.timeline import Playhead
from follower_ros.vision.camera_settings import EmbeddingSettings, StreamSettings
from follower_ros.vision.capture import Capture, Pointer, pointed_at
from follower_ros.vision.crops import Crop, embed_boxes
from follower_ros.vision.cutting import Cutting
from follower_ros.vision.embedder import Embedder
from follower_ros.vision.frame_selection import Sampler, Scheduler
from follower_ros.vision.objectness import PHRASES
from follower_ros.vision.overlap import apart, corners_of
from follower_ros.vision.places import Locator
from follower_ros.vision.pooling import pool
from follower_ros.vision.proposals import (
    CentreProposer,
    DetectorProposer,
    Found,
    Proposal,
    Proposer,
    Step,
    propose_upright,
)
from follower_ros.vision.regions import watched_region
from follower_ros.vision.rotations import with_rotated_embeddings
from follower_ros.vision.scene import SceneProposer
from follower_ros.vision.tracking import BoxTracker, FlowTracker, Tracker


class Update(NamedTuple):
    encounters: list[Encounter]
    """The provisional and final ones that a frame brought."""
    sightings: list[Sighting]
    """All that is in view in it, not yet named."""


class Stream:
    """One camera. Use it from one thread; `settings` may be replaced between frames."""

    def __init__(
        self,
        embedder: Embedder,
        proposer: Proposer,
        settings: StreamSettings,
        source: str,
        playhead: Playhead | None = None,
    ) -> None:
        self.embedder, self.proposer, self.settings = embedder, proposer, settings
        self.embedded = 0
        self._source = source
        self.intake, self._size = Intake(settings, playhead or Playhead()), (0, 0)
        self._sampler, self._scheduler = Sampler(), Scheduler()
        self._tracker: Tracker = FlowTracker() if proposer.in_keyframes else BoxTracker()
        self._cutting = Cutting(source, embedder.fingerprint)
        self._capture: Capture | None = None
        self._locator = Locator()
        self.free_space: FreeSpace | None = None
        """What the last `push` measured. Most measure none."""

    @property
    def playhead(self) -> Playhead:
        return self.intake.now.playhead

    @property
    def size(self) -> tuple[int, int]:
        """Of the latest frame."""
        return self._size

    @property
    def searching(self) -> bool:
        """Whether a capture has had frames, and not yet found its thing in them."""
        return bool(self._capture and self._capture.searching)

    def push(self, observation: Observation, behind: bool = False) -> Update:
        """Take the next frame. If decoding or a model fails, only this frame is lost: `take`
        then has the encounters that it ended.

        A frame that is `behind` a live camera is followed, but seldom becomes a keyframe.
        """
        self.free_space = None
        if not self.intake.camera.admits(observation):
            return Update([], [])
        if self.settings.cutting == "manual" and not self._capture:
            return Update(self.close(), [])
        step = self._step(observation)._replace(behind=behind)
        settings, cutting, scheduler = self.settings, self._cutting, self._scheduler
        found = Found([]) if self.intake.blank else propose_upright(self.proposer, step, settings)
        tracks = self._tracker.follow(step, found and found.proposals, settings.gap_seconds)

        cutting.drop_lost(step.time, tracks, settings)
        scheduler.keep(cutting.tracks)
        wanted = tracks
        if self._capture:
            wanted = self._capture.subject(step, tracks, cutting.tracks, found is not None)
            tracks = list({track.track: track for track in (*tracks, *wanted)}.values())
        cutting.advance(step.time, tracks, scheduler.up_to_date, settings)

        if step.sampled and found:  # Only the proposer knows where a frame's faces are.
            chosen = scheduler.choose(
                step, wanted, self.proposer.pace(settings), settings.min_change
            )
            crops = embed_boxes(self.embedder, step.observation, chosen, found.private)
            scheduler.embedded(step.time, chosen)
            self.embedded += len(crops)
            cutting.add(self.intake.now, crops, tracks, settings)
        complete = not (self.intake.blank or self._capture)
        sightings = self._locator.follow(step, self._sightings(step, tracks), complete)
        self.free_space = self._locator.free_space
        return Update(self.take(), sightings)

    def close(self) -> list[Encounter]:
        """The frames have ended, for now. A capture stays open."""
        self._start_anew()
        self.intake.end()
        return self.take()

    def start_capture(self, encounter_id: str, pointer: Pointer | None = None) -> list[Encounter]:
        """Close what is open, and put all looks of one thing into an encounter until its stop."""
        pointer = pointer or Pointer()
        if pointer.track and pointer.track not in self._cutting.tracks:
            raise Conflict("That thing is no longer in view.")
        if pointer.box and all(self._size):
            pointed_at(pointer.box, self._size)
        self._cutting.rest(self.intake.now, self.settings)
        self._cutting.hold(encounter_id, self.intake.now.time)
        self._capture, self._scheduler = Capture(encounter_id, pointer), Scheduler()
        return self.take()

    def stop_capture(self, rest: bool) -> Encounter | None:
        """The captured encounter, if a frame came. With `rest`, its thing begins no other one."""
        capture, self._capture = self._capture, None
        held = self._cutting.release(rest) if capture else None
        return self._locator.placed([held])[0] if held else None

    def subject_of(self, picture: Observation, box: Box | None = None) -> Crop:
        """The one thing that a photo is of. Crops of several photos are pooled into a lesson."""
        if is_blank(picture.image):
            raise BadFrame(BLANK)
        found = self.proposer.subject(picture, box and pointed_at(box, picture.size))
        return embed_boxes(self.embedder, picture, *found)[0]

    def examine(self, picture: Observation, name: str) -> list[Encounter]:
        """All that a picture holds, each as a final encounter. Their ids follow from `name`."""
        found, private = Found([]) if is_blank(picture.image) else self.proposer.survey(picture)
        crops = embed_boxes(self.embedder, picture, found, private)
        others = apart(corners_of([one.box for one in found]))
        others[:, [one.doubtful for one in found]] = False
        ids = [derived_id(name, number) for number in range(len(crops))]
        fingerprint = self.embedder.fingerprint
        return [
            replace(
                pool([crop], id=own, source=self._source, fingerprint=fingerprint),
                visible_with=tuple(compress(ids, row)),
            )
            for own, crop, row in zip(ids, crops, others, strict=True)
        ]

    def take(self) -> list[Encounter]:
        """The encounters that have not been handed out yet. No failure of a model loses one."""
        return list(map(self._with_rotations, self._locator.placed(self._cutting.take())))

    def _with_rotations(self, encounter: Encounter) -> Encounter:
        """A thing that was found in a scene may next be met on its side, or by a rolled camera."""
        if encounter.final and self.proposer.in_keyframes and not encounter.continues:
            try:
                return with_rotated_embeddings(self.embedder, encounter, views=1)
            except FollowerError as error:
                logging.getLogger(__name__).warning("An encounter is kept upright only: %s", error)
        return encounter

    def _step(self, observation: Observation) -> Step:
        """Nothing changes until the frame is known to be sound."""
        settings = self.settings
        if settings.turns:
            observation = replace(observation, turns=settings.turns)
        now = self.intake.moment(observation, settings.gap_seconds)
        sampled = self._sampler.is_due(now, settings.max_rate)
        size = observation.size if sampled else self._size
        region = watched_region(settings, *size)
        if fresh := not now.period or size != self._size:
            self._start_anew()
            self._locator.interrupt()
        if self._capture and self.intake.switched:
            self._cutting.hold(self._capture.encounter_id, now.time)
        observation, self._size = self.intake.accept(observation, now, sampled), size
        if sampled:
            self._sampler.sampled(now)
        return Step(observation, now.time, size, region, sampled, fresh, bool(self._capture))

    def _start_anew(self) -> None:
        self._cutting.close(self.intake.now, self.settings)
        self._tracker, self._scheduler = type(self._tracker)(), Scheduler()

    def _sightings(self, step: Step, tracks: Sequence[Proposal]) -> list[Sighting]:
        seen = step.observation
        frame = seen.stamp, self._source, seen.frame_id, step.size
        return [
            Sighting(*frame, track=track.track, **shown._asdict())
            for track in tracks
            if (shown := self._cutting.shown(track)) and (shown.encounter_id or not shown.doubtful)
        ]


def open_stream(
    settings: EmbeddingSettings, source: str, playhead: Playhead | None = None
) -> Stream:
    """A stream with the models that the settings name, which may take a download."""
    return Stream(Embedder(settings), open_proposer(settings), settings, source, playhead)


def open_proposer(settings: EmbeddingSettings) -> Proposer:
    if settings.detector:
        return DetectorProposer()
    if settings.proposals == "centre":
        return CentreProposer()
    try:
        return SceneProposer(BoxModel(PHRASES, settings))
    except Unavailable as error:
        raise Unavailable(f"{error} With proposals set to centre, it is not needed.") from error
