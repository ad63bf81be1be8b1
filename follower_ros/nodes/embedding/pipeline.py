"""What the worker does: it runs the stream on frames, and publishes what comes of them."""

import functools
import gc
import time
from collections import deque
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from rclpy.node import Node
from std_msgs.msg import Header

from follower_ros import msg
from follower_ros.core.encounter import Encounter, Image
from follower_ros.core.observation import Observation
from follower_ros.errors import FollowerError, Unavailable
from follower_ros.nodes.calls import DEEP
from follower_ros.nodes.convert import from_time, to_encounter_message
from follower_ros.nodes.embedding import decoders
from follower_ros.nodes.embedding.annotation import Annotator
from follower_ros.nodes.embedding.in_view import InViewPublisher
from follower_ros.sources.timeline import Place
from follower_ros.vision.camera_settings import EmbeddingSettings
from follower_ros.vision.crops import Crop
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
        place: Place,
        detector: "Detector | None",
        on_final: Callable[[msg.Encounter, Place], None],
    ) -> None:
        self.settings = settings
        self.description = self.fingerprint = ""
        self.embedded = self.skipped = self.drops = self.laps = 0
        self.problem, self.problem_at = "", float("-inf")
        """Why a frame was last skipped, and when."""
        self.latencies: deque[float] = deque(maxlen=_LATENCIES_KEPT)
        """Seconds from a frame's arrival until its encounters were published."""
        self._place, self._detector, self._on_final = place, detector, on_final
        self._first_lap = place.lap
        self._decode = decoders.open_decoder(settings.decoder)
        self._encounters = node.create_publisher(msg.Encounter, "encounters", DEEP)
        self._handled = node.create_publisher(Header, "frames_handled", DEEP)
        self._in_view, self._annotator = InViewPublisher(node), Annotator(node)
        self._stream: Stream | None = None

    @property
    def stream(self) -> Stream:
        if self._stream is None:
            raise Unavailable("The embedding node has no model loaded; configure it.")
        return self._stream

    def load(self) -> None:
        self._stream = open_stream(self.settings, self._place.camera, self._place)
        embedder = self._stream.embedder
        self.description, self.fingerprint = embedder.description, embedder.fingerprint

    def unload(self) -> None:
        if self._stream:
            self._place, self._stream, self.description = self._stream.place, None, ""
            gc.collect()

    def handle(self, frame: decoders.ImageMessage, detections: Any, arrived: float) -> None:
        try:
            self._push(frame, detections, arrived)
        except FollowerError as error:
            self.skipped += 1
            self.problem, self.problem_at = str(error), time.monotonic()
        self._acknowledge(frame)

    def dropped(self, frame: decoders.ImageMessage) -> None:
        self.drops += 1
        self._acknowledge(frame)

    def close(self) -> None:
        if self._stream:
            self._emit(self._stream.close())
            self._in_view.clear()

    def start_capture(self, encounter_id: str) -> None:
        self._emit(self.stream.start_capture(encounter_id))

    def stop_capture(self, send: bool) -> Encounter | None:
        encounter = self.stream.stop_capture(rest=send)
        if encounter and send:
            self._emit([encounter])
        return encounter

    def subject_of(self, photo: decoders.ImageMessage) -> Crop:
        return self.stream.subject_of(self._observation(photo, lambda: self._decode(photo)))

    def _observation(
        self, frame: decoders.ImageMessage, decode: Callable[[], Image], detections: Any = None
    ) -> Observation:
        boxes = self._detector.boxes(detections) if self._detector and detections else ()
        return Observation(from_time(frame.header.stamp), decode, frame.header.frame_id, boxes)

    def _push(self, frame: decoders.ImageMessage, detections: Any, arrived: float) -> None:
        stream, header = self.stream, frame.header
        stream.settings = self.settings
        decode = functools.cache(lambda: self._decode(frame))
        before = stream.embedded
        encounters, sightings = stream.push(self._observation(frame, decode, detections))
        self._emit(encounters)
        self.laps = stream.place.lap - self._first_lap
        if stream.embedded > before:
            self.embedded += stream.embedded - before
            self.latencies.append(time.monotonic() - arrived)

        named = self._in_view.named(sightings)
        if decode.cache_info().currsize:
            self._in_view.publish(header, named)
        else:
            decoders.check(frame)  # So that a corrupt frame counts even if it was not needed.
        if self._detector:
            self._detector.publish(detections, named)
        self._annotator.show(header, decode, [(s.box, s if s.status else None) for s in named])

    def _emit(self, encounters: Iterable[Encounter]) -> None:
        for encounter in encounters:
            message = to_encounter_message(encounter)
            self._encounters.publish(message)
            if encounter.final:
                self._on_final(message, self.stream.place)

    def _acknowledge(self, frame: decoders.ImageMessage) -> None:
        if self._handled.get_subscription_count():
            self._handled.publish(frame.header)
