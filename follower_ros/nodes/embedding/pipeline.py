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
from follower_ros.core.encounter import Encounter
from follower_ros.core.observation import Observation
from follower_ros.errors import FollowerError, Unavailable
from follower_ros.nodes.calls import DEEP
from follower_ros.nodes.convert import from_time, to_encounter_message
from follower_ros.nodes.embedding import decoders
from follower_ros.nodes.embedding.annotation import Annotator
from follower_ros.nodes.embedding.labels import Labels
from follower_ros.vision.camera_settings import EmbeddingSettings
from follower_ros.vision.embedder import Embedder
from follower_ros.vision.pooling import Gatherer
from follower_ros.vision.stream import Place, Stream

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
        self._labels, self._annotator = Labels(node), Annotator(node)
        self._stream: Stream | None = None

    @property
    def stream(self) -> Stream:
        if self._stream is None:
            raise Unavailable("The embedding node has no model loaded; configure it.")
        return self._stream

    def load(self) -> None:
        embedder = Embedder(self.settings)
        self._stream = Stream(embedder, self.settings, self._place.camera, self._place)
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

    def start_capture(self, encounter_id: str) -> None:
        self._emit(self.stream.start_capture(encounter_id))

    def stop_capture(self, send: bool) -> Encounter | None:
        encounter = self.stream.stop_capture(rest=send)
        if encounter and send:
            self._emit([encounter])
        return encounter

    def gather(self, gatherer: Gatherer, image: decoders.ImageMessage) -> None:
        frame = Observation.of(
            from_time(image.header.stamp), self._decode(image), image.header.frame_id
        )
        gatherer.add(frame, self.stream.embedder.embed([frame.image])[0])

    def _push(self, frame: decoders.ImageMessage, detections: Any, arrived: float) -> None:
        stream, header = self.stream, frame.header
        stream.settings = self.settings
        decode = functools.cache(lambda: self._decode(frame))
        boxes = self._detector.boxes(detections) if self._detector else None
        before = stream.embedded
        self._emit(stream.push(from_time(header.stamp), decode, header.frame_id, boxes))
        self.laps = stream.place.lap - self._first_lap
        if stream.embedded > before:
            self.embedded += stream.embedded - before
            self.latencies.append(time.monotonic() - arrived)
        if not decode.cache_info().currsize:
            decoders.check(frame)  # So that a corrupt frame counts even if it was not needed.
        labels = self._labels.of([seen.encounter_id for seen in stream.seen])
        if self._detector:
            self._detector.publish(detections, labels)
        marks = [(seen.box, label) for seen, label in zip(stream.seen, labels, strict=True)]
        self._annotator.show(header, decode, marks)

    def _emit(self, encounters: Iterable[Encounter]) -> None:
        for encounter in encounters:
            message = to_encounter_message(encounter)
            self._encounters.publish(message)
            if encounter.final:
                self._on_final(message, self.stream.place)

    def _acknowledge(self, frame: decoders.ImageMessage) -> None:
        if self._handled.get_subscription_count():
            self._handled.publish(frame.header)
