"""Oriented boxes, from a box alone and from a mask."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from follower_ros.core.encounter import Box
from follower_ros.core.observation import KnownGeometry, Observation
from follower_ros.core.pose import Pose
from follower_ros.vision.locating import locate
from follower_ros.vision.solids import solid_of
from follower_ros.vision.surfaces import Surfaces
from support.tabletop import CAMERA, SIZE, Block, box_of, depth_of, looking_at

BOOK = Block(0, 0, (0.24, 0.16, 0.05))


def turned(yaw):
    return Pose("map", (3, -2, 0.7), (0, 0, math.sin(yaw / 2), math.cos(yaw / 2)))


def heading_error(box, yaw):
    x, y, _ = Pose("", rotation=box.rotation).matrix[:, 0]
    return abs(math.remainder(math.atan2(y, x) - yaw, math.pi))


def solid(blocks, pose, believed, leak=0):
    depth = depth_of(blocks, pose)
    mask = depth < depth_of(blocks[1:], pose) - 1e-4
    mask |= np.roll(mask, -leak, axis=0)
    image = np.zeros((*SIZE[::-1], 3), np.uint8)
    frame = Observation(0, image.view, "lens", geometry=KnownGeometry(depth, CAMERA, believed))
    return solid_of(frame, mask, Surfaces(frame, Box(0, 0, *SIZE), [box_of(blocks[0], pose)]))


@settings(max_examples=15)
@given(st.floats(-3, 3), st.floats(-3, 3))
def test_a_mask_gives_a_box_that_fits_and_stands_on_the_table(bearing, yaw):
    pose = looking_at(0, 0, 0.7, bearing, 0.8)
    found = solid([BOOK], pose, turned(yaw) @ pose, leak=2)
    assert found.box.size == pytest.approx(BOOK.size, abs=0.012)
    assert found.box.centre == pytest.approx((3, -2, 0.725), abs=0.006)
    assert heading_error(found.box, yaw) < 0.05
    assert np.append(*found.plane) == pytest.approx((0, 0, 1, -0.7), abs=0.01)
    assert not found.cover.any()


def test_without_a_map_the_box_is_upright_on_its_plane():
    pose = looking_at(0, 0, 0.7, 0.4, 0.8)
    found = solid([BOOK], pose, None)
    assert (found.frame_id, found.box.size) == ("lens", pytest.approx(BOOK.size, abs=0.012))
    assert (pose @ Pose("", rotation=found.box.rotation)).matrix[2, 2] > 0.999


@pytest.mark.parametrize(("x", "covered"), [(0.0, True), (0.16, False)])
def test_only_what_is_on_top_covers_it(x, covered):
    pose = looking_at(0, 0, 0.7, 0.5, 0.8)
    assert solid([BOOK, Block(x, 0, (0.07, 0.07, 0.15))], pose, pose).cover.any() == covered


@given(st.floats(-3, 3), st.floats(-3, 3))
def test_the_box_of_every_place_stands_on_its_plane(bearing, yaw):
    block, pose = Block(0, 0, (0.2, 0.08, 0.12)), looking_at(0, 0, 1, bearing, 0.7)
    box = locate(box_of(block, pose), depth_of([block], pose), CAMERA, turned(yaw) @ pose, True).box
    assert box.centre.z - box.size.z / 2 == pytest.approx(0.7, abs=0.005)
    assert box.size == pytest.approx(block.size, abs=0.06)
    assert heading_error(box, yaw) < 0.35
