"""A camera's final encounters, kept in order until recognition has committed them."""

import secrets
from collections import deque
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from follower_ros.errors import StoreError
from follower_ros.sources.timeline import Playhead
from follower_ros.storage.database import Database
from follower_ros.storage.outbox_migration import add_crops

VERSIONS = (
    """
    CREATE TABLE waiting (number INTEGER PRIMARY KEY, message BLOB NOT NULL);
    CREATE TABLE place (only INTEGER PRIMARY KEY, lap INTEGER NOT NULL, stamp INTEGER NOT NULL);
    """,
    """
    -- Gives a version 1 message the fields that came later: objectness 1.0, and the rest empty.
    UPDATE waiting SET message = CAST(message || x'0000803f' || zeroblob(256) AS BLOB);
    CREATE TABLE learning_state (paused INTEGER NOT NULL, fresh_start INTEGER NOT NULL);
    INSERT INTO learning_state SELECT 0, CASE count(*) WHEN 0 THEN -1 ELSE 0 END FROM waiting;
    """,
    add_crops,
)


class LearningState(NamedTuple):
    """See msg/LearningState.msg."""

    paused: bool
    fresh_start: int
    """-1 until recognition has been heard."""


class Outbox:
    """A bounded queue of serialised messages. While the disk fails it carries on in memory."""

    def __init__(self, folder: Path, camera: str, limit: int) -> None:
        name = camera.strip("/").replace("/", ".")
        self._database = Database(folder / f"outbox-{name}.db", VERSIONS)
        self._limit = limit
        try:
            rows = self._database.rows("SELECT number FROM waiting ORDER BY number")
            self._numbers: deque[int] = deque(number for (number,) in rows)
            saved = list(self._database.rows("SELECT lap, stamp FROM place"))
            [(paused, fresh_start)] = self._database.rows("SELECT * FROM learning_state")
        except StoreError:
            self._database.close()
            raise
        # Laps go into ids. If a deleted outbox began again at 0, a replay would pass for a repeat.
        lap = secrets.randbits(48)
        self.playhead = Playhead(camera, *saved[0]) if saved else Playhead(camera, lap)
        """Where the camera was at the last `put`."""
        self.state = LearningState(bool(paused), fresh_start)
        """As last heard. It is kept, for a camera that starts while recognition is down."""
        self.overflowed = 0
        self.problem = ""
        """Why the last write failed. Empty once the disk holds all that it should."""
        self._next = self._numbers[-1] + 1 if self._numbers else 1
        self._unsaved: dict[int, bytes] = {}
        self._traces = True  # A killed process may have left some.

    def __len__(self) -> int:
        return len(self._numbers)

    def put(self, message: bytes, playhead: Playhead) -> None:
        """Add a message. Past the limit the oldest one is dropped."""
        self._numbers.append(self._next)
        self._unsaved[self._next] = message
        self._next += 1
        self.playhead = playhead
        while len(self._numbers) > self._limit:
            self._unsaved.pop(self._numbers.popleft(), None)
            self.overflowed += 1
        self._save()

    def first(self) -> tuple[int, bytes]:
        """The oldest message and its number. The outbox must not be empty."""
        number = self._numbers[0]
        if number in self._unsaved:
            return number, self._unsaved[number]
        return number, self._database.value("SELECT message FROM waiting WHERE number = ?", number)

    def remove(self, number: int) -> None:
        """Drop what `first` gave, unless it has overflowed meanwhile."""
        if self._numbers and self._numbers[0] == number:
            self._unsaved.pop(self._numbers.popleft(), None)
            self._traces = True
            self._save()

    def follow(self, state: LearningState) -> None:
        """Note recognition's state. If it has forgotten everything, so does the outbox."""
        if 0 <= self.state.fresh_start < state.fresh_start:
            self._numbers.clear()
            self._unsaved, self._traces = {}, True
        self.state = state
        self._save()
        self.tidy()

    def tidy(self) -> None:
        """Write what a failing disk did not take, and wipe what is left of removed messages."""
        if self.problem:
            self._save()
        if self._traces and not self.problem:
            try:
                # Rewriting an empty file costs nothing, and gives a backlog's space back.
                self._traces = not self._database.scrub(rewrite=not self._numbers)
            except StoreError as error:
                self.problem = str(error)

    def close(self) -> None:
        self.tidy()
        self._database.close()

    def _save(self) -> None:
        oldest = self._numbers[0] if self._numbers else self._next
        try:
            with self._database.transaction() as sql:
                sql.execute("DELETE FROM waiting WHERE number < ?", (oldest,))
                sql.executemany("REPLACE INTO waiting VALUES (?, ?)", self._unsaved.items())
                sql.execute("REPLACE INTO place VALUES (0, ?, ?)", self.playhead[1:])
                sql.execute("UPDATE learning_state SET paused = ?, fresh_start = ?", self.state)
        except StoreError as error:
            self.problem = str(error)
        else:
            self._unsaved, self.problem = {}, ""


def files_in(folder: Path) -> list[Path]:
    """The outboxes of all cameras that use that store."""
    return sorted(folder.glob("outbox-*.db"))


def waiting_in(path: Path) -> Iterator[tuple[int, bytes]]:
    """The numbered messages of an outbox, which its camera may be using."""
    with Database(path, VERSIONS, readonly=True) as database:
        yield from database.rows("SELECT number, message FROM waiting")


def erase(path: Path, numbers: Collection[int] | None) -> None:
    """Wipe those messages, or all, from an outbox. Raises StoreError if its camera runs."""
    with Database(path, VERSIONS) as database:
        with database.transaction() as sql:
            if numbers is None:
                sql.execute("DELETE FROM waiting")
            sql.executemany("DELETE FROM waiting WHERE number = ?", ((n,) for n in numbers or ()))
        database.scrub(rewrite=True)
