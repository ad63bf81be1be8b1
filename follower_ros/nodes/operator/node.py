"""The operator's services, and the console beside them."""

from typing import Any

from rclpy.exceptions import NameValidationException
from rclpy.node import Node
from rclpy.task import Future
from rclpy.validate_full_topic_name import validate_full_topic_name
from std_msgs.msg import Empty

from follower_ros import msg, srv
from follower_ros.console.settings import ConsoleSettings
from follower_ros.core.identity import short
from follower_ros.errors import FollowerError, InvalidInput, NotFound, Unavailable
from follower_ros.nodes.calls import LATCHED, LATEST, Caller, every, serve
from follower_ros.nodes.diagnostics import OK, Diagnostics, Health
from follower_ros.nodes.operator.console import Console
from follower_ros.nodes.operator.pending import PendingQuestions
from follower_ros.nodes.parameters import declare

_TICK_SECONDS = 0.5
_COMMIT_SECONDS = 8.0
_DISCOVERY_SECONDS = 3.0


class OperatorNode(Node):
    """It stores nothing: after a restart, `operator_ready` has the owners ask again."""

    def __init__(self, **options: Any) -> None:
        super().__init__("operator", **options)
        settings = declare(self, ConsoleSettings())
        self._pending = PendingQuestions()
        self._owners: dict[str, Caller] = {}
        self._console = Console(self, settings) if settings.console else None
        self.url = self._console.url if self._console else ""
        self.create_subscription(msg.OpenQuestions, "open_questions", self._on_open, LATCHED)
        serve(self, srv.AskOperator, "ask_operator", self._ask)
        serve(self, srv.ListQuestions, "list_questions", self._list)
        serve(self, srv.AnswerQuestion, "answer", self._answer)
        self.create_publisher(Empty, "operator_ready", LATEST).publish(Empty())
        every(self, _TICK_SECONDS, self._tick)
        Diagnostics(self, self._health)
        self.get_logger().info(f"Console: {self.url or 'off'}")

    def destroy_node(self) -> None:
        if self._console:
            self._console.close()
        super().destroy_node()

    async def _ask(self, request: Any, response: Any) -> None:
        question = request.question
        if not question.id or not _is_node_name(question.owner):
            raise InvalidInput("A question needs an id, and its node's full name as owner.")
        ended = Future()
        self._pending.ask(question, ended.set_result)
        self._show_questions()
        result = await ended
        if isinstance(result, FollowerError):
            raise result
        response.answer = result
        response.result.message = "The operator answered."

    def _list(self, _: Any, response: Any) -> None:
        response.questions = questions = self._pending.questions()
        response.result.message = _how_many(len(questions))

    async def _answer(self, request: Any, response: Any) -> None:
        """Only the owner judges an answer, so the first wins whichever way it came."""
        answer = request.answer
        answer.question_id = self._pending.full_id(answer.question_id)
        problem: FollowerError = NotFound(f"There is no question {short(answer.question_id)!r}.")
        for owner in self._pending.owners_of(answer.question_id):
            try:
                reply = await self._caller(owner).call(
                    request, _COMMIT_SECONDS, patience=_DISCOVERY_SECONDS
                )
            except NotFound as error:
                problem = problem if isinstance(problem, Unavailable) else error
            except Unavailable as error:
                problem = error
            else:
                self._pending.close(answer.question_id, answer)
                self._show_questions()
                response.result = reply.result
                return
        raise problem

    def _on_open(self, message: msg.OpenQuestions) -> None:
        if _is_node_name(message.owner):
            self._pending.note_open(message.owner, message.ids)
            self._caller(message.owner)  # so that it is discovered before a person answers
            self._show_questions()

    def _caller(self, owner: str) -> Caller:
        if owner not in self._owners:
            self._owners[owner] = Caller(self, srv.AnswerQuestion, f"{owner}/commit_answer")
        return self._owners[owner]

    def _tick(self) -> None:
        self._pending.sweep(lambda owner: self._caller(owner).client.service_is_ready())
        for owner in self._owners.keys() - self._pending.owners():
            self.destroy_client(self._owners.pop(owner).client)
        self._show_questions()
        if self._console:
            self._console.follow_viewers()

    def _show_questions(self) -> None:
        if self._console:
            self._console.show_questions(self._pending.questions())

    def _health(self) -> Health:
        count = len(self._pending.questions())
        return Health(OK, _how_many(count), {"open_questions": count, "console": self.url or "off"})


def _how_many(questions: int) -> str:
    return "1 question is open." if questions == 1 else f"{questions} questions are open."


def _is_node_name(owner: str) -> bool:
    try:
        return bool(owner and validate_full_topic_name(f"{owner}/commit_answer", is_service=True))
    except NameValidationException:
        return False
