"""The embedding node: a camera's frames in, encounters out."""

from follower_ros.nodes.embedding.node import EmbeddingNode
from follower_ros.nodes.runner import run

__all__ = ["EmbeddingNode", "main"]


def main() -> int:
    return run(EmbeddingNode)
