"""Listening to a camera for a moment, as the embedding node would."""

import time
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from diagnostic_msgs.msg import DiagnosticArray

from follower_ros.errors import Unavailable
from follower_ros.nodes.calls import DEEP
from follower_ros.nodes.embedding.decoders import Arrival, Receiver
from follower_ros.nodes.embedding.feeds import camera_feed
from follower_ros.nodes.embedding.geometry import GeometryFeeds
from follower_ros.nodes.fast_dds import DISCOVERY_SECONDS
from follower_ros.nodes.spinner import spinning
from follower_ros.sources.levels import BLANK, is_blank
from follower_ros.vision.camera_settings import EmbeddingSettings

_PATIENCE_SECONDS = 5.0
_WATCHED_SECONDS = 1.0
_SETTLED_SECONDS = 1.5
_FRAMES_KEPT = 8
"""The oldest has had time to get its depth."""
_INPUTS = {"image": "topic", "depth": "depth_topic", "camera_info": "camera_info_topic"}
"""Each with the key under which the embedding node's diagnostics give it."""


class CameraReport(NamedTuple):
    frames: str
    has_depth: bool
    unplaced: str
    """With depth, why things would get no place in the map."""
    doubt: str
    """Why the places that they do get may be off."""


def watch_camera(
    topic: str, depth: str, namespace: str, settings: EmbeddingSettings
) -> CameraReport:
    """If no usable frame comes, the error gives the likely cause."""
    place = ["--ros-args", "-r", f"__ns:=/{namespace.strip('/')}"]
    topics = {"image": topic} if topic else _watched_topics(place)
    topics |= {"depth": depth} if depth else {}
    remaps = [word for name, own in topics.items() for word in ("-r", f"{name}:={own}")]
    latest: deque[Arrival] = deque(maxlen=_FRAMES_KEPT)
    with spinning("doctor", [*place, *remaps]) as spinner:
        geometry = GeometryFeeds(spinner.node, settings)
        receiver = Receiver(settings.decoder, geometry.synchronizer, latest.append)
        feed = camera_feed(spinner.node, settings.transport, receiver)

        def heard() -> bool:
            feed.listen()
            geometry.listen()
            return bool(latest)

        if not spinner.wait(heard, _PATIENCE_SECONDS):
            raise Unavailable(f"No frames in {_PATIENCE_SECONDS:.0f} s. {feed.diagnosis()}")
        start, before = time.monotonic(), feed.received
        spinner.wait(lambda: not heard(), _WATCHED_SECONDS)
        rate = (feed.received - before) / (time.monotonic() - start)

        def placed() -> bool:
            """Only decoding shows what is wrong with the depth's units, or with the sizes."""
            heard()
            decoded = geometry.wanted and latest[0].observation.depth is not None
            return not geometry.wanted or (decoded and not geometry.lack())

        spinner.wait(placed, _PATIENCE_SECONDS)
        # A second publisher of a transform takes a few of its periods to show.
        spinner.wait(lambda: not placed(), _SETTLED_SECONDS if geometry.wanted else 0)
        unplaced = geometry.lack()
    frame = latest[-1].observation
    width, height = frame.size
    gives = (
        f"{feed.topic} gives {width} x {height} frames, {rate:.0f} a second, {feed.reliability}."
    )
    if is_blank(frame.image):
        raise Unavailable(f"{gives} {BLANK}")
    return CameraReport(gives, geometry.wanted, unplaced, geometry.synchronizer.doubt)


def _watched_topics(ros_args: Sequence[str]) -> dict[str, str]:
    """Those of the robot's embedding node, if that is running."""
    values: dict[str, str] = {}
    with spinning("doctor", ros_args) as spinner:
        name = f"{spinner.node.get_namespace().rstrip('/')}/embedding"

        def hear(report: DiagnosticArray) -> None:
            own = (status for status in report.status if status.name == name)
            values.update((pair.key, pair.value) for status in own for pair in status.values)

        spinner.node.create_subscription(DiagnosticArray, "/diagnostics", hear, DEEP)
        spinner.wait(lambda: values, DISCOVERY_SECONDS)
    return {name: values[key] for name, key in _INPUTS.items() if values.get(key)}
