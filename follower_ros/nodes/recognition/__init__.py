"""The `recognition` node."""

from typing import Any

from rclpy.node import Node

from follower_ros.nodes.recognition.edits import Edits
from follower_ros.nodes.recognition.intake import Intake
from follower_ros.nodes.recognition.keeper import Keeper
from follower_ros.nodes.recognition.lessons import Lessons
from follower_ros.nodes.recognition.queries import Queries
from follower_ros.nodes.runner import run


class RecognitionNode(Node):
    def __init__(self, **options: Any) -> None:
        super().__init__("recognition", **options)
        self.keeper = Keeper(self)
        self._parts = [part(self, self.keeper) for part in (Intake, Lessons, Edits, Queries)]
        memory = self.keeper.recognizer.memory
        self.get_logger().info(
            f"Ready: {len(memory.objects)} objects and {len(memory.encounters)} encounters in "
            f"{self.keeper.store.database.path}, method {self.keeper.recognizer.settings.method}."
        )

    def destroy_node(self) -> None:
        self.keeper.store.close()
        super().destroy_node()


def main() -> int:
    return run(RecognitionNode)
