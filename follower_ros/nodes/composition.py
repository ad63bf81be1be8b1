"""All the nodes in one process."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rclpy.parameter import Parameter

from follower_ros.nodes.embedding import EmbeddingNode
from follower_ros.nodes.naming import NamingNode
from follower_ros.nodes.operator import OperatorNode
from follower_ros.nodes.recognition import RecognitionNode
from follower_ros.nodes.restructuring import RestructuringNode
from follower_ros.nodes.runner import run
from follower_ros.recognition.validation import check_embedder
from follower_ros.vision.embedder import fingerprint


def run_together(ros_args: Sequence[str], store: Path | None) -> int:
    overrides = [Parameter("store", value=str(store))] if store else []
    stored = ""

    def recognition(**options: Any) -> RecognitionNode:
        nonlocal stored
        node = RecognitionNode(**options)
        stored = node.recognizer.memory.fingerprint
        return node

    def embedding(**options: Any) -> EmbeddingNode:
        """Apart, nodes learn of another embedder only by an encounter. Here it is known at once."""
        node = EmbeddingNode(**options)
        try:
            if stored:
                check_embedder(stored, fingerprint(node.settings), node.get_fully_qualified_name())
        except BaseException:
            node.destroy_node()
            raise
        return node

    nodes = (recognition, RestructuringNode, OperatorNode, embedding, NamingNode)
    return run(*nodes, args=["follower", *ros_args], parameter_overrides=overrides)
