"""The tables of recognition.db, and how the rows of memory are written in them."""

import dataclasses
import functools
import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from follower_ros.core import codec
from follower_ros.core.encounter import Encounter
from follower_ros.recognition.records import (
    Alias,
    Candidate,
    LogEntry,
    ObjectRecord,
    Operation,
    Pair,
    Placement,
    Question,
    Receipt,
    Row,
    Tally,
)

VERSIONS = (
    """
    CREATE TABLE store (id TEXT NOT NULL);
    INSERT INTO store VALUES (lower(hex(randomblob(16))));
    CREATE TABLE encounters (
        id TEXT PRIMARY KEY, source TEXT NOT NULL, fingerprint TEXT NOT NULL,
        first_stamp INTEGER NOT NULL, last_stamp INTEGER NOT NULL, frames INTEGER NOT NULL,
        revision INTEGER NOT NULL, frame_id TEXT NOT NULL, width INTEGER NOT NULL,
        height INTEGER NOT NULL, track TEXT NOT NULL,
        visible_with TEXT NOT NULL,  -- JSON: ids
        views TEXT NOT NULL,         -- JSON: [stamp, x, y, width, height] of each view
        layout TEXT NOT NULL,        -- JSON: {block: length} of the encounter, and of one view
        checksum INTEGER NOT NULL,   -- CRC-32 of features
        features BLOB NOT NULL       -- little-endian float16: the encounter's, then each view's
    );
    CREATE TABLE pictures (
        encounter_id TEXT NOT NULL, view INTEGER NOT NULL, checksum INTEGER NOT NULL,
        jpeg BLOB NOT NULL, PRIMARY KEY (encounter_id, view)
    );
    CREATE TABLE objects (
        id TEXT PRIMARY KEY, number INTEGER NOT NULL, name TEXT NOT NULL,
        taught_class TEXT NOT NULL, ignored INTEGER NOT NULL
    ) WITHOUT ROWID;
    CREATE TABLE placements (
        id TEXT PRIMARY KEY, number INTEGER NOT NULL, object_id TEXT NOT NULL,
        decided_by TEXT NOT NULL, taught INTEGER NOT NULL, distance REAL,
        confidence REAL NOT NULL, revision INTEGER NOT NULL, stands_for INTEGER NOT NULL
    ) WITHOUT ROWID;
    CREATE TABLE aliases (id TEXT PRIMARY KEY, target TEXT NOT NULL) WITHOUT ROWID;
    CREATE TABLE pairs (
        id TEXT PRIMARY KEY, number INTEGER NOT NULL, first TEXT NOT NULL, second TEXT NOT NULL,
        same INTEGER NOT NULL, distance REAL NOT NULL, origin TEXT NOT NULL
    ) WITHOUT ROWID;
    CREATE TABLE questions (
        id TEXT PRIMARY KEY, kind TEXT NOT NULL, encounter_id TEXT NOT NULL,
        candidates TEXT NOT NULL,  -- JSON: [object, encounter, distance, probability] of each
        asked REAL NOT NULL, expires REAL NOT NULL
    );
    CREATE TABLE receipts (
        id TEXT PRIMARY KEY, number INTEGER NOT NULL, content TEXT NOT NULL,
        operation_id TEXT NOT NULL
    ) WITHOUT ROWID;
    CREATE TABLE log (id TEXT PRIMARY KEY, number INTEGER NOT NULL) WITHOUT ROWID;
    CREATE TABLE operations (
        id TEXT PRIMARY KEY, number INTEGER NOT NULL, description TEXT NOT NULL,
        edits TEXT NOT NULL,  -- JSON: [before, after], each null or [table, {column: value}]
        undone INTEGER NOT NULL
    );
    CREATE TABLE tally (
        id TEXT PRIMARY KEY, number INTEGER NOT NULL, encounters INTEGER NOT NULL,
        questions INTEGER NOT NULL,
        asked_at TEXT NOT NULL  -- JSON: seconds
    ) WITHOUT ROWID;
    """,
    """
    ALTER TABLE encounters ADD details TEXT NOT NULL DEFAULT '{}';
    """,
)

TABLES: dict[type, str] = {
    Encounter: "encounters",
    ObjectRecord: "objects",
    Placement: "placements",
    Alias: "aliases",
    Pair: "pairs",
    Question: "questions",
    Receipt: "receipts",
    LogEntry: "log",
    Operation: "operations",
    Tally: "tally",
}
"""But for encounters, a table's columns are its record's fields, in the same order."""

_KINDS = {table: kind for kind, table in TABLES.items()}


def to_columns(row: Row) -> Sequence[object]:
    if isinstance(row, Encounter):
        return codec.encode_encounter(row)
    values = (getattr(row, field.name) for field in dataclasses.fields(row))
    return [_json(value) if isinstance(value, tuple) else _plain(value) for value in values]


def from_columns(kind: type, columns: Sequence[Any]) -> Row:
    """Raises ValueError, TypeError or LookupError for what this module cannot have written."""
    if kind is Encounter:
        return codec.decode_encounter(codec.EncodedEncounter(*columns))
    readers = _readers(kind)
    row: Row = kind(*(read(v) if read else v for read, v in zip(readers, columns, strict=True)))
    return row


@functools.cache
def _readers(kind: type) -> list[Any]:
    nested = {
        "candidates": lambda text: tuple(Candidate(*values) for values in json.loads(text)),
        "asked_at": lambda text: tuple(json.loads(text)),
        "edits": lambda text: tuple(tuple(map(_edited, edit)) for edit in json.loads(text)),
    }
    return [bool if f.type is bool else nested.get(f.name) for f in dataclasses.fields(kind)]


def _edited(tagged: Any) -> Any:
    return _KINDS[tagged[0]](**tagged[1]) if tagged else None


def _plain(value: Any) -> Any:
    """SQLite would store a NumPy number as a blob."""
    return value.item() if isinstance(value, np.generic) else value


def _json(value: object) -> str:
    def unknown(item: Any) -> Any:
        return [TABLES[type(item)], vars(item)] if type(item) in TABLES else item.item()

    return json.dumps(value, default=unknown, separators=(",", ":"))
