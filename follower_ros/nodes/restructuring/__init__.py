"""The `restructuring` node: a ROS shell around `follower_ros.classes`."""

from follower_ros.nodes.restructuring.node import RestructuringNode
from follower_ros.nodes.runner import run

__all__ = ["RestructuringNode", "main"]


def main() -> int:
    return run(RestructuringNode)
