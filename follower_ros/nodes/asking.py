"""The side of a question's owner: putting it to whatever serves `ask_operator`."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

from rclpy.node import Node
from rclpy.task import Future
from std_msgs.msg import Empty

from follower_ros import msg, srv
from follower_ros.errors import FollowerError
from follower_ros.nodes.calls import LATCHED, LATEST, Caller, every, serve

_FIRST_REPEAT_SECONDS = 4.0  # soon, since a server that has just appeared may miss the first call
_REPEAT_SECONDS = 30.0
_CALLS_KEPT = 16


@dataclass
class _Open:
    question: msg.Question
    calls: list[Future] = field(default_factory=list)
    due: float = 0.0
    pause: float = _FIRST_REPEAT_SECONDS


class Asker:
    """`commit` makes an answer durable and returns its result, or raises a FollowerError.

    A killed operator node cannot be told from a slow person, so a question is asked again now
    and then, and at once when an operator appears.
    """

    def __init__(self, node: Node, commit: Callable[[msg.Answer], msg.Result]) -> None:
        self._node = node
        self._commit = commit
        self._open: dict[str, _Open] = {}
        self._published: list[str] | None = None
        self._operator = Caller(node, srv.AskOperator, "ask_operator")
        self._publisher = node.create_publisher(msg.OpenQuestions, "open_questions", LATEST)
        node.create_subscription(Empty, "operator_ready", self._on_operator, LATCHED)
        serve(node, srv.AnswerQuestion, "~/commit_answer", self._on_commit)
        every(node, 0.5, self._ask_due)

    def update(self, questions: Sequence[msg.Question]) -> None:
        """Say which questions are open now. Call it once at the start too. It fills in `owner`."""
        owner = self._node.get_fully_qualified_name()
        closed, self._open = self._open, {}
        for question in questions:
            question.owner = owner
            entry = self._open[question.id] = closed.pop(question.id, _Open(question))
            if entry.question != question:
                entry.question, entry.due = question, 0.0
        for entry in closed.values():
            for call in entry.calls:
                self._operator.drop(call)
        if list(self._open) != self._published:
            self._published = list(self._open)
            self._publisher.publish(msg.OpenQuestions(owner=owner, ids=self._published))
        self._ask_due()

    def _on_operator(self, _: Empty) -> None:
        self._make_all_due()
        self._ask_due()

    def _make_all_due(self) -> None:
        for entry in self._open.values():
            entry.due, entry.pause = 0.0, _FIRST_REPEAT_SECONDS

    def _ask_due(self) -> None:
        if self._open and not self._operator.is_served():
            self._make_all_due()
            return
        now = time.monotonic()
        for entry in self._open.values():
            if entry.due <= now:
                entry.due, entry.pause = now + entry.pause, _REPEAT_SECONDS
                call = self._operator.send(srv.AskOperator.Request(question=entry.question))
                entry.calls.append(call)
                call.add_done_callback(partial(self._on_reply, entry))
                if len(entry.calls) > _CALLS_KEPT:  # the first may be the one a person is reading
                    self._operator.drop(entry.calls.pop(1))

    def _on_reply(self, entry: _Open, call: Future) -> None:
        if call in entry.calls:
            entry.calls.remove(call)
        reply = call.result()
        if reply is None or reply.result.code or entry.question.id not in self._open:
            return
        reply.answer.question_id = entry.question.id
        try:
            self._commit(reply.answer)
        except FollowerError as error:
            self._node.get_logger().warning(f"The operator's answer was not taken: {error}")

    def _on_commit(
        self, request: srv.AnswerQuestion.Request, response: srv.AnswerQuestion.Response
    ) -> None:
        response.result = self._commit(request.answer)
