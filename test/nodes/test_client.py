"""The client's own duties. The commands' and the console's tests use it against real nodes."""

import inspect
from concurrent.futures import ThreadPoolExecutor

import pytest
from rclpy.task import Future

from follower_ros import srv
from follower_ros.console.app import ACTIONS
from follower_ros.errors import InvalidInput, Unavailable
from follower_ros.nodes.calls import serve
from follower_ros.nodes.client import Client
from follower_ros.nodes.operator.console import Console
from support.graph import PATIENCE, Graph, wait_for


@pytest.fixture(scope="module")
def graph(tmp_path_factory):
    with Graph(tmp_path_factory.mktemp("client")) as graph:
        yield graph


@pytest.fixture
def robot(graph):
    with Client(timeout=PATIENCE, context=graph.context) as client:
        yield client


def lose_the_first_call(graph, kind, name):
    calls = []

    async def handle(request, _):
        calls.append(request)
        if len(calls) == 1:
            await Future()

    serve(graph.node, kind, name, handle)
    return calls


def test_a_missing_node_is_named_with_its_namespace_and_domain(graph):
    cause = rf"/other/get_status\b.*domain {graph.context.get_domain_id()}\?"
    robot = Client("other/", 0.1, context=graph.context)
    with robot, pytest.raises(Unavailable, match=cause):
        robot.status()


def test_a_lost_read_is_made_again(graph, robot):
    calls = lose_the_first_call(graph, srv.ListObjects, "list_objects")
    assert robot.list_objects("mug").total == 0
    assert {call.query for call in calls} == {"mug"}


def test_a_change_is_sent_once_and_its_doubt_is_told(graph, robot):
    calls = lose_the_first_call(graph, srv.Undo, "undo")
    wait_for(lambda: graph.node.count_services("undo"))
    robot.timeout = 3.0
    with pytest.raises(Unavailable, match="may yet be carried out"):
        robot.undo()
    assert len(calls) == 1


def test_closing_ends_a_call_that_waits_on_another_thread(graph, robot):
    calls = lose_the_first_call(graph, srv.Pause, "pause")
    with ThreadPoolExecutor(1) as other:
        waiting = other.submit(robot.pause)
        wait_for(lambda: calls)
        robot.close()
        with pytest.raises(Unavailable, match="closed"):
            waiting.result()


@pytest.mark.parametrize(
    "call",
    [
        lambda robot: robot.find(7),
        lambda robot: robot.find("mug\0 and more"),
        lambda robot: robot.find("\udcff"),
        lambda robot: robot.rename("mug", "x" * 1_000_000),
        lambda robot: robot.list_objects(offset=-1),
        lambda robot: robot.get_picture("a", 2**40),
        lambda robot: robot.answer("q", "same", [None]),
        lambda robot: robot.teach("mug", b"not a list of files"),
        lambda robot: robot.teach("mug", seconds=float("nan")),
        lambda robot: robot.capture("watch"),
        lambda robot: robot.capture("start", camera="no spaces"),
        lambda robot: Client("no spaces"),
        lambda robot: Client(timeout=0),
    ],
)
def test_what_a_message_cannot_carry_is_refused_before_it_is_sent(robot, call):
    with pytest.raises(InvalidInput):
        call(robot)


@pytest.mark.parametrize("action", ACTIONS)
def test_each_action_of_the_console_is_a_method_with_those_arguments(action):
    method = getattr(Console if action == "accept_suggestion" else Client, action)
    assert ACTIONS[action].keys() < inspect.signature(method).parameters.keys()
