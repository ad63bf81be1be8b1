import math
from types import SimpleNamespace as Fields

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rosbags import rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from follower_ros.core.encounter import Box
from follower_ros.core.observation import Canvas
from follower_ros.sources.detectors import MAX_DETECTIONS, DetectionReader
from follower_ros.sources.opening import open_input
from follower_ros.sources.settings import SourceSettings

HD = (1280, 720)
LEFT, RIGHT = (20, 60, 100, 100), (500, 70, 100, 100)


def entry(box, id="", label="cup", score=0.9):
    x, y, width, height = box
    centre = Fields(position=Fields(x=x + width / 2, y=y + height / 2), theta=0.0)
    results = [Fields(hypothesis=Fields(class_id=label, score=score))]
    return Fields(bbox=Fields(center=centre, size_x=width, size_y=height), id=id, results=results)


def read(reader, *entries):
    reading = reader.read(Fields(detections=list(entries)))
    reader.compare(reading, HD)
    return reading.followed


def reader(**settings):
    return DetectionReader(SourceSettings(**settings))


@pytest.mark.parametrize(
    ("size", "fit", "given"),
    [
        (0, "letterbox", (640, 180, 320, 360)),
        (0, "letterbox", (0.5, 0.25, 0.25, 0.5)),
        (640, "letterbox", (320, 230, 160, 180)),
        (640, "letterbox", (0.5, 230 / 640, 0.25, 180 / 640)),
        (640, "corner", (320, 90, 160, 180)),
        (640, "stretch", (320, 160, 160, 320)),
        (360, "crop", (180, 90, 160, 180)),
    ],
)
def test_boxes_come_out_in_the_cameras_pixels(size, fit, given):
    one = reader(detector_width=size, detector_height=size, detector_fit=fit)
    assert read(one, entry(given))[0].box_in(HD) == Box(640, 180, 320, 360)


@given(st.tuples(*[st.integers(64, 2000)] * 4), st.sampled_from(["letterbox", "crop", "stretch"]))
def test_the_middle_of_the_detectors_picture_is_the_middle_of_the_frame(sizes, fit):
    width, height, *frame = sizes
    box = Canvas(width, height, fit).to_frame(Box(0, 0, width, height), tuple(frame))
    assert math.dist((2 * box.x + box.width, 2 * box.y + box.height), frame) <= 3


@pytest.mark.parametrize(
    ("box", "words"),
    [
        ((900, 800, 100, 100), "outside the frame of 1280 x 720"),
        ((540, 300, 100, 100), "end at pixel 640"),
        ((300, 300, 100, 100), None),
    ],
)
def test_boxes_that_seem_to_be_of_another_picture_are_reported(box, words):
    one = reader()
    for _ in range(20):
        read(one, entry(box))
    assert words in one.problem if words else not one.problem


@pytest.mark.parametrize(
    ("messages", "tracks"),
    [
        ([[entry(LEFT, "41", "41")]], [""]),
        ([[entry(LEFT, "41")], [entry(RIGHT, "41")]], [""]),
        ([[entry(LEFT, "41"), entry(RIGHT, "41")], [entry(RIGHT, "41")]], [""]),
        ([[entry(LEFT, "7")], [entry((30, 65, 100, 100), "7")]], ["7"]),
        ([[entry(LEFT, "7"), entry(RIGHT, "8")], [entry(RIGHT, "7")]], ["7"]),
    ],
)
def test_an_id_is_a_track_only_while_it_behaves_like_one(messages, tracks):
    one = reader()
    *_, last = (read(one, *entries) for entries in messages)
    assert [found.track for found in last] == tracks


def test_people_are_left_out_and_the_likeliest_comes_first():
    people = [entry(LEFT, label=label) for label in ("Person", "human face", "hand")]
    crowd = [entry(LEFT, score=0.2)] * MAX_DETECTIONS
    found = read(reader(), *people, *crowd, entry(RIGHT, score=0.5))
    assert [one.score for one in found[:2]] == [0.5, 0.2]
    assert [one.box for one in found] == [RIGHT] + [LEFT] * (MAX_DETECTIONS - 1)


def test_class_0_may_be_a_person_until_the_detector_shows_cocos_numbers():
    one, zero = reader(), entry(LEFT, label="0")
    assert [d.maybe_person for d in read(one, zero, entry(RIGHT, label="2"))] == [True, False]
    assert [found.box for found in read(one, zero, entry(RIGHT, label="41"))] == [RIGHT]
    assert not read(one, zero)
    assert not read(reader(detector_people="person"), zero)[0].maybe_person


def test_a_wrapped_array_is_read_like_a_plain_one():
    wrapped = Fields(detections=Fields(detections=[entry(LEFT)]))
    assert reader().read(wrapped).followed[0].box == LEFT


def test_a_bag_of_yolo_ros_is_read_by_its_own_definitions(tmp_path):
    types = get_typestore(Stores.ROS2_JAZZY)
    for name, fields in {
        "DetectionArray": "std_msgs/Header header, Detection[] detections",
        "Detection": "string class_name, float64 score, string id, BoundingBox2D bbox",
        "BoundingBox2D": "Pose2D center, Vector2 size",
        "Pose2D": "Vector2 position, float64 theta",
        "Vector2": "float64 x, float64 y",
    }.items():
        types.register(get_types_from_msg(fields.replace(", ", "\n"), f"yolo_msgs/msg/{name}"))
    make = Fields(**{name.rpartition("/")[2]: kind for name, kind in types.types.items()})
    header = make.Header(make.Time(5, 0), "lens")
    box = make.BoundingBox2D(make.Pose2D(make.Vector2(20.0, 20.0), 0.0), make.Vector2(10.0, 20.0))
    boxes = [make.Detection(label, 0.5, "", box) for label in ("person", "cup")]
    image = make.Image(header, 48, 64, "mono8", 0, 64, np.zeros(48 * 64, np.uint8))
    with rosbag2.Writer(tmp_path / "bag", version=9) as bag:
        for topic, message in {
            "/image": image,
            "/yolo": make.DetectionArray(header, boxes),
        }.items():
            connection = bag.add_connection(topic, message.__msgtype__, typestore=types)
            bag.write(connection, 5 * 10**9, types.serialize_cdr(message, message.__msgtype__))
    (frame,) = open_input(tmp_path / "bag", settings=SourceSettings(detector=True)).frames()
    assert [found.box for found in frame.detections] == [Box(15, 10, 10, 20)]
