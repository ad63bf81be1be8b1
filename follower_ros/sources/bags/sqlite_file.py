"""The sqlite3 files (.db3) of ROS 2 bags."""

import sqlite3
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from follower_ros.errors import InvalidInput
from follower_ros.sources.bags.storage import Message, Storage, Topic, ros2_type

MAGIC = b"SQLite format 3\x00"


class SqliteFile(Storage):
    def topics(self) -> list[Topic]:
        counts = Counter(number for (number,) in self._rows("SELECT topic_id FROM messages"))
        return [
            Topic(str(name), ros2_type(str(kind)), str(serialization), counts[number])
            for number, name, kind, serialization in self._rows(
                "SELECT id, name, type, serialization_format FROM topics"
            )
        ]

    def messages(self, topics: Collection[str]) -> Iterator[Message]:
        names = {row[0]: str(row[1]) for row in self._rows("SELECT id, name FROM topics")}
        wanted = [number for number, name in names.items() if name in topics]
        query = (
            "SELECT topic_id, timestamp, data FROM messages NOT INDEXED "
            f"WHERE topic_id IN ({', '.join('?' * len(wanted))}) ORDER BY id"
        )
        for number, received, data in self._rows(query, *wanted):
            if isinstance(received, int) and isinstance(data, bytes):
                yield Message(names[number], received, data)
            else:
                self._damaged()

    def _rows(self, query: str, *values: int) -> Iterator[Any]:
        # A recorder that died leaves its last messages in the write-ahead log.
        mode = "mode=ro" if Path(f"{self._path}-wal").exists() else "immutable=1"
        try:
            uri = f"{self._path.resolve().as_uri()}?{mode}"
            with closing(sqlite3.connect(uri, uri=True, check_same_thread=False)) as database:
                # Only with this does SQLite open a file that is shorter than its header says.
                database.execute("PRAGMA writable_schema = ON")
                yield from database.execute(query, values)
        except sqlite3.OperationalError as error:
            raise InvalidInput(
                f"Cannot read {self._path} as a bag: {str(error)[:100]!r}."
            ) from error
        except (sqlite3.DatabaseError, UnicodeDecodeError):
            self._damaged()
