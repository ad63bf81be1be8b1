"""recognition.db: the journal of recognition's memory, and the pictures."""

import sqlite3
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from follower_ros.core.encounter import Encounter
from follower_ros.core.settings import expanded
from follower_ros.core.transactions import Edit
from follower_ros.errors import NotFound, StoreError
from follower_ros.recognition.records import Row
from follower_ros.storage import memory_schema as schema
from follower_ros.storage.database import Database
from follower_ros.storage.stored_encounters import StoredEncounters

FILE_NAME = "recognition.db"

_ORDER = {
    "questions": "asked, rowid",
    **dict.fromkeys(("aliases", "sightings", "places", "tombstones", "preferences"), "id"),
}


class MemoryStore:
    """`place` is a store's folder or, when `readonly`, also an exported file."""

    def __init__(self, place: Path | str, *, readonly: bool = False) -> None:
        place = expanded(place)
        path = place if readonly and place.is_file() else place / FILE_NAME
        self.database = Database(path, schema.VERSIONS, readonly=readonly)
        self.encounters = StoredEncounters(self.database)
        self._source: MemoryStore | None = None

    def __enter__(self) -> "MemoryStore":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.database.close()

    @property
    def id(self) -> str:
        return str(self.database.value("SELECT id FROM store"))

    def rows(self) -> Iterator[Row]:
        yield from map(self.encounters.read, list(self.encounters.ids()))
        yield from self.records()

    def records(self) -> Iterator[Row]:
        for kind, table in schema.TABLES.items():
            query = f"SELECT * FROM {table} ORDER BY {_ORDER.get(table, 'number')}"
            for columns in self.database.rows(query):
                try:
                    yield schema.from_columns(kind, columns)
                except (ValueError, TypeError, LookupError) as error:
                    raise self.database.damaged(error) from error

    def commit(self, edits: Iterable[Edit[Row]]) -> None:
        with self.committing(edits):
            pass

    @contextmanager
    def committing(self, edits: Iterable[Edit[Row]]) -> Iterator[None]:
        """Write the edits, and commit them if the block then ends without an error."""
        with self.database.transaction() as connection:
            for before, after in edits:
                if isinstance(after, Encounter):
                    whole = self._source.with_pictures(after) if self._source else after
                    self.encounters.write(connection, whole, replaces=before is not None)
                elif after is not None:
                    _write(connection, after)
                elif isinstance(before, Encounter):
                    self.encounters.delete(connection, before.id)
                elif before is not None:
                    table = schema.TABLES[type(before)]
                    connection.execute(f"DELETE FROM {table} WHERE id = ?", (before.id,))
            yield

    @contextmanager
    def copying_from(self, source: "MemoryStore") -> Iterator[None]:
        """Encounters get their pictures from there one by one, since all may not fit in memory."""
        self._source = source
        try:
            yield
        finally:
            self._source = None

    def picture(self, encounter_id: str, view: int = 0) -> bytes:
        query = "SELECT checksum, jpeg FROM pictures WHERE encounter_id = ? AND view = ?"
        for checksum, jpeg in list(self.database.rows(query, encounter_id, view)):
            if not isinstance(jpeg, bytes) or zlib.crc32(jpeg) != checksum:
                raise StoreError(f"Picture {view} of encounter {encounter_id} is damaged.")
            return jpeg
        raise NotFound(f"Encounter {encounter_id} has no picture {view}.")

    def with_pictures(self, encounter: Encounter) -> Encounter:
        views = enumerate(encounter.views)
        whole = (replace(view, picture=self.picture(encounter.id, i)) for i, view in views)
        return replace(encounter, views=tuple(whole))

    def scrub(self) -> bool:
        """Leave nothing of what was deleted in the store's files. False if that must wait."""
        return self.database.scrub(rewrite=True)


def _write(connection: sqlite3.Connection, row: Row) -> None:
    columns = schema.to_columns(row)
    marks = ", ".join("?" * len(columns))
    connection.execute(f"REPLACE INTO {schema.TABLES[type(row)]} VALUES ({marks})", columns)
