"""The camera's other topics: depth, camera_info and the transforms."""

from functools import partial
from typing import Any

from rclpy.node import Node
from sensor_msgs.msg import CameraInfo
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from follower_ros.nodes.calls import DEEP
from follower_ros.nodes.embedding.feeds import Feed, image_feed
from follower_ros.sources.camera_info import sibling_topic
from follower_ros.sources.synchronizer import Synchronizer
from follower_ros.vision.camera_settings import EmbeddingSettings

_TF_QUEUE = 100
_TRANSFORMS = {"tf2_msgs/msg/TFMessage": TFMessage}


class GeometryFeeds:
    """All but depth are heard only once there is depth, since a busy /tf costs much time."""

    def __init__(self, node: Node, settings: EmbeddingSettings) -> None:
        image = node.resolve_topic_name("image")
        self.synchronizer = heard = Synchronizer(settings.map_frame, image)
        self._node, self._wanted = node, is_remapped(node, "depth")
        self._receipts = node.create_publisher(Header, "depth_received", DEEP)
        self.depth = image_feed(
            node, "depth", "compressedDepth", settings.transport, self._on_depth
        )
        kinds = {"sensor_msgs/msg/CameraInfo": CameraInfo}
        topics = [camera_info_topic(node)]
        self.info = Feed(node, "camera_info", topics, kinds, heard.add_camera_info)
        self._others = [self.info]
        for name, static in (("/tf", False), ("/tf_static", True)):
            topics, add = (
                [node.resolve_topic_name(name)],
                partial(heard.add_transforms, static=static),
            )
            self._others.append(Feed(node, name, topics, _TRANSFORMS, add, _TF_QUEUE, static))

    @property
    def wanted(self) -> bool:
        """Whether the user named a depth topic, or one has been published."""
        return self._wanted

    def listen(self) -> None:
        self.depth.listen()
        self._wanted = self._wanted or bool(self._node.count_publishers(self.depth.topic))
        for feed in self._others if self._wanted else ():
            feed.listen()

    def stop(self) -> None:
        for feed in (self.depth, *self._others):
            feed.stop()

    def trouble(self, silence: float) -> str:
        """While frames come: why they cannot be placed in the map. Empty if they can."""
        if not self._wanted:
            return ""
        if self.depth.silence > silence:
            return f"No depth for {self.depth.silence:.0f} s. {self.depth.diagnosis()}"
        return self.lack() if self.info.age > silence else ""

    def lack(self) -> str:
        """The same at once, with no allowance for a topic that is only slow to start."""
        if self._wanted and not self.depth.received:
            return f"No depth has come. {self.depth.diagnosis()}"
        if self._wanted and not self.info.received:
            return f"No camera_info has come. {self.info.diagnosis()}"
        return self.synchronizer.missing() if self._wanted else ""

    def _on_depth(self, depth: Any) -> None:
        self.synchronizer.add_depth(depth)
        if self._receipts.get_subscription_count():
            self._receipts.publish(depth.header)


def is_remapped(node: Node, name: str) -> bool:
    return bool(node.resolve_topic_name(name) != node.resolve_topic_name(name, only_expand=True))


def camera_info_topic(node: Node) -> str:
    if is_remapped(node, "camera_info"):
        return str(node.resolve_topic_name("camera_info"))
    return sibling_topic(node.resolve_topic_name("image"))
