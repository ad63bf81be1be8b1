"""The `naming` node: search by description, and suggested names."""

from follower_ros.nodes.naming.node import NamingNode
from follower_ros.nodes.runner import run

__all__ = ["NamingNode", "main"]


def main() -> int:
    return run(NamingNode)
