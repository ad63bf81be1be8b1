"""verify, reject and find's candidates on a real recognition node. The test plays the camera."""

import base64
import json
import sys
import threading
from dataclasses import replace
from functools import partial

import PIL.Image
import pytest
from action_msgs.msg import GoalStatus
from rcl_interfaces.srv import SetParameters
from rclpy.action import ActionClient
from rclpy.parameter import Parameter

from follower_ros import msg, srv
from follower_ros.action import Verify
from follower_ros.cli.main import main
from follower_ros.core.encounter import Box
from follower_ros.core.identity import new_id
from follower_ros.core.place import Place, Vector
from follower_ros.errors import InvalidInput, NotFound
from follower_ros.nodes import client
from follower_ros.nodes.calls import LATEST, serve, until
from follower_ros.nodes.convert import to_encounter_message
from support.graph import PATIENCE, Graph, wait_for
from support.looks import encounter

CAMERA = "/follower/embedding"
PHOTO = [b"the camera below does not read it"]


def thing(name, side=300, **look):
    seen = encounter(name, source=CAMERA, frame_size=(640, 480), **look)
    return replace(seen, views=tuple(replace(v, box=Box(50, 50, side, side)) for v in seen.views))


MUG, KEY, ALIKE = thing("mug"), thing("key"), thing("mug", side=40, seed=1)


class Camera:
    def __init__(self, graph):
        self.graph, self.photo, self.things = graph, MUG, {}
        self.goes_on, self.watched = threading.Event(), []
        self._in_view = graph.node.create_publisher(msg.InView, "in_view", LATEST)
        serve(graph.node, srv.Capture, "embedding/capture", self._capture)
        serve(graph.node, srv.EmbedImages, "embedding/embed_images", self._embed)

    def meet(self, like, x=0.0, paused=False):
        """Returns what recognition made of it, as a sighting."""
        place = Place("map", Vector(x, 0, 0), Vector(0.1, 0.1, 0.1), Vector(x, -1, 0), 5, "epoch")
        stamp = self.graph.node.get_clock().now().nanoseconds
        seen = replace(like, id=new_id(), track=new_id(), place=place, start=stamp, end=stamp)
        self.things[seen.track] = seen
        request = {"encounter": to_encounter_message(seen), "paused": paused}
        said = self.graph.call(srv.CommitEncounter, "commit_encounter", **request).recognition
        fields = ("source", "track", "encounter_id", "object_id", "name", "status", "confidence")
        return msg.Sighting(**{field: getattr(said, field) for field in fields})

    def show(self, *sightings):
        self._in_view.publish(msg.InView(source=CAMERA, sightings=sightings))

    async def _capture(self, request, response):
        self.watched.append(request.track)
        await until(self.graph.node, self.goes_on.is_set, float("inf"))
        if not (seen := self.things.get(request.track)):
            raise NotFound("No such thing was found in view.")
        response.encounter = [to_encounter_message(replace(seen, id=new_id(), continues=seen.id))]

    def _embed(self, _, response):
        response.encounter = to_encounter_message(replace(self.photo, id=new_id()))


@pytest.fixture(scope="module")
def graph(tmp_path_factory):
    with Graph(tmp_path_factory.mktemp("checking")) as graph:
        graph.camera = Camera(graph)
        graph.recognition = graph.start("recognition", asking="never")
        with client.Client(graph.namespace, PATIENCE, context=graph.context) as graph.robot:
            yield graph


@pytest.fixture
def camera(graph):
    graph.camera.photo = MUG
    graph.camera.goes_on.set()
    graph.camera.show()
    return graph.camera


@pytest.fixture
def robot(graph, camera):
    require(graph, 0.6)
    graph.robot.forget(all=True, confirm=True)
    graph.robot.teach("mug", PHOTO)
    return graph.robot


@pytest.fixture
def follower(graph, robot, monkeypatch, capsys):
    monkeypatch.setattr(client, "Client", partial(client.Client, context=graph.context))

    def follower(*arguments, status=0):
        arguments = [*map(str, arguments), "--timeout", str(PATIENCE)]
        monkeypatch.setattr(sys, "argv", ["follower", *arguments])
        assert main() == status
        return "".join(capsys.readouterr())

    return follower


def require(graph, name_confidence):
    parameters = [Parameter("name_confidence", value=name_confidence).to_parameter_msg()]
    graph.call_until_heard(SetParameters, "recognition/set_parameters", parameters=parameters)


def looked_at(robot, camera, *sightings):
    """The reply of `verify`, once recognition has heard of these things."""

    def reply():
        camera.show(*sightings)
        found = robot.verify("mug")
        return found if found.sighting and found.sighting.track in tracks else None

    tracks = [sighting.track for sighting in sightings]
    return wait_for(reply)


def test_verify_looks_at_what_bears_the_name_and_learns_nothing(robot, camera):
    key, mug = camera.meet(KEY, 1), camera.meet(MUG, 2)
    before = robot.status()
    found = looked_at(robot, camera, key, mug)
    assert (found.verdict, found.sighting.name, found.sighting.track) == ("yes", "mug", mug.track)
    assert found.sighting.place.x == 2 and found.confidence >= 0.6
    assert found.picture == robot.get_picture(found.sighting.encounter_id) == MUG.views[0].picture
    assert replace(robot.status(), store_bytes=0) == replace(before, store_bytes=0)


def test_without_a_name_verify_looks_at_the_maybe_or_else_at_the_likeliest(graph, robot, camera):
    require(graph, 0.999)
    key, alike = camera.meet(KEY, 1), camera.meet(ALIKE, 2, paused=True)
    found = looked_at(robot, camera, key, alike)
    assert (found.verdict, found.sighting.track) == ("unsure", alike.track)
    key.maybe, key.maybe_confidence = "mug", 0.3
    wait_for(lambda: looked_at(robot, camera, alike, key).sighting.track == key.track)
    assert robot.verify("mug").verdict == "no"
    assert robot.verify("mug", track=alike.track, camera="embedding").verdict == "unsure"


def test_a_poor_view_or_none_leaves_it_unsure_and_says_why(robot, camera):
    found = wait_for(lambda: (reply := robot.verify("mug")).sighting is None and reply)
    assert (found.verdict, found.reason, found.picture) == ("unsure", "nothing is in view", b"")
    found = looked_at(robot, camera, camera.meet(thing("key", side=30)))
    assert (found.verdict, found.reason) == ("unsure", "too far away")


def test_what_verify_looked_at_can_be_rejected_and_is_then_not_it(robot, camera):
    stranger = camera.meet(MUG, 5, paused=True)
    seen = looked_at(robot, camera, stranger).sighting
    rejected = robot.reject("mug", encounter_id=seen.encounter_id)
    assert (rejected.object.sighting, rejected.object.place) == (None, None)
    assert looked_at(robot, camera, stranger).verdict == "no"
    robot.undo()
    assert robot.find("mug").place.x == 5
    assert looked_at(robot, camera, stranger).verdict == "yes"


def test_a_goal_is_cancelled_while_the_camera_looks_and_the_next_takes_its_turn(
    graph, robot, camera
):
    def finished(call):
        wait_for(call.done)
        return call.result()

    looked_at(robot, camera, camera.meet(MUG))
    action = ActionClient(graph.node, Verify, "verify")
    wait_for(action.server_is_ready)
    camera.goes_on.clear()
    camera.watched.clear()
    send = partial(graph.on_executor, action.send_goal_async, Verify.Goal(object="mug"))
    first = finished(send())
    wait_for(lambda: camera.watched)
    second = finished(send())
    graph.on_executor(first.cancel_goal_async)
    assert finished(graph.on_executor(first.get_result_async)).status == GoalStatus.STATUS_CANCELED
    assert len(camera.watched) == 1
    camera.goes_on.set()
    assert (
        finished(graph.on_executor(second.get_result_async)).status == GoalStatus.STATUS_SUCCEEDED
    )


def test_find_lists_what_may_be_it_with_picture_and_place(graph, robot, camera, follower):
    require(graph, 0.999)
    camera.meet(KEY, 1)
    alike = camera.meet(ALIKE, 2, paused=True)
    [one] = robot.find("mug").candidates
    assert (one.encounter_id, one.place.x, one.sighting.track) == (
        alike.encounter_id,
        2,
        alike.track,
    )
    assert 0 < one.score < 0.999 and robot.get_picture(one.encounter_id) == ALIKE.views[0].picture
    assert not robot.find("mug", brief=True).candidates
    assert f"maybe encounter {one.encounter_id[:8]}" in follower("find", "mug")
    assert "follower undo" in follower("reject", "mug", "--encounter", one.encounter_id[:8])
    assert not robot.find("mug").candidates


@pytest.mark.parametrize("forgotten", [{"object": "mug"}, {"all": True}])
def test_forgetting_reaches_the_pictures_that_were_never_stored(robot, camera, forgotten):
    sighted = camera.meet(MUG, paused=True).encounter_id
    assert robot.find("mug").sighting.encounter_id == sighted
    ids = sighted, robot.verify("mug", PHOTO).sighting.encounter_id
    assert all(robot.get_picture(i[:8]) for i in ids)
    with pytest.raises(NotFound, match="no picture 9"):
        robot.get_picture(sighted, 9)
    robot.forget(**forgotten, confirm=True)
    for encounter_id in ids:
        with pytest.raises(NotFound):
            robot.get_picture(encounter_id)


def test_the_commands_take_a_folder_and_print_json_whatever_the_verdict(camera, follower, tmp_path):
    PIL.Image.new("RGB", (64, 64)).save(tmp_path / "1.png")
    assert 'Yes, it is "mug"' in follower("verify", "mug", tmp_path)
    camera.photo = KEY
    reply = json.loads(follower("verify", "mug", tmp_path, "--json", status=1))
    assert (reply["verdict"], base64.b64decode(reply["picture"])) == ("no", KEY.views[0].picture)
    assert json.loads(follower("reject", "mug", tmp_path, "--json"))["operation_id"]
    assert json.loads(follower("status", "--json"))["answers"] == 1
    assert "No camera has seen" in follower("reject", "mug", status=2)
    assert 'Did you mean "mug"' in follower("verify", "mugs", status=2)


def test_recognize_shows_a_maybe(graph, camera, follower, tmp_path):
    PIL.Image.new("RGB", (64, 64)).save(tmp_path / "1.png")
    require(graph, 0.999)
    camera.photo = ALIKE
    assert "Maybe: mug (" in follower("recognize", tmp_path)


@pytest.mark.parametrize(
    "call",
    [
        lambda robot: robot.verify("mug", PHOTO, track="t"),
        lambda robot: robot.verify("mug", camera="no spaces"),
        lambda robot: robot.verify("mug", PHOTO * 65),
        lambda robot: robot.reject("mug", PHOTO, encounter_id="12345678"),
    ],
)
def test_a_senseless_request_is_refused(robot, call):
    with pytest.raises(InvalidInput):
        call(robot)


def test_a_thing_that_lay_in_view_through_a_restart_is_looked_at_and_rejected(graph, robot, camera):
    stranger = camera.meet(MUG, 5, paused=True)
    assert graph.recognition.stop() == 0
    assert "Traceback" not in graph.recognition.output
    graph.start("recognition", asking="never").wait_for_output("Ready")
    wait_for(lambda: camera.show(stranger) or robot.find("mug").in_view)
    robot.reject("mug")
    assert (robot.find("mug").place, robot.status().answers) == (None, 1)
