import sys

import pytest

from support.graph import Graph

# A compiled module that is interrupted while it loads raises ImportError, as OpenVINO's does.
PROGRAM = """
import signal, sys
from follower_ros.nodes.runner import run

def build(**options):
    try:
        if "interrupt" in sys.argv:
            signal.raise_signal(signal.SIGINT)
    finally:
        raise ImportError("initialization failed")

sys.exit(run(build, args=[]))
"""


def test_an_error_that_ctrl_c_causes_at_the_start_is_no_failure(tmp_path):
    with Graph(tmp_path) as graph:
        process = graph.spawn(sys.executable, "-c", PROGRAM, "interrupt")
        assert (process.wait(), process.output) == (0, "")


def test_the_same_error_without_ctrl_c_is_shown(tmp_path):
    with Graph(tmp_path) as graph:
        process = graph.spawn(sys.executable, "-c", PROGRAM)
        assert process.wait() == 1
        assert "ImportError: initialization failed" in process.output


TWO_NODES = """
import sys
from functools import partial
from rclpy.node import Node
from follower_ros.nodes.runner import run

class Part(Node):
    def __init__(self, name, **options):
        super().__init__(name, **options)
        if name in sys.argv:
            self.create_timer(0.1, lambda: 1 / 0)

    def destroy_node(self):
        print("closed", self.get_name())
        super().destroy_node()

sys.exit(run(partial(Part, "first"), partial(Part, "second"), args=[]))
"""


@pytest.mark.parametrize("failing", ["first", "second"])
def test_an_error_in_one_node_of_a_process_closes_all_and_is_shown(tmp_path, failing):
    with Graph(tmp_path) as graph:
        process = graph.spawn(sys.executable, "-c", TWO_NODES, failing)
        assert process.wait() == 1
        for line in ("ZeroDivisionError", "closed first", "closed second"):
            assert line in process.output
