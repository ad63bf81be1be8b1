"""The four nodes of follower_ros, each in a process of its own."""

from pathlib import Path

from ament_index_python.packages import get_package_share_directory
from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

_BOOLEAN = ["true", "false", "True", "False"]

# Without these, glibc hands every frame's buffer back to the kernel and asks for it again.
_KEEP_BUFFERS = {"MALLOC_TRIM_THRESHOLD_": "268435456", "MALLOC_MMAP_THRESHOLD_": "33554432"}


def generate_launch_description() -> LaunchDescription:
    defaults = Path(get_package_share_directory("follower_ros")) / "config" / "follower.yaml"
    arguments = [
        ("namespace", "follower", "The namespace of every node, topic and service."),
        ("params_file", str(defaults), "The parameter file."),
        ("image", "image", "The camera's topic, raw or compressed."),
        ("store", "", "The store's folder. Empty takes it from the parameter file."),
        ("log_level", "info", "debug, info, warn, error or fatal."),
    ]
    switches = [
        ("use_sim_time", "false", "Take the time from /clock."),
        ("autostart", "true", "The embedding node configures and activates itself."),
        ("respawn", "false", "Start a node again when it ends. Otherwise all of them end with it."),
    ]
    return LaunchDescription(
        [
            *(DeclareLaunchArgument(n, default_value=v, description=d) for n, v, d in arguments),
            *(
                DeclareLaunchArgument(n, default_value=v, description=d, choices=_BOOLEAN)
                for n, v, d in switches
            ),
            OpaqueFunction(function=_nodes),
        ]
    )


def _nodes(context: LaunchContext) -> list[Node]:
    given = context.launch_configurations
    on = {name: given[name].lower() == "true" for name in ("use_sim_time", "autostart", "respawn")}
    params_file = Path(given["params_file"]).expanduser()
    if not params_file.is_file():  # launch_ros would only warn, and go on with the defaults
        raise RuntimeError(f"There is no parameter file {params_file}.")
    store = {"store": ParameterValue(given["store"], value_type=str)} if given["store"] else {}
    own = {
        "embedding": {**store, "autostart": on["autostart"]},
        "recognition": store,
        "restructuring": store,
        "operator": {},
    }
    return [
        Node(
            package="follower_ros",
            executable=name,
            name=name,
            namespace=given["namespace"] or "/",
            parameters=[str(params_file), {**values, "use_sim_time": on["use_sim_time"]}],
            remappings=[("image", given["image"])],
            ros_arguments=["--log-level", given["log_level"]],
            additional_env=_KEEP_BUFFERS if name == "embedding" else None,
            output="screen",
            respawn=on["respawn"],
            respawn_delay=2.0,
            on_exit=None if on["respawn"] else Shutdown(reason=f"{name} ended"),
        )
        for name, values in own.items()
    ]
