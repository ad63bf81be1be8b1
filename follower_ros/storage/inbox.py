"""Requests to the node that holds one of a store's files, passed as files beside it.

So `follower memory` needs no ROS, and only those who may write to the store can ask.
"""

import json
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from follower_ros.core.files import writing
from follower_ros.core.identity import new_id
from follower_ros.errors import FollowerError, StoreError, error_for
from follower_ros.storage.database import is_in_use

POLL_SECONDS = 0.5
_PATIENCE_SECONDS = 15.0


def ask(database: Path, request: Any) -> Any:
    """The node's reply, or the error that it raised. Both are plain JSON."""
    asked = database.with_name(f"{database.stem}-{new_id()}.request")
    taken, reply = asked.with_suffix(".taken"), asked.with_suffix(".reply")
    deadline = time.monotonic() + _PATIENCE_SECONDS
    try:
        with writing(f"to {database.parent}"):
            _write(asked, request)
        while not reply.exists():
            if time.monotonic() > deadline and (asked.exists() or not is_in_use(database)):
                raise StoreError(f"The process that is using {database} does not answer.")
            time.sleep(0.05)
        code, answer = json.loads(reply.read_text())
    finally:
        for path in (asked, taken, reply):
            path.unlink(missing_ok=True)
    if code:
        raise error_for(code, answer)
    return answer


def answer(database: Path, handle: Callable[[Any], Any]) -> None:
    """Carry out what waits. A request is renamed first, so that it is never carried out twice."""
    for asked in sorted(database.parent.glob(f"{database.stem}-*.request")):
        with suppress(OSError):  # It was withdrawn, or the disk is full: the asker finds out.
            taken = asked.rename(asked.with_suffix(".taken"))
            try:
                reply = 0, handle(json.loads(taken.read_text()))
            except FollowerError as error:
                reply = error.code, str(error)
            _write(asked.with_suffix(".reply"), reply)


def _write(path: Path, value: Any) -> None:
    draft = path.with_suffix(".draft")
    draft.write_text(json.dumps(value))
    draft.rename(path)
