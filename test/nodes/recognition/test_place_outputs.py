"""Places over DDS: what a camera's node says comes out as replies, frames and markers."""

import re
import time
from pathlib import Path

import numpy as np
import pytest
import rclpy
import yaml
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import Marker, MarkerArray

from follower_ros import msg, srv
from follower_ros.core.place import Place, Vector
from follower_ros.nodes import convert
from follower_ros.nodes.calls import DEEP, LATEST
from follower_ros.nodes.recognition import markers
from follower_ros.nodes.replies import ObjectInfo, from_message
from follower_ros.recognition.places.cache import Located
from follower_ros.recognition.places.register import Location
from follower_ros.vision.places import Locator
from support.graph import Graph, wait_for
from support.points import point
from support.tabletop import Block, frame, looking_at

ROOT = Path(__file__).parents[3]
MUG, POSE = Block(1, 2), looking_at(1, 2)
SETTINGS = {"asking": "never", "method": "paper", "paper_prior": 1.0}
MUG_FRAME, GONE = "follower/object/my__mug", "follower/object/_gone"


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with Graph(tmp_path_factory.mktemp("places")) as graph:
        graph.start("recognition", **SETTINGS)
        yield graph


@pytest.fixture
def locator():
    return Locator()


@pytest.fixture
def graph(running, locator):
    running.call(srv.Forget, "forget", all=True, confirm=True)
    seen = point(0)
    locator.follow(*frame(0, {seen.id: MUG}, POSE), True)
    message = convert.to_encounter_message(locator.placed([seen])[0])
    reply = running.call(srv.CommitEncounter, "commit_encounter", encounter=message)
    running.call(srv.Rename, "rename", target=reply.recognition.object_id, name="My mug")
    return running


def find(graph):
    return from_message(ObjectInfo, graph.call(srv.Find, "find", object="my mug").object)


def test_find_answers_in_the_map_until_the_place_is_cleared(graph):
    place = find(graph).place
    assert place.frame_id == "map"
    assert (place.x, place.y, place.z) == pytest.approx(MUG.centre, abs=0.02)
    assert place.size == pytest.approx(MUG.size, abs=0.03)
    assert graph.call(srv.ClearPlaces, "clear_places").result.code == msg.Result.INVALID_INPUT
    assert "1 object" in graph.call(srv.ClearPlaces, "clear_places", all=True).result.message
    assert (find(graph).place, find(graph).name) == (None, "My mug")


def test_the_guides_goal_is_where_the_camera_stood_and_faces_the_object(graph):
    example = re.findall(r"```python\n(.*?)```", (ROOT / "docs/fetch.md").read_text(), re.S)[1]
    exec(example, names := {"__name__": "guide"})
    pose = names["pose_of"](find(graph).approach).pose
    assert (pose.position.x, pose.position.y) == pytest.approx(POSE.translation[:2])
    assert (pose.orientation.z, pose.orientation.w) == pytest.approx((0.707, 0.707), abs=0.02)


def test_a_named_object_has_a_frame_and_a_marker_and_is_gone_from_an_empty_place(graph, locator):
    rviz = yaml.safe_load((ROOT / "config/places.rviz").read_text())["Visualization Manager"]
    [topic] = (one["Topic"]["Value"] for one in rviz["Displays"] if one["Name"] == "Places")
    frames, drawn = graph.listen(TFMessage, "/tf"), graph.listen(MarkerArray, topic, LATEST)
    wait_for(lambda: frames and drawn and len(drawn[-1].markers) == 3)
    [sent] = frames[-1].transforms
    assert (sent.header.frame_id, sent.child_frame_id) == ("map", "follower/object/my__mug")
    assert (sent.transform.translation.y, sent.transform.rotation.w) == pytest.approx((2, 1), 0.02)
    erase, box, label = drawn[-1].markers
    assert (erase.action, box.type, label.text) == (Marker.DELETEALL, Marker.CUBE, "My mug")
    assert box.pose.position.x == pytest.approx(1, abs=0.02)

    locator.follow(*frame(1, {}, POSE), True)
    space = convert.to_free_space_message(locator.free_space)
    back = convert.from_free_space_message(space)
    np.testing.assert_allclose(back.depth, locator.free_space.depth, atol=1e-3)
    camera = graph.node.create_publisher(msg.InView, "in_view", 10)
    empty = msg.InView(source="camera", free_space=[space])
    wait_for(lambda: camera.publish(empty) or find(graph).gone)
    wait_for(lambda: drawn[-1].markers[-1].text == "My mug (gone)")
    wait_for(lambda: parents(frames) == {MUG_FRAME: GONE})


def parents(frames):
    """As tf2 has them at time 0."""
    return {t.child_frame_id: t.header.frame_id for sent in list(frames) for t in sent.transforms}


@pytest.mark.parametrize(
    ("kind", "service", "fields"),
    [
        (srv.Forget, "forget", {"object": "my mug", "confirm": True}),
        (srv.Forget, "forget", {"all": True, "confirm": True}),
        (srv.Ignore, "ignore", {"object": "my mug"}),
        (srv.Rename, "rename", {"target": "my mug", "name": "cup"}),
        (srv.ClearPlaces, "clear_places", {"all": True}),
    ],
)
def test_a_frame_that_no_longer_holds_leaves_the_robots_tree(graph, kind, service, fields):
    frames = graph.listen(TFMessage, "/tf")
    wait_for(lambda: parents(frames).get(MUG_FRAME) == "map")
    assert not graph.call(kind, service, **fields).result.code
    wait_for(lambda: parents(frames)[MUG_FRAME] == GONE)


def test_a_name_in_other_letter_case_keeps_its_frame_which_is_stamped_anew(graph):
    frames, drawn = graph.listen(TFMessage, "/tf"), graph.listen(MarkerArray, "markers", LATEST)
    wait_for(lambda: parents(frames).get(MUG_FRAME) == "map")
    frames.clear()
    graph.call(srv.Rename, "rename", target="my mug", name="MY MUG")
    wait_for(lambda: len(frames) > 3 and drawn and drawn[-1].markers[-1].text == "MY MUG")
    own = [
        t.header for sent in frames[:4] for t in sent.transforms if t.child_frame_id == MUG_FRAME
    ]
    assert [header.frame_id for header in own] == ["map"] * 4
    stamps = [convert.from_time(header.stamp) for header in own]
    assert stamps == sorted(set(stamps)) and stamps[-1] / 1e9 == pytest.approx(time.time(), abs=600)


def test_markers_come_again_for_an_rviz_that_was_reset_and_their_spaces_are_narrow(graph):
    drawn = graph.listen(MarkerArray, "markers", LATEST)
    wait_for(
        lambda: drawn and len(drawn[-1].markers) == 3 and drawn[-1].markers[2].text == "My mug"
    )
    drawn.clear()
    label = wait_for(lambda: drawn)[0].markers[-1]
    assert label.text == "My mug" and 0 < label.scale.x < label.scale.z


def test_more_markers_than_fit_in_a_message_all_come_and_go(running, monkeypatch):
    monkeypatch.setattr(markers, "_PER_MESSAGE", 3)
    node = rclpy.create_node("drawing", context=running.context, namespace="/many")
    output, sent = markers.ObjectMarkers(node), running.listen(MarkerArray, "/many/markers", DEEP)
    wait_for(output.publisher.get_subscription_count)

    def labels():
        output.publish()
        shown = {}
        for marker in (marker for array in list(sent) for marker in array.markers):
            shown = {} if marker.action == Marker.DELETEALL else shown
            shown[marker.ns, marker.id] = "" if marker.action else marker.text
        return sorted(filter(None, shown.values()))

    at = Location(Place("map", Vector(), Vector(0.1, 0.1, 0.1), epoch="run:0"), None, False, 0.0)
    for objects in (dict.fromkeys("abcdefgh", ""), {**dict.fromkeys("cdefg", ""), "h": "mug"}):
        output.show({i: Located(name, at) for i, name in objects.items()})
        expected = sorted(name or i for i, name in objects.items())
        wait_for(lambda expected=expected: labels() == expected)
    assert max(len(array.markers) for array in sent) <= 9
    node.destroy_node()


def test_a_node_that_stops_withdraws_its_frames(graph):
    frames = graph.listen(TFMessage, "/tf")
    wait_for(lambda: parents(frames).get(MUG_FRAME) == "map")
    assert graph.processes[-1].stop() == 0
    wait_for(lambda: parents(frames)[MUG_FRAME] == GONE)
    graph.start("recognition", **SETTINGS)
    wait_for(lambda: parents(frames)[MUG_FRAME] == "map")
