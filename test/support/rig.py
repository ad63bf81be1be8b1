"""A robot's depth camera before a wall, as ROS messages with whatever fault a test gives them."""

import math
from dataclasses import dataclass, field

import numpy as np
from rosbags import rosbag2
from rosbags.typesys import Stores, get_typestore

from follower_ros.core.encounter import SECOND
from follower_ros.tools.synthetic.footage import jpeg

TYPES = get_typestore(Stores.ROS2_JAZZY)
START = 1000.0
OPTICAL = (-0.5, 0.5, -0.5, 0.5)
WALL = (2.5, 2.0, 0.8)
"""Where the middle of the picture is in the map."""
PICTURE = np.random.default_rng(0).integers(256, size=(48, 64, 3), dtype=np.uint8)


def make(kind, *values, **fields):
    package, name = kind.split("/")
    return TYPES.types[f"{package}/msg/{name}"](*values, **fields)


def header(seconds, frame):
    time = make("builtin_interfaces/Time", *divmod(round((START + seconds) * SECOND), SECOND))
    return make("std_msgs/Header", time, frame)


def yaw(angle):
    return 0.0, 0.0, math.sin(angle / 2), math.cos(angle / 2)


def tf(seconds, parent, child, position=(0, 0, 0), rotation=(0, 0, 0, 1)):
    motion = make(
        "geometry_msgs/Transform",
        make("geometry_msgs/Vector3", *position),
        make("geometry_msgs/Quaternion", *rotation),
    )
    one = make("geometry_msgs/TransformStamped", header(seconds, parent), child, motion)
    return make("tf2_msgs/TFMessage", [one])


def image(seconds, frame, values, encoding):
    data = np.frombuffer(values.tobytes(), np.uint8)
    layout = (*values.shape[:2], encoding, 0, values[0].nbytes)
    return make("sensor_msgs/Image", header(seconds, frame), *layout, data)


def jpeg_copy(seconds, frame, format):
    data = np.frombuffer(jpeg(PICTURE), np.uint8)
    return make("sensor_msgs/CompressedImage", header(seconds, frame), format, data)


def info(seconds, frame, lens=(60, 31.5, 23.5), size=(64, 48), roi=(0, 0, 0, 0)):
    f, cx, cy = lens
    k, region = np.array([f, 0, cx, 0, f, cy, 0, 0, 1.0]), (*roi, False)
    rest = (k, np.eye(3).ravel(), np.zeros(12), 0, 0, make("sensor_msgs/RegionOfInterest", *region))
    start = (header(seconds, frame), *size[::-1], "plumb_bob", np.zeros(5))
    return make("sensor_msgs/CameraInfo", *start, *rest)


@dataclass
class Rig:
    frame: str = "camera_optical"
    depth_frame: str = ""
    depth: np.ndarray = field(default_factory=lambda: np.full((48, 64), 1000, "<u2"))
    lens: dict = field(default_factory=dict)
    mount: tuple = (0, 0, 0, 1)
    optical_link: bool = True
    base: str = ""
    """The namespace of the base's transforms."""
    map_lag: float = 0.0
    odometry_lag: float = 0.0
    once: list = field(default_factory=list)
    """Further (topic, message) pairs at the start."""
    each: object = lambda seconds: []
    """Further pairs at each tick."""

    def static(self):
        yield f"{self.base}/tf_static", tf(0, "base_link", "camera_link", (0, 0, 0.8), self.mount)
        if self.optical_link:
            yield "/tf_static", tf(0, "camera_link", "camera_optical", rotation=OPTICAL)
        yield from self.once

    def tick(self, number):
        """Transforms at 20 Hz, and frames at 5."""
        now = number / 20
        yield f"{self.base}/tf", tf(now - self.map_lag, "map", "odom", (1, 2, 0))
        yield f"{self.base}/tf", tf(now - self.odometry_lag, "odom", "base_link", (0.5, 0, 0))
        yield from self.each(now)
        if number % 4 == 3:
            encoding = "32FC1" if self.depth.dtype.kind == "f" else "16UC1"
            yield "/depth/image", image(now, self.depth_frame or self.frame, self.depth, encoding)
            yield "/colour/camera_info", info(now, self.frame, **self.lens)
            yield "/colour/image", image(now, self.frame, PICTURE, "rgb8")

    def record(self, path, static=True):
        ticks = [self.static() if static else [], *map(self.tick, range(80))]
        with rosbag2.Writer(path, version=9, storage_plugin=rosbag2.StoragePlugin.MCAP) as writer:
            topics = {}
            for number, pairs in enumerate(ticks):
                for order, (topic, message) in enumerate(pairs):
                    kind = message.__msgtype__
                    if topic not in topics:
                        topics[topic] = writer.add_connection(topic, kind, typestore=TYPES)
                    at = round((START + number / 20) * SECOND) + order
                    writer.write(topics[topic], at, TYPES.serialize_cdr(message, kind))
        return path
