"""Bags of any format, written by other people's libraries from the frames that a test gives."""

import numpy as np
from mcap.writer import CompressionType
from mcap.writer import Writer as McapWriter
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

from follower_ros.core.encounter import SECOND
from follower_ros.tools.synthetic.footage import jpeg

RAW, COMPRESSED = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
TOPIC = "/camera/image"
_DELAY = SECOND // 50  # a recorder gets a frame later than the camera stamped it


def raw(frame, **changes):
    """A frame as (type, stamp, fields)."""
    height, width = frame.image.shape[:2]
    layout = {"height": height, "width": width, "step": 3 * width, "is_bigendian": 0}
    fields = {"encoding": "rgb8", "data": frame.image.tobytes(), **layout}
    return RAW, frame.stamp, fields | changes


def compressed(frame, **changes):
    return COMPRESSED, frame.stamp, {"format": "jpeg", "data": jpeg(frame.image)} | changes


def write_bag(path, frames, kind="mcap"):
    """A bag with the frames as raw images on TOPIC. Returns its path."""
    return write_topics(path, {TOPIC: [raw(frame) for frame in frames]}, kind)


def write_topics(path, topics, kind="mcap"):
    """`topics` maps names to what `raw` and `compressed` return. `kind` is FORMAT[-COMPRESSION]:

    mcap or sqlite3 (-file, -message): a ROS 2 folder. ros1 (-bz2, -lz4): a .bag file.
    mcap1 or mcap2 (-zstd, -lz4): a bare MCAP file of that ROS version's profile, in small chunks.
    """
    form, _, compression = kind.partition("-")
    ros1 = form.endswith("1")
    types = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_JAZZY)
    rows = [
        (message[1] + _DELAY, topic, message[0], _serialized(types, ros1, *message))
        for topic, messages in topics.items()
        for message in messages
    ]
    rows.sort(key=lambda row: row[0])
    if form in ("mcap1", "mcap2"):
        _write_bare_mcap(path, rows, types, ros1, compression)
        return path
    with (_ros1_writer if ros1 else _ros2_writer)(path, form, compression) as writer:
        connections = {}
        for received, topic, name, data in rows:
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, name, typestore=types)
            writer.write(connections[topic], received, data)
    return path


def _serialized(types, ros1, name, stamp, fields):
    time = types.types["builtin_interfaces/msg/Time"](*divmod(stamp, SECOND))
    header = types.types["std_msgs/msg/Header"](*([0] if ros1 else []), time, "lens")
    fields = fields | {"data": np.frombuffer(fields["data"], np.uint8)}
    message = types.types[name](header=header, **fields)
    return bytes((types.serialize_ros1 if ros1 else types.serialize_cdr)(message, name))


def _ros1_writer(path, _, compression):
    writer = rosbag1.Writer(path)
    writer.chunk_threshold = 20_000
    if compression:
        writer.set_compression(rosbag1.Writer.CompressionFormat[compression.upper()])
    return writer


def _ros2_writer(path, form, compression):
    writer = rosbag2.Writer(path, version=9, storage_plugin=rosbag2.StoragePlugin[form.upper()])
    if compression:
        mode = rosbag2.CompressionMode[compression.upper()]
        writer.set_compression(mode, rosbag2.CompressionFormat.ZSTD)
    return writer


def _write_bare_mcap(path, rows, types, ros1, compression):
    with path.open("wb") as file:
        packing = CompressionType[compression.upper() or "NONE"]
        writer = McapWriter(file, chunk_size=20_000, compression=packing)
        writer.start(profile="ros1" if ros1 else "ros2")
        channels = {}
        for received, topic, name, data in rows:
            if topic not in channels:
                definition = types.generate_msgdef(name, 1 if ros1 else 2)[0].encode()
                spelt = (name.replace("/msg", ""), "ros1msg") if ros1 else (name, "ros2msg")
                schema = writer.register_schema(*spelt, definition)
                channels[topic] = writer.register_channel(topic, "ros1" if ros1 else "cdr", schema)
            writer.add_message(channels[topic], received, data, received)
        writer.finish()
