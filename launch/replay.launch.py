"""The nodes of follower_ros on a recording's time, with a simulated operator if there are labels.

The arguments of follower.launch.py apply too.
"""

import atexit
import shutil
import tempfile
from pathlib import Path

from ament_index_python.packages import get_package_share_directory
from launch import Action, LaunchContext, LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    IncludeLaunchDescription,
    LogInfo,
    OpaqueFunction,
    RegisterEventHandler,
    Shutdown,
)
from launch.event_handlers import OnProcessIO
from launch.events.process import ProcessExited, ProcessIO
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

_OPERATOR_READY = b"Ready to answer"


def generate_launch_description() -> LaunchDescription:
    arguments = [
        ("input", "", "The bag, video, image folder or sequence set."),
        ("topic", "", "The bag's image topic. Needed with several, and with play:=false."),
        ("labels", "", "The labels for a simulated operator. Without, answer in the console."),
        ("rate", "inf", "Times as fast as recorded, at most."),
        ("store", "", "The store's folder. Empty makes one that is deleted at the end."),
        ("namespace", "follower", "The namespace of every node, topic and service."),
    ]
    return LaunchDescription(
        [
            *(DeclareLaunchArgument(n, default_value=v, description=d) for n, v, d in arguments),
            DeclareLaunchArgument(
                "play",
                default_value="true",
                description="Play the input in lock step. With false, run ros2 bag play --clock.",
                choices=["true", "false", "True", "False"],
            ),
            OpaqueFunction(function=_replay),
        ]
    )


def _replay(context: LaunchContext) -> list[Action]:
    given = dict(context.launch_configurations)
    plays = given["play"].lower() == "true"
    if not given["input"] and (plays or given["labels"]):
        raise RuntimeError("Name the recording with input:=PATH.")
    image = given.get("image") or (not plays and given["topic"]) or "image"
    store = given["store"] or _scratch_store()
    launch_file = Path(get_package_share_directory("follower_ros"), "launch", "follower.launch.py")
    nodes = IncludeLaunchDescription(
        PythonLaunchDescriptionSource(str(launch_file)),
        launch_arguments={"use_sim_time": "true", "store": store, "image": image}.items(),
    )
    players = [_player(given, image)] if plays else []
    if not given["labels"]:
        return [nodes, *players]
    operator = _simulated_operator(given)

    def on_log(event: ProcessIO) -> Action | None:
        """It reads the whole recording first, and would miss what is played meanwhile."""
        return players.pop() if players and _OPERATOR_READY in event.text else None

    ready = RegisterEventHandler(OnProcessIO(target_action=operator, on_stderr=on_log))
    return [nodes, ready, operator]


def _scratch_store() -> str:
    folder = tempfile.mkdtemp(prefix="follower-replay-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


def _simulated_operator(given: dict[str, str]) -> Node:
    texts = {n: ParameterValue(given[n], value_type=str) for n in ("input", "topic", "labels")}
    return Node(
        package="follower_ros",
        executable="simulated_operator",
        namespace=given["namespace"] or "/",
        parameters=[{**texts, "use_sim_time": True}],
        additional_env={"RCUTILS_LOGGING_USE_STDOUT": "0"},
        output="screen",
        on_exit=Shutdown(reason="the simulated operator ended"),
    )


def _player(given: dict[str, str], image: str) -> Node:
    def on_exit(event: ProcessExited, context: LaunchContext) -> Action | None:
        if context.is_shutdown:
            return None
        if event.returncode:
            return Shutdown(reason="the input cannot be played")
        return LogInfo(msg="The replay has ended. The console stays open until Ctrl-C.")

    step = "--wait-for-answers" if given["labels"] else "--lock-step"
    options = ["--clock", step, f"--rate={given['rate']}", f"--topic={given['topic']}"]
    return Node(
        package="follower_ros",
        executable="follower",
        arguments=["play", given["input"], *options],
        namespace=given["namespace"] or "/",
        remappings=[("image", image)],
        output="screen",
        on_exit=on_exit,
    )
