"""Answers that go by nothing but the pictures that a question shows."""

from rclpy.node import Node

from follower_ros import msg, srv
from follower_ros.errors import FollowerError, Unavailable
from follower_ros.evaluation.simulated_operator import SimulatedOperator
from follower_ros.evaluation.split_judge import judge_split
from follower_ros.nodes.calls import Caller
from follower_ros.nodes.tools.simulated_operator.feed import REPLY_SECONDS
from follower_ros.nodes.tools.simulated_operator.truths import Truths


class Answerer:
    def __init__(self, node: Node, truths: Truths, operator: SimulatedOperator) -> None:
        self._truths, self._operator = truths, operator
        self._caller = Caller(node, srv.AnswerQuestion, "answer")

    async def answer(self, question: msg.Question) -> str:
        """Answer, and return what the robot says to that."""
        judge = self._split if question.kind == msg.Question.SPLIT else self._identity
        request = srv.AnswerQuestion.Request(answer=judge(question))
        try:
            return str((await self._caller.call(request, REPLY_SECONDS)).result.message)
        except Unavailable:
            raise
        except FollowerError as error:
            return f"The answer was not taken: {error}"

    def _identity(self, question: msg.Question) -> msg.Answer:
        label = self._truths.label
        options = [label(option.encounter_ids[0], option.name) for option in question.options]
        subject = label(question.encounter_id, question.subject_name)
        verdict, chosen = self._operator.reply(subject, options)
        ids = [question.options[at].id for at in chosen]
        return msg.Answer(question_id=question.id, verdict=verdict, object_ids=ids)

    def _split(self, question: msg.Question) -> msg.Answer:
        category = self._truths.category
        verdict, names = judge_split(
            [list(map(category, o.encounter_ids)) for o in question.options]
        )
        return msg.Answer(question_id=question.id, verdict=verdict, names=list(names))
