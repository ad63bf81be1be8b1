"""Reading recognition's log of changed objects, for the nodes that follow it."""

from typing import NamedTuple

from follower_ros import msg, srv
from follower_ros.nodes.calls import Caller

POLL_SECONDS = 10.0
"""Between reads with no notice on `changes`, which can be lost while DDS finds a restarted node."""
_PAGE = 100


class LogId(NamedTuple):
    """When any of these changes, the log is read again from its start."""

    store_id: str = ""
    fingerprint: str = ""
    fresh_start: int = 0


class LogUpdate(NamedTuple):
    log: LogId
    changes: list[msg.Change]
    """The latest of each object, by rising number."""
    whole: bool
    """They are the whole log, and replace all that was read before."""
    latest: int
    """The number after which to read next."""
    counter: int


async def read_log(
    caller: Caller, log: LogId, after: int, timeout: float, patience: float | None = None
) -> LogUpdate:
    """Every page after that number at once, since a merge or an undo spans entries.

    `caller` is of `get_changes`. The times are seconds for each page, as in `Caller.call`.
    """
    found: dict[str, msg.Change] = {}
    whole = not after
    while True:
        request = srv.GetChanges.Request(after=after, limit=_PAGE)
        page = await caller.call(request, timeout, patience=patience, repeat=True)
        before, log = log, LogId(page.store_id, page.fingerprint, page.fresh_start)
        # It is behind us when a backup was put in the store's place.
        if after and (log != before or page.latest < after):
            found, after, whole = {}, 0, True
            continue
        found.update({change.object_id: change for change in page.changes})
        if len(page.changes) < _PAGE:
            changes = sorted(found.values(), key=lambda change: change.number)
            return LogUpdate(log, changes, whole, page.latest, page.counter)
        after = page.changes[-1].number
