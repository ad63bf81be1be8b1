"""What the worker does: it runs the stream on frames, and publishes what comes of them."""

import functools
import gc
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from rclpy.node import Node
from std_msgs.msg import Header

from follower_ros import msg
from follower_ros.core.encounter import Box, Encounter, Image
from follower_ros.core.free_space import FreeSpace
from follower_ros.core.identity import new_id
from follower_ros.core.observation import Observation
from follower_ros.core.sighting import Sighting
from follower_ros.errors import FollowerError, Unavailable
from follower_ros.nodes.calls import DEEP
from follower_ros.nodes.convert import from_time, to_encounter_message
from follower_ros.nodes.embedding.annotation import Annotator
from follower_ros.nodes.embedding.decoders import Arrival, ImageMessage
from follower_ros.nodes.embedding.in_view import InViewPublisher
from follower_ros.sources.intake import Intake
from follower_ros.sources.photos import decode_still
from follower_ros.sources.timeline import Playhead
from follower_ros.vision.camera_settings import EmbeddingSettings
from follower_ros.vision.capture import Pointer
from follower_ros.vision.crops import Crop
from follower_ros.vision.rotations import with_rotated_embeddings
from follower_ros.vision.segmenter import Segmenter
from follower_ros.vision.stream import Stream, open_stream

if TYPE_CHECKING:
    from follower_ros.nodes.embedding.detector import Detector

_LATENCIES_KEPT = 100


class Pipeline:
    """For the worker's thread, but for `dropped`, the figures, and what the models do of photos."""

    def __init__(
        self,
        node: Node,
        settings: EmbeddingSettings,
        playhead: Playhead,
        detector: "Detector | None",
        on_final: Callable[[msg.Encounter, Playhead], None],
        on_result: Callable[[], None],
    ) -> None:
        self.settings = settings
        self.description = self.fingerprint = ""
        self.embedded = self.skipped = self.drops = 0
        self.overrun = False
        """A frame was dropped since the last break, so the player does not wait for replies."""
        self.found_nothing = False
        """The latest capture got sound frames, but nothing to capture in them."""
        self.problem, self.problem_at = "", float("-inf")
        """Why a frame was last skipped, and when."""
        self.latencies: deque[float] = deque(maxlen=_LATENCIES_KEPT)
        """Seconds from a frame's arrival until its encounters were published."""
        self._playhead, self._detector, self._on_final = playhead, detector, on_final
        self._encounters = node.create_publisher(msg.Encounter, "encounters", DEEP)
        self._handled = node.create_publisher(Header, "frames_handled", DEEP)
        self._in_view = InViewPublisher(node, not detector, on_result)
        self._annotator = Annotator(node)
        self._stream: Stream | None = None
        self._segmenter: Future[Segmenter] | None = None
        self._on_result, self._job_arrived = on_result, 0.0
        self._sightings: list[Sighting] = []
        self._shown: tuple[Header, Callable[[], Image]]
        """The last frame whose boxes went out."""

    @property
    def stream(self) -> Stream:
        if self._stream is None:
            raise Unavailable("The embedding node has no model loaded; configure it.")
        return self._stream

    @property
    def intake(self) -> Intake | None:
        return stream.intake if (stream := self._stream) else None

    def load(self) -> None:
        self._stream = open_stream(self.settings, self._playhead.camera, self._playhead)
        embedder, self._stream.on_result = self._stream.embedder, self._on_result
        models = filter(None, (embedder.description, self._stream.proposer.description))
        self.description, self.fingerprint = "; boxes by ".join(models), embedder.fingerprint

    def unload(self) -> None:
        if self._stream:
            self._stream.models.shutdown()
            self._playhead, self._stream, self.description = self._stream.playhead, None, ""
            self._segmenter = None
            gc.collect()

    def handle(self, frame: Arrival, detections: Any, arrived: float) -> None:
        with self._counting():
            self._push(frame, detections, arrived)
        self._acknowledge(frame)

    def collect(self) -> None:
        """Publish what the models have finished, or a new name, without waiting for a frame."""
        if stream := self._stream:
            with self._counting():
                if stream.resume():
                    self._show(stream.sightings(), stream.free_space)
                elif self._in_view.has_news and self._sightings:
                    self._show(self._sightings, None)
                self._emit(stream.take())

    def dropped(self, frame: Arrival) -> None:
        self.drops, self.overrun = self.drops + 1, True
        self._acknowledge(frame)

    def close(self) -> None:
        self.overrun = False
        if self._stream:
            self._emit(self._stream.close())
            self._sightings = []
            self._in_view.clear()

    def start_capture(self, encounter_id: str, pointer: Pointer) -> None:
        self._emit(self.stream.start_capture(encounter_id, pointer))

    def stop_capture(self, send: bool) -> Encounter | None:
        self.found_nothing = self.stream.searching and not self.stream.intake.warning
        encounter = self.stream.stop_capture(rest=send)
        if self.stream.intake.camera.warning and not send:
            return None  # A lesson must not go to whichever of two cameras happened to be first.
        if encounter and send:
            self._emit([encounter])
        return encounter

    def snapshot(self, track: str) -> tuple[Observation, list[Sighting]]:
        frame, sightings = self.stream.snapshot(track)
        return frame, self._in_view.named(sightings)

    def segmenter(self) -> Future[Segmenter]:
        """It is loaded when first wanted, on a thread of its own, and again after a failure."""
        if not self._segmenter or (self._segmenter.done() and self._segmenter.exception()):
            loader = ThreadPoolExecutor(1, "loading")
            self._segmenter = loader.submit(Segmenter, self.settings)
            loader.shutdown(wait=False)
        return self._segmenter

    def subject_of(self, photo: ImageMessage, box: Box | None) -> Crop:
        return self.stream.subject_of(_still(photo), box)

    def turned(self, encounter: Encounter) -> Encounter:
        return with_rotated_embeddings(self.stream.embedder, encounter)

    def things_in(self, photo: ImageMessage) -> list[Encounter]:
        return self.stream.examine(_still(photo), new_id())

    @contextmanager
    def _counting(self) -> Iterator[None]:
        before = self._stream.embedded if self._stream else 0
        try:
            yield
        except FollowerError as error:
            self.skipped += 1
            self.problem, self.problem_at = str(error), time.monotonic()
            self._emit(self._stream.take() if self._stream else ())
        if self._stream and self._stream.embedded > before:
            self.embedded += self._stream.embedded - before
            self.latencies.append(time.monotonic() - self._job_arrived)

    def _push(self, frame: Arrival, detections: Any, arrived: float) -> None:
        stream, answered = self.stream, bool(self._handled.get_subscription_count())
        self.overrun &= answered
        stream.settings, stream.lock_step = self.settings, answered and not self.overrun
        decode = functools.cache(frame.observation.decode)
        boxes = detections.reading.followed if detections else ()
        observation = replace(frame.observation, decode=decode, detections=boxes)
        if answered:  # Frames come when they are asked for, which says nothing of their stamps.
            observation = replace(observation, arrived=None)
        if not stream.job:
            self._job_arrived = arrived
        encounters, sightings = stream.push(observation)
        if stream.intake.camera.passed_over:
            return
        self._emit(encounters)
        if decode.cache_info().currsize or stream.free_space:
            self._shown = frame.header, decode
            self._show(sightings, stream.free_space)
        else:
            frame.check()  # So that a corrupt frame counts even if it was not needed.
            self._annotate(frame.header, decode, self._in_view.named(sightings))
        if self._detector:
            self._detector.publish(detections, self._in_view.named(sightings), stream.size)

    def _show(self, sightings: list[Sighting], space: FreeSpace | None) -> None:
        self._sightings, self._in_view.has_news = sightings, False
        (header, decode), named = self._shown, self._in_view.named(sightings)
        self._in_view.publish(header, named, space)
        self._annotate(header, decode, named)

    def _annotate(self, header: Header, decode: Callable[[], Image], named: list[Sighting]) -> None:
        drawn = [one for one in named if one.object_id or not one.doubtful]
        self._annotator.show(header, decode, [(s.box, s if s.status else None) for s in drawn])

    def _emit(self, encounters: Iterable[Encounter]) -> None:
        for encounter in encounters:
            message = to_encounter_message(encounter)
            self._encounters.publish(message)
            if encounter.final:
                self._on_final(message, self.stream.playhead)

    def _acknowledge(self, frame: Arrival) -> None:
        if self._handled.get_subscription_count():
            self._handled.publish(frame.header)


def _still(photo: ImageMessage) -> Observation:
    return Observation.of(from_time(photo.header.stamp), decode_still(photo), photo.header.frame_id)
