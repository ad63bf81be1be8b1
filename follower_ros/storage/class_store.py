"""classes.db: the class tree, its members and its splits, each row as JSON."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from follower_ros.classes.records import (
    ClassRecord,
    Examples,
    FormerName,
    History,
    LogPosition,
    Member,
    Operation,
    Row,
    SplitRecord,
    TunedHead,
)
from follower_ros.core.codec import from_plain, to_json
from follower_ros.core.transactions import Edit
from follower_ros.storage.database import Database

FILE_NAME = "classes.db"

VERSIONS = [
    """CREATE TABLE records (
        kind TEXT NOT NULL, id TEXT NOT NULL, fields TEXT NOT NULL, PRIMARY KEY (kind, id)
    );""",
    # Version 2 has more fields, with defaults, and labels: see _with_label.
    "UPDATE records SET kind = 'position' WHERE kind = 'place';",
]

_KINDS: dict[type, str] = {
    ClassRecord: "class",
    FormerName: "former name",
    Member: "member",
    History: "history",
    SplitRecord: "split",
    Examples: "examples",
    TunedHead: "head",
    Operation: "operation",
    LogPosition: "position",
}


class ClassStore:
    """The journal of a `Restructurer`, in a store's folder."""

    def __init__(self, folder: Path | str, *, readonly: bool = False) -> None:
        self.database = Database(Path(folder) / FILE_NAME, VERSIONS, readonly=readonly)
        self.has_traces = not readonly
        """Whether what was removed may still be in the files. The last run may have left some."""
        self._names_removed = True

    def close(self) -> None:
        self.database.close()

    def rows(self) -> list[Row]:
        types = {kind: row_type for row_type, kind in _KINDS.items()}
        try:
            rows = [
                from_plain(types[kind], json.loads(fields, object_hook=_with_label))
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
                key = (_KINDS[type(row)], row.id)
                if after:
                    values = (*key, to_json(row))
                    connection.execute("REPLACE INTO records VALUES (?, ?, ?)", values)
                else:
                    connection.execute("DELETE FROM records WHERE kind = ? AND id = ?", key)
                    self.has_traces |= isinstance(row, Member | ClassRecord)
                    self._names_removed |= isinstance(row, ClassRecord)

    def scrub(self) -> None:
        """Clear the files of what was removed. If a reader prevents it, `has_traces` stays."""
        if self.database.scrub(rewrite=self._names_removed):
            self.has_traces = self._names_removed = False


def _with_label(fields: dict[str, Any]) -> dict[str, Any]:
    """A member of version 1, also inside an operation, has only its latest label: `pinned`."""
    if fields.get("pinned") and "labels" not in fields:
        fields["labels"] = [[fields["pinned"], 0, 0 if fields["taught"] else None]]
    return fields


def _is_tree(parents: dict[str, str]) -> bool:
    """Whether the parents of every class lead to the top."""
    children: dict[str, list[str]] = {}
    for class_id, parent in parents.items():
        children.setdefault(parent, []).append(class_id)
    reached = [""]
    for parent in reached:
        reached += children.pop(parent, ())
    return not children
