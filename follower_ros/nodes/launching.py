"""What the launch files share: the nodes, and good manners inside a robot's own launch.

`ros2 launch` imports this with the system's Python, so it may import nothing but ROS.
"""

import inspect
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ament_index_python.packages import get_package_share_directory
from launch import Action, LaunchContext, LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    EmitEvent,
    IncludeLaunchDescription,
    OpaqueFunction,
    RegisterEventHandler,
)
from launch.event_handlers import OnProcessExit
from launch.events.process import ShutdownProcess
from launch.utilities import normalize_to_list_of_substitutions, perform_substitutions
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

Arguments = Mapping[str, tuple[str, str]]
"""The default and the description of each launch argument. A switch defaults to true or false."""

_DEFAULTS = Path(get_package_share_directory("follower_ros"), "config", "follower.yaml")

ARGUMENTS: Arguments = {
    "namespace": ("follower", "The namespace of every node, topic and service."),
    "params_file": (str(_DEFAULTS), "The parameter file."),
    "image": ("image", "The camera's topic, raw or compressed."),
    "detections": ("", "A detector's Detection2DArray topic. Naming one sets detector to true."),
    "depth": ("", "The topic of depth that is registered to the camera, raw or compressed."),
    "camera_info": ("", "The camera's calibration. Empty is camera_info beside the image topic."),
    "tf": ("", "The topic of the transforms, if it is not /tf."),
    "tf_static": ("", "The topic of the static transforms, if it is not /tf_static."),
    "map_frame": ("", "The TF frame of places. Empty takes it from the parameter file."),
    "store": ("", "The store's folder. Empty takes it from the parameter file."),
    "log_level": ("info", "debug, info, warn, error or fatal."),
    "use_sim_time": ("false", "Take the time from /clock."),
    "autostart": ("true", "The embedding node configures and activates itself."),
    "naming": ("true", "Search by description, and suggest names. False loads no model for it."),
    "respawn": ("false", "Start a node again when it ends. Otherwise our others end with it."),
}

# The arguments that name a topic, and that topic. An empty one leaves it as it is.
_TOPICS = {name: name for name in ("image", "detections", "depth", "camera_info")}
_TOPICS |= {"tf": "/tf", "tf_static": "/tf_static"}

# In a robot's launch these are Nav2's, so they count only where the include itself gives them.
_NOT_INHERITED = ("namespace", "params_file", "autostart", "log_level")

_BOOLEAN = ["true", "false", "True", "False"]


def describe(
    arguments: Arguments, actions: Callable[[dict[str, str]], list[Action]]
) -> LaunchDescription:
    """A launch of `actions(values)` that leaves the including launch's arguments as they were."""
    passed, outside = _inclusion()

    def enter(context: LaunchContext) -> None:
        for name in _NOT_INHERITED:
            if name in outside and name not in passed:
                del context.launch_configurations[name]

    def leave(context: LaunchContext) -> list[Action]:
        values = {name: context.launch_configurations.pop(name) for name in arguments}
        context.launch_configurations.update({n: outside[n] for n in arguments if n in outside})
        return actions(values)

    declarations = [
        DeclareLaunchArgument(
            name,
            default_value=default,
            description=description,
            choices=_BOOLEAN if default in _BOOLEAN else None,
        )
        for name, (default, description) in arguments.items()
    ]
    return LaunchDescription(
        [OpaqueFunction(function=enter), *declarations, OpaqueFunction(function=leave)]
    )


def _inclusion() -> tuple[set[str], dict[str, str]]:
    """The names that the include being executed passes, and the values that it will overwrite.

    An include writes its arguments among its parent's and tells the included file nothing
    (ros2/launch#593). But it loads that file first, so both are still to be had from its frame.
    """
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        include, context = frame.f_locals.get("self"), frame.f_locals.get("context")
        if isinstance(include, IncludeLaunchDescription) and isinstance(context, LaunchContext):
            names = (normalize_to_list_of_substitutions(n) for n, _ in include.launch_arguments)
            passed = {perform_substitutions(context, name) for name in names}
            return passed, dict(context.launch_configurations)
    return set(), {}


def is_on(switch: str) -> bool:
    return switch.lower() == "true"


def remappings(given: Mapping[str, str]) -> list[tuple[str, str]]:
    return [(topic, given[name]) for name, topic in _TOPICS.items() if given[name]]


def robot_nodes(given: Mapping[str, str]) -> list[Node]:
    """The robot's nodes, each in a process of its own, for the values of ARGUMENTS."""
    params_file = Path(given["params_file"]).expanduser()
    if not params_file.is_file():  # launch_ros would only warn, and go on with the defaults
        raise RuntimeError(f"There is no parameter file {params_file}.")
    store, map_frame = (
        {name: ParameterValue(given[name], value_type=str)} if given[name] else {}
        for name in ("store", "map_frame")
    )
    detector = {"detector": True} if given["detections"] else {}
    own: dict[str, dict[str, Any]] = {
        "embedding": {**store, **map_frame, **detector, "autostart": is_on(given["autostart"])},
        "recognition": store,
        "restructuring": store,
        "operator": {},
        "naming": store if is_on(given["naming"]) else {**store, "naming": False},
    }
    return [
        Node(
            package="follower_ros",
            executable=name,
            name=name,
            namespace=given["namespace"] or "/",
            parameters=[str(params_file), {**values, "use_sim_time": is_on(given["use_sim_time"])}],
            remappings=remappings(given),
            ros_arguments=["--log-level", given["log_level"]],
            output="screen",
            respawn=is_on(given["respawn"]),
            respawn_delay=2.0,
        )
        for name, values in own.items()
    ]


def ending_together(ours: Sequence[Node], ends: Callable[[Node, int], bool]) -> list[Action]:
    """Stop all of `ours` once `ends(node, exit status)`, and nothing else of the robot.

    A launch that holds nothing else then ends by itself.
    """
    ending = False

    def on_exit(event: Any, context: LaunchContext) -> Action | None:
        nonlocal ending
        if ending or context.is_shutdown or not ends(event.action, event.returncode):
            return None
        ending = True
        return EmitEvent(event=ShutdownProcess(process_matcher=lambda action: action in ours))

    return [RegisterEventHandler(OnProcessExit(target_action=n, on_exit=on_exit)) for n in ours]
