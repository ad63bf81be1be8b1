"""Sightings as vision_msgs has them, on `objects` and `objects_3d`, where that is installed."""

from collections.abc import Sequence

from rclpy.node import Node
from std_msgs.msg import Header
from vision_msgs.msg import (
    BoundingBox2D,
    Detection2D,
    Detection2DArray,
    Detection3D,
    Detection3DArray,
    ObjectHypothesis,
    ObjectHypothesisWithPose,
)

from follower_ros.core.encounter import Box
from follower_ros.core.place import Place
from follower_ros.core.sighting import Sighting
from follower_ros.msg import Recognition
from follower_ros.nodes.convert import pose_and_size


class ObjectsPublisher:
    def __init__(self, node: Node) -> None:
        self._publisher = node.create_publisher(Detection2DArray, "objects", 10)

    @property
    def wanted(self) -> bool:
        return bool(self._publisher.get_subscription_count())

    def publish(self, header: Header, sightings: Sequence[Sighting]) -> None:
        if self.wanted:
            found = [named(Detection2D(header=header, bbox=to_bbox(s.box)), s) for s in sightings]
            self.publish_detections(header, found)

    def publish_detections(self, header: Header, detections: list[Detection2D]) -> None:
        self._publisher.publish(Detection2DArray(header=header, detections=detections))


class Objects3dPublisher:
    def __init__(self, node: Node) -> None:
        self._publisher = node.create_publisher(Detection3DArray, "objects_3d", 10)

    def publish(self, header: Header, sightings: Sequence[Sighting]) -> None:
        """Those that have a place, each in that place's frame."""
        if self._publisher.get_subscription_count():
            found = [_in_space(header, one, one.place) for one in sightings if one.place]
            header = found[0].header if found else header
            self._publisher.publish(Detection3DArray(header=header, detections=found))


def _in_space(header: Header, sighting: Sighting, place: Place) -> Detection3D:
    found = Detection3D(header=Header(stamp=header.stamp, frame_id=place.frame_id))
    found.bbox.center, found.bbox.size = pose_and_size(place.bounds)
    flat = named(Detection2D(), sighting)
    found.id, found.results = flat.id, flat.results
    for result in found.results:
        result.pose.pose = found.bbox.center
    return found


def to_bbox(box: Box) -> BoundingBox2D:
    bbox = BoundingBox2D(size_x=float(box.width), size_y=float(box.height))
    bbox.center.position.x, bbox.center.position.y = box.x + box.width / 2, box.y + box.height / 2
    return bbox


def named(detection: Detection2D, sighting: Sighting | None) -> Detection2D:
    """Our hypothesis first, with the pose of a detector's best, and then the detector's own."""
    found = Detection2D(header=detection.header, bbox=detection.bbox, results=detection.results)
    if sighting and sighting.object_id and sighting.status != Recognition.IGNORED:
        name = sighting.name or sighting.object_id
        ours = ObjectHypothesisWithPose(
            hypothesis=ObjectHypothesis(class_id=name, score=float(sighting.confidence))
        )
        if detection.results:
            ours.pose = max(detection.results, key=lambda result: result.hypothesis.score).pose
        found.id, found.results = sighting.object_id, [ours, *detection.results]
    return found
