"""A TF frame for each named object whose place is known."""

import itertools
from collections.abc import Mapping

from builtin_interfaces.msg import Time
from geometry_msgs.msg import TransformStamped
from rclpy.node import Node
from rclpy.serialization import serialize_message
from tf2_msgs.msg import TFMessage

from follower_ros.core.encounter import SECOND
from follower_ros.core.identity import name_key
from follower_ros.core.place import Vector
from follower_ros.recognition.places.cache import Located
from follower_ros.recognition.places.frames import frame_of, gone_frame

_Frame = tuple[str, Vector]
"""The parent frame, and the position in it."""

_PER_MESSAGE = 500
_WITHDRAWAL = 3 * SECOND
"""By the ROS clock, which may stand still: tf2 ignores a transform with a stamp that it has."""
_UNSTAMPED = Time(sec=-0x01020305, nanosec=0xFAF9F8FF)
"""Bytes that occur in no frame name and in no plausible coordinate."""


class ObjectFrames:
    """tf2 answers for ever with a frame's last transform. So a frame is withdrawn by moving it
    to a parent outside the robot's tree, and a look-up then fails.

    Messages are kept serialised and only stamped anew, since rclpy takes 20 µs for a transform.
    """

    def __init__(self, node: Node) -> None:
        self._node = node
        self.publisher = node.create_publisher(TFMessage, "/tf", 100)
        self._nowhere: _Frame = gone_frame(node.get_namespace()), Vector()
        self._frames: dict[str, _Frame] = {}
        """By name. Their order stays, so that a move changes one message."""
        self._withdrawn: dict[str, int] = {}
        """Since when."""
        self._transforms: dict[tuple[str, _Frame], TransformStamped] = {}
        self._messages: dict[tuple[tuple[str, _Frame], ...], bytes] = {}

    def show(self, objects: Mapping[str, Located]) -> None:
        now = self._node.get_clock().now().nanoseconds
        frames = {
            name: (location.place.frame_id, location.place.position)
            for name, location in objects.values()
            if name and not (location.gone or location.doubtful)
        }
        lost = self._frames.keys() - frames.keys()
        self._withdrawn = {name: self._withdrawn.get(name, now) for name in lost}
        self._frames |= frames | dict.fromkeys(lost, self._nowhere)
        # "Mug" has the frame that "mug" had.
        if lost:
            keys = set(map(name_key, frames))
            self._drop([name for name in lost if name_key(name) in keys])
        self._serialise()

    def publish(self) -> None:
        now = self._node.get_clock().now()
        blank, stamp = (_without_header(time) for time in (_UNSTAMPED, now.to_msg()))
        for message in self._messages.values():
            self.publisher.publish(message.replace(blank, stamp))
        if told := [
            n for n, at in self._withdrawn.items() if abs(now.nanoseconds - at) > _WITHDRAWAL
        ]:
            self._drop(told)
            self._serialise()

    def _drop(self, names: list[str]) -> None:
        for name in names:
            del self._frames[name], self._withdrawn[name]

    def _serialise(self) -> None:
        known, kept, frames = self._transforms, self._messages, iter(self._frames.items())
        self._transforms = {f: known.get(f) or self._transform(*f) for f in self._frames.items()}
        self._messages = {}
        while batch := tuple(itertools.islice(frames, _PER_MESSAGE)):
            self._messages[batch] = kept.get(batch) or serialize_message(
                TFMessage(transforms=[self._transforms[frame] for frame in batch])
            )

    def _transform(self, name: str, frame: _Frame) -> TransformStamped:
        message = TransformStamped(child_frame_id=frame_of(name, self._node.get_namespace()))
        message.header.stamp, message.header.frame_id = _UNSTAMPED, frame[0]
        translation = message.transform.translation
        translation.x, translation.y, translation.z = frame[1]
        return message


def _without_header(time: Time) -> bytes:
    return bytes(serialize_message(time)[4:12])
