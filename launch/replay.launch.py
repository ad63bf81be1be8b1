"""The nodes on a recording's time, with a simulated operator if there are labels."""

import atexit
import shutil
import tempfile

from launch import Action, LaunchContext, LaunchDescription
from launch.actions import LogInfo, RegisterEventHandler
from launch.event_handlers import OnProcessIO
from launch.events.process import ProcessExited, ProcessIO
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from follower_ros.nodes.launching import (
    ARGUMENTS,
    describe,
    ending_together,
    is_on,
    remappings,
    robot_nodes,
)

_OPERATOR_READY = b"Ready to answer"


def generate_launch_description() -> LaunchDescription:
    arguments = {
        "input": ("", "The bag, video, image folder or sequence set."),
        "topic": ("", "The bag's image topic. Needed with several, and with play:=false."),
        "labels": ("", "The labels for a simulated operator. Without, answer in the console."),
        "rate": ("inf", "Times as fast as recorded, at most."),
        "play": ("true", "Play the input in lock step. With false, run ros2 bag play --clock."),
        **ARGUMENTS,
        "image": ("", "The camera's topic. Empty is image, or with play:=false the bag's topic."),
        "store": ("", "The store's folder. Empty makes one that is deleted at the end."),
    }
    del arguments["use_sim_time"]
    return describe(arguments, _replay)


def _replay(given: dict[str, str]) -> list[Action]:
    plays = is_on(given["play"])
    if not given["input"] and (plays or given["labels"]):
        raise RuntimeError("Name the recording with input:=PATH.")
    image = given["image"] or (not plays and given["topic"]) or "image"
    store = given["store"] or _scratch_store()
    nodes = robot_nodes({**given, "use_sim_time": "true", "store": store, "image": image})
    players = [_player(given, image)] if plays else []
    operators = [_simulated_operator(given)] if given["labels"] else []

    def ends(node: Node, status: int) -> bool:
        if node in nodes:
            return not is_on(given["respawn"])
        return node in operators or status != 0

    actions = [*ending_together([*nodes, *players, *operators], ends), *nodes]
    if not operators:
        return [*actions, *players]

    def on_log(event: ProcessIO) -> Action | None:
        """It reads the whole recording first, and would miss what is played meanwhile."""
        return players.pop() if players and _OPERATOR_READY in event.text else None

    ready = RegisterEventHandler(OnProcessIO(target_action=operators[0], on_stderr=on_log))
    return [*actions, ready, *operators]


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
    )


def _player(given: dict[str, str], image: str) -> Node:
    def on_exit(event: ProcessExited, context: LaunchContext) -> Action | None:
        if context.is_shutdown or event.returncode:
            return None
        return LogInfo(msg="The replay has ended. The console stays open until Ctrl-C.")

    step = "--wait-for-answers" if given["labels"] else "--lock-step"
    options = ["--clock", step, f"--rate={given['rate']}", f"--topic={given['topic']}"]
    return Node(
        package="follower_ros",
        executable="follower",
        arguments=["play", given["input"], *options],
        namespace=given["namespace"] or "/",
        remappings=remappings({**given, "image": image}),
        output="screen",
        on_exit=on_exit,
    )
