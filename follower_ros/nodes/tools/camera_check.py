"""Listening to a camera for a moment, as the embedding node would."""

import time
from collections import deque

from follower_ros.errors import Unavailable
from follower_ros.nodes.embedding import decoders
from follower_ros.nodes.embedding.feeds import camera_feed
from follower_ros.nodes.tools.spinner import Spinner, spinning
from follower_ros.vision.camera_settings import EmbeddingSettings

_DISCOVERY_SECONDS = 7.0  # Fast DDS announces itself every 3 s, and the first may be missed
_PATIENCE_SECONDS = 5.0
_WATCHED_SECONDS = 1.0


def watch_camera(topic: str, namespace: str, settings: EmbeddingSettings) -> str:
    """A sentence on its frames, or else an error that gives the likely cause."""
    decode = decoders.open_decoder(settings.decoder)
    place = ["--ros-args", "-r", f"__ns:=/{namespace.strip('/')}"]
    if not topic:
        with spinning("doctor", place) as spinner:
            spinner.wait(lambda: _watched_topic(spinner), _DISCOVERY_SECONDS)
            topic = _watched_topic(spinner) or "image"
    latest: deque[decoders.ImageMessage] = deque(maxlen=1)
    with spinning("doctor", [*place, "-r", f"image:={topic}"]) as spinner:
        feed = camera_feed(spinner.node, settings.transport, latest.append)

        def heard() -> bool:
            feed.listen()
            return bool(latest)

        if not spinner.wait(heard, _PATIENCE_SECONDS):
            raise Unavailable(f"No frames in {_PATIENCE_SECONDS:.0f} s. {feed.diagnosis()}")
        start, before = time.monotonic(), feed.received
        spinner.sleep(_WATCHED_SECONDS)
        rate = (feed.received - before) / (time.monotonic() - start)
    height, width = decode(latest[0]).shape[:2]
    return f"{feed.topic} gives {width} x {height} frames, {rate:.0f} a second, {feed.reliability}."


def _watched_topic(spinner: Spinner) -> str:
    """The camera of the robot's embedding node, if that is running."""
    node = spinner.node
    embedding = (node.get_namespace(), "embedding")
    for topic, kinds in node.get_topic_names_and_types():
        if any(kind.endswith("Image") for kind in kinds):
            for watcher in node.get_subscriptions_info_by_topic(topic):
                if (watcher.node_namespace, watcher.node_name) == embedding:
                    return str(topic)
    return ""
