"""The `simulated_operator` node: it answers the robot's questions from labels, as a person would.

It uses the services of the `operator` node, so the console can be watched meanwhile.
"""

from dataclasses import dataclass
from typing import Any

from rclpy.node import Node

from follower_ros import msg
from follower_ros.core.settings import Settings, expanded, setting
from follower_ros.errors import InvalidInput
from follower_ros.evaluation.simulated_operator import SimulatedOperator
from follower_ros.nodes.parameters import declare
from follower_ros.nodes.runner import run
from follower_ros.nodes.tools.simulated_operator.answering import Answerer
from follower_ros.nodes.tools.simulated_operator.feed import QuestionFeed
from follower_ros.nodes.tools.simulated_operator.truths import Truths
from follower_ros.sources.labels import read_labels
from follower_ros.sources.opening import open_playable


@dataclass(frozen=True)
class SimulatedOperatorSettings(Settings):
    input: str = setting("", "The recording that is played. Labels count from its first frame.")
    topic: str = setting("", "Its image topic, if it is a bag with several.")
    labels: str = setting("", "The labels file. A sequence set needs none.")
    error_rate: float = setting(0.0, "The share of answers that are wrong.", limits=(0, 1))
    seed: int = setting(0, "Decides which answers are wrong.", limits=(0, 2**31))


class SimulatedOperatorNode(Node):
    def __init__(self, **options: Any) -> None:
        super().__init__("simulated_operator", **options)
        settings = declare(self, SimulatedOperatorSettings())
        if not settings.input:
            raise InvalidInput("Set the parameter input to the recording that is played.")
        log = self.get_logger()
        recording = open_playable(settings.input, settings.topic)
        spans = recording.spans
        if settings.labels:
            spans = read_labels(expanded(settings.labels), [recording], log.warning)
        if not spans:
            raise InvalidInput("Set the parameter labels to the recording's labels file.")
        truths = Truths(self)
        truths.add(spans, recording.extent)
        operator = SimulatedOperator(settings.error_rate, (settings.seed, 0, 1))
        self._answerer = Answerer(self, truths, operator)
        QuestionFeed(self, self._answer)
        log.info(f"Ready to answer from {len(spans)} labelled spans.")

    async def _answer(self, question: msg.Question) -> None:
        self.get_logger().info(f"{question.text} {await self._answerer.answer(question)}")


def main() -> int:
    return run(SimulatedOperatorNode)
