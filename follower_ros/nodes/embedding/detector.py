"""A detector's boxes in, paired with their frames, and the same boxes out with objects' names.

This needs message_filters and vision_msgs, so it is imported only when `detector` is set.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib import import_module
from typing import Any, NamedTuple

from message_filters import ApproximateTimeSynchronizer, SimpleFilter
from rclpy.node import Node
from std_msgs.msg import Header
from vision_msgs.msg import Detection2D, ObjectHypothesis, ObjectHypothesisWithPose, VisionInfo

from follower_ros.core.observation import Detection
from follower_ros.core.sighting import Sighting
from follower_ros.nodes.calls import LATEST
from follower_ros.nodes.convert import from_time
from follower_ros.nodes.embedding.decoders import Arrival
from follower_ros.nodes.embedding.feeds import Feed
from follower_ros.nodes.embedding.objects import ObjectsPublisher, named, to_bbox
from follower_ros.sources.detectors import TYPES, DetectionReader, Reading, entries_of, report_of
from follower_ros.vision.camera_settings import EmbeddingSettings
from follower_ros.vision.regions import clipped


class Detected(NamedTuple):
    message: Any
    reading: Reading


class Detector:
    def __init__(
        self,
        node: Node,
        settings: EmbeddingSettings,
        paired: Callable[[Arrival, Detected], None],
    ) -> None:
        self._node, self._settings, self._paired = node, settings, paired
        self._objects = ObjectsPublisher(node)
        self._info = node.create_publisher(VisionInfo, "vision_info", LATEST)
        self.reader = DetectionReader(settings)
        topics = [node.resolve_topic_name("detections")]
        self.feed = Feed(node, "detections", topics, _installed_types(), self._add_detections)
        self.unpaired = 0
        """Detection messages since the last one that met its frame."""
        self._stamp = 0
        self._start_pairing()

    def add_frame(self, frame: Arrival) -> None:
        stamp = from_time(frame.header.stamp)
        if stamp < self._stamp:
            # A full synchronizer drops its lowest stamp, which would be every new frame's.
            self._start_pairing()
        self._stamp = stamp
        if stamp >= 0:
            self._frames.signalMessage(frame)

    def announce(self, fingerprint: str) -> None:
        info = VisionInfo(
            method=f"follower_ros {fingerprint}",
            database_location=self._node.resolve_service_name("list_objects"),
        )
        info.header.stamp = self._node.get_clock().now().to_msg()
        self._info.publish(info)

    def publish(
        self, detected: Detected, sightings: Sequence[Sighting], size: tuple[int, int]
    ) -> None:
        """`size` is the frame's."""
        message, reading = detected
        self.reader.compare(reading, size)
        if not self._objects.wanted:
            return
        by_box = {sighting.box: sighting for sighting in sightings}
        # In the order in which they were followed, so that of two equal boxes the same one counts.
        seen = {
            id(found): by_box.pop(box, None)
            for found in reading.followed
            if (box := clipped(found.box_in(size), *size))
        }
        boxes = [
            named(_repeated(entry, found, message.header, size), seen.get(id(found)))
            for entry, found in zip(entries_of(message), reading.all, strict=True)
        ]
        self._objects.publish_detections(message.header, boxes)

    def _start_pairing(self) -> None:
        self._frames, self._detections = filters = SimpleFilter(), SimpleFilter()
        queue, slop = self._settings.detector_queue, self._settings.detector_slop
        ApproximateTimeSynchronizer(filters, queue, slop).registerCallback(self._pair)

    def _add_detections(self, message: Any) -> None:
        self.unpaired += 1
        if from_time(message.header.stamp) >= 0:  # The synchronizer raises on any other.
            self._detections.signalMessage(message)

    def _pair(self, frame: Arrival, message: Any) -> None:
        self.unpaired = 0
        self._paired(frame, Detected(message, self.reader.read(message)))


def _installed_types() -> dict[str, Any]:
    kinds = {}
    for name in TYPES:
        package, _, kind = name.split("/")
        with suppress(ImportError):
            kinds[name] = getattr(import_module(f"{package}.msg"), kind)
    return kinds


def _repeated(entry: Any, found: Detection, header: Header, size: tuple[int, int]) -> Detection2D:
    """What the detector said, as vision_msgs has it and in the camera's pixels."""
    if isinstance(entry, Detection2D):
        bbox = to_bbox(found.box_in(size)) if found.canvas else entry.bbox
        return Detection2D(header=entry.header, bbox=bbox, results=entry.results)
    report = report_of(entry)
    hypothesis = ObjectHypothesis(class_id=report.label, score=report.score)
    results = [ObjectHypothesisWithPose(hypothesis=hypothesis)]
    return Detection2D(header=header, bbox=to_bbox(found.box_in(size)), results=results)
