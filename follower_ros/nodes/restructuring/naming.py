"""Asking the naming node for the names of a split's parts."""

import time
from collections.abc import Callable

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node

from follower_ros import msg, srv
from follower_ros.classes.restructurer import Restructurer
from follower_ros.errors import FollowerError
from follower_ros.nodes.calls import Caller, every, raising, until

_BACKLOG_SECONDS = 5.0  # less than a client waits for split_class
_REPLY_SECONDS = _BACKLOG_SECONDS + 2.0
_RETRY_SECONDS = (2.0, 60.0)  # at first, and at most


class SplitNamer:
    """A new split is announced after one try, and gets its names later if that fails.

    A part that no word fits is asked about again each time that it has doubled, and a proposed
    part with a word each time that it gains an object.
    """

    def __init__(self, node: Node, core: Restructurer, on_tried: Callable[[], None]) -> None:
        self._node, self._core, self._on_tried = node, core, on_tried
        self._caller = Caller(node, srv.NameClasses, "name_classes")
        self._start = node.create_guard_condition(
            raising(node, self._ask), ReentrantCallbackGroup()
        )
        self._tried: set[str] = set()
        self._answered: dict[str, int] = {}
        """How large each was then."""
        self._asking = False
        self._due, self._pause = 0.0, _RETRY_SECONDS[0]
        every(node, 1.0, self._ask_if_due)

    def is_pending(self) -> bool:
        """Whether names are on their way, for a split that has not had its try."""
        self._ask_if_due()
        return self._asking and not self._core.names.wanted().keys() <= self._tried

    async def wait(self) -> None:
        await until(self._node, lambda: not self.is_pending(), time.monotonic() + _REPLY_SECONDS)

    def _ask_if_due(self) -> None:
        if self._asking or not self._core.restored or not self._caller.client.service_is_ready():
            return
        wanted = self._core.names.wanted()
        grown = any(size > 2 * self._answered.get(i, 0) for i, size in wanted.items())
        grown = grown or self._core.names.outgrown()
        if not wanted.keys() <= self._tried or (grown and self._due <= time.monotonic()):
            self._asking = True
            self._start.trigger()

    async def _ask(self) -> None:
        wanted, tree = self._core.names.wanted(), self._core.names.tree()
        classes = [msg.ClassInfo(**entry._asdict()) for entry in tree]
        request = srv.NameClasses.Request(classes=classes, timeout=_BACKLOG_SECONDS)
        try:
            reply = await self._caller.call(request, _REPLY_SECONDS, patience=0.0)
            pairs = zip(tree, reply.names, strict=False)
            with self._core.taxonomy.transaction():
                self._core.names.take({e.id: word for e, word in pairs if not e.name}, tree)
            self._answered, self._pause = wanted, _RETRY_SECONDS[0]
        except FollowerError:  # The naming node reports its own trouble, and so does the store.
            self._due = time.monotonic() + self._pause
            self._pause = min(2 * self._pause, _RETRY_SECONDS[1])
        finally:
            self._tried, self._asking = set(wanted), False
        self._on_tried()
