"""Getting final encounters from the outbox to recognition: each once, and in order."""

import time
from pathlib import Path

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.serialization import deserialize_message, serialize_message

from follower_ros.errors import FollowerError, InvalidInput, StoreError, Unavailable, WrongEmbedder
from follower_ros.msg import Encounter
from follower_ros.nodes.calls import Caller, raising
from follower_ros.sources.timeline import Place
from follower_ros.srv import CommitEncounter
from follower_ros.storage.outbox import Outbox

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

    def add(self, encounter: Encounter, place: Place) -> None:
        self.outbox.put(serialize_message(encounter), place)
        self.send()

    def send(self) -> None:
        """Start sending, unless there is nothing to send or it has just failed. Call it often."""
        if self._sending or time.monotonic() < self._retry_at:
            return
        if self.outbox and self._commit.client.service_is_ready():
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
            await self._commit.call(CommitEncounter.Request(encounter=encounter), _REPLY_SECONDS)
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
