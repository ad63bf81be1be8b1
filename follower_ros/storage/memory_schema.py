"""The tables of recognition.db, and how the rows of memory are written in them."""

import dataclasses
import functools
import json
import typing
from collections.abc import Sequence
from typing import Any

import numpy as np

from follower_ros.core import codec
from follower_ros.recognition.records import (
    Alias,
    Assignment,
    LogEntry,
    ObjectRecord,
    Operation,
    Pair,
    PlaceRecord,
    Preference,
    Question,
    Receipt,
    Row,
    SightingRecord,
    Standpoint,
    Tally,
    Tombstone,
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
    ALTER TABLE objects ADD lesson_number INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE aliases ADD taught_class TEXT NOT NULL DEFAULT '';
    ALTER TABLE aliases ADD lesson_number INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE placements ADD seen_at REAL;
    ALTER TABLE placements ADD chain TEXT NOT NULL DEFAULT '';
    UPDATE placements SET seen_at = (
        SELECT last_stamp / 1e9 FROM encounters WHERE id = placements.id AND source != 'photos'
    );
    CREATE TABLE sightings (
        id TEXT PRIMARY KEY, object_id TEXT NOT NULL, seen_at REAL NOT NULL, rank REAL NOT NULL,
        sighting TEXT NOT NULL  -- JSON: {field: value}
    ) WITHOUT ROWID;
    CREATE TABLE places (
        id TEXT PRIMARY KEY, object_id TEXT NOT NULL, time REAL NOT NULL,
        place TEXT NOT NULL,  -- JSON: {field: value}
        gone_at REAL
    ) WITHOUT ROWID;
    CREATE TABLE preferences (
        id TEXT PRIMARY KEY, value REAL NOT NULL, configured REAL NOT NULL
    ) WITHOUT ROWID;
    CREATE TABLE search_vectors (
        id TEXT PRIMARY KEY, checksum INTEGER NOT NULL,
        vector BLOB NOT NULL  -- little-endian float32; the method makes it from the features
    );
    CREATE TABLE tombstones (id TEXT PRIMARY KEY) WITHOUT ROWID;
    -- The lessons and answers that version 1 had undone.
    INSERT OR IGNORE INTO tombstones
        SELECT json_extract(value, '$[1][1].id') FROM operations, json_each(edits)
        WHERE undone AND json_extract(value, '$[0]') IS NULL
        AND json_extract(value, '$[1][0]') IN ('placements', 'pairs');
    ALTER TABLE tally ADD fresh_start INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE tally ADD irreversible INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE tally ADD has_traces INTEGER NOT NULL DEFAULT 0;
    -- Version 1 shows a forgetting only as an object that left with no operation to tell of it.
    UPDATE tally SET irreversible = coalesce((
        SELECT number FROM log
        WHERE id NOT IN (SELECT id FROM objects) AND id NOT IN (SELECT id FROM aliases)
        AND NOT EXISTS (SELECT 1 FROM operations WHERE instr(edits, log.id))
        ORDER BY number DESC LIMIT 1
    ), 0);
    """,
    """
    -- New rows have more in their JSON: a view's crop, a sighting's maybe and a place's box.
    -- Older rows read with the defaults, so none is rewritten.
    ALTER TABLE places ADD since REAL;
    ALTER TABLE places ADD earlier TEXT NOT NULL DEFAULT '[]';
    ALTER TABLE places ADD standpoint TEXT;
    ALTER TABLE placements ADD clarity REAL NOT NULL DEFAULT 0;
    """,
)

TABLES: dict[type, str] = {
    ObjectRecord: "objects",
    Assignment: "placements",
    Alias: "aliases",
    Pair: "pairs",
    Question: "questions",
    Receipt: "receipts",
    LogEntry: "log",
    Operation: "operations",
    SightingRecord: "sightings",
    PlaceRecord: "places",
    Tombstone: "tombstones",
    Preference: "preferences",
    Tally: "tally",
}
"""All but the encounters. A table's columns are its record's fields, in the same order."""

_KINDS = {table: kind for kind, table in TABLES.items()}


def to_columns(row: Row) -> Sequence[object]:
    values = dict(vars(row))
    if isinstance(row, Operation):
        values["edits"] = tuple(tuple(map(_tagged, edit)) for edit in row.edits)
    return list(map(_column, values.values()))


def from_columns(kind: type, columns: Sequence[Any]) -> Row:
    """Raises ValueError, TypeError or LookupError for what this module cannot have written."""
    values = list(columns)
    for at, read in _readers(kind):
        values[at] = read(values[at])
    row: Row = kind(*values)
    return row


@functools.cache
def _readers(kind: type) -> list[tuple[int, Any]]:
    """For the columns that SQLite does not give as their field's type."""

    def reader(field: dataclasses.Field[Any]) -> Any:
        hint: Any = field.type
        if field.name == "edits":
            return lambda text: tuple(tuple(map(_untagged, edit)) for edit in json.loads(text))
        is_json = typing.get_origin(hint) is tuple or dataclasses.is_dataclass(hint)
        if is_json or hint == Standpoint | None:
            return lambda text: text and codec.from_plain(field.type, json.loads(text))
        return bool if hint is bool else None

    return [(at, read) for at, read in enumerate(map(reader, dataclasses.fields(kind))) if read]


def _tagged(row: Row | None) -> object:
    return [TABLES[type(row)], row] if row else None


def _untagged(tagged: Any) -> Any:
    return codec.from_plain(_KINDS[tagged[0]], tagged[1]) if tagged else None


def _column(value: Any) -> Any:
    if isinstance(value, tuple) or dataclasses.is_dataclass(value):
        return codec.to_json(value)
    return value.item() if isinstance(value, np.generic) else value  # or SQLite stores a blob
