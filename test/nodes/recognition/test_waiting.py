"""wait_for and in_view on a real recognition node. The test plays the cameras."""

import json
import math
import signal
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from action_msgs.msg import GoalStatus
from rclpy.action import ActionClient

from follower_ros import msg, srv
from follower_ros.action import WaitFor
from follower_ros.errors import InvalidInput, TimedOut, Unavailable
from follower_ros.nodes import views
from follower_ros.nodes.calls import DEEP, LATEST
from follower_ros.nodes.client import Client
from follower_ros.nodes.convert import to_encounter_message
from follower_ros.nodes.recognition.waiting import MAX_GOALS
from support import looks
from support.graph import PATIENCE, Graph, wait_for


@pytest.fixture(scope="module")
def graph(tmp_path_factory):
    with Graph(tmp_path_factory.mktemp("waiting")) as graph:
        graph.recognition = graph.start("recognition", asking="never")
        graph.start("restructuring", splits="never")
        graph.cameras = {
            name: graph.node.create_publisher(msg.InView, "in_view", LATEST)
            for name in ("/head", "/hand")
        }
        deep = {f"{part}_service_qos_profile": DEEP for part in ("goal", "result", "cancel")}
        graph.action = ActionClient(graph.node, WaitFor, "wait_for", **deep)
        wait_for(graph.action.server_is_ready)
        wait_for(graph.cameras["/head"].get_subscription_count)
        yield graph


@pytest.fixture(scope="module")
def robot(graph):
    with Client(timeout=PATIENCE, context=graph.context) as robot:
        yield robot


@pytest.fixture(scope="module")
def ids(graph, robot):
    found = {}
    for thing, name in enumerate(["cup", "key", "pen"]):
        seen = to_encounter_message(replace(looks.encounter(thing), final=True))
        reply = graph.call(srv.CommitEncounter, "commit_encounter", encounter=seen)
        found[name] = reply.recognition.object_id
        robot.rename(found[name], name)
    robot.assign_class("cup", "crockery")
    return found


@pytest.fixture(autouse=True)
def show(graph, ids):
    def show(*names, camera="/head", **fields):
        fields = {"source": camera, "status": "known", "confidence": 0.9, **fields}
        things = [msg.Sighting(**{"object_id": ids[n], "name": n, **fields}) for n in names]
        graph.cameras[camera].publish(msg.InView(source=camera, sightings=things))

    for camera in graph.cameras:
        show(camera=camera)
    return show


def finished(call):
    wait_for(call.done)
    return call.result()


def send(graph, feedback=None, **goal):
    return finished(graph.on_executor(graph.action.send_goal_async, WaitFor.Goal(**goal), feedback))


def result_of(graph, goal):
    return graph.on_executor(goal.get_result_async)


def test_it_ends_when_the_object_comes_and_at_once_while_it_stays(graph, robot, ids, show):
    show("key")
    ending = result_of(graph, send(graph, object=" CUP "))
    with pytest.raises(TimedOut, match='"cup" did not come into view'):
        robot.wait_for("cup", 0.3)
    assert not ending.done()
    show("cup", camera="/hand")
    assert finished(ending).status == GoalStatus.STATUS_SUCCEEDED
    assert ending.result().result.sighting.object_id == ids["cup"]
    assert robot.wait_for(ids["cup"][:8], 0).source == "/hand"


def test_renaming_what_is_out_of_view_ends_no_wait(graph, robot, show):
    show("key")
    said = []
    goal = send(graph, said.append, object="pens")
    assert 'Did you mean "pen"' in wait_for(lambda: said)[0].feedback.message
    ending, renaming = result_of(graph, goal), robot.rename("pen", "pens")
    with pytest.raises(TimedOut):
        robot.wait_for("pens", 0.3)
    assert not ending.done()
    show("pen", name="pens")
    assert finished(ending).result.sighting.name == "pens"
    robot.undo(renaming.operation_id)


def test_a_guess_that_carries_no_name_ends_no_wait(robot, show):
    show("cup", name="", status="asking")
    with pytest.raises(TimedOut):
        robot.wait_for("cup", 0.3)


def test_a_maybe_ends_only_a_wait_that_asks_for_less_than_a_name(robot, show):
    show("cup", object_id="", name="", status="new", maybe="cup", maybe_confidence=0.4)
    assert robot.wait_for("cup", min_confidence=0.4).maybe == "cup"
    assert robot.wait_for("crockery", min_confidence=0.1).name == ""
    for name, least in (("cup", 0), ("cup", 0.41), ("key", 0.1)):
        with pytest.raises(TimedOut):
            robot.wait_for(name, 0, min_confidence=least)
    show("cup", camera="/hand", confidence=0.8)
    robot.wait_for("cup", min_confidence=0.8)
    assert robot.wait_for("cup", min_confidence=0.1).name == "cup"
    with pytest.raises(TimedOut):
        robot.wait_for("cup", 0, min_confidence=0.9)


def test_a_class_stands_for_its_objects(robot, show):
    show("key", "pen")
    with pytest.raises(TimedOut):
        robot.wait_for("crockery", 0.3)
    show("key", "cup")
    assert robot.wait_for("Crockery").name == robot.wait_for(class_name="crockery").name == "cup"
    with pytest.raises(TimedOut, match="no class 'cup'"):
        robot.wait_for(class_name="cup", timeout=0)


def test_a_goal_can_be_cancelled(graph):
    goal = send(graph, object="cup")
    goal.cancel_goal_async()
    ended = finished(result_of(graph, goal))
    assert (ended.status, ended.result.result.code) == (GoalStatus.STATUS_CANCELED, 1)


def test_fifty_goals_that_are_cancelled_at_once_all_end(graph):
    sent = [
        graph.on_executor(graph.action.send_goal_async, WaitFor.Goal(object="cup"))
        for _ in range(50)
    ]
    goals = [finished(goal) for goal in sent]
    endings = [result_of(graph, goal) for goal in goals]
    graph.recognition.popen.send_signal(signal.SIGSTOP)  # as when it is busy
    try:
        graph.on_executor(lambda: [goal.cancel_goal_async() for goal in goals])
    finally:
        graph.recognition.popen.send_signal(signal.SIGCONT)
    assert {finished(ending).status for ending in endings} == {GoalStatus.STATUS_CANCELED}


def test_a_hint_follows_the_names(robot):
    with pytest.raises(TimedOut, match='Did you mean "key"'):
        robot.wait_for("keys", 0)
    renaming = robot.rename("key", "keyset")
    with pytest.raises(TimedOut, match='Did you mean "keyset"'):
        robot.wait_for("keys", 0)
    robot.undo(renaming.operation_id)


@pytest.mark.parametrize(
    "goal",
    [
        {},
        {"object": "cup", "class_name": "crockery"},
        {"object": "cup", "timeout": math.nan},
        {"object": "x" * 101},
        {"object": "cup", "min_confidence": 40.0},
        {"object": "cup", "min_confidence": math.nan},
    ],
)
def test_a_senseless_goal_is_refused(graph, goal):
    ended = finished(result_of(graph, send(graph, **goal)))
    assert ended.result.result.code == msg.Result.INVALID_INPUT


def test_the_client_refuses_a_negative_timeout(robot):
    with pytest.raises(InvalidInput, match="timeout"):
        robot.wait_for("cup", -1)


def test_goals_that_were_left_behind_give_way_to_new_ones(graph, show):
    oldest = result_of(graph, send(graph, object="cup"))
    later = [
        graph.on_executor(graph.action.send_goal_async, WaitFor.Goal(object="cup"))
        for _ in range(MAX_GOALS)
    ]
    assert finished(oldest).result.result.code == msg.Result.UNAVAILABLE
    show("cup")
    assert finished(result_of(graph, finished(later[0]))).result.sighting.name == "cup"


def test_in_view_joins_all_cameras_for_a_client_that_comes_late(graph, show, monkeypatch):
    show("cup", confidence=0.5)
    show("key", camera="/hand")
    with Client(timeout=PATIENCE, context=graph.context) as late:
        assert [(s.source, s.name) for s in late.in_view()] == [("/hand", "key"), ("/head", "cup")]
        monkeypatch.setattr(views, "IN_VIEW_SECONDS", 0)
        assert late.in_view() == []


def test_no_robot_is_an_error_and_not_an_empty_view(graph):
    with Client("nobody", 0.2, context=graph.context) as absent:
        with pytest.raises(Unavailable, match="Nothing publishes /nobody/in_view"):
            absent.in_view()
        with pytest.raises(Unavailable, match="/nobody/wait_for"):
            absent.wait_for("cup")


def test_the_command_tells_seen_from_not_seen_by_its_status(graph, ids, show):
    missed = graph.follower("wait", "cups", "--timeout", 0.2)
    assert missed.returncode == 1 and 'Did you mean "cup"?' in missed.stderr
    command = graph.spawn("follower", "wait", "crockery", "--class", "--json")
    wait_for(lambda: show("cup") or not command.running)
    assert command.wait() == 0 and json.loads(command.output)["object_id"] == ids["cup"]
    command, place = graph.spawn("follower", "wait", "cup"), msg.Place(frame_id="map", x=1.5)
    wait_for(lambda: show("cup", place=place) or not command.running)
    assert command.output.endswith("; at (1.50, 0.00, 0.00) m in map\n")


def test_a_client_waits_on_through_a_restart(graph, robot, show):
    said = []
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(robot.wait_for, "quill", PATIENCE, on_feedback=said.append)
        wait_for(lambda: said)
        assert graph.recognition.stop() == 0
        assert "Traceback" not in graph.recognition.output
        graph.start("recognition", asking="never").wait_for_output("Ready")
        robot.find("pen")
        robot.rename("pen", "quill")
        wait_for(lambda: show("pen", name="quill") or waiting.done())
        assert waiting.result().name == "quill"
