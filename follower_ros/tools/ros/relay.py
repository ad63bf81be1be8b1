"""Publishes the depth, camera model and transforms that belong to a player's frames."""

import array
import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from geometry_msgs.msg import Quaternion, TransformStamped, Vector3
from numpy.typing import NDArray
from rclpy.context import Context
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, Image, RegionOfInterest
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from follower_ros.core.camera import CameraModel
from follower_ros.core.encounter import SECOND
from follower_ros.core.observation import Observation
from follower_ros.nodes import runner
from follower_ros.nodes.calls import DEEP, LATEST
from follower_ros.nodes.convert import from_time, to_time
from follower_ros.nodes.embedding.geometry import camera_info_topic
from follower_ros.nodes.spinner import Spinner
from follower_ros.sources.synchronizer import Lookup
from follower_ros.sources.transforms import Transform

_PATIENCE = 5.0
_SENT_AHEAD = SECOND
"""Transforms go out up to this long before their frame, whose stamp may yet prove wrong."""


class Relay:
    """A bag's transforms go out as they were recorded, and a known pose as one transform."""

    def __init__(self, spinner: Spinner, lock_step: bool) -> None:
        node = spinner.node
        self._depth = node.create_publisher(Image, "depth", 10)
        apart, resolved = _second_participant(node), node.resolve_topic_name
        self._info = apart.create_publisher(CameraInfo, camera_info_topic(node), 10)
        self._tf = apart.create_publisher(TFMessage, resolved("/tf"), DEEP)
        self._tf_static = apart.create_publisher(TFMessage, resolved("/tf_static"), LATEST)
        self._publishers = (self._depth, self._info, self._tf, self._tf_static)
        self._spinner, self._received = spinner, 0
        self._receipts = None
        if lock_step:
            self._receipts = node.create_subscription(
                Header, "depth_received", self._on_receipt, DEEP
            )
        self._static: list[Transform] = []
        self._depth_stamp: int | None = None
        self._shift, self._shifted_at = 0, -math.inf

        def listeners(topic: str) -> set[str]:
            return {one.node_name for one in node.get_subscriptions_info_by_topic(topic)}

        def connected() -> bool:
            """An embedding node subscribes to the rest once it has seen that there is depth."""
            own = self._receipts
            if own and node.count_publishers(own.topic_name) > own.get_publisher_count():
                return False
            handlers = node.get_publishers_info_by_topic(node.resolve_topic_name("frames_handled"))
            awaited = {one.node_name for one in handlers} & listeners(self._depth.topic_name)
            return all(
                awaited <= listeners(one.topic_name)
                and one.get_subscription_count() >= node.count_subscribers(one.topic_name)
                for one in self._publishers
            )

        spinner.wait(connected, _PATIENCE)

    def send(self, frame: Observation) -> None:
        """At most one message a topic, so that no subscriber's queue overflows."""
        if isinstance(frame.geometry, Lookup):
            transforms, depth = self._recorded(frame, frame.geometry)
            camera, recorded = frame.geometry.recorded_camera() or (None, None)
        else:
            camera, recorded = frame.camera, None
            transforms = [Transform(frame.frame_id, frame.stamp, frame.pose)] if frame.pose else []
            depth = None if frame.depth is None else (frame.stamp, frame.depth)
        if static := [one for one in transforms if one.static]:
            children = {one.child for one in static}
            self._static = [one for one in self._static if one.child not in children] + static
            self._tf_static.publish(_transforms(self._static))
        if moving := [one for one in transforms if not one.static]:
            self._tf.publish(_transforms(moving))
        if camera:
            self._info.publish(_camera_info(_header(frame.stamp, frame.frame_id), camera, recorded))
        if depth and depth[0] != self._depth_stamp:
            self._depth_stamp = depth[0]
            self._depth.publish(_depth_image(_header(depth[0], frame.frame_id), depth[1]))

    def _recorded(
        self, frame: Observation, lookup: Lookup
    ) -> tuple[list[Transform], tuple[int, NDArray[Any]] | None]:
        """Where a frame's stamp was mended, the others are moved with it."""
        shift = frame.stamp - lookup.stamp
        if shift != self._shift:
            self._shift, self._shifted_at = shift, frame.stamp
        transforms = [one._replace(stamp=one.stamp + shift) for one in lookup.new_transforms()]
        depth = lookup.recorded_depth()
        if depth is None or 0 <= frame.stamp - self._shifted_at < _SENT_AHEAD:
            return transforms, None
        return transforms, (depth[0] + shift, depth[1])

    def wait_until_received(self) -> None:
        """The depth goes out last and is by far the largest, so its receipt stands for all."""
        if (
            self._depth_stamp is not None
            and self._receipts
            and self._receipts.get_publisher_count()
        ):
            self._spinner.wait(lambda: self._received == self._depth_stamp, _PATIENCE)

    def _on_receipt(self, header: Header) -> None:
        self._received = from_time(header.stamp)


def _second_participant(node: Node) -> Node:
    """A node for the small messages, which ends with the given one's context.

    In Fast DDS, a participant's frames overwrite its unread small messages in shared memory. Those
    are sent again only at the next heartbeat, so transforms would come up to three seconds late.
    """
    context = Context()
    runner.initialise([], context)
    name = f"{node.get_name()}_geometry"
    apart = Node(
        name, context=context, namespace=node.get_namespace(), start_parameter_services=False
    )

    def end() -> None:
        apart.destroy_node()
        context.try_shutdown()

    node.context.on_shutdown(end)
    return apart


def _header(stamp: int, frame_id: str) -> Header:
    return Header(stamp=to_time(stamp), frame_id=frame_id)


def _transforms(transforms: Iterable[Transform]) -> Any:
    message = TFMessage()
    for child, stamp, pose, _ in transforms:
        one = TransformStamped(header=_header(stamp, pose.frame_id), child_frame_id=child)
        x, y, z = map(float, pose.translation)
        one.transform.translation = Vector3(x=x, y=y, z=z)
        x, y, z, w = map(float, pose.rotation)
        one.transform.rotation = Quaternion(x=x, y=y, z=z, w=w)
        message.transforms.append(one)
    return message


def _camera_info(header: Header, camera: CameraModel, recorded: Any) -> CameraInfo:
    """A recorded crop stays a crop, since its principal point may be far from its middle."""
    roi = RegionOfInterest()
    if recorded and recorded.roi.width:
        x, y = int(recorded.roi.x_offset), int(recorded.roi.y_offset)
        roi = RegionOfInterest(x_offset=x, y_offset=y, width=camera.width, height=camera.height)
        sensor = {"width": recorded.width, "height": recorded.height}
        camera = replace(camera, cx=camera.cx + x, cy=camera.cy + y, **sensor)
    k = camera.matrix.tolist()
    model = "rational_polynomial" if len(camera.distortion) > 5 else "plumb_bob"
    return CameraInfo(
        header=header,
        width=camera.width,
        height=camera.height,
        roi=roi,
        distortion_model="equidistant" if camera.fisheye else model,
        d=list(camera.distortion) or [0.0] * 5,
        k=[value for row in k for value in row],
        r=[1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0],
        p=[value for row in k for value in (*row, 0.0)],
    )


def _depth_image(header: Header, depth: NDArray[Any]) -> Image:
    """The numbers stay as they are, so that the node's depth_scale means what it would live."""
    height, width = depth.shape
    whole = depth.dtype.kind != "f"
    values = depth.clip(0, None).astype("<u2") if whole else depth.astype("<f4")
    return Image(
        header=header,
        height=height,
        width=width,
        encoding="16UC1" if whole else "32FC1",
        step=values[0].nbytes,
        data=array.array("B", values.tobytes()),
    )
