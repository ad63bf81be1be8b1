"""The `recognition` node."""

from follower_ros.nodes.recognition.node import RecognitionNode
from follower_ros.nodes.runner import run

__all__ = ["RecognitionNode", "main"]


def main() -> int:
    return run(RecognitionNode)
