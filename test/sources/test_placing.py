"""A place is right, or absent with the cause."""

import re
from contextlib import nullcontext

import numpy as np
import pytest

from follower_ros.errors import InvalidInput
from follower_ros.sources.camera_info import camera_model
from follower_ros.sources.opening import open_input
from follower_ros.sources.settings import SourceSettings
from support.rig import OPTICAL, WALL, Rig, info, jpeg_copy, tf, yaw

PITCHED = (0, np.sin(0.45), 0, np.cos(0.45))
NEAR_CORNER = np.full((48, 64), 1000, "<f4")
NEAR_CORNER[:20, :20] = 120
TENTHS = np.full((48, 64), 10_000, "<u2")


def depth_lens(x):
    return [("/tf_static", tf(0, "camera_link", "depth_optical", (0, x, 0), OPTICAL))]


def second(topic, parent="odom", position=(0.5, 0.12, 0), rotation=(0, 0, 0, 1), lag=0, period=1):
    """Another publisher of the base's pose."""
    return lambda now: (
        [(topic, tf(now - lag, parent, "base_link", position, rotation))]
        * (round(20 * now) % period == 0)
    )


def copies(now):
    return [
        ("/depth/image/compressed", jpeg_copy(now, "camera_optical", "16UC1; jpeg compressed ")),
        (
            "/colour/image/compressedDepth",
            jpeg_copy(now, "camera_optical", "bgr8; compressedDepth"),
        ),
    ] + [("/colour/image/compressed", jpeg_copy(now, "camera_optical", "jpeg"))] * (now == 1)


def read(path, topic=None, **settings):
    """What the middle of each frame shows, in the map, and the warnings."""
    bag, points = open_input(path, topic, settings=SourceSettings(**settings)), []
    for frame in bag.frames():
        if frame.depth is not None and frame.camera and frame.pose:
            points.append(frame.pose.apply([0, 0, frame.depth[24, 32]]))
    return points, " ".join(bag.warnings)


RIGHT = {
    "plain": (Rig(), {}),
    "body frame with an optical child": (Rig(frame="camera_link"), {}),
    "optical frame by another name": (
        Rig(frame="lens", once=[("/tf_static", tf(0, "camera_link", "lens", rotation=OPTICAL))]),
        {},
    ),
    "frame that TF lacks": (Rig(frame="robot/rgbd"), {"optical_frame": "camera_optical"}),
    "tenths of a millimetre": (Rig(depth=TENTHS), {"depth_scale": 0.0001}),
    "floats in millimetres": (Rig(depth=NEAR_CORNER), {"depth_scale": 0.001}),
    "late map": (Rig(map_lag=6), {}),
    "map that catches up as the frame's patience ends": (Rig(map_lag=1.7), {}),
    "base in a namespace": (Rig(base="/r1"), {}),
    "another robot": (Rig(each=second("/r2/tf")), {}),
    "publishers that agree": (Rig(each=second("/tf", position=(0.501, 0, 0), lag=0.02)), {}),
    "every transport": (Rig(each=copies), {}),
    "depth by another name": (Rig(depth_frame="depth_optical", once=depth_lens(0)), {}),
    "crop": (Rig(lens={"lens": (60, 64, 48), "size": (128, 96), "roi": (0, 0, 48, 64)}), {}),
}
ABSENT = {
    "body frame": (Rig(frame="camera_link", optical_link=False), "optical_frame"),
    "pitched body frame": (
        Rig(frame="camera_link", optical_link=False, mount=PITCHED),
        "optical_frame",
    ),
    "body frame that looks down": (
        Rig(frame="camera_link", optical_link=False, mount=(0, 0.5**0.5, 0, 0.5**0.5)),
        "optical_frame",
    ),
    "K of half the size": (Rig(lens={"lens": (30, 16, 12)}), "does not fit"),
    "floats in millimetres": (Rig(depth=NEAR_CORNER), "/depth/image.*depth_scale"),
    "whole metres": (Rig(depth=np.ones((48, 64), "<u2")), "depth_scale"),
    "two publishers": (Rig(each=second("/tf", lag=0.02)), "odom to base_link has two"),
    "at one stamp": (Rig(each=second("/tf")), "two publishers"),
    "a second apart": (Rig(each=second("/tf", lag=1)), "two publishers"),
    "a slower one": (Rig(each=second("/tf", lag=0.02, period=10)), "two publishers"),
    "of the heading": (Rig(each=second("/tf", "odom", (0.5, 0, 0), yaw(0.2))), "two publishers"),
    "of two parents": (Rig(each=second("/tf", "map")), "two publishers"),
    "two static ones": (
        Rig(once=[("/tf_static", tf(0, "base_link", "camera_link", (0, 0, 1.2)))]),
        "two publishers",
    ),
    "late odometry": (Rig(odometry_lag=2), "odom to base_link is .* behind"),
    "clock ahead": (Rig(map_lag=-1e6, odometry_lag=-1e6), "clocks"),
    "clock behind": (Rig(map_lag=900, odometry_lag=900), "clocks"),
    "two robots": (Rig(base="/r1", each=second("/r2/tf")), "/r1/ and /r2/"),
    "depth of the next lens": (
        Rig(depth_frame="depth_optical", once=depth_lens(0.015)),
        "not registered",
    ),
    "depth of a wider lens": (
        Rig(
            depth_frame="depth_optical",
            once=[*depth_lens(0), ("/depth/camera_info", info(0, "depth_optical", (40, 32, 24)))],
        ),
        "another K",
    ),
}


@pytest.mark.parametrize(("rig", "settings"), RIGHT.values(), ids=RIGHT)
def test_a_sound_camera_is_placed_without_a_warning(tmp_path, rig, settings):
    points, warnings = read(rig.record(tmp_path / "bag"), **settings)
    assert not warnings
    np.testing.assert_allclose(points, [WALL] * 20, atol=0.005)


@pytest.mark.parametrize(("rig", "cause"), ABSENT.values(), ids=ABSENT)
def test_a_place_that_could_be_wrong_is_absent_with_the_cause(tmp_path, rig, cause):
    points, warnings = read(rig.record(tmp_path / "bag"))
    assert not points
    assert re.search(cause, warnings)


@pytest.mark.parametrize("per_metre", [10_000, 4000, 100])
def test_depth_that_may_be_in_other_units_names_depth_scale(tmp_path, per_metre):
    rig = Rig(depth=np.full((48, 64), per_metre, "<u2"))
    assert "depth_scale" in read(rig.record(tmp_path / "bag"))[1]


def test_one_of_two_robots_is_picked_by_its_topic(tmp_path):
    path = Rig(base="/r1", each=second("/r2/tf")).record(tmp_path / "bag")
    np.testing.assert_allclose(read(path, "/colour/image,/r1/tf")[0], [WALL] * 20, atol=0.005)


def test_a_later_part_of_a_split_bag_says_where_the_static_transforms_are(tmp_path):
    (file,) = Rig().record(tmp_path / "bag", static=False).glob("*.mcap")
    assert "first file, day_0.mcap" in read(file.rename(tmp_path / "day_3.mcap"))[1]


@pytest.mark.parametrize(
    ("middle", "size", "fits"),
    [
        ((350, 215), (640, 480), True),
        ((609, 172), (1242, 375), True),
        ((400, 240), (640, 480), True),
        ((320, 240), (848, 480), False),
        ((320, 240), (800, 600), False),
        ((640, 360), (640, 480), False),
        ((960, 540), (1280, 720), False),
    ],
)
def test_a_k_of_another_resolution_is_told_from_an_off_centre_lens(middle, size, fits):
    with nullcontext() if fits else pytest.raises(InvalidInput, match="does not fit"):
        assert camera_model(info(0, "lens", (600, *middle), size), False).cx == middle[0]
