"""The naming node's file: a vector for each picture that it has read. It can be made again."""

import sqlite3
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from follower_ros.core.settings import expanded
from follower_ros.errors import StoreError
from follower_ros.storage.database import Database

FILE_NAME = "words.db"

_VERSIONS = (
    "CREATE TABLE pictures"
    " (encounter_id TEXT PRIMARY KEY, fingerprint TEXT NOT NULL, vector BLOB NOT NULL);\n",
)


class WordStore:
    """`vectors` are by encounter id. A damaged file, or another model's vectors, are dropped."""

    def __init__(self, folder: Path | str, fingerprint: str) -> None:
        self._fingerprint = fingerprint
        try:
            self._open(folder)
        except StoreError as error:
            if type(error.__cause__) is not sqlite3.DatabaseError:  # in use, or on a full disk
                raise
            delete_words(folder)
            self._open(folder)

    def close(self) -> None:
        self.database.close()

    def add(self, encounter_id: str, vector: NDArray[np.floating]) -> None:
        """On a full disk it lasts until a restart."""
        half = self.vectors[encounter_id] = vector.astype("<f2")
        row = (encounter_id, self._fingerprint, half.tobytes())
        with suppress(StoreError), self.database.transaction() as connection:
            connection.execute("INSERT OR REPLACE INTO pictures VALUES (?, ?, ?)", row)

    def remove(self, encounter_ids: Collection[str]) -> None:
        with self.database.transaction() as connection:
            rows = [(encounter_id,) for encounter_id in encounter_ids]
            connection.executemany("DELETE FROM pictures WHERE encounter_id = ?", rows)
        for encounter_id in encounter_ids:
            del self.vectors[encounter_id]

    def _open(self, folder: Path | str) -> None:
        self.database = database = Database(Path(folder) / FILE_NAME, _VERSIONS)
        try:
            with database.transaction() as connection:
                connection.execute(
                    "DELETE FROM pictures WHERE fingerprint != ?", [self._fingerprint]
                )
            rows = database.rows("SELECT encounter_id, vector FROM pictures")
            self.vectors = {i: np.frombuffer(vector, "<f2") for i, vector in rows}
        except BaseException:
            database.close()
            raise


def delete_words(folder: Path | str) -> None:
    """Remove the file, with SQLite's own beside it."""
    for path in expanded(folder).glob(f"{FILE_NAME}*"):
        path.unlink(missing_ok=True)
