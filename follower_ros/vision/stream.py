"""Observations in, encounters and sightings out: detect, track, select, embed, cut, locate.

The node and the evaluator both run this, and it goes by stamps alone. The stages hand their work
to the `ModelQueue` and go on, and a result is applied to the frame that it is of.
"""

import logging
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from itertools import compress
from typing import Any, NamedTuple

from follower_ros.core.encounter import NO_BOX, SECOND, Box, Encounter
from follower_ros.core.free_space import FreeSpace
from follower_ros.core.identity import derived_id
from follower_ros.core.observation import KnownGeometry, Observation
from follower_ros.core.sighting import Sighting
from follower_ros.errors import Conflict, FollowerError, NotFound, Unavailable
from follower_ros.models.box_model import BoxModel
from follower_ros.models.settings import RuntimeSettings
from follower_ros.sources.intake import Intake
from follower_ros.sources.levels import BLANK, is_blank
from follower_ros.sources.rasters import BadFrame
from follower_ros.sources.timeline import Moment, Playhead
from follower_ros.vision.camera_settings import EmbeddingSettings, StreamSettings
from follower_ros.vision.capture import Capture, Pointer, pointed_at
from follower_ros.vision.crops import Crop, cutout_of, embed_found, painted_over
from follower_ros.vision.cutting import Cutting
from follower_ros.vision.embedder import Embedder
from follower_ros.vision.frame_selection import Scheduler
from follower_ros.vision.keyframes import Action, KeyframeSelector
from follower_ros.vision.model_queue import Embeddings, ModelQueue
from follower_ros.vision.objectness import PHRASES
from follower_ros.vision.overlap import apart, corners_of
from follower_ros.vision.person_check import PersonCheck
from follower_ros.vision.places import Locator, unless_furniture
from follower_ros.vision.pooling import pool
from follower_ros.vision.proposals import CentreProposer, DetectorProposer, Found, Proposer, Step
from follower_ros.vision.regions import watched_region
from follower_ros.vision.rotations import rotated_views, with_rotations
from follower_ros.vision.scene import SceneProposer
from follower_ros.vision.tracking import BoxTracker, FlowTracker, Tracked
from follower_ros.vision.tuning import SELECT

_LOG = logging.getLogger(__name__)
_FRAMES_KEPT = 6


class Update(NamedTuple):
    encounters: list[Encounter]
    """The provisional and final ones that have become ready."""
    sightings: list[Sighting]
    """All that is in view in the frame, not yet named."""


class Job(NamedTuple):
    """What the models are doing for a frame. They have one frame at a time."""

    result: Future[Any]
    apply: Callable[[Any], None]


class Stream:
    """One camera. Use it from one thread; `settings` and `lock_step` may change between frames."""

    def __init__(
        self,
        embedder: Embedder,
        proposer: Proposer,
        settings: StreamSettings,
        source: str,
        playhead: Playhead | None = None,
        runtime: RuntimeSettings | None = None,
    ) -> None:
        self.embedder, self.proposer, self.settings = embedder, proposer, settings
        self.models = ModelQueue(embedder.embed)
        self.lock_step = True
        """Each call waits for the models, so that their speed changes nothing."""
        self.on_result: Callable[[], object] = bool
        """Otherwise their thread calls this when `resume` or `take` has something to do."""
        self.job: Job | None = None
        self.embedded = self.keyframes = 0
        self.free_space: FreeSpace | None = None
        """What was measured with the last sightings. For most, none is."""
        self.intake, self.size = Intake(settings, playhead or Playhead()), (0, 0)
        self._source, self._sampled_at = source, 0
        self._people = PersonCheck(runtime or RuntimeSettings(), self.models)
        self._cutting, self._locator = Cutting(source, embedder.fingerprint), Locator()
        self._capture: Capture | None = None
        self._outgoing: deque[tuple[list[Encounter], Future[Embeddings]]] = deque()
        self._keyframes: KeyframeSelector
        self._tracks: list[Tracked] = []
        self._found: Future[Found] = Future()
        """Of the last keyframe."""
        self._latest: Step
        """The last frame that was sampled."""
        self._shown: deque[tuple[Observation, list[Sighting]]] = deque(maxlen=_FRAMES_KEPT)
        self._start_anew()

    @property
    def playhead(self) -> Playhead:
        return self.intake.now.playhead

    @property
    def searching(self) -> bool:
        """Whether a capture has had frames, and not yet found its thing in them."""
        return bool(self._capture and self._capture.searching)

    def push(self, observation: Observation) -> Update:
        """Take the next frame. If decoding or a model fails, only one frame is lost: `take`
        then has the encounters that it ended."""
        self.free_space = None
        if not self.intake.camera.admits(observation):
            return Update([], [])
        if self.settings.cutting == "manual" and not self._capture:
            return Update(self.close(), [])
        step = self._step(observation)
        if self.proposer.keyframe_rate:
            self._track_scene(step)
        else:
            step = step._replace(detections=self._people.things(step, self.lock_step))
            found = Found() if self.intake.blank else self.proposer.detect(step)
            self._on_detections(self._box_tracker, step, self.intake.now, found)
        self.resume()
        sightings = self._sightings(step, complete=not (self.intake.blank or self._capture))
        return Update(self.take(), sightings)

    def resume(self, wait: bool = False) -> bool:
        """Apply the models' results, and say whether there were any."""
        resumed = False
        while (job := self.job) and (wait or self.lock_step or job.result.done()):
            if job.result.exception():
                self._abandon()
            self.job, resumed = None, True
            job.apply(job.result.result())
        return resumed

    def sightings(self) -> list[Sighting]:
        """Those of the last sampled frame again, after `resume` has added to them."""
        return self._sightings(self._latest, complete=False)

    def snapshot(self, track: str) -> tuple[Observation, list[Sighting]]:
        """The latest frame with that track in it and, if they come at all, its depth and pose.

        It holds all that it needs, and so may go to another thread.
        """
        recent = [one for one in self._shown if any(s.track == track for s in one[1])]
        if not recent:
            raise NotFound("That thing is no longer in view.")
        frame, sightings = max(
            reversed(recent), key=lambda one: (one[0].depth is not None, one[0].pose is not None)
        )
        known = KnownGeometry(frame.depth, frame.camera, frame.pose, frame.geometry.optical_frame)
        return replace(frame.decoded(), geometry=known), sightings

    def take(self, wait: bool = False) -> list[Encounter]:
        """The encounters that are ready, in order. No failure of a model loses one."""
        if made := list(map(unless_furniture, self._locator.placed(self._cutting.take()))):
            images = rotated_views([one.views[0].picture for one in filter(self._rotates, made)])
            self._outgoing.append((made, self._awaited(self.models.embed(images))))
        ready = []
        while self._outgoing and (wait or self.lock_step or self._outgoing[0][1].done()):
            encounters, rotated = self._outgoing.popleft()
            try:
                embeddings = iter(rotated.result())
                ready += [
                    with_rotations(e, embeddings) if self._rotates(e) else e for e in encounters
                ]
            except FollowerError as error:
                _LOG.warning("An encounter is kept upright only: %s", error)
                ready += encounters
        return ready

    def close(self) -> list[Encounter]:
        """The frames have ended, for now. A capture stays open."""
        self._start_anew()
        self.intake.end()
        return self.take(wait=True)

    def start_capture(self, encounter_id: str, pointer: Pointer | None = None) -> list[Encounter]:
        """Close what is open, and put all crops of one thing into an encounter until its stop."""
        pointer = pointer or Pointer()
        if pointer.track and pointer.track not in self._cutting.tracks:
            raise Conflict("That thing is no longer in view.")
        if pointer.box and all(self.size):
            pointed_at(pointer.box, self.size)
        self._abandon()
        self._cutting.rest(self.intake.now, self.settings)
        self._cutting.hold(encounter_id, self.intake.now.time)
        self._capture, self._scheduler = Capture(encounter_id, pointer), Scheduler()
        return self.take()

    def stop_capture(self, rest: bool) -> Encounter | None:
        """The captured encounter, if a frame came. With `rest`, its thing begins no other one."""
        if not self._capture:
            return None
        self._abandon()
        self._capture, held = None, self._cutting.release(rest)
        return self._locator.placed([held])[0] if held else None

    def subject_of(self, picture: Observation, box: Box | None = None) -> Crop:
        """The one thing that a photo is of. Crops of several photos are pooled into a lesson.

        This and `examine` use only the models. Beside live frames, submit them to `models`.
        """
        if is_blank(picture.image):
            raise BadFrame(BLANK)
        found = self.proposer.subject(picture, [pointed_at(box, picture.size)] if box else [])
        return embed_found(self.embedder, picture, found)[0]

    def examine(self, picture: Observation, name: str) -> list[Encounter]:
        """All that a picture holds, each as a final encounter. Their ids follow from `name`."""
        found = Found() if is_blank(picture.image) else self.proposer.survey(picture)
        crops = embed_found(self.embedder, picture, found)
        others = apart(corners_of([one.box for one in found.detections]))
        others[:, [one.doubtful for one in found.detections]] = False
        ids = [derived_id(name, number) for number in range(len(crops))]
        fingerprint = self.embedder.fingerprint
        return [
            replace(
                pool([crop], id=own, source=self._source, fingerprint=fingerprint),
                visible_with=tuple(compress(ids, row)),
            )
            for own, crop, row in zip(ids, crops, others, strict=True)
        ]

    def _step(self, observation: Observation) -> Step:
        """Nothing changes until the frame is known to be sound."""
        settings = self.settings
        if settings.turns:
            observation = replace(observation, turns=settings.turns)
        now = self.intake.moment(observation, settings.gap_seconds)
        rate = max(
            SELECT.sample_rate, 1.1 * settings.max_rate * max(self.proposer.keyframe_rate, 1)
        )
        sampled = not now.period or (now.time - self._sampled_at) / SECOND * rate >= 1
        size = observation.size if sampled else self.size
        region = watched_region(settings, *size)
        if not now.period or size != self.size:
            self._start_anew()
            self._locator.interrupt()
        if self._capture and self.intake.switched:
            self._cutting.hold(self._capture.encounter_id, now.time)
        observation, self.size = self.intake.accept(observation, now, sampled), size
        step = Step(observation, now.time, size, region, sampled, bool(self._capture))
        if sampled:
            self._latest, self._sampled_at = step, now.time
        return step

    def _track_scene(self, step: Step) -> None:
        tracker, settings, action = self._flow_tracker, self.settings, Action.TRACK
        apply = partial(self._on_detections, tracker, step, self.intake.now)
        if step.sampled:
            scene = tracker.predict(step)
            if step.region != self._keyframes.region:
                self._keyframes = KeyframeSelector(step.region)
            if not self.intake.blank:
                rate, busy = self.proposer.keyframe_rate * settings.max_rate, bool(self.job)
                action = self._keyframes.decide(
                    step, scene, tracker.boxes, rate, settings.min_change, busy
                )
        if detects := action in (Action.DETECT, Action.SPOT):
            tracker.expect(step)
            focused = step._replace(spots=self._keyframes.spots)
            found = self._awaited(self.models.submit(self.proposer.detect, focused))
            self.job = Job(found, partial(self._on_detections, tracker, focused, self.intake.now))
            if action is Action.DETECT:
                self._found, self.keyframes = found, self.keyframes + 1
        if action is Action.REUSE:
            apply(self._found.result())
        elif self.intake.blank and not self.job:
            apply(Found())
        elif not (detects and self.lock_step):
            self._follow(step, tracker.visible(step, settings.gap_seconds))

    def _on_detections(
        self, tracker: BoxTracker | FlowTracker, step: Step, now: Moment, found: Found
    ) -> None:
        """Crops are cut from the frame that was detected in: only its faces are known."""
        settings = self.settings
        tracks = tracker.update(step, found.detections, settings.gap_seconds)
        self._keyframes.note(tracks, found)
        wanted = self._follow(step, tracks, detected=True)
        if step.sampled and not self.job:
            pace = self.proposer.pace(settings.max_rate)
            if chosen := self._scheduler.choose(step, wanted, pace, settings.min_change):
                frame = painted_over(step.observation, found.private)
                result = self._awaited(self.models.embed([cutout_of(frame, t) for t in chosen]))
                self.job = Job(result, partial(self._on_crops, frame, now, chosen, self._tracks))
        if isinstance(tracker, FlowTracker) and step.time < self._latest.time:
            self._follow(self._latest, tracker.visible(self._latest, settings.gap_seconds))

    def _on_crops(
        self,
        frame: Observation,
        now: Moment,
        chosen: Sequence[Tracked],
        present: Sequence[Tracked],
        embeddings: Embeddings,
    ) -> None:
        self._scheduler.embedded(now.time, chosen)
        self.embedded += len(chosen)
        crops = [Crop(frame, *pair) for pair in zip(chosen, embeddings, strict=True)]
        self._cutting.add(now, crops, present, self.settings)

    def _follow(self, step: Step, tracks: list[Tracked], detected: bool = False) -> list[Tracked]:
        """Let time pass for a frame's tracks. Returns those that may be embedded."""
        cutting, wanted, time = self._cutting, tracks, self.intake.now.time
        if not self.job:  # Its crops may be of a track that has gone since.
            cutting.drop_lost(time, tracks, self.settings)
            self._scheduler.keep(cutting.tracks)
        if self._capture:
            wanted = self._capture.subject(step, tracks, cutting.tracks, detected and not self.job)
        self._tracks = list({one.track: one for one in (*tracks, *wanted)}.values())
        cutting.advance(time, self._tracks, self._scheduler.up_to_date, self.settings)
        return wanted

    def _sightings(self, step: Step, complete: bool) -> list[Sighting]:
        frame = step.observation.stamp, self._source, step.observation.frame_id, step.size
        sightings = [
            Sighting(*frame, track=track.track, **shown._asdict())
            for track in self._tracks
            if (shown := self._cutting.shown(track)) and (shown.encounter_id or not shown.doubtful)
        ]
        placed = self._locator.follow(step, sightings, complete)
        self.free_space = self._locator.free_space
        if step.sampled:
            self._shown.append((step.observation, placed))
        return placed

    def _rotates(self, encounter: Encounter) -> bool:
        """A thing that was found in a scene may next be met on its side, or by a rolled camera."""
        return bool(encounter.final and self.proposer.keyframe_rate and not encounter.continues)

    def _awaited(self, result: Future[Any]) -> Future[Any]:
        if not (self.lock_step or result.done()):
            result.add_done_callback(lambda _: self.on_result())
        return result

    def _abandon(self) -> None:
        """Do without the job. A keyframe then counts as not taken, so no older one is reused."""
        if self.job:
            self.job.result.cancel()
            if self.job.result is self._found:
                self._keyframes = KeyframeSelector(NO_BOX)
        self.job = None

    def _start_anew(self) -> None:
        try:
            self.resume(wait=True)
        except FollowerError as error:
            _LOG.warning("The last frame before a break is lost: %s", error)
        self._cutting.close(self.intake.now, self.settings)
        self._box_tracker, self._flow_tracker = BoxTracker(), FlowTracker()
        self._keyframes, self._scheduler = KeyframeSelector(NO_BOX), Scheduler()
        self._tracks = []
        self._shown.clear()


def open_stream(
    settings: EmbeddingSettings, source: str, playhead: Playhead | None = None
) -> Stream:
    """A stream with the models that the settings name, which may take a download."""
    return Stream(Embedder(settings), open_proposer(settings), settings, source, playhead, settings)


def open_proposer(settings: EmbeddingSettings) -> Proposer:
    if settings.detector:
        return DetectorProposer()
    if settings.proposals == "centre":
        return CentreProposer()
    try:
        return SceneProposer(BoxModel(PHRASES, settings))
    except Unavailable as error:
        raise Unavailable(f"{error} With proposals set to centre, it is not needed.") from error
