"""Following recognition's log of changed objects."""

import time
from collections.abc import Callable

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from std_msgs.msg import UInt64

from follower_ros import srv
from follower_ros.classes.restructurer import ClassUpdate, Restructurer
from follower_ros.errors import FollowerError, WrongEmbedder
from follower_ros.nodes.calls import LATCHED, Caller, every, raising
from follower_ros.nodes.change_log import POLL_SECONDS, LogId, read_log
from follower_ros.nodes.restructuring.messages import from_change

_TIMEOUT_SECONDS = 3.0
_PATIENCE_SECONDS = 1.0
_RETRY_SECONDS = 0.5


class LogReader:
    """Reads the whole log at the start and whenever it is another one, then what is added."""

    def __init__(
        self, node: Node, core: Restructurer, announce: Callable[[ClassUpdate], None]
    ) -> None:
        self.problem = ""
        """Why the last reading failed, if it did."""
        self._core, self._announce = core, announce
        self._caller = Caller(node, srv.GetChanges, "get_changes")
        self._start = node.create_guard_condition(
            raising(node, self._read), ReentrantCallbackGroup()
        )
        self._reading = False
        self._due = 0.0
        self._fatal: WrongEmbedder | None = None
        node.create_subscription(UInt64, "changes", self._on_notice, LATCHED)
        every(node, _RETRY_SECONDS, self._read_if_due)

    async def catch_up(self) -> None:
        """Return once all that recognition has committed so far is taken in."""
        core = self._core
        while True:
            position, restored = core.taxonomy.position, core.restored
            known = LogId(position.store_id, position.fingerprint, position.fresh_start)
            after = position.change if restored else 0
            update = await read_log(self._caller, known, after, _TIMEOUT_SECONDS, _PATIENCE_SECONDS)
            if (position, restored) == (core.taxonomy.position, core.restored):
                break  # Otherwise another reading got there first.
        core.taxonomy.log_counter = update.counter
        changes = [from_change(change) for change in update.changes]
        if update.whole and (changes or update.log != known or position.change or not restored):
            self._announce(core.restore(changes, *update.log))
        elif changes:
            self._announce(core.follow(changes))

    def start_over(self) -> None:
        """Read the whole log again, as at a start, which gives every class its statistics anew."""
        self._core.restored, self._due = False, 0.0
        self._read_if_due()

    def _on_notice(self, _: UInt64) -> None:
        self._due = 0.0
        self._read_if_due()

    def _read_if_due(self) -> None:
        if self._fatal:
            raise self._fatal
        if not self._reading and self._due <= time.monotonic():
            self._reading, self._due = True, time.monotonic() + POLL_SECONDS
            self._start.trigger()

    async def _read(self) -> None:
        try:
            await self.catch_up()
            self.problem = ""
        except WrongEmbedder as error:
            self._fatal = error
        except FollowerError as error:
            self.problem, self._due = str(error), time.monotonic() + _RETRY_SECONDS
        finally:
            self._reading = False
        self._read_if_due()
