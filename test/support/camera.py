"""Drawn things in front of a camera, and that camera on a `Graph`."""

import array
from contextlib import contextmanager

import cv2
import numpy as np
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header

from follower_ros import srv
from follower_ros.core.encounter import SECOND
from follower_ros.nodes.convert import to_time
from support.graph import wait_for

SMALL_MODEL = {"threads": 1}
PERIOD = SECOND // 5
BEST_EFFORT = QoSProfile(depth=10, reliability=ReliabilityPolicy.BEST_EFFORT)


def raw(image, stamp=0):
    height, width = image.shape[:2]
    message = Image(width=width, height=height, step=3 * width, encoding="rgb8")
    message.header = Header(stamp=to_time(stamp), frame_id="lens")
    message.data = array.array("B", image.tobytes())
    return message


def jpeg(image, stamp=0):
    data = cv2.imencode(".jpg", np.ascontiguousarray(image[..., ::-1]))[1].tobytes()
    header = Header(stamp=to_time(stamp), frame_id="lens")
    return CompressedImage(header=header, format="jpeg", data=array.array("B", data))


@contextmanager
def beside(graph):
    """A node with a DDS participant of its own, since in one participant a topic has one type."""
    context = rclpy.Context()
    context.init(args=[], domain_id=graph.context.get_domain_id(), initialize_logging=False)
    node = rclpy.create_node("beside", context=context, namespace=graph.namespace)
    try:
        yield node
    finally:
        node.destroy_node()
        context.try_shutdown()


class Camera:
    """Publishes in lock step with the embedding node."""

    def __init__(self, graph, topic="image", make=raw, qos=10, node=None):
        self.graph, self.make, self.stamp = graph, make, 100 * SECOND
        self.node = node or graph.node
        kind = Image if make is raw else CompressedImage
        # First, or the node may get a frame before it knows that anyone waits for the receipt.
        self.handled = graph.listen(Header, "frames_handled")
        self.publisher = self.node.create_publisher(kind, topic, qos)
        wait_for(self.publisher.get_subscription_count, what=f"a subscriber of {topic}")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.node.destroy_publisher(self.publisher)

    def next(self, image):
        self.stamp += PERIOD
        return self.make(image, self.stamp)

    def send(self, message):
        self.publisher.publish(message)
        wait_for(lambda: message.header in self.handled, what="frames_handled")
        self.handled.clear()

    def show(self, *images):
        for image in images:
            self.send(self.next(image))

    def flush(self, seconds=0.0):
        return self.graph.call(srv.Capture, "capture", action="flush", seconds=seconds).result


class Health:
    """The latest diagnostics of one node."""

    def __init__(self, graph, name="/follower/embedding"):
        self._heard, self._name = graph.listen(DiagnosticArray, "/diagnostics"), name

    @property
    def message(self):
        return self._latest().message

    def __getitem__(self, key):
        return next(pair.value for pair in self._latest().values if pair.key == key)

    def _latest(self):
        def statuses():
            return [s for array in self._heard[:] for s in array.status if s.name == self._name]

        return wait_for(statuses, what=f"diagnostics of {self._name}")[-1]
