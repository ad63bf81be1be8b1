import psutil
import pytest
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState

from follower_ros import msg, srv
from follower_ros.storage.outbox import Outbox
from support.camera import SMALL_MODEL, Camera
from support.graph import Graph, wait_for
from support.scenes import moving

MODEL_BYTES = 20e6


@pytest.fixture
def graph(tmp_path):
    with Graph(tmp_path) as graph:
        yield graph


def change(graph, **transition):
    request = Transition(**transition)
    return graph.call(ChangeState, "embedding/change_state", transition=request).success


def state(graph):
    return graph.call(GetState, "embedding/get_state").current_state.label


def test_a_managed_node_goes_round_its_states_and_loses_no_encounter(graph):
    node = graph.start("embedding", autostart=False, **SMALL_MODEL)
    memory = psutil.Process(node.popen.pid).memory_info
    assert state(graph) == "unconfigured"
    assert not change(graph, id=Transition.TRANSITION_ACTIVATE)
    assert graph.call(srv.Capture, "capture", action="start").result.code == msg.Result.UNAVAILABLE

    assert change(graph, label="configure") and change(graph, id=Transition.TRANSITION_ACTIVATE)
    with Camera(graph) as camera:
        camera.show(*moving("ball"))
        loaded = memory().rss
        assert change(graph, label="deactivate") and change(graph, label="cleanup")
        wait_for(lambda: not camera.publisher.get_subscription_count())
    wait_for(lambda: memory().rss < loaded - MODEL_BYTES, what="the model to be released")

    assert change(graph, label="configure") and change(graph, label="activate")
    with Camera(graph) as camera:
        camera.show(*moving("ball"))
    assert node.stop() == 0
    assert not [line for line in node.output.splitlines() if line[:1] != "["], "only its log"
    outbox = Outbox(graph.store, "/follower/embedding", 10)
    assert len(outbox) == 2
    outbox.close()


def test_a_configure_that_fails_says_why_and_leaves_the_node_running(graph):
    node = graph.start("embedding", autostart=False, backbone="/nowhere/weights.pt")
    assert not change(graph, label="configure")
    assert state(graph) == "unconfigured"
    node.wait_for_output("/nowhere/weights.pt")


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"backbone": "/nowhere/weights.pt"}, "/nowhere/weights.pt"),
        ({"max_rate": 0.0}, "max_rate must be from"),
        ({"store": "/dev/null/store"}, "Cannot open /dev/null/store"),
    ],
)
def test_a_node_that_cannot_start_says_why_in_one_line(graph, parameters, cause):
    node = graph.start("embedding", **parameters)
    assert node.wait() == 2
    assert cause in node.output and len(node.output.splitlines()) == 1
