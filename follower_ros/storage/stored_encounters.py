"""The encounters of recognition.db, read one at a time, and the vectors that they are searched by.

The vectors are saved so that a start need not read every encounter. They follow from the
features, so any that are missing, damaged or from another method are made again.
"""

import json
import sqlite3
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from follower_ros.core import codec
from follower_ros.core.encounter import Blocks, Encounter
from follower_ros.errors import StoreError
from follower_ros.recognition.encounter_table import Outline, SearchVector
from follower_ros.recognition.table import VectorTable
from follower_ros.storage.database import Database

_FLOAT = np.dtype("<f4")
_ROUNDING = 1e-4
"""Another processor may compute a vector a little differently."""
_SAVE_VECTOR = "REPLACE INTO search_vectors VALUES (?, ?, ?)"


class StoredEncounters:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._vector_of: SearchVector | None = None

    def ids(self) -> Iterable[str]:
        # With the plus SQLite sorts the index of ids, and does not walk through the whole table.
        return (i for (i,) in self._database.rows("SELECT id FROM encounters ORDER BY +rowid"))

    def read(self, encounter_id: str) -> Encounter:
        with self._row("*", encounter_id) as columns:
            return codec.decode_encounter(codec.EncodedEncounter(*columns))

    def blocks(self, encounter_id: str) -> Blocks:
        with self._row("*", encounter_id) as columns:
            return codec.decode_blocks(codec.EncodedEncounter(*columns))

    def outline(self, encounter_id: str) -> Outline:
        with self._row("last_stamp, visible_with", encounter_id) as (end, visible_with):
            return Outline(end, tuple(json.loads(visible_with)))

    def search_table(self, vector_of: SearchVector) -> VectorTable:
        """A vector for every encounter. Those written from now on get theirs saved with them."""
        ids = list(self.ids())
        table = self._saved_vectors(set(ids))
        probes = table.ids[:: max(len(table.ids) // 3, 1)] + table.ids[-1:]
        if not all(_alike(table[i], vector_of(self.read(i))) for i in probes):
            table = VectorTable()
        missing = [i for i in ids if i not in table.positions]
        for encounter_id in missing:
            table.add(encounter_id, vector_of(self.read(encounter_id)))
        self._vector_of = vector_of
        if missing:
            try:
                with self._database.transaction() as sql:
                    sql.executemany(_SAVE_VECTOR, (_columns(i, table[i]) for i in missing))
            except StoreError:  # read-only or full. New vectors must not join another method's.
                self._vector_of = None
        return table

    def write(self, sql: sqlite3.Connection, encounter: Encounter, replaces: bool) -> None:
        columns = codec.encode_encounter(encounter)
        sql.execute(f"REPLACE INTO encounters VALUES ({', '.join('?' * len(columns))})", columns)
        if self._vector_of:
            sql.execute(_SAVE_VECTOR, _columns(encounter.id, self._vector_of(encounter)))
        # An encounter is replaced only to give it other features, and keeps its pictures.
        if not replaces:
            pictures = enumerate(view.picture for view in encounter.views)
            rows = [(encounter.id, i, zlib.crc32(jpeg), jpeg) for i, jpeg in pictures]
            sql.executemany("INSERT INTO pictures VALUES (?, ?, ?, ?)", rows)
        elif not self._vector_of:
            sql.execute("DELETE FROM search_vectors WHERE id = ?", (encounter.id,))

    def delete(self, sql: sqlite3.Connection, encounter_id: str) -> None:
        sql.execute("DELETE FROM encounters WHERE id = ?", (encounter_id,))
        sql.execute("DELETE FROM search_vectors WHERE id = ?", (encounter_id,))
        sql.execute("DELETE FROM pictures WHERE encounter_id = ?", (encounter_id,))

    def _saved_vectors(self, ids: set[str]) -> VectorTable:
        table = VectorTable()
        for encounter_id, checksum, data in self._database.rows("SELECT * FROM search_vectors"):
            with suppress(TypeError, ValueError):
                if encounter_id in ids and zlib.crc32(data) == checksum:
                    table.add(encounter_id, np.frombuffer(data, _FLOAT))
        return table

    @contextmanager
    def _row(self, columns: str, encounter_id: str) -> Iterator[Any]:
        query = f"SELECT {columns} FROM encounters WHERE id = ?"
        try:
            [row] = self._database.rows(query, encounter_id)
            yield row
        except (ValueError, TypeError, LookupError) as error:
            raise self._database.damaged(error) from error


def _columns(encounter_id: str, vector: NDArray[Any]) -> tuple[str, int, bytes]:
    data = vector.astype(_FLOAT).tobytes()
    return encounter_id, zlib.crc32(data), data


def _alike(saved: NDArray[Any], fresh: NDArray[Any]) -> bool:
    return saved.shape == fresh.shape and np.allclose(saved, fresh, _ROUNDING, _ROUNDING)
