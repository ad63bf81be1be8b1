"""A detector's boxes in, paired with their frames, and the same boxes out with objects' names.

This needs message_filters and vision_msgs, so it is imported only when `detector` is set.
"""

from collections.abc import Callable, Sequence

from message_filters import ApproximateTimeSynchronizer, SimpleFilter
from rclpy.node import Node
from vision_msgs.msg import (
    Detection2D,
    Detection2DArray,
    ObjectHypothesis,
    ObjectHypothesisWithPose,
    VisionInfo,
)

from follower_ros.core.observation import Detection
from follower_ros.core.sighting import Sighting
from follower_ros.msg import Recognition
from follower_ros.nodes.calls import LATEST
from follower_ros.nodes.convert import from_time
from follower_ros.nodes.embedding.decoders import Arrival
from follower_ros.nodes.embedding.feeds import Feed
from follower_ros.sources.detections import detections_of
from follower_ros.vision.camera_settings import EmbeddingSettings
from follower_ros.vision.regions import clipped


class Detector:
    def __init__(
        self,
        node: Node,
        settings: EmbeddingSettings,
        paired: Callable[[Arrival, Detection2DArray], None],
    ) -> None:
        self._node, self._settings, self._paired = node, settings, paired
        self._objects = node.create_publisher(Detection2DArray, "objects", 10)
        self._info = node.create_publisher(VisionInfo, "vision_info", LATEST)
        kinds = {"vision_msgs/msg/Detection2DArray": Detection2DArray}
        topics = [node.resolve_topic_name("detections")]
        self.feed = Feed(node, "detections", topics, kinds, self._add_detections)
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

    @staticmethod
    def boxes(message: Detection2DArray) -> list[Detection]:
        return detections_of(message)

    def publish(self, message: Detection2DArray, sightings: Sequence[Sighting]) -> None:
        if not self._objects.get_subscription_count():
            return
        size, by_box = (
            sightings[0].frame_size if sightings else (0, 0),
            {s.box: s for s in sightings},
        )
        named = [
            _named(detection, by_box.pop(box, None) if (box := clipped(own.box, *size)) else None)
            for detection, own in zip(message.detections, self.boxes(message), strict=False)
        ]
        self._objects.publish(Detection2DArray(header=message.header, detections=named))

    def _start_pairing(self) -> None:
        self._frames, self._detections = filters = SimpleFilter(), SimpleFilter()
        queue, slop = self._settings.detector_queue, self._settings.detector_slop
        ApproximateTimeSynchronizer(filters, queue, slop).registerCallback(self._pair)

    def _add_detections(self, message: Detection2DArray) -> None:
        self.unpaired += 1
        if from_time(message.header.stamp) >= 0:  # The synchronizer raises on any other.
            self._detections.signalMessage(message)

    def _pair(self, frame: Arrival, message: Detection2DArray) -> None:
        self.unpaired = 0
        self._paired(frame, message)


def _named(detection: Detection2D, sighting: Sighting | None) -> Detection2D:
    """Our hypothesis first, with the pose of the detector's best, and then the detector's own."""
    named = Detection2D(header=detection.header, bbox=detection.bbox, results=detection.results)
    if sighting and sighting.object_id and sighting.status != Recognition.IGNORED:
        name = sighting.name or sighting.object_id
        ours = ObjectHypothesisWithPose(
            hypothesis=ObjectHypothesis(class_id=name, score=sighting.confidence)
        )
        if detection.results:
            ours.pose = max(detection.results, key=lambda result: result.hypothesis.score).pose
        named.id, named.results = sighting.object_id, [ours, *detection.results]
    return named
