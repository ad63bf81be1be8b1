"""follower.launch.py inside a robot's own launch, which also starts something like Nav2."""

import os
import re
import signal
import sys

import psutil
import pytest

pytest.importorskip("launch_ros", reason="launch_ros needs a full ROS 2")

from ament_index_python import get_package_share_directory
from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription, OpaqueFunction
from launch_ros.actions import Node

from follower_ros import msg
from follower_ros.nodes.client import Client
from support.graph import PATIENCE, Graph, wait_for

SHARE = get_package_share_directory("follower_ros")
NAV2 = {"namespace": "base", "params_file": "nav2.yaml", "autostart": "False", "log_level": "debug"}

BRING_UP = """
import sys
from launch import LaunchDescription, LaunchService
from launch.actions import ExecuteProcess, IncludeLaunchDescription

file, store, *others = sys.argv[1:]
ours = IncludeLaunchDescription(file, launch_arguments={"store": store, "autostart": "false",
                                                        "params_file": store + ".yaml"}.items())
service = LaunchService()
wheels = [ExecuteProcess(cmd=["sleep", "600"], name=name) for name in others]
service.include_launch_description(LaunchDescription([*wheels, ours]))
sys.exit(service.run())
"""

ROBOT_XML = """
<launch>
  <arg name="namespace" default="base"/>
  <arg name="params_file" default="nav2.yaml"/>
  <executable cmd="sleep 600" name="wheels"/>
  <include file="$(find-pkg-share follower_ros)/launch/follower.launch.py">
    <arg name="params_file" value="{folder}/ours.yaml"/>
    <arg name="store" value="{folder}/store"/>
  </include>
</launch>
"""


def include(file="follower", **arguments):
    path = f"{SHARE}/launch/{file}.launch.py"
    return IncludeLaunchDescription(path, launch_arguments=arguments.items())


def visit(*entities, **robots_own):
    """The launch's arguments afterwards, and the namespace and remappings of each of its nodes."""
    context, nodes = LaunchContext(), []

    def walk(entity):
        if isinstance(entity, Node):
            entity._perform_substitutions(context)
            nodes.append((entity.expanded_node_namespace, dict(entity.expanded_remapping_rules)))
        else:
            for child in entity.visit(context) or ():
                walk(child)

    declared = [DeclareLaunchArgument(name, default_value=v) for name, v in robots_own.items()]
    walk(LaunchDescription([*declared, *entities]))
    return context.launch_configurations, nodes


@pytest.mark.parametrize("robots_own", [{}, NAV2])
@pytest.mark.parametrize("passed", [{}, {"namespace": "eyes", "log_level": "warn", "image": "/a"}])
@pytest.mark.parametrize("file", [{}, {"file": "replay", "play": "false"}])
def test_no_argument_leaks_in_or_out(robots_own, passed, file):
    afterwards, nodes = visit(include(**file, **passed), **robots_own)
    assert afterwards == robots_own
    assert {namespace for namespace, _ in nodes} == {"/" + passed.get("namespace", "follower")}


def test_an_include_made_at_run_time_is_kept_apart_too():
    late = OpaqueFunction(function=lambda _: [include(namespace="eyes", image="/a"), include()])
    afterwards, nodes = visit(late, **NAV2)
    assert afterwards == NAV2
    assert (nodes[0], nodes[-1]) == (("/eyes", {"image": "/a"}), ("/follower", {"image": "image"}))


def test_a_camera_named_for_the_whole_robot_and_a_detector_reach_the_nodes():
    _, nodes = visit(include(detections="/yolo/boxes"), image="/a")
    assert nodes[0][1] == {"image": "/a", "detections": "/yolo/boxes"}


@pytest.mark.parametrize("others", [["wheels"], []])
def test_a_node_that_dies_ends_ours_and_none_of_the_robots(tmp_path, others):
    (tmp_path / "store.yaml").write_text("/**/operator: {ros__parameters: {console: false}}")
    with Graph(tmp_path) as graph:
        file = f"{SHARE}/launch/follower.launch.py"
        launch = graph.spawn(sys.executable, "-c", BRING_UP, file, graph.store, *others)
        wait_for(lambda: graph.node.count_services("/follower/list_questions"))
        started = dict(
            re.findall(r"\[(\w+)-\d+\]: process started with pid \[(\d+)", launch.output)
        )
        wheels = [int(started.pop(name)) for name in others]
        os.kill(int(started["operator"]), signal.SIGKILL)
        wait_for(lambda: not any(psutil.pid_exists(int(pid)) for pid in started.values()))
        if wheels:
            assert launch.running and psutil.pid_exists(wheels[0]), launch.output
        else:
            launch.wait()


def test_inside_a_robots_launch_it_learns_a_real_cup(tmp_path, shared_data):
    pytest.importorskip("ros2launch", reason="ros2 launch needs a full ROS 2")
    (tmp_path / "ours.yaml").write_text("/**/operator: {ros__parameters: {console: false}}")
    (tmp_path / "robot.launch.xml").write_text(ROBOT_XML.format(folder=tmp_path))
    with Graph(tmp_path) as graph, Client(timeout=PATIENCE, context=graph.context) as robot:
        graph.spawn("ros2", "launch", tmp_path / "robot.launch.xml").wait_for_output("Watching")
        heard = graph.listen(msg.Recognition, "recognitions")
        graph.spawn("follower", "play", shared_data / "videos" / "cup.mp4", "--loop")
        wait_for(lambda: heard)
        lesson = robot.teach("cup").encounter_id
        wait_for(lambda: [r for r in heard if r.name == "cup" and r.encounter_id != lesson])
