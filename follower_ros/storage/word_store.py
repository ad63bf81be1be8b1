"""The naming node's file: a vector for each picture that it has read. It can be made again."""

import sqlite3
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from follower_ros.core.settings import expanded
from follower_ros.errors import StoreError
from follower_ros.models.siglip import WIDTH
from follower_ros.storage.database import Database

FILE_NAME = "words.db"

_VERSIONS = (
    "CREATE TABLE pictures"
    " (encounter_id TEXT PRIMARY KEY, fingerprint TEXT NOT NULL, vector BLOB NOT NULL);\n",
)
_READ = (
    "SELECT rowid, CAST(encounter_id AS BLOB), fingerprint = ? AND typeof(encounter_id) = 'text',"
    " CAST(vector AS BLOB) FROM pictures"
)
_LENGTH_TOLERANCE = 1e-3  # half precision moves a unit vector's length by less than half of this


class WordStore:
    """`vectors` are by encounter id. Damaged files and rows, and another model's, are dropped."""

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
            if problems := database.problems():
                raise database.damaged(problems[0]) from sqlite3.DatabaseError()
            self.vectors: dict[str, NDArray[np.float16]] = {}
            with database.transaction() as connection:
                for row, key, is_current, blob in connection.execute(
                    _READ, [self._fingerprint]
                ).fetchall():
                    if is_current and key.isascii() and _is_unit_vector(blob):
                        self.vectors[key.decode()] = np.frombuffer(blob, "<f2")
                    else:
                        connection.execute("DELETE FROM pictures WHERE rowid = ?", [row])
        except BaseException:
            database.close()
            raise


def _is_unit_vector(blob: bytes) -> bool:
    if len(blob) != WIDTH * np.float16().itemsize:
        return False
    with np.errstate(invalid="ignore"):
        length = np.linalg.norm(np.frombuffer(blob, "<f2").astype(np.float32))
    return bool(abs(length - 1) < _LENGTH_TOLERANCE)


def delete_words(folder: Path | str) -> None:
    """Remove the file, with SQLite's own beside it."""
    for path in expanded(folder).glob(f"{FILE_NAME}*"):
        path.unlink(missing_ok=True)
