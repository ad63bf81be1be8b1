"""Each question, once, as soon as the operator node lists it."""

from collections.abc import Awaitable, Callable
from contextlib import suppress

from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.clock import Clock, ClockType
from rclpy.node import Node

from follower_ros import msg, srv
from follower_ros.errors import Unavailable
from follower_ros.nodes.calls import LATCHED, Caller, raising

REPLY_SECONDS = 15.0
_POLL_SECONDS = 0.05


class QuestionFeed:
    """A question for which `handle` raises `Unavailable` is handed to it again."""

    def __init__(self, node: Node, handle: Callable[[msg.Question], Awaitable[None]]) -> None:
        self._handle = handle
        self._open: dict[str, set[str]] = {}
        self._handled: set[str] = set()
        self._lister = Caller(node, srv.ListQuestions, "list_questions")
        # An owner announces a question a moment before the operator node has it, hence a timer.
        group, clock = MutuallyExclusiveCallbackGroup(), Clock(clock_type=ClockType.STEADY_TIME)
        self._timer = node.create_timer(_POLL_SECONDS, raising(node, self._poll), group, clock)
        node.create_subscription(msg.OpenQuestions, "open_questions", self._on_open, LATCHED)

    @property
    def idle(self) -> bool:
        """Every open question has been handled."""
        return all(ids <= self._handled for ids in self._open.values())

    def _on_open(self, message: msg.OpenQuestions) -> None:
        self._open[message.owner] = set(message.ids)
        self._timer.reset()

    async def _poll(self) -> None:
        if self.idle:
            self._timer.cancel()
            return
        with suppress(Unavailable):
            listed = await self._lister.call(srv.ListQuestions.Request(), REPLY_SECONDS)
            for question in listed.questions:
                if question.id not in self._handled:
                    await self._handle(question)
                    self._handled.add(question.id)
