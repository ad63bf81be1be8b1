"""The `operator` node: it holds the robot's questions until a person answers."""

from follower_ros.nodes.operator.node import OperatorNode
from follower_ros.nodes.runner import run

__all__ = ["OperatorNode", "main"]


def main() -> int:
    return run(OperatorNode)
