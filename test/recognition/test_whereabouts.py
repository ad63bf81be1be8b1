"""Where an object has lain, where to stand to reach it, and the events of its moves."""

import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from follower_ros.core.place import Place, Vector
from follower_ros.core.place_tuning import TUNING
from follower_ros.core.pose import Pose
from follower_ros.errors import InvalidInput, NotFound
from follower_ros.recognition import browsing, corrections
from follower_ros.recognition.places.floor import Floor
from follower_ros.recognition.places.regions import Regions
from follower_ros.recognition.sightings import sighting_of
from follower_ros.storage import transfer
from follower_ros.storage.memory_store import MemoryStore
from follower_ros.vision.places import Locator
from support.room import Room
from support.tabletop import Block, frame, looking_at

PLAN = "kitchen: [[0, -1], [4, -1], [4, 1], [0, 1]]\nSink: [[0.5, -1], [1.5, -1], [1, 1]]\n"


def moved_about(spots, store=None, **settings):
    room = Room({"mug": spots[0]}, store=store, asking="never", **settings)
    room.look("mug")
    room.id = room.point_at("mug", "mug").object_id
    for spot in spots[1:]:
        room.spots["mug"] = spot
        room.look("mug")
    return room


def history(room):
    return [stay.place.position.x for stay in room.robot.places.history(room.id)]


def test_a_history_outlives_a_restart_and_the_encounters_that_were_pruned(tmp_path):
    with MemoryStore(tmp_path) as store:
        room = moved_about([1, 1, 3, 5, *[1] * 9], store, max_encounters_per_object=2)
        room.robot.save_sightings()
    with MemoryStore(tmp_path) as store:
        room.restart(store)
        stays = room.robot.places.history(room.id)
    assert history(room) == pytest.approx([1, 3, 5, 1])
    times = [time for stay in stays for time in (stay.first_seen, stay.last_seen)]
    assert times == sorted(times) and times[-1] - times[-2] > 800


def test_a_history_is_bounded():
    room = moved_about(list(range(60)), max_encounters_per_object=2)
    room.robot.save_sightings()
    assert history(room) == pytest.approx(range(60 - TUNING.max_stays, 60))
    assert len(room.memory.places) <= 2 * TUNING.max_stays


def test_what_is_gone_is_looked_for_where_it_has_lain_longest():
    room = moved_about([1, 3, 3, 3, 5, 7])
    assert not browsing.elsewhere(room.robot, room.id)
    room.robot.places.mark_gone(room.id, room.robot.places.of(room.id).place)
    usual = browsing.elsewhere(room.robot, room.id)
    assert [stay.place.position.x for stay in usual] == pytest.approx([3, 5, 1])
    assert "usually been at (3.00" in browsing.whereabouts(room.robot, room.id)


def test_a_sighting_that_was_of_something_else_leaves_no_trace_and_undo_brings_it_back():
    room = moved_about([1, 3])
    taken = corrections.reassign(room.robot, room.shown["mug"].id, "")
    assert history(room) == pytest.approx([1])
    corrections.undo(room.robot, taken.operation_id)
    assert history(room) == pytest.approx([1, 3])


def test_a_thing_that_is_carried_while_it_is_followed_has_both_places_and_one_event():
    room = moved_about([1])
    seen, events = room.shown["mug"], []
    for x in [1] * 4 + [1.5, 2] + [3] * 4:
        room.clock.now += 0.5
        place = replace(seen.place, position=Vector(x, 0, 0), measurements=5 if x in (1, 3) else 1)
        events += room.robot.see("camera", 0, [replace(sighting_of(seen, room.id), place=place)])
    assert history(room) == pytest.approx([1, 3])
    assert [event.kind for event in events] == ["appeared", "moved"]
    assert events[1].previous_place.position.x == pytest.approx(1)


def test_places_are_imported_only_into_the_same_map(tmp_path):
    with MemoryStore(tmp_path / "one") as store:
        room = moved_about([1, 3], store)
        room.robot.save_sightings()
    transfer.export(tmp_path / "one", tmp_path / "file")
    for same_map, expected in ((False, []), (True, [1, 3]), (True, [1, 3])):
        transfer.import_file(tmp_path / "file", tmp_path / "two", same_map=same_map)
        with MemoryStore(tmp_path / "two") as store:
            room.restart(store)
            assert history(room) == pytest.approx(expected)


def floor_seen(blocks, *poses):
    floor = Floor()
    for pose in poses:
        (locator := Locator()).follow(*frame(0, dict(enumerate(blocks)), pose)[:1], [], True)
        floor.add(locator.free_space)
    return floor


def on_top(x, y, pose, z=0.75):
    return Place("map", Vector(x, y, z), Vector(0.1, 0.1, 0.1), Vector(*pose.translation), 5, "run")


@given(st.floats(-30, 30), st.floats(-30, 30), st.floats(-math.pi, math.pi))
def test_a_thing_seen_from_afar_is_approached_over_free_floor_clear_of_its_table(x, y, bearing):
    pose = looking_at(x, y, 2.8, bearing)
    floor = floor_seen([Block(x, y, (0.4, 0.4, 0.7))], pose)
    spot = floor.standpoint(on_top(x, y, pose), [], 0.7)
    assert math.dist(spot, (x, y)) == pytest.approx(0.7, abs=0.1)
    assert math.dist(spot, pose.translation[:2]) < 2.1


def test_a_wide_table_keeps_the_robot_farther_off_until_it_is_seen_to_be_gone():
    pose, table = looking_at(0, 0, 3), Block(0, 0, (3, 1.6, 0.5))
    place = on_top(0, 0, pose, 0.55)
    assert floor_seen([table], pose).standpoint(place, [], 0.7).y == pytest.approx(-1.2, abs=0.11)
    floor = floor_seen([table], pose)
    (locator := Locator()).follow(*frame(0, {}, pose), True)
    floor.add(locator.free_space)
    assert floor.standpoint(place, [], 0.7).y == pytest.approx(-0.7, abs=0.11)


def test_no_goal_lies_behind_a_wall_however_near():
    pose, wall = looking_at(0, 0, 3), Block(0.35, -0.5, (0.1, 1.4, 1.7))
    spot = floor_seen([wall], pose, looking_at(0.6, -0.4, 2, 1.2)).standpoint(
        on_top(0, 0, pose, 0.05), [(0.6, -0.36)], 0.7
    )
    assert spot.x < 0.3


def test_a_camera_that_has_seen_no_floor_gives_its_viewpoint_and_faces_the_thing():
    room = moved_about([2])
    goal = room.robot.places.approach(room.robot.places.of(room.id).place, 0.7, room.id)
    assert goal[1:] == pytest.approx((2, -1, math.pi / 2))


def test_a_standpoint_outlives_the_map_of_the_floor(tmp_path):
    pose = looking_at(2, 0, 3)
    with MemoryStore(tmp_path) as store:
        room = moved_about([2], store)
        (locator := Locator()).follow(*frame(0, {}, pose), True)
        seen = room.shown["mug"]
        sighting = replace(sighting_of(seen, room.id), place=on_top(2, 0, pose, 0))
        room.robot.see("camera", 0, [sighting], replace(locator.free_space, epoch="run"))
        room.robot.save_sightings()
    with MemoryStore(tmp_path) as store:
        room.restart(store)
        goal = room.robot.places.approach(room.robot.places.of(room.id).place, 0.7, room.id)
    assert goal[1:] == pytest.approx((2, -0.7, math.pi / 2), abs=0.06)


def test_the_smallest_region_names_a_place_and_limits_a_search(tmp_path):
    (tmp_path / "plan.yaml").write_text(PLAN)
    room = moved_about([1])
    regions = room.robot.regions = Regions(str(tmp_path / "plan.yaml"))
    assert "in the Sink, at (1.00" in browsing.whereabouts(room.robot, room.id)
    for area, found in (
        (("KITCHEN", 0, 0, 0), [room.id]),
        (("", 0, 0, 1.1), [room.id]),
        (("kitchen", 3, 0, 1), []),
    ):
        assert browsing.search(room.robot, "", False, regions.area(*area)) == found
    with pytest.raises(NotFound, match="Did you mean 'kitchen'"):
        regions.area("kitchn", 0, 0, 0)


def test_a_region_is_as_exact_in_utm_coordinates(tmp_path):
    corners = np.add([[0, 0], [1, 0], [1, 1], [0, 1]], (691000.0, 5334000.0))
    (tmp_path / "plan.yaml").write_text(f"bench: {corners.tolist()}")
    regions = Regions(str(tmp_path / "plan.yaml"))
    at = [regions.at(on_top(691000.5, 5334001 + d, Pose("map"))) for d in (-0.01, 0.01)]
    assert at == ["bench", ""]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "a name and its corners"),
        ("hall: [[0, 0], [1, 1]]", "line 1 needs 3"),
        ("hall: [[0, 0], [1, 1], [1, 0], [0, 1]]", "in order round it"),
        ("hall: [[0, 0], [1,5, 0], [1, 1]]", "not two numbers"),
        ("hall: [[0, 0], [nan, 0], [1, 1]]", "not two numbers"),
        (PLAN + "sink: [[0, 0], [1, 0], [1, 1]]", 'line 3 repeats "sink"'),
    ],
)
def test_a_bad_file_of_regions_is_refused_with_its_cause(tmp_path, text, cause):
    (tmp_path / "plan.yaml").write_text(text)
    with pytest.raises(InvalidInput, match=cause):
        Regions(str(tmp_path / "plan.yaml"))
