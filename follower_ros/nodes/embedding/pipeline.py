"""What the worker does: it runs the stream on frames, and publishes what comes of them."""

import functools
import gc
import time
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from rclpy.node import Node
from std_msgs.msg import Header

from follower_ros import msg
from follower_ros.core.encounter import Box, Encounter
from follower_ros.core.identity import new_id
from follower_ros.core.observation import Observation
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
from follower_ros.vision.stream import Stream, open_stream

if TYPE_CHECKING:
    from follower_ros.nodes.embedding.detector import Detector

_LATENCIES_KEPT = 100


class Pipeline:
    """Only `dropped` and the figures are for another thread than the worker's."""

    def __init__(
        self,
        node: Node,
        settings: EmbeddingSettings,
        playhead: Playhead,
        detector: "Detector | None",
        on_final: Callable[[msg.Encounter, Playhead], None],
    ) -> None:
        self.settings = settings
        self.description = self.fingerprint = ""
        self.embedded = self.skipped = self.drops = 0
        self.found_nothing = False
        """The latest capture got sound frames, but nothing to capture in them."""
        self.problem, self.problem_at = "", float("-inf")
        """Why a frame was last skipped, and when."""
        self.latencies: deque[float] = deque(maxlen=_LATENCIES_KEPT)
        """Seconds from a frame's arrival until its encounters were published."""
        self._playhead, self._detector, self._on_final = playhead, detector, on_final
        self._encounters = node.create_publisher(msg.Encounter, "encounters", DEEP)
        self._handled = node.create_publisher(Header, "frames_handled", DEEP)
        self._in_view = InViewPublisher(node, with_objects=not detector)
        self._annotator = Annotator(node)
        self._stream: Stream | None = None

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
        embedder = self._stream.embedder
        models = filter(None, (embedder.description, self._stream.proposer.description))
        self.description, self.fingerprint = "; boxes by ".join(models), embedder.fingerprint

    def unload(self) -> None:
        if self._stream:
            self._playhead, self._stream, self.description = self._stream.playhead, None, ""
            gc.collect()

    def handle(self, frame: Arrival, detections: Any, arrived: float, behind: bool) -> None:
        try:
            self._push(frame, detections, arrived, behind)
        except FollowerError as error:
            self.skipped += 1
            self.problem, self.problem_at = str(error), time.monotonic()
            self._emit(self._stream.take() if self._stream else ())
        self._acknowledge(frame)

    def dropped(self, frame: Arrival) -> None:
        self.drops += 1
        self._acknowledge(frame)

    def close(self) -> None:
        if self._stream:
            self._emit(self._stream.close())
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

    def subject_of(self, photo: ImageMessage, box: Box | None) -> Crop:
        return self.stream.subject_of(_still(photo), box)

    def turned(self, encounter: Encounter) -> Encounter:
        return with_rotated_embeddings(self.stream.embedder, encounter)

    def things_in(self, photo: ImageMessage) -> list[Encounter]:
        return self.stream.examine(_still(photo), new_id())

    def _push(self, frame: Arrival, detections: Any, arrived: float, behind: bool) -> None:
        stream, header = self.stream, frame.header
        stream.settings = self.settings
        decode = functools.cache(frame.observation.decode)
        before = stream.embedded
        boxes = detections.reading.followed if detections else ()
        observation = replace(frame.observation, decode=decode, detections=boxes)
        # In lock step, frames come when they are asked for, which says nothing of their stamps.
        if self._handled.get_subscription_count():
            observation = replace(observation, arrived=None)
        encounters, sightings = stream.push(observation, behind)
        if stream.intake.camera.passed_over:
            return
        self._emit(encounters)
        if stream.embedded > before:
            self.embedded += stream.embedded - before
            self.latencies.append(time.monotonic() - arrived)

        named = self._in_view.named(sightings)
        if decode.cache_info().currsize or stream.free_space:
            self._in_view.publish(header, named, stream.free_space)
        else:
            frame.check()  # So that a corrupt frame counts even if it was not needed.
        if self._detector:
            self._detector.publish(detections, named, stream.size)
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
