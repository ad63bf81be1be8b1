"""follower.launch.py under launch_testing: two robots in two namespaces."""

import tempfile
import unittest
from contextlib import ExitStack
from pathlib import Path

import pytest

launch_testing = pytest.importorskip("launch_testing", reason="launch_testing needs a full ROS 2")

from ament_index_python import get_package_share_directory
from launch import LaunchDescription
from launch.actions import GroupAction, IncludeLaunchDescription, SetEnvironmentVariable
from lifecycle_msgs.srv import GetState
from rcl_interfaces.srv import GetParameters

from follower_ros.nodes.client import Client
from follower_ros.tools.synthetic import footage
from support.graph import PATIENCE, Graph, wait_for

PARAMETERS = """
/**/embedding: {ros__parameters: {input_size: 70, threads: 1, proposals: centre}}
/**/recognition: {ros__parameters: {effort: 0.5}}
/**/operator: {ros__parameters: {console_port: 0}}
"""
ROBOTS = {
    "one": {"image": "/camera/image_raw"},
    "two": {"autostart": "false", "use_sim_time": "true", "log_level": "warn"},
}


@pytest.mark.launch_test
def generate_test_description():
    cleanup = ExitStack()
    folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
    graph = cleanup.enter_context(Graph(folder, namespace="/"))
    (folder / "robot.yaml").write_text(PARAMETERS)
    launch_file = f"{get_package_share_directory('follower_ros')}/launch/follower.launch.py"
    actions = [SetEnvironmentVariable("ROS_DOMAIN_ID", graph.environment["ROS_DOMAIN_ID"])]
    for name, own in ROBOTS.items():
        arguments = {"namespace": name, "params_file": f"{folder}/robot.yaml", **own}
        arguments |= {"store": f"{folder}/{name}", "naming": "false"}
        included = IncludeLaunchDescription(launch_file, launch_arguments=arguments.items())
        actions.append(GroupAction([included]))
    actions.append(launch_testing.actions.ReadyToTest())
    return LaunchDescription(actions), {"graph": graph, "cleanup": cleanup}


class TestTwoRobots(unittest.TestCase):
    def test_what_one_robot_is_taught_the_other_does_not_know(self, graph):
        wait_for(lambda: graph.node.count_services("/one/embedding/embed_images"))
        with Client("one", PATIENCE, context=graph.context) as one:
            one.teach("mug", [footage.jpeg(footage.view(footage.cast(1)[0]))])
            assert [len(leaf.object_ids) for leaf in one.get_classes().classes] == [1]
            assert one.list_questions() == []
        with Client("two", PATIENCE, context=graph.context) as two:
            assert (two.status().objects, two.status().effort) == (0, 0.5)
        assert (graph.folder / "two" / "recognition.db").exists()

    def test_the_arguments_reach_the_nodes(self, graph):
        states = [graph.call(GetState, f"{name}/embedding/get_state") for name in ROBOTS]
        assert [reply.current_state.label for reply in states] == ["active", "unconfigured"]
        for node in ("embedding", "recognition", "restructuring", "operator", "naming"):
            reply = graph.call(GetParameters, f"two/{node}/get_parameters", names=["use_sim_time"])
            assert reply.values[0].bool_value
        switch = graph.call(GetParameters, "two/naming/get_parameters", names=["naming"])
        assert not switch.values[0].bool_value

    def test_the_camera_topic_is_remapped(self, proc_output):
        proc_output.assertWaitFor("Watching /camera/image_raw", timeout=PATIENCE)


@launch_testing.post_shutdown_test()
class TestShutdown(unittest.TestCase):
    def test_every_node_exits_cleanly(self, proc_info, cleanup):
        cleanup.close()
        launch_testing.asserts.assertExitCodes(proc_info)
