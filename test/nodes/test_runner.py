import sys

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
