"""Subscriptions that take the type and the reliability of whoever publishes."""

import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from rclpy.callback_groups import CallbackGroup
from rclpy.event_handler import SubscriptionEventCallbacks
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CompressedImage, Image

from follower_ros.core.text import count

_QUEUE = 10
_TOPICS_NAMED = 4
_DEPTH_WORDS = ("depth", "aligned", "registered")
_IMAGE_TYPES = {"sensor_msgs/msg/Image": Image, "sensor_msgs/msg/CompressedImage": CompressedImage}


class _Match(NamedTuple):
    topic: str
    kind: Any
    reliability: ReliabilityPolicy


class Feed:
    """Listens to the first of `topics` that has a publisher of one of `kinds`.

    A best-effort subscriber loses most large frames of a reliable publisher, and a reliable one
    hears nothing from a best-effort publisher, so no fixed choice serves every camera.
    """

    def __init__(
        self,
        node: Node,
        name: str,
        topics: Sequence[str],
        kinds: Mapping[str, Any],
        callback: Callable[[Any], None],
        queue: int = _QUEUE,
        latched: bool = False,
        group: CallbackGroup | None = None,
    ) -> None:
        self._group = group
        self._node, self._name, self._topics, self._kinds = node, name, topics, kinds
        self._callback, self._queue = callback, queue
        self._durability = (
            DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE
        )
        # Listening before anyone publishes saves the first frames of a bag.
        self._default = _Match(topics[0], next(iter(kinds.values())), ReliabilityPolicy.RELIABLE)
        self._match = self._default
        self._subscription: Any = None
        self._began = self._heard = time.monotonic()
        self.received = 0

    @property
    def topic(self) -> str:
        return self._match.topic

    @property
    def reliability(self) -> str:
        return str(self._match.reliability.short_key)

    @property
    def silence(self) -> float:
        """Seconds since the last message, or since listening began."""
        return time.monotonic() - self._heard

    @property
    def age(self) -> float:
        """Seconds since listening began."""
        return time.monotonic() - self._began

    def listen(self) -> None:
        """Subscribe, or subscribe anew if the publishers have changed. Call it often."""
        match = self._offered()
        if self._subscription is None:
            self._began = self._heard = time.monotonic()
        elif match == self._match:
            return
        self.stop()
        self._match = match
        self._subscription = self._node.create_subscription(
            match.kind,
            match.topic,
            self._receive,
            QoSProfile(
                depth=self._queue, reliability=match.reliability, durability=self._durability
            ),
            callback_group=self._group,
            # The default warns of a mismatch that the next call mends.
            event_callbacks=SubscriptionEventCallbacks(use_default_callbacks=False),
        )

    def drain(self) -> None:
        """On the executor's thread: take what has come, without its help."""
        for _ in range(self._queue if self._subscription else 0):
            with self._subscription.handle:
                taken = self._subscription.handle.take_message(self._match.kind, False)
            if taken is None:
                return
            self._receive(taken[0])

    def stop(self) -> None:
        if self._subscription is not None:
            self._node.destroy_subscription(self._subscription)
            self._subscription = None

    def diagnosis(self) -> str:
        """The topic, its number of publishers, and the likely reason that nothing comes."""
        publishers = self._node.get_publishers_info_by_topic(self.topic)
        cause = self._cause({publisher.topic_type for publisher in publishers})
        return f"{self.topic} has {count(len(publishers), 'publisher')}: {cause}."

    def _cause(self, types: set[str]) -> str:
        if types - self._kinds.keys() and not types & self._kinds.keys():
            return f"it carries {', '.join(sorted(types))}, not {' or '.join(self._kinds)}"
        if types and self._match.reliability == ReliabilityPolicy.BEST_EFFORT:
            return "it has stalled, or its best-effort messages are too large to get through"
        if types:
            return "it is paused or has stalled, or the network lets only discovery through"
        others = [
            topic
            for topic, kinds in self._node.get_topic_names_and_types()
            if self._kinds.keys() & kinds
            and self._node.count_publishers(topic)
            and "/annotated" not in topic
            and not topic.endswith(("/objects", "/live_view/compressed"))
        ]
        # Images of depth and of colour have one type, and only their names tell them apart.
        others.sort(key=lambda t: [(word in t) != (self._name == "depth") for word in _DEPTH_WORDS])
        if others:
            named = ", ".join(others[:_TOPICS_NAMED])
            return f"others publish {named}, so try --ros-args -r {self._name}:={others[0]}"
        return "nothing of its type is published; start the driver, and compare ROS_DOMAIN_ID"

    def _offered(self) -> _Match:
        for topic in self._topics:
            publishers = self._node.get_publishers_info_by_topic(topic)
            for name, kind in self._kinds.items():
                offers = {p.qos_profile.reliability for p in publishers if p.topic_type == name}
                if offers:
                    lossy = ReliabilityPolicy.BEST_EFFORT
                    return _Match(
                        topic, kind, lossy if lossy in offers else self._default.reliability
                    )
        return self._default

    def _receive(self, message: Any) -> None:
        self._heard = time.monotonic()
        self.received += 1
        self._callback(message)


def camera_feed(node: Node, transport: str, callback: Callable[[Any], None]) -> Feed:
    return image_feed(node, "image", "compressed", transport, callback)


def image_feed(
    node: Node,
    name: str,
    compressed: str,
    transport: str,
    callback: Callable[[Any], None],
    group: CallbackGroup | None = None,
) -> Feed:
    """`compressed` is the name under which image_transport publishes it in that form."""
    topic = node.resolve_topic_name(name)
    topics, kinds = [topic, f"{topic}/{compressed}"], _IMAGE_TYPES
    if transport == "compressed":
        topics, kinds = topics[::-1], dict(reversed(kinds.items()))
    return Feed(node, name, topics, kinds, callback, group=group)
