"""The embedding node's feeds over DDS, as `follower doctor` hears them."""

import itertools
import sys

import numpy as np
import pytest
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import CameraInfo, Image
from tf2_msgs.msg import TFMessage

from support.graph import Graph
from support.rig import TYPES, Rig, tf

KINDS = {kind.__name__: kind for kind in (CameraInfo, Image, TFMessage)}
LATCHED = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)
DOCTOR = """
from follower_ros.cli.checkup import camera
from follower_ros.vision.camera_settings import EmbeddingSettings
print(list(camera("/colour/image", "/depth/image", "follower", EmbeddingSettings()))[-1])
"""


def broadcast(node, rig):
    publishers, ticks = {}, itertools.count()

    def send(pairs):
        for topic, message in pairs:
            kind = message.__msgtype__
            if topic not in publishers:
                own = KINDS[kind.rpartition("/")[2]]
                publishers[topic] = node.create_publisher(own, topic, LATCHED)
            publishers[topic].publish(bytes(TYPES.serialize_cdr(message, kind)))

    send(rig.static())
    node.create_timer(0.05, lambda: send(rig.tick(next(ticks))))


@pytest.mark.parametrize(
    ("rig", "finding"),
    [
        (Rig(base="/r1", map_lag=2), "place things in map"),
        (Rig(depth=np.full((48, 64), 10_000, "<u2")), "depth_scale"),
        (Rig(each=lambda now: [("/tf", tf(now, "odom", "base_link"))]), "two publishers"),
    ],
    ids=["namespaced and late", "tenths of a millimetre", "two publishers"],
)
def test_the_doctor_judges_depth_and_transforms_as_the_node_does(tmp_path, rig, finding):
    with Graph(tmp_path) as graph:
        broadcast(graph.node, rig)
        doctor = graph.spawn(sys.executable, "-c", DOCTOR)
        doctor.wait_for_output("Finding")
        assert finding in doctor.output
