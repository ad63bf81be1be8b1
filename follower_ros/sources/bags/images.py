"""The image messages in a bag."""

import struct
from functools import cache
from typing import Any

from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_typestore
from rosbags.typesys.store import Typestore

from follower_ros.core.encounter import SECOND, Image
from follower_ros.sources import decoding
from follower_ros.sources.bags.storage import ZSTD_MAGIC, Damage, Topic, decompress
from follower_ros.sources.decoding import BadFrame, decode_compressed, decode_raw

RAW = "sensor_msgs/msg/Image"
COMPRESSED = "sensor_msgs/msg/CompressedImage"
SERIALIZATIONS = {"cdr": Stores.ROS2_JAZZY, "ros1": Stores.ROS1_NOETIC}
_MALFORMED = (Damage, SerdeError, AssertionError, struct.error, ValueError, IndexError, TypeError)


def holds_images(topic: Topic) -> bool:
    return topic.type in (RAW, COMPRESSED) and topic.serialization in SERIALIZATIONS


def deserialize(topic: Topic, data: bytes) -> Any:
    """The message with its pixels still encoded, or None if it is malformed."""
    types = _types(topic.serialization)
    try:
        if topic.serialization == "ros1":
            return types.deserialize_ros1(data, topic.type)
        if data.startswith(ZSTD_MAGIC):
            data = decompress(data, "zstd")
        return types.deserialize_cdr(data, topic.type)
    except _MALFORMED:
        return None


def stamp(message: Any) -> int:
    """Zero if the message is malformed or has none."""
    if message is None:
        return 0
    return max(int(message.header.stamp.sec * SECOND + message.header.stamp.nanosec), 0)


def is_depth(topic: Topic, message: Any) -> bool:
    if message is None:
        return False
    encoding = message.encoding if topic.type == RAW else message.format
    # Some drivers send depth as mono16, which is also what a thermal camera sends.
    by_name = encoding.lower().startswith("mono16") and "depth" in topic.name.lower()
    return by_name or decoding.is_depth(encoding)


def decode(topic: Topic, message: Any) -> Image:
    if message is None:
        raise BadFrame(f"The message is not a valid {topic.type}.")
    if topic.type == COMPRESSED:
        return decode_compressed(message.data, message.format)
    layout = (message.width, message.height, message.step, bool(message.is_bigendian))
    return decode_raw(message.data, message.encoding, *layout)


@cache
def _types(serialization: str) -> Typestore:
    return get_typestore(SERIALIZATIONS[serialization])
