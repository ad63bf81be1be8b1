import pytest

from follower_ros.errors import Unavailable
from follower_ros.nodes.client import Client
from follower_ros.nodes.operator.console import in_plain_words
from support.graph import Graph


def test_the_clients_failed_call_names_a_node_and_no_service(tmp_path):
    with Graph(tmp_path) as graph, Client(timeout=0.05, context=graph.context) as robot:
        for call, node in ((robot.status, "recognition"), (robot.get_classes, "restructuring")):
            with pytest.raises(Unavailable) as failure:
                call()
            assert in_plain_words(str(failure.value)).startswith(f"The robot's {node} node is not")


@pytest.mark.parametrize(
    ("problem", "said"),
    [
        ("Nothing serves /a/capture. Is its node running?", "embedding node is not running"),
        ("/a/restructuring/commit_answer did not reply in 8 s.", "restructuring node did not"),
        ("No fresh frames were captured.", "No fresh frames were captured."),
    ],
)
def test_a_relayed_failure_is_put_in_plain_words_too(problem, said):
    assert said in in_plain_words(problem)
