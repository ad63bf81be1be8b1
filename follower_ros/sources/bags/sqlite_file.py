"""The sqlite3 files (.db3) of ROS 2 bags."""

import sqlite3
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from follower_ros.errors import InvalidInput
from follower_ros.sources.bags.storage import Message, Storage, Topic, ros2_type

MAGIC = b"SQLite format 3\x00"


class SqliteFile(Storage):
    def topics(self) -> list[Topic]:
        counts = Counter(number for (number,) in self._rows("SELECT topic_id FROM messages"))
        definitions = self._definitions()
        return [
            Topic(
                str(name),
                ros2_type(str(kind)),
                str(serialization),
                counts[number],
                definitions.get(kind, b""),
            )
            for number, name, kind, serialization in self._rows(
                "SELECT id, name, type, serialization_format FROM topics"
            )
        ]

    def messages(self, topics: Collection[str]) -> Iterator[Message]:
        names = {row[0]: str(row[1]) for row in self._rows("SELECT id, name FROM topics")}
        wanted = [number for number, name in names.items() if name in topics]
        # The index of times may be missing or cut short, and SQLite would sort the pixels along.
        query = (
            "SELECT timestamp, id FROM messages NOT INDEXED WHERE typeof(timestamp) = 'integer'"
            " AND typeof(id) = 'integer'"
            f" AND topic_id IN ({', '.join('?' * len(wanted))}) ORDER BY id"
        )
        found = np.fromiter(self._rows(query, [wanted]), np.dtype((np.int64, 2)))
        order = ([int(row)] for row in found[np.argsort(found[:, 0], kind="stable"), 1])
        query = "SELECT topic_id, timestamp, data FROM messages WHERE id = ?"
        for number, received, data in self._rows(query, order):
            if number in wanted and isinstance(received, int) and isinstance(data, bytes):
                yield Message(names[number], received, data)
            else:
                self._damaged()

    def _definitions(self) -> dict[str, bytes]:
        """Bags have them since Iron."""
        if not list(self._rows("SELECT 1 FROM sqlite_master WHERE name = 'message_definitions'")):
            return {}
        query = (
            "SELECT topic_type, encoded_message_definition FROM message_definitions"
            " WHERE encoding = 'ros2msg'"
        )
        return {kind: str(text).encode() for kind, text in self._rows(query)}

    def _rows(self, query: str, each: Iterable[Sequence[int]] = ((),)) -> Iterator[Any]:
        """The rows that the query gives for each set of values in turn."""
        # A recorder that died leaves its last messages in the write-ahead log.
        mode = "mode=ro" if Path(f"{self._path}-wal").exists() else "immutable=1"
        try:
            uri = f"{self._path.resolve().as_uri()}?{mode}"
            with closing(sqlite3.connect(uri, uri=True, check_same_thread=False)) as database:
                # Only with this does SQLite open a file that is shorter than its header says.
                database.execute("PRAGMA writable_schema = ON")
                for values in each:
                    yield from database.execute(query, values)
        except sqlite3.OperationalError as error:
            raise InvalidInput(
                f"Cannot read {self._path} as a bag: {str(error)[:100]!r}."
            ) from error
        except (sqlite3.DatabaseError, UnicodeDecodeError):
            self._damaged()
