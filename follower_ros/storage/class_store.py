"""classes.db: the class tree, its members and its splits, each row as JSON."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from follower_ros.classes.records import (
    ClassRecord,
    History,
    LogPosition,
    Member,
    Operation,
    Part,
    Row,
    SplitRecord,
    Variability,
)
from follower_ros.core.transactions import Edit
from follower_ros.storage.database import Database

FILE_NAME = "classes.db"

VERSIONS = [
    """CREATE TABLE records (
        kind TEXT NOT NULL, id TEXT NOT NULL, fields TEXT NOT NULL, PRIMARY KEY (kind, id)
    );""",
]


def _history(id: str, points: list[Any]) -> History:
    return History(id, tuple(Variability(*point) for point in points))


def _split(variability: list[Any], parts: list[Any], **fields: Any) -> SplitRecord:
    restored = tuple(Part(id, name, tuple(object_ids)) for id, name, object_ids in parts)
    return SplitRecord(variability=Variability(*variability), parts=restored, **fields)


def _operation(classes: list[Any], members: list[Any], **fields: Any) -> Operation:
    return Operation(
        classes=tuple((old and ClassRecord(**old), ClassRecord(**new)) for old, new in classes),
        members=tuple((Member(**old), Member(**new)) for old, new in members),
        **fields,
    )


_KINDS: dict[type, tuple[str, Callable[..., Row]]] = {
    ClassRecord: ("class", ClassRecord),
    Member: ("member", Member),
    History: ("history", _history),
    SplitRecord: ("split", _split),
    Operation: ("operation", _operation),
    LogPosition: ("place", LogPosition),
}


class ClassStore:
    """The journal of a `Restructurer`, in a store's folder."""

    def __init__(self, folder: Path | str, *, readonly: bool = False) -> None:
        self.database = Database(Path(folder) / FILE_NAME, VERSIONS, readonly=readonly)

    def close(self) -> None:
        self.database.close()

    def rows(self) -> list[Row]:
        readers = dict(_KINDS.values())
        try:
            rows = [
                readers[kind](**json.loads(fields))
                for kind, fields in list(self.database.rows("SELECT kind, fields FROM records"))
            ]
        except (KeyError, TypeError, ValueError) as error:
            raise self.database.damaged("a row cannot be read") from error
        parents = {row.id: row.parent_id for row in rows if isinstance(row, ClassRecord)}
        if not _is_tree(parents):
            raise self.database.damaged("its classes do not form a tree")
        return rows

    def commit(self, edits: Sequence[Edit[Row]]) -> None:
        with self.database.transaction() as connection:
            for before, after in edits:
                row = after or before
                assert row is not None
                key = (_KINDS[type(row)][0], row.id)
                if after:
                    fields = json.dumps(row, default=vars)
                    connection.execute("REPLACE INTO records VALUES (?, ?, ?)", (*key, fields))
                else:
                    connection.execute("DELETE FROM records WHERE kind = ? AND id = ?", key)


def _is_tree(parents: dict[str, str]) -> bool:
    """Whether the parents of every class lead to the top."""
    reached = {""}
    while found := {i for i, parent in parents.items() if parent in reached} - reached:
        reached |= found
    return reached >= parents.keys()
