"""Following recognition's log of changed objects."""

import time
from collections.abc import Callable
from typing import NamedTuple

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from std_msgs.msg import UInt64

from follower_ros import srv
from follower_ros.classes.restructurer import Changes, ClassUpdate, Restructurer
from follower_ros.classes.summary import ObjectSummary
from follower_ros.errors import FollowerError, WrongEmbedder
from follower_ros.nodes.calls import LATCHED, Caller, every, raising
from follower_ros.nodes.restructuring.messages import from_change

_PAGE = 100
_TIMEOUT_SECONDS = 3.0
_RETRY_SECONDS = 0.5
_POLL_SECONDS = 10.0  # A notice can be lost while DDS finds a restarted node.


class _Log(NamedTuple):
    """When any of these changes, the log is read again from its start."""

    store_id: str
    fingerprint: str
    fresh_start: int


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
            known = _Log(position.store_id, position.fingerprint, position.fresh_start)
            log, changes, whole = await self._read_after(position.change if restored else 0, known)
            if (position, restored) == (core.taxonomy.position, core.restored):
                break  # Otherwise another reading got there first.
        if whole and (changes or log != known or position.change or not restored):
            self._announce(core.restore(changes, *log))
        elif changes:
            self._announce(core.follow(changes))

    async def _read_after(self, after: int, log: _Log) -> tuple[_Log, Changes, bool]:
        """All at once, since a merge or an undo spans entries. True if it is the whole log."""
        found: dict[str, tuple[int, ObjectSummary]] = {}
        whole = not after
        while True:
            page = await self._page(after)
            before, log = log, _Log(page.store_id, page.fingerprint, page.fresh_start)
            # It is behind us when a backup was put in the store's place.
            if after and (log != before or page.latest < after):
                found, after, whole = {}, 0, True
                continue
            found.update({change.object_id: from_change(change) for change in page.changes})
            if len(page.changes) < _PAGE:
                return log, sorted(found.values(), key=lambda change: change[0]), whole
            after = page.changes[-1].number

    async def _page(self, after: int) -> srv.GetChanges.Response:
        request = srv.GetChanges.Request(after=after, limit=_PAGE)
        return await self._caller.call(request, _TIMEOUT_SECONDS, patience=1.0, repeat=True)

    def _on_notice(self, _: UInt64) -> None:
        self._due = 0.0
        self._read_if_due()

    def _read_if_due(self) -> None:
        if self._fatal:
            raise self._fatal
        if not self._reading and self._due <= time.monotonic():
            self._reading, self._due = True, time.monotonic() + _POLL_SECONDS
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
