"""The nodes of follower_ros, each in a process of its own. `--show-args` lists the arguments."""

from launch import Action, LaunchDescription

from follower_ros.nodes.launching import ARGUMENTS, describe, ending_together, is_on, robot_nodes


def generate_launch_description() -> LaunchDescription:
    return describe(ARGUMENTS, _robot)


def _robot(given: dict[str, str]) -> list[Action]:
    nodes = robot_nodes(given)
    return [*ending_together(nodes, lambda *_: not is_on(given["respawn"])), *nodes]
