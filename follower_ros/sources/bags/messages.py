"""The bytes in a bag as messages, with the fields that rclpy would give them."""

import struct
from functools import cache
from types import SimpleNamespace
from typing import Any

from google.protobuf import descriptor_pb2, message_factory
from google.protobuf.message import Error as ProtobufError
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, TypesysError, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from follower_ros.sources import detectors
from follower_ros.sources.bags.storage import ZSTD_MAGIC, Damage, Topic, decompress

RAW = "sensor_msgs/msg/Image"
CAMERA_INFO = "sensor_msgs/msg/CameraInfo"
DETECTIONS = "vision_msgs/msg/Detection2DArray"
TRANSFORMS = ("tf2_msgs/msg/TFMessage", "tf/msg/tfMessage")
SERIALIZATIONS = {"cdr": Stores.ROS2_JAZZY, "ros1": Stores.ROS1_NOETIC}

_FFMPEG = "ffmpeg_image_transport_msgs/msg/FFMPEGPacket"
_FOXGLOVE = "foxglove_msgs/msg/CompressedVideo"
_PROTOBUF = ("foxglove.CompressedVideo", "foxglove.CompressedImage")
_IMAGES = (RAW, "sensor_msgs/msg/CompressedImage", _FFMPEG, _FOXGLOVE)
_SAME_AS = {TRANSFORMS[1]: TRANSFORMS[0]}
_FIELDS = {
    _FFMPEG: "std_msgs/Header header, int32 width, int32 height, string encoding, uint64 pts,"
    " uint8 flags, bool is_bigendian, uint8[] data",
    _FOXGLOVE: "builtin_interfaces/Time timestamp, string frame_id, uint8[] data, string format",
    DETECTIONS: "std_msgs/Header header, Detection2D[] detections",
    "vision_msgs/msg/Detection2D": "std_msgs/Header header, ObjectHypothesisWithPose[] results,"
    " BoundingBox2D bbox, string id",
    "vision_msgs/msg/ObjectHypothesisWithPose": "ObjectHypothesis hypothesis,"
    " geometry_msgs/PoseWithCovariance pose",
    "vision_msgs/msg/ObjectHypothesis": "string class_id, float64 score",
    "vision_msgs/msg/BoundingBox2D": "Pose2D center, float64 size_x, float64 size_y",
    "vision_msgs/msg/Pose2D": "Point2D position, float64 theta",
    "vision_msgs/msg/Point2D": "float64 x, float64 y",
}
"""Types that rosbags does not know, as of Humble and Jazzy, for bags that do not define them."""
_MALFORMED = (
    *(Damage, SerdeError, TypesysError, ProtobufError, struct.error),
    *(AssertionError, AttributeError, LookupError, TypeError, ValueError),
)


def holds_images(topic: Topic) -> bool:
    if topic.serialization == "protobuf":
        return topic.type in _PROTOBUF
    return topic.type in _IMAGES and topic.serialization in SERIALIZATIONS


def deserialize(topic: Topic, data: bytes) -> Any:
    """None if it is malformed. Pixels stay encoded, and video comes as a CompressedImage would."""
    try:
        if topic.serialization != "ros1" and data.startswith(ZSTD_MAGIC):
            data = decompress(data, "zstd")
        if topic.serialization == "protobuf":
            message = _protobuf_class(topic.type, topic.definition).FromString(data)
            time = SimpleNamespace(sec=message.timestamp.seconds, nanosec=message.timestamp.nanos)
            return _compressed(time, message.frame_id, message.format, message.data)
        message = _ros_message(topic, data)
        if topic.type == _FOXGLOVE:
            return _compressed(message.timestamp, message.frame_id, message.format, message.data)
        if topic.type == _FFMPEG:
            header = message.header
            return _compressed(header.stamp, header.frame_id, message.encoding, message.data)
    except _MALFORMED:
        return None
    return message


def _compressed(time: Any, frame_id: str, format: str, data: Any) -> Any:
    header = SimpleNamespace(stamp=time, frame_id=frame_id)
    return SimpleNamespace(header=header, format=format, data=data)


def _ros_message(topic: Topic, data: bytes) -> Any:
    name = _SAME_AS.get(topic.type, topic.type)
    foreign = name in _FIELDS or name in detectors.TYPES
    types = _types(topic.serialization, name, topic.definition) if foreign else None
    types = types or _standard_types(topic.serialization)
    if topic.serialization == "cdr":
        return types.deserialize_cdr(data, name)
    # The RealSense and Orbbec recorders append fields of their own, which rosbags would refuse.
    definition = types.get_msgdef(name)
    return definition.deserialize_ros1(data, 0, definition.cls, types)[0]


@cache
def _standard_types(serialization: str) -> Typestore:
    types = get_typestore(SERIALIZATIONS[serialization])
    if TRANSFORMS[0] not in types.types:
        fields = "geometry_msgs/TransformStamped[] transforms"
        types.register(get_types_from_msg(fields, TRANSFORMS[0]))
    return types


@cache
def _types(serialization: str, name: str, definition: bytes) -> Typestore:
    """The bag's own definition comes first, since these types have changed between releases."""
    types = get_typestore(SERIALIZATIONS[serialization])
    found = get_types_from_msg(definition.decode(), name) if definition else {}
    for other, fields in _FIELDS.items():
        found = get_types_from_msg(fields.replace(", ", "\n"), other) | found
    types.register({key: value for key, value in found.items() if key not in types.types})
    return types


@cache
def _protobuf_class(name: str, definition: bytes) -> Any:
    files = descriptor_pb2.FileDescriptorSet.FromString(definition).file
    return message_factory.GetMessages(files)[name]
