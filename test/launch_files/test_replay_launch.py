"""replay.launch.py under launch_testing: a labelled bag, played to its end."""

import re
import tempfile
import unittest
from contextlib import ExitStack
from pathlib import Path

import pytest

launch_testing = pytest.importorskip("launch_testing", reason="launch_testing needs a full ROS 2")

from ament_index_python import get_package_share_directory
from launch import LaunchDescription
from launch.actions import IncludeLaunchDescription, SetEnvironmentVariable
from rcl_interfaces.srv import GetParameters

from follower_ros.nodes.client import Client
from follower_ros.tools.synthetic.footage import cast
from support.graph import PATIENCE, Graph
from support.replay import labelled_bag

PARAMETERS = """
/**/embedding: {ros__parameters: {input_size: 70, threads: 1, proposals: centre}}
/**/recognition: {ros__parameters: {asking: always}}
/**/operator: {ros__parameters: {console: false}}
"""


@pytest.mark.launch_test
def generate_test_description():
    held = ExitStack()
    graph = held.enter_context(Graph(held.enter_context(tempfile.TemporaryDirectory()), "/replay"))
    bag, labels = labelled_bag(graph.folder, cast(3) * 2)
    (graph.folder / "replay.yaml").write_text(PARAMETERS)
    arguments = {"input": bag, "labels": labels, "params_file": graph.folder / "replay.yaml"}
    arguments |= {"namespace": "replay", "sigterm_timeout": 30}  # a busy machine exits slowly
    arguments["naming"] = "false"
    replay = IncludeLaunchDescription(
        str(Path(get_package_share_directory("follower_ros"), "launch", "replay.launch.py")),
        launch_arguments=[(name, str(value)) for name, value in arguments.items()],
    )
    domain = SetEnvironmentVariable("ROS_DOMAIN_ID", graph.environment["ROS_DOMAIN_ID"])
    description = LaunchDescription([domain, replay, launch_testing.actions.ReadyToTest()])
    return description, {"graph": graph, "held": held}


class TestReplay(unittest.TestCase):
    def test_the_labels_answer_every_question_on_the_bags_time(self, graph, proc_info):
        proc_info.assertWaitForShutdown("follower", timeout=PATIENCE)
        with Client("replay", PATIENCE, context=graph.context) as robot:
            assert [one.times_seen for one in robot.list_objects().objects] == [2, 2, 2]
            assert robot.status().answers >= 5 and robot.list_questions() == []
        reply = graph.call(GetParameters, "recognition/get_parameters", names=["use_sim_time"])
        assert reply.values[0].bool_value

    def test_it_learns_on_a_scratch_store(self, graph):
        reply = graph.call(GetParameters, "recognition/get_parameters", names=["store"])
        assert re.fullmatch(
            f"{tempfile.gettempdir()}/follower-replay-.+", reply.values[0].string_value
        )


@launch_testing.post_shutdown_test()
class TestAfterwards(unittest.TestCase):
    def test_all_seven_processes_exit_cleanly(self, proc_info, held):
        held.close()
        assert len(proc_info.process_names()) == 7
        launch_testing.asserts.assertExitCodes(proc_info)
