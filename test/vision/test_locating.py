from dataclasses import dataclass, replace

import numpy as np
import pytest

from follower_ros.core.encounter import Box
from follower_ros.core.free_space import Shows
from follower_ros.core.observation import KnownGeometry
from follower_ros.core.pose import Pose
from follower_ros.vision.locating import locate
from follower_ros.vision.places import Locator
from support.points import point
from support.tabletop import CAMERA, Block, box_of, depth_of, frame, looking_at, step_at

MUG = Block(0, 0)
POSE = looking_at(0, 0)
RATE = 6


def error(place, block):
    return np.linalg.norm(place.position - block.centre)


def located(block, pose, others=(), camera=CAMERA):
    depth = depth_of([block, *others], pose, camera)
    return locate(box_of(block, pose, camera), depth, camera, pose)


@pytest.mark.parametrize("seed", range(12))
def test_the_centre_is_found_from_any_side_in_noisy_depth_with_holes(seed):
    rng = np.random.default_rng(seed)
    block = Block(*rng.uniform(-0.15, 0.15, 2), tuple(rng.uniform(0.06, 0.2, 3)))
    pose = looking_at(0, 0, rng.uniform(0.9, 2), rng.uniform(0, 7), rng.uniform(0.15, 1.4))
    depth = depth_of([block], pose)
    depth += rng.normal(size=depth.shape) * 0.002 * depth**2
    depth[rng.random(depth.shape) < 0.3] = np.nan
    place = locate(box_of(block, pose), depth, CAMERA, pose)
    assert error(place, block) < 0.05
    assert place.size == pytest.approx(block.size, abs=0.08)


def test_the_place_is_the_centre_and_not_the_face_that_is_seen():
    crate = Block(0, 0, (0.3, 0.3, 0.3))
    assert error(located(crate, looking_at(0, 0, 1.5, tilt=0.15)), crate) < 0.06


def test_a_flat_thing_lies_on_the_table_and_not_in_it():
    magazine = Block(0, 0, (0.2, 0.3, 0.004))
    bottle = Block(0, -0.35, (0.045, 0.045, 0.35))
    assert error(located(magazine, POSE), magazine) < 0.02
    assert error(located(magazine, POSE, [bottle]), magazine) < 0.04


def test_a_bottle_before_the_middle_of_the_box_is_not_taken_for_the_thing():
    tin, bottle = Block(0, 0, (0.14, 0.1, 0.12)), Block(0, -0.4, (0.045, 0.045, 0.3))
    assert error(located(tin, looking_at(0, 0, tilt=0.2), [bottle]), tin) < 0.03


def test_a_thin_thing_in_a_loose_box_is_not_taken_for_the_table_behind_it():
    candle, pose = Block(0, 0, (0.03, 0.03, 0.25)), looking_at(0, 0, tilt=0.3)
    x, y, width, height = box_of(candle, pose)
    loose = Box(x - width, y, 3 * width, height)
    assert error(locate(loose, depth_of([candle], pose), CAMERA, pose), candle) < 0.04


def test_distortion_is_taken_out():
    lens, corner = replace(CAMERA, distortion=(-0.3, 0.08, 0.0, 0.0, 0.0)), Block(0.5, 0)
    assert error(located(corner, POSE, camera=lens), corner) < 0.02


def test_a_thing_that_the_depth_camera_cannot_see_gets_no_place():
    depth, (x, y, width, height) = depth_of([MUG], POSE), box_of(MUG, POSE)
    depth[y + 4 : y + height - 4, x + 3 : x + width - 3] = np.nan
    depth[depth < 1.02] = np.nan
    assert locate(box_of(MUG, POSE), depth, CAMERA, POSE) is None


def watch(locator, start, frames, blocks, pose=POSE, believed=None):
    """The place of the first thing in each frame."""
    steps = (frame(start + n / RATE, blocks, pose, believed) for n in range(frames))
    return [locator.follow(*one, True)[0].place for one in steps]


def test_a_walk_around_a_thing_gives_one_epoch_and_a_better_centre_than_one_side():
    locator, book = Locator(), Block(0, 0, (0.25, 0.05, 0.2))
    poses = [looking_at(0, 0, bearing=n / 8, tilt=0.1) for n in range(30)]
    places = [watch(locator, n / RATE, 1, {"book": book}, p)[0] for n, p in enumerate(poses)]
    assert len({place.epoch for place in places}) == 1
    assert error(places[-1], book) < 0.035 < error(places[0], book)
    assert locator.placed([point(0, id="book")])[0].place == places[-1]


def test_one_stray_measurement_moves_nothing_and_a_real_move_does():
    locator, moved = Locator(), Block(0.3, 0)
    watch(locator, 0, 12, {"mug": MUG})
    places = watch(locator, 3, 1, {"mug": moved}) + watch(locator, 3.2, 2, {"mug": MUG})
    assert max(error(place, MUG) for place in places) < 0.02
    assert error(watch(locator, 3.6, 9, {"mug": moved})[-1], moved) < 0.02


def test_a_thing_that_leaves_by_the_edge_keeps_the_place_that_it_had_when_whole():
    locator, tray = Locator(), Block(0, 0, (0.3, 0.1, 0.1))
    poses = [looking_at(n * 0.04, 0) for n in range(16)] + [looking_at(0.6, 0)] * 12
    places = [watch(locator, n / RATE, 1, {"tray": tray}, p)[0] for n, p in enumerate(poses)]
    assert box_of(tray, poses[-1]).x == 0
    assert error(places[-1], tray) < 0.03


def test_a_jump_of_the_pose_counts_in_the_epoch_and_a_gap_begins_another_run():
    locator = Locator()
    before = watch(locator, 0, 6, {"mug": MUG})[-1]
    after = watch(locator, 1, 6, {"mug": MUG}, believed=looking_at(2, 0))[-1]
    later = watch(locator, 60, 1, {"mug": MUG})[-1]
    assert after.epoch == before.epoch.replace(":0", ":1")
    assert error(after, Block(2, 0)) < 0.02
    assert later.epoch.split(":")[0] != before.epoch.split(":")[0]


def test_with_depth_and_no_transform_the_place_is_in_the_cameras_frame():
    _, sightings = frame(0, {"mug": MUG}, POSE)
    step = step_at(0, KnownGeometry(depth_of([MUG], POSE), CAMERA))
    locator = Locator()
    place = locator.follow(step, sightings, True)[0].place
    assert (place.frame_id, place.in_map, locator.free_space) == ("lens", False, None)
    assert place.position == pytest.approx((0, 0, 1), abs=0.02)


@dataclass
class Late:
    """A map that the camera is joined to, whose transform for this frame has not come yet."""

    pose: Pose | None = None
    has_map = True

    def depth_for(self, size):
        return depth_of([MUG], POSE)

    def camera_for(self, size):
        return CAMERA


def test_a_late_transform_gives_no_place_at_first_and_the_right_one_with_the_next_frame():
    locator, late, (_, sightings) = Locator(), Late(), frame(0, {"mug": MUG}, POSE)
    assert locator.follow(step_at(0, late), sightings, True)[0].place is None
    late.pose = POSE
    assert error(locator.follow(step_at(0.2, Late()), sightings, True)[0].place, MUG) < 0.02
    assert locator.follow(step_at(5, Late()), sightings, True)[0].place is None


@pytest.mark.parametrize(
    ("blocks", "pose", "shows"),
    [
        ([], POSE, Shows.NOTHING),
        ([MUG], POSE, Shows.SURFACE),
        ([Block(0.05, 0)], POSE, Shows.SURFACE),
        ([Block(0, -0.3, (0.3, 0.05, 0.4))], POSE, Shows.UNKNOWN),
        ([], looking_at(2, 0), Shows.UNKNOWN),
        ([], looking_at(0, 3), Shows.UNKNOWN),
    ],
    ids=["taken", "there", "pose a little off", "hidden", "beside the view", "behind the camera"],
)
def test_free_space_tells_an_empty_place_from_one_that_cannot_be_seen(blocks, pose, shows):
    locator = Locator()
    locator.follow(*frame(0, dict(zip("a", blocks, strict=False)), pose), True)
    assert locator.free_space.shows([located(MUG, POSE)]) == [shows]


def test_a_thing_too_near_for_the_sensor_is_not_seen_through():
    """All but a speck of it is a hole, and the speck shows what lies behind."""
    depth, behind = depth_of([MUG], POSE).copy(), depth_of([], POSE)
    depth[depth < behind - 0.01] = np.nan
    x, y = CAMERA.pixels(POSE.inverse().apply(MUG.centre)).round().astype(int)
    depth[y - 4 : y + 5, x - 4 : x + 5] = behind[y, x]
    locator = Locator()
    locator.follow(step_at(0, KnownGeometry(depth, CAMERA, POSE)), [], True)
    assert locator.free_space.shows([located(MUG, POSE)]) == [Shows.UNKNOWN]
