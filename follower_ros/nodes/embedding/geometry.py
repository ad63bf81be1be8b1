"""The camera's other topics: depth, camera_info and the transforms."""

import time
from functools import partial
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from follower_ros.nodes.calls import DEEP
from follower_ros.nodes.embedding.feeds import Feed, image_feed
from follower_ros.sources.camera_info import sibling_topic
from follower_ros.sources.synchronizer import Synchronizer
from follower_ros.sources.transforms import origin_of, topics_for
from follower_ros.vision.camera_settings import EmbeddingSettings

_TF_QUEUE = 100
_SEARCH_AFTER = 1.0
"""Seconds without a way to the map, after which transforms in other namespaces are heard."""
_TRANSFORMS = {"tf2_msgs/msg/TFMessage": TFMessage}
_STEADY_SECONDS = 0.12


class _BetweenFrames(ReentrantCallbackGroup):
    """The executor leaves these topics alone while frames come steadily, and each frame takes
    what they have brought. rclpy needs half a millisecond for each time that it wakes."""

    def __init__(self) -> None:
        super().__init__()
        self.until = 0.0

    def can_execute(self, entity: object) -> bool:
        return time.monotonic() > self.until


class GeometryFeeds:
    """All but depth are heard only once there is depth, since a busy /tf costs much time."""

    def __init__(self, node: Node, settings: EmbeddingSettings) -> None:
        image = node.resolve_topic_name("image")
        self.synchronizer = heard = Synchronizer(settings, image)
        self._node, self._wanted = node, is_remapped(node, "depth")
        self._receipts = node.create_publisher(Header, "depth_received", DEEP)
        self._group, self._frame_at = _BetweenFrames(), 0.0
        feed = self._feed = partial(Feed, node, group=self._group)
        self.depth = image_feed(
            node, "depth", "compressedDepth", settings.transport, self._on_depth, self._group
        )
        kinds = {"sensor_msgs/msg/CameraInfo": CameraInfo}
        topics = [camera_info_topic(node)]
        self.info = feed("camera_info", topics, kinds, heard.add_camera_info)
        self._others = [self.info]
        if (beside := sibling_topic(self.depth.topic)) != self.info.topic:
            self._others.append(feed("camera_info", [beside], kinds, heard.add_depth_info))
        self._image, self._tf = image, [node.resolve_topic_name(n) for n in ("/tf", "/tf_static")]
        self._others += [
            self._tf_feed(self._tf[0], False, ""),
            self._tf_feed(self._tf[1], True, ""),
        ]
        self._found: dict[str, tuple[str, Feed]] = {}
        """Further TF topics, each with its origin."""

    @property
    def wanted(self) -> bool:
        """Whether the user named a depth topic, or one has been published."""
        return self._wanted

    def listen(self) -> None:
        self.depth.listen()
        self._wanted = self._wanted or bool(self._node.count_publishers(self.depth.topic))
        for feed in self._others if self._wanted else ():
            feed.listen()
        if self._wanted and self.info.age > _SEARCH_AFTER and self.synchronizer.is_apart:
            self._find_transforms()
        for origin, feed in self._found.values():
            if origin in self.synchronizer.other_robots:
                feed.stop()
            else:
                feed.listen()

    def catch_up(self) -> None:
        """Call it as each frame arrives."""
        now, before, self._frame_at = time.monotonic(), self._frame_at, time.monotonic()
        # A player in lock step sends no frame until its depth has been received.
        steady = now - before < _STEADY_SECONDS and not self._receipts.get_subscription_count()
        self._group.until = now + _STEADY_SECONDS * steady
        for feed in self._feeds:
            feed.drain()

    def stop(self) -> None:
        for feed in self._feeds:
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
        missing = self.synchronizer.missing() if self._wanted else ""
        refused = missing and missing == self.synchronizer.refusal
        return f"{self.depth.topic}: {missing}" if refused else missing

    @property
    def _feeds(self) -> list[Feed]:
        return [self.depth, *self._others, *(feed for _, feed in self._found.values())]

    def _find_transforms(self) -> None:
        """A base may publish in its namespace and a camera outside it, or the other way round."""
        published = [
            topic
            for topic, _ in self._node.get_topic_names_and_types()
            if topic.endswith(("/tf", "/tf_static")) and self._node.count_publishers(topic)
        ]
        chosen = is_remapped(self._node, "/tf")
        for topic in set(topics_for(self._image, published)) - {*self._tf, *self._found}:
            origin = origin_of(topic, self._image)
            if chosen and origin and origin != origin_of(self._tf[0], self._image):
                continue
            origin = f"{topic.rpartition('/')[0]}/" if chosen else origin
            self._found[topic] = origin, self._tf_feed(topic, topic.endswith("static"), origin)

    def _tf_feed(self, topic: str, static: bool, origin: str) -> Feed:
        add = partial(self.synchronizer.add_transforms, static=static, origin=origin)
        return self._feed(topic, [topic], _TRANSFORMS, add, _TF_QUEUE, static)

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
