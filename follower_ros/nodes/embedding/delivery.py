"""Getting final encounters from the outbox to recognition: each once, and in order."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.serialization import deserialize_message, serialize_message

from follower_ros import msg
from follower_ros.errors import FollowerError, InvalidInput, StoreError, Unavailable, WrongEmbedder
from follower_ros.msg import Encounter
from follower_ros.nodes.calls import LATCHED, Caller, raising
from follower_ros.nodes.limits import VERIFICATION_SECONDS
from follower_ros.sources.timeline import Playhead
from follower_ros.srv import CommitEncounter
from follower_ros.storage.outbox import LearningState, Outbox

_REPLY_SECONDS = 5.0
_RETRY_SECONDS = 2.0
_FAILURES_BORNE = 3


class Delivery:
    def __init__(self, node: Node, store: str, limit: int) -> None:
        self.outbox = Outbox(Path(store), node.get_fully_qualified_name(), limit)
        self.fingerprint = ""
        """The embedder in use, once it is known."""
        self.delivered = self.discarded = 0
        self.obstacle: FollowerError | None = None
        """Why the oldest encounter is still here."""
        self._node = node
        self._commit = Caller(node, CommitEncounter, "commit_encounter")
        self._start = node.create_guard_condition(
            raising(node, self._send_all), ReentrantCallbackGroup()
        )
        self._sending = False
        self._retry_at = 0.0
        self._failures = 0

    def follow_learning(self, after_closing: Callable[[Callable[[], None]], None]) -> None:
        """Hear of pauses and fresh starts, which no encounter may straddle.

        `after_closing(call)` closes the open encounters, and makes the call once they are added.
        """
        heard = self.outbox.state

        def hear(message: msg.LearningState) -> None:
            nonlocal heard
            before, heard = heard, LearningState(message.paused, message.fresh_start)
            if before == (heard.paused, -1):
                self.outbox.follow(heard)
            elif before != heard:
                after_closing(partial(self.outbox.follow, heard))

        self._node.create_subscription(msg.LearningState, "learning_state", hear, LATCHED)

    def add(self, encounter: Encounter, playhead: Playhead) -> None:
        if self.outbox.state.paused:
            # Its pictures must not reach the disk, so it is recognised now or never.
            request = CommitEncounter.Request(encounter=encounter, paused=True)
            self._commit.drop(self._commit.send(request))
            return
        self.outbox.put(serialize_message(encounter), playhead)
        self.send()

    def send(self) -> None:
        """Start sending, unless there is nothing to send or it has just failed. Call it often."""
        if self._sending or time.monotonic() < self._retry_at:
            return
        if self.outbox and self._commit.is_served():
            self._sending = True
            self._start.trigger()
            return
        if self.outbox:
            path = self._node.resolve_service_name("commit_encounter")
            self.obstacle = Unavailable(f"Nothing serves {path}. Is recognition running?")
        self.outbox.tidy()

    async def _send_all(self) -> None:
        try:
            while self.outbox:
                number, data = self.outbox.first()
                await self._send_one(data)
                self.outbox.remove(number)
                self.obstacle, self._failures = None, 0
        except FollowerError as error:
            self.obstacle, self._retry_at = error, time.monotonic() + _RETRY_SECONDS
        finally:
            self._sending = False
        self.outbox.tidy()

    async def _send_one(self, data: bytes) -> None:
        try:
            encounter = deserialize_message(data, Encounter)
        except RuntimeError:
            self._discard("an encounter", "it cannot be read from the outbox.")
            return
        try:
            seen_in = self.outbox.state.fresh_start
            request = CommitEncounter.Request(encounter=encounter, fresh_start=seen_in)
            request.may_defer, deadline = True, time.monotonic() + VERIFICATION_SECONDS
            while (await self._commit.call(request, _REPLY_SECONDS)).deferred:
                request.may_defer = time.monotonic() < deadline
        except FollowerError as error:
            if not self._hopeless(encounter, error):
                raise
            self._discard(f"encounter {encounter.id}", error)
        else:
            self.delivered += 1

    def _discard(self, what: str, reason: object) -> None:
        self.discarded += 1
        self._node.get_logger().error(f"Discarded {what}: {reason}")

    def _hopeless(self, encounter: Encounter, error: FollowerError) -> bool:
        """Whether waiting with this encounter would only hold up those behind it."""
        if isinstance(error, Unavailable | StoreError):
            return False
        if isinstance(error, WrongEmbedder):
            # While the embedder is the same, it may be the store that gets mended.
            return self.fingerprint not in ("", encounter.fingerprint)
        self._failures += 1
        return isinstance(error, InvalidInput) or self._failures >= _FAILURES_BORNE
